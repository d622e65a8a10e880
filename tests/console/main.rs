//! The console in headless Chromium, and the admin API behind it. Each script sets up its own data.

mod stage;

use flowshift_harness::{Flowable, Gateway, Redis, Version};
use serde_json::json;

use self::stage::Stage;

#[tokio::test]
async fn a_migration_is_followed_and_steered() {
    Stage::beside(&Flowable::shared(Version::V7).await).await.run("migration.test.js", &[]).await;
}

#[tokio::test]
async fn instances_show_alike_on_both_engines_of_flowable_6() {
    Stage::beside(&Flowable::shared(Version::V6).await).await.run("instances.test.js", &[]).await;
}

#[tokio::test]
async fn models_are_drawn_deployed_and_run() {
    Stage::beside(&Flowable::shared(Version::V7).await).await.run("designer.test.js", &[]).await;
}

#[tokio::test]
async fn the_console_serves_a_gateway_with_no_upstream() {
    Stage::alone().await.run("alone.test.js", &[]).await;
}

#[tokio::test]
async fn only_the_consoles_own_files_are_open() {
    let redis = Redis::start().await;
    let gateway = Gateway::standalone(&redis).await;
    let (admin, anonymous) = (gateway.admin(), gateway.admin().anonymous());
    let reads = "status definitions definitions/a definitions/a/file definitions/a/divergence instances instances/a \
        dead-letters imports report?diagrams=true";
    for path in reads.split_whitespace() {
        anonymous.get(path).await.expect(401);
    }
    for path in "census definitions routes dead-letters/a/retry models/layout models/check models/deploy".split(' ') {
        anonymous.post(path, json!({})).await.expect(401);
    }
    let page = anonymous.get("").await.expect(200);
    assert!(page.header("content-security-policy").unwrap().starts_with("default-src 'none'; script-src 'self';"));
    assert_eq!(admin.get("status").await.expect(200).header("cache-control"), Some("no-store"));
    // This gateway has no bpmn-js, and serves nothing else of the folder in which it would be.
    for path in
        ["bpmn-js/bpmn-modeler.production.min.js", "bpmn-js/..%2F..%2F..%2F..%2Fadmin-token", "console/types.d.ts"]
    {
        anonymous.get(path).await.expect(404);
    }
    let error = admin.post("models/check", json!({"bpmn": ""})).await.expect(400).json();
    assert!(error["error"].as_str().unwrap().contains("unknown field `bpmn`"), "{error}");
}
