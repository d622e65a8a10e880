//! A gateway without an upstream, on a Redis of its own.

use flowshift_harness::{Client, Gateway, GatewayBuilder, Redis, Reply, Scratch, models};
use serde_json::{Value, json};

pub const KEY: &str = "calls";

pub struct Site {
    pub gateway: Gateway,
    pub client: Client,
    pub redis: Redis,
    pub scratch: Scratch,
}

impl Site {
    /// Deploys a process of these elements.
    pub async fn start(elements: &str, bindings: &str, configure: impl Fn(GatewayBuilder) -> GatewayBuilder) -> Self {
        let (redis, scratch) = (Redis::start().await, Scratch::new("calls"));
        let gateway = configure(builder(&redis, &scratch, bindings)).start().await;
        let client = gateway.client();
        client.deploy("calls.bpmn20.xml", models::process(KEY, elements)).await.expect(201);
        Self { gateway, client, redis, scratch }
    }

    pub async fn begin(&self, variables: Value) -> Reply {
        let start = json!({"processDefinitionKey": KEY, "businessKey": "order-1", "variables": variables});
        self.client.post("runtime/process-instances", start).await
    }

    pub async fn tasks(&self) -> Vec<Value> {
        self.client.get("runtime/tasks?size=100").await.rows()
    }

    pub async fn instance_count(&self) -> usize {
        self.client.get("history/historic-process-instances").await.rows().len()
    }
}

pub fn builder(redis: &Redis, scratch: &Scratch, bindings: &str) -> GatewayBuilder {
    let file = scratch.join("bindings.toml");
    std::fs::write(&file, bindings).unwrap();
    Gateway::builder().standalone().redis(redis).args(["--bindings".as_ref(), file.as_os_str()])
}

/// start → the elements with these ids → the user task `after`.
pub fn line(ids: &[&str], elements: &str) -> String {
    let ids = [&["start"], ids, &["after"]].concat();
    format!(r#"<startEvent id="start"/>{elements}<userTask id="after"/>{}"#, models::chain(&ids))
}

pub fn field(name: &str, expression: &str) -> String {
    let value = format!("<flowable:expression><![CDATA[{expression}]]></flowable:expression>");
    format!(r#"<flowable:field name="{name}">{value}</flowable:field>"#)
}

pub async fn complete(client: &Client, task: &Value, variables: Value) -> Reply {
    let path = format!("runtime/tasks/{}", task["id"].as_str().unwrap());
    client.post(&path, json!({"action": "complete", "variables": variables})).await
}

/// Each variable's type and value, by name.
pub async fn variables(client: &Client, instance: &str) -> Value {
    let rows = client.get(&format!("runtime/process-instances/{instance}/variables")).await.expect(200).json();
    let entry = |row: &Value| (row["name"].as_str().unwrap().to_owned(), json!([row["type"], row["value"]]));
    Value::Object(rows.as_array().unwrap().iter().map(entry).collect())
}

#[track_caller]
pub fn assert_says(reply: &Reply, status: u16, text: &str) {
    assert!(reply.status == status && reply.text().contains(text), "{} {}", reply.status, reply.text());
}
