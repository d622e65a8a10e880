//! What `serve --record` writes.

use std::os::unix::fs::PermissionsExt;

use flowshift_harness::models::leave;
use flowshift_harness::{Flowable, Gateway, Scratch, Version, eventually};
use futures_util::future::join_all;
use serde_json::json;

use crate::replay;
use crate::support::{Instance, Report, decimal, deploy, gateway};
use crate::workloads::{Workload, line};

fn files(scratch: &Scratch) -> Vec<String> {
    std::fs::read_dir(scratch.path()).unwrap().map(|entry| entry.unwrap().path().display().to_string()).collect()
}

#[tokio::test]
async fn a_compressed_and_rotated_recording_replays_to_what_the_shadow_found() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("rotated"));
    let settings = ["--record", &scratch.file("traffic.jsonl.zst"), "--record-rotate", "4096"];
    let mut gateway = gateway(&flowable).args(settings).start().await;
    let play = async |workload: Workload| {
        let key = workload.deploy(&flowable).await;
        for n in 0..2 {
            workload.play(&key, n, &|| gateway.client()).await;
            Report::of(&gateway).await;
        }
    };
    join_all(Workload::ALL.map(play)).await;
    let live = Report::of(&gateway).await.expect_flows([18, 0, 0]);
    gateway.stop().await;

    let files = files(&scratch);
    assert!(files.iter().any(|file| file.ends_with("traffic.0001.jsonl.zst")), "{files:?}");
    assert!(files.iter().all(|file| std::fs::metadata(file).unwrap().permissions().mode() & 0o777 == 0o600));
    let replayed = replay(&files.iter().map(String::as_str).collect::<Vec<_>>(), 0).await;
    for count in ["flows", "transitions", "reads", "matchedThroughHistory"] {
        assert_eq!(replayed[count], live[count], "{count}");
    }
}

#[tokio::test]
async fn a_crash_leaves_a_recording_that_replays_and_a_restart_keeps_it() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("crash"));
    let (key, recording) = (Workload::Leave.deploy(&flowable).await, scratch.file("traffic.jsonl.gz"));
    let serve = gateway(&flowable).args(["--record", &recording]);
    let mut gateway = serve.clone().start().await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    eventually("the flow to be on disk", async || {
        (replay(&[&recording], 0).await.tally("flows")[0] == 1).then_some(())
    })
    .await;
    assert!(serve.refusal().await.contains("another gateway is recording to it"));

    gateway.restart().await;
    Workload::Leave.play(&key, 1, &|| gateway.client()).await;
    gateway.stop().await;
    let earlier = scratch.file("traffic.0001.jsonl.gz");
    replay(&[&recording, &earlier], 0).await.expect_flows([2, 0, 0]);
    let bytes = std::fs::read(&earlier).unwrap();
    let torn = replay(&[&scratch.write("torn.gz", &bytes[..bytes.len() - 200])], 0).await;
    assert!(torn["notes"][0].as_str().unwrap().contains("cut off"));
}

#[tokio::test]
async fn credentials_and_masked_values_are_not_written() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("masked"));
    let (key, recording) = (deploy(&flowable, leave).await, scratch.file("traffic.jsonl"));
    let masks = ["--record-mask", "employee", "--record-mask", "pay*"];
    let mut gateway = gateway(&flowable).args(["--record", &recording]).args(masks).start().await;
    let values = json!({"employee": "Annabel Lee", "days": 1, "payRate": decimal("77123.45"), "payDay": 987654});
    let flow = Instance::start(&gateway.client(), &key, values).await;
    flow.client.get(&format!("runtime/tasks?processInstanceId={}&assignee=Annabel%20Lee", flow.id)).await.expect(200);
    let (trace, path) =
        ("4bf92f3577b34da6a3ce929d0e0e4736", format!("runtime/tasks/{}?access_token=t0ken", flow.task("submit").await));
    let request = flow.client.request("POST", &path).header("cookie", "session=c00kie");
    let request = request.header("traceparent", &format!("00-{trace}-00f067aa0ba902b7-01"));
    request
        .json(json!({"action": "complete", "variables": [{"name": "payNote", "value": "in arrears"}]}))
        .send()
        .await
        .expect(200);
    flow.pass(&["managerApproval"]).await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    Report::of(&gateway).await;
    gateway.stop().await;

    let text = std::fs::read_to_string(&recording).unwrap();
    for secret in
        ["Annabel", "77123", "987654", "arrears", "t0ken", "c00kie", "cmVzdC1hZG1pbjp0ZXN0", "rest-admin:test"]
    {
        assert!(!text.contains(secret), "{secret} is in:\n{text}");
    }
    replay(&[&recording], 0).await.expect_flows([2, 0, 0]);
    replay(&[&recording, "--trace", trace], 0).await.expect_flows([1, 0, 0]);
}

