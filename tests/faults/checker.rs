//! Holds the store to what the clients were told.

use std::collections::HashSet;

use flowshift_harness::{Client, eventually};
use serde_json::Value;

use crate::clients::{Clients, Told};

/// Returns the number of instances.
pub async fn check(client: &Client, clients: &Clients) -> usize {
    let rows = async |path: &str| client.get(&format!("{path}size=10000000")).await.expect(200).rows();
    let instances = rows("history/historic-process-instances?").await;
    let is_told = |row: &Value| clients.writes.borrow()[text(&row["businessKey"])] == Told::Done;
    for abandoned in instances.iter().filter(|row| !is_told(row)) {
        clients.finish(text(&abandoned["id"])).await;
    }
    eventually("every instance to end", async || rows("runtime/process-instances?").await.is_empty().then_some(()))
        .await;
    for index in ["runtime/tasks?", "runtime/executions?", "management/timer-jobs?", "management/jobs?"] {
        assert_eq!(rows(index).await, [Value::Null; 0], "{index}");
    }
    assert_eq!(rows("history/historic-process-instances?finished=true&").await.len(), instances.len());

    let mut applied = HashSet::new();
    for instance in &instances {
        let id = text(&instance["id"]);
        assert!(applied.insert(text(&instance["businessKey"]).to_owned()), "a start ran twice: {instance}");
        let activities = rows(&format!("history/historic-activity-instances?processInstanceId={id}&")).await;
        let nodes = activities.iter().filter(|row| row["activityType"] != "sequenceFlow");
        let path = sorted(nodes.map(|row| text(&row["activityId"])));
        assert_eq!(path, ["a", "b", "c", "end", "fork", "join", "join", "start", "timer"], "{id}");

        let variables = rows(&format!("history/historic-variable-instances?processInstanceId={id}&")).await;
        let completed = sorted(variables.iter().map(|row| text(&row["variable"]["value"])));
        assert_eq!(completed, ["a", "b", "c"], "each task of {id} is completed once");
        applied.extend(variables.iter().map(|row| text(&row["variable"]["name"]).to_owned()));
    }
    for (token, &told) in clients.writes.borrow().iter() {
        let stored = applied.contains(token);
        assert!(told == Told::Unknown || stored == (told == Told::Done), "{token} was {told:?}, and stored: {stored}");
    }
    instances.len()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

fn sorted<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items
}
