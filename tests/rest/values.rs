//! Values of every type, and dates under each of Flowable's parsers.

use flowshift_engine::HistoryLevel;
use flowshift_harness::{Flowable, Version, encode};
use flowshift_runtime::registry::Profile;
use serde_json::json;

use crate::pair::Pair;
use crate::tasks::{self, open_task};

on_both_versions!(every_value_as_every_type, dates);

const NUMBERS: &str = "0 -7 70000 3000000000 12345678901234567890123 10.10 100.00 1e7 0.0001 -0.0 1e400 12345678901234567890.12 \
    1234567890123456789012345678.90";
const OTHERS: &str = r#"null true "" "text" "10.10" "-5" "1e3" "1234567890123456789012345678.90" [1,2.50] {"b":1.10,"a":{"c":[null]}} "{\"a\":1}" "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11""#;

async fn every_value_as_every_type(pair: &mut Pair) {
    let (instance, _) = open_task(pair).await;
    let types = [
        "string",
        "integer",
        "long",
        "short",
        "double",
        "boolean",
        "json",
        "bigDecimal",
        "bigInteger",
        "uuid",
        "date",
        "String",
    ];
    for value in NUMBERS.split_whitespace().chain(OTHERS.split(' ')) {
        for kind in types.map(|kind| json!(kind)).into_iter().chain([json!(null)]) {
            let variable = format!(r#"[{{"name":"v","type":{kind},"value":{value}}}]"#);
            pair.put(&format!("runtime/process-instances/{instance}/variables"), &variable).await;
            // Flowable 6 reads the fractions of a start differently.
            if value.contains(['.', 'e']) && !value.starts_with('"') {
                let start = format!(r#"{{"processDefinitionKey":"$","returnVariables":true,"variables":{variable}}}"#);
                pair.post("runtime/process-instances", start).await;
            }
        }
    }
}

const DATES: &str = "2030-01-02T08:00:00Z 2030-01-02T16:00:00+08:00 2030-01-02T16:00:00+0800 2030-01-02T16:00:00+08 2030-01-02T08:00:00 \
    2030-01-02 2030-07-02T08:00Z 2030-01-02T03:04:00 2030-01-02T08:00 2030-01-02T08:00:00.000Z 2030-01-02T08:00:00.5Z \
    2030-01-02T08:00:00.123456789Z 2030-01-02T08:00:00.120 1960-01-02T08:00:00.999-03:30 20300102T080000Z 2030-02-30 \
    2030-02-30T08:00:00Z 2030-13-02T08:00:00Z 2030-01-02T25:00:00Z 1893571200000 02.01.2030 tomorrow";

/// Each text as a variable of each date type, as a due date, and as a filter for that due date.
async fn dates(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    let variables = format!("runtime/process-instances/{instance}/variables");
    for text in DATES.split_whitespace() {
        for kind in ["date", "instant", "localDate", "localDateTime"] {
            let sent =
                crate::pair::Sent::new("PUT", &variables).json(json!([{"name": kind, "type": kind, "value": text}]));
            assert_eq!(pair.ask_flowable(&sent).await.status, pair.ask_native(&sent).await.status, "{text} as {kind}");
        }
        pair.get(&variables).await;
        pair.put(&task, json!({"dueDate": text})).await;
        for filter in ["dueDate", "dueBefore"] {
            pair.get(&format!("runtime/tasks?processInstanceId={instance}&{filter}={}", encode(text))).await;
        }
    }
}

/// The shared servers run in UTC at the history level `audit`.
#[tokio::test]
async fn in_berlin_with_full_history() {
    // In turn, since both shared servers are running too.
    for version in Version::ALL {
        let flowable =
            Flowable::builder(version).zone("Europe/Berlin").property("flowable.history-level", "full").start().await;
        let profile = Profile { zone: Some("Europe/Berlin".into()), history: HistoryLevel::Full, ..Profile::default() };
        Pair::run_on(&flowable, profile.clone(), dates).await;
        Pair::run_on(&flowable, profile.clone(), tasks::forms).await;
        Pair::run_on(&flowable, profile, details).await;
    }
}

async fn details(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    let variables = format!("runtime/process-instances/{instance}/variables");
    pair.put(&variables, json!([{"name": "a", "value": 1}, {"name": "list", "value": [1]}])).await;
    pair.put(&variables, json!([{"name": "a", "value": "two"}])).await;
    pair.post(&format!("{task}/variables"), json!([{"name": "local", "value": true}])).await;
    pair.get(&format!("runtime/activity-instances?processInstanceId={instance}")).await;
    let task = task.rsplit('/').next().unwrap();
    for filter in [
        "sort=name",
        "sort=revision&order=desc",
        "sort=variableType",
        "sort=time",
        "selectOnlyFormProperties=true",
        &format!("taskId={task}"),
    ] {
        pair.get(&format!("history/historic-detail?processInstanceId={instance}&{filter}")).await;
    }
    let page = pair
        .post("query/historic-detail", json!({"processInstanceId": instance, "selectOnlyVariableUpdates": true}))
        .await;
    for row in page["data"].as_array().unwrap() {
        pair.get(&format!("history/historic-detail/{}/data", crate::pair::id(row))).await;
    }
}
