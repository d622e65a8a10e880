//! A deployment: two gateways in front of a Flowable, two workers, and a Redis with a replica and a sentinel.

use flowshift_harness::{Flowable, Gateway, Process, Redis, Scratch, Sentinel, Version, flowshift};

/// Longer than any fault, so that a failover comes only when the test asks for one.
const DOWN_AFTER_MILLIS: u32 = 600_000;

pub struct Servers {
    pub gateways: [Gateway; 2],
    pub workers: [Worker; 2],
    pub sentinel: Sentinel,
    pub primary: Redis,
    pub replica: Redis,
    pub flowable: Flowable,
}

impl Servers {
    pub async fn start() -> Self {
        let redis = async {
            let (primary, replica) = tokio::join!(Redis::start(), Redis::start());
            replica.follow(&primary).await;
            (Sentinel::watch(&primary, DOWN_AFTER_MILLIS).await, primary, replica)
        };
        // Flowable's own jobs are not under test, and a crash leaves them locked for an hour.
        let flowable = Flowable::builder(Version::V7).property("flowable.async-executor-activate", "false");
        let (flowable, (sentinel, primary, replica)) = tokio::join!(flowable.start(), redis);
        let url = sentinel.url();
        let gateway = Gateway::builder().upstream(flowable.url()).env("FLOWSHIFT_LOG", "info,flowshift_runtime=debug");
        let gateway = gateway.args(["--redis", &url, "--no-jobs", "--breaker-pause", "1"]);
        let gateways = [gateway.clone().start().await, gateway.start().await];
        let workers = [Worker::start(&url).await, Worker::start(&url).await];
        Self { gateways, workers, sentinel, primary, replica, flowable }
    }
}

pub struct Worker {
    pub process: Process,
    _home: Scratch,
}

impl Worker {
    pub async fn start(redis: &str) -> Self {
        let home = Scratch::new("worker");
        let (mut command, log) = (flowshift(["worker", "--redis", redis]).command(home.path()), home.join("log"));
        let mut process = Process::spawn(&mut command, &log, "KILL");
        process.ready(async || std::fs::read_to_string(&log).is_ok_and(|log| log.contains("working"))).await;
        Self { process, _home: home }
    }
}
