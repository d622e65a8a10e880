//! Flows that both engines run alike are matches, however the clients time their requests.

use flowshift_harness::models::leave;
use flowshift_harness::{Answer, Flowable, Gateway, Mock, Redis, Version, eventually, unique};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Instance, Report, decimal, deploy, gateway};
use crate::workloads::{Workload, line};

async fn every_workload_matches(version: Version) {
    let flowable = Flowable::shared(version).await;
    let gateway = gateway(&flowable).start().await;
    let play = async |workload: Workload| {
        let key = workload.deploy(&flowable).await;
        for n in 0..4 {
            workload.play(&key, n, &|| gateway.client()).await;
        }
        key
    };
    let keys = join_all(Workload::ALL.map(play)).await;

    let report = Report::of(&gateway).await;
    for key in keys {
        let evidence = report.on(&key).expect_flows([4, 0, 0]);
        assert_eq!(evidence["coverage"]["neverSeen"], json!([]), "{:#}", evidence.0);
    }
    assert!(report.tally("reads")[0] > 0);
}

#[tokio::test]
async fn every_workload_matches_on_flowable_7() {
    every_workload_matches(Version::V7).await;
}

#[tokio::test]
async fn every_workload_matches_on_flowable_6() {
    every_workload_matches(Version::V6).await;
}

#[tokio::test]
async fn a_slow_client_has_each_transition_compared_by_itself() {
    let flowable = Flowable::shared(Version::V7).await;
    let (key, gateway) = (deploy(&flowable, leave).await, gateway(&flowable).start().await);
    let flow =
        Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 5, "pay": decimal("100.00")})).await;
    for (done, element) in ["submit", "managerApproval", "hrApproval"].into_iter().enumerate() {
        let evidence = Report::of(&gateway).await.on(&key).expect_flows([0, 0, 0]);
        assert_eq!(evidence.tally("transitions"), [done as u64 + 1, 0, 0]);
        flow.pass(&[element]).await;
    }
    let evidence = Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0]);
    assert_eq!((evidence.tally("transitions"), &evidence["matchedThroughHistory"]), ([4, 0, 0], &json!(0)));
    assert_eq!(evidence["coverage"]["neverSeen"], json!(["shortLeave (length → end)"]));
}

#[tokio::test]
async fn what_the_history_level_does_not_show_is_unverified() {
    let flowable = Flowable::builder(Version::V7).property("flowable.history-level", "none").start().await;
    let gateway = gateway(&flowable).start().await;
    let keys = join_all(Workload::ALL.map(|workload| workload.deploy(&flowable))).await;
    let via = || gateway.client();
    join_all(Workload::ALL.iter().zip(&keys).map(|(workload, key)| workload.play(key, 1, &via))).await;
    let running = Instance::start(&via(), &keys[0], json!({"employee": "ann", "days": 1})).await;
    // The gateway met an empty Flowable, so its twins keep the history that this one does not.
    let comments = async |flow: &Instance| format!("runtime/tasks/{}/comments", flow.task("submit").await);
    via().post(&comments(&running).await, json!({"message": "seen"})).await.expect(500);
    Report::of(&gateway).await;
    via().get(&format!("history/historic-task-instances?processInstanceId={}", running.id)).await.expect(200);
    via().get(&format!("history/historic-process-instances/{}", running.id)).await.expect(404);
    running.pass(&["submit"]).await;

    let report = Report::of(&gateway).await.expect_flows([0, 0, 9]);
    assert_eq!(report["outsideChanges"], 0, "{:#}", report.0);
    let leave = report.on(&keys[0]);
    assert!(leave["unverified"]["no-history"].is_u64() && leave.tally("transitions")[0] >= 2, "{:#}", leave.0);

    // A gateway that meets an open task finds the level, and the native engine then keeps to it.
    let redis = Redis::start().await;
    let later = Gateway::start(&flowable, &redis).await;
    later.route(&keys[0], 100).await;
    let native = Instance::start(&later.client(), &keys[0], json!({"employee": "ann", "days": 1})).await;
    let refused = native.client.post(&comments(&native).await, json!({"message": "seen"})).await.expect(500);
    assert_eq!(refused.engine(), "light");
    native.client.get(&format!("history/historic-process-instances/{}", native.id)).await.expect(404);
}

#[tokio::test]
async fn of_simultaneous_claims_only_the_winner_is_a_transition() {
    let flowable = Flowable::shared(Version::V7).await;
    let (key, gateway) = (deploy(&flowable, leave).await, gateway(&flowable).start().await);
    let flow = Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 1})).await;
    flow.pass(&["submit"]).await;
    let task = format!("runtime/tasks/{}", flow.task("managerApproval").await);
    let claims =
        (0..12).map(|user| flow.client.post(&task, json!({"action": "claim", "assignee": format!("user{user}")})));
    assert_eq!(join_all(claims).await.iter().filter(|reply| reply.status == 200).count(), 1);
    flow.pass(&["managerApproval"]).await;
    Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0]);
}

