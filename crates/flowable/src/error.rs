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
    UnsupportedContent,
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
            Label::UnsupportedContent => (StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content is not supported"),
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

pub(crate) fn bad_request(exception: impl Into<String>) -> Error {
    Label::BadRequest.because(exception)
}

pub(crate) fn internal(exception: impl Into<String>) -> Error {
    Label::Internal.because(exception)
}
