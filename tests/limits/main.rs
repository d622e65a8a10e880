//! The real binary under a memory cap: at each limit, and under more load than it can carry.

mod overload;
mod sizes;

use flowshift_harness::{Client, Gateway, GatewayBuilder, Redis, Reply, models, unique};
use serde_json::json;

const MIB: usize = 1 << 20;
/// For `ulimit`: 1 GiB of data. Past it an allocation fails, and the process aborts.
const MEMORY_CAP: &str = "-d 1048576";

const INSTANCES: &str = "runtime/process-instances";

struct Capped {
    gateway: Gateway,
    client: Client,
    redis: Redis,
}

impl Capped {
    async fn start(flags: &[&str]) -> Self {
        Self::start_as(Gateway::builder().args(flags)).await
    }

    async fn start_as(settings: GatewayBuilder) -> Self {
        let redis = Redis::start().await;
        let gateway = settings.standalone().redis(&redis).ulimit(MEMORY_CAP).start().await;
        Self { client: gateway.client(), gateway, redis }
    }

    async fn restart(&mut self, flags: &[&str]) {
        self.gateway
            .restart_as(Gateway::builder().standalone().redis(&self.redis).ulimit(MEMORY_CAP).args(flags))
            .await;
        self.client = self.gateway.client();
    }

    /// Deploys a process that waits after `element`, whose id is `x`, and returns its key.
    async fn deploy(&self, element: &str) -> String {
        let key = unique("limit");
        self.try_deploy(&key, element).await.expect(201);
        key
    }

    async fn try_deploy(&self, key: &str, element: &str) -> Reply {
        self.client.deploy("limit.bpmn20.xml", model(key, element)).await
    }

    async fn start_instance(&self, key: &str) -> Reply {
        self.client.post(INSTANCES, json!({"processDefinitionKey": key})).await
    }

    /// `value` is JSON text.
    async fn start_with(&self, key: &str, kind: &str, value: &str) -> Reply {
        self.client.post(INSTANCES, start_body(key, kind, value)).await
    }

    async fn instances(&self) -> u64 {
        self.client.get(&format!("{INSTANCES}?size=0")).await.expect(200).json()["total"].as_u64().unwrap()
    }
}

const PLAIN: &str = r#"<task id="x"/>"#;

fn model(key: &str, element: &str) -> String {
    let flows = models::chain(&["start", "x", "wait"]);
    models::process(key, &format!(r#"<startEvent id="start"/>{element}<userTask id="wait"/>{flows}"#))
}

/// A task that runs `count` times.
fn repeated(count: usize, is_sequential: bool) -> String {
    format!(
        r#"<task id="x"><multiInstanceLoopCharacteristics isSequential="{is_sequential}">
             <loopCardinality>{count}</loopCardinality></multiInstanceLoopCharacteristics></task>"#
    )
}

fn start_body(key: &str, kind: &str, value: &str) -> String {
    format!(r#"{{"processDefinitionKey":"{key}","variables":[{{"name":"v","type":"{kind}","value":{value}}}]}}"#)
}

fn text_of(length: usize) -> String {
    format!("\"{}\"", "x".repeat(length))
}
