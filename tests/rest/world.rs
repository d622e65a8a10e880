//! A population of instances, tasks, jobs and history for the filters to tell apart. All of it has a tenant.

use serde_json::json;

use crate::models;
use crate::pair::{Pair, id};

pub async fn populate(pair: &mut Pair) {
    for (user, name) in [("$-ann", "Ann"), ("$-bob", "bob"), ("$-cy", "Cy")] {
        let user = json!({"id": user, "firstName": name, "lastName": "$", "email": format!("{name}@example.com"), "tenantId": "$-one"});
        pair.post("identity/users", user).await;
    }
    for (group, user) in [("$-a", "$-cy"), ("$-b", "$-bob")] {
        pair.post("identity/groups", json!({"id": group, "name": group, "type": "assignment"})).await;
        pair.post(&format!("identity/groups/{group}/members"), json!({"userId": user})).await;
    }
    for tenant in ["$-one", "$-Two"] {
        for model in [models::one_task(), models::busy(), models::failing()] {
            pair.deploy(tenant, &model).await;
        }
    }
    let mut busy = Vec::new();
    for (n, tenant) in ["$-one", "$-one", "$-Two", "$-one"].into_iter().enumerate() {
        let variables = json!([
            {"name": "$n", "value": n}, {"name": "$long", "type": "long", "value": n % 2}, {"name": "$real", "value": n as f64 + 0.5, "type": "double"},
            {"name": "$text", "value": (["Abc", "abc", "b_c", "1"][n])}, {"name": "$flag", "value": n > 1}, {"name": "$none", "value": null},
            {"name": "$day", "type": "date", "value": format!("2030-01-0{}T08:00:00Z", n + 1)},
        ]);
        let (name, key) = (format!("Case {n}"), format!("$-Key{}", n % 3));
        let start = json!({"processDefinitionKey": "$b", "tenantId": tenant, "name": name, "businessKey": key, "variables": variables});
        busy.push(pair.start(start).await);
        let called = pair.first(&format!("runtime/process-instances?superProcessInstanceId={}", busy[n])).await;
        pair.get(&format!("runtime/executions?processInstanceId={called}")).await;
        if n == 0 {
            pair.deploy("$-one", &models::busy()).await;
        }
    }
    work_on(pair, &busy).await;

    let failed = pair.start(json!({"processDefinitionKey": "$f", "tenantId": "$-one"})).await;
    pair.settle(&failed).await;
    for (tenant, outcome) in [("$-one", "open"), ("$-one", "completed"), ("$-Two", "deleted")] {
        let start = json!({"processDefinitionKey": "$", "tenantId": tenant, "name": outcome, "variables": [{"name": "$n", "value": 1}]});
        let instance = pair.start(start).await;
        let task = format!("runtime/tasks/{}", pair.task(&instance, "work").await);
        match outcome {
            "completed" => {
                pair.post(&task, json!({"action": "claim", "assignee": "$-bob"})).await;
                pair.post(&task, json!({"action": "complete"})).await
            }
            "deleted" => pair.delete(&format!("runtime/process-instances/{instance}?deleteReason=No+need")).await,
            _ => pair.put(&task, json!({"dueDate": "2030-01-03T00:00:00Z", "category": "other", "priority": 10})).await,
        };
    }
    let alone =
        id(&pair.post("runtime/tasks", json!({"name": "Alone", "assignee": "$-ann", "tenantId": "$-one"})).await);
    pair.post(
        "runtime/tasks",
        json!({"name": "Part", "parentTaskId": alone, "assignee": "$-bob", "tenantId": "$-one"}),
    )
    .await;
    pair.post(&format!("runtime/tasks/{alone}/variables"), json!([{"name": "$n", "value": 2}])).await;
}

async fn work_on(pair: &mut Pair, busy: &[String]) {
    let review = format!("runtime/tasks/{}", pair.task(&busy[0], "review").await);
    pair.post(&format!("{review}/variables"), json!([{"name": "$text", "value": "local"}, {"name": "$n", "value": 1}]))
        .await;
    pair.post(&format!("{review}/identitylinks"), json!({"user": "$-cy", "type": "watcher"})).await;
    let execution = pair.first(&format!("runtime/executions?processInstanceId={}&activityId=paid", busy[0])).await;
    pair.post(&format!("runtime/executions/{execution}/variables"), json!([{"name": "$n", "value": 3}])).await;
    pair.post(
        "external/acquire/jobs",
        json!({"topic": "$", "lockDuration": "PT3H", "workerId": "w", "numberOfTasks": 9}),
    )
    .await;
    let job = pair.first(&format!("external/jobs?processInstanceId={}", busy[1])).await;
    pair.post(&format!("external/acquire/jobs/{job}/fail"), json!({"workerId": "w", "errorMessage": "Out of stock"}))
        .await;

    let sign = format!("runtime/tasks/{}", pair.task(&busy[1], "sign").await);
    pair.post(&sign, json!({"action": "delegate", "assignee": "$-cy"})).await;
    let review = format!("runtime/tasks/{}", pair.task(&busy[2], "review").await);
    pair.post(&review, json!({"action": "claim", "assignee": "$-ann"})).await;
    let variables = json!([{"name": "$text", "value": "done", "scope": "local"}, {"name": "$n", "value": 7}]);
    pair.post(&review, json!({"action": "complete", "variables": variables})).await;
    pair.put(&format!("runtime/process-instances/{}", busy[3]), json!({"action": "suspend"})).await;
}
