//! The gateway without an upstream.

use flowshift_harness::{Gateway, Redis, Version, models};

use crate::stack::{INSTANCES, Stack, deploy, finish, start, tasks, total};

#[tokio::test]
async fn dropping_the_upstream_changes_nothing_for_clients() {
    for version in Version::ALL {
        let mut stack = Stack::on(version).await;
        let pair = stack.one_on_each(models::leave).await;
        let before = tasks(&stack.client, &pair.native).await;
        stack.gateway.restart_as(Gateway::builder().standalone().redis(&stack.redis)).await;

        let client = stack.gateway.client();
        assert_eq!(tasks(&client, &pair.native).await, before);
        assert_eq!(finish(&client, &pair.native).await, ["submit", "managerApproval", "hrApproval"]);
        assert_eq!(start(&client, &pair.key).await.engine(), "light");
        // Only Flowable 7 knows this type: the dialect outlives the upstream.
        let decimal = r#"[{"name":"price","type":"bigDecimal","value":"1.50"}]"#;
        let variables = |instance: &str| format!("{INSTANCES}/{instance}/variables");
        let expected = stack.direct.post(&variables(&pair.on_flowable), decimal).await.status;
        client.post(&variables(&start(&client, &pair.key).await.id()), decimal).await.expect(expected);
    }
}

#[tokio::test]
async fn it_takes_deployments_and_checks_logins_itself() {
    let redis = Redis::start().await;
    let mut gateway = Gateway::standalone(&redis).await;
    let key = deploy(&gateway.client(), models::leave).await;
    let first = start(&gateway.client(), &key).await.id();
    gateway.client().deploy("model.bpmn20.xml", models::expense(&key)).await.expect(201);
    gateway.restart().await;

    let client = gateway.client();
    assert_eq!(finish(&client, &first).await, ["submit", "managerApproval", "hrApproval"]);
    assert_eq!(tasks(&client, &start(&client, &key).await.id()).await[0]["taskDefinitionKey"], "review");
    for stranger in [client.anonymous(), client.login("rest-admin:wrong"), client.login("nobody:test")] {
        stranger.get(INSTANCES).await.expect(401);
        stranger.deploy("model.bpmn20.xml", models::leave(&key)).await.expect(401);
    }
    assert_eq!(total(&client, "repository/process-definitions").await, 2);
}

#[tokio::test]
async fn a_model_that_cannot_run_is_refused_with_its_cause() {
    let redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let leave = models::leave("leave");
    for (model, cause) in [
        (leave.replace("</process>", ""), "process"),
        (leave.replace(r#"targetRef="hrApproval""#, r#"targetRef="nowhere""#), "nowhere"),
        (
            leave.replace(r#"<userTask id="submit""#, r#"<serviceTask flowable:class="com.example.Pay" id="submit""#),
            "com.example.Pay",
        ),
    ] {
        let reply = gateway.client().deploy("leave.bpmn20.xml", model).await;
        assert!(reply.status >= 400 && reply.text().contains(cause), "{reply:?}");
    }
    assert_eq!(total(&gateway.client(), "repository/deployments").await, 0);
}
