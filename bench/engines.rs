//! The two engines as they are measured: both authenticate, keep history, and sync to disk before they answer.

use flowshift_harness::{Database, Flowable, Gateway, Redis, Version};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::load::{Extent, Target};
use crate::options::{Options, Side};
use crate::workload::{Kind, Workload};

/// Flowable's statements are few and repeat, so generic plans and index scans serve it best.
const TUNED_POSTGRES: &[&str] = &[
    "fsync=on",
    "synchronous_commit=on",
    "shared_buffers=2GB",
    "max_wal_size=8GB",
    "jit=off",
    "plan_cache_mode=force_generic_plan",
    "random_page_cost=1.1",
    "enable_seqscan=off",
    "autovacuum_naptime=5s",
];

/// As much log between two rewrites as PostgreSQL has between two checkpoints.
pub const TUNED_REDIS: &[&str] = &["auto-aof-rewrite-min-size 8gb"];

/// The options, and the one Flowable that is warmed up when a measure first needs it.
pub struct Bench {
    pub options: Options,
    peer: tokio::sync::OnceCell<Peer>,
}

impl Bench {
    pub fn new(options: Options) -> Self {
        Self { options, peer: tokio::sync::OnceCell::new() }
    }

    pub async fn flowable(&self) -> &Peer {
        self.peer.get_or_init(|| Peer::warm(&self.options)).await
    }

    /// Runs `measurement` unless the other side was asked for alone.
    pub async fn on<T>(&self, side: Side, measurement: impl Future<Output = T>) -> Option<T> {
        if self.options.runs(side) { Some(measurement.await) } else { None }
    }
}

pub struct Peer {
    pub flowable: Flowable,
    pub target: Target,
}

impl Peer {
    pub async fn start() -> Self {
        let mut flowable = Flowable::builder(Version::V7)
            .jvm_options(&[])
            // By default it looks for due jobs every ten seconds, and would idle through the timer workload.
            .property("flowable.process.async.executor.default-timer-job-acquire-wait-time", "PT0.5S")
            .property("flowable.process.async.executor.default-async-job-acquire-wait-time", "PT0.5S")
            .database(Database::postgres_with(TUNED_POSTGRES).await)
            .start()
            .await;
        let (server, database) = (flowable.process().id(), flowable.database().process().id());
        let peer = Self { target: Target { client: flowable.client(), server, backends: vec![database] }, flowable };
        peer.sql("CREATE INDEX task_assignee ON act_ru_task (assignee_)").await;
        peer
    }

    async fn warm(options: &Options) -> Self {
        eprintln!("Warming Flowable up for {:?}", options.warm_up);
        let peer = Self::start().await;
        let workload = Workload::deploy(Kind::Approval, &peer.target.client, options).await;
        workload.measure(&peer.target, Extent::Time(options.warm_up)).await;
        peer
    }

    /// Refreshes the planner's statistics, as is due after every warm-up.
    pub async fn analyze(&self) {
        self.sql("ANALYZE").await;
    }

    pub async fn sql(&self, statements: &str) {
        let mut connection = PgConnection::connect(self.flowable.sql_url()).await.expect("cannot reach PostgreSQL");
        let done = sqlx::raw_sql(AssertSqlSafe(statements)).execute(&mut connection).await;
        done.unwrap_or_else(|error| panic!("{error}:\n{statements}"));
    }
}

/// A gateway with default settings on an empty Redis.
pub struct Native {
    pub gateway: Gateway,
    pub redis: Redis,
    pub target: Target,
}

impl Native {
    /// Without an upstream.
    pub async fn start() -> Self {
        Self::on(Redis::start_with(TUNED_REDIS).await).await
    }

    pub async fn on(redis: Redis) -> Self {
        Self::new(Gateway::standalone(&redis).await, redis)
    }

    /// In front of Flowable, whose CPU time and memory then count too.
    pub async fn before(peer: &Peer) -> Self {
        let redis = Redis::start_with(TUNED_REDIS).await;
        let mut native = Self::new(Gateway::start(&peer.flowable, &redis).await, redis);
        native.target.backends.push(peer.target.server);
        native.target.backends.extend(&peer.target.backends);
        native
    }

    fn new(mut gateway: Gateway, mut redis: Redis) -> Self {
        let (server, store) = (gateway.process().id(), redis.process().id());
        Self { target: Target { client: gateway.client(), server, backends: vec![store] }, gateway, redis }
    }

    /// A figure of Redis's INFO.
    pub async fn redis_info(&self, name: &str) -> f64 {
        let info = self.redis.cli(&["INFO"]).await;
        info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.parse().ok()).expect(name)
    }
}
