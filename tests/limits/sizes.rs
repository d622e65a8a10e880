//! Each limit lets in what is just within it, and names itself to what is just past it.

use flowshift_harness::{Flowable, Gateway, Redis, Reply, Scratch, Version, flowshift, models, unique};
use serde_json::json;

use crate::{Capped, INSTANCES, MEMORY_CAP, MIB, PLAIN, model, repeated, start_body, text_of};

#[track_caller]
fn assert_refused(reply: Reply, status: u16, cause: &str) {
    let text = reply.expect(status).text();
    assert!(text.contains(cause), "{text:.500}");
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn computing(expression: &str) -> String {
    format!(r#"<serviceTask id="x" flowable:expression="{expression}" flowable:resultVariable="result"/>"#)
}

fn script(source: &str) -> String {
    format!(r#"<scriptTask id="x" scriptFormat="javascript"><script>{source}</script></scriptTask>"#)
}

/// A sum that is `length` bytes long.
fn long_expression(length: usize) -> String {
    computing(&format!("${{0{}{}}}", "+1".repeat(length / 2 - 2), " ".repeat(length % 2)))
}

/// Sub-processes whose deepest element is at this level of the file.
fn deep_xml(levels: usize) -> String {
    let around = |inner: String, level: usize| {
        let id = if level == 3 { "x".to_owned() } else { format!("x{level}") };
        let flow = models::chain(&[&format!("start{level}"), &format!("x{}", level + 1)]);
        format!(r#"<subProcess id="{id}"><startEvent id="start{level}"/>{inner}{flow}</subProcess>"#)
    };
    (3..levels).rev().fold(format!(r#"<task id="x{levels}"/>"#), around)
}

/// Elements that nest `levels` deep, in each way that a model can.
fn deep_elements(levels: usize) -> [String; 3] {
    let expression = computing(&format!("${{{}}}", nest("(", "1", ")", levels)));
    [deep_xml(levels), expression, script(&nest("{", "", "}", levels))]
}

/// An element that makes the model of `key` this many bytes long.
fn padding(key: &str, bytes: usize) -> String {
    let padded = |length| format!("{PLAIN}<!--{}-->", " ".repeat(length));
    padded(bytes - model(key, &padded(0)).len())
}

#[tokio::test]
async fn a_request_of_16_mib_is_parsed() {
    let capped = Capped::start(&[]).await;
    let key = capped.deploy(PLAIN).await;
    let room = 16 * MIB - start_body(&key, "string", &text_of(0)).len();
    let id = capped.start_with(&key, "string", &text_of(room)).await.expect(201).id();
    let stored = capped.client.get(&format!("{INSTANCES}/{id}/variables/v")).await.expect(200);
    assert!(stored.text().contains(&text_of(room)));
    for length in [room + 1, 64 * MIB] {
        assert_refused(capped.start_with(&key, "string", &text_of(length)).await, 413, "16777216 bytes");
    }
    assert_eq!(capped.instances().await, 1);
}

#[tokio::test]
async fn a_model_of_16_mib_is_read() {
    let scratch = Scratch::new("models");
    let check = async |bytes, flags: &[&str]| {
        let file = scratch.write("large.bpmn", model("large", &padding("large", bytes)));
        flowshift(["check", &file]).args(flags).ulimit(MEMORY_CAP).run().await
    };
    check(16 * MIB, &[]).await.expect(0);
    assert!(check(16 * MIB + 1, &[]).await.expect(1).stdout.contains("--max-model-bytes"));
    check(16 * MIB + 1, &["--max-model-bytes", "20000000"]).await.expect(0);

    let capped = Capped::start(&["--max-request-bytes", "20000000"]).await;
    assert_refused(capped.try_deploy("large", &padding("large", 16 * MIB + 1)).await, 501, "--max-model-bytes");
    capped.try_deploy("large", &padding("large", 16 * MIB)).await.expect(201);
    capped.start_instance("large").await.expect(201);
}

#[tokio::test]
async fn models_and_values_nest_128_deep() {
    let capped = Capped::start(&[]).await;
    for (within, past) in deep_elements(128).iter().zip(deep_elements(129)) {
        capped.start_instance(&capped.deploy(within).await).await.expect(201);
        assert_refused(capped.try_deploy("deep", &past).await, 501, "--max-nesting");
    }
    let key = capped.deploy(PLAIN).await;
    let start = async |levels| capped.start_with(&key, "json", &nest("[", "", "]", levels)).await;
    start(128).await.expect(201);
    assert_refused(start(129).await, 400, "--max-nesting");
    assert_refused(start(1_000_000).await, 400, "levels deep");
}

#[tokio::test]
async fn an_expression_or_script_of_64_kib_runs() {
    let capped = Capped::start(&[]).await;
    let long_script = |length: usize| script(&format!("1;{}", " ".repeat(length - 2)));
    for element in [&long_expression as &dyn Fn(usize) -> String, &long_script] {
        capped.start_instance(&capped.deploy(&element(64 << 10)).await).await.expect(201);
        assert_refused(capped.try_deploy("long", &element((64 << 10) + 1)).await, 501, "--max-expression-bytes");
    }
}

#[tokio::test]
async fn json_flows_have_the_same_limits() {
    let capped =
        Capped::start(&["--max-nesting", "4", "--max-expression-bytes", "40", "--max-model-bytes", "200"]).await;
    let define = async |condition: &str| {
        let step = json!({"id": "choose", "type": "decision", "condition": condition, "next": ["end", "reject"]});
        capped.client.post("/api/flow/define", json!({"id": "choice", "steps": [step]})).await
    };
    assert!(define(&nest("(", "true", ")", 4)).await.status < 300);
    assert_refused(define(&nest("(", "true", ")", 5)).await, 400, "--max-nesting");
    assert_refused(define(&format!("true{:40}", "")).await, 400, "--max-expression-bytes");
    assert_refused(define(&format!("true{:200}", "")).await, 400, "--max-model-bytes");
}

#[tokio::test]
async fn what_was_stored_under_the_highest_limits_still_runs_under_the_default_ones() {
    let highest = ["--max-nesting", "512", "--max-expression-bytes", "1048576"];
    let mut capped = Capped::start(&highest).await;
    let mut keys = Vec::new();
    for element in deep_elements(512).iter().chain([&long_expression(MIB)]) {
        keys.push(capped.deploy(element).await);
    }
    let deep = nest("[", "", "]", 512);
    capped.start_with(&keys[1], "json", &deep).await.expect(201);
    let id = capped.client.get(INSTANCES).await.rows()[0]["id"].as_str().unwrap().to_owned();

    capped.restart(&["--max-model-bytes", "100"]).await;
    for key in &keys {
        capped.start_instance(key).await.expect(201);
    }
    assert!(capped.client.get(&format!("{INSTANCES}/{id}/variables/v")).await.expect(200).text().contains(&deep));
    let task = &capped.client.get(&format!("runtime/tasks?processInstanceId={id}")).await.rows()[0]["id"];
    let path = format!("runtime/tasks/{}", task.as_str().unwrap());
    capped.client.post(&path, json!({"action": "complete"})).await.expect(200);

    let too_high = Gateway::builder().args(["--max-nesting", "513"]).refusal().await;
    assert!(too_high.contains("1..=512"), "{too_high}");
}

#[tokio::test]
async fn a_transition_takes_100_000_steps() {
    let capped = Capped::start(&[]).await;
    let counting = r#"<serviceTask id="x" flowable:expression="${v - 1}" flowable:resultVariable="v"/>
        <exclusiveGateway id="again" default="again-wait"/><sequenceFlow id="back" sourceRef="again" targetRef="x">
        <conditionExpression xsi:type="tFormalExpression">${v > 0}</conditionExpression></sequenceFlow>"#;
    let flows = models::chain(&["start", "x", "again", "wait"]);
    let model = models::process("loop", &format!(r#"<startEvent id="start"/>{counting}<userTask id="wait"/>{flows}"#));
    capped.client.deploy("loop.bpmn20.xml", model).await.expect(201);
    // The start, two elements a round, and the task.
    capped.start_with("loop", "long", "49999").await.expect(201);
    assert_refused(capped.start_with("loop", "long", "50000").await, 500, "100000 steps");
    assert_eq!(capped.instances().await, 1);
}

#[tokio::test]
async fn an_activity_has_10_000_instances() {
    let capped = Capped::start(&[]).await;
    let tasks = |count| repeated(count, false).replace("task", "userTask");
    capped.start_instance(&capped.deploy(&tasks(10_000)).await).await.expect(201);
    for count in [10_001, 2_000_000_000] {
        assert_refused(capped.start_instance(&capped.deploy(&tasks(count)).await).await, 500, "the limit is 10000");
    }
    assert_eq!(capped.client.get("runtime/tasks?size=0").await.expect(200).json()["total"], 10_000);
}

#[tokio::test]
async fn a_merged_list_begins_at_row_100_000_and_a_larger_request_streams_to_flowable() {
    let (flowable, redis) = (Flowable::shared(Version::V7).await, Redis::start().await);
    let mut gateway = Gateway::builder().upstream(flowable.url()).redis(&redis).ulimit(MEMORY_CAP).start().await;
    let (client, key) = (gateway.client(), unique("merged"));
    client.deploy("merged.bpmn20.xml", model(&key, PLAIN)).await.expect(201);
    gateway.route(&key, 100).await;
    let start = json!({"processDefinitionKey": key}).to_string();
    assert_eq!(client.post(INSTANCES, &start).await.expect(201).engine(), "light");
    let padded = format!("{}{start}", " ".repeat(128 * MIB));
    assert_eq!(client.post(INSTANCES, padded).await.expect(201).engine(), "flowable");
    assert!(gateway.process().peak_memory() < 100 * MIB);

    let page = async |start| client.get(&format!("{INSTANCES}?processDefinitionKey={key}&start={start}")).await;
    assert_eq!(page(100_000).await.expect(200).json()["total"], 2);
    assert_refused(page(100_001).await, 400, "past row 100000");
}
