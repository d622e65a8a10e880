//! Flowable's REST dialect, and the client for an upstream Flowable.

mod error;
mod list;
mod request;
pub mod route;
pub mod upstream;
mod wire;

pub use error::{Error, Label};
pub use list::{List, Listing, SortKey};
pub use request::{Request, Service};
pub use route::{Bulk, Entity, Intent, Route, Start, StartBy, Unrouted};
pub use upstream::{Upstream, UpstreamError};
