//! Whoever Flowable would refuse, the gateway refuses; and what callers log in with goes nowhere.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use flowshift_harness::{Client, Flowable, Gateway, LOGIN, Redis, Scratch, Version, eventually, models};
use serde_json::json;

use crate::stack::{INSTANCES, Stack, deploy, finish, only_task, start, start_body, tasks, total};

fn strangers(client: &Client) -> [Client; 8] {
    [
        client.anonymous(),
        client.login("rest-admin:wrong"),
        client.login("rest-admin:"),
        client.login("REST-ADMIN:test"),
        client.login("nobody:test"),
        client.login("rest-admin"),
        client.authorized("Basic not*base64"),
        client.authorized("Bearer a-token"),
    ]
}

#[tokio::test]
async fn strangers_get_flowables_refusal_and_change_nothing() {
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        let pair = stack.one_on_each(models::leave).await;
        let task = only_task(&stack.client, &pair.native).await;
        let instances = format!("{INSTANCES}?processDefinitionKey={}", pair.key);
        for (method, path, body) in [
            ("GET", task.as_str(), json!({})),
            ("GET", &instances, json!({})),
            ("POST", &task, json!({"action": "complete"})),
            ("POST", INSTANCES, start_body(&pair.key)),
            ("DELETE", &format!("{INSTANCES}/{}", pair.native), json!({})),
        ] {
            for (direct, client) in strangers(&stack.direct).iter().zip(&strangers(&stack.client)) {
                let expected = direct.request(method, path).json(&body).send().await.expect(401);
                let actual = client.request(method, path).json(&body).send().await.expect(401);
                assert_eq!(actual.header("www-authenticate"), expected.header("www-authenticate"), "{method} {path}");
                assert_eq!(actual.body, expected.body);
            }
        }
        assert_eq!(only_task(&stack.client, &pair.native).await, task);
        assert_eq!(total(&stack.client, &instances).await, 2);
    }
}

#[tokio::test]
async fn the_caller_is_the_initiator_until_the_login_is_revoked() {
    let stack = Stack::start().await;
    let user = stack.user("pass:wörd").await;
    let client = stack.client.login(&format!("{user}:pass:wörd"));
    let started = start(&client, &stack.deploy(models::leave, 100).await).await;
    assert_eq!((started.engine(), &started.json()["startUserId"]), ("light", &json!(user)));

    stack.direct.delete(&format!("identity/users/{user}")).await.expect(204);
    let instance = format!("{INSTANCES}/{}", started.id());
    eventually("the login to lapse", async || (client.get(&instance).await.status == 401).then_some(())).await;
}

