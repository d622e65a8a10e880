//! Clients that retry until their flow is done, and remember what they were told.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::pending;
use std::time::Duration;

use flowshift_harness::{Client, Gateway, Reply, eventually, models, unique};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LAST_PAUSE: Duration = Duration::from_secs(2);

/// Two tasks, their join and a third. Then a worker must run a step and fire a timer.
fn model() -> String {
    let elements = r#"<startEvent id="start"/><parallelGateway id="fork"/><userTask id="a"/><userTask id="b"/>
        <parallelGateway id="join"/><userTask id="c"/><task id="job" flowable:async="true"/><endEvent id="end"/>
        <intermediateCatchEvent id="timer">
          <timerEventDefinition><timeDuration>PT0S</timeDuration></timerEventDefinition>
        </intermediateCatchEvent>"#;
    let flows = models::chain(&["start", "fork", "a", "join", "c", "job", "timer", "end"]);
    models::process("flow", &format!("{elements}{flows}{}", models::chain(&["fork", "b", "join"])))
}

/// What the sender of one write learned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    Done,
    /// By a 4xx, or by a 503, which promises that nothing was done.
    Refused,
    Unknown,
}

#[derive(Default)]
pub struct Clients {
    gateways: Vec<Client>,
    /// Each write carries its own token: as a start's business key, a claim's user or a completion's variable.
    pub writes: RefCell<HashMap<String, Told>>,
    /// Requests that got a success, or a refusal because another client came first.
    pub answered: Cell<u64>,
    pub failed: Cell<u64>,
    /// How many more requests are to be given up before their answer comes.
    hang_ups: Cell<u32>,
}

impl Clients {
    pub async fn new(gateways: &[Gateway; 2]) -> Self {
        gateways[0].client().deploy("flow.bpmn20.xml", model()).await.expect(201);
        gateways[0].route("flow", 99).await;
        Self { gateways: gateways.iter().map(Gateway::client).collect(), ..Self::default() }
    }

    pub async fn hang_up(&self, times: u32) {
        self.hang_ups.set(times);
        eventually("clients to hang up", async || (self.hang_ups.get() == 0).then_some(())).await;
    }

    /// A start whose outcome is unknown is left behind, as its client has no id for it.
    pub async fn run_flow(&self) {
        let start = async || {
            let token = unique("start");
            let body = json!({"processDefinitionKey": "flow", "businessKey": token});
            self.write(fastrand::usize(..2), "runtime/process-instances", token, body).await
        };
        self.finish(&patiently(start).await.expect(201).id()).await;
    }

    /// Claims and completes every open task through both gateways at once, until none is left.
    pub async fn finish(&self, instance: &str) {
        let list = format!("runtime/tasks?processInstanceId={instance}");
        let round = async || {
            let tasks = self.send(fastrand::usize(..2), "GET", &list, Value::Null).await.ok()?.expect(200).rows();
            let rivals = tasks.iter().flat_map(|task| [self.work_on(0, task), self.work_on(1, task)]);
            let outcomes = join_all(rivals).await;
            (tasks.is_empty() || outcomes.iter().any(Option::is_some)).then_some(tasks.len())
        };
        while patiently(&round).await > 0 {}
    }

    async fn work_on(&self, gateway: usize, task: &Value) -> Option<()> {
        let path = format!("runtime/tasks/{}", task["id"].as_str().unwrap());
        let (user, name) = (unique("claim"), unique("complete"));
        let claim = json!({"action": "claim", "assignee": user});
        let complete = json!({"action": "complete", "variables": [{"name": name, "value": task["taskDefinitionKey"]}]});
        for (token, body) in [(user, claim), (name, complete)] {
            let reply = self.write(gateway, &path, token, body).await?;
            assert!([200, 404, 409].contains(&reply.status), "{reply:?}");
        }
        Some(())
    }

    async fn write(&self, gateway: usize, path: &str, token: String, body: Value) -> Option<Reply> {
        let reply = self.send(gateway, "POST", path, body).await;
        let told = match &reply {
            Ok(reply) if reply.status < 300 => Told::Done,
            Ok(_) => Told::Refused,
            Err(told) => *told,
        };
        self.writes.borrow_mut().insert(token, told);
        reply.ok()
    }

    async fn send(&self, gateway: usize, method: &str, path: &str, body: Value) -> Result<Reply, Told> {
        let request = self.gateways[gateway].request(method, path);
        let request = if body.is_null() { request } else { request.json(body) };
        let hangs_up = self.hang_ups.replace(self.hang_ups.get().saturating_sub(1)) > 0;
        let impatience = async { if hangs_up { sleep(Duration::ZERO).await } else { pending().await } };
        let outcome = tokio::select! {
            biased;
            reply = request.try_send() => match reply {
                Ok(reply) if reply.status < 500 => Ok(reply),
                Ok(reply) if reply.status == 503 => Err(Told::Refused),
                _ => Err(Told::Unknown),
            },
            () = impatience => Err(Told::Unknown),
        };
        if outcome.is_ok() { &self.answered } else { &self.failed }.update(|count| count + 1);
        outcome
    }
}

async fn patiently<T>(attempt: impl AsyncFn() -> Option<T>) -> T {
    let mut pause = FIRST_PAUSE;
    loop {
        if let Some(result) = attempt().await {
            return result;
        }
        sleep(pause).await;
        pause = LAST_PAUSE.min(pause * 2);
    }
}
