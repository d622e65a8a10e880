//! The client for the Flowable that the gateway stands in front of.

mod pool;
mod profile;
mod repository;
mod tls;
mod zone;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use flowshift_runtime::root_cause;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::uri::Scheme;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::pool::Pool;
pub use self::profile::ProfileSettings;
pub use self::tls::crypto;
use crate::{Request, Service};

/// For the gateway's own calls. A proxied call waits as long as its client does.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
const LARGEST_ANSWER: usize = 256 << 20;
const PAGE: usize = 1000;
/// How much of a failure's body an error repeats.
const QUOTED_CHARACTERS: usize = 300;

pub type Body = UnsyncBoxBody<Bytes, hyper::Error>;

pub fn full(bytes: impl Into<Bytes>) -> Body {
    Full::new(bytes.into()).map_err(|never| match never {}).boxed_unsync()
}

#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("{0}")]
    BadSetting(String),
    /// The request was never sent.
    #[error("cannot reach Flowable at {address}: {cause}")]
    Unreachable { address: String, cause: String },
    /// The request was never sent.
    #[error("too many requests are waiting for Flowable (--max-requests)")]
    Crowded,
    /// The request may have taken effect.
    #[error("Flowable did not finish its answer: {0}")]
    Interrupted(String),
    #[error("Flowable refused the gateway's own account ({0}): set FLOWSHIFT_UPSTREAM_AUTH to USER:PASSWORD")]
    Refused(StatusCode),
    #[error("Flowable answered {status} to {request}: {body}")]
    Status { request: String, status: StatusCode, body: String },
    #[error("the answer to {request} is not what Flowable sends: {cause}")]
    Malformed { request: String, cause: String },
    #[error(transparent)]
    Runtime(#[from] flowshift_runtime::Error),
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Upstream {
    pool: Arc<Pool>,
    target: Arc<Target>,
}

#[derive(Clone)]
struct Target {
    server: Uri,
    process_path: String,
    external_job_path: String,
    /// The headers that log the gateway's own account in.
    login: HeaderMap,
}

/// One page of a list.
#[derive(Debug, Deserialize)]
pub struct Page<T> {
    pub data: Vec<T>,
    pub total: u64,
}

/// Escapes text for a path segment or a query value.
pub fn escape(text: &str) -> impl fmt::Display {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');
    utf8_percent_encode(text, ESCAPED)
}

impl Upstream {
    /// `url` is the base of the process API, and `login` the gateway's own `USER:PASSWORD`.
    pub fn new(url: &str, login: Option<&str>) -> Result<Self, UpstreamError> {
        let target = Target::parse(url, login)?;
        Ok(Self { pool: Pool::new(target.server.clone())?.into(), target: target.into() })
    }

    /// For an external job API that is not `external-job-api` beside the process API.
    #[must_use]
    pub fn with_external_job_path(mut self, path: &str) -> Self {
        Arc::make_mut(&mut self.target).external_job_path = path.trim_end_matches('/').to_owned();
        self
    }

    /// Refuses requests while this many are waiting for an answer.
    #[must_use]
    pub fn with_waiting_limit(self, most: usize) -> Self {
        self.pool.limit_waiting(most);
        self
    }

    pub fn base_path(&self, service: Service) -> &str {
        match service {
            Service::Process => &self.target.process_path,
            Service::ExternalJobs => &self.target.external_job_path,
        }
    }

    /// Sends a request whose URI is a whole path on Flowable's server, and streams both bodies.
    pub async fn forward(&self, mut request: http::Request<Body>) -> Result<Response<Incoming>, UpstreamError> {
        if request.uri().authority().is_some() {
            *request.uri_mut() = request.uri().path_and_query().cloned().map(Uri::from).unwrap_or_default();
        }
        self.pool.send(request).await
    }

    /// Calls as the gateway's own account. Any status is an answer.
    pub async fn send(&self, request: &Request) -> Result<Response<Bytes>, UpstreamError> {
        self.send_with(request, self.target.login.clone()).await
    }

    /// Calls with someone's own headers, their login among them.
    pub async fn send_with(&self, request: &Request, headers: HeaderMap) -> Result<Response<Bytes>, UpstreamError> {
        let mut call = http::Request::new(full(request.body.clone()));
        let target = format!("{}{}", self.base_path(request.service), request.target());
        *call.uri_mut() = target.parse().map_err(|error| UpstreamError::BadSetting(format!("{target}: {error}")))?;
        (*call.method_mut(), *call.headers_mut()) = (request.method.clone(), headers);
        if let Some(content_type) = request.content_type.as_deref().and_then(|text| HeaderValue::from_str(text).ok()) {
            call.headers_mut().insert(CONTENT_TYPE, content_type);
        }
        let exchange = async {
            let (head, body) = self.forward(call).await?.into_parts();
            let body = Limited::new(body, LARGEST_ANSWER).collect().await;
            let body = body.map_err(|error| UpstreamError::Interrupted(root_cause(&*error)))?;
            Ok(Response::from_parts(head, body.to_bytes()))
        };
        let timed_out = |_| UpstreamError::Interrupted(format!("no answer within {} s", CALL_TIMEOUT.as_secs()));
        tokio::time::timeout(CALL_TIMEOUT, exchange).await.map_err(timed_out)?
    }

    /// Like [`Upstream::send`], but only success is an answer.
    pub async fn call(&self, request: &Request) -> Result<Bytes, UpstreamError> {
        let (head, body) = self.send(request).await?.into_parts();
        match head.status {
            status if status.is_success() => Ok(body),
            StatusCode::UNAUTHORIZED => Err(UpstreamError::Refused(head.status)),
            status => Err(UpstreamError::Status {
                request: format!("{} {}{}", request.method, self.base_path(request.service), request.target()),
                status,
                body: String::from_utf8_lossy(&body).chars().take(QUOTED_CHARACTERS).collect(),
            }),
        }
    }

    /// `target` is a path below the process API with an optional query, such as `/runtime/tasks?size=1`.
    pub async fn bytes(&self, target: &str) -> Result<Bytes, UpstreamError> {
        self.call(&Request::new(Method::GET, target)).await
    }

    pub async fn get<T: DeserializeOwned>(&self, target: &str) -> Result<T, UpstreamError> {
        serde_json::from_slice(&self.bytes(target).await?)
            .map_err(|error| UpstreamError::Malformed { request: format!("GET {target}"), cause: error.to_string() })
    }

    /// Like [`Upstream::get`], but 404 is `None`.
    pub async fn find<T: DeserializeOwned>(&self, target: &str) -> Result<Option<T>, UpstreamError> {
        match self.get(target).await {
            Err(UpstreamError::Status { status: StatusCode::NOT_FOUND, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Every row of a list. Sort it by a unique key, or Flowable may repeat and skip rows between pages.
    pub async fn all<T: DeserializeOwned>(&self, target: &str) -> Result<Vec<T>, UpstreamError> {
        let joint = if target.contains('?') { '&' } else { '?' };
        let mut rows = Vec::new();
        loop {
            let page: Page<T> = self.get(&format!("{target}{joint}start={}&size={PAGE}", rows.len())).await?;
            let is_last = page.data.len() < PAGE;
            rows.extend(page.data);
            if is_last {
                return Ok(rows);
            }
        }
    }
}

impl Target {
    fn parse(url: &str, login: Option<&str>) -> Result<Self, UpstreamError> {
        // The URL is not repeated, in case it holds a password.
        let bad = |cause: &str| {
            UpstreamError::BadSetting(format!(
                "the upstream URL {cause}; expected one like http://HOST:PORT/flowable-rest/service"
            ))
        };
        let uri: Uri = url.trim().parse().map_err(|error| bad(&format!("cannot be read ({error})")))?;
        let scheme = uri.scheme().filter(|scheme| [&Scheme::HTTP, &Scheme::HTTPS].contains(scheme));
        let authority = scheme.and(uri.authority()).ok_or_else(|| bad("does not begin with http:// or https://"))?;
        if authority.as_str().contains('@') {
            return Err(bad("holds a login, which belongs in FLOWSHIFT_UPSTREAM_AUTH"));
        }
        if authority.as_str() != authority.host() && authority.port().is_none() {
            return Err(bad("has a bad port"));
        }
        if uri.query().is_some() {
            return Err(bad("has a query"));
        }
        let mut headers = HeaderMap::new();
        if let Some(login) = login {
            if !login.contains(':') {
                return Err(UpstreamError::BadSetting("FLOWSHIFT_UPSTREAM_AUTH must be USER:PASSWORD".into()));
            }
            let mut value =
                HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login))).expect("base64 is ASCII");
            value.set_sensitive(true);
            headers.insert(AUTHORIZATION, value);
        }
        let process_path = uri.path().trim_end_matches('/').to_owned();
        let external_job_path =
            format!("{}/external-job-api", process_path.rsplit_once('/').map_or("", |(context, _)| context));
        Ok(Self { server: uri.clone(), process_path, external_job_path, login: headers })
    }
}