#[tokio::test]
async fn odd_spellings_of_a_path_reach_a_native_task_only_where_they_reach_flowables() {
    const SPELLINGS: [&str; 13] = [
        "/%66lowable-rest/service/runtime/tasks/ID",
        "/flowable-rest/service/runtime/%74asks/ID",
        "/flowable-rest/service/runtime/tasks/ENCODED",
        "/flowable-rest/%73ervice/runtime/tasks/ID",
        "/flowable-rest/service/runtime/tasks/ID/",
        "/flowable-rest/service/runtime//tasks/ID",
        "//flowable-rest/service/runtime/tasks/ID",
        "/flowable-rest/service/runtime/tasks/ID;x",
        "/flowable-rest/service/runtime/tasks;x=1/ID",
        "/flowable-rest/service/runtime/./tasks/ID",
        "/flowable-rest/service/history/../runtime/tasks/ID",
        "/flowable-rest/service/runtime%2Ftasks/ID",
        "/flowable-rest/service/Runtime/tasks/ID",
    ];
    let mut differences = Vec::new();
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        let key = stack.deploy(models::leave, 100).await;
        for spelling in SPELLINGS {
            let outcome = async |client: &Client| {
                let instance = start(client, &key).await.id();
                let id = only_task(client, &instance).await.replace("runtime/tasks/", "");
                let path = spelling.replace("ENCODED", &id.replace('-', "%2D")).replace("ID", &id);
                let body = json!({"action": "complete"});
                let statuses =
                    [client.anonymous().post(&path, &body).await.status, client.post(&path, &body).await.status];
                // Flowable 6 words its refusal as a 500, and the gateway as 7 does.
                let statuses =
                    statuses.map(|status| if version == Version::V6 && status == 500 { 401 } else { status });
                (statuses, tasks(client, &instance).await[0]["taskDefinitionKey"].take())
            };
            let (actual, expected) = (outcome(&stack.client).await, outcome(&stack.direct).await);
            if actual != expected {
                differences.push(format!("{version}: {spelling} gave {actual:?} for Flowable's {expected:?}"));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[tokio::test]
async fn credentials_reach_no_log_recording_report_or_redis() {
    let (flowable, scratch) = (Flowable::shared(Version::V7).await, Scratch::new("recording"));
    let user = flowshift_harness::unique("user");
    flowable.client().post("identity/users", json!({"id": user, "password": "open-sesame"})).await.expect(201);
    let login = format!("{user}:open-sesame");
    let redis = Redis::start().await;
    redis.cli(&["ACL", "SETUSER", "flowshift", "on", ">redis-sesame", "~*", "&*", "+@all"]).await;
    let mut gateway = Gateway::builder()
        .upstream(flowable.url())
        .env("FLOWSHIFT_UPSTREAM_AUTH", &login)
        .env("FLOWSHIFT_LOG", "trace")
        .args(["--redis", &redis.url().replace("//", "//flowshift:redis-sesame@")])
        .args(["--record", &scratch.file("traffic.jsonl")])
        .start()
        .await;

    let (client, key) = (gateway.client().login(&login), deploy(&gateway.client(), models::leave).await);
    for percent in [0, 100] {
        gateway.route(&key, percent).await;
        finish(&client, &start(&client, &key).await.id()).await;
        client.login("mallory:wrong-sesame").post(INSTANCES, start_body(&key)).await.expect(401);
    }
    let report = gateway.command(["report", "--json"]).run().await.stdout;
    let metrics = gateway.admin().get("metrics").await.text();
    gateway.stop().await;

    let (stored, recorded) = (contents(redis.folder()), contents(scratch.path()));
    assert!(stored.contains(&key) && recorded.contains(&key), "the traffic left no trace to search");
    let encoded = [&login, LOGIN, "mallory:wrong-sesame"].map(|login| BASE64_STANDARD.encode(login));
    for (place, text) in
        [("log", gateway.log()), ("report", report), ("metrics", metrics), ("Redis", stored), ("recording", recorded)]
    {
        for secret in encoded.iter().map(String::as_str).chain(["sesame", LOGIN]) {
            assert!(!text.contains(secret), "{secret} is in the {place}");
        }
    }
}

fn contents(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| contents(&entry.unwrap().path())).collect(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned(),
    }
}

#[tokio::test]
async fn the_admin_api_needs_its_token() {
    let stack = Stack::start().await;
    let key = stack.deploy(models::leave, 0).await;
    let set = stack.gateway.command(["route", "set", &key, "--native", "100", "--force"]);
    let refused = set.env("FLOWSHIFT_ADMIN_TOKEN", "a-token-that-is-not-the-right-one").run().await.expect(2);
    assert!(refused.stderr.to_lowercase().contains("token"), "{}", refused.stderr);
    assert_eq!(start(&stack.client, &key).await.engine(), "flowable");
}

#[tokio::test]
async fn the_command_line_finds_a_generated_admin_token() {
    let redis = Redis::start().await;
    let gateway = Gateway::builder().standalone().redis(&redis).env_remove("FLOWSHIFT_ADMIN_TOKEN").start().await;
    let list = gateway.command(["route", "list"]).env_remove("FLOWSHIFT_ADMIN_TOKEN");
    list.clone().run().await.expect(0);
    list.env("HOME", &Scratch::new("another-user").file("")).run().await.expect(2);
}
