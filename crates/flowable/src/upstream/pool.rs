//! Keep-alive connections to one server.
//!
//! hyper's own pool serves many hosts, and spawns a task for each answer to learn when its connection is free. That is a
//! large part of what a proxied request costs.

use std::collections::VecDeque;
use std::error::Error as StdError;
use std::time::{Duration, Instant};

use flowshift_runtime::root_cause;
use http::header::HOST;
use http::uri::Scheme;
use http::{HeaderValue, Request, Response, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::connect::HttpConnector;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tower_service::Service;

use super::{Body, UpstreamError, tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Below the 20 s after which Tomcat may close an idle connection, so that no request races the close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(15);

pub struct Pool {
    connector: HttpsConnector<HttpConnector>,
    server: Uri,
    /// With the time of each one's last answer, oldest first. Some are still streaming its body.
    answered: Mutex<VecDeque<(SendRequest<Body>, Instant)>>,
    /// One for each request that may wait for its answer.
    places: Semaphore,
}

impl Pool {
    pub fn new(server: Uri) -> Result<Self, UpstreamError> {
        let mut http = HttpConnector::new();
        http.enforce_http(false);
        http.set_nodelay(true);
        http.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let tls = tls::settings(server.scheme() == Some(&Scheme::HTTPS))?;
        let connector = tls.https_or_http().enable_http1().wrap_connector(http);
        Ok(Self { connector, server, answered: Mutex::default(), places: Semaphore::new(Semaphore::MAX_PERMITS) })
    }

    pub fn limit_waiting(&self, most: usize) {
        self.places.forget_permits(self.places.available_permits().saturating_sub(most));
    }

    /// The request's URI is a path with an optional query.
    pub async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, UpstreamError> {
        let _place = self.places.try_acquire().map_err(|_| UpstreamError::Crowded)?;
        let host = || HeaderValue::from_str(self.address()).expect("an authority is ASCII");
        request.headers_mut().entry(HOST).or_insert_with(host);
        loop {
            let (mut connection, is_reused) = match self.free_connection() {
                Some(connection) => (connection, true),
                None => (Box::pin(self.connect()).await?, false),
            };
            let mut failure = match connection.try_send_request(request).await {
                Ok(response) => {
                    self.answered.lock().push_back((connection, Instant::now()));
                    return Ok(response);
                }
                Err(failure) => failure,
            };
            // It comes back only if none of it was written.
            match failure.take_message() {
                Some(unsent) if is_reused => request = unsent,
                Some(_) => return Err(self.unreachable(&failure.into_error())),
                None => return Err(UpstreamError::Interrupted(root_cause(&failure.into_error()))),
            }
        }
    }

    /// The most recently used, so that those left from a burst expire.
    fn free_connection(&self) -> Option<SendRequest<Body>> {
        let (mut answered, now) = (self.answered.lock(), Instant::now());
        while answered.pop_front_if(|(_, at)| now - *at > IDLE_TIMEOUT).is_some() {}
        while answered.pop_back_if(|(connection, _)| connection.is_closed()).is_some() {}
        let position = answered.iter().rposition(|(connection, _)| connection.is_ready())?;
        answered.remove(position).map(|(connection, _)| connection)
    }

    async fn connect(&self) -> Result<SendRequest<Body>, UpstreamError> {
        let stream =
            self.connector.clone().call(self.server.clone()).await.map_err(|error| self.unreachable(&*error))?;
        let handshake = Builder::new().writev(false).handshake(stream).await;
        let (sender, connection) = handshake.map_err(|error| self.unreachable(&error))?;
        tokio::spawn(connection);
        Ok(sender)
    }

    fn address(&self) -> &str {
        self.server.authority().map_or("", |authority| authority.as_str())
    }

    fn unreachable(&self, error: &(dyn StdError + 'static)) -> UpstreamError {
        UpstreamError::Unreachable { address: self.address().to_owned(), cause: root_cause(error) }
    }
}
