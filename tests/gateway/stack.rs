//! A gateway with its Redis and its upstream, and the calls that most tests make.

use flowshift_harness::{Client, Flowable, Gateway, GatewayBuilder, Redis, Reply, Version, eventually, unique};
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

pub const INSTANCES: &str = "runtime/process-instances";

pub struct Stack {
    pub gateway: Gateway,
    pub redis: Redis,
    pub flowable: Flowable,
    /// Calls the gateway.
    pub client: Client,
    /// Calls Flowable, behind the gateway's back.
    pub direct: Client,
}

impl Stack {
    pub async fn start() -> Self {
        Self::on(Version::V7).await
    }

    pub async fn on(version: Version) -> Self {
        let flowable = Flowable::shared(version).await;
        Self::assemble(Gateway::builder().upstream(flowable.url()), flowable).await
    }

    /// With these flags of `serve`.
    pub async fn with(flags: &[&str]) -> Self {
        let flowable = Flowable::shared(Version::V7).await;
        Self::assemble(Gateway::builder().upstream(flowable.url()).args(flags), flowable).await
    }

    pub async fn assemble(gateway: GatewayBuilder, flowable: Flowable) -> Self {
        let redis = Redis::start().await;
        let gateway = gateway.redis(&redis).start().await;
        Self { client: gateway.client(), direct: flowable.client(), gateway, redis, flowable }
    }

    /// A second gateway on the same Redis.
    pub async fn replica(&self) -> Gateway {
        let replica = Gateway::start(&self.flowable, &self.redis).await;
        introduce(&replica.client()).await;
        replica
    }

    async fn route(&self, key: &str, percent: u8) {
        self.gateway.route(key, percent).await;
        introduce(&self.client).await;
    }

    /// Deploys a model under a new key, and routes `percent` of its starts natively.
    pub async fn deploy(&self, model: impl FnOnce(&str) -> String, percent: u8) -> String {
        let key = deploy(&self.client, model).await;
        if percent > 0 {
            self.route(&key, percent).await;
        }
        key
    }

    /// Deploys a model, and starts an instance of it on Flowable and then one natively.
    pub async fn one_on_each(&self, model: impl FnOnce(&str) -> String) -> Pair {
        let key = self.deploy(model, 0).await;
        let on_flowable = start(&self.client, &key).await;
        self.route(&key, 100).await;
        let native = start(&self.client, &key).await;
        assert_eq!([on_flowable.engine(), native.engine()], ["flowable", "light"]);
        Pair { key, on_flowable: on_flowable.id(), native: native.id() }
    }

    /// Creates a user in Flowable, and returns the name.
    pub async fn user(&self, password: &str) -> String {
        let user = unique("user");
        self.direct.post("identity/users", json!({"id": user, "password": password})).await.expect(201);
        user
    }
}

/// Has a gateway that owns instances check the client's login. If a busy Flowable is too slow over the first check,
/// the request is refused, or starts on Flowable. Later ones fall back on the first.
async fn introduce(client: &Client) {
    let list = "runtime/tasks?processDefinitionKey=none";
    eventually("the login to be checked", async || client.answers(list).await.then_some(())).await;
}

pub struct Pair {
    pub key: String,
    pub on_flowable: String,
    pub native: String,
}

pub async fn deploy(client: &Client, model: impl FnOnce(&str) -> String) -> String {
    let key = unique("gateway");
    client.deploy("model.bpmn20.xml", model(&key)).await.expect(201);
    key
}

/// A start that suits both sample models, and takes their longer paths.
pub fn start_body(key: &str) -> Value {
    json!({"processDefinitionKey": key, "variables": [
        {"name": "employee", "value": "ann"}, {"name": "days", "value": 5}, {"name": "amount", "value": 250},
    ]})
}

pub async fn start(client: &Client, key: &str) -> Reply {
    client.post(INSTANCES, start_body(key)).await.expect(201)
}

pub async fn tasks(client: &Client, instance: &str) -> Vec<Value> {
    client.get(&format!("runtime/tasks?processInstanceId={instance}&size=100")).await.expect(200).rows()
}

/// The path of an instance's one open task.
pub async fn only_task(client: &Client, instance: &str) -> String {
    let tasks = tasks(client, instance).await;
    assert_eq!(tasks.len(), 1, "{tasks:?}");
    task_path(&tasks[0])
}

pub fn task_path(task: &Value) -> String {
    format!("runtime/tasks/{}", text(&task["id"]))
}

pub async fn complete(client: &Client, task: &str) -> Reply {
    client.post(task, json!({"action": "complete"})).await
}

/// Completes tasks until the instance has ended, and returns their keys.
pub async fn finish(client: &Client, instance: &str) -> Vec<String> {
    let mut keys = Vec::new();
    while let Some(task) = tasks(client, instance).await.first() {
        complete(client, &task_path(task)).await.expect(200);
        keys.push(text(&task["taskDefinitionKey"]).to_owned());
    }
    client.get(&format!("{INSTANCES}/{instance}")).await.expect(404);
    keys
}

pub async fn total(client: &Client, list: &str) -> usize {
    client.get(list).await.expect(200).json()["total"].as_u64().expect("a total") as usize
}

/// Starts instances until `engine` takes one.
pub async fn until_started_on(engine: &str, client: &Client, key: &str) -> Reply {
    eventually(&format!("a start on {engine}"), async || {
        Some(start(client, key).await).filter(|it| it.engine() == engine)
    })
    .await
}

/// Runs `count` jobs, eight at a time.
pub async fn many<T>(count: usize, job: impl AsyncFn(usize) -> T) -> Vec<T> {
    stream::iter(0..count).map(|number| job(number)).buffered(8).collect().await
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn column(rows: &[Value], field: &str) -> Vec<Value> {
    rows.iter().map(|row| row[field].clone()).collect()
}
