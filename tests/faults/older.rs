//! A Redis that has lost its last commits, and nothing else.

use std::process::Command;

use flowshift_harness::{Gateway, Redis, Scratch, eventually, models};
use serde_json::json;

const INSTANCES: &str = "runtime/process-instances";

/// Copies the files of a Redis that nothing is writing to.
fn save(redis: &Redis) -> Scratch {
    let copy = Scratch::new("copy");
    assert!(Command::new("cp").arg("-R").arg(redis.folder().join(".")).arg(copy.path()).status().unwrap().success());
    copy
}

async fn put_back(redis: &mut Redis, copy: &Scratch) {
    redis.kill();
    assert!(Command::new("cp").arg("-R").arg(copy.join(".")).arg(redis.folder()).status().unwrap().success());
    redis.restart().await;
}

#[tokio::test]
async fn every_gateway_stops_until_the_lost_commits_are_back_or_it_is_restarted() {
    let mut redis = Redis::start().await;
    let (mut writer, idle) = (Gateway::standalone(&redis).await, Gateway::standalone(&redis).await);
    let start = json!({"processDefinitionKey": "leave", "variables": [{"name": "employee", "value": "ann"}]});
    writer.client().deploy("leave.bpmn20.xml", models::leave("leave")).await.expect(201);
    let older = save(&redis);
    let instance = format!("{INSTANCES}/{}", writer.client().post(INSTANCES, &start).await.expect(201).id());
    let whole = save(&redis);
    let until = async |gateway: &Gateway, status| {
        let probe = async || Some(gateway.client().get(&instance).await).filter(|reply| reply.status == status);
        eventually(&format!("a {status}"), probe).await
    };

    put_back(&mut redis, &older).await;
    // A request may share the failure of a connection that was begun while Redis was down.
    let names_the_loss = async || writer.client().get(&instance).await.expect(503).text().find("older");
    eventually("the writer to name the loss", names_the_loss).await;
    writer.client().post(INSTANCES, &start).await.expect(503);
    eventually("the other to hear", async || idle.client().get(&instance).await.text().find("older")).await;

    put_back(&mut redis, &whole).await;
    until(&writer, 200).await;
    until(&idle, 200).await;

    put_back(&mut redis, &older).await;
    writer.client().get(&instance).await.expect(503);
    writer.restart().await;
    until(&writer, 404).await;
    writer.client().post(INSTANCES, &start).await.expect(201);
}
