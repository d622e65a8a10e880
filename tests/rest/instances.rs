//! Instances, executions, messages and signals.

use flowshift_harness::models::{chain, process};
use serde_json::json;

use crate::models;
use crate::pair::{Pair, Sent};
use crate::tasks::{another_task, in_history, open_task};

on_both_versions!(
    adding_and_removing_a_signer,
    starts,
    changes_and_deletions,
    executions,
    start_events,
    filters_at_their_own_times
);

async fn starts(pair: &mut Pair) {
    pair.deploy("", &models::one_task()).await;
    pair.deploy("$", &models::one_task()).await;
    pair.deploy("", &models::around("$e", "", &[])).await;
    let definition = pair.first("repository/process-definitions?key=$&tenantId=$").await;
    let variables = json!([{"name": "a", "value": 1}, {"name": "list", "value": [1]}, {"name": "a", "value": 2}]);
    for start in [
        json!({"processDefinitionKey": "$", "name": "N", "businessKey": 12, "variables": variables, "outcome": "x"}),
        json!({"processDefinitionKey": "$", "variables": variables, "returnVariables": "true", "transientVariables": [{"name": "t", "value": 1}]}),
        json!({"processDefinitionKey": "$", "variables": variables, "startFormVariables": [{"name": "f", "value": 1}]}),
        json!({"processDefinitionKey": "$e", "variables": variables}),
        json!({"processDefinitionKey": "$e", "variables": variables, "returnVariables": true}),
        json!({"processDefinitionKey": "$", "tenantId": "$"}),
        json!({"processDefinitionKey": "$", "tenantId": "", "overrideDefinitionTenantId": "$-other"}),
        json!({"processDefinitionKey": "$", "tenantId": "absent"}),
        json!({"processDefinitionKey": "$", "businessKey": "k".repeat(256)}),
        json!({"processDefinitionKey": "$", "variables": [{"value": 1}]}),
        json!({"processDefinitionKey": "$", "variables": {"a": 1}}),
        json!({"processDefinitionKey": "$", "message": "m"}),
        json!({"processDefinitionKey": "absent"}),
        json!({"processDefinitionId": definition}),
        json!({"processDefinitionId": definition, "tenantId": "$"}),
        json!({"processDefinitionId": "absent"}),
        json!({"message": "absent"}),
        json!({}),
    ] {
        if let Some(instance) = pair.post("runtime/process-instances", start).await["id"].as_str() {
            pair.get(&format!("runtime/process-instances/{instance}")).await;
            pair.get(&format!("history/historic-process-instances/{instance}")).await;
        }
    }
}

async fn changes_and_deletions(pair: &mut Pair) {
    let (instance, task) = open_task(pair).await;
    let (path, past) =
        (format!("runtime/process-instances/{instance}"), format!("history/historic-process-instances/{instance}"));
    for update in [
        json!({"name": "N", "businessKey": "K"}),
        json!({"name": "", "action": ""}),
        json!({"action": "activate"}),
        json!({"action": "suspend", "name": "ignored"}),
        json!({"action": "suspend"}),
        json!({"name": "While suspended"}),
        json!({"action": "pause"}),
        json!({"action": "activate"}),
    ] {
        pair.put(&path, update).await;
        pair.post(&task, json!({"action": "claim"})).await;
        pair.get(&past).await;
    }
    for target in [&past, &format!("{path}?deleteReason=why"), &path, &past, &past] {
        pair.delete(target).await;
        pair.get(&past).await;
        pair.get(&in_history(&task)).await;
        pair.get(&format!("history/historic-activity-instances?processInstanceId={instance}")).await;
    }

    let ids = [another_task(pair).await.0, another_task(pair).await.0];
    for endpoint in ["runtime/process-instances/delete", "history/historic-process-instances/delete"] {
        for body in [
            json!({"action": "erase", "instanceIds": ids}),
            json!({"action": "delete"}),
            json!({"action": "delete", "instanceIds": []}),
            json!({"action": "delete", "instanceIds": [ids[0], "absent"]}),
            json!({"action": "delete", "instanceIds": ids, "deleteReason": "All"}),
        ] {
            pair.post(endpoint, body).await;
            pair.get("history/historic-process-instances?processDefinitionKey=$").await;
        }
    }
}

