//! The harness's own promises.

use std::path::Path;

use flowshift_harness::{Answer, Client, Database, Flowable, Mock, Redis, Version, eventually, models, unique};
use serde_json::json;

#[tokio::test]
async fn redis_keeps_its_data_through_a_crash() {
    let mut redis = Redis::start().await;
    redis.cli(&["SET", "key", "kept"]).await;
    redis.restart().await;
    assert_eq!(redis.cli(&["GET", "key"]).await, "kept");
}

#[tokio::test]
async fn a_panic_leaves_no_server_behind() {
    let (mut redis, mut postgres) = (Redis::start().await, Database::postgres().await);
    let mut traces = [redis.process().id(), postgres.process().id()].map(|id| format!("/proc/{id}")).to_vec();
    traces.push(redis.folder().display().to_string());
    let test = tokio::spawn(async move {
        let _servers = (redis, postgres);
        panic!("a failing test");
    });
    assert!(test.await.is_err());
    eventually("the servers to go", async || traces.iter().all(|path| !Path::new(path).exists()).then_some(())).await;
}

#[tokio::test]
async fn both_flowables_run_the_sample_models() {
    for version in Version::ALL {
        let client = Flowable::shared(version).await.client();
        assert!(client.get("management/engine").await.text().contains(&version.to_string()));
        for (model, first_task) in [(models::leave as fn(&str) -> String, "submit"), (models::expense, "review")] {
            let key = unique("sample");
            client.deploy("sample.bpmn20.xml", model(&key)).await.expect(201);
            let start = json!({"processDefinitionKey": key, "variables": [{"name": "employee", "value": "ann"}]});
            let id = client.post("runtime/process-instances", start).await.expect(201).id();
            let tasks = client.get(&format!("runtime/tasks?processInstanceId={id}")).await.rows();
            assert_eq!(tasks[0]["taskDefinitionKey"], first_task);
        }
    }
}

#[tokio::test]
async fn the_mock_records_what_it_receives() {
    let mock = Mock::start(|request| Answer::json(202, request.text())).await;
    let reply = Client::new(&mock.url("")).post("hook?a=1", "100.00").await.expect(202);
    assert_eq!(reply.text(), "100.00");
    assert_eq!(mock.wait_for(1).await[0].target, "/hook?a=1");
}
