//! The sample recording, and what can be asked of it with no server at all.

use flowshift_harness::models::{expense, leave};
use flowshift_harness::{Flowable, Scratch, Version, flowshift, repository};
use serde_json::json;

use crate::support::{Instance, Report, decimal, gateway};
use crate::{replay, sample};

/// `RECORD_SAMPLE=1 cargo test --test replay the_sample_can` writes the sample anew.
#[tokio::test]
async fn the_sample_can_be_recorded_again() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("sample"));
    flowable.client().deploy("leave.bpmn20.xml", leave("leave")).await.expect(201);
    flowable.client().deploy("expense.bpmn20.xml", expense("expense")).await.expect(201);
    let recording = scratch.file("approvals.jsonl");
    let mut gateway = gateway(&flowable).args(["--record", &recording]).start().await;
    for (employee, days) in [("ann", 1), ("bob", 3), ("cy", 4), ("dee", 10), ("eli", 2), ("fay", 5)] {
        let flow = Instance::start(&gateway.client(), "leave", json!({"employee": employee, "days": days})).await;
        flow.complete("submit", json!({"reason": "holiday"})).await;
        flow.claim("managerApproval", "max").await;
        // A pause, so that some states in mid-flow are recorded too.
        Report::of(&gateway).await;
        flow.complete("managerApproval", json!({"approved": true})).await;
        flow.pass(if days > 3 { &["hrApproval"] } else { &[] }).await;
    }
    for amount in ["12.50", "99.99", "100.00", "250.10", "0.10", "12345678901234567890.12"] {
        let flow = Instance::start(&gateway.client(), "expense", json!({"amount": decimal(amount)})).await;
        flow.pass(&["review"]).await;
        flow.pass(if amount.len() > 5 { &["financeApproval", "managerApproval"] } else { &[] }).await;
    }
    Report::of(&gateway).await;
    gateway.stop().await;

    replay(&[&recording], 0).await.expect_flows([12, 0, 0]);
    if std::env::var_os("RECORD_SAMPLE").is_some() {
        std::fs::write(sample(), std::fs::read(recording).unwrap()).unwrap();
    }
}

#[tokio::test]
async fn the_sample_matches_and_every_run_prints_the_same() {
    let run = async || {
        flowshift(["replay", &sample()]).env("FLOWSHIFT_UPSTREAM", "http://127.0.0.1:1").run().await.expect(0).stdout
    };
    let first = run().await;
    assert!(first.contains("All flows: 12 matched, 0 diverged, 0 unverified."), "{first}");
    assert_eq!(first, run().await);
}

/// This file is never recorded again: every release must read it.
#[tokio::test]
async fn a_recording_in_format_1_opens() {
    let report =
        replay(&[&repository("tests/replay/format-1.jsonl").display().to_string()], 0).await.expect_flows([1, 0, 0]);
    assert_eq!(report["notes"], json!([]));
}

#[tokio::test]
async fn a_new_model_is_tried_on_old_traffic_and_one_flow_becomes_a_regression_test() {
    let scratch = Scratch::new("what-if");
    let stricter = scratch.write("leave.bpmn", leave("leave").replace("days > 3", "days > 1"));
    let (junit, extracted) = (scratch.file("junit.xml"), scratch.file("one.jsonl"));
    let report = replay(&[&sample(), "--definitions", &stricter, "--junit", &junit], 1).await.expect_flows([10, 2, 0]);
    assert_eq!(report.on("leave").partings(), [("length", "path")]);
    assert_eq!(report.0, replay(&[&sample(), "--native-model", &format!("leave={stricter}")], 1).await.0);
    let junit = std::fs::read_to_string(junit).unwrap();
    assert!(junit.contains(r#"name="length: path""#) && junit.contains(r#"message="2 flows diverged""#), "{junit}");

    let extract = flowshift(["replay", "extract", &sample(), "--definitions", &stricter, "--output", &extracted]);
    extract.clone().run().await.expect(0);
    replay(&[&extracted, "--definitions", &stricter], 1).await.expect_flows([0, 1, 0]);
    replay(&[&extracted], 0).await.expect_flows([1, 0, 0]);
    assert!(extract.run().await.expect(2).stderr.contains("exists"));
}

#[tokio::test]
async fn a_recorded_value_that_the_engine_does_not_reach_is_a_divergence() {
    let (scratch, text) = (Scratch::new("edited"), std::fs::read_to_string(sample()).unwrap());
    let edits = [
        (r#""value":"100.00""#, r#""value":"100.0""#, "expense", ("start", "variable.amount")),
        (r#""assignee":"bob""#, r#""assignee":"eve""#, "leave", ("submit", "assignee")),
    ];
    for (old, new, key, parting) in edits {
        let report =
            replay(&[&scratch.write("edited.jsonl", text.replace(old, new))], 1).await.expect_flows([11, 1, 0]);
        assert_eq!(report.on(key).partings(), [parting]);
    }
}

#[tokio::test]
async fn a_new_model_that_cannot_run_natively_is_a_finding() {
    let scratch = Scratch::new("blocked");
    let camel = r#"<serviceTask id="submit" flowable:type="camel"/><userTask id="unused""#;
    let blocked = scratch.write("leave.bpmn", leave("leave").replace(r#"<userTask id="submit""#, camel));
    assert_eq!(
        replay(&[&sample(), "--definitions", &blocked], 1).await.expect_flows([6, 0, 6]).on("leave")["verdict"],
        "blocked"
    );
}

#[tokio::test]
async fn filters_take_whole_flows() {
    let text = std::fs::read_to_string(sample()).unwrap();
    let lines = text.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let firsts: Vec<_> = lines.map(|line| line["step"].clone()).filter(|step| step["number"] == 0).collect();
    let (instance, time) = (firsts[2]["instance"].as_str().unwrap(), firsts[2]["exchanges"][0]["at"].as_str().unwrap());
    for (filter, flows) in [
        (["--definition", "expense"], 6),
        (["--instance", instance], 1),
        (["--until", time], 2),
        (["--since", time], 10),
    ] {
        replay(&[&sample(), filter[0], filter[1]], 0).await.expect_flows([flows, 0, 0]);
    }
    let refusal = flowshift(["replay", &sample(), "--definition", "leaf"]).run().await.expect(2).stderr;
    assert!(refusal.contains("no flow matches the filters"), "{refusal}");
}
