//! HTTP tasks: the same on the wire and in variables as on Flowable, and only to allowed hosts.

use flowshift_harness::{Answer, Client, Flowable, Gateway, Mock, Received, Redis, Version, models, unique};
use serde_json::{Value, json};

use crate::site::{Site, assert_says, field, line, variables};

/// A task that takes each of these fields from the variable of its name.
fn task(fields: &[&str]) -> String {
    let fields: String = fields.iter().map(|name| field(name, &format!("${{vars:get({name})}}"))).collect();
    let fields = fields + &field("saveResponseParameters", "true");
    line(
        &["call"],
        &format!(
            r#"<serviceTask id="call" flowable:type="http"><extensionElements>{fields}</extensionElements></serviceTask>"#
        ),
    )
}

fn as_variables(fields: &Value) -> Value {
    fields.as_object().unwrap().iter().map(|(name, value)| json!({"name": name, "value": value})).collect()
}

fn server(request: &Received) -> Answer {
    let accented = |content_type| Answer::new(200, "é").header("content-type", content_type);
    match request.target[1..].split_once('/') {
        Some(("status", status)) => Answer::new(status.parse().unwrap(), ""),
        Some(("redirect", status)) => Answer::new(status.parse().unwrap(), "moved").header("location", "/target"),
        Some(("type", "json")) => accented("application/json"),
        Some(("type", "text")) => accented("text/plain"),
        Some(("type", "xml")) => accented("application/xml"),
        Some(("type", "latin")) => accented("text/plain; charset=ISO-8859-1"),
        Some(("type", "utf")) => accented("text/html;charset=\"utf-8\""),
        Some(("type", _)) => Answer::new(200, "é"),
        Some(("hang", _)) => Answer::hang_up(),
        _ => Answer::json(201, r#"{"ok":true}"#).header("x-trace-id", "a").header("x-trace-id", "b"),
    }
}

fn cases() -> Vec<(&'static str, String, Value)> {
    let body = || json!({"requestBody": "é 审"});
    let mut cases = vec![
        ("GET", "a b/c+d?q=1 2+3&r=%2F#part".to_owned(), json!({"requestHeaders": "X-A: 1\nX-A: 2"})),
        ("GET", "a?q={b}".to_owned(), json!({})),
        ("GET", "a?q=100%".to_owned(), json!({})),
        ("GET", "a".to_owned(), body()),
        ("POST", "a".to_owned(), json!({})),
        ("POST", "a".to_owned(), body()),
        ("DELETE", "a".to_owned(), body()),
        ("PATCH", "a".to_owned(), json!({"requestBody": "é 审", "requestHeaders": "Content-Type: application/json"})),
        ("PUT", "a".to_owned(), json!({"requestBody": "é 审", "requestBodyEncoding": "UTF-8"})),
        ("PUT", "a".to_owned(), json!({"requestBody": "审", "requestBodyEncoding": "GBK"})),
        ("GET", "redirect/302".to_owned(), json!({"disallowRedirects": true})),
    ];
    for method in ["GET", "POST", "PUT"] {
        cases.extend([301, 302, 303, 307, 308].map(|status| (method, format!("redirect/{status}"), body())));
        cases.extend([204, 404, 429, 500, 503].map(|status| (method, format!("status/{status}"), body())));
        cases.push((method, "hang/up".to_owned(), body()));
    }
    cases
        .extend(["json", "text", "xml", "latin", "utf", "none"].map(|kind| ("GET", format!("type/{kind}"), json!({}))));
    cases.extend([413, 414, 416, 422].map(|status| ("GET", format!("status/{status}"), json!({}))));
    cases
}

/// What the server received, and what the instance then holds.
async fn observe(client: &Client, key: &str, mock: &Mock, fields: &Value) -> Value {
    let before = mock.received().len();
    let start = json!({"processDefinitionKey": key, "transientVariables": as_variables(fields)});
    let started = client.post("runtime/process-instances", start).await;
    let mut held = if started.status == 201 { variables(client, &started.id()).await } else { json!(started.status) };
    // The server's own spelling of a header's name is not kept, and its date differs.
    if let Some(headers) = held.get_mut("callResponseHeaders") {
        let text = headers[1].as_str().unwrap().to_lowercase();
        *headers = text.lines().filter(|line| !line.starts_with("date:")).collect();
    }
    let request = |request: &Received| {
        let own: Vec<_> = request.headers.get_all("x-a").iter().map(|value| value.to_str().unwrap()).collect();
        json!([
            request.method,
            request.target,
            request.header("content-type"),
            own,
            request.body.escape_ascii().to_string()
        ])
    };
    json!({"received": mock.received()[before..].iter().map(request).collect::<Vec<_>>(), "held": held})
}

#[tokio::test]
async fn requests_and_results_are_flowables() {
    let fields =
        ["requestMethod", "requestUrl", "requestHeaders", "requestBody", "requestBodyEncoding", "disallowRedirects"];
    let mut differences = String::new();
    for version in Version::ALL {
        let mock = Mock::start(server).await;
        let (flowable, redis, key) = (Flowable::shared(version).await, Redis::start().await, unique("http"));
        flowable.client().deploy("http.bpmn20.xml", models::process(&key, &task(&fields))).await.expect(201);
        let gateway = Gateway::builder().upstream(flowable.url()).redis(&redis).args(["--allow-host", mock.address()]);
        let gateway = gateway.start().await;
        gateway.route(&key, 100).await;
        for (method, path, mut case) in cases() {
            (case["requestMethod"], case["requestUrl"]) = (method.into(), mock.url(&path).into());
            let expected = observe(&flowable.client(), &key, &mock, &case).await;
            let actual = observe(&gateway.client(), &key, &mock, &case).await;
            if actual != expected {
                differences += &format!("{version} {case}\n  Flowable {expected}\n  engine   {actual}\n");
            }
        }
        let native = mock.received().iter().filter(|request| request.header("idempotency-key").is_some()).count();
        assert!(native >= cases().len() - 2, "the native engine made too few of the calls");
    }
    assert!(differences.is_empty(), "{differences}");
}

#[tokio::test]
async fn a_host_that_is_not_allowed_is_never_reached() {
    let forbidden = Mock::start(server).await;
    let location = forbidden.url("a");
    let allowed = Mock::start(move |_| Answer::new(302, "").header("location", &location)).await;
    let elements = task(&["requestMethod", "requestUrl", "ignoreException"]);
    let site = Site::start(&elements, "", |gateway| gateway.args(["--allow-host", allowed.address()])).await;

    let hint = format!("add --allow-host {}", forbidden.address());
    for url in [forbidden.url("a"), allowed.url("a")] {
        let fields = json!({"requestMethod": "GET", "requestUrl": url, "ignoreException": true});
        assert_says(&site.begin(as_variables(&fields)).await, 500, &hint);
    }
    let with_login = format!("http://{}@{}/", allowed.address(), forbidden.address());
    assert_says(
        &site.begin(as_variables(&json!({"requestMethod": "GET", "requestUrl": with_login}))).await,
        500,
        "not a plain",
    );
    assert_eq!((allowed.received().len(), forbidden.received().len(), site.instance_count().await), (1, 0, 0));
}

#[tokio::test]
async fn credentials_do_not_follow_a_redirect_to_another_host() {
    let second = Mock::start(server).await;
    let location = second.url("a");
    let first = Mock::start(move |_| Answer::new(307, "").header("location", &location)).await;
    let elements = task(&["requestMethod", "requestUrl", "requestHeaders", "requestSecureHeaders"]);
    let site = Site::start(&elements, "", |gateway| {
        gateway.args(["--allow-host", first.address(), "--allow-host", second.address()])
    })
    .await;

    let fields = json!({
        "requestMethod": "POST",
        "requestUrl": first.url("a"),
        "requestHeaders": "Authorization: Bearer s3cret\nX-A: kept",
        "requestSecureHeaders": "X-Api-Key: s3cret",
    });
    site.begin(as_variables(&fields)).await.expect(201);

    let headers =
        |mock: &Mock| ["authorization", "x-api-key", "x-a"].map(|name| mock.received()[0].header(name).is_some());
    assert_eq!((headers(&first), headers(&second)), ([true; 3], [false, false, true]));
    assert!(!site.gateway.log().contains("s3cret"));
}
