//! An upstream that takes bearer tokens and cookies: a door that knows the sessions, before the real Flowable.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use flowshift_harness::{Answer, Flowable, Gateway, Mock, Received, Reply, Version, eventually, models};
use serde_json::{Value, json};

use crate::stack::{INSTANCES, Stack, deploy, only_task, start, start_body};

const COOKIE: &str = "theme=dark; SESSION=s3ss10n";

fn token(signature: &str) -> String {
    format!("Bearer e30.{}.{signature}", BASE64_URL_SAFE_NO_PAD.encode(r#"{"preferred_username":"zoë"}"#))
}

struct Site {
    stack: Stack,
    key: String,
    is_revoked: Arc<AtomicBool>,
    _door: Mock,
}

impl Site {
    async fn with(flags: &[&str]) -> Self {
        let (flowable, is_revoked) = (Flowable::shared(Version::V7).await, Arc::new(AtomicBool::new(false)));
        let (inside, revoked) = (flowable.client(), is_revoked.clone());
        let door = Mock::start_async(move |request: Received| {
            let login = request.header("authorization").unwrap_or_default();
            let has_session = login == token("signed") || request.header("cookie") == Some(COOKIE);
            let inside = match has_session && !revoked.load(Ordering::Relaxed) {
                true => Some(inside.clone()),
                false => login.starts_with("Basic ").then(|| inside.authorized(login)),
            };
            async move {
                match inside {
                    Some(inside) => request.pass_to(&inside).await,
                    None if request.header("cookie").is_some() => Answer::new(302, "").header("location", "/login"),
                    None => Answer::new(401, "").header("www-authenticate", "Bearer"),
                }
            }
        });
        let door = door.await;
        let gateway = Gateway::builder().upstream(&door.url("/flowable-rest/service")).args(flags);
        let stack = Stack::assemble(gateway, flowable).await;
        let key = deploy(&stack.direct, models::leave).await;
        stack.gateway.route(&key, 100).await;
        Self { stack, key, is_revoked, _door: door }
    }

    async fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: Value) -> Reply {
        let client = self.stack.client.anonymous();
        let request = client.request(method, path).json(body);
        headers.iter().fold(request, |request, (name, value)| request.header(name, value)).send().await
    }

    /// `login` starts and works on a native instance as zoë until it is revoked, and `forged` never does.
    async fn assert_admits(&self, login: &[(&str, &str)], forged: &[(&str, &str)], refusal: (u16, &str)) {
        let started = self.send("POST", INSTANCES, login, start_body(&self.key)).await.expect(201);
        assert_eq!((started.engine(), &started.json()["startUserId"]), ("light", &json!("zoë")));
        let task = only_task(&self.stack.client, &started.id()).await;
        let complete = |headers| self.send("POST", &task, headers, json!({"action": "complete"}));
        assert!(complete(forged).await.expect(refusal.0).header(refusal.1).is_some());
        self.send("POST", INSTANCES, forged, start_body(&self.key)).await.expect(refusal.0);
        complete(login).await.expect(200);

        let instance = format!("{INSTANCES}/{}", started.id());
        let read = async || self.send("GET", &instance, login, Value::Null).await.status;
        assert_eq!(read().await, 200);
        self.is_revoked.store(true, Ordering::Relaxed);
        eventually("the login to lapse", async || (read().await == refusal.0).then_some(())).await;
        assert!(["signed", "s3ss10n"].iter().all(|secret| !self.stack.gateway.log().contains(secret)));
    }
}

#[tokio::test]
async fn a_bearer_token_is_checked_upstream_and_its_claim_names_the_caller() {
    let site = Site::with(&["--caller-name", "claim:preferred_username"]).await;
    let (login, forged) = (token("signed"), token("forged"));
    site.assert_admits(&[("authorization", &login)], &[("authorization", &forged)], (401, "www-authenticate")).await;
}

#[tokio::test]
async fn a_cookie_is_checked_upstream_and_a_header_names_the_caller() {
    let site = Site::with(&["--caller-name", "header:x-user"]).await;
    let [login, forged] = [COOKIE, "SESSION=guess"].map(|cookie| [("cookie", cookie), ("x-user", "zoë")]);
    site.assert_admits(&login, &forged, (302, "location")).await;
}

#[tokio::test]
async fn a_caller_with_no_name_starts_on_flowable_and_can_only_read_what_is_native() {
    let site = Site::with(&[]).await;
    let task = only_task(&site.stack.client, &start(&site.stack.client, &site.key).await.id()).await;
    for login in [[("authorization", &*token("signed"))], [("cookie", COOKIE)]] {
        assert_eq!(site.send("GET", &task, &login, Value::Null).await.expect(200).engine(), "light");
        let refused = site.send("POST", &task, &login, json!({"action": "complete"})).await.expect(501);
        assert!(refused.text().contains("--caller-name"));
        assert_eq!(site.send("POST", INSTANCES, &login, start_body(&site.key)).await.expect(201).engine(), "flowable");
    }
}

#[tokio::test]
async fn a_session_does_not_vouch_for_the_name_in_a_basic_login() {
    let site = Site::with(&[]).await;
    let task = only_task(&site.stack.client, &start(&site.stack.client, &site.key).await.id()).await;
    let client = site.stack.client.login("rest-admin:wrong");
    client.request("POST", &task).header("cookie", COOKIE).json(json!({"action": "complete"})).send().await.expect(401);
}
