//! Ids in logs, and trace context on its way through.

use flowshift_harness::{Answer, Flowable, Gateway, Mock, Redis, Version, models};
use serde_json::{Value, json};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn a_trace_reaches_http_tasks_and_the_log_names_instance_and_element() {
    let (redis, callee) = (Redis::start().await, Mock::start(|_| Answer::new(200, "")).await);
    let gateway = Gateway::builder().standalone().redis(&redis).args(["--allow-host", callee.address()]);
    let gateway = gateway.args(["--log", "info,flowshift=debug"]).start().await;
    let elements = format!(
        r#"<startEvent id="start"/><userTask id="approve"/><userTask id="book" flowable:assignee="${{clerk}}"/>
           <serviceTask id="pay" flowable:type="http"><extensionElements>
             <flowable:field name="requestMethod" stringValue="POST"/><flowable:field name="requestUrl" stringValue="{}"/>
           </extensionElements></serviceTask>{}"#,
        callee.url("pay"),
        models::chain(&["start", "pay", "approve", "book"])
    );
    let client = gateway.client();
    client.deploy("pay.bpmn20.xml", models::process("order", &elements)).await.expect(201);
    let post = async |path: &str, parent: &str, body: Value| {
        client.request("POST", path).header("traceparent", parent).header("tracestate", "a=1").json(body).send().await
    };
    let start = json!({"processDefinitionKey": "order"});
    let instance = post("runtime/process-instances", PARENT, start.clone()).await.expect(201).id();
    let task = client.get("runtime/tasks").await.rows()[0]["id"].as_str().unwrap().to_owned();
    post(&format!("runtime/tasks/{task}"), PARENT, json!({"action": "complete"})).await.expect(500);
    post("runtime/process-instances", "00-not-a-trace-01", start).await.expect(201);

    let [traced, untraced] = &callee.received()[..] else { panic!("two calls were expected") };
    let parent = traced.header("traceparent").unwrap();
    assert!(parent != PARENT && parent.starts_with(&PARENT[..36]) && parent.ends_with("-01"), "{parent}");
    assert_eq!((parent.len(), traced.header("tracestate")), (PARENT.len(), Some("a=1")));
    assert_eq!([untraced.header("traceparent"), untraced.header("tracestate")], [None, None]);

    let lines = gateway.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect::<Vec<Value>>();
    let told = lines.iter().filter(|line| line["instance"] == instance && line["trace"] == TRACE);
    let told: Vec<_> =
        told.map(|line| ["level", "message", "element"].map(|name| line[name].as_str().unwrap())).collect();
    let expected = [
        ["DEBUG", "left", "start"],
        ["DEBUG", "left", "pay"],
        ["DEBUG", "entered", "approve"],
        ["WARN", "a transition failed", "approve"],
    ];
    assert_eq!(told, expected);
}

#[tokio::test]
async fn a_trace_reaches_flowable_untouched() {
    let flowable = Flowable::shared(Version::V7).await.client();
    let listener = Mock::start_async(move |call| {
        let flowable = flowable.clone();
        async move { call.pass_to(&flowable).await }
    })
    .await;
    let base = listener.url("/flowable-rest/service");
    let gateway = Gateway::builder().upstream(&base).args(["--no-shadow", "--timezone", "UTC"]).start().await;
    let client = gateway.client();
    let request = client.request("GET", "runtime/tasks/traced").header("traceparent", PARENT);
    request.header("tracestate", "a=1").send().await.expect(404);
    let call = listener.received().into_iter().find(|call| call.target.ends_with("/traced")).unwrap();
    assert_eq!([call.header("traceparent"), call.header("tracestate")], [Some(PARENT), Some("a=1")]);
}
