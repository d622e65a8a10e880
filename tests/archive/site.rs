//! A gateway with a varied history, which moves only when a test says so.

use std::sync::Arc;
use std::time::Duration;

use flowshift_harness::models::{chain, process};
use flowshift_harness::{Client, Gateway, GatewayBuilder, Invocation, Redis, Scratch, flowshift};
use flowshift_runtime::archive::{Archive, Archiving, Housekeeping};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::{Value, json};

pub const AT_ONCE: Housekeeping = Housekeeping { archive_after: Duration::ZERO, retention: None };

pub const LISTS: [&str; 5] = [
    "history/historic-process-instances",
    "history/historic-task-instances",
    "history/historic-activity-instances",
    "history/historic-variable-instances",
    "history/historic-detail",
];

pub struct Site {
    pub gateway: Gateway,
    pub client: Client,
    pub redis: Redis,
    pub archive: String,
    pub scratch: Scratch,
}

impl Site {
    /// With no address, the archive is a SQLite file.
    pub async fn start(archive: Option<String>) -> Self {
        let (redis, scratch) = (Redis::start().await, Scratch::new("archive"));
        let archive = archive.unwrap_or_else(|| format!("sqlite:{}", scratch.file("archive.db")));
        let gateway = settings(&redis).args(["--archive", &archive]).start().await;
        let client = gateway.client();
        for tenant in ["", "acme"] {
            for (key, elements) in models() {
                let deploy = client.request("POST", "repository/deployments");
                let model = process(key, &elements);
                deploy.multipart(&[("tenantId", tenant)], "model.bpmn", model.as_bytes()).send().await.expect(201);
            }
        }
        Self { gateway, client, redis, archive, scratch }
    }

    pub async fn runtime(&self) -> Runtime {
        open(&self.redis, &self.archive).await
    }

    /// Moves all that has ended, and counts the trees.
    pub async fn archive_all(&self) -> usize {
        self.runtime().await.tidy(AT_ONCE).await.unwrap().archived
    }

    pub async fn trees_in_redis(&self) -> usize {
        self.redis.cli(&["KEYS", "flow:*:journal:*"]).await.split_whitespace().count()
    }

    pub fn command(&self, name: &str) -> Invocation {
        flowshift([name, "--redis", &self.redis.url(), "--archive", &self.archive])
    }

    pub async fn total(&self, list: &str) -> u64 {
        self.client.get(list).await.expect(200).json()["total"].as_u64().unwrap()
    }

    pub async fn begin(&self, body: Value) -> String {
        self.client.post("runtime/process-instances", body).await.expect(201).id()
    }

    /// An order with a comment, and the instance that it calls.
    pub async fn finished_order(&self, tenant: &str) -> String {
        let variables = json!([{"name": "clerk", "value": "mia"}]);
        let order =
            self.begin(json!({"processDefinitionKey": "order", "tenantId": tenant, "variables": variables})).await;
        self.client.post(&format!("{}/{order}/comments", LISTS[0]), json!({"message": "urgent"})).await.expect(201);
        self.complete_tasks().await;
        order
    }

    pub async fn complete_tasks(&self) {
        while let Some(task) = self.client.get("runtime/tasks").await.rows().pop() {
            self.client.post(&task_path(&task), json!({"action": "complete"})).await.expect(200);
        }
    }

    /// Finished, cancelled and running trees of two tenants, and tasks that stand alone.
    pub async fn fill(&self, rng: &mut fastrand::Rng, trees: usize) {
        let long = "ü".repeat(100);
        let texts = ["a", "B", "a b", "ab ", "Ab", "é", "100%", "it's", &format!("{long}z"), &format!("{long}a")];
        for _ in 0..trees {
            let mut text = || *rng.choice(&texts).unwrap();
            let (key, name, note) = (text(), text(), text());
            if rng.u8(..8) == 0 {
                self.client
                    .post("runtime/tasks", json!({"name": name, "description": note, "owner": key}))
                    .await
                    .expect(201);
            } else {
                let variables = [
                    ("clerk", json!(rng.choice(["mia", "finn"]))),
                    ("note", json!(note)),
                    ("amount", [json!(7), json!("7"), json!(7.5), json!(true), json!(null)][rng.usize(..5)].clone()),
                ];
                let start = json!({
                    "processDefinitionKey": rng.choice(["order", "check", "quick"]),
                    "tenantId": rng.choice(["", "acme"]),
                    "businessKey": rng.bool().then_some(key),
                    "name": rng.bool().then_some(name),
                    "variables": variables.map(|(name, value)| json!({"name": name, "value": value})),
                });
                let instance = self.begin(start).await;
                if rng.u8(..6) == 0 {
                    self.client.delete(&format!("runtime/process-instances/{instance}?deleteReason=late")).await;
                }
            }
            // Instances end in another order than they began.
            for task in self.client.get(&format!("runtime/tasks?start={}&size=2", rng.u8(..5))).await.rows() {
                if rng.u8(..4) == 0 {
                    let change = json!({"priority": rng.u8(..3), "dueDate": "2030-01-01T00:00:00Z", "category": note});
                    self.client.put(&task_path(&task), change).await.expect(200);
                }
                self.client.post(&task_path(&task), json!({"action": "complete"})).await.expect(200);
            }
        }
    }

    /// Every row of every history list, as clients get them.
    pub async fn history(&self) -> Vec<Value> {
        let mut pages = Vec::new();
        for list in LISTS {
            pages.push(
                self.client.get(&format!("{list}?size=10000&includeProcessVariables=true")).await.expect(200).json(),
            );
        }
        pages
    }
}

pub fn settings(redis: &Redis) -> GatewayBuilder {
    Gateway::builder().standalone().redis(redis).args(["--history-level", "full"])
}

pub async fn open(redis: &Redis, archive: &str) -> Runtime {
    let store = RedisStore::open(&redis.url(), Durability::Strict, None).await.unwrap();
    let archiving = Archiving::Given(Arc::new(Archive::at(archive).unwrap()));
    Runtime::open(Arc::new(store), Surroundings { archiving, ..Surroundings::default() }).await.unwrap()
}

fn task_path(task: &Value) -> String {
    format!("runtime/tasks/{}", task["id"].as_str().unwrap())
}

fn models() -> [(&'static str, String); 3] {
    let between = |elements: &str, path: &[&str]| {
        format!(
            r#"<startEvent id="start"/>{elements}<endEvent id="end"/>{}"#,
            chain(&[&["start"], path, &["end"]].concat())
        )
    };
    let order = r#"<userTask id="approve" name="Approve" flowable:assignee="${clerk}"/>
                   <callActivity id="call" calledElement="check" flowable:inheritVariables="true"/>"#;
    let check = r#"<userTask id="look" flowable:candidateGroups="audit" flowable:candidateUsers="olga"/>"#;
    [("check", between(check, &["look"])), ("order", between(order, &["approve", "call"])), ("quick", between("", &[]))]
}
