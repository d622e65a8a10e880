//! Refusals, and the one place where they become HTTP answers (`BaseExceptionHandlerAdvice`).

use bytes::Bytes;
use http::{Response, StatusCode};

use crate::wire::Writer;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{exception}")]
pub struct Error {
    pub label: Label,
    /// The text that names the cause.
    pub exception: String,
}

/// The `message` of an error body, which also decides the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    BadRequest,
    Forbidden,
    NotFound,
    Conflict,
    AlreadyClaimed,
    Internal,
    /// Flowable could answer, and the native engine cannot answer faithfully.
    NotImplemented,
    /// Nothing was changed, and the same request may succeed later.
    Unavailable,
}

impl Label {
    pub fn because(self, exception: impl Into<String>) -> Error {
        Error { label: self, exception: exception.into() }
    }
}

impl Error {
    pub fn response(&self) -> Response<Bytes> {
        let (status, message) = match self.label {
            Label::BadRequest => (StatusCode::BAD_REQUEST, "Bad request"),
            Label::Forbidden => (StatusCode::FORBIDDEN, "Forbidden"),
            Label::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            Label::Conflict => (StatusCode::CONFLICT, "Conflict"),
            Label::AlreadyClaimed => (StatusCode::CONFLICT, "Task was already claimed"),
            Label::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "Internal server error"),
            Label::NotImplemented => (StatusCode::NOT_IMPLEMENTED, "Not implemented"),
            Label::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "Service unavailable"),
        };
        let mut out = Writer::default();
        out.object(|out| {
            out.key("message").text(message);
            out.key("exception").text(&self.exception);
        });
        out.finish(status)
    }
}

impl From<flowshift_engine::Error> for Error {
    fn from(error: flowshift_engine::Error) -> Self {
        use flowshift_engine::Error as Engine;
        let label = match error {
            Engine::IllegalArgument(_) => Label::BadRequest,
            Engine::Forbidden(_) => Label::Forbidden,
            Engine::NotFound(_) => Label::NotFound,
            Engine::Conflict(_) => Label::Conflict,
            Engine::AlreadyClaimed { .. } => Label::AlreadyClaimed,
            Engine::Unsupported(_) => Label::NotImplemented,
            _ => Label::Internal,
        };
        label.because(error.to_string())
    }
}

/// For a refusal that is decided inside a transition, and comes back out unchanged.
impl From<Error> for flowshift_engine::Error {
    fn from(Error { label, exception }: Error) -> Self {
        match label {
            Label::BadRequest => Self::IllegalArgument(exception),
            Label::Forbidden => Self::Forbidden(exception),
            Label::NotFound => Self::NotFound(exception),
            Label::Conflict | Label::AlreadyClaimed => Self::Conflict(exception),
            Label::NotImplemented => Self::Unsupported(exception),
            Label::Internal | Label::Unavailable => Self::Failed(exception),
        }
    }
}

impl From<flowshift_runtime::Error> for Error {
    fn from(error: flowshift_runtime::Error) -> Self {
        match error {
            flowshift_runtime::Error::Engine(error) => error.into(),
            error if error.left_no_trace() => Label::Unavailable.because(error.to_string()),
            error => internal(error.to_string()),
        }
    }
}

pub(crate) fn not_implemented(request: impl std::fmt::Display, lacking: &str) -> Error {
    Label::NotImplemented.because(format!("{request} needs {lacking}, which the native engine does not have"))
}

pub(crate) fn bad_request(exception: impl Into<String>) -> Error {
    Label::BadRequest.because(exception)
}

pub(crate) fn invalid_action(action: Option<&str>) -> Error {
    bad_request(format!("Invalid action: '{}'.", action.unwrap_or("null")))
}

pub(crate) fn internal(exception: impl Into<String>) -> Error {
    Label::Internal.because(exception)
}
