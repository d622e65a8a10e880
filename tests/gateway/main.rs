//! The gateway as clients and operators meet it: the real binary, in front of a real Flowable and a real Redis.

mod authentication;
mod concurrency;
mod lists;
mod operations;
mod outages;
mod pass_through;
mod relay;
mod retirement;
mod safeguards;
mod settings;
mod split;
mod stack;
mod start_events;
mod tls;
mod tokens;
mod transparency;
