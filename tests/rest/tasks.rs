//! Tasks and what lies below them.

use serde_json::json;

use crate::models;
use crate::pair::{Pair, Sent, id};

on_both_versions!(actions, updates, stand_alone_tasks, links, comments_and_attachments, forms);

/// The instance's id, and the path of its one task.
pub async fn open_task(pair: &mut Pair) -> (String, String) {
    pair.deploy("", &models::one_task()).await;
    another_task(pair).await
}

pub async fn another_task(pair: &mut Pair) -> (String, String) {
    let instance = pair.start(json!({"processDefinitionKey": "$"})).await;
    let task = pair.task(&instance, "work").await;
    (instance, format!("runtime/tasks/{task}"))
}

pub fn in_history(task: &str) -> String {
    task.replace("runtime/tasks", "history/historic-task-instances")
}

async fn actions(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    for action in [
        json!({"action": "claim", "assignee": "ann"}),
        json!({"action": "claim", "assignee": "ann"}),
        json!({"action": "claim", "assignee": "bob"}),
        json!({"action": "claim"}),
        json!({"action": "claim", "assignee": "bob"}),
        json!({"action": "delegate"}),
        json!({"action": "delegate", "assignee": "cy"}),
        json!({"action": "complete"}),
        json!({"action": "resolve", "variables": [{"name": "dropped", "value": 1}]}),
        json!({"action": "Complete"}),
        json!({}),
        json!({"action": "complete", "variables": [{"value": 1}]}),
        json!({"action": "complete", "variables": [{"name": "a", "value": 1, "scope": "near"}]}),
        json!({"action": "complete", "outcome": "yes", "transientVariables": [{"name": "t", "value": 1}],
            "variables": [{"name": "a", "value": 1}, {"name": "b", "value": "x", "scope": "LOCAL"}]}),
        json!({"action": "complete"}),
        json!({"action": "nothing"}),
    ] {
        pair.post(&task, action).await;
        pair.get(&task).await;
        pair.get(&in_history(&task)).await;
    }
    pair.get(&format!("history/historic-variable-instances?processInstanceId={instance}")).await;
    pair.get(&format!("history/historic-activity-instances?processInstanceId={instance}")).await;
    for below in [
        format!("{task}/events"),
        in_history(&task) + "/identitylinks",
        format!("history/historic-process-instances/{instance}/identitylinks"),
    ] {
        pair.get(&below).await;
    }
    pair.delete(&in_history(&task)).await;
    pair.get(&in_history(&task)).await;
    pair.get(&format!("history/historic-variable-instances?processInstanceId={instance}")).await;
}

async fn updates(pair: &mut Pair) {
    let (_, task) = open_task(pair).await;
    for update in [
        json!({"name": "Naïve \"名\" 😀\n", "description": "d", "category": "c", "formKey": "f", "owner": "o", "assignee": "a"}),
        json!({"priority": "7", "dueDate": 1_900_000_000_123_i64, "delegationState": "pending", "unknown": {}}),
        json!({"priority": null, "dueDate": null, "name": null, "assignee": null, "delegationState": null}),
        json!({"priority": 2.9, "name": 1.5, "description": true, "tenantId": "", "parentTaskId": null}),
        json!({"priority": 3_000_000_000_i64}),
        json!({"priority": "x"}),
        json!({"name": ["a"]}),
        json!({"name": "x".repeat(256)}),
        json!({"delegationState": "done"}),
        json!({}),
    ] {
        pair.put(&task, update).await;
    }
    pair.delete(&task).await;
    pair.refused(Sent::new("PUT", &task).json(json!({"tenantId": "other"})), "tenantId").await;

    let (_, second) = another_task(pair).await;
    let [first, second] = [&task, &second].map(|path| path.rsplit('/').next().unwrap());
    for ids in [json!([first, "absent"]), json!([first, second]), json!([]), json!(null)] {
        pair.put(
            "runtime/tasks",
            json!({"taskIds": ids, "priority": 5, "name": format!("For {}", ids.as_array().map_or(0, Vec::len))}),
        )
        .await;
        pair.get(&task).await;
    }
}

async fn stand_alone_tasks(pair: &mut Pair) {
    for ending in [
        "?deleteReason=why",
        "?cascadeHistory=true",
        "?cascadeHistory=no&deleteReason=why",
        "?cascadeHistory=maybe",
        "complete",
    ] {
        let parent =
            id(&pair.post("runtime/tasks", json!({"name": "Parent", "owner": "ann", "dueDate": "2030-01-02"})).await);
        let child =
            id(&pair.post("runtime/tasks", json!({"name": "Child", "parentTaskId": parent, "priority": 1})).await);
        let path = format!("runtime/tasks/{parent}");
        pair.get(&format!("{path}/subtasks")).await;
        pair.post(&format!("{path}/variables"), json!([{"name": "a", "value": 1, "scope": "global"}])).await;
        pair.post(&format!("{path}/variables"), json!([{"name": "a", "value": 1}])).await;
        match ending {
            "complete" => {
                pair.post(&path, json!({"action": "complete", "variables": [{"name": "b", "value": 2}]})).await
            }
            _ => pair.delete(&format!("{path}{ending}")).await,
        };
        for task in [&parent, &child] {
            pair.get(&format!("runtime/tasks/{task}")).await;
            pair.get(&format!("history/historic-task-instances?taskId={task}&includeTaskLocalVariables=true")).await;
        }
    }
}

