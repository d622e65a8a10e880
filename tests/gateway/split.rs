//! Starts are split by a route; everything else follows the owner.

use flowshift_harness::{Client, eventually, models, unique};
use serde_json::json;

use crate::stack::{
    INSTANCES, Stack, column, complete, finish, only_task, start, start_body, tasks, text, total, until_started_on,
};

#[tokio::test]
async fn every_later_call_follows_the_owner_whatever_the_route_says() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    stack.direct.get(&format!("{INSTANCES}/{}", pair.native)).await.expect(404);
    for (instance, engine, percent) in [(&pair.on_flowable, "flowable", 100), (&pair.native, "light", 0)] {
        stack.gateway.route(&pair.key, percent).await;
        let (client, task) = (&stack.client, only_task(&stack.client, instance).await);
        for reply in [
            client.get(&format!("{INSTANCES}/{instance}")).await.expect(200),
            client
                .put(&format!("{INSTANCES}/{instance}/variables"), json!([{"name": "days", "value": 1}]))
                .await
                .expect(201),
            client.get(&task).await.expect(200),
            client.post(&task, json!({"action": "claim", "assignee": "ann"})).await.expect(200),
            complete(client, &task).await.expect(200),
        ] {
            assert_eq!(reply.engine(), engine, "{reply:?}");
        }
        assert_eq!(finish(client, instance).await, ["managerApproval"]);
    }
}

#[tokio::test]
async fn a_business_key_decides_the_engine_and_each_start_runs_once() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 25).await;
    // One at a time, since a start that has to wait for a slow confirmation of its version goes to Flowable.
    let are_native = async |client: &Client, orders: usize| {
        let mut outcomes = Vec::new();
        for order in 0..orders {
            let mut body = start_body(&key);
            body["businessKey"] = json!(format!("order-{order}"));
            outcomes.push(client.post(INSTANCES, body).await.expect(201).engine() == "light");
        }
        outcomes
    };
    let first = are_native(&stack.client, 120).await;
    let native = first.iter().filter(|&&native| native).count();
    assert!((15..=45).contains(&native), "{native} of 120 started natively");

    let instances = format!("{INSTANCES}?processDefinitionKey={key}");
    assert_eq!(total(&stack.direct, &instances).await, 120 - native);
    assert_eq!(total(&stack.client, &instances).await, 120);

    let replica = stack.replica().await;
    assert_eq!(are_native(&replica.client(), 30).await, first[..30]);
}

#[tokio::test]
async fn replicas_share_routes_and_instances() {
    let stack = Stack::start().await;
    let replica = stack.replica().await;
    let key = stack.deploy(models::leave, 100).await;
    let instance = until_started_on("light", &replica.client(), &key).await.id();
    for client in [&stack.client, &replica.client(), &stack.client] {
        complete(client, &only_task(client, &instance).await).await.expect(200);
    }
    assert!(tasks(&replica.client(), &instance).await.is_empty());

    replica.route(&key, 0).await;
    until_started_on("flowable", &stack.client, &key).await;
}

#[tokio::test]
async fn a_route_needs_evidence_or_force_and_a_definition_that_can_run() {
    let stack = Stack::start().await;
    let unproven = stack.deploy(models::leave, 0).await;
    let java =
        r#"<startEvent id="start"/><userTask id="wait"/><serviceTask id="pay" flowable:class="com.example.Pay"/>"#;
    let blocked = stack
        .deploy(|key| models::process(key, &(java.to_owned() + &models::chain(&["start", "wait", "pay"]))), 0)
        .await;
    for (arguments, cause) in [
        ([&unproven, "--native", "100"].as_slice(), "--force"),
        (&[&unproven, "--native", "101", "--force"], "101"),
        (&[&blocked, "--native", "100", "--force"], "com.example.Pay"),
        (&["no-such-key", "--native", "100", "--force"], "no-such-key"),
    ] {
        let output = stack.gateway.command([&["route", "set"], arguments].concat()).run().await;
        assert!(output.status != 0 && format!("{}{}", output.stdout, output.stderr).contains(cause), "{output:?}");
    }
    for key in [unproven, blocked] {
        assert_eq!(start(&stack.client, &key).await.engine(), "flowable");
    }
}

#[tokio::test]
async fn a_version_deployed_behind_the_gateway_starts_on_flowable() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    stack.direct.deploy("model.bpmn20.xml", models::expense(&pair.key)).await.expect(201);
    let second = until_started_on("flowable", &stack.client, &pair.key).await.id();
    assert_eq!(tasks(&stack.client, &second).await[0]["taskDefinitionKey"], "review");
    assert_eq!(finish(&stack.client, &pair.native).await, ["submit", "managerApproval", "hrApproval"]);
}

#[tokio::test]
async fn a_failed_native_start_is_not_tried_on_flowable_as_well() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 100).await;
    let without_employee = json!({"processDefinitionKey": key});
    let expected = stack.direct.post(INSTANCES, &without_employee).await.expect(500);
    let actual = stack.client.post(INSTANCES, &without_employee).await.expect(500);
    assert_eq!(actual.json()["message"], expected.json()["message"]);
    assert_eq!(
        total(&stack.client, &format!("history/historic-process-instances?processDefinitionKey={key}")).await,
        0
    );
}