#[tokio::test]
async fn a_file_that_is_no_recording_is_left_alone() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("other"));
    let notes = scratch.write("notes.txt", "mine");
    assert!(
        gateway(&flowable).args(["--record", &notes]).refusal().await.contains("it exists, and is not a recording")
    );
    assert_eq!(std::fs::read_to_string(notes).unwrap(), "mine");
    assert!(gateway(&flowable).args(["--record", &scratch.file("absent/x")]).refusal().await.contains("No such file"));
}

/// Past the limit, a write to any file fails part of the way through, as on a full disk. The log is such a file.
fn limit_files(gateway: &mut Gateway, bytes: &str) {
    let arguments = [format!("--pid={}", gateway.process().id()), format!("--fsize={bytes}:")];
    assert!(std::process::Command::new("prlimit").args(arguments).status().unwrap().success());
}

#[tokio::test]
async fn a_full_disk_costs_steps_that_are_counted_and_marked() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("full"));
    let (key, recording) = (deploy(&flowable, leave).await, scratch.file("traffic.jsonl"));
    let mut gateway = gateway(&flowable).args(["--record", &recording]).start().await;
    let client = gateway.client();
    let start = || Instance::start(&client, &key, json!({"employee": "ann", "days": 1}));
    let settle = async |gateway: &Gateway, outcome: &str, steps: u32| {
        let line = format!("flow_recording_steps_total{{outcome=\"{outcome}\"}} {steps}\n");
        eventually(&line, async || gateway.admin().get("metrics").await.text().contains(&line).then_some(())).await;
    };
    // One write at a time, so that each is a step.
    let (whole, torn) = (start().await, start().await);
    settle(&gateway, "written", 2).await;

    limit_files(&mut gateway, &(std::fs::metadata(&recording).unwrap().len() + 100).to_string());
    torn.pass(&["submit"]).await;
    let lost = start().await;
    settle(&gateway, "dropped", 2).await;
    limit_files(&mut gateway, "0");
    for (element, dropped) in [("submit", 3), ("managerApproval", 4)] {
        lost.pass(&[element]).await;
        settle(&gateway, "dropped", dropped).await;
    }
    limit_files(&mut gateway, "unlimited");
    torn.pass(&["managerApproval"]).await;
    whole.pass(&["submit", "managerApproval"]).await;
    let live = Report::of(&gateway).await.expect_flows([3, 0, 0]);
    assert_eq!(live["notes"], json!(["steps dropped from the recording: 4"]));
    gateway.stop().await;

    let replayed = replay(&[&recording], 0).await.expect_flows([1, 0, 2]);
    assert_eq!(replayed["notes"], json!(["the recorder dropped 4 steps; their flows are unverified"]));
}

#[tokio::test]
async fn a_blocked_definition_is_recorded_so_that_a_model_that_can_run_may_be_tried() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("blocked"));
    let model = |key: &str, task: &str| {
        let last = r#"<userTask id="a"/><serviceTask id="b" flowable:async="true" flowable:expression="${1}"/>"#;
        line(key, &format!("{task}{last}"), &["double", "a", "b"])
    };
    let double = |factor, more| {
        format!(
            r#"<serviceTask id="double" flowable:expression="${{n * {factor}}}" flowable:resultVariable="m" {more}/>"#
        )
    };
    let key = deploy(&flowable, |key| model(key, &double(2, r#"flowable:homeMade="true""#))).await;
    let recording = scratch.file("traffic.jsonl");
    let mut gateway = gateway(&flowable).args(["--record", &recording]).start().await;
    Instance::start(&gateway.client(), &key, json!({"n": 4})).await.pass(&["a"]).await;
    let has_ended = async || std::fs::read_to_string(&recording).unwrap().contains(r#""last":true"#).then_some(());
    eventually("the flow's last step", has_ended).await;
    assert_eq!(Report::of(&gateway).await.on(&key).expect_flows([0, 0, 0])["verdict"], "blocked");
    gateway.stop().await;

    let as_deployed = replay(&[&recording], 0).await.expect_flows([0, 0, 1]);
    assert!(as_deployed["notes"].to_string().contains("homeMade"), "{}", as_deployed["notes"]);
    let [right, wrong] = [2, 3].map(|n| scratch.write(&format!("{n}.bpmn"), model(&key, &double(n, ""))));
    replay(&[&recording, "--definitions", &right], 0).await.expect_flows([1, 0, 0]);
    let report = replay(&[&recording, "--definitions", &wrong], 1).await;
    assert_eq!(report.on(&key).partings(), [("double", "variable.m")]);
}
