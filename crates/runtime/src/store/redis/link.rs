//! The pipelined connections to a primary that has been found fit, and that primary's replicas.

use std::collections::HashMap;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{Arg, Cmd, ConnectionInfo, FromRedisValue, RedisError, RedisResult, cmd};

use super::address::connect;
use super::settings::{self, Durability, Info};
use crate::store::StoreError;

const REPLICA_TIMEOUT_MILLIS: u64 = 2000;
/// A primary that has lost its last replica may be the one that is cut off, and about to be replaced.
/// It takes no write for longer than a failover needs.
const REPLICA_GRACE: Duration = Duration::from_secs(45);

/// Between two syncs of its log Redis reads only about 16 KB from each connection, which is a dozen commits.
/// A backlog of writes therefore spills onto further connections, so that one sync covers all of it.
const LANES: usize = 4;
/// The arguments of the writes that are being synced, and of those that Redis will read next.
const BYTES_A_LANE: usize = 32_000;

pub struct Link {
    lanes: Vec<Lane>,
    pub is_clustered: bool,
}

pub struct Lane {
    connection: MultiplexedConnection,
    unanswered_bytes: AtomicUsize,
    /// How many `WAIT`s have begun.
    waits_begun: AtomicU64,
    /// The number of the last `WAIT` that has ended, and whether a replica answered it. Locked during one.
    last_wait: tokio::sync::Mutex<(u64, bool)>,
}

/// A write's room on a lane, until it is dropped.
pub struct Booking<'a> {
    pub lane: &'a Lane,
    bytes: usize,
}

impl Drop for Booking<'_> {
    fn drop(&mut self) {
        self.lane.unanswered_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// What is known of a primary's replicas. It outlives a link.
#[derive(Default)]
pub struct Replicas(Mutex<Option<Sighting>>);

struct Sighting {
    replication_id: String,
    at: Instant,
    is_current: bool,
}

impl Link {
    /// Refuses a server that could lose an acknowledged write, and says which settings to change.
    pub async fn open(server: ConnectionInfo, durability: Durability) -> Result<(Self, Info), StoreError> {
        let address = server.addr().to_string();
        let unavailable = |error: RedisError| StoreError::Unavailable(format!("{address}: {error}"));
        let mut lanes = Vec::new();
        for _ in 0..LANES {
            lanes.push(Lane::new(connect(server.clone()).await.map_err(unavailable)?));
        }
        // The oldest connection is asked, so that its answers hold for the server at the end of the others too.
        let mut connection = lanes[0].connection();
        let info = Info(cmd("INFO").query_async(&mut connection).await.map_err(unavailable)?);
        let config = cmd("CONFIG").arg("GET").arg(&settings::persistence_names()).query_async(&mut connection).await;
        let config: Option<HashMap<String, String>> = match config {
            Err(error) if error.is_io_error() || error.code() == Some("LOADING") => return Err(unavailable(error)),
            config => config.ok(),
        };
        let objections = settings::objections(durability, &info, config.as_ref());
        if !objections.is_empty() {
            return Err(StoreError::Unusable(format!("{address}: {}", objections.join("; "))));
        }
        let is_clustered = info.text("cluster_enabled") == Some("1");
        if info.text("role") == Some("slave") && !is_clustered {
            return Err(StoreError::Unavailable(format!("{address} is a replica, not the primary")));
        }
        Ok((Self { lanes, is_clustered }, info))
    }

    /// Reads share one lane, so they run in the order in which they were sent.
    pub fn reader(&self) -> &Lane {
        &self.lanes[0]
    }

    pub fn book(&self, command: &Cmd) -> Booking<'_> {
        let bytes = command.args_iter().map(|word| if let Arg::Simple(word) = word { word.len() } else { 0 }).sum();
        let turns = |lane: &&Lane| lane.unanswered_bytes.load(Relaxed) / BYTES_A_LANE;
        // A write that takes Redis several turns to read would keep the reads behind it waiting.
        let lanes = &self.lanes[usize::from(bytes > BYTES_A_LANE)..];
        let lane = lanes.iter().min_by_key(turns).expect("there are lanes");
        lane.unanswered_bytes.fetch_add(bytes, Relaxed);
        Booking { lane, bytes }
    }

    pub fn connection(&self) -> MultiplexedConnection {
        self.reader().connection()
    }

    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        self.reader().call(command).await
    }
}

impl Lane {
    fn new(connection: MultiplexedConnection) -> Self {
        Self { connection, unanswered_bytes: 0.into(), waits_begun: 0.into(), last_wait: Default::default() }
    }

    pub fn connection(&self) -> MultiplexedConnection {
        self.connection.clone()
    }

    pub async fn call<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        command.query_async(&mut self.connection()).await
    }

    /// Whether a replica has all that was written through this lane so far.
    /// A `WAIT` holds up the connection, so one answers for everybody who was ready before it began.
    pub async fn is_replicated(&self) -> bool {
        let begun_before = self.waits_begun.load(SeqCst);
        let mut last = self.last_wait.lock().await;
        if last.0 <= begun_before {
            let number = self.waits_begun.fetch_add(1, SeqCst) + 1;
            let confirmed = self.call::<u32>(cmd("WAIT").arg(1).arg(REPLICA_TIMEOUT_MILLIS)).await;
            *last = (number, confirmed.is_ok_and(|replicas| replicas > 0));
        }
        last.1
    }
}

impl Replicas {
    pub fn note(&self, info: &Info) {
        // A promoted replica owes nothing to its predecessor's replicas. A restarted primary does: one of them may be
        // replacing it this moment.
        let is_owed = |last: &Sighting| {
            info.text("master_replid2") != Some(&last.replication_id) && last.at.elapsed() < REPLICA_GRACE
        };
        let mut sighting = self.0.lock();
        if info.has_replica() {
            let replication_id = info.text("master_replid").unwrap_or_default().to_owned();
            *sighting = Some(Sighting { replication_id, at: Instant::now(), is_current: true });
        } else if let Some(lost) = sighting.as_mut().filter(|last| is_owed(last)) {
            lost.is_current = false;
        } else if sighting.take().is_some() {
            tracing::warn!("Redis has no replica, so writes no longer wait for one");
        }
    }

    /// Whether a write has to wait for a replica. Fails if there should be one and is none.
    pub fn are_awaited(&self) -> Result<bool, StoreError> {
        match &*self.0.lock() {
            Some(Sighting { is_current: false, at, .. }) if at.elapsed() < REPLICA_GRACE => {
                Err(StoreError::Unavailable("the primary has just lost its last replica".into()))
            }
            sighting => Ok(sighting.as_ref().is_some_and(|sighting| sighting.is_current)),
        }
    }
}
