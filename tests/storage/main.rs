//! `backup`, `restore` and `doctor`, and the promise that a stored format opens in every later release.
//!
//! `format-N.zst` is a backup that the release of format N made, and `format-N.json` is what its REST API then answered.
//! They never change. To add a new format's pair, run this test with `RECORD_FORMAT=1`.

use std::fs;

use flowshift_harness::models::{chain, expense, leave, process};
use flowshift_harness::{Client, Gateway, Invocation, Redis, Scratch, flowshift, repository};
use flowshift_runtime::store::FORMAT_VERSION;
use serde_json::{Value, json};

const LISTS: [&str; 12] = [
    "repository/process-definitions?sort=id",
    "runtime/process-instances?includeProcessVariables=true",
    "runtime/executions?",
    "runtime/tasks?candidateGroup=accounting",
    "runtime/event-subscriptions?",
    "management/timer-jobs?",
    "management/jobs?",
    "history/historic-process-instances?",
    "history/historic-task-instances?",
    "history/historic-activity-instances?",
    "history/historic-variable-instances?",
    "identity/users?memberOfGroup=accounting",
];

/// Runs no job, so that a stored timer stays as it is however old the store gets.
async fn serve(redis: &Redis) -> Gateway {
    Gateway::builder().standalone().redis(redis).args(["--no-jobs"]).start().await
}

fn on(redis: &Redis, arguments: &[&str]) -> Invocation {
    flowshift(arguments).args(["--redis", &redis.url()])
}

