//! An imported instance in the archive, while its suspended original is still on Flowable.

use flowshift_harness::{Flowable, Gateway, Redis, Scratch, Version, flowshift, models, unique};
use serde_json::json;

use crate::site::{AT_ONCE, open};

#[tokio::test]
async fn its_ids_still_resolve_and_its_original_stays_hidden() {
    let (flowable, redis, scratch) =
        (Flowable::shared(Version::V7).await, Redis::start().await, Scratch::new("archive"));
    let archive = format!("sqlite:{}", scratch.file("archive.db"));
    let gateway =
        Gateway::builder().upstream(flowable.url()).redis(&redis).args(["--archive", &archive, "--no-shadow"]);
    let gateway = gateway.start().await;
    let (client, key) = (gateway.client(), unique("expense"));
    client.deploy("expense.bpmn20.xml", models::expense(&key)).await.expect(201);
    let start = json!({"processDefinitionKey": key, "variables": [{"name": "amount", "value": 10}]});
    let instance = client.post("runtime/process-instances", start).await.expect(201).id();
    let import = || {
        let import = flowshift(["import", "--from", flowable.sql_url(), "--timezone", "UTC", "--definition", &key]);
        import.args(["--upstream", flowable.url(), "--redis", &redis.url(), "--json"]).with_upstream_login()
    };
    import().args(["--force"]).run().await.expect(0);
    let task = client.get(&format!("runtime/tasks?processInstanceId={instance}")).await.rows().remove(0);
    let task = task["id"].as_str().unwrap();
    client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);

    let paths = [
        format!("history/historic-process-instances/{instance}"),
        format!("history/historic-task-instances/{task}"),
        format!("history/historic-variable-instances?processInstanceId={instance}"),
        format!("history/historic-process-instances?processDefinitionKey={key}"),
        format!("history/historic-task-instances?processDefinitionKey={key}"),
        format!("runtime/process-instances?processDefinitionKey={key}"),
        format!("runtime/process-instances/{instance}"),
    ];
    let read = async || {
        let mut answers = Vec::new();
        for path in &paths {
            let reply = client.get(path).await;
            answers.push((reply.status, reply.engine().to_owned(), reply.json()));
        }
        answers
    };
    let before = read().await;
    assert!(before[0].2["endTime"].is_string() && before[3].2["total"] == 1 && before[6].0 == 404, "{before:?}");
    assert_eq!(open(&redis, &archive).await.tidy(AT_ONCE).await.unwrap().archived, 1);
    assert_eq!(read().await, before);
    let journal = redis.cli(&["KEYS", "flow:*}:journal:*"]).await;
    assert!(!redis.cli(&["LRANGE", &journal, "0", "-1"]).await.contains("review"));

    import().args(["--force"]).run().await.expect(0);
    assert_eq!(read().await, before, "a second import takes nothing");
    import().args(["finalize"]).run().await.expect(0);
    flowable.client().get(&paths[0]).await.expect(404);
    assert_eq!(read().await[..3], before[..3]);
    flowshift(["doctor", "--redis", &redis.url(), "--archive", &archive]).run().await.expect(0);

    client.delete(&paths[0]).await.expect(204);
    assert_eq!(client.get(&paths[0]).await.expect(404).engine(), "light");
}
