//! Accepts connections, sheds what it cannot carry, and lets requests finish at shutdown.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use flowshift_flowable::upstream::crypto;
use http::HeaderValue;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Gateway;
use super::call::Peer;
use super::reply::{Refusal, Reply};

/// For a handshake or a request's headers, and so also for an idle connection.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// Accepting fails when descriptors run out, which takes a moment to pass.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct ServerSettings {
    pub tls: Option<TlsAcceptor>,
    pub most_requests: usize,
}

struct Server {
    gateway: Arc<Gateway>,
    room: Semaphore,
}

/// Serves until `stop` is cancelled and the requests under way have their answers.
pub async fn serve(gateway: Arc<Gateway>, listener: TcpListener, settings: ServerSettings, stop: CancellationToken) {
    let server = Arc::new(Server { gateway, room: Semaphore::new(settings.most_requests) });
    let connections = TaskTracker::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (socket, address) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(ACCEPT_PAUSE).await;
                continue;
            }
        };
        _ = socket.set_nodelay(true);
        let (server, tls, stop) = (server.clone(), settings.tls.clone(), stop.child_token());
        connections.spawn(async move {
            let address = HeaderValue::try_from(address.ip().to_string()).expect("an address is ASCII");
            let peer = Peer { address, uses_tls: tls.is_some() };
            let Some(tls) = tls else { return server.converse(socket, peer, stop).await };
            if let Some(Ok(Ok(stream))) = stop.run_until_cancelled(timeout(HEAD_TIMEOUT, tls.accept(socket))).await {
                Box::pin(server.converse(stream, peer, stop)).await;
            }
        });
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

impl Server {
    async fn converse(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: Peer, stop: CancellationToken) {
        let peer = &peer;
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(match self.room.try_acquire() {
                Ok(_permit) => self.gateway.handle(request, peer).await,
                Err(_) => {
                    Reply::from(Refusal::unavailable("The gateway has too many requests under way")).into_response()
                }
            })
        });
        let mut http = http1::Builder::new();
        // With half-close, a client that hangs up does not cancel a write midway between two engines.
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).half_close(true).writev(false);
        let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
        let result = match stop.run_until_cancelled(connection.as_mut()).await {
            Some(result) => result,
            None => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        };
        if let Err(error) = result {
            tracing::debug!(%error, "a connection ended badly");
        }
    }
}

pub fn tls_acceptor(certificate: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain.with_context(|| format!("cannot read the certificate {}", certificate.display()))?;
    let key = PrivateKeyDer::from_pem_file(key).with_context(|| format!("cannot read the key {}", key.display()))?;
    let config = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    let config = config.with_no_client_auth().with_single_cert(chain, key).context("cannot use the TLS certificate")?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}
