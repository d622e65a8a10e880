//! Accepts connections, closes those that keep it waiting, and lets requests finish at shutdown.

mod connection;
mod seat;
mod tls;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::task::{AbortHandle, Id, JoinSet};
use tokio::time::{MissedTickBehavior, interval, sleep};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;

use self::connection::{Connection, Server};
use self::seat::Seat;
pub use self::tls::tls_acceptor;
use super::Gateway;

const ROUND: Duration = Duration::from_secs(1);
/// The rounds that a client may take over a handshake or a request's head, or leave an answer unread.
const PATIENCE: u32 = 75;
const PATIENCE_WHEN_FULL: u32 = 1;
/// Past the limit, this many more connections are taken to be told 503. Others wait in the kernel's queue.
const STANDING_ROOM: usize = 128;
/// For Redis, the admin port, outside calls and files.
const SPARE_DESCRIPTORS: usize = 256;
/// Accepting fails when descriptors run out, which takes a moment to pass.
pub(super) const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub struct ServerSettings {
    pub tls: Option<TlsAcceptor>,
    pub most_requests: usize,
    pub most_connections: usize,
}

/// Serves until `stop` is cancelled and the requests under way have their answers.
pub async fn serve(gateway: Arc<Gateway>, listener: TcpListener, settings: ServerSettings, stop: CancellationToken) {
    let most = affordable_connections(&settings);
    let server = Arc::new(Server::new(gateway, settings));
    let (mut tasks, mut seats) = (JoinSet::new(), HashMap::<Id, (Seat, AbortHandle)>::new());
    let mut rounds = interval(ROUND);
    rounds.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            () = stop.cancelled() => break,
            Some(ended) = tasks.join_next_with_id() => {
                seats.remove(&ended.map_or_else(|aborted| aborted.id(), |(id, ())| id));
            }
            _ = rounds.tick() => {
                let patience = if seats.len() >= most { PATIENCE_WHEN_FULL } else { PATIENCE };
                seats.values().filter(|(seat, _)| seat.is_forfeited_after(patience)).for_each(|(_, task)| task.abort());
            }
            accepted = listener.accept(), if seats.len() < most + STANDING_ROOM => match accepted {
                Ok((socket, address)) => {
                    let (seat, is_welcome) = (Seat::default(), seats.len() < most);
                    let connection =
                        Connection { server: server.clone(), seat: seat.clone(), is_welcome, stop: stop.child_token() };
                    let task = tasks.spawn(connection.run(socket, address));
                    seats.insert(task.id(), (seat, task));
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop(listener);
    while tasks.join_next().await.is_some() {}
}

/// Clients must not take the descriptors that their own requests need, to reach Flowable or Redis.
fn affordable_connections(settings: &ServerSettings) -> usize {
    let Ok(descriptors) = rlimit::increase_nofile_limit(u64::MAX) else { return settings.most_connections };
    let free = usize::try_from(descriptors).unwrap_or(usize::MAX).saturating_sub(SPARE_DESCRIPTORS + STANDING_ROOM);
    let affordable = (free - settings.most_requests.min(free / 2)).max(1);
    if affordable < settings.most_connections {
        tracing::warn!(connections = affordable, descriptors, "the limit on open files allows only this many clients");
    }
    affordable.min(settings.most_connections)
}
