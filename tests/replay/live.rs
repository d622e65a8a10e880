//! A recording of one Flowable, sent to another that has none of its definitions.

use flowshift_harness::{Answer, Flowable, Mock, Scratch, Version, eventually, flowshift};
use futures_util::future::join_all;
use serde_json::json;

use crate::replay;
use crate::support::{Instance, Report, deploy, gateway};
use crate::workloads::{Workload, line};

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
            .expect_flows([9, 0, 0]);
        assert_eq!(finished().await, round + 1);
        assert!(!report["notes"].to_string().contains("flow"), "some were left out or cut short: {}", report["notes"]);
        let starts =
            report["latency"].as_array().unwrap().iter().find(|row| row["request"] == "POST runtime/process-instances");
        assert!(["flowable", "native"].iter().all(|engine| starts.unwrap()[engine]["count"] == 9));
    }
}

#[tokio::test]
async fn flows_that_share_a_topic_each_work_on_their_own_job() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("workers"));
    let model = |key: &str| {
        let work = format!(r#"<serviceTask id="work" flowable:type="external-worker" flowable:topic="{key}"/>"#);
        line(key, &(work + r#"<userTask id="check" name="${result}"/>"#), &["work", "check"])
    };
    let (key, recording) = (deploy(&flowable, model).await, scratch.file("traffic.jsonl"));
    let mut gateway = gateway(&flowable).args(["--record", &recording]).start().await;
    let (client, workers) = (gateway.client(), gateway.client().external_jobs());
    let flows = join_all([(); 6].map(|()| Instance::start(&client, &key, json!({})))).await;
    let acquire = json!({"topic": key, "lockDuration": "PT1M", "workerId": "w", "numberOfTasks": 6});
    for (n, job) in workers.post("acquire/jobs", &acquire).await.json().as_array().unwrap().iter().enumerate() {
        let done = json!({"workerId": "w", "variables": [{"name": "result", "value": n}]});
        workers.post(&format!("acquire/jobs/{}/complete", job["id"].as_str().unwrap()), done).await.expect(204);
    }
    join_all(flows.iter().map(|flow| flow.pass(&["check"]))).await;
    Report::of(&gateway).await;
    gateway.stop().await;

    let stranger = Instance::start(&flowable.client(), &key, json!({})).await;
    let live = ["replay", &recording, "--json", "--upstream", flowable.url(), "--yes", "--speed", "max"];
    let report = Report(flowshift(live).with_upstream_login().run().await.expect(0).json()).expect_flows([6, 0, 0]);
    assert_eq!(report["notes"], json!([]));
    let left = flowable.client().external_jobs().get(&format!("jobs?processInstanceId={}", stranger.id)).await.rows();
    assert_eq!((left.len(), &left[0]["lockOwner"]), (1, &json!(null)), "the job of another instance was kept");
}

#[tokio::test]
async fn bindings_that_answer_a_live_replay_count_as_tried() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("bindings"));
    let java = r#"<serviceTask id="bean" flowable:expression="${environment.getProperty('x')}"/><userTask id="a"/>"#;
    let (key, recording) = (deploy(&flowable, |key| line(key, java, &["bean", "a"])).await, scratch.file("r.jsonl"));
    let endpoint = Mock::start(|_| Answer::json(200, json!({}))).await;
    let bindings =
        scratch.write("bindings.toml", format!("bean.environment.getProperty.url = '{}'", endpoint.url("/")));
    let gateway = gateway(&flowable).args(["--record", &recording, "--bindings", &bindings]).start().await;
    Instance::start(&gateway.client(), &key, json!({})).await.pass(&["a"]).await;
    let is_recorded = async || (replay(&[&recording], 0).await.tally("flows")[0] == 1).then_some(());
    eventually("the flow to be on disk", is_recorded).await;
    let is_untried = async || Report::of(&gateway).await.on(&key)["missing"].to_string().contains("a real endpoint");

    let live = gateway.command(["replay", &recording, "--upstream", flowable.url(), "--yes"]);
    let live = live.with_upstream_login().env("FLOWSHIFT_BINDINGS", &bindings);
    live.clone().env("FLOWSHIFT_CALL_OUT", "true").run().await.expect(0);
    assert!(endpoint.received().is_empty() && is_untried().await);
    assert!(live.args(["--call-out"]).run().await.expect(0).stdout.contains("count as tried: environment.getProperty"));
    assert!(endpoint.received().len() == 1 && !is_untried().await);
}
