//! Clients that retry until their flow is done, and remember what they were told.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use flowshift_harness::{Client, Reply, models, unique};
use futures_util::future::join_all;
use serde_json::{Value, json};

/// Two tasks, their join, and a timer that a worker must fire before the instance ends.
fn model() -> String {
    let elements = r#"<startEvent id="start"/><parallelGateway id="fork"/><userTask id="a"/><userTask id="b"/>
        <parallelGateway id="join"/><userTask id="c"/><endEvent id="end"/>
        <intermediateCatchEvent id="timer">
          <timerEventDefinition><timeDuration>PT0S</timeDuration></timerEventDefinition>
        </intermediateCatchEvent>"#;
    let flows =
        [models::chain(&["start", "fork", "a", "join", "c", "timer", "end"]), models::chain(&["fork", "b", "join"])];
    models::process("flow", &format!("{elements}{}", flows.concat()))
}

/// What the sender of one write learned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    Done,
    Refused,
    Unknown,
}

pub struct Clients {
    gateways: [Client; 2],
    /// Each write carries its own token: as a start's business key, or as a completion's variable.
    pub writes: RefCell<HashMap<String, Told>>,
    pub finished: Cell<u64>,
    pub requests: Cell<u64>,
    pub unknown_outcomes: Cell<u64>,
}

impl Clients {
    pub async fn new(gateways: [Client; 2]) -> Self {
        gateways[0].deploy("flow.bpmn20.xml", model()).await.expect(201);
        let zero = Cell::default;
        Self { gateways, writes: RefCell::default(), finished: zero(), requests: zero(), unknown_outcomes: zero() }
    }

    /// Gives up on a start whose outcome is unknown, as a client without a retry would.
    pub async fn run_flow(&self) {
        let token = unique("start");
        let body = json!({"processDefinitionKey": "flow", "businessKey": token});
        if let Some(started) = self.write(fastrand::usize(..2), "runtime/process-instances", token, body).await {
            self.finish(&started.expect(201).id()).await;
            self.finished.update(|count| count + 1);
        }
    }

    /// Completes every open task through both gateways at once, until none is left.
    pub async fn finish(&self, instance: &str) {
        let list = format!("runtime/tasks?processInstanceId={instance}");
        loop {
            let Some(page) = self.send(fastrand::usize(..2), "GET", &list, Value::Null).await else { continue };
            let tasks = page.expect(200).rows();
            if tasks.is_empty() {
                return;
            }
            join_all(tasks.iter().flat_map(|task| [self.complete(0, task), self.complete(1, task)])).await;
        }
    }

    async fn complete(&self, gateway: usize, task: &Value) {
        let (token, path) = (unique("complete"), format!("runtime/tasks/{}", task["id"].as_str().unwrap()));
        let body = json!({"action": "complete", "variables": [{"name": token, "value": task["taskDefinitionKey"]}]});
        if let Some(reply) = self.write(gateway, &path, token, body).await {
            assert!([200, 404].contains(&reply.status), "{reply:?}");
        }
    }

    async fn write(&self, gateway: usize, path: &str, token: String, body: Value) -> Option<Reply> {
        let reply = self.send(gateway, "POST", path, body).await;
        let told = reply.as_ref().map_or(Told::Unknown, |it| if it.status < 300 { Told::Done } else { Told::Refused });
        self.writes.borrow_mut().insert(token, told);
        reply
    }

    /// A 5xx counts as no answer.
    async fn send(&self, gateway: usize, method: &str, path: &str, body: Value) -> Option<Reply> {
        self.requests.update(|count| count + 1);
        let request = self.gateways[gateway].request(method, path);
        let request = if body.is_null() { request } else { request.json(body) };
        let reply = request.try_send().await.ok().filter(|reply| reply.status < 500);
        if reply.is_none() {
            self.unknown_outcomes.update(|count| count + 1);
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        reply
    }
}
