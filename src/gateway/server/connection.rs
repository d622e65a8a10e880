//! One client's connection, whose requests are shed when the gateway cannot carry them.

use std::convert::Infallible;
use std::future::pending;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use flowshift_flowable::upstream::Body;
use http::header::CONNECTION;
use http::{HeaderValue, Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, copy, sink};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::ServerSettings;
use super::seat::Seat;
use crate::gateway::Gateway;
use crate::gateway::call::Peer;
use crate::gateway::reply::{Refusal, Reply};

/// What a connection buffers each way, and so the largest head. Tomcat takes 8 KiB by default.
const BUFFER: usize = 64 << 10;
/// How many requests may be under way once work lags this far. More would only wait until their calls to Redis time out.
const ROOM_BY_LAG: [(Duration, usize); 2] = [(Duration::from_millis(1500), 256), (Duration::from_secs(3), 32)];
/// Closing with a refused body unread resets the connection, and the client would lose the refusal.
const LINGER: Duration = Duration::from_secs(5);

/// What all connections share.
pub struct Server {
    gateway: Arc<Gateway>,
    settings: ServerSettings,
    under_way: AtomicUsize,
}

pub struct Connection {
    pub server: Arc<Server>,
    pub seat: Seat,
    /// Whether it came within the limit on connections.
    pub is_welcome: bool,
    pub stop: CancellationToken,
}

/// Counts as a request under way until it is dropped.
struct Ticket<'a>(&'a AtomicUsize);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Server {
    pub fn new(gateway: Arc<Gateway>, settings: ServerSettings) -> Self {
        Self { gateway, settings, under_way: 0.into() }
    }

    fn admit(&self) -> Option<Ticket<'_>> {
        let (others, ticket) = (self.under_way.fetch_add(1, Relaxed), Ticket(&self.under_way));
        let is_behind = ROOM_BY_LAG.iter().any(|&(lag, room)| others >= room && self.gateway.native.health.lag() > lag);
        (others < self.settings.most_requests && !is_behind).then_some(ticket)
    }

    fn shed(&self, cause: &str) -> Response<Body> {
        self.gateway.metrics.shed.inc();
        Reply::from(Refusal::unavailable(cause)).into_response()
    }
}

impl Connection {
    pub async fn run(self, socket: TcpStream, address: SocketAddr) {
        _ = socket.set_nodelay(true);
        let tls = self.server.settings.tls.as_ref();
        let address = HeaderValue::try_from(address.ip().to_string()).expect("an address is ASCII");
        let peer = &Peer { address, uses_tls: tls.is_some() };
        let Some(tls) = tls else { return self.converse(socket, peer).await };
        let securely = async {
            if let Some(Ok(stream)) = self.stop.run_until_cancelled(tls.accept(socket)).await {
                self.converse(stream, peer).await;
            }
        };
        Box::pin(securely).await;
    }

    async fn converse(&self, mut stream: impl AsyncRead + AsyncWrite + Unpin, peer: &Peer) {
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(self.answer(request, peer).await.map(|body| self.seat.watch(body)))
        });
        let mut http = http1::Builder::new();
        // With half-close, a client that hangs up does not cancel a write midway between two engines.
        http.header_read_timeout(None).half_close(true).writev(false).max_buf_size(BUFFER);
        let result = {
            let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
            match self.stop.run_until_cancelled(connection.as_mut()).await {
                Some(result) => result,
                None => {
                    connection.as_mut().graceful_shutdown();
                    connection.await
                }
            }
        };
        if let Err(error) = result {
            tracing::debug!(%error, "a connection ended badly");
            // An answer that broke off must end at once, or the client would wait for the rest.
            if !error.is_parse() {
                return;
            }
        }
        self.stop.run_until_cancelled(timeout(LINGER, copy(&mut stream, &mut sink()))).await;
    }

    async fn answer(&self, request: Request<Incoming>, peer: &Peer) -> Response<Body> {
        if !self.seat.begin_work() {
            return pending().await;
        }
        if !self.is_welcome {
            let mut response = self.server.shed("The gateway has too many connections (--max-connections)");
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            return response;
        }
        match self.server.admit() {
            Some(_ticket) => self.server.gateway.handle(request, peer).await,
            None => self.server.shed("The gateway has too many requests under way (--max-requests)"),
        }
    }
}
