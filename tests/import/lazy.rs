//! The gateway imports an instance when a request first names it.

use flowshift_harness::{Gateway, GatewayBuilder, Port, Version, eventually};
use serde_json::json;

use crate::models;
use crate::stage::Stage;

fn lazy(stage: &Stage, key: &str) -> GatewayBuilder {
    Gateway::builder().upstream(stage.flowable.url()).redis(&stage.redis).args(["--no-shadow", "--lazy-import", key])
}

#[tokio::test]
async fn only_what_clients_touch_moves_and_a_rollback_lasts() {
    let mut stage = Stage::shared(Version::V7).await;
    let model = models::sequence(&["a", "b"]);
    let (key, other) = (stage.deploy(&model).await, stage.deploy(&model).await);
    let [written, read, idle] = [(); 3].map(|()| stage.start(&key, "[]"));
    let (written, read, idle, foreign) = (written.await, read.await, idle.await, stage.start(&other, "[]").await);
    let task = stage.task(&written, "a").await;
    let settings = lazy(&stage, &key).args(["--from", stage.flowable.sql_url(), "--timezone", "UTC", "--lazy-force"]);
    stage.gateway.restart_as(settings.clone()).await;

    // A sub-task that began and ended after the importer did.
    let part = stage.direct.post("runtime/tasks", json!({"parentTaskId": task})).await.expect(201).id();
    stage.direct.post(&format!("runtime/tasks/{part}"), json!({"action": "complete"})).await.expect(200);

    let stranger = stage.gateway.client().login("rest-admin:wrong");
    stranger.get(&format!("runtime/process-instances/{idle}")).await.expect(401);
    assert_eq!(stage.rows(&format!("runtime/tasks?processDefinitionKey={key}")).await.len(), 3);
    stage.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);
    for touched in [&written, &read] {
        // On a slow machine the first request may not wait for the move.
        eventually("the move", async || (stage.owner(touched).await == "light").then_some(())).await;
    }
    assert_eq!(stage.open(&written).await, ["b"]);
    assert_eq!(stage.owner(&foreign).await, "flowable");
    assert!(!stage.is_suspended_on_flowable(&idle).await);
    stage.client.get(&format!("history/historic-task-instances/{part}")).await.expect(200);

    assert_eq!(stage.rollback(&key, 0).await["moved"], 2);
    stage.gateway.restart_as(settings).await;
    for returned in [&written, &read, &written, &read] {
        assert_eq!(stage.owner(returned).await, "flowable");
    }
}

#[tokio::test]
async fn a_wrong_setting_stops_the_gateway_and_an_outage_does_not() {
    let mut stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    let id = stage.start(&key, "[]").await;
    let from = ["--from", stage.flowable.sql_url()];
    for (settings, cause) in [
        (lazy(&stage, &key), "--from"),
        (lazy(&stage, &key).args(from).args(["--timezone", "Asia/Kolkata"]), "an offset of +00:00"),
        (lazy(&stage, "absent").args(from).args(["--timezone", "UTC"]), "'absent'"),
    ] {
        let said = settings.refusal().await;
        assert!(said.contains(cause), "{said}");
    }

    let unproven = lazy(&stage, &key).args(from);
    let closed = Port::reserve();
    let down = lazy(&stage, &key).args(["--from", &format!("postgres://flowable@{}/flowable", closed.address())]);
    for (settings, logged) in [(unproven, "stays on Flowable"), (down, "the lazy import is paused")] {
        stage.gateway.restart_as(settings).await;
        let touch = async || {
            assert_eq!(stage.owner(&id).await, "flowable");
            stage.gateway.log().contains(logged).then_some(())
        };
        eventually(logged, touch).await;
    }
}