async fn executions(pair: &mut Pair) {
    pair.deploy("", &models::one_task()).await;
    pair.deploy("", &models::busy()).await;
    let instance = pair.start(json!({"processDefinitionKey": "$b"})).await;
    let called = pair.first(&format!("runtime/process-instances?superProcessInstanceId={instance}")).await;
    pair.get(&format!("runtime/process-instances/{called}")).await;
    pair.get(&format!("runtime/executions/{called}")).await;
    let subscription =
        pair.first(&format!("runtime/event-subscriptions?processInstanceId={instance}&eventType=message")).await;
    pair.get(&format!("runtime/event-subscriptions/{subscription}")).await;

    let paid = format!(
        "runtime/executions/{}",
        pair.first(&format!("runtime/executions?processInstanceId={instance}&activityId=paid")).await
    );
    let variables = json!([{"name": "amount", "value": 10.10}]);
    let path = format!("runtime/process-instances/{instance}");
    let moves = |cancel, start| json!({"cancelActivityIds": cancel, "startActivityIds": start});
    for (method, target, body) in [
        ("PUT", &*paid, json!({"action": "messageEventReceived"})),
        ("PUT", &paid, json!({"action": "messageEventReceived", "messageName": "other"})),
        ("PUT", &paid, json!({"action": "signalEventReceived", "signalName": "$-go"})),
        ("PUT", &paid, json!({"action": "jump"})),
        ("PUT", &paid, json!({"action": "messageEventReceived", "messageName": "$-paid", "variables": variables})),
        ("PUT", "runtime/executions/absent", json!({"action": "trigger"})),
        ("PUT", "runtime/executions", json!({"action": "trigger"})),
        ("PUT", "runtime/executions", json!({"action": "signalEventReceived"})),
        ("POST", "runtime/signals", json!({})),
        ("POST", "runtime/signals", json!({"signalName": "$-go", "async": true, "variables": []})),
        ("POST", "runtime/signals", json!({"signalName": "$-go", "tenantId": "other"})),
        (
            "PUT",
            "runtime/executions",
            json!({"action": "signalEventReceived", "signalName": "$-go", "variables": [{"name": "s", "value": 1}]}),
        ),
        ("POST", "runtime/signals", json!({"signalName": "$-go", "async": true})),
        ("POST", &format!("{path}/change-state"), moves(json!(["review", "sign"]), json!(["chase", "go"]))),
        ("POST", &format!("{path}/change-state"), moves(json!(["absent"]), json!(["chase"]))),
        ("POST", &format!("{path}/change-state"), moves(json!(["review"]), json!(["chase"]))),
    ] {
        pair.send(Sent::new(method, target).json(body)).await;
        pair.get(&format!("runtime/executions/{instance}/activities")).await;
    }
    pair.get(&format!("{path}/variables")).await;

    pair.deploy("", &models::around("$r", r#"<receiveTask id="one"/><receiveTask id="two"/>"#, &["one", "two"])).await;
    let instance = pair.start(json!({"processDefinitionKey": "$r"})).await;
    let token = format!("runtime/executions/{}", pair.first(&format!("runtime/executions?parentId={instance}")).await);
    for action in ["trigger", "signal", "trigger"] {
        pair.put(&token, json!({"action": action, "variables": variables})).await;
    }
}

async fn start_events(pair: &mut Pair) {
    let elements = r#"<startEvent id="m"><messageEventDefinition messageRef="payment"/></startEvent>
        <startEvent id="s"><signalEventDefinition signalRef="release"/></startEvent>
        <startEvent id="t" name="Daily"><timerEventDefinition><timeDate>2091-01-01T00:00:00Z</timeDate></timerEventDefinition></startEvent>
        <userTask id="work"/>"#;
    let flows = ["m", "s", "t"].map(|start| chain(&[start, "work"])).concat();
    pair.deploy("$", &models::with_events(&process("$", &(elements.to_owned() + &flows)))).await;
    let subscription = pair.first("runtime/event-subscriptions?tenantId=$&eventType=signal").await;
    pair.get("runtime/event-subscriptions?tenantId=$").await;
    pair.get(&format!("runtime/event-subscriptions/{subscription}")).await;
    pair.post("runtime/process-instances", json!({"message": "$-paid"})).await;
    pair.post(
        "runtime/process-instances",
        json!({"message": "$-paid", "tenantId": "$", "name": "dropped", "businessKey": "m"}),
    )
    .await;
    pair.post(
        "runtime/signals",
        json!({"signalName": "$-go", "tenantId": "$", "variables": [{"name": "a", "value": 1}]}),
    )
    .await;
    pair.get("history/historic-process-instances?tenantId=$&includeProcessVariables=true").await;

    let timer = format!("management/timer-jobs/{}", pair.first("management/timer-jobs?tenantId=$").await);
    pair.get(&timer).await;
    pair.delete(&timer).await;
    pair.get(&timer).await;
}

/// Whether "before" and "after" include the instant itself.
async fn filters_at_their_own_times(pair: &mut Pair) {
    let (done, task) = open_task(pair).await;
    pair.post(&task, json!({"action": "complete"})).await;
    let (running, _) = another_task(pair).await;
    for (list, instance, field, filters) in [
        ("tasks", &running, "createTime", "createdOn createdBefore createdAfter"),
        ("process-instances", &running, "startTime", "startedBefore startedAfter"),
        ("historic-process-instances", &done, "startTime", "startedBefore startedAfter"),
        ("historic-process-instances", &done, "endTime", "finishedBefore finishedAfter"),
        ("historic-task-instances", &done, "startTime", "taskCreatedOn taskCreatedBefore taskCreatedAfter"),
        ("historic-task-instances", &done, "endTime", "taskCompletedOn taskCompletedBefore taskCompletedAfter"),
    ] {
        let query = Sent::new("POST", &format!("query/{list}"));
        let pinned = query.clone().json(json!({"processInstanceId": instance}));
        let times = [pair.ask_flowable(&pinned).await, pair.ask_native(&pinned).await]
            .map(|page| page.json()["data"][0][field].take());
        for filter in filters.split(' ') {
            let [flowable, native] =
                times.clone().map(|time| query.clone().json(json!({"processInstanceId": instance, filter: time})));
            pair.send_each(&flowable, &native).await;
        }
    }
}

/// Flowable has no REST for this, so only the native side is asked. The engine's own tests cover what it does.
async fn adding_and_removing_a_signer(pair: &mut Pair) {
    let sign = r#"<userTask id="sign" flowable:assignee="${who}">
        <multiInstanceLoopCharacteristics flowable:collection="all" flowable:elementVariable="who"/></userTask>"#;
    pair.deploy("", &models::around("$", sign, &["sign"])).await;
    let instance =
        pair.start(json!({"processDefinitionKey": "$", "variables": [{"name": "all", "value": ["ann", "bob"]}]})).await;
    let tasks = Sent::new("GET", &format!("runtime/tasks?processInstanceId={instance}&sort=assignee"));
    let anns = pair.ask_native(&tasks).await.json()["data"][0]["executionId"].take();
    let add = json!({"action": "addMultiInstanceExecution", "activityId": "sign", "variables": [{"name": "who", "value": "cy"}]});
    for (execution, action, status) in
        [(&*instance, add, 200), (anns.as_str().unwrap(), json!({"action": "deleteMultiInstanceExecution"}), 204)]
    {
        assert_eq!(
            pair.ask_native(&Sent::new("PUT", &format!("runtime/executions/{execution}")).json(action)).await.status,
            status
        );
    }
    let page = pair.ask_native(&tasks).await.json();
    assert_eq!(
        page["data"].as_array().unwrap().iter().map(|task| &task["assignee"]).collect::<Vec<_>>(),
        ["bob", "cy"]
    );
}