#[tokio::test]
async fn a_malformed_start_gets_flowables_error_and_starts_nothing() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 100).await;
    let with = |rest: &str| format!(r#"{{"processDefinitionKey":"{key}",{rest}"#);
    for body in [
        String::new(),
        "[]".to_owned(),
        with(r#""variables":[{"name":"#),
        with(r#""variables":"many"}"#),
        with(r#""variables":[{"value":1}]}"#),
        with(r#""variables":[{"name":"days","type":"integer","value":"five"}]}"#),
        with(r#""message":"too"}"#),
        with(&format!(r#""variables":{}"#, "[".repeat(100_000))),
    ] {
        let (expected, actual) = (stack.direct.post(INSTANCES, &body).await, stack.client.post(INSTANCES, &body).await);
        assert_eq!(
            (actual.status, &actual.json()["message"]),
            (expected.status, &expected.json()["message"]),
            "{body:.200}"
        );
    }
    assert_eq!(total(&stack.client, &format!("{INSTANCES}?processDefinitionKey={key}")).await, 0);
}

/// Starts on a message, and waits for a signal and then for an external worker, all named as its key.
fn eventful(key: &str) -> String {
    let elements = format!(
        r#"<startEvent id="start"><messageEventDefinition messageRef="message"/></startEvent>
           <intermediateCatchEvent id="wait"><signalEventDefinition signalRef="signal"/></intermediateCatchEvent>
           <serviceTask id="work" flowable:type="external-worker" flowable:topic="{key}"/>
           <userTask id="after"/>{}"#,
        models::chain(&["start", "wait", "work", "after"])
    );
    let events = format!(r#"<message id="message" name="{key}"/><signal id="signal" name="{key}"/><process"#);
    models::process(key, &elements).replace("<process", &events)
}

#[tokio::test]
async fn messages_are_split_and_signals_and_workers_reach_both_engines() {
    let stack = Stack::start().await;
    let (client, key) = (&stack.client, stack.deploy(eventful, 0).await);
    for (percent, engine) in [(0, "flowable"), (100, "light")] {
        stack.gateway.route(&key, percent).await;
        assert_eq!(client.post(INSTANCES, json!({"message": key})).await.expect(201).engine(), engine);
    }
    client.post("runtime/signals", json!({"signalName": key})).await.expect(204);

    let workers = client.external_jobs();
    let acquire = json!({"topic": key, "lockDuration": "PT10M", "numberOfTasks": 1, "workerId": "worker"});
    for _ in 0..2 {
        let jobs = workers.post("acquire/jobs", &acquire).await.expect(200).json();
        assert_eq!(jobs.as_array().unwrap().len(), 1, "{jobs}");
        let path = format!("acquire/jobs/{}/complete", text(&jobs[0]["id"]));
        workers.post(&path, json!({"workerId": "worker"})).await.expect(204);
    }
    let after = format!("runtime/tasks?processDefinitionKey={key}");
    eventually("both instances to move on", async || (total(client, &after).await == 2).then_some(())).await;
}

#[tokio::test]
async fn bulk_calls_go_to_each_owner() {
    let stack = Stack::start().await;
    let (client, pair) = (&stack.client, stack.one_on_each(models::leave).await);
    let inbox = format!("runtime/tasks?processDefinitionKey={}", pair.key);
    let (ids, assignee) = (column(&client.get(&inbox).await.rows(), "id"), unique("user"));
    let updated = client.put("runtime/tasks", json!({"taskIds": ids, "assignee": assignee})).await.expect(200);
    assert_eq!(updated.rows().len(), 2);
    assert_eq!(total(client, &format!("{inbox}&assignee={assignee}")).await, 2);

    let delete = json!({"action": "delete", "instanceIds": [pair.on_flowable, pair.native]});
    client.post(&format!("{INSTANCES}/delete"), delete).await.expect(204);
    assert_eq!(total(client, &inbox).await, 0);
}

#[tokio::test]
async fn suspending_a_definition_and_deleting_its_deployment_act_on_both_engines() {
    let stack = Stack::start().await;
    let (client, pair) = (&stack.client, stack.one_on_each(models::leave).await);
    let definition = client.get(&format!("repository/process-definitions?key={}", pair.key)).await.rows().remove(0);
    let path = format!("repository/process-definitions/{}", text(&definition["id"]));
    let instances = format!("{INSTANCES}?processDefinitionKey={}", pair.key);

    client.put(&path, json!({"action": "suspend", "includeProcessInstances": true})).await.expect(200);
    assert_eq!(total(client, &format!("{instances}&suspended=true")).await, 2);
    client.post(INSTANCES, start_body(&pair.key)).await.expect(500);
    client.put(&path, json!({"action": "activate", "includeProcessInstances": true})).await.expect(200);
    assert_eq!(total(client, &format!("{instances}&suspended=false")).await, 2);

    // Flowable refuses to delete a deployment that has instances, and could not know of the native one.
    finish(client, &pair.on_flowable).await;
    let deployment = format!("repository/deployments/{}", text(&definition["deploymentId"]));
    assert!(client.delete(&deployment).await.status >= 400);
    client.get(&deployment).await.expect(200);
    client.delete(&format!("{deployment}?cascade=true")).await.expect(204);
    client.get(&format!("{INSTANCES}/{}", pair.native)).await.expect(404);
}
