//! A gateway with a few logins, and short ways to drive a flow.

use argon2::password_hash::SaltString;
use argon2::{Algorithm, Argon2, Params, PasswordHasher, Version};
use flowshift_harness::{Client, Gateway, GatewayBuilder, Redis, Reply, Scratch, encode, eventually};
use serde_json::{Value, json};

pub const SECRET: &str = "a secret for tests";
/// Would reach into the keys of `acme` if it were not escaped.
pub const ODD_TENANT: &str = "acme:{p1}:*";

pub struct Site {
    pub gateway: Gateway,
    pub redis: Redis,
    pub scratch: Scratch,
}

impl Site {
    pub async fn start(arguments: &[&str]) -> Self {
        let (redis, scratch) = (Redis::start().await, Scratch::new("flows"));
        Self { gateway: settings(&redis, &scratch).args(arguments).start().await, redis, scratch }
    }

    /// A service login of no tenant.
    pub fn service(&self) -> Flows {
        Flows(self.gateway.client())
    }

    pub fn login(&self, name: &str) -> Flows {
        Flows(self.gateway.client().login(&format!("{name}:test")))
    }
}

pub fn settings(redis: &Redis, scratch: &Scratch) -> GatewayBuilder {
    let cheap = Argon2::new(Algorithm::Argon2id, Version::V0x13, Params::new(8, 1, 1, None).unwrap());
    let hash = cheap.hash_password(b"test", &SaltString::encode_b64(b"some salt").unwrap()).unwrap().to_string();
    let users = [
        ("mia", r#"groups = ["manager:sales", "finance"]"#.to_owned()),
        ("finn", r#"groups = ["finance"]"#.to_owned()),
        ("olga", String::new()),
        ("acme", "tenant = 'acme'\nservice = true".to_owned()),
        ("odd", format!("tenant = '{ODD_TENANT}'\nservice = true")),
    ];
    let users = users.map(|(name, more)| format!("[[user]]\nname = '{name}'\npassword-hash = '{hash}'\n{more}\n"));
    let file = scratch.write("flowshift.toml", users.concat());
    Gateway::builder().standalone().redis(redis).args(["--config", &file]).env("FLOWSHIFT_CALLBACK_SECRET", SECRET)
}

pub fn manual(id: &str, next: &[&str]) -> Value {
    json!({"id": id, "type": "manual", "next": next})
}

pub fn system(id: &str, action: &str, next: &[&str]) -> Value {
    json!({"id": id, "type": "system", "action": action, "next": next})
}

pub fn with(mut step: Value, more: Value) -> Value {
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

pub struct Flows(pub Client);

impl Flows {
    pub async fn post(&self, target: &str, body: impl ToString) -> Reply {
        self.0.post(&format!("/api/flow/{target}"), body).await
    }

    pub async fn post_once(&self, target: &str, key: &str, body: impl ToString) -> Reply {
        self.0.request("POST", &format!("/api/flow/{target}")).header("idempotency-key", key).json(body).send().await
    }

    pub async fn get(&self, target: &str) -> Reply {
        self.0.get(&format!("/api/flow/{target}")).await
    }

    pub async fn define(&self, id: &str, steps: &[Value]) -> Value {
        self.post("define", json!({"id": id, "steps": steps})).await.expect(201).json()
    }

    pub async fn start(&self, template: &str, variables: impl ToString) -> String {
        self.post(&format!("start?template={template}"), variables).await.expect(200).id()
    }

    pub async fn complete(&self, id: &str, step: &str, body: impl ToString) -> Reply {
        self.post(&format!("complete?flowId={}&step={step}", encode(id)), body).await
    }

    pub async fn state(&self, id: &str) -> Value {
        self.get(&format!("state?flowId={}", encode(id))).await.expect(200).json()
    }

    pub async fn until(&self, id: &str, pointer: &str, wanted: impl Into<Value>) -> Value {
        let (wanted, what) = (wanted.into(), format!("{pointer} of {id}"));
        eventually(&what, async || Some(self.state(id).await).filter(|it| it.pointer(pointer) == Some(&wanted))).await
    }
}

/// Each entry as `action step by`, without what it lacks.
pub fn trail(state: &Value) -> Vec<String> {
    let words = |entry: &Value| {
        ["action", "step", "by"].iter().filter_map(|name| entry[name].as_str()).collect::<Vec<_>>().join(" ")
    };
    state["trail"].as_array().unwrap().iter().map(words).collect()
}

#[track_caller]
pub fn refused(reply: Reply, status: u16, cause: &str) {
    let text = reply.expect(status).json()["exception"].as_str().unwrap().to_owned();
    assert!(text.contains(cause), "{cause:?} is not in {text:?}");
}
