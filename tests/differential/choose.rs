//! Chooses the next step at random: mostly one that moves the instance on, sometimes one that disturbs it or must fail.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::case::Case;
use crate::state::{Kind, Row, State};
use crate::step::{Call, Step, Target};

const TASK: &str = "runtime/tasks/{id}";
const INSTANCE: &str = "runtime/process-instances/{id}";

pub struct Chooser<'c> {
    case: &'c Case,
    random: Rng,
    starts: u32,
    /// A walk sends one asynchronous signal at most: for a second, Flowable would keep a job that does nothing.
    has_queued_signal: bool,
    has_conditions: bool,
    migrates: bool,
    /// The share of steps that disturb. Some walks have none, so that they get far.
    disturbance: u32,
}

impl<'c> Chooser<'c> {
    pub fn new(case: &'c Case, seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let has_conditions = case.files.iter().any(|file| String::from_utf8_lossy(file).contains("conditionalEvent"));
        Self {
            case,
            has_conditions,
            migrates: crate::number("MIGRATIONS", 0) > 0,
            starts: 0,
            has_queued_signal: false,
            disturbance: random.choice([0, 10, 25, 40]).unwrap(),
            random,
        }
    }

    /// `None` when there is nothing left to try.
    pub fn next(&mut self, state: &State) -> Option<Step> {
        let is_running = state.of_kind(Kind::Instance).next().is_some();
        if is_running && self.migrates && self.chance(25) {
            return self.migration(state).map(Step::One);
        }
        if is_running && self.chance(self.disturbance) {
            match self.disturb(state) {
                Some(call) => return Some(Step::One(call)),
                None if !self.has_queued_signal => return Some(Step::Again),
                None => {}
            }
        }
        let tasks: Vec<_> = state.of_kind(Kind::Task).take(4).collect();
        if tasks.len() > 1 && self.chance(12) {
            return Some(Step::Together(tasks.into_iter().map(|task| self.complete(task, state)).collect()));
        }
        if !is_running && self.starts >= 2 {
            return None;
        }
        let moves: Vec<_> = state.rows.iter().filter_map(|row| self.advance(row, state)).collect();
        if !is_running {
            let start = self.start();
            return Some(Step::One(self.random.choice(moves).filter(|_| self.random.bool()).unwrap_or(start)));
        }
        self.random.choice(moves).map(Step::One)
    }

    fn start(&mut self) -> Call {
        self.starts += 1;
        let variables = self.variables(100);
        let key = format!("start{}", self.starts);
        let body = json!({ "processDefinitionKey": self.case.key, "businessKey": key, "variables": variables });
        plain("POST", "runtime/process-instances", body)
    }

    /// What the row waits for.
    fn advance(&mut self, row: &Row, state: &State) -> Option<Call> {
        let on = |method, path: &str, body| Some(aimed(method, path, row, state, body));
        let name = row.field("eventName");
        match row.kind {
            Kind::Instance if row.json["suspended"] == true => on("PUT", INSTANCE, json!({ "action": "activate" })),
            Kind::Instance if self.has_conditions => {
                on("POST", "runtime/process-instances/{id}/evaluate-conditions", Value::Null)
            }
            Kind::Task if row.field("delegationState") == "pending" => on("POST", TASK, json!({ "action": "resolve" })),
            Kind::Task => Some(self.complete(row, state)),
            Kind::Execution if self.case.triggerable.iter().any(|id| id == row.element()) => {
                on("PUT", "runtime/executions/{id}", json!({ "action": "trigger", "variables": self.variables(10) }))
            }
            Kind::Job => on("POST", "management/jobs/{id}", json!({ "action": "execute" })),
            // Flowable would run a start timer's job as the caller, where its executor has no user.
            Kind::Timer if row.json["executionId"].is_null() => None,
            Kind::Timer if self.chance(60) => on("POST", "management/timer-jobs/{id}", json!({ "action": "move" })),
            Kind::DeadLetter => on("POST", "management/deadletter-jobs/{id}", json!({ "action": "move" })),
            Kind::ExternalJob if row.json["lockOwner"].is_null() => {
                let topic = self.random.choice(&self.case.topics)?;
                Some(plain(
                    "POST",
                    "external:acquire/jobs",
                    json!({ "topic": topic, "lockDuration": "PT1H", "workerId": "w" }),
                ))
            }
            Kind::ExternalJob => {
                let outcome = self.pick(&["complete", "complete", "complete", "fail", "bpmnError"]);
                let (worker, code) = (self.pick(&["w", "w", "w", "w", "stranger"]), self.pick(&["E1", "e2", "other"]));
                let body = json!({ "workerId": worker, "errorCode": code, "variables": self.variables(10) });
                on("POST", &format!("external:acquire/jobs/{{id}}/{outcome}"), body)
            }
            Kind::Subscription => {
                let is_start = row.json["executionId"].is_null();
                let variables = self.variables(if is_start { 100 } else { 10 });
                match row.field("eventType") {
                    "message" if is_start => {
                        self.starts += 1;
                        let body = json!({ "message": name, "businessKey": format!("message{}", self.starts), "variables": variables });
                        self.chance(30).then(|| plain("POST", "runtime/process-instances", body))
                    }
                    "signal" if is_start || self.chance(40) => {
                        Some(plain("POST", "runtime/signals", json!({ "signalName": name, "variables": variables })))
                    }
                    kind => {
                        let body = json!({ "action": format!("{kind}EventReceived"), format!("{kind}Name"): name, "variables": variables });
                        on("PUT", "runtime/executions/{executionId}", body)
                    }
                }
            }
            _ => None,
        }
    }

