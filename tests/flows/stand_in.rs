//! A JSON flow as the native side of a key of a real Flowable.

use flowshift_harness::{Client, Flowable, Gateway, Redis, Scratch, Version, models, unique};
use serde_json::{Value, json};

use crate::support::Flows;

fn leave(key: &str, most_days: u32) -> String {
    let task = |id, name, next: &[&str]| json!({"id": id, "name": name, "type": "manual", "next": next});
    let mut steps = [
        task("submit", "Submit request", &["managerApproval"]),
        task("managerApproval", "Manager approval", &["hrApproval", "end"]),
        task("hrApproval", "HR approval", &["end"]),
    ];
    steps[0]["assignee"] = json!("${employee}");
    (steps[1]["candidateGroups"], steps[2]["candidateGroups"]) = (json!(["managers"]), json!(["hr"]));
    steps[1]["condition"] = json!(format!("days > {most_days}"));
    json!({"id": key, "steps": steps}).to_string()
}

/// The engine that ran it, and its tasks, as a client of Flowable's API sees them.
async fn play(client: &Client, key: &str, days: u32) -> (String, Vec<Value>) {
    let variables = json!([{"name": "employee", "value": "eve"}, {"name": "days", "value": days}]);
    let started =
        client.post("runtime/process-instances", json!({"processDefinitionKey": key, "variables": variables})).await;
    let (started, mut done) = (started.expect(201), Vec::new());
    while let Some(task) = client.get(&format!("runtime/tasks?processInstanceId={}", started.id())).await.rows().pop() {
        client
            .post(&format!("runtime/tasks/{}", task["id"].as_str().unwrap()), json!({"action": "complete"}))
            .await
            .expect(200);
        done.push(task["taskDefinitionKey"].clone());
    }
    (started.engine().to_owned(), done)
}

#[tokio::test]
async fn a_flow_is_shadowed_and_then_takes_the_starts() {
    let (flowable, redis, folder) = (Flowable::shared(Version::V7).await, Redis::start().await, Scratch::new("flows"));
    let (key, wrong) = (unique("leave"), unique("leave"));
    let mut serve =
        Gateway::builder().upstream(flowable.url()).redis(&redis).args(["--shadow-all", "--flows", &folder.file("")]);
    for (key, most_days) in [(&key, 3), (&wrong, 5)] {
        flowable.client().deploy("leave.bpmn20.xml", models::leave(key)).await.expect(201);
        let file = folder.write(&format!("{key}.json"), leave(key, most_days));
        serve = serve.args(["--native-model", &format!("{key}={file}")]);
    }
    let gateway = serve.start().await;
    let client = gateway.client();
    let on_flowable = [play(&client, &key, 2).await, play(&client, &key, 4).await];
    play(&client, &wrong, 4).await;
    let report = gateway.command(["report", "--json"]).run().await.json();
    let tally = |key: &str| {
        let flows = &report["definitions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["key"] == key && !it["trial"].is_null())
            .unwrap()["flows"];
        json!([flows["matched"], flows["diverged"]])
    };
    assert_eq!([tally(&key), tally(&wrong)], [json!([2, 0]), json!([0, 1])], "{report:#}");

    let route = ["route", "set", &key, "--native", "100", "--flow"];
    gateway.command(route).run().await.expect(1);
    gateway.command(route).args(["--force"]).run().await.expect(0);
    for (days, (_, tasks)) in [2, 4].into_iter().zip(on_flowable) {
        assert_eq!(play(&client, &key, days).await, ("light".to_owned(), tasks));
    }
    let history = client.get(&format!("history/historic-process-instances?processDefinitionKey={key}")).await.rows();
    let native: Vec<_> =
        history.iter().filter(|row| row["processDefinitionId"].as_str().unwrap().contains(":flow-1:")).collect();
    assert_eq!((history.len(), native.len()), (4, 2));
    assert_eq!(Flows(client).state(native[0]["id"].as_str().unwrap()).await["status"], "completed");
}
