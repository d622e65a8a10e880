//! The variable endpoints of tasks, instances and executions.

use serde_json::json;

use crate::pair::{Pair, Sent, id};
use crate::tasks::{another_task, in_history, open_task};

on_both_versions!(scopes, asynchronous_writes, binary_values);

/// The instance, its child execution and its task.
async fn holders(pair: &mut Pair) -> [String; 4] {
    let (instance, task) = another_task(pair).await;
    let child = pair.first(&format!("runtime/executions?parentId={instance}")).await;
    let executions = [&instance, &child].map(|execution| format!("runtime/executions/{execution}"));
    [format!("runtime/process-instances/{instance}"), executions[0].clone(), executions[1].clone(), task]
}

async fn scopes(pair: &mut Pair) {
    open_task(pair).await;
    for position in 0..4 {
        let holders = holders(pair).await;
        pair.post(
            &format!("{}/variables", holders[0]),
            json!([{"name": "outer", "value": 0}, {"name": "both", "value": 0}]),
        )
        .await;
        let all = format!("{}/variables", holders[position]);
        for (method, below, body) in [
            ("POST", "", json!([{"name": "both", "value": 1}])),
            ("POST", "", json!([{"name": "a.b c", "value": 2}, {"name": "new", "value": null}])),
            ("POST", "", json!([{"name": "outer", "value": 3, "scope": "global"}])),
            ("POST", "", json!([{"name": "g", "value": 4, "scope": "global"}])),
            ("POST", "", json!([{"name": "x", "value": 5}, {"name": "y", "value": 6, "scope": "global"}])),
            ("POST", "", json!([{"value": 7}])),
            ("POST", "", json!([])),
            ("POST", "", json!({"name": "x", "value": 8})),
            (
                "PUT",
                "",
                json!([{"name": "both", "value": 9}, {"name": "put", "value": 10}, {"name": "put", "value": 11}]),
            ),
            ("PUT", "/both", json!({"name": "both", "value": "twelve"})),
            ("PUT", "/both?scope=local", json!({"name": "both", "value": 13, "scope": "global"})),
            ("PUT", "/both", json!({"name": "other", "value": 14})),
            ("PUT", "/absent", json!({"name": "absent", "value": 15})),
            ("PUT", "/both", json!([])),
        ] {
            pair.send(Sent::new(method, &format!("{all}{below}")).json(body)).await;
        }
        for scope in ["", "?scope=local", "?scope=GLOBAL", "?scope=near"] {
            for name in ["", "/outer", "/both", "/a.b%20c", "/new", "/absent", "/both/data"] {
                pair.get(&format!("{all}{name}{scope}")).await;
            }
        }
        for below in ["/absent", "/outer", "/outer?scope=global", "/both", "/both?scope=near", ""] {
            pair.delete(&format!("{all}{below}")).await;
            pair.get(&format!("{}/variables", holders[3])).await;
        }
    }
    for holder in ["tasks", "process-instances", "executions"] {
        pair.get(&format!("runtime/{holder}/absent/variables")).await;
        pair.post(&format!("runtime/{holder}/absent/variables"), "[]").await;
    }
}

async fn asynchronous_writes(pair: &mut Pair) {
    open_task(pair).await;
    let holders = holders(pair).await;
    for holder in [&holders[0], &holders[2]] {
        for (method, below, body) in [
            ("POST", "", json!([{"name": "a", "value": 1}])),
            ("POST", "", json!([{"name": "a", "value": 2}])),
            ("PUT", "", json!([{"name": "a", "value": 3}, {"name": "b", "value": 4}])),
            ("PUT", "/a", json!({"name": "a", "value": 5})),
            ("PUT", "/absent", json!({"name": "absent", "value": 6})),
        ] {
            pair.send(Sent::new(method, &format!("{holder}/variables-async{below}")).json(body)).await;
            pair.settle(holders[0].rsplit('/').next().unwrap()).await;
            pair.get(&format!("{holder}/variables")).await;
        }
    }
}

/// `new java.awt.Point(1, 2)`, serialized.
const POINT: &[u8] = b"\xac\xed\x00\x05sr\x00\x0ejava.awt.Point\xb6\xc4\x8ar4~\xc8&\x02\x00\x02I\x00\x01xI\x00\x01yxp\x00\x00\x00\x01\x00\x00\x00\x02";

async fn binary_values(pair: &mut Pair) {
    open_task(pair).await;
    for position in [0, 2, 3] {
        let holders = holders(pair).await;
        let all = format!("{}/variables", holders[position]);
        for (method, below, fields, content) in [
            ("POST", "", &[("name", "bytes")][..], &b"\x00\xff"[..]),
            ("POST", "", &[("name", "bytes")], b"again"),
            ("PUT", "/bytes", &[("Name", "bytes"), ("type", "binary")], b"\x01\xfe"),
            ("POST", "", &[("name", "point"), ("type", "serializable")], POINT),
            ("POST", "", &[("name", "broken"), ("type", "serializable")], b"not a stream"),
            ("POST", "", &[("name", "text"), ("type", "string")], b"x"),
            ("POST", "", &[], b"x"),
        ] {
            pair.send(Sent::new(method, &format!("{all}{below}")).upload(fields, "f", content)).await;
        }
        pair.post(&all, json!([{"name": "list", "value": ["a", 1]}])).await;
        pair.get(&all).await;
        let instance = holders[0].rsplit('/').next().unwrap();
        let historic = [in_history(&holders[3]), format!("history/historic-process-instances/{instance}")];
        for name in ["bytes", "point", "list"] {
            for holder in historic.iter().chain([&holders[position]]) {
                pair.get(&format!("{holder}/variables/{name}/data")).await;
            }
            for list in ["runtime/variable-instances", "history/historic-variable-instances"] {
                let row =
                    id(&pair.get(&format!("{list}?processInstanceId={instance}&variableName={name}")).await["data"][0]);
                pair.get(&format!("{list}/{row}/data")).await;
            }
        }
        for list in ["runtime/tasks", "history/historic-task-instances", "history/historic-process-instances"] {
            pair.get(&format!(
                "{list}?processInstanceId={instance}&includeProcessVariables=true&includeTaskLocalVariables=true"
            ))
            .await;
        }
    }
}
