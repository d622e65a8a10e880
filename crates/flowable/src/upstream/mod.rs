//! The client for the Flowable that the gateway stands in front of.

mod profile;
mod repository;
mod zone;

use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::uri::{Authority, PathAndQuery, Scheme};
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper_rustls::builderstates::WantsSchemes;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use self::profile::ProfileSettings;
use crate::{Request, Service};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For the gateway's own calls. A proxied call waits as long as its client does.
const CALL_TIMEOUT: Duration = Duration::from_secs(60);
/// Below the 20 s after which Tomcat may close an idle connection, so that no request races the close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);
const LARGEST_ANSWER: usize = 256 << 20;
const PAGE: usize = 1000;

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
    client: Client<HttpsConnector<HttpConnector>, Body>,
    target: Arc<Target>,
}

#[derive(Clone)]
struct Target {
    scheme: Scheme,
    authority: Authority,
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
        let mut http = HttpConnector::new();
        http.enforce_http(false);
        http.set_nodelay(true);
        http.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let connector = tls(&target.scheme)?.https_or_http().enable_http1().wrap_connector(http);
        let mut client = Client::builder(TokioExecutor::new());
        client.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT);
        Ok(Self { client: client.build(connector), target: target.into() })
    }

    /// For an external job API that is not `external-job-api` beside the process API.
    #[must_use]
    pub fn with_external_job_path(mut self, path: &str) -> Self {
        Arc::make_mut(&mut self.target).external_job_path = path.trim_end_matches('/').to_owned();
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
        let mut uri = std::mem::take(request.uri_mut()).into_parts();
        (uri.scheme, uri.authority) = (Some(self.target.scheme.clone()), Some(self.target.authority.clone()));
        uri.path_and_query.get_or_insert(PathAndQuery::from_static("/"));
        *request.uri_mut() = Uri::from_parts(uri).expect("the URI has all three parts");
        self.client.request(request).await.map_err(|error| match error.is_connect() {
            true => {
                UpstreamError::Unreachable { address: self.target.authority.to_string(), cause: root_cause(&error) }
            }
            false => UpstreamError::Interrupted(root_cause(&error)),
        })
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
                body: String::from_utf8_lossy(&body).chars().take(300).collect(),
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
        let (scheme, authority) =
            scheme.zip(uri.authority()).ok_or_else(|| bad("does not begin with http:// or https://"))?;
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
        Ok(Self {
            scheme: scheme.clone(),
            authority: authority.clone(),
            process_path,
            external_job_path,
            login: headers,
        })
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but the SQL and Redis clients link it anyway")]
pub fn crypto() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// The system's roots are read only when they are needed, since a bare image may have none.
fn tls(scheme: &Scheme) -> Result<HttpsConnectorBuilder<WantsSchemes>, UpstreamError> {
    if *scheme == Scheme::HTTPS {
        let builder = HttpsConnectorBuilder::new().with_provider_and_native_roots(crypto());
        return builder
            .map_err(|error| UpstreamError::BadSetting(format!("cannot load the system's TLS roots: {error}")));
    }
    let config = ClientConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions();
    let config = config
        .expect("ring supports the default versions")
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    Ok(HttpsConnectorBuilder::new().with_tls_config(config))
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
