//! One client script gets Flowable's own answers at any percentage.

use flowshift_harness::{Client, Reply, Version, models};
use serde_json::{Value, json};

use crate::stack::{INSTANCES, Stack, many, start_body, task_path};

/// What a client saw, without what differs between any two runs on Flowable itself.
struct Transcript<'a> {
    client: &'a Client,
    lines: Vec<String>,
}

impl Transcript<'_> {
    async fn call(&mut self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.client.request(method, path).header("host", "flows.test");
        let reply = if body.is_null() { request.send().await } else { request.json(body).send().await };
        let seen = match reply.status {
            // The texts of exceptions embed dumps of Java objects.
            400.. => reply.json()["message"].take(),
            _ if reply.body.is_empty() => Value::Null,
            _ => mask(reply.json()),
        };
        let content_type = reply.header("content-type").unwrap_or_default();
        self.lines.push(format!("{method} {} {} {content_type} {seen:#}", mask_ids(path), reply.status));
        reply
    }

    async fn get(&mut self, path: &str) -> Reply {
        self.call("GET", path, Value::Null).await
    }
}

fn mask(value: Value) -> Value {
    match value {
        Value::String(text) => mask_ids(&text).into(),
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(mask).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::Object(fields) => {
            let field = |(name, value): (String, Value)| match &value {
                Value::String(time) if name.ends_with("Time") => (name, time.replace(char::is_numeric, "0").into()),
                Value::Number(_) if name.ends_with("InMillis") => (name, 0.into()),
                _ => (name, mask(value)),
            };
            Value::Object(fields.into_iter().map(field).collect())
        }
        other => other,
    }
}

fn mask_ids(text: &str) -> String {
    let is_id = |word: &str| word.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    let words: Vec<_> = text.split(['/', '=', '&']).map(|word| if is_id(word) { "ID" } else { word }).collect();
    words.join("/")
}

async fn script(client: &Client, key: &str) -> Vec<String> {
    let mut run = Transcript { client, lines: Vec::new() };
    let id = run.call("POST", INSTANCES, start_body(key)).await.expect(201).id();
    let (instance, open_tasks) =
        (format!("{INSTANCES}/{id}"), format!("runtime/tasks?processInstanceId={id}&sort=name"));
    run.get(&instance).await;
    let more = json!([
        {"name": "rate", "type": "double", "value": 0.1}, {"name": "big", "type": "long", "value": 9007199254740993_i64},
        {"name": "due", "type": "date", "value": "2030-01-02T08:00:00Z"}, {"name": "note", "value": "Grüße <&> \"😀\""},
        {"name": "order", "type": "json", "value": {"lines": [1, 2]}}, {"name": "nothing", "value": null},
    ]);
    run.call("POST", &format!("{instance}/variables"), more.clone()).await;
    run.call("POST", &format!("{instance}/variables"), more).await;
    run.get(&format!("{instance}/variables/missing")).await;

    while let Some(task) = run.get(&open_tasks).await.expect(200).rows().first().map(task_path) {
        run.get(&format!("{task}/identitylinks")).await;
        for assignee in [json!(null), json!("bob"), json!("eve")] {
            run.call("POST", &task, json!({"action": "claim", "assignee": assignee})).await;
        }
        run.call("PUT", &task, json!({"priority": 7, "dueDate": "2030-01-02T08:00:00Z"})).await;
        run.get(&format!("{task}/variables")).await;
        run.get(&format!("runtime/executions?processInstanceId={id}")).await;
        let complete = json!({"action": "complete", "variables": [{"name": "approved", "value": true}]});
        run.call("POST", &task, complete.clone()).await.expect(200);
        run.call("POST", &task, complete).await;
    }
    run.get(&instance).await;
    run.get(&format!("history/historic-process-instances/{id}")).await;
    for list in ["task", "activity", "variable"] {
        run.get(&format!("history/historic-{list}-instances?processInstanceId={id}&size=100")).await;
    }
    run.lines
}

#[track_caller]
fn assert_same(actual: &[String], expected: &[String], context: &str) {
    for (actual, expected) in actual.iter().zip(expected) {
        let difference = actual.lines().zip(expected.lines()).find(|(actual, expected)| actual != expected);
        assert!(actual == expected, "{context}: {difference:?}\nthe gateway: {actual}\nFlowable: {expected}");
    }
    assert_eq!(actual.len(), expected.len(), "{context}");
}

#[tokio::test]
async fn one_script_gives_the_same_results_at_any_percentage() {
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        for model in [models::leave, models::expense] {
            let key = stack.deploy(model, 0).await;
            let expected = script(&stack.direct, &key).await;
            for (percent, runs) in [(0, 1), (50, 4), (100, 1)] {
                stack.gateway.route(&key, percent).await;
                for actual in many(runs, async |_| script(&stack.client, &key).await).await {
                    assert_same(&actual, &expected, &format!("{version} at {percent}%"));
                }
            }
        }
    }
}

#[tokio::test]
async fn and_while_the_percentage_changes_under_it() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::expense, 0).await;
    let expected = script(&stack.direct, &key).await;
    let operator = async {
        for percent in [100, 0, 50].into_iter().cycle() {
            stack.gateway.route(&key, percent).await;
        }
    };
    tokio::select! {
        runs = many(16, async |_| script(&stack.client, &key).await) => {
            runs.iter().for_each(|actual| assert_same(actual, &expected, "under a changing route"));
        }
        () = operator => unreachable!(),
    }
}
