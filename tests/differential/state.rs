//! All that an engine shows over REST, as a tree without ids or clock times, so that two engines can be compared.

use std::collections::HashMap;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use crate::engine::Engine;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Instance,
    Execution,
    Task,
    Job,
    Timer,
    DeadLetter,
    ExternalJob,
    Subscription,
    /// No step acts on it.
    Other,
}

/// The lists to read: a label, the path, and the fields that may name a row's parent, of which the first counts.
type Lists = &'static [(&'static str, Kind, &'static str, &'static [&'static str])];

const OWNER: &[&str] = &["taskId", "executionId", "processInstanceId"];

const RUNTIME: Lists = &[
    ("instance", Kind::Instance, "runtime/process-instances", &["id"]),
    ("execution", Kind::Execution, "runtime/executions", &["parentId", "superExecutionId"]),
    ("task", Kind::Task, "runtime/tasks", OWNER),
    ("variable", Kind::Other, "runtime/variable-instances", OWNER),
    ("job", Kind::Job, "management/jobs", OWNER),
    ("timer", Kind::Timer, "management/timer-jobs", OWNER),
    ("dead letter", Kind::DeadLetter, "management/deadletter-jobs", OWNER),
    ("suspended job", Kind::Other, "management/suspended-jobs", OWNER),
    ("external job", Kind::ExternalJob, "external:jobs", OWNER),
    ("subscription", Kind::Subscription, "runtime/event-subscriptions", OWNER),
];

const HISTORY: Lists = &[
    ("past instance", Kind::Other, "history/historic-process-instances", &["superProcessInstanceId"]),
    ("past task", Kind::Other, "history/historic-task-instances", &["processInstanceId"]),
    ("past activity", Kind::Other, "history/historic-activity-instances", &["processInstanceId"]),
    ("past variable", Kind::Other, "history/historic-variable-instances", &["taskId", "processInstanceId"]),
];

/// Fields whose value differs between any two runs. Only their presence is compared.
const VOLATILE: &[&str] = &["created", "durationInMillis", "exceptionMessage", "time", "workTimeInMillis"];

#[derive(Default)]
pub struct State {
    /// One line for each row, indented under its parent. Siblings are sorted.
    pub text: String,
    /// The rows in the order of their lines. Rows that swap places between equal states cannot be told apart.
    pub rows: Vec<Row>,
}

#[derive(Clone)]
pub struct Row {
    pub kind: Kind,
    pub json: Value,
    label: &'static str,
    parent: Option<String>,
}

impl Row {
    pub fn field(&self, name: &str) -> &str {
        self.json[name].as_str().unwrap_or_default()
    }

    fn is_signal_job(&self) -> bool {
        matches!(self.kind, Kind::Job | Kind::DeadLetter) && self.json["processDefinitionId"].is_null()
    }

    /// What names the row in any run: its element, or the key of its process.
    pub fn element(&self) -> &str {
        let element = ["taskDefinitionKey", "elementId", "activityId"].map(|name| self.field(name));
        let key = self.field("processDefinitionId").split(':').next().filter(|key| !key.contains('-'));
        element.into_iter().find(|id| !id.is_empty() && self.kind != Kind::Instance).or(key).unwrap_or_default()
    }
}

impl State {
    /// `began` is when the walk did: due dates are given as minutes from then.
    pub async fn running(engine: &Engine, began: Timestamp) -> Self {
        let mut rows = read(engine, RUNTIME).await;
        // Until a completed external job has run, Flowable keeps its result as variables that belong to no instance.
        rows.retain(|row| row.label != "variable" || row.parent.is_some());
        // It also keeps the job of an asynchronous signal whose receiver has gone, and that job does nothing.
        let mut idle = Vec::new();
        for job in rows.iter().filter(|row| row.is_signal_job()) {
            let receiver = engine.receiver_of(job.field("id"), job.kind == Kind::DeadLetter).await;
            if rows.iter().all(|row| row.field("id") != receiver) {
                idle.push(job.json["id"].clone());
            }
        }
        rows.retain(|row| !idle.contains(&row.json["id"]));
        Self::arrange(rows, began)
    }

    pub async fn history(engine: &Engine, began: Timestamp, with_links: bool) -> Self {
        let mut rows = read(engine, HISTORY).await;
        let owners: Vec<_> =
            rows.iter().filter(|_| with_links).map(|row| (row.label, row.field("id").to_owned())).collect();
        for (label, id) in owners {
            let path = match label {
                "past instance" => format!("history/historic-process-instances/{id}/identitylinks"),
                "past task" => format!("history/historic-task-instances/{id}/identitylinks"),
                _ => continue,
            };
            let link = |json| Row { kind: Kind::Other, json, label: "past link", parent: Some(id.clone()) };
            rows.extend(engine.rows(&path).await.into_iter().map(link));
        }
        Self::arrange(rows, began)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.kind == kind)
    }

    /// The ids of the jobs that would start a process.
    pub fn starting_jobs(&self) -> Vec<String> {
        let unowned = |kind| self.of_kind(kind).filter(|row| row.parent.is_none());
        let starts = |job: &&Row| {
            job.json["processDefinitionId"].is_string()
                || unowned(Kind::Subscription).any(|start| start.element() == job.element())
        };
        unowned(Kind::Job).filter(starts).map(|job| job.field("id").into()).collect()
    }

    fn arrange(rows: Vec<Row>, began: Timestamp) -> Self {
        let can_own = |row: &&Row| matches!(row.label, "execution" | "task" | "past instance" | "past task");
        let owners: Vec<&str> = rows.iter().filter(can_own).map(|row| row.field("id")).collect();
        let mut children: HashMap<Option<&str>, Vec<&Row>> = HashMap::new();
        for row in &rows {
            children.entry(row.parent.as_deref().filter(|parent| owners.contains(parent))).or_default().push(row);
        }
        fn below(
            parent: Option<&str>,
            children: &HashMap<Option<&str>, Vec<&Row>>,
            depth: usize,
            began: Timestamp,
        ) -> State {
            let branch = |row: &&Row| {
                let mut state =
                    State { text: format!("{}{}\n", "  ".repeat(depth), line(row, began)), rows: vec![(*row).clone()] };
                if row.kind != Kind::Instance && row.json["id"].is_string() {
                    state.append(below(Some(row.field("id")), children, depth + 1, began));
                }
                state
            };
            let mut branches: Vec<State> = children.get(&parent).into_iter().flatten().map(branch).collect();
            branches.sort_by(|a, b| a.text.cmp(&b.text));
            branches.into_iter().fold(State::default(), |mut all, branch| {
                all.append(branch);
                all
            })
        }
        below(None, &children, 0, began)
    }

    fn append(&mut self, other: Self) {
        self.text += &other.text;
        self.rows.extend(other.rows);
    }
}

