//! All that a client can read of a call tree, in two forms: exact, and without what differs between two runs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use crate::stage::{Stage, text};

const RUNNING_LISTS: [&str; 5] = [
    "runtime/executions?",
    "runtime/tasks?includeTaskLocalVariables=true&",
    "runtime/event-subscriptions?",
    "management/timer-jobs?",
    "management/deadletter-jobs?",
];
const HISTORY_LISTS: [&str; 4] = [
    "history/historic-process-instances?",
    "history/historic-activity-instances?",
    "history/historic-task-instances?",
    "history/historic-variable-instances?",
];
/// Fields that hold ids and times, by how their names end.
const ACCIDENTAL: [&str; 9] = ["id", "Id", "url", "Url", "Time", "time", "InMillis", "Key", "Name"];
/// Those among them that do not.
const ESSENTIAL: [&str; 6] =
    ["activityId", "elementId", "endActivityId", "taskDefinitionKey", "businessKey", "eventName"];

/// Rows by the kind of answer that they came in, each kind in a fixed order.
#[derive(Debug, Default, PartialEq)]
pub struct View(BTreeMap<String, Vec<Value>>);

impl View {
    pub async fn of(stage: &Stage, root: &str) -> Self {
        let mut view = Self::default();
        let mut instances = vec![root.to_owned()];
        while let Some(id) = instances.pop() {
            let called = stage.rows(&format!("history/historic-process-instances?superProcessInstanceId={id}")).await;
            instances.extend(called.iter().map(|row| text(row, "id")));
            for list in HISTORY_LISTS {
                view.add(list, stage.rows(&format!("{list}processInstanceId={id}")).await);
            }
        }
        view.read_running(stage, root).await;
        view.settled(stage)
    }

    /// Without history.
    pub async fn of_running(stage: &Stage, root: &str) -> Self {
        let mut view = Self::default();
        view.read_running(stage, root).await;
        view.settled(stage)
    }

    async fn read_running(&mut self, stage: &Stage, root: &str) {
        let mut instances = stage.rows(&format!("runtime/process-instances?id={root}")).await;
        while let Some(instance) = instances.pop() {
            let id = text(&instance, "id");
            instances.extend(stage.rows(&format!("runtime/process-instances?superProcessInstanceId={id}")).await);
            self.add("instances", vec![instance]);
            self.read(stage, "instance links", &format!("runtime/process-instances/{id}/identitylinks")).await;
            for list in RUNNING_LISTS {
                self.add(list, stage.rows(&format!("{list}processInstanceId={id}")).await);
            }
        }
        for execution in self.rows("runtime/executions").to_vec() {
            let path = format!("runtime/executions/{}/variables?scope=local", text(&execution, "id"));
            self.read(stage, &format!("variables at {}", execution["activityId"]), &path).await;
        }
        for task in self.rows("runtime/tasks").to_vec() {
            for part in ["identitylinks", "comments", "attachments", "subtasks"] {
                let kind = format!("{part} of {}", task["name"]);
                self.read(stage, &kind, &format!("runtime/tasks/{}/{part}", text(&task, "id"))).await;
            }
        }
    }

    /// The rows of a list, in an order that is the same for two instances in the same state.
    pub fn rows(&self, list: &str) -> &[Value] {
        self.0.iter().find(|(kind, _)| kind.starts_with(list)).map_or(&[], |(_, rows)| rows)
    }

    /// Without ids and times.
    pub fn essence(&self) -> Self {
        Self(self.0.iter().map(|(kind, rows)| (kind.clone(), rows.iter().map(essence).collect())).collect())
    }

    /// Without the rows that `is_dropped` names, and without rows that repeat.
    pub fn without(mut self, is_dropped: impl Fn(&str, &Value) -> bool) -> Self {
        for (kind, rows) in &mut self.0 {
            rows.retain(|row| !is_dropped(kind, row));
            rows.dedup_by(|a, b| a == b && (kind.contains("links") || kind.starts_with("variables")));
        }
        self.0.retain(|_, rows| !rows.is_empty());
        self
    }

    #[track_caller]
    pub fn assert_eq(&self, other: &Self, context: &str) {
        let mut differences = String::new();
        for kind in self.0.keys().chain(other.0.keys()).collect::<BTreeSet<_>>() {
            let [left, right] = [self, other].map(|view| view.0.get(kind).map_or(&[][..], Vec::as_slice));
            if left.len() != right.len() {
                differences += &format!("\n{kind}: {} against {}", json!(left), json!(right));
            }
            for (left, right) in left.iter().zip(right).filter(|(a, b)| a != b && left.len() == right.len()) {
                let fields = left.as_object().into_iter().flatten().filter(|(name, field)| right[name] != **field);
                let fields = fields.map(|(name, field)| format!(" {name} is {field} against {};", right[name]));
                differences += &format!("\n{kind}:{}", fields.collect::<String>());
            }
        }
        assert!(differences.is_empty(), "{context}:{differences}");
    }

    async fn read(&mut self, stage: &Stage, kind: &str, path: &str) {
        let Value::Array(rows) = stage.client.get(path).await.expect(200).json() else { panic!("{path} is no array") };
        self.add(kind, rows);
    }

    fn add(&mut self, kind: &str, rows: Vec<Value>) {
        if !rows.is_empty() {
            self.0.entry(kind.to_owned()).or_default().extend(rows);
        }
    }

    fn settled(mut self, stage: &Stage) -> Self {
        for rows in self.0.values_mut() {
            rows.iter_mut().for_each(|row| normalize(row, stage));
            rows.sort_by_cached_key(|row| (essence(row).to_string(), row.to_string()));
        }
        self
    }
}

/// Takes out the order of variables, which is a hash table's, the server's address, and how UTC is spelt.
fn normalize(value: &mut Value, stage: &Stage) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|field| normalize(field, stage)),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| normalize(item, stage));
            items.sort_by_cached_key(|item| item["name"].to_string());
        }
        Value::String(text) => *text = text.replace(stage.client.origin(), "").replace("+00:00", "Z"),
        _ => {}
    }
}

fn essence(value: &Value) -> Value {
    let is_kept = |name: &str| ESSENTIAL.contains(&name) || !ACCIDENTAL.iter().any(|ending| name.ends_with(ending));
    match value {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(name, _)| is_kept(name) && *name != "created");
            kept.map(|(name, field)| (name.clone(), essence(field))).collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items.iter().map(essence).collect(),
        _ => value.clone(),
    }
}
