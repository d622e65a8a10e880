//! Answers, marked with the engine that gave them.

use bytes::Bytes;
use flowshift_flowable::upstream::{Body, full};
use flowshift_flowable::{Label, UpstreamError};
use http::header::{CACHE_CONTROL, CONTENT_TYPE, EXPIRES, PRAGMA, RETRY_AFTER};
use http::header::{X_CONTENT_TYPE_OPTIONS, X_FRAME_OPTIONS};
use http::{HeaderName, HeaderValue, Response, StatusCode};

pub const ENGINE_HEADER: HeaderName = HeaderName::from_static("x-flow-engine");

/// Spring Security adds these to each of Flowable's answers.
const SECURITY_HEADERS: [(HeaderName, &str); 5] = [
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (X_FRAME_OPTIONS, "DENY"),
    (CACHE_CONTROL, "no-cache, no-store, max-age=0, must-revalidate"),
    (PRAGMA, "no-cache"),
    (EXPIRES, "0"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Engine {
    Flowable,
    /// The native engine.
    Light,
    Merged,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Flowable => "flowable",
            Self::Light => "light",
            Self::Merged => "merged",
        }
    }
}

pub struct Reply {
    pub engine: Engine,
    pub response: Response<Body>,
}

pub type Handled = Result<Reply, Refusal>;

impl Reply {
    /// An answer that the gateway made or rewrote.
    pub fn whole(engine: Engine, mut response: Response<Bytes>) -> Self {
        let is_temporary = response.status() == StatusCode::SERVICE_UNAVAILABLE;
        let headers = response.headers_mut();
        headers.reserve(SECURITY_HEADERS.len() + 2);
        for (name, value) in SECURITY_HEADERS {
            headers.insert(name, HeaderValue::from_static(value));
        }
        if is_temporary {
            headers.entry(RETRY_AFTER).or_insert(HeaderValue::from_static("1"));
        }
        Self { engine, response: response.map(full) }
    }

    pub fn into_response(mut self) -> Response<Body> {
        self.response.headers_mut().insert(ENGINE_HEADER, HeaderValue::from_static(self.engine.name()));
        self.response
    }
}

/// An answer that ends a request early.
pub struct Refusal(Engine, Box<Response<Bytes>>);

impl Refusal {
    pub fn new(engine: Engine, response: Response<Bytes>) -> Self {
        Self(engine, response.into())
    }

    /// For a status that Flowable has no label for.
    pub fn gateway(status: StatusCode, cause: &str) -> Self {
        Self::new(Engine::Light, problem(status, cause))
    }

    pub fn unavailable(cause: impl ToString) -> Self {
        Label::Unavailable.because(cause.to_string()).into()
    }
}

impl From<Refusal> for Reply {
    fn from(Refusal(engine, response): Refusal) -> Self {
        Self::whole(engine, *response)
    }
}

impl From<flowshift_flowable::Error> for Refusal {
    fn from(error: flowshift_flowable::Error) -> Self {
        Self::new(Engine::Light, error.response())
    }
}

/// The gateway itself only reads, so any failure of the runtime leaves the request undone.
impl From<flowshift_runtime::Error> for Refusal {
    fn from(error: flowshift_runtime::Error) -> Self {
        Self::unavailable(error)
    }
}

impl From<UpstreamError> for Refusal {
    fn from(error: UpstreamError) -> Self {
        let cause = match error {
            UpstreamError::Runtime(error) => return error.into(),
            UpstreamError::Crowded => return Self(Engine::Flowable, Self::unavailable(error).1),
            UpstreamError::Unreachable { .. } => "Flowable cannot be reached",
            _ => "Flowable did not answer as expected; the gateway's log has the cause",
        };
        // The cause names addresses and settings, and the caller may not even be logged in.
        tracing::warn!(%error, "no answer from Flowable");
        Self::new(Engine::Flowable, problem(StatusCode::BAD_GATEWAY, cause))
    }
}

/// An error in the shape of Flowable's.
pub fn problem(status: StatusCode, cause: &str) -> Response<Bytes> {
    let body = serde_json::json!({ "message": status.canonical_reason(), "exception": cause });
    json_response(status, body.to_string().into())
}

pub fn json_response(status: StatusCode, body: Bytes) -> Response<Bytes> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
