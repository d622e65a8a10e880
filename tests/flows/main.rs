//! JSON flows, their callbacks, tenants, history and the library, against the real binary and real Redis.

mod api;
mod callbacks;
mod definitions;
mod library;
mod stand_in;
mod support;
mod tenants;
mod walk_through;
