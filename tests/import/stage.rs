//! A Flowable with a gateway in front, and the commands that an operator runs against them.

use std::sync::Arc;

use flowshift_harness::{Client, Flowable, Gateway, Invocation, Redis, Version, eventually, flowshift, models, unique};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::{Value, json};

pub struct Stage {
    pub gateway: Gateway,
    pub redis: Redis,
    pub flowable: Flowable,
    pub zone: &'static str,
    /// Through the gateway.
    pub client: Client,
    /// Behind the gateway's back.
    pub direct: Client,
}

impl Stage {
    pub async fn shared(version: Version) -> Self {
        Self::around(Flowable::shared(version).await, "UTC").await
    }

    pub async fn around(flowable: Flowable, zone: &'static str) -> Self {
        let redis = Redis::start().await;
        let gateway = Gateway::builder().upstream(flowable.url()).redis(&redis).args(["--no-shadow"]).start().await;
        Self { client: gateway.client(), direct: flowable.client(), gateway, redis, flowable, zone }
    }

    /// Deploys a process with these elements under a key of its own, and gives the key. The messages `ask` and
    /// `tell` are declared.
    pub async fn deploy(&self, elements: &str) -> String {
        let key = unique("import");
        let messages = r#"<message id="ask" name="ask"/><message id="tell" name="tell"/><process "#;
        let model = models::process(&key, elements).replace("<process ", messages);
        self.client.deploy(&format!("{key}.bpmn20.xml"), model).await.expect(201);
        key
    }

    /// `variables` is a JSON array, as text where the spelling of a number matters.
    pub async fn start(&self, key: &str, variables: impl ToString) -> String {
        let body = format!(
            r#"{{"processDefinitionKey":"{key}","businessKey":"order 7","variables":{}}}"#,
            variables.to_string()
        );
        self.client.post("runtime/process-instances", body).await.expect(201).id()
    }

    /// `flowshift import` with its addresses, and neither a scope nor `--force`.
    pub fn importer(&self) -> Invocation {
        self.importer_from(self.flowable.sql_url(), self.zone)
    }

    pub fn importer_from(&self, database: &str, zone: &str) -> Invocation {
        self.command("import").args(["--from", database, "--timezone", zone])
    }

    /// Moves a definition's instances, and gives the report of a run that ends with `status`.
    pub async fn import(&self, key: &str, status: i32) -> Value {
        report(self.importer().args(["--definition", key, "--force"]), status).await
    }

    pub async fn rollback(&self, key: &str, status: i32) -> Value {
        report(self.command("rollback").args(["--definition", key]), status).await
    }

    pub fn command(&self, name: &str) -> Invocation {
        // The importer's own zone must not matter.
        let command = flowshift([name, "--upstream", self.flowable.url(), "--redis", &self.redis.url()]);
        command.with_upstream_login().env("TZ", "Pacific/Chatham")
    }

    /// The store, as the gateway sees it.
    pub async fn runtime(&self) -> Runtime {
        let store = RedisStore::open(&self.redis.url(), Durability::Strict, None).await.unwrap();
        Runtime::open(Arc::new(store), Surroundings::default()).await.unwrap()
    }

    /// The open tasks of an instance, by name.
    pub async fn tasks(&self, instance: &str) -> Vec<Value> {
        self.rows(&format!("runtime/tasks?processInstanceId={instance}&sort=name")).await
    }

    pub async fn open(&self, instance: &str) -> Vec<String> {
        let mut keys: Vec<_> = self.tasks(instance).await.iter().map(|task| text(task, "taskDefinitionKey")).collect();
        keys.sort();
        keys
    }

    pub async fn task(&self, instance: &str, key: &str) -> String {
        let task = self.tasks(instance).await.into_iter().find(|task| task["taskDefinitionKey"] == key);
        text(&task.unwrap_or_else(|| panic!("{instance} has no task {key}")), "id")
    }

    pub async fn complete(&self, instance: &str, key: &str) {
        let task = self.task(instance, key).await;
        self.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);
    }

    /// Fires a timer now, and waits until it has run.
    pub async fn fire(&self, timer: &Value) {
        self.client
            .post(&format!("management/timer-jobs/{}", text(timer, "id")), json!({"action": "move"}))
            .await
            .expect(204);
        self.settle(&text(timer, "processInstanceId")).await;
    }

    pub async fn settle(&self, instance: &str) {
        let jobs = format!("management/jobs?processInstanceId={instance}");
        eventually("the jobs to run", async || self.rows(&jobs).await.is_empty().then_some(())).await;
    }

    pub async fn rows(&self, list: &str) -> Vec<Value> {
        self.client.get(&format!("{list}&size=1000")).await.expect(200).rows()
    }

    /// The engine that answers for a running instance.
    pub async fn owner(&self, instance: &str) -> String {
        self.client.get(&format!("runtime/process-instances/{instance}")).await.expect(200).engine().to_owned()
    }

    pub async fn is_suspended_on_flowable(&self, instance: &str) -> bool {
        self.direct.get(&format!("runtime/process-instances/{instance}")).await.expect(200).json()["suspended"] == true
    }
}

pub async fn report(command: Invocation, status: i32) -> Value {
    command.args(["--json"]).run().await.expect(status).json()
}

/// The reason that a report's list gives for an id.
pub fn reason(findings: &Value, id: &str) -> String {
    let finding = findings.as_array().into_iter().flatten().find(|finding| finding["id"] == id);
    text(finding.unwrap_or_else(|| panic!("{id} is not among {findings:#}")), "reason")
}

pub fn text(row: &Value, field: &str) -> String {
    row[field].as_str().unwrap_or_else(|| panic!("{row} has no {field}")).to_owned()
}
