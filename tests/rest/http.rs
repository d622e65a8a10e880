//! Requests that are malformed, or that reach no handler.

use flowshift_flowable::Service;
use flowshift_flowable::route::{ENDPOINTS, Resource};
use serde_json::json;

use crate::pair::{Pair, Sent};
use crate::tasks::{in_history, open_task};

on_both_versions!(paths_and_parameters, bad_bodies, negotiation, lists_that_are_off_by_default);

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

async fn negotiation(pair: &mut Pair) {
    let (_, task) = open_task(pair).await;
    for accept in ["text/plain, application/*", "application/json;q=0", "TEXT/XML", "text/xml, *; q=.2", ""] {
        pair.send(Sent { accept: Some(accept), ..Sent::new("GET", &task) }).await;
    }
    for name in ["a.b", "run.BAT", "a.json", "a.", "a"] {
        let variable = Sent::new("GET", &format!("{task}/variables/{name}"));
        pair.post(&format!("{task}/variables"), json!([{"name": name, "value": 1}])).await;
        assert_eq!(
            pair.ask_native(&variable).await.disposition,
            pair.ask_flowable(&variable).await.disposition,
            "{name}"
        );
    }
    let served = ENDPOINTS.iter().filter(|it| it.since <= pair.dialect && !matches!(it.resource, Resource::Missing(_)));
    let mut unlike = Vec::new();
    for endpoint in served.filter(|endpoint| !endpoint.template.ends_with("/image")) {
        let base = if endpoint.service() == Service::Process { "" } else { "external/" };
        let target = format!("{base}{}", endpoint.template.replace(['{', '}'], "").replace("**", "file"));
        for method in ["GET", "POST", "PUT", "DELETE"].into_iter().filter(|it| endpoint.methods().any(|own| own == *it))
        {
            let sent = Sent { accept: Some("text/xml"), ..Sent::new(method, &target).json("[") };
            let sent = if target == "repository/deployments" { sent.upload(&[], "empty.txt", b"") } else { sent };
            if (pair.ask_native(&sent).await.status == 406) != (pair.ask_flowable(&sent).await.status == 406) {
                unlike.push(format!("{method} {target}"));
            }
        }
    }
    assert!(unlike.is_empty(), "only one engine answers 406 to {unlike:#?}");
}

async fn lists_that_are_off_by_default(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    for list in ["history/historic-task-log-entries", "management/history-jobs"] {
        for query in ["", "start=3&size=1&order=desc", "sort=timeStamp", "sort=retries", "order=up", "size=x"] {
            pair.get(&format!("{list}?processInstanceId={instance}&{query}")).await;
        }
    }
    pair.get("management/history-jobs/1").await;
    pair.delete("management/history-jobs/1").await;
    for action in ["execute", "move"] {
        pair.post("management/history-jobs/1", json!({"action": action})).await;
    }
    for task in [&task, &in_history(&task), "runtime/tasks/absent"] {
        pair.get(&format!("{task}/form")).await;
    }
}
