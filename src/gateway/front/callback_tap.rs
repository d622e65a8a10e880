//! The callback tap: an HTTP proxy for the calls of Flowable's HTTP tasks, which shows each to the shadow.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use axum::BoxError;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use flowshift_engine::definition::Bound;
use flowshift_flowable::Upstream;
use flowshift_flowable::upstream::full;
use flowshift_shadow::Shadow;
use http::header::{PROXY_AUTHENTICATE, PROXY_AUTHORIZATION};
use http::uri::Scheme;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::net::TcpListener;

use super::proxy::remove_hop_by_hop;
use crate::gateway::server::ACCEPT_PAUSE;

/// Flowable holds both bodies in memory too.
const LARGEST_BODY: usize = 64 << 20;

pub struct CallbackTap {
    shadow: Shadow,
    /// Compared as a hash, which takes the same time however much of it is right.
    login: blake3::Hash,
    allowed: Arc<dyn Bound + Send + Sync>,
    clients: Mutex<HashMap<String, Upstream>>,
}

impl CallbackTap {
    /// `login` is `USER:PASSWORD`. Calls reach only the hosts that native HTTP tasks may reach.
    pub fn new(shadow: Shadow, login: &str, allowed: Arc<dyn Bound + Send + Sync>) -> Self {
        let login = blake3::hash(format!("Basic {}", BASE64_STANDARD.encode(login)).as_bytes());
        Self { shadow, login, allowed, clients: Mutex::default() }
    }

    pub async fn serve(self, listener: TcpListener) {
        let tap = Arc::new(self);
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            _ = stream.set_nodelay(true);
            let tap = tap.clone();
            tokio::spawn(async move {
                let mut server = http1::Builder::new();
                server.timer(TokioTimer::new()).title_case_headers(true).auto_date_header(false);
                _ = server.serve_connection(TokioIo::new(stream), service_fn(|request| tap.pass(request))).await;
            });
        }
    }

    /// An error closes the connection. Flowable would take any status of the tap's own for the callee's answer,
    /// and by default even a 502 for success.
    async fn pass(&self, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, BoxError> {
        if request.headers().get(PROXY_AUTHORIZATION).is_none_or(|given| blake3::hash(given.as_bytes()) != self.login) {
            let challenge = Response::builder().status(StatusCode::PROXY_AUTHENTICATION_REQUIRED);
            // The client sends its body again with its login, on this connection.
            _ = Limited::new(request.into_body(), LARGEST_BODY).collect().await;
            return Ok(challenge.header(PROXY_AUTHENTICATE, r#"Basic realm="flowshift""#).body(Full::default())?);
        }
        let passed = self.forward(request).await;
        Ok(passed.inspect_err(|error| tracing::warn!(%error, "the tap broke off a call of Flowable's"))?.map(Full::new))
    }

    async fn forward(&self, request: Request<Incoming>) -> Result<Response<Bytes>, BoxError> {
        let is_plain_http = request.uri().scheme() == Some(&Scheme::HTTP) && request.method() != Method::CONNECT;
        let host =
            request.uri().host().filter(|_| is_plain_http).ok_or("it passes only plain HTTP, with an absolute URL")?;
        let client = self.client(format!("{host}:{}", request.uri().port_u16().unwrap_or(80)))?;

        let (mut head, body) = request.into_parts();
        remove_hop_by_hop(&mut head.headers);
        let request = Request::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes());
        let (mut head, body) = client.forward(request.clone().map(full)).await?.into_parts();
        remove_hop_by_hop(&mut head.headers);
        let response = Response::from_parts(head, Limited::new(body, LARGEST_BODY).collect().await?.to_bytes());
        self.shadow.tapped(&request, &response);
        Ok(response)
    }

    fn client(&self, host: String) -> Result<Upstream, BoxError> {
        if !self.allowed.reaches(&host) {
            return Err(format!("{host} is not allowed: add --allow-host {host}").into());
        }
        Ok(match self.clients.lock().entry(host.to_ascii_lowercase()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(Upstream::new(&format!("http://{host}"), None)?).clone(),
        })
    }
}
