//! Requests that are malformed, or that reach no handler.

use serde_json::json;

use crate::pair::{Pair, Sent};
use crate::tasks::open_task;

on_both_versions!(paths_and_parameters, bad_bodies);

async fn paths_and_parameters(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    let odd = ["/", "/absent", ";x", "//events", "/./events", "/%2e/events", "%25", "%2Fevents"]
        .map(|suffix| format!("{task}{suffix}"));
    for target in odd.iter().chain(&[task.replace("tasks", "%74asks"), task.replace("tasks", "Tasks"), "absent".into()])
    {
        pair.get(target).await;
    }
    for method in ["HEAD", "OPTIONS", "PATCH"] {
        pair.send(Sent::new(method, &task)).await;
    }
    for query in [
        "size=0",
        "size=-1&start=-1",
        "start=1",
        "size=abc",
        "size=",
        "size=3000000000",
        "size=1&size=x",
        "sort=absent",
        "sort=",
        "order=DESC",
        "priority=x",
        "priority=%2B50",
        "nameLike=%",
        "nameLike=W%25",
        "nameLike=W%5C%25",
        "name=",
        "unknown=1",
        "unassigned=false",
        "active=TRUE",
        "active=yes",
        "candidateGroups=",
        "candidateGroups=,",
        "candidateGroups=x,$-a,",
        "candidateGroups=x,+$-a",
    ] {
        pair.get(&format!("runtime/tasks?processInstanceId={instance}&{query}")).await;
    }
    let body = json!({"processInstanceId": instance, "size": "0", "order": "desc"});
    pair.post("query/tasks?size=5&start=0&sort=name&order=asc&name=ignored", body).await;
    for query in ["size=x", "locked=maybe", "locked=yes", "size=&sort=retries"] {
        pair.get(&format!("external/jobs?processInstanceId={instance}&{query}")).await;
    }
    pair.refused(Sent::new("GET", "runtime/tasks?processInstanceIdWithChildren=1"), "processInstanceIdWithChildren")
        .await;
    pair.refused(Sent::new("GET", &format!("runtime/process-instances/{instance}/diagram")), "diagram").await;
}

async fn bad_bodies(pair: &mut Pair) {
    let (_, task) = open_task(pair).await;
    let deep = format!(r#"{{"name":"deep","unknown":{}{}}}"#, "[".repeat(500), "]".repeat(500));
    let bodies: [&[u8]; 14] = [
        b"",
        b" ",
        b"null",
        b"[]",
        b"7",
        b"{",
        br#"{"name":"a",}"#,
        br#"{'name':'a'}"#,
        br#"{"name":"a"} junk"#,
        br#"{"name":"a","name":"b"}"#,
        b"\xef\xbb\xbf{\"name\":\"bom\"}",
        b"{\"name\":\"\xff\"}",
        b"{\"name\":\"a\\u0000\"}",
        deep.as_bytes(),
    ];
    for body in bodies {
        for (method, target) in [
            ("PUT", &*task),
            ("POST", &task),
            ("POST", "runtime/process-instances"),
            ("POST", &format!("{task}/variables")),
        ] {
            pair.send(Sent { body: body.into(), ..Sent::new(method, target).json("") }).await;
        }
    }
    for (content_type, body) in [
        (None, &b"{}"[..]),
        (Some("text/plain"), b"{}"),
        (Some("application/vnd.api+json"), b"{}"),
        (Some("Application/JSON; charset=ISO-8859-1"), b"{\"name\":\"caf\xe9\"}"),
        (Some("application/json;charset=GBK"), b"{\"name\":\"\xc9\xf3\xc5\xfa\"}"),
    ] {
        pair.send(Sent { content_type: content_type.map(Into::into), body: body.into(), ..Sent::new("PUT", &task) })
            .await;
    }
}