fn waiting_for_everything() -> String {
    let elements = r#"<startEvent id="start"/><receiveTask id="wait"/><manualTask id="later" flowable:async="true"/>
        <userTask id="sign"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></userTask>
        <boundaryEvent id="remind" attachedToRef="wait" cancelActivity="false"><timerEventDefinition><timeCycle>R3/P1D</timeCycle></timerEventDefinition></boundaryEvent>
        <boundaryEvent id="recall" attachedToRef="wait"><messageEventDefinition messageRef="recalled"/></boundaryEvent>"#;
    let flows = ["wait", "later", "sign"].map(|element| chain(&["start", element])).concat();
    process("everything", &format!("{elements}{flows}"))
        .replace("<process ", r#"<message id="recalled" name="recalled"/><process "#)
}

/// Running and finished instances, with a row of most kinds and a variable of every type.
async fn fill(client: &Client) {
    let typed = [
        ("string", json!("naïve 漢字")),
        ("short", json!(7)),
        ("long", json!(9_007_199_254_740_993_i64)),
        ("double", json!(0.1)),
        ("boolean", json!(true)),
        ("date", json!("2030-01-02T08:00:00Z")),
        ("instant", json!("2030-01-02T08:00:00.123Z")),
        ("localDate", json!("2030-01-02")),
        ("localDateTime", json!("2030-01-02T03:04:05")),
        ("json", json!({"a": [1, null]})),
        ("bigDecimal", json!("1234567890123456789012345678.90")),
        ("bigInteger", json!("123456789012345678901234567890")),
        ("uuid", json!("123e4567-e89b-12d3-a456-426614174000")),
    ];
    let mut variables =
        typed.map(|(kind, value)| json!({"name": format!("a_{kind}"), "type": kind, "value": value})).to_vec();
    variables.extend(
        [("employee", json!("ann")), ("days", json!(1)), ("list", json!(["x"]))]
            .map(|(name, value)| json!({"name": name, "value": value})),
    );
    variables.push(json!({"name": "amount", "type": "bigDecimal", "value": "100.00"}));

    for (key, model) in
        [("expense", expense("expense")), ("everything", waiting_for_everything()), ("leave", leave("leave"))]
    {
        client.deploy(&format!("{key}.bpmn20.xml"), model).await.expect(201);
        let start = json!({"processDefinitionKey": key, "businessKey": key, "variables": variables});
        client.post("runtime/process-instances", start).await.expect(201);
    }
    finish(client, "leave").await;
    client.post("identity/users", json!({"id": "ann"})).await.expect(201);
    client.post("identity/groups", json!({"id": "accounting"})).await.expect(201);
    client.post("identity/groups/accounting/members", json!({"userId": "ann"})).await.expect(201);
}

/// Gives the number of tasks that it took.
async fn finish(client: &Client, key: &str) -> usize {
    let mut completed = 0;
    while let Some(task) = client.get(&format!("runtime/tasks?processDefinitionKey={key}")).await.rows().first() {
        client
            .post(&format!("runtime/tasks/{}", task["id"].as_str().unwrap()), json!({"action": "complete"}))
            .await
            .expect(200);
        completed += 1;
    }
    completed
}

async fn everything(gateway: &Gateway) -> Value {
    let mut lists = json!({});
    for list in LISTS {
        let page = gateway.client().get(&format!("{list}&size=1000")).await.expect(200);
        assert!(!page.rows().is_empty(), "{list} proves nothing");
        lists[list] = serde_json::from_str(&page.text().replace(&gateway.url(), "")).unwrap();
    }
    lists
}

/// A filled store that nothing writes to, with what it answers.
async fn stored() -> (Redis, Value) {
    let redis = Redis::start().await;
    let gateway = serve(&redis).await;
    fill(&gateway.client()).await;
    let answers = everything(&gateway).await;
    (redis, answers)
}

async fn restores_as(backup: &str, answers: &Value) {
    let redis = Redis::start().await;
    on(&redis, &["restore", backup]).run().await.expect(0);
    on(&redis, &["doctor"]).run().await.expect(0);
    let gateway = serve(&redis).await;
    assert_eq!(everything(&gateway).await, *answers);
    assert_eq!(finish(&gateway.client(), "expense").await, 3);
}

#[tokio::test]
async fn every_released_format_opens_whole() {
    let path =
        |format: u32, kind: &str| repository(&format!("tests/storage/format-{format}.{kind}")).display().to_string();
    if std::env::var_os("RECORD_FORMAT").is_some() {
        let (redis, answers) = stored().await;
        on(&redis, &["backup", &path(FORMAT_VERSION, "zst")]).run().await.expect(0);
        fs::write(path(FORMAT_VERSION, "json"), format!("{answers}\n")).unwrap();
    }
    for format in 1..=FORMAT_VERSION {
        restores_as(&path(format, "zst"), &serde_json::from_slice(&fs::read(path(format, "json")).unwrap()).unwrap())
            .await;
    }
}

#[tokio::test]
async fn a_backup_restores_and_overwrites_nothing() {
    let ((redis, answers), scratch) = (stored().await, Scratch::new("backup"));
    let backup = scratch.file("store.zst");
    on(&redis, &["backup", &backup]).run().await.expect(0);
    assert!(on(&redis, &["backup", &backup]).run().await.expect(2).stderr.contains("exists"));
    assert!(on(&redis, &["restore", &backup]).run().await.expect(2).stderr.contains("already holds a store"));
    restores_as(&backup, &answers).await;

    let (empty, whole) = (Redis::start().await, fs::read(&backup).unwrap());
    for damaged in [&whole[..whole.len() - 2], b"not a backup"] {
        assert!(
            on(&empty, &["restore", &scratch.write("damaged", damaged)])
                .run()
                .await
                .expect(2)
                .stderr
                .contains("cannot read")
        );
        assert_eq!(empty.cli(&["DBSIZE"]).await, "0");
    }
}

#[tokio::test]
async fn doctor_names_each_kind_of_damage() {
    for (keys, damage, finding) in [
        ("flow:*:open", "redis.call('ZPOPMIN', key)", "index entries are missing"),
        ("flow:*:rows:*", "redis.call('DEL', key)", "which is not there"),
        ("flow:*:rows:*", "redis.call('HSET', key, 'H', '')", "is damaged"),
        ("flow:@:registry", "redis.call('DEL', key)", "is not deployed"),
    ] {
        let (redis, _) = stored().await;
        redis.cli(&["EVAL", &format!("for _, key in ipairs(redis.call('KEYS', '{keys}')) do {damage} end"), "0"]).await;
        let report = on(&redis, &["doctor"]).run().await.expect(1).stdout;
        assert!(report.contains(finding), "{report}");
    }
}