#[tokio::test]
async fn a_start_that_both_engines_refuse_is_a_match_and_no_flow() {
    let flowable = Flowable::shared(Version::V7).await;
    let (key, gateway) = (deploy(&flowable, leave).await, gateway(&flowable).start().await);
    gateway.client().post("runtime/process-instances", json!({"processDefinitionKey": key})).await.expect(500);
    let evidence = Report::of(&gateway).await.on(&key).expect_flows([0, 0, 0]);
    assert_eq!((evidence.tally("transitions"), &evidence["followed"]), ([1, 0, 0], &json!(0)));
}

#[tokio::test]
async fn a_timer_that_flowable_fires_by_itself_is_followed() {
    let flowable = Flowable::shared(Version::V7).await;
    let timer = r#"<intermediateCatchEvent id="pause">
                     <timerEventDefinition><timeDuration>PT1S</timeDuration></timerEventDefinition>
                   </intermediateCatchEvent>"#;
    let (key, gateway) =
        (deploy(&flowable, |key| line(key, timer, &["pause"])).await, gateway(&flowable).start().await);
    Instance::start(&gateway.client(), &key, json!({})).await;
    Report::of(&gateway).await;
    let ended = async || {
        Some(Report(gateway.admin().get("report").await.json()).on(&key)).filter(|it| it.tally("flows") != [0; 3])
    };
    assert_eq!(eventually("the flow to end", ended).await.expect_flows([1, 0, 0]).tally("transitions"), [2, 0, 0]);
}

#[tokio::test]
async fn a_broadcast_signal_reaches_every_twin_that_waits_for_it() {
    let flowable = Flowable::shared(Version::V7).await;
    let signal = unique("signal");
    let catch = r#"<intermediateCatchEvent id="wait"><signalEventDefinition signalRef="go"/></intermediateCatchEvent>"#;
    let declared = format!(r#"<signal id="go" name="{signal}"/><process "#);
    let key = deploy(&flowable, |key| line(key, catch, &["wait"]).replace("<process ", &declared)).await;
    let gateway = gateway(&flowable).start().await;
    Instance::start(&gateway.client(), &key, json!({})).await;
    Report::of(&gateway).await;
    Instance::start(&gateway.client(), &key, json!({})).await;
    let body = json!({"signalName": signal, "variables": [{"name": "by", "value": "ann"}]});
    gateway.client().post("runtime/signals", body).await.expect(204);
    Report::of(&gateway).await.on(&key).expect_flows([2, 0, 0]);
}

#[tokio::test]
async fn an_instance_that_began_before_the_gateway_is_adopted() {
    let flowable = Flowable::shared(Version::V7).await;
    let key = deploy(&flowable, leave).await;
    let flow =
        Instance::start(&flowable.client(), &key, json!({"employee": "ann", "days": 5, "pay": decimal("1.50")})).await;
    flow.pass(&["submit"]).await;
    let gateway = gateway(&flowable).start().await;
    let flow = flow.through(&gateway.client());
    flow.claim("managerApproval", "max").await;
    eventually("the adoption", async || (Report::of(&gateway).await["followed"] == 1).then_some(())).await;

    flow.pass(&["managerApproval", "hrApproval"]).await;
    let evidence = Report::of(&gateway).await.on(&key).expect_flows([0, 0, 1]);
    assert_eq!((evidence.tally("transitions"), &evidence["unverified"]), ([2, 0, 1], &json!({"began-earlier": 1})));
}

#[tokio::test]
async fn an_http_task_is_not_repeated_and_its_result_is_reported_as_assumed() {
    let flowable = Flowable::shared(Version::V7).await;
    let bank = Mock::start(|_| Answer::json(200, json!({"paid": true}))).await;
    let field = |name: &str, value: &str| format!(r#"<flowable:field name="{name}" stringValue="{value}"/>"#);
    let fields = [
        ("requestMethod", "POST"),
        ("requestUrl", &bank.url("/pay")),
        ("responseVariableName", "receipt"),
        ("saveResponseVariableAsJson", "true"),
    ];
    let elements = format!(
        r#"<serviceTask id="pay" flowable:type="http"><extensionElements>{}</extensionElements></serviceTask>
           <userTask id="file" name="${{receipt.paid}}"/>"#,
        fields.map(|(name, value)| field(name, value)).concat(),
    );
    let key = deploy(&flowable, |key| line(key, &elements, &["pay", "file"])).await;
    let gateway = gateway(&flowable).args(["--allow-host", bank.address()]).start().await;
    Instance::start(&gateway.client(), &key, json!({})).await.pass(&["file"]).await;

    assert_eq!(Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0])["assumed"], json!(["pay"]));
    assert_eq!(bank.received().len(), 1);
}

#[tokio::test]
async fn a_task_that_was_renamed_is_not_mistaken_for_the_next_at_its_element() {
    let flowable = Flowable::shared(Version::V7).await;
    let twice = r#"<userTask id="a" name="Check"><multiInstanceLoopCharacteristics isSequential="true">
          <loopCardinality>2</loopCardinality>
        </multiInstanceLoopCharacteristics></userTask>"#;
    let key = deploy(&flowable, |key| line(key, twice, &["a"])).await;
    let gateway = gateway(&flowable).start().await;
    let flow = Instance::start(&gateway.client(), &key, json!({})).await;
    flow.client.put(&format!("runtime/tasks/{}", flow.task("a").await), json!({"name": "Urgent"})).await.expect(200);
    flow.pass(&["a", "a"]).await;
    Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0]);
}
