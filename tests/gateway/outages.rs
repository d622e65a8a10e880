//! With one side down the other keeps working, and no answer is silently short.

use flowshift_harness::{Reply, eventually, models};
use tokio::task::JoinSet;

use crate::relay::{INTERCEPTED, Relay};
use crate::stack::{INSTANCES, Stack, complete, finish, only_task, start, start_body, tasks, total, until_started_on};

#[track_caller]
fn assert_unavailable(reply: Reply) {
    assert!(reply.expect(503).header("retry-after").is_some_and(|seconds| seconds.parse::<u32>().is_ok()));
}

#[tokio::test]
async fn with_redis_down_flowables_instances_work_and_native_ones_wait() {
    let mut stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    let (client, instances) = (stack.client.clone(), format!("{INSTANCES}?processDefinitionKey={}", pair.key));
    let (native_task, flowable_task) =
        (only_task(&client, &pair.native).await, only_task(&client, &pair.on_flowable).await);
    stack.redis.kill();

    complete(&client, &flowable_task).await.expect(200);
    assert_eq!(finish(&client, &pair.on_flowable).await, ["managerApproval", "hrApproval"]);
    assert_unavailable(client.get(&native_task).await);
    assert_unavailable(complete(&client, &native_task).await);
    assert_unavailable(client.get(&instances).await);
    let diverted = eventually("starts to go to Flowable", async || {
        Some(client.post(INSTANCES, start_body(&pair.key)).await).filter(|reply| reply.status != 503)
    });
    assert_eq!(diverted.await.expect(201).engine(), "flowable");

    stack.redis.restart().await;
    eventually("the gateway to reconnect", async || client.answers(&native_task).await.then_some(())).await;
    assert_eq!(total(&client, &instances).await, 2);
    assert_eq!(finish(&client, &pair.native).await, ["submit", "managerApproval", "hrApproval"]);
    until_started_on("light", &client, &pair.key).await;
}

#[tokio::test]
async fn with_flowable_down_native_instances_work_for_known_callers() {
    let (stack, mut relay) = Relay::stack().await;
    let pair = stack.one_on_each(models::leave).await;
    let newcomer = stack.client.login(&format!("{}:secret", stack.user("secret").await));
    let (client, instances) = (&stack.client, format!("{INSTANCES}?processDefinitionKey={}", pair.key));
    relay.cut().await;

    for reply in [
        client.get(&instances).await,
        client.get(&format!("{INSTANCES}/{}", pair.on_flowable)).await,
        newcomer.get(&format!("{INSTANCES}/{}", pair.native)).await,
    ] {
        assert!([502, 503].contains(&reply.status), "{reply:?}");
    }
    assert_eq!(finish(client, &pair.native).await, ["submit", "managerApproval", "hrApproval"]);

    relay.restore().await;
    eventually("the gateway to reconnect", async || newcomer.answers(&instances).await.then_some(())).await;
    assert_eq!(total(client, &instances).await, 1);
}

#[tokio::test]
async fn a_flowable_that_hangs_leaves_room_for_native_requests() {
    let (stack, mut relay) = Relay::stack_with(&["--max-requests", "64"]).await;
    let pair = stack.one_on_each(models::leave).await;
    let native = format!("{INSTANCES}/{}", pair.native);
    stack.client.get(&native).await.expect(200);

    let (mut clients, mut hanging) = (JoinSet::new(), Vec::new());
    let refused = loop {
        let client = stack.client.clone();
        clients.spawn(async move { client.get(&format!("management/tables/{INTERCEPTED}")).await });
        tokio::select! {
            request = relay.next_request() => hanging.push(request),
            Some(reply) = clients.join_next() => break reply.unwrap(),
        }
    };
    assert!(refused.text().contains("waiting for Flowable"), "{refused:?}");
    assert_unavailable(refused);
    assert_eq!(stack.client.get(&native).await.expect(200).engine(), "light");

    drop(hanging);
    clients.join_all().await;
    stack.client.get("management/engine").await.expect(200);
}

#[tokio::test]
async fn what_was_acknowledged_survives_a_crash_of_gateway_and_redis() {
    let mut stack = Stack::start().await;
    let key = stack.deploy(models::leave, 100).await;
    let instance = start(&stack.client, &key).await.id();
    complete(&stack.client, &only_task(&stack.client, &instance).await).await.expect(200);
    let before = tasks(&stack.client, &instance).await;

    stack.gateway.kill();
    stack.redis.restart().await;
    stack.gateway.restart().await;
    let client = stack.gateway.client();
    assert_eq!(tasks(&client, &instance).await, before);
    assert_eq!(start(&client, &key).await.engine(), "light");
}

#[tokio::test]
async fn a_flushed_script_cache_goes_unnoticed() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    stack.redis.cli(&["SCRIPT", "FLUSH"]).await;
    assert_eq!(finish(&stack.client, &pair.native).await, ["submit", "managerApproval", "hrApproval"]);
}
