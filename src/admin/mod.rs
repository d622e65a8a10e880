//! The admin API, the console that is built on it, and its client for the command line.

mod census;
mod client;
mod dead_letters;
mod definitions;
mod evidence;
mod instances;
mod models;
mod overview;
mod pages;
mod retirement;
mod routes;
mod server;
mod token;

use axum::Json;
use axum::extract::{FromRequest, Request};
use axum::response::{IntoResponse, Response};
use flowshift_runtime::Error;
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::client::{AdminArgs, Refusal};
pub use self::evidence::{Decided, Decision};
pub use self::pages::ConsoleArgs;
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

impl Failure {
    /// Tells the engine's refusal of a change from a fault of Redis.
    fn refusal(error: Error) -> Self {
        match error {
            Error::Engine(flowshift_engine::Error::NotFound(cause)) => Self(StatusCode::NOT_FOUND, cause),
            Error::Engine(refusal) => Self(StatusCode::CONFLICT, refusal.to_string()),
            fault => fault.into(),
        }
    }
}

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

/// A JSON body. A bad one is refused with a [`Problem`].
struct Body<T>(T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Failure;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failure> {
        let json = Json::from_request(request, state).await.map(|Json(body)| Self(body));
        json.map_err(|rejection| match rejection.status() {
            status @ StatusCode::PAYLOAD_TOO_LARGE => Failure(status, "the request is over --max-request-bytes".into()),
            _ => Failure(StatusCode::BAD_REQUEST, rejection.body_text()),
        })
    }
}