async fn read(engine: &Engine, lists: Lists) -> Vec<Row> {
    let mut rows = Vec::new();
    let pages = join_all(lists.iter().map(|(_, _, path, _)| engine.rows(path))).await;
    for (&(label, kind, _, parents), page) in lists.iter().zip(pages) {
        for mut json in page {
            let parent = parents.iter().find_map(|&field| json[field].as_str()).map(String::from);
            // A start timer that was fired early and failed: Flowable counts its retry from when it was first due.
            if kind != Kind::Job && parent.is_none() && json["exceptionMessage"].is_string() {
                json["dueDate"].take();
            }
            rows.push(Row { kind, json, label, parent });
        }
    }
    rows
}

fn line(row: &Row, began: Timestamp) -> String {
    format!("{} {}", row.label, describe(&row.json, began))
}

/// An answer or a row without its links, its nulls, and the values that differ between any two runs.
pub fn describe(json: &Value, began: Timestamp) -> String {
    let mut parts: Vec<String> = match json {
        Value::Object(fields) => fields.iter().filter_map(|(name, value)| field(name, value, began)).collect(),
        Value::Array(items) => items.iter().map(|item| format!("({})", describe(item, began))).collect(),
        scalar => vec![without_ids(&scalar.to_string())],
    };
    parts.sort();
    parts.join(" ")
}

fn field(name: &str, value: &Value, began: Timestamp) -> Option<String> {
    let is_link = name == "url" || name.ends_with("Url");
    if is_link || name == "id" || value.is_null() || value.as_array().is_some_and(Vec::is_empty) && name != "value" {
        return None;
    }
    Some(match value {
        // It says only that the model spelled out the default, and Flowable itself forgets it in event sub-processes.
        Value::String(scope) if scope == r#"{"scope":"global"}"# => return None,
        _ if name.ends_with("Time") || VOLATILE.contains(&name) => format!("~{name}"),
        Value::String(due) if name == "dueDate" => format!("dueDate={}", due_date(due, began)),
        Value::String(id) if name.ends_with("Id") && without_ids(id) == "ID" => format!("~{name}"),
        Value::Object(_) | Value::Array(_) if name != "value" => format!("{name}=[{}]", describe(value, began)),
        _ => format!("{name}={}", without_ids(&value.to_string())),
    })
}

/// A date on a whole minute comes from the model. Any other was counted from the time of a step.
fn due_date(text: &str, began: Timestamp) -> String {
    match text.parse::<Timestamp>() {
        Ok(due) if due.as_millisecond() % 60_000 != 0 || due.as_second() - began.as_second() < 120 => {
            format!("+{}min", (due.as_second() - began.as_second() + 5).div_euclid(60))
        }
        _ => text.into(),
    }
}

fn without_ids(text: &str) -> String {
    const SHAPE: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    let fits = |(shape, byte): (&u8, &u8)| if *shape == b'x' { byte.is_ascii_hexdigit() } else { byte == shape };
    match text.as_bytes().windows(SHAPE.len()).position(|window| SHAPE.iter().zip(window).all(fits)) {
        Some(at) => format!("{}ID{}", &text[..at], without_ids(&text[at + SHAPE.len()..])),
        None => text.into(),
    }
}
