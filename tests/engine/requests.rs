//! The requests that scripts are made of. Each names its row by the element where that stands.

use serde_json::{Value, json};

use crate::state::{Kind, State};
use crate::step::{Call, Target};

#[derive(Clone)]
pub struct Request {
    call: Call,
    row: Option<(Kind, &'static str)>,
}

impl Request {
    /// Makes `{FIELD}` in the path a field of the first row of a kind at an element.
    pub fn on(self, kind: Kind, element: &'static str) -> Self {
        Self { row: Some((kind, element)), ..self }
    }

    /// Adds `variables` to the body. An object is short for variables that have no type.
    pub fn with(mut self, variables: Value) -> Self {
        self.call.body["variables"] = match variables {
            Value::Object(variables) => {
                variables.iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
            }
            typed => typed,
        };
        self
    }

    pub fn aimed(&self, state: &State) -> Call {
        let target = self.row.map(|(kind, element)| {
            let row = state.of_kind(kind).find(|row| row.element() == element);
            Target::of(row.unwrap_or_else(|| panic!("no {kind:?} at {element} in\n{}", state.text)), state)
        });
        Call { target, ..self.call.clone() }
    }
}

pub fn send(method: &'static str, path: &str, body: Value) -> Request {
    Request { call: Call { method, path: path.into(), target: None, body }, row: None }
}

pub fn start() -> Request {
    send("POST", "runtime/process-instances", json!({"processDefinitionKey": "main"}))
}

/// A request to the instance of `main`, or to what lies `below` its path.
pub fn instance(method: &'static str, below: &str, body: Value) -> Request {
    send(method, &format!("runtime/process-instances/{{id}}{below}"), body).on(Kind::Instance, "main")
}

pub fn task(element: &'static str, method: &'static str, below: &str, body: Value) -> Request {
    send(method, &format!("runtime/tasks/{{id}}{below}"), body).on(Kind::Task, element)
}

pub fn act(element: &'static str, action: &str, assignee: Option<&str>) -> Request {
    task(element, "POST", "", json!({"action": action, "assignee": assignee}))
}

pub fn complete(element: &'static str) -> Request {
    act(element, "complete", None)
}

pub fn trigger(element: &'static str) -> Request {
    send("PUT", "runtime/executions/{id}", json!({"action": "trigger"})).on(Kind::Execution, element)
}

pub fn message(element: &'static str) -> Request {
    let body = json!({"action": "messageEventReceived", "messageName": "note"});
    send("PUT", "runtime/executions/{executionId}", body).on(Kind::Subscription, element)
}

pub fn broadcast() -> Request {
    send("POST", "runtime/signals", json!({"signalName": "bell"}))
}

/// Makes a timer, or a job that awaits its next attempt, ready to run.
pub fn hasten(element: &'static str) -> Request {
    send("POST", "management/timer-jobs/{id}", json!({"action": "move"})).on(Kind::Timer, element)
}

pub fn revive(element: &'static str) -> Request {
    send("POST", "management/deadletter-jobs/{id}", json!({"action": "move"})).on(Kind::DeadLetter, element)
}

pub fn run(element: &'static str) -> Request {
    send("POST", "management/jobs/{id}", json!({"action": "execute"})).on(Kind::Job, element)
}

pub fn acquire(topic: &str, worker: &str, count: u32) -> Request {
    let body = json!({"topic": topic, "workerId": worker, "numberOfTasks": count, "lockDuration": "PT1H"});
    send("POST", "external:acquire/jobs", body)
}

/// An external worker's `complete`, `fail` or `bpmnError`.
pub fn report(element: &'static str, outcome: &str, body: Value) -> Request {
    send("POST", &format!("external:acquire/jobs/{{id}}/{outcome}"), body).on(Kind::ExternalJob, element)
}

pub fn change_state(cancel: &[&str], start: &[&str]) -> Request {
    instance("POST", "/change-state", json!({"cancelActivityIds": cancel, "startActivityIds": start}))
}
