//! A recording of one Flowable, sent to another that has none of its definitions.

use flowshift_harness::{Flowable, Scratch, Version, flowshift};
use futures_util::future::join_all;

use crate::support::{Report, gateway};
use crate::workloads::Workload;

#[tokio::test]
async fn a_live_replay_needs_consent_and_then_compares_and_times_both_engines() {
    let (production, staging) = (Flowable::shared(Version::V6).await, Flowable::shared(Version::V7).await);
    let scratch = Scratch::new("live");
    let recording = scratch.file("traffic.jsonl");
    let mut gateway = gateway(&production).args(["--record", &recording]).start().await;
    let play = async |workload: Workload| {
        let key = workload.deploy(&production).await;
        workload.play(&key, 1, &|| gateway.client()).await;
        key
    };
    let keys = join_all(Workload::ALL.map(play)).await;
    Report::of(&gateway).await;
    gateway.stop().await;
    let finished = async || {
        let list = format!("history/historic-process-instances?finished=true&processDefinitionKey={}", keys[0]);
        staging.client().get(&list).await.rows().len()
    };

    let replay = flowshift(["replay", &recording, "--json", "--upstream", staging.url()]).with_upstream_login();
    assert!(replay.clone().run().await.expect(2).stderr.contains("Add --yes"));
    assert_eq!(finished().await, 0);
    for (round, speed) in ["max", "2"].into_iter().enumerate() {
        let report = Report(replay.clone().args(["--yes", "--speed", speed]).run().await.expect(0).json())
            .expect_flows([8, 0, 0]);
        assert_eq!(finished().await, round + 1);
        assert_eq!(
            report["notes"].to_string().matches("flow").count(),
            1,
            "only the worker's flow is left out: {}",
            report["notes"]
        );
        let starts =
            report["latency"].as_array().unwrap().iter().find(|row| row["request"] == "POST runtime/process-instances");
        assert!(["flowable", "native"].iter().all(|engine| starts.unwrap()[engine]["count"] == 8));
    }
}