    fn complete(&mut self, task: &Row, state: &State) -> Call {
        aimed("POST", TASK, task, state, json!({ "action": "complete", "variables": self.variables(15) }))
    }

    fn disturb(&mut self, state: &State) -> Option<Call> {
        let rows: Vec<_> = state.rows.iter().filter(|row| row.kind != Kind::Other).collect();
        let row = self.random.choice(rows).filter(|_| self.random.u32(..10) > 0)?;
        let user = self.pick(&[Some("ann"), Some("bob"), None]);
        let (method, path, body) = match (row.kind, self.random.u32(..8)) {
            (Kind::Instance, 0) => ("DELETE", "runtime/process-instances/{id}?deleteReason=withdrawn", Value::Null),
            (Kind::Instance, 1 | 2) => {
                ("PUT", INSTANCE, json!({ "action": self.pick(&["suspend", "suspend", "activate"]) }))
            }
            (Kind::Instance, 3) => return Some(self.start()),
            (Kind::Instance, 4) => ("PUT", "runtime/process-instances/{id}/variables", self.variables(40)),
            (Kind::Instance, _) => ("POST", "runtime/process-instances/{id}/change-state", self.move_back(row, state)?),
            (Kind::Task, 0..=2) => ("POST", TASK, json!({ "action": "claim", "assignee": user })),
            (Kind::Task, 3) => {
                ("POST", TASK, json!({ "action": self.pick(&["delegate", "resolve"]), "assignee": user }))
            }
            (Kind::Task, 4) => ("PUT", TASK, json!({ "assignee": user, "priority": 9 })),
            (Kind::Task, 5) => ("POST", "runtime/tasks/{id}/variables", self.variables(30)),
            (Kind::Task, 6) => {
                ("POST", "runtime/tasks/{id}/identitylinks", json!({ "user": user, "type": "candidate" }))
            }
            (Kind::Task, _) if self.chance(70) => ("GET", "form/form-data?taskId={id}", Value::Null),
            (Kind::Task, _) => ("DELETE", TASK, Value::Null),
            (Kind::Execution, 0) => (
                "PUT",
                "runtime/executions/{id}",
                json!({ "action": "messageEventReceived", "messageName": "message1" }),
            ),
            (Kind::Execution, 1) => {
                ("PUT", "runtime/executions/{id}", json!({ "action": "signalEventReceived", "signalName": "signal1" }))
            }
            (Kind::Execution, 2 | 3) => ("PUT", "runtime/executions/{id}/variables", self.variables(30)),
            (Kind::Execution, 4) => ("GET", "runtime/executions/{id}/activities", Value::Null),
            (Kind::Timer, 0 | 1) => ("DELETE", "management/timer-jobs/{id}", Value::Null),
            (Kind::Job, 0) => ("DELETE", "management/jobs/{id}", Value::Null),
            (Kind::Subscription, 0..=2)
                if row.field("eventType") == "signal"
                    && row.json["executionId"].is_string()
                    && !self.has_queued_signal =>
            {
                self.has_queued_signal = true;
                return Some(plain(
                    "POST",
                    "runtime/signals",
                    json!({ "signalName": row.field("eventName"), "async": true }),
                ));
            }
            _ => return self.advance(row, state),
        };
        Some(aimed(method, path, row, state, body))
    }

    /// Sends a task of this instance to another step.
    fn move_back(&mut self, instance: &Row, state: &State) -> Option<Value> {
        let tasks = state.of_kind(Kind::Task).filter(|task| task.json["processInstanceId"] == instance.json["id"]);
        let from = self.random.choice(tasks.collect::<Vec<_>>())?.element();
        Some(
            json!({ "cancelActivityIds": [from], "startActivityIds": [self.random.choice(self.case.activities.get(instance.element())?)?] }),
        )
    }

    /// Migrates an instance to the version that it is on, which moves every token as a new version would.
    fn migration(&mut self, state: &State) -> Option<Call> {
        let instance = self.random.choice(state.of_kind(Kind::Instance).collect::<Vec<_>>())?;
        let mappings = self.move_back(instance, state).filter(|_| self.chance(30)).map(|change| {
            let (from, to) = (&change["cancelActivityIds"][0], &change["startActivityIds"][0]);
            json!({ "fromActivityId": from, "toActivityIds": [from, to] })
        });
        let body = json!({
            "toProcessDefinitionKey": instance.element(),
            "toProcessDefinitionVersion": 1,
            "activityMappings": Vec::from_iter(mappings),
        });
        Some(aimed("POST", "runtime/process-instances/{id}/migrate", instance, state, body))
    }

    /// Each of the model's variables with this chance.
    fn variables(&mut self, percent: u32) -> Value {
        let mut chosen = Vec::new();
        for (name, values) in &self.case.variables {
            if self.chance(percent) && (values.len() > 1 || percent == 100) {
                let value = &values[self.random.usize(..values.len())];
                let mut variable = json!({ "name": name, "value": value });
                if value.is_array() || value.is_object() {
                    variable["type"] = "json".into();
                }
                chosen.push(variable);
            }
        }
        chosen.into()
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }
}

fn plain(method: &'static str, path: &str, body: Value) -> Call {
    Call { method, path: path.into(), target: None, body }
}

fn aimed(method: &'static str, path: &str, row: &Row, state: &State, body: Value) -> Call {
    Call { target: Some(Target::of(row, state)), ..plain(method, path, body) }
}
