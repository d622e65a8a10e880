//! What keeps a split safe: testers, the breaker, the ramp, and limits on load and memory.

use flowshift_harness::{Client, Gateway, Redis, eventually, models};
use serde_json::{Value, json};

use crate::relay::{INTERCEPTED, Relay};
use crate::stack::{INSTANCES, Stack, deploy, finish, many, only_task, start, start_body, text, until_started_on};

async fn engine_when_asked(client: &Client, key: &str) -> String {
    let by_query = client.post(&format!("{INSTANCES}?lightflow=true"), start_body(key)).await.expect(201);
    let by_header =
        client.request("POST", INSTANCES).header("x-flow-engine", "light").json(start_body(key)).send().await;
    assert_eq!(by_header.expect(201).engine(), by_query.engine());
    by_query.engine().to_owned()
}

/// Has the native engine answer 500 this many times: an expense claim with no amount cannot leave its review.
async fn fail(stack: &Stack, times: usize) {
    let key = stack.deploy(models::expense, 100).await;
    let instance = stack.client.post(INSTANCES, json!({"processDefinitionKey": key})).await.expect(201).id();
    let task = only_task(&stack.client, &instance).await;
    many(times, async |_| stack.client.post(&task, json!({"action": "complete"})).await.expect(500)).await;
}

#[tokio::test]
async fn only_a_tester_can_ask_for_the_native_engine() {
    let stack = Stack::with(&["--tester", "rest-admin"]).await;
    let key = stack.deploy(models::leave, 0).await;
    let colleague = stack.client.login(&format!("{}:secret", stack.user("secret").await));
    assert_eq!(engine_when_asked(&stack.client, &key).await, "light");
    assert_eq!(engine_when_asked(&colleague, &key).await, "flowable");
    assert_eq!(start(&stack.client, &key).await.engine(), "flowable");
}

#[tokio::test]
async fn an_open_breaker_sends_every_start_to_flowable_and_keeps_serving_native_instances() {
    let stack = Stack::with(&["--tester", "rest-admin", "--breaker-pause", "3600"]).await;
    let pair = stack.one_on_each(models::leave).await;
    fail(&stack, 59).await;
    assert_eq!(start(&stack.client, &pair.key).await.engine(), "light");
    fail(&stack, 41).await;
    assert_eq!(start(&stack.client, &pair.key).await.engine(), "flowable");
    assert_eq!(engine_when_asked(&stack.client, &pair.key).await, "flowable");
    assert_eq!(finish(&stack.client, &pair.native).await.len(), 3);
}

#[tokio::test]
async fn the_breaker_closes_by_itself() {
    let stack = Stack::with(&["--breaker-calls", "10", "--breaker-pause", "1"]).await;
    let key = stack.deploy(models::leave, 100).await;
    fail(&stack, 10).await;
    assert!(stack.gateway.log().contains("the breaker opened"));
    for _ in 0..5 {
        until_started_on("light", &stack.client, &key).await;
    }
    assert!(stack.gateway.log().contains("the breaker closed"));
}

async fn percent(stack: &Stack, key: &str) -> u64 {
    let routes = stack.gateway.command(["route", "list", "--json"]).run().await.expect(0).json();
    routes.as_array().unwrap().iter().find(|route| route["key"] == key).unwrap()["percent"].as_u64().unwrap()
}

#[tokio::test]
async fn a_ramp_climbs_step_by_step_while_the_native_engine_does_well() {
    let stack = Stack::with(&["--ramp-hold", "0"]).await;
    let key = stack.deploy(models::leave, 100).await;
    let task = only_task(&stack.client, &start(&stack.client, &key).await.id()).await;
    stack.gateway.route(&key, 0).await;
    stack.gateway.command(["route", "set", &key, "--ramp", "--force"]).run().await.expect(0);
    eventually("the ramp to end", async || {
        many(50, async |_| stack.client.get(&task).await.expect(200)).await;
        (percent(&stack, &key).await == 100).then_some(())
    })
    .await;
    let steps = eventually("the last step to be logged", async || {
        let log = stack.gateway.log();
        let changes = log.lines().filter(|line| line.contains("the ramp: errors and latency held"));
        let steps: Vec<_> = changes.filter_map(|line| line.parse::<Value>().ok()?["percent"].as_u64()).collect();
        steps.contains(&100).then_some(steps)
    })
    .await;
    assert_eq!(steps, [5, 25, 50, 100]);
}

