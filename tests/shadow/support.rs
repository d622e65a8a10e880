//! A client that plays flows, and a reader of reports.

use std::ops::Deref;

use flowshift_harness::{Client, Flowable, Gateway, GatewayBuilder, eventually, unique};
use serde_json::{Value, json};

/// A running instance, as one client sees it.
#[derive(Clone)]
pub struct Instance {
    pub client: Client,
    pub id: String,
}

pub fn gateway(flowable: &Flowable) -> GatewayBuilder {
    Gateway::builder().upstream(flowable.url())
}

/// Deploys the model that `model` makes for a new key, and returns the key.
pub async fn deploy(flowable: &Flowable, model: impl Fn(&str) -> String) -> String {
    let key = unique("shadow");
    flowable.client().deploy(&format!("{key}.bpmn20.xml"), model(&key)).await.expect(201);
    key
}

/// `{"days": 5}` as a list of REST variables. A value may also be given in full, as `{"type": …, "value": …}`.
pub fn variables(values: &Value) -> Value {
    let variable = |(name, value): (&String, &Value)| match value.get("value") {
        Some(inner) => json!({"name": name, "type": value["type"], "value": inner, "scope": value["scope"]}),
        None => json!({"name": name, "value": value}),
    };
    values.as_object().into_iter().flatten().map(variable).collect()
}

pub fn decimal(digits: &str) -> Value {
    json!({"type": "bigDecimal", "value": digits})
}

impl Instance {
    pub async fn start(client: &Client, key: &str, values: Value) -> Self {
        let start = json!({"processDefinitionKey": key, "variables": variables(&values)});
        Self { client: client.clone(), id: client.post("runtime/process-instances", start).await.expect(201).id() }
    }

    /// The same instance, reached another way.
    pub fn through(&self, client: &Client) -> Self {
        Self { client: client.clone(), id: self.id.clone() }
    }

    /// Waits for a row of one of the instance's lists whose `field` is `element`, and gives its id.
    pub async fn row(&self, list: &str, field: &str, element: &str) -> String {
        eventually(&format!("{element} in {list} of {}", self.id), async || {
            let rows =
                self.client.get(&format!("{list}?processInstanceId={}&size=100", self.id)).await.expect(200).rows();
            rows.iter().find(|row| row[field] == element).and_then(|row| Some(row["id"].as_str()?.to_owned()))
        })
        .await
    }

    pub async fn task(&self, element: &str) -> String {
        self.row("runtime/tasks", "taskDefinitionKey", element).await
    }

    pub async fn claim(&self, element: &str, user: &str) {
        let path = format!("runtime/tasks/{}", self.task(element).await);
        self.client.post(&path, json!({"action": "claim", "assignee": user})).await.expect(200);
    }

    /// Tries again after a lost race for a lock, as Flowable's clients must.
    pub async fn complete(&self, element: &str, values: Value) {
        let path = format!("runtime/tasks/{}", self.task(element).await);
        let body = json!({"action": "complete", "variables": variables(&values)});
        eventually(&format!("the completion of {element}"), async || {
            let reply = self.client.post(&path, &body).await;
            (reply.status != 500
                || !reply.text().contains("concurrently") && !reply.text().contains("Error updating database"))
            .then(|| reply.expect(200))
        })
        .await;
    }

    pub async fn pass(&self, elements: &[&str]) {
        for element in elements {
            self.complete(element, json!({})).await;
        }
    }
}

/// What `report --json` or `replay --json` printed.
pub struct Report(pub Value);

impl Report {
    /// Waits until the traffic so far has been compared.
    pub async fn of(gateway: &Gateway) -> Self {
        let output = gateway.command(["report", "--json"]).run().await;
        let report = Self(output.json());
        output.expect(i32::from(report["flows"]["diverged"] != 0));
        report
    }

    /// The latest version of a key that has evidence.
    pub fn on(&self, key: &str) -> Self {
        let versions = || self["definitions"].as_array().into_iter().flatten().filter(|it| it["key"] == key);
        let found = versions().rfind(|it| it["followed"] != 0).or_else(|| versions().next_back());
        Self(found.unwrap_or_else(|| panic!("the report has nothing on {key}")).clone())
    }

    /// Matched, diverged and unverified `flows`, `transitions` or `reads`.
    pub fn tally(&self, of: &str) -> [u64; 3] {
        ["matched", "diverged", "unverified"].map(|outcome| self[of][outcome].as_u64().expect("a count"))
    }

    #[track_caller]
    pub fn expect_flows(self, tally: [u64; 3]) -> Self {
        assert_eq!(self.tally("flows"), tally, "{:#}", self.0);
        self
    }

    /// The element and the field of each group of divergences.
    pub fn partings(&self) -> Vec<(&str, &str)> {
        let groups = self["divergences"].as_array().into_iter().flatten();
        groups.filter_map(|group| group["element"].as_str().zip(group["field"].as_str())).collect()
    }
}

impl Deref for Report {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}
