//! Flowable's REST dialect, and the client for an upstream Flowable.

mod api;
pub mod archive;
pub mod diagram;
mod error;
pub mod list;
mod request;
pub mod route;
pub mod upstream;
mod wire;

pub use api::{Api, Groups};
pub use error::{Error, Label};
pub use list::{List, Listing, SortKey};
pub use request::{Request, Service};
pub use route::{Bulk, Entity, Intent, Route, Start, StartBy, Unrouted};
pub use upstream::{Upstream, UpstreamError};
pub use wire::values::{rest_value, value_from_rest};
