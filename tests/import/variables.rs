//! Every type of variable, to the native engine and back.

use flowshift_engine::java;
use flowshift_engine::value::{self, Json};
use flowshift_harness::Version;
use serde_json::{Value, json};

use crate::models;
use crate::stage::{Stage, reason, text};
use crate::view::View;

const LONG_DECIMAL: &str = "1234567890123456789012345678.90";

/// Streams that a JVM wrote.
fn samples(expectation: &str) -> Vec<(Vec<u8>, &'static str)> {
    let lines = include_str!("../../crates/engine/src/java/samples.tsv")
        .lines()
        .map(|line| line.splitn(3, '\t').collect::<Vec<_>>());
    let unhex =
        |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
    lines.filter(|line| line[0] == expectation).map(|line| (unhex(line[1]), line[2])).collect()
}

async fn upload(stage: &Stage, instance: &str, name: &str, kind: &str, content: &[u8]) {
    let request = stage.client.request("POST", &format!("runtime/process-instances/{instance}/variables"));
    request.multipart(&[("name", name), ("type", kind)], "value", content).send().await.expect(201);
}

fn typed(version: Version) -> String {
    let mut variables = vec![
        ("string", r#""Grüße, \"quoted\"""#.to_owned()),
        ("string", format!("\"{}\"", "long 😀 ".repeat(1000))),
        ("string", "null".to_owned()),
        ("json", format!(r#"{{"a":[1,2.5,null],"long":"{}"}}"#, "x".repeat(5000))),
    ];
    let mut add = |kind, values: &[&str]| variables.extend(values.iter().map(|value| (kind, (*value).to_owned())));
    add("integer", &["-2147483648"]);
    add("long", &["9007199254740993"]);
    add("short", &["-7"]);
    add("double", &["0.30000000000000004", "1.0E-300"]);
    add("boolean", &["true", "false"]);
    add("date", &[r#""2030-07-02T08:00:00.123Z""#]);
    add("instant", &[r#""1969-12-31T23:59:59.123456Z""#]);
    add("localDate", &[r#""2030-01-02""#]);
    add("localDateTime", &[r#""2030-01-02T03:04:00""#]);
    add("json", &[r#"{"z":1,"a":{"b":[]}}"#, "[]"]);
    if version == Version::V7 {
        add("bigDecimal", &[r#""10.10""#, r#""-0.000""#, &format!("\"{LONG_DECIMAL}\""), "10.10", LONG_DECIMAL]);
        add("bigInteger", &[r#""-123456789012345678901234567890""#]);
        add("uuid", &[r#""F81D4FAE-7DEC-11D0-A765-00A0C91E6BF6""#]);
    }
    let typed = variables
        .iter()
        .enumerate()
        .map(|(n, (kind, value))| format!(r#"{{"name":"v{n}","type":"{kind}","value":{value}}}"#));
    let untyped = [r#"{"name":"fraction","value":10.10}"#, r#"{"name":"map","value":{"z":[1,{"y":null}],"a":"b"}}"#];
    format!("[{}]", typed.chain(untyped.map(str::to_owned)).collect::<Vec<_>>().join(","))
}

/// Each variable as REST shows it, and what `/data` serves where REST shows no value.
async fn values(stage: &Stage, instance: &str) -> Vec<(String, Value, String)> {
    let path = format!("runtime/process-instances/{instance}/variables");
    let Value::Array(rows) = stage.client.get(&path).await.expect(200).json() else { panic!("{path} is no array") };
    let mut values = Vec::new();
    for row in rows {
        let name = text(&row, "name");
        let mut data = String::new();
        if row["valueUrl"].is_string() {
            let bytes = stage.client.get(&format!("{path}/{name}/data")).await.expect(200).body;
            // Written again, so that a class with the same content and order counts as the same.
            let stream = java::read(&bytes).and_then(|value| java::write(&value));
            data = format!("{:?}", stream.unwrap_or_else(|_| bytes.to_vec()));
        }
        values.push((name, json!([row["type"], row["value"]]), data));
    }
    values.sort_by(|a, b| a.0.cmp(&b.0));
    values
}

#[tokio::test]
async fn every_type_moves_exactly_and_goes_back() {
    for version in Version::ALL {
        let stage = Stage::shared(version).await;
        let key = stage.deploy(&models::sequence(&["a", "b"])).await;
        let id = stage.start(&key, typed(version)).await;
        upload(&stage, &id, "bytes", "binary", &[0, 255, 10]).await;
        for (n, (stream, _)) in [samples("same"), samples("equal")].concat().iter().enumerate() {
            upload(&stage, &id, &format!("java{n}"), "serializable", stream).await;
        }
        let (view, before) = (View::of(&stage, &id).await, values(&stage, &id).await);

        stage.import(&key, 0).await;
        assert_eq!(stage.owner(&id).await, "light");
        view.assert_eq(&View::of(&stage, &id).await, "after the import");
        assert_eq!(values(&stage, &id).await, before);

        stage.complete(&id, "a").await;
        stage.rollback(&key, 0).await;
        assert_eq!(stage.owner(&id).await, "flowable");
        assert_eq!(values(&stage, &id).await, before);
    }
}

/// An expression such as `${order.get('total')}` gives one. Sent as JSON, it would lose its type.
#[tokio::test]
async fn a_json_variable_that_is_a_scalar_goes_back_as_json() {
    let scalars = [("flag", json!(true)), ("fraction", json!(2.5)), ("text", json!("paid")), ("whole", json!(7))];
    let expected = scalars.clone().map(|(name, scalar)| (name.to_owned(), json!(["json", scalar]), String::new()));
    for version in Version::ALL {
        let stage = Stage::shared(version).await;
        let key = stage.deploy(&models::sequence(&["a", "b"])).await;
        let id = stage.start(&key, "[]").await;
        for (name, scalar) in &scalars {
            let node = value::Value::Json(Json::parse(scalar.to_string().as_bytes()).unwrap());
            upload(&stage, &id, name, "serializable", &java::write(&node).unwrap()).await;
        }
        assert_eq!(values(&stage, &id).await, expected);

        stage.import(&key, 0).await;
        stage.complete(&id, "a").await;
        assert_eq!(values(&stage, &id).await, expected);
        stage.rollback(&key, 0).await;
        assert_eq!(stage.owner(&id).await, "flowable");
        assert_eq!(values(&stage, &id).await, expected);
    }
}

/// 6.8 keeps an untyped fraction as a Java stream, and REST shows it as null. An expression shows its digits.
#[tokio::test]
async fn a_serialized_decimal_keeps_its_digits() {
    let stage = Stage::shared(Version::V6).await;
    let key = stage.deploy(&models::sequence(&["a", "b"]).replace(r#"name="b""#, r#"name="${x} and ${y}""#)).await;
    let id =
        stage.start(&key, format!(r#"[{{"name":"x","value":10.10}},{{"name":"y","value":-{LONG_DECIMAL}}}]"#)).await;
    stage.import(&key, 0).await;
    stage.complete(&id, "a").await;
    assert_eq!(stage.tasks(&id).await[0]["name"], format!("10.10 and -{LONG_DECIMAL}"));
}

#[tokio::test]
async fn an_object_that_only_a_jvm_can_read_keeps_its_instance_on_flowable() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a", "b"])).await;
    let (plain, pointed) = (stage.start(&key, "[]").await, stage.start(&key, "[]").await);
    let (point, class) = samples("refused").into_iter().find(|(_, cause)| *cause == "java.awt.Point").unwrap();
    upload(&stage, &pointed, "corner", "serializable", &point).await;

    let report = stage.import(&key, 1).await;
    let why = reason(&report["left"], &pointed);
    assert!(why.contains("'corner'") && why.contains(class), "{why}");
    assert_eq!([stage.owner(&plain).await, stage.owner(&pointed).await], ["light", "flowable"]);
    stage.complete(&pointed, "a").await;
}

#[tokio::test]
async fn a_variable_serves_its_data_by_its_old_id_whenever_it_got_some() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    let id = stage.start(&key, json!([{"name": "later", "value": "text"}])).await;
    upload(&stage, &id, "first", "binary", &[1]).await;
    let rows =
        stage.rows(&format!("history/historic-variable-instances?processInstanceId={id}&sort=variableName")).await;
    let data = async |row| {
        let reply = stage.client.get(&format!("history/historic-variable-instances/{}/data", text(row, "id"))).await;
        (reply.engine().to_owned(), reply.expect(200).body.to_vec())
    };
    stage.import(&key, 0).await;
    assert_eq!(data(&rows[0]).await, ("light".to_owned(), vec![1]));

    let update = stage.client.request("PUT", &format!("runtime/process-instances/{id}/variables/later"));
    update.multipart(&[("name", "later"), ("type", "binary")], "value", &[2]).send().await.expect(200);
    assert_eq!(data(&rows[1]).await, ("light".to_owned(), vec![2]));
}