#[tokio::test]
async fn a_ramp_drops_to_zero_when_the_native_engine_fails() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 0).await;
    stack.gateway.command(["route", "set", &key, "--ramp", "--force"]).run().await.expect(0);
    assert_eq!(percent(&stack, &key).await, 1);
    let failing = stack.deploy(models::leave, 100).await;
    let instance = start(&stack.client, &failing).await.id();
    let task = only_task(&stack.client, &instance).await;
    eventually("the ramp to give up", async || {
        // One failure in four leaves the breaker closed.
        many(25, async |_| stack.client.post(INSTANCES, json!({"processDefinitionKey": failing})).await.expect(500))
            .await;
        many(75, async |_| stack.client.get(&task).await.expect(200)).await;
        (percent(&stack, &key).await == 0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_route_belongs_to_one_tenant_and_says_what_remains() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 0).await;
    let model = models::leave(&key);
    for tenant in ["north", "süd & co"] {
        let deploy = stack.client.request("POST", "repository/deployments");
        deploy.multipart(&[("tenantId", tenant)], "leave.bpmn20.xml", model.as_bytes()).send().await.expect(201);
    }
    let route = |percent| stack.gateway.command(["route", "set", &key, "--tenant", "süd & co", "--native", percent]);
    route("100").args(["--force"]).run().await.expect(0);
    for (tenant, engine) in [("", "flowable"), ("north", "flowable"), ("süd & co", "light"), ("süd & co", "light")] {
        let mut body = start_body(&key);
        body["tenantId"] = json!(tenant);
        let started = stack.client.post(INSTANCES, body).await.expect(201);
        assert_eq!((started.engine(), text(&started.json()["tenantId"])), (engine, tenant));
    }
    let output = route("0").run().await.expect(0);
    assert!(output.stdout.contains("2 running instances"), "{output:?}");
}

#[tokio::test]
async fn requests_past_the_limit_are_shed_until_there_is_room() {
    let (stack, mut relay) = Relay::stack_with(&["--max-requests", "1"]).await;
    let crowd = async {
        let mut upstream = relay.next_request().await;
        assert!(stack.client.get("management/engine").await.expect(503).header("retry-after").is_some());
        upstream.send("HTTP/1.1 204 No Content\r\n\r\n").await;
    };
    let slow = format!("management/tables/{INTERCEPTED}");
    tokio::join!(stack.client.get(&slow), crowd).0.expect(204);
    stack.client.get("management/engine").await.expect(200);
}

#[tokio::test]
async fn a_nearly_full_redis_is_left_to_the_running_instances() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    stack.redis.cli(&["CONFIG", "SET", "appendonly", "no", "maxmemory", "100mb"]).await;
    stack.redis.cli(&["SETRANGE", "ballast", &(78 << 20).to_string(), "x"]).await;
    until_started_on("flowable", &stack.client, &pair.key).await;
    assert_eq!(finish(&stack.client, &pair.native).await.len(), 3);
    stack.redis.cli(&["DEL", "ballast"]).await;
    until_started_on("light", &stack.client, &pair.key).await;
}

#[tokio::test]
async fn a_redis_that_comes_back_empty_is_not_believed() {
    let redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let client = gateway.client();
    let key = deploy(&client, models::leave).await;
    let instance = format!("{INSTANCES}/{}", start(&client, &key).await.id());
    redis.cli(&["FLUSHALL"]).await;
    eventually("the loss to be noticed", async || (client.get(&instance).await.status == 503).then_some(())).await;
    client.get(INSTANCES).await.expect(503);
    client.post(INSTANCES, start_body(&key)).await.expect(503);
}