async fn links(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    for holder in [task.clone(), format!("runtime/process-instances/{instance}")] {
        let links = format!("{holder}/identitylinks");
        for link in [
            json!({"user": "ann", "type": "candidate"}),
            json!({"user": "ann", "type": "candidate"}),
            json!({"group": "g", "type": "watcher"}),
            json!({"user": "bob", "type": "assignee"}),
            json!({"user": "cy", "type": "owner"}),
            json!({"group": "g", "type": "assignee"}),
            json!({"user": "ann", "group": "g", "type": "x"}),
            json!({"user": "ann"}),
            json!({"type": "x"}),
        ] {
            pair.post(&links, link).await;
        }
        for below in ["", "/users", "/groups", "/robots"] {
            pair.get(&format!("{links}{below}")).await;
        }
        for link in ["users/ann/candidate", "groups/g/watcher", "users/bob/assignee", "users/ann/owner", "robots/ann/x"]
        {
            pair.get(&format!("{links}/{link}")).await;
            pair.delete(&format!("{links}/{link}")).await;
            pair.get(&links).await;
        }
    }
    pair.get(&format!("{task}/events")).await;
    pair.get(&(in_history(&task) + "/identitylinks")).await;
    pair.get(&format!("history/historic-process-instances/{instance}/identitylinks")).await;
}

async fn comments_and_attachments(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    let on_instance = format!("history/historic-process-instances/{instance}/comments");
    let (comments, attachments) = (format!("{task}/comments"), format!("{task}/attachments"));
    let mut rows = Vec::new();
    for (path, body) in [
        (&comments, json!({"message": "Two \n words"})),
        (&comments, json!({"message": "long ".repeat(40), "saveProcessInstanceId": true})),
        (&on_instance, json!({"message": "On the instance"})),
        (
            &attachments,
            json!({"name": "Link", "type": "url", "description": "d", "externalUrl": "http://example.com/a"}),
        ),
    ] {
        pair.post(path, "{}").await;
        rows.push(format!("{path}/{}", id(&pair.post(path, body).await)));
    }
    for kind in ["text/plain", "no type"] {
        let upload = Sent::new("POST", &attachments).upload(&[("name", kind), ("type", kind)], "a.txt", b"content");
        rows.push(format!("{attachments}/{}", id(&pair.send(upload).await)));
    }
    rows.push(rows[0].replace("comments", "events"));
    rows.push(format!("{comments}/absent"));
    for round in ["open", "some deleted", "completed"] {
        match round {
            "some deleted" => {
                for row in [0, 2, 3] {
                    pair.delete(&rows[row]).await;
                }
            }
            "completed" => {
                pair.post(&task, json!({"action": "complete"})).await;
                pair.delete(&rows[1]).await;
            }
            _ => {}
        }
        for path in [&comments, &on_instance, &attachments, &format!("{task}/events")].into_iter().chain(&rows) {
            pair.get(path).await;
        }
        for attachment in &rows[3..6] {
            pair.get(&format!("{attachment}/content")).await;
        }
    }
    pair.post(&comments, json!({"message": "Too late"})).await;
    pair.post(&on_instance, json!({"message": "Too late"})).await;
}

pub async fn forms(pair: &mut Pair) {
    let properties = r#"<extensionElements>
        <flowable:formProperty id="days" name="Days" type="long" required="true"/>
        <flowable:formProperty id="from" type="date" datePattern="yyyy-MM-dd"/>
        <flowable:formProperty id="note" default="none" writable="false"/>
        <flowable:formProperty id="secret" readable="false"/>
        <flowable:formProperty id="kind" type="enum"><flowable:value id="paid" name="Paid"/><flowable:value id="other"/></flowable:formProperty>
        </extensionElements>"#;
    let model = models::around(
        "$",
        &format!(r#"<userTask id="work" flowable:formKey="form-${{days}}">{properties}</userTask>"#),
        &["work"],
    );
    pair.deploy(
        "",
        &model.replace(r#"<startEvent id="start"/>"#, &format!(r#"<startEvent id="start">{properties}</startEvent>"#)),
    )
    .await;
    let definition = pair.first("repository/process-definitions?key=$").await;
    let values = json!([{"id": "days", "value": 3}, {"id": "from", "value": "2030-01-02"}, {"id": "kind", "value": "paid"}, {"id": "extra", "value": "x"}]);
    pair.post("form/form-data", json!({"processDefinitionId": definition, "properties": []})).await;
    let instance = id(&pair
        .post("form/form-data", json!({"processDefinitionId": definition, "businessKey": "k", "properties": values}))
        .await);
    let task = pair.task(&instance, "work").await;
    let alone = id(&pair.post("runtime/tasks", "{}").await);
    for query in [format!("processDefinitionId={definition}"), format!("taskId={task}"), format!("taskId={alone}")] {
        pair.get(&format!("form/form-data?{query}")).await;
    }
    for query in ["", "taskId=absent", "processDefinitionId=absent", "taskId=a&processDefinitionId=b"] {
        pair.get(&format!("form/form-data?{query}")).await;
    }
    for body in [
        json!({}),
        json!({"taskId": "absent"}),
        json!({"processDefinitionId": "absent"}),
        json!({"taskId": task, "properties": [{"id": "days", "value": "x"}]}),
        json!({"taskId": task, "properties": values}),
    ] {
        pair.post("form/form-data", body).await;
    }
    pair.get(&format!("history/historic-variable-instances?processInstanceId={instance}")).await;
    pair.get(&format!("history/historic-detail?processInstanceId={instance}&size=99")).await;
}
