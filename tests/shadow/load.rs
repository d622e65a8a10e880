//! Mixed flows from 32 clients, each request through either of two replicas.
//!
//! `SHADOW_FLOWS=10000` makes it a long run, and `SHADOW_SEED` another one.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use flowshift_harness::{Flowable, Redis, Version, setting};
use futures_util::future::join_all;

use crate::support::{Report, gateway};
use crate::workloads::Workload;

const CLIENTS: usize = 32;

#[tokio::test]
async fn mixed_flows_through_two_replicas_raise_no_false_alarm() {
    let (flows, rng) = (setting("SHADOW_FLOWS", 135), Mutex::new(fastrand::Rng::with_seed(setting("SHADOW_SEED", 1))));
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let keys = join_all(Workload::ALL.map(|workload| workload.deploy(&flowable))).await;
    let replica = || gateway(&flowable).redis(&redis).args(["--shadow-all"]).start();
    let replicas = [replica().await, replica().await];
    let clients = replicas.each_ref().map(|replica| replica.client());

    let next = AtomicU64::new(0);
    let client = async |_| {
        let via = || clients[rng.lock().unwrap().usize(..2)].clone();
        for n in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|n| *n < flows) {
            let (round, kind) = (n / keys.len() as u64, n as usize % keys.len());
            Workload::ALL[kind].play(&keys[kind], round, &via).await;
        }
    };
    join_all((0..CLIENTS).map(client)).await;

    // A long run leaves a backlog that takes longer than any one command is given.
    let mut waiting = u64::MAX;
    while waiting > 100 {
        let report = replicas[0].command(["report", "--json", "--wait", "30"]).run().await.json();
        let left = report["waiting"].as_u64().unwrap();
        assert!(left < std::mem::replace(&mut waiting, left), "the shadow is stuck");
    }
    let report = Report::of(&replicas[0]).await;
    let text = replicas[1].command(["report"]).run().await.stdout;
    let ([matched, diverged, unverified], [matched_flows, ..]) = (report.tally("transitions"), report.tally("flows"));
    println!(
        "{matched} transitions matched ({} through later history), {unverified} unverified",
        report["matchedThroughHistory"]
    );
    assert_eq!((diverged, report.tally("reads")[1], report["outsideChanges"].as_u64()), (0, 0, Some(0)), "{text}");
    assert_eq!(report["followed"], flows, "{text}");
    assert!(matched >= 99 * unverified && matched_flows * 100 >= flows * 97, "{text}");
}
