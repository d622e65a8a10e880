//! What the gateway does not own, it forwards untouched.

use base64::prelude::{BASE64_STANDARD, Engine};
use flowshift_harness::{Client, LOGIN, Version, models};

use crate::relay::{INTERCEPTED, Relay, Wire};
use crate::stack::{INSTANCES, Stack, only_task, start, text};

fn head(method: &str, path: &str, headers: &str) -> String {
    let login = BASE64_STANDARD.encode(LOGIN);
    format!(
        "{method} /flowable-rest/service/{path} HTTP/1.1\r\nHost: flows.test\r\nAuthorization: Basic {login}\r\n{headers}\r\n"
    )
}

#[tokio::test]
async fn answers_are_flowables_own() {
    for version in Version::ALL {
        let stack = Stack::on(version).await;
        let key = stack.deploy(models::leave, 0).await;
        let instance = start(&stack.client, &key).await;
        let (definition, instance) = (text(&instance.json()["processDefinitionId"]).to_owned(), instance.id());
        let task = only_task(&stack.client, &instance).await;
        for (method, path, body) in [
            ("GET", "management/engine", ""),
            ("GET", &format!("repository/process-definitions/{definition}/resourcedata"), ""),
            ("GET", &format!("{INSTANCES}/{instance}/variables"), ""),
            ("GET", &format!("runtime/tasks?processDefinitionKey={key}&nameLike=%25Sub%25&nameLike=x"), ""),
            ("GET", "runtime/tasks?sort=nonsense", ""),
            ("GET", "runtime/tasks/no-such-task", ""),
            ("HEAD", &task, ""),
            ("PATCH", &task, "{}"),
            ("POST", &task, r#"{"action":"nonsense"}"#),
            ("POST", INSTANCES, r#"{"processDefinitionKey":"no-such-key"}"#),
            ("POST", INSTANCES, "{}"),
            ("POST", "query/tasks", &format!(r#"{{"processInstanceId":"{instance}"}}"#)),
        ] {
            let ask = async |client: &Client| {
                client.request(method, path).header("host", "flows.test").json(body).send().await
            };
            let (expected, actual) = (ask(&stack.direct).await, ask(&stack.client).await);
            let context = format!("{version}: {method} {path}");
            assert_eq!((actual.status, actual.text()), (expected.status, expected.text()), "{context}");
            assert_eq!(actual.engine(), "flowable", "{context}");
            for (name, value) in &expected.headers {
                if !["date", "connection", "keep-alive", "transfer-encoding"].contains(&name.as_str()) {
                    assert_eq!(actual.headers.get(name), Some(value), "{context}: {name}");
                }
            }
        }
    }
}

#[tokio::test]
async fn bodies_stream_in_both_directions() {
    let (stack, mut relay) = Relay::stack().await;
    let mut client = Wire::connect(&stack.gateway.url()).await;
    client.send(&head("PUT", &format!("repository/models/{INTERCEPTED}/source"), "Content-Length: 11\r\n")).await;
    client.send("first").await;
    let mut upstream = relay.next_request().await;
    upstream.until("first").await;
    client.send("second").await;
    upstream.until("firstsecond").await;

    upstream.send("HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\nthird").await;
    client.until("third").await;
    upstream.send("fourth").await;
    client.until("thirdfourth").await;
}

#[tokio::test]
async fn a_start_too_large_to_parse_reaches_flowable_whole() {
    let (stack, mut relay) = Relay::stack().await;
    let key = stack.deploy(models::leave, 100).await;
    let body = format!(r#"{{"processDefinitionKey":"{key}","name":"{}the end"}}"#, "x".repeat(17 << 20));
    let upstream = async {
        let mut upstream = relay.next_request().await;
        assert!(upstream.until(r#"the end"}"#).await.contains(&body));
        upstream.send("HTTP/1.1 204 No Content\r\n\r\n").await;
    };
    let path = format!("{INSTANCES}?{INTERCEPTED}");
    assert_eq!(tokio::join!(stack.client.post(&path, &body), upstream).0.status, 204);
}

#[tokio::test]
async fn hop_by_hop_headers_stop_at_the_gateway() {
    let (stack, mut relay) = Relay::stack().await;
    let mut client = Wire::connect(&stack.gateway.url()).await;
    let headers = "Connection: X-Hop\r\nX-Hop: 1\r\nKeep-Alive: timeout=5\r\nX-End: 1\r\n";
    client.send(&head("GET", &format!("management/tables/{INTERCEPTED}"), headers)).await;
    let mut upstream = relay.next_request().await;
    let request = upstream.until("\r\n\r\n").await.to_lowercase();
    assert!(request.contains("host: flows.test\r\n"), "{request}");
    assert!(request.contains("x-forwarded-for: 127.0.0.1\r\n"), "{request}");
    upstream.send(&format!("HTTP/1.1 204 No Content\r\n{headers}\r\n")).await;
    for message in [request, client.until("\r\n\r\n").await.to_lowercase()] {
        assert!(
            message.contains("x-end: 1") && !message.contains("x-hop") && !message.contains("timeout=5"),
            "{message}"
        );
    }
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_not_sent_again() {
    let (stack, mut relay) = Relay::stack().await;
    let key = stack.deploy(models::leave, 0).await;
    let body = format!(r#"{{"processDefinitionKey":"{key}","name":"{INTERCEPTED}"}}"#);
    let (reply, ()) = tokio::join!(stack.client.post(INSTANCES, body), async { drop(relay.next_request().await) });
    assert_eq!(reply.status, 502, "{}", reply.text());
    assert!(relay.intercepted.is_empty());
}

#[tokio::test]
async fn urls_point_at_the_gateway_whoever_answers() {
    let stack = Stack::start().await;
    let pair = stack.one_on_each(models::leave).await;
    let rows = stack.client.get(&format!("{INSTANCES}?processDefinitionKey={}", pair.key)).await.rows();
    assert_eq!(rows.len(), 2);
    for row in rows {
        let path = format!("{INSTANCES}/{}", text(&row["id"]));
        assert_eq!(row["url"], format!("{}/{path}", stack.gateway.url()));
        let renamed = stack.client.request("GET", &path).header("host", "flows.test:8443").send().await;
        assert_eq!(renamed.json()["url"], format!("http://flows.test:8443/flowable-rest/service/{path}"));
    }
}
