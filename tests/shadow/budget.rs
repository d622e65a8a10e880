//! The shadow only reads from Flowable, within its budget, and no client notices when it is stuck.

use std::time::Instant;

use flowshift_harness::{Flowable, Gateway, ProbeTrap, Redis, Version, eventually};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Instance, Report, gateway};
use crate::workloads::Workload;

#[tokio::test]
async fn probes_stay_within_their_rate_and_never_write() {
    const RATE: f64 = 20.0;
    let flowable = Flowable::shared(Version::V7).await;
    let key = Workload::Leave.deploy(&flowable).await;
    let trap = ProbeTrap::before(&flowable).await;
    let gateway =
        Gateway::builder().upstream(&trap.url()).args(["--shadow-probe-rate", &RATE.to_string()]).start().await;
    let began = Instant::now();
    for n in 0..10 {
        Workload::Leave.play(&key, 2 * n, &|| gateway.client()).await;
    }
    Report::of(&gateway).await.on(&key).expect_flows([10, 0, 0]);

    let (seconds, requests) = (began.elapsed().as_secs_f64(), trap.relay.received());
    let probes = requests.iter().filter(|request| ProbeTrap::is_probe(request)).count();
    assert!(probes >= 30 && probes as f64 <= RATE * seconds + 6.0, "{probes} reads in {seconds} s");
    let writes = requests.iter().filter(|request| request.method != "GET" && !request.target.contains("/query/"));
    assert_eq!(writes.count(), 10 * 4, "only the client's writes");
}

#[tokio::test]
async fn flows_beyond_the_budget_are_counted_and_clients_do_not_wait_for_a_stalled_shadow() {
    let flowable = Flowable::shared(Version::V7).await;
    let key = Workload::Leave.deploy(&flowable).await;
    let trap = ProbeTrap::before(&flowable).await;
    let gateway = Gateway::builder().upstream(&trap.url()).args(["--shadow-probe-rate", "1"]).start().await;
    trap.set();
    for n in 0..12 {
        Workload::Leave.play(&key, n, &|| gateway.client()).await;
    }
    let counted = async || Some(Report(gateway.admin().get("report").await.json())).filter(|it| it["notSampled"] == 5);
    assert_eq!(eventually("five flows to be left out", counted).await.expect_flows([0, 0, 0])["waiting"], 7);
}

#[tokio::test]
async fn the_idlest_twin_makes_room_and_is_unverified() {
    let flowable = Flowable::shared(Version::V7).await;
    let key = Workload::Leave.deploy(&flowable).await;
    let gateway = gateway(&flowable).args(["--shadow-twins", "1"]).start().await;
    Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 1})).await;
    Report::of(&gateway).await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    Report::of(&gateway).await.on(&key).expect_flows([1, 0, 1]);
}

#[tokio::test]
async fn evidence_that_is_gathered_while_redis_is_down_is_stored_once() {
    let (flowable, mut redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let key = Workload::Leave.deploy(&flowable).await;
    let gateway = gateway(&flowable).redis(&redis).start().await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    Report::of(&gateway).await;
    redis.kill();
    Workload::Leave.play(&key, 1, &|| gateway.client()).await;
    redis.restart().await;
    eventually("Redis to be used again", async || gateway.admin().answers("report").await.then_some(())).await;
    Report::of(&gateway).await.on(&key).expect_flows([2, 0, 0]);
}

/// Every workload checks the status of each of its requests.
#[tokio::test]
async fn no_request_fails_while_the_shadow_is_stalled_and_its_store_hangs_or_is_gone() {
    let (flowable, mut redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let keys = join_all(Workload::ALL.map(|workload| workload.deploy(&flowable))).await;
    let trap = ProbeTrap::before(&flowable).await;
    let gateway = Gateway::builder().upstream(&trap.url()).redis(&redis).start().await;
    let via = || gateway.client();
    let play_all = || join_all(Workload::ALL.iter().zip(&keys).map(|(workload, key)| workload.play(key, 1, &via)));
    trap.set();
    play_all().await;
    let report = Report(gateway.admin().get("report").await.json());
    assert_eq!((report.tally("transitions"), &report["waiting"]), ([0; 3], &json!(keys.len())));
    redis.process().signal("STOP");
    play_all().await;
    redis.kill();
    play_all().await;
}
