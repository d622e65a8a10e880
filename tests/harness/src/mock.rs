//! A small HTTP server that receives callbacks or injects faults. It never stands in for Flowable's answers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use crate::{Client, eventually};

pub struct Mock {
    address: String,
    received: Arc<Mutex<Vec<Received>>>,
    _server: JoinSet<()>,
}

#[derive(Clone, Debug)]
pub struct Received {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    /// Passes a request with a JSON body or none on to a real server, under that client's login.
    pub async fn pass_to(&self, client: &Client) -> Answer {
        let reply = client.request(&self.method, &self.target).json(self.text()).send().await;
        Answer::new(reply.status, reply.body).header("content-type", "application/json")
    }
}

#[must_use]
pub struct Answer {
    /// Without one, the connection is closed.
    response: Option<Response<Full<Bytes>>>,
    delay: Duration,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        let response = Response::builder().status(status).body(Full::new(body.into())).expect("not a status");
        Self { response: Some(response), delay: Duration::ZERO }
    }

    pub fn json(status: u16, json: impl ToString) -> Self {
        Self::new(status, json.to_string()).header("content-type", "application/json")
    }

    /// Closes the connection instead of answering.
    pub fn hang_up() -> Self {
        Self { response: None, delay: Duration::ZERO }
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        let response = self.response.as_mut().expect("hanging up sends no headers");
        response.headers_mut().append(name, value.parse().expect("not a header value"));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

impl Mock {
    pub async fn start(answer: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_async(move |request| std::future::ready(answer(&request))).await
    }

    /// For an answer that waits on the test.
    pub async fn start_async<F>(answer: impl Fn(Received) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Answer> + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address").to_string();
        let received = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((answer, received.clone()));
        let service = service_fn(move |request| {
            let shared = shared.clone();
            async move {
                let request = receive(request).await.ok_or("the request broke off")?;
                shared.1.lock().expect("not poisoned").push(request.clone());
                let answer = shared.0(request).await;
                tokio::time::sleep(answer.delay).await;
                answer.response.ok_or("hanging up")
            }
        });
        let mut server = JoinSet::new();
        server.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service.clone()));
            }
        });
        Self { address, received, _server: server }
    }

    /// `127.0.0.1:PORT`, for `--allow-host`.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{}", self.address, path.trim_start_matches('/'))
    }

    /// The requests so far, including those not yet answered.
    pub fn received(&self) -> Vec<Received> {
        self.received.lock().expect("not poisoned").clone()
    }

    /// Waits for at least `count` requests.
    pub async fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} requests"), async || Some(self.received()).filter(|all| all.len() >= count)).await
    }
}

async fn receive(request: http::Request<Incoming>) -> Option<Received> {
    let (head, body) = request.into_parts();
    let body = body.collect().await.ok()?.to_bytes();
    Some(Received { method: head.method.to_string(), target: head.uri.to_string(), headers: head.headers, body })
}
