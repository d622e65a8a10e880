//! Changes that are made directly on Flowable are never taken for faults of the native engine.

use flowshift_harness::models::leave;
use flowshift_harness::{Flowable, Version};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Instance, Report, deploy, gateway, variables};

/// Each is made while the instance waits at `managerApproval`.
const CHANGES: [&str; 11] =
    ["complete", "claim", "assign", "prioritise", "link", "set", "add", "remove", "local", "move", "rename"];

/// Returns the tasks that are left.
async fn change(kind: &str, flow: &Instance) -> &'static [&'static str] {
    let (client, instance) = (&flow.client, format!("runtime/process-instances/{}", flow.id));
    let task = format!("runtime/tasks/{}", flow.task("managerApproval").await);
    let reply = match kind {
        "complete" => client.post(&task, json!({"action": "complete"})).await,
        "claim" => client.post(&task, json!({"action": "claim", "assignee": "eve"})).await,
        "assign" => client.put(&task, json!({"assignee": "eve"})).await,
        "prioritise" => client.put(&task, json!({"priority": 1})).await,
        "link" => client.post(&format!("{task}/identitylinks"), json!({"user": "eve", "type": "candidate"})).await,
        "set" => client.put(&format!("{instance}/variables"), variables(&json!({"days": 1}))).await,
        "add" => client.put(&format!("{instance}/variables"), variables(&json!({"note": "x"}))).await,
        "remove" => client.delete(&format!("{instance}/variables/employee")).await,
        "local" => client.post(&format!("{task}/variables"), variables(&json!({"draft": 1}))).await,
        "rename" => client.put(&instance, json!({"name": "renamed"})).await,
        _ => {
            let moves = json!({"cancelActivityIds": ["managerApproval"], "startActivityIds": ["hrApproval"]});
            client.post(&format!("{instance}/change-state"), moves).await
        }
    };
    assert!(reply.status < 300, "{kind}: {}", reply.text());
    match kind {
        "complete" | "move" => &["hrApproval"],
        "set" => &["managerApproval"],
        _ => &["managerApproval", "hrApproval"],
    }
}

/// `pauses` lets the shadow catch up before each change, so that it has seen the state that is changed.
async fn every_change_is_unverified(pauses: bool) {
    let flowable = Flowable::shared(Version::V7).await;
    let gateway = gateway(&flowable).start().await;
    let play = async |kind| {
        let key = deploy(&flowable, leave).await;
        let flow = Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 5})).await;
        flow.pass(&["submit"]).await;
        if pauses {
            Report::of(&gateway).await;
        }
        flow.pass(change(kind, &flow.through(&flowable.client())).await).await;
        key
    };
    let keys = join_all(CHANGES.map(play)).await;

    let report = Report::of(&gateway).await;
    for (kind, key) in CHANGES.iter().zip(keys) {
        let evidence = report.on(&key);
        assert_eq!(
            (evidence.tally("flows"), &evidence["outsideChanges"]),
            ([0, 0, 1], &json!(1)),
            "{kind}: {:#}",
            evidence.0
        );
    }
}

#[tokio::test]
async fn a_change_to_a_state_that_was_seen_is_unverified() {
    every_change_is_unverified(true).await;
}

#[tokio::test]
async fn a_change_between_requests_that_follow_at_once_is_unverified() {
    every_change_is_unverified(false).await;
}

#[tokio::test]
async fn after_an_outside_change_the_twin_is_resynchronised() {
    let flowable = Flowable::shared(Version::V7).await;
    let (key, gateway) = (deploy(&flowable, leave).await, gateway(&flowable).start().await);
    let flow = Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 1})).await;
    Report::of(&gateway).await;
    flow.through(&flowable.client()).complete("submit", json!({"days": 9})).await;
    flow.claim("managerApproval", "max").await;
    let before = Report::of(&gateway).await.on(&key);
    assert_eq!(before.tally("transitions"), [1, 0, 1]);
    assert_eq!(before["outsideChange"]["detail"], "the task submit was completed");

    flow.pass(&["managerApproval", "hrApproval"]).await;
    assert_eq!(Report::of(&gateway).await.on(&key).expect_flows([0, 0, 1]).tally("transitions"), [3, 0, 1]);
}

#[tokio::test]
async fn a_request_that_meets_an_outside_deletion_or_suspension_is_unverified() {
    let flowable = Flowable::shared(Version::V7).await;
    let (key, gateway) = (deploy(&flowable, leave).await, gateway(&flowable).start().await);
    for status in [404, 500] {
        let flow = Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 1})).await;
        let (task, instance) = (flow.task("submit").await, format!("runtime/process-instances/{}", flow.id));
        match status {
            404 => flowable.client().delete(&instance).await.expect(204),
            _ => flowable.client().put(&instance, json!({"action": "suspend"})).await.expect(200),
        };
        flow.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(status);
    }
    let evidence = Report::of(&gateway).await.on(&key);
    assert_eq!((evidence.partings(), &evidence["outsideChanges"]), (vec![], &json!(2)), "{:#}", evidence.0);
}
