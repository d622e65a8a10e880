//! A request, with HTTP's framing taken off.

use bytes::Bytes;
use http::Method;
use serde::{Deserialize, Serialize};

/// Which of Flowable's REST APIs a request addresses. Each has its own base path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    #[default]
    Process,
    ExternalJobs,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: Method,
    pub service: Service,
    /// The path below the service's base, still percent-encoded, such as `/runtime/tasks`.
    pub path: String,
    /// The query string without its `?`, still percent-encoded.
    pub query: String,
    pub content_type: Option<String>,
    /// Its `Accept` header leaves JSON out: see [`Request::accepting`].
    pub refuses_json: bool,
    pub body: Bytes,
    /// The caller, who has already been authenticated.
    pub user: Option<String>,
    /// What `url` fields begin with: scheme, host and the service's base path, with no slash at the end.
    pub base_url: String,
}

impl Request {
    /// A request to the process API. `target` is a path with an optional query.
    pub fn new(method: Method, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { method, path: path.to_owned(), query: query.to_owned(), ..Self::default() }
    }

    #[must_use]
    pub fn with_json(self, body: impl Into<Bytes>) -> Self {
        Self { content_type: Some("application/json".to_owned()), body: body.into(), ..self }
    }

    /// With a form of some fields and one file. The names are the caller's own, and are not escaped.
    #[must_use]
    pub fn with_upload(self, fields: &[(&str, &str)], (file_name, content): (&str, &[u8])) -> Self {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let part = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let mut head: String =
            fields.iter().map(|(name, value)| format!("{part}\"{name}\"\r\n\r\n{value}\r\n")).collect();
        head += &format!("{part}\"file\"; filename=\"{file_name}\"\r\n\r\n");
        let body = [head.as_bytes(), content, format!("\r\n--{boundary}--\r\n").as_bytes()].concat().into();
        Self { content_type: Some(format!("multipart/form-data; boundary={boundary}")), body, ..self }
    }

    /// With the values of its `Accept` headers. Spring minds no weights here, not even `q=0`.
    #[must_use]
    pub fn accepting<'h>(self, headers: impl IntoIterator<Item = &'h str>) -> Self {
        let covers_json = |range: &str| {
            let range = range.split(';').next().unwrap_or_default().trim();
            ["*/*", "application/json", "application/*", "*"].iter().any(|json| json.eq_ignore_ascii_case(range))
        };
        let ranges = headers.into_iter().flat_map(|header| header.split(','));
        let mut ranges = ranges.filter(|range| !range.trim().is_empty()).peekable();
        Self { refuses_json: ranges.peek().is_some() && !ranges.any(covers_json), ..self }
    }

    /// The path with its query, as it follows the base in a URL.
    pub fn target(&self) -> String {
        if self.query.is_empty() { self.path.clone() } else { format!("{}?{}", self.path, self.query) }
    }

    /// The content type without its parameters.
    pub(crate) fn media_type(&self) -> Option<&str> {
        self.content_type.as_deref()?.split(';').next().map(str::trim)
    }

    pub(crate) fn is_multipart(&self) -> bool {
        self.media_type().is_some_and(|media| media.eq_ignore_ascii_case("multipart/form-data"))
    }
}
