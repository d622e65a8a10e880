//! What Spring answers when a request reaches no handler.

use bytes::Bytes;
use http::header::{ALLOW, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, Response, StatusCode};

use super::Call;
use super::call::{empty, json};
use crate::error::internal;
use crate::wire::dates::Printed;
use crate::{Route, Unrouted};

impl Call<'_> {
    pub fn refuse(&self, unrouted: Unrouted) -> Response<Bytes> {
        let (method, path) = (&self.request.method, self.whole_path());
        let answer = match (unrouted, self.dialect.has_spring_5_routing()) {
            (Unrouted::WrongMethod, _) if method == Method::OPTIONS => {
                self.with_header(StatusCode::OK, ALLOW, &self.allowed())
            }
            (Unrouted::WrongMethod, _) => Err(internal(format!("Request method '{method}' is not supported"))),
            (Unrouted::OddSpelling, _) if path.to_ascii_lowercase().contains("%2f") => empty(StatusCode::BAD_REQUEST),
            (Unrouted::OddSpelling, true) => self.boot_error(StatusCode::INTERNAL_SERVER_ERROR, &path),
            (Unrouted::OddSpelling, false) => {
                self.with_header(StatusCode::UNAUTHORIZED, WWW_AUTHENTICATE, "Basic realm=\"Realm\"")
            }
            (Unrouted::UnknownPath, true) => self.boot_error(StatusCode::NOT_FOUND, &path),
            (Unrouted::UnknownPath, false) => Err(internal(format!("No endpoint {method} {path}."))),
        };
        answer.unwrap_or_else(|error| error.response())
    }

    fn whole_path(&self) -> String {
        let base = self.request.base_url.splitn(4, '/').nth(3).map(|base| format!("/{base}"));
        base.unwrap_or_default() + &self.request.path
    }

    fn allowed(&self) -> String {
        let methods = [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::DELETE];
        let allowed =
            methods.iter().filter(|method| Route::parse(self.request.service, method, &self.request.path).is_ok());
        allowed.map(Method::as_str).chain(["OPTIONS"]).collect::<Vec<_>>().join(",")
    }

    fn with_header(&self, status: StatusCode, name: http::HeaderName, value: &str) -> super::Answer {
        let mut response = empty(status)?;
        response.headers_mut().insert(name, HeaderValue::from_str(value).map_err(|error| internal(error.to_string()))?);
        Ok(response)
    }

    /// Spring Boot's own error page.
    fn boot_error(&self, status: StatusCode, path: &str) -> super::Answer {
        json(status, |out| {
            out.object(|out| {
                out.key("timestamp").quoted(Printed::Jackson(self.runtime.now()));
                out.key("status").number(status.as_u16());
                out.key("error").optional(status.canonical_reason());
                out.key("path").text(path);
            });
        })
    }
}
