//! One HTTP exchange. Every request of a task, a redirect or a callback passes the list of allowed hosts here.

use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use flowshift_engine::Error;
use flowshift_engine::value::MAX_SIZE;
use http::{HeaderMap, Method, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::{Connect, HttpConnector};
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::crypto::CryptoProvider;
use tokio::time::timeout;
use url::{Position, Url};

use super::Host;
use crate::{Trace, root_cause};

/// Flowable's default.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Short, so that a request does not race a server that is closing an idle connection: it could not be sent again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// An answer that keeps trickling in must not hold its instance for ever.
const LONGEST_BODY: Duration = Duration::from_secs(300);

type Pool<C> = legacy::Client<C, Full<Bytes>>;

pub(crate) struct Client {
    allowed: BTreeSet<Host>,
    plain: Pool<HttpConnector>,
    /// The system's certificates are read on first use.
    secure: OnceLock<std::io::Result<Pool<HttpsConnector<HttpConnector>>>>,
}

#[derive(Clone)]
pub(crate) struct Outgoing {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// The longest silence before and within the answer.
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("{0} is not an allowed host: add --allow-host {0}")]
    Forbidden(Host),
    #[error("the URL is not a plain HTTP or HTTPS address")]
    BadUrl,
    #[error("cannot connect to {0}: {1}")]
    Unreachable(Host, String),
    #[error("{0} broke off its answer: {1}")]
    Dropped(Host, String),
    #[error("{0} did not answer in time")]
    TimedOut(Host),
    #[error("the answer of {0} is larger than 16 MiB")]
    TooLarge(Host),
}

/// A model's `ignoreException` may swallow a failure that Flowable would have had too, but not one of our limits.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Forbidden(_) | Failure::TooLarge(_) => Self::Unsupported(failure.to_string()),
            _ => Self::Failed(failure.to_string()),
        }
    }
}

impl Client {
    pub fn new(allowed: BTreeSet<Host>) -> Self {
        Self { allowed, plain: pool(connector()), secure: OnceLock::new() }
    }

    pub fn allows(&self, host: &Host) -> bool {
        self.allowed.contains(host)
    }

    pub async fn exchange(&self, outgoing: &Outgoing) -> Result<Response<Bytes>, Failure> {
        let host = Host::of(&outgoing.url).filter(|_| !has_login(&outgoing.url)).ok_or(Failure::BadUrl)?;
        if !self.allows(&host) {
            return Err(Failure::Forbidden(host));
        }
        let timed_out = |_| Failure::TimedOut(host.clone());
        let response = timeout(outgoing.patience, self.send(outgoing, &host)?).await.map_err(timed_out)?;
        let (head, mut incoming) = response
            .map_err(|error| match error.is_connect() {
                true => Failure::Unreachable(host.clone(), root_cause(&error)),
                false => Failure::Dropped(host.clone(), root_cause(&error)),
            })?
            .into_parts();
        let read = async {
            let mut body = Vec::new();
            while let Some(frame) = timeout(outgoing.patience, incoming.frame()).await.map_err(timed_out)? {
                let frame = frame.map_err(|error| Failure::Dropped(host.clone(), root_cause(&error)))?;
                body.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
                if body.len() > MAX_SIZE {
                    return Err(Failure::TooLarge(host.clone()));
                }
            }
            Ok(Response::from_parts(head, body.into()))
        };
        timeout(LONGEST_BODY.max(outgoing.patience), read).await.map_err(timed_out)?
    }

    fn send(&self, outgoing: &Outgoing, host: &Host) -> Result<ResponseFuture, Failure> {
        let mut request = Request::new(Full::new(outgoing.body.clone()));
        *request.uri_mut() = outgoing.url[..Position::AfterQuery].parse().map_err(|_| Failure::BadUrl)?;
        *request.method_mut() = outgoing.method.clone();
        *request.headers_mut() = outgoing.headers.clone();
        Trace::current().inspect(|trace| trace.pass_on(request.headers_mut()));
        if outgoing.url.scheme() == "http" {
            return Ok(self.plain.request(request));
        }
        let secure = self.secure.get_or_init(|| {
            let provider = CryptoProvider::get_default().cloned();
            let provider = provider.ok_or_else(|| std::io::Error::other("the program installed no TLS provider"))?;
            let tls = HttpsConnectorBuilder::new().with_provider_and_native_roots(provider)?;
            Ok(pool(tls.https_only().enable_http1().wrap_connector(connector())))
        });
        let secure = secure.as_ref().map_err(|error| Failure::Unreachable(host.clone(), error.to_string()))?;
        Ok(secure.request(request))
    }
}

pub(crate) fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn connector() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    connector.set_nodelay(true);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector
}

fn pool<C: Connect + Clone>(connector: C) -> Pool<C> {
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    builder
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .http1_title_case_headers(true)
        .build(connector)
}
