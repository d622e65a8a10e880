//! Loads, applies and commits transitions, on Redis or in memory.

mod audit;
mod blockers;
pub mod callbacks;
pub mod calls;
mod catalog;
mod codec;
mod confinement;
mod directory;
mod error;
pub mod flows;
pub mod handover;
pub mod index;
pub mod library;
pub mod query;
pub mod registry;
mod repository;
mod runtime;
mod signals;
mod snapshot;
mod start_timers;
pub mod store;
mod stream;
mod transition;
mod trees;
mod turns;
mod worker;

pub use blockers::Tie;
pub use catalog::REGISTRY_POLL;
pub use directory::stable_hash;
pub use error::Error;
pub use repository::is_model_file;
pub use runtime::{Clock, Runtime, Surroundings};
pub use signals::Signal;
pub use snapshot::{Owner, Snapshot};
pub use start_timers::{NextStart, StartTimer};
pub use transition::{Applied, Observer};
