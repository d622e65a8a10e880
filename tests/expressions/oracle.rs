//! The client of `tests/flowable`'s `Oracle`, which puts a batch of cases to Flowable's own classes.

use std::collections::BTreeMap;

use flowshift_engine::time::TimeZone;
use flowshift_engine::value::{Json, Order, Value};
use flowshift_engine::{Dialect, Error};
use flowshift_harness::{Client, Flowable, Version, models, unique};
use flowshift_runtime::calls::typed;

use crate::scope::Variables;

pub struct Oracle {
    client: Client,
    definition: String,
    pub version: Version,
    pub dialect: Dialect,
    /// The JVM's.
    pub zone: TimeZone,
}

#[derive(Debug, PartialEq)]
pub enum Outcome {
    /// With each variable that changed. `None` stands for a removed one.
    Value(Json, BTreeMap<String, Option<Json>>),
    Failed(Cause),
    /// The engine does not guess.
    Refused(Cause),
    /// An object that is not one of Flowable's variable types.
    Foreign(Json),
}

/// Shown, and never compared.
#[derive(Debug)]
pub struct Cause(pub String);

impl PartialEq for Cause {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Oracle {
    pub async fn connect(version: Version) -> Self {
        let client = Flowable::shared(version).await.client();
        let definition = unique("oracle");
        let elements =
            format!(r#"<startEvent id="start"/><receiveTask id="wait"/>{}"#, models::chain(&["start", "wait"]));
        client.deploy("oracle.bpmn20.xml", models::process(&definition, &elements)).await.expect(201);
        let zone = TimeZone::get(&client.get("/flowable-rest/oracle/zone").await.expect(200).text()).unwrap();
        Self { client, definition, version, dialect: Dialect::nearest(&version.to_string()).unwrap(), zone }
    }

    pub async fn ask(&self, variables: &Variables, cases: Vec<Json>) -> Vec<Outcome> {
        let variables = variables.iter().map(|(name, value)| (name.as_str(), wire(value))).collect();
        let batch =
            [("definition", self.definition.as_str().into()), ("variables", variables), ("cases", cases.into())];
        let reply = self.client.post("/flowable-rest/oracle", Json::from_iter(batch)).await.expect(200);
        let body = reply.text();
        // One by one, because an answer with half of a surrogate pair cannot be read. The engine refuses such a case.
        let answers: Vec<&serde_json::value::RawValue> = serde_json::from_str(&body).unwrap();
        answers
            .iter()
            .map(|answer| Json::parse(answer.get().as_bytes()).map_or(Outcome::Foreign(Json::Null), outcome))
            .collect()
    }
}

impl Outcome {
    pub fn of(result: Result<Value, Error>, before: &Variables, after: &Variables) -> Self {
        let names = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
        let changed = names.map(|name| (name.clone(), after.get(name).map(canonical)));
        match result {
            Ok(value) => Self::Value(canonical(&value), changed.collect()),
            Err(Error::Unsupported(cause)) => Self::Refused(Cause(cause)),
            Err(error) => Self::Failed(Cause(error.to_string())),
        }
    }
}

fn outcome(answer: Json) -> Outcome {
    if let Some(error) = answer.get("error") {
        return Outcome::Failed(Cause(error.as_str().unwrap().to_owned()));
    }
    let read = |json: &Json| typed::read(json).ok().map(|value| canonical(&value));
    let changed = answer.get("changed").and_then(Json::as_object).unwrap().iter();
    let changed =
        changed.map(|(name, json)| Some((name.to_string(), if json.is_null() { None } else { Some(read(json)?) })));
    match read(answer.get("value").unwrap()).zip(changed.collect()) {
        Some((value, changed)) => Outcome::Value(value, changed),
        None => Outcome::Foreign(answer),
    }
}

/// JSON is compared as Flowable reads it back from its database.
fn canonical(value: &Value) -> Json {
    typed::write(value).normalized()
}

pub fn wire(value: &Value) -> Json {
    let json = typed::write(value);
    let class = match value {
        Value::Set(set) if set.order() == Order::Hashed => "hashSet",
        Value::Map(map) if map.order() == Order::Hashed => "hashMap",
        _ => return json,
    };
    Json::from_iter([("type", class.into()), ("value", json.get("value").unwrap().clone())])
}
