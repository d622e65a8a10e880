//! The admin API, and its client.

mod client;
mod retirement;
mod routes;
mod server;
mod token;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use serde::{Deserialize, Serialize};

pub use self::client::{AdminArgs, Refusal};
pub use self::retirement::Retirement;
pub use self::routes::{RouteChange, RouteStatus};
pub use self::server::router;
pub use self::token::TokenArgs;

/// The body of every answer that is not a success.
#[derive(Serialize, Deserialize)]
struct Problem {
    error: String,
}

/// Why a handler did not do as asked. Any other error is the fault of Redis or Flowable.
pub struct Failure(pub StatusCode, pub String);

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(Problem { error: self.1 })).into_response()
    }
}
