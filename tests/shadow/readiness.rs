//! Verdicts, and what they allow.

use flowshift_harness::models::leave;
use flowshift_harness::{Answer, Flowable, Gateway, Mock, Redis, Scratch, Version};
use serde_json::json;

use crate::support::{Instance, Report, deploy, gateway};
use crate::workloads::{Workload, line};

async fn refusal(gateway: &Gateway, key: &str) -> String {
    gateway.command(["route", "set", key, "--native", "25"]).run().await.expect(1).stderr
}

#[tokio::test]
async fn a_definition_is_ready_once_all_that_a_refusal_names_is_supplied() {
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let key = Workload::Leave.deploy(&flowable).await;
    let mut gateway = gateway(&flowable).redis(&redis).args(["--ready-flows", "3"]).start().await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    assert_eq!(Report::of(&gateway).await.on(&key)["verdict"], "not-enough-evidence");
    let said = refusal(&gateway, &key).await;
    for missing in ["1 of the 3 flows", "longLeave (length → hrApproval)", "flowshift evidence declare"] {
        assert!(said.contains(missing), "{said}");
    }

    gateway.command(["evidence", "declare"]).run().await.expect(0);
    Workload::Leave.play(&key, 1, &|| gateway.client()).await;
    gateway.stop().await;
    gateway.restart().await;
    Workload::Leave.play(&key, 2, &|| gateway.client()).await;
    assert_eq!(Report::of(&gateway).await.on(&key).expect_flows([3, 0, 0])["verdict"], "ready");

    let flow = Instance::start(&gateway.client(), &key, json!({"employee": "ann", "days": 1})).await;
    flow.through(&flowable.client()).pass(&["submit"]).await;
    flow.pass(&["managerApproval"]).await;
    Report::of(&gateway).await;
    assert!(refusal(&gateway, &key).await.contains("the task submit was completed"));
    gateway.command(["evidence", "explain", &key]).run().await.expect(0);
    gateway.command(["route", "set", &key, "--native", "25"]).run().await.expect(0);

    gateway.command(["evidence", "reset", &key]).run().await.expect(0);
    assert!(refusal(&gateway, &key).await.contains("0 of the 3 flows"));
}

#[tokio::test]
async fn a_new_version_needs_evidence_of_its_own() {
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let key = Workload::Leave.deploy(&flowable).await;
    let gateway = gateway(&flowable).redis(&redis).args(["--ready-flows", "1", "--ready-coverage", "50"]).start().await;
    gateway.command(["evidence", "declare"]).run().await.expect(0);
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    assert_eq!(Report::of(&gateway).await.on(&key)["verdict"], "ready");

    gateway.client().deploy("leave.bpmn20.xml", leave(&key)).await.expect(201);
    assert!(refusal(&gateway, &key).await.contains("0 of the 1 flows"));
}

#[tokio::test]
async fn evidence_about_a_trial_model_counts_towards_no_verdict() {
    let (flowable, redis, scratch) = (Flowable::shared(Version::V7).await, Redis::start().await, Scratch::new("trial"));
    let key = Workload::Leave.deploy(&flowable).await;
    let trial = format!("{key}={}", scratch.write("trial.bpmn", leave(&key).replace("days > 3", "days > 4")));
    let settings = ["--ready-flows", "1", "--ready-coverage", "0", "--native-model", &trial];
    let gateway = gateway(&flowable).redis(&redis).args(settings).start().await;
    Workload::Leave.play(&key, 0, &|| gateway.client()).await;
    assert!(Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0])["trial"].is_string());
    assert!(refusal(&gateway, &key).await.contains("0 of the 1 flows"));
}

#[tokio::test]
async fn a_blocked_definition_is_neither_followed_nor_routed() {
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let script = r#"<userTask id="a"/><scriptTask id="b" scriptFormat="js"><script>new Date()</script></scriptTask>"#;
    let key = deploy(&flowable, |key| line(key, script, &["a", "b"])).await;
    let gateway = gateway(&flowable).redis(&redis).start().await;
    Instance::start(&gateway.client(), &key, json!({})).await;
    let evidence = Report::of(&gateway).await.on(&key);
    assert_eq!((&evidence["verdict"], &evidence["followed"]), (&json!("blocked"), &json!(0)));
    assert!(evidence["missing"].to_string().contains("unsupported-script"), "{:#}", evidence.0);
    gateway.command(["route", "set", &key, "--native", "25", "--force"]).run().await.expect(1);
}

#[tokio::test]
async fn javas_results_are_assumed_until_its_bindings_have_answered_a_tester() {
    let (flowable, redis, scratch) = (Flowable::shared(Version::V7).await, Redis::start().await, Scratch::new("java"));
    // A class and a bean that every Flowable under Spring has.
    let class = "org.flowable.engine.impl.test.NoOpServiceTask";
    let java = format!(
        r#"<serviceTask id="class" flowable:class="{class}">
             <extensionElements><flowable:field name="name" stringValue="x"/></extensionElements>
           </serviceTask>
           <serviceTask id="bean" flowable:expression="${{environment.getProperty('user.timezone')}}" flowable:resultVariable="zone"/>
           <userTask id="a" name="${{zone}}"/>"#
    );
    let key = deploy(&flowable, |key| line(key, &java, &["class", "bean", "a"])).await;
    let endpoint = Mock::start(|_| Answer::json(200, json!({}))).await;
    let url = endpoint.url("/");
    let bindings = scratch.write(
        "bindings.toml",
        format!("class.\"{class}\".url = \"{url}\"\nbean.environment.getProperty.url = \"{url}\""),
    );
    let settings = ["--ready-flows", "1", "--bindings", &bindings, "--tester", "rest-admin"];
    let gateway = gateway(&flowable).redis(&redis).args(settings).start().await;
    gateway.command(["evidence", "declare"]).run().await.expect(0);
    Instance::start(&gateway.client(), &key, json!({})).await.pass(&["a"]).await;
    assert_eq!(Report::of(&gateway).await.on(&key).expect_flows([1, 0, 0])["assumed"], json!(["bean", "class"]));
    assert!(endpoint.received().is_empty());
    assert!(
        refusal(&gateway, &key)
            .await
            .contains("never run against a real endpoint: environment.getProperty, org.flowable")
    );

    let start =
        gateway.client().post("runtime/process-instances?lightflow=true", json!({"processDefinitionKey": key})).await;
    assert_eq!(start.expect(201).engine(), "light");
    assert_eq!(Report::of(&gateway).await.on(&key)["verdict"], "ready");
}
