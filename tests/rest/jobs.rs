//! Jobs, and the external worker's API.

use serde_json::json;

use crate::models;
use crate::pair::{Pair, id};

on_both_versions!(timers_and_dead_letters, external_workers);

async fn all_jobs(pair: &mut Pair, instance: &str) {
    for queue in ["management/timer-jobs", "management/deadletter-jobs", "management/suspended-jobs", "external/jobs"] {
        pair.get(&format!("{queue}?processInstanceId={instance}")).await;
    }
}

async fn timers_and_dead_letters(pair: &mut Pair) {
    for model in [models::one_task(), models::busy(), models::failing()] {
        pair.deploy("", &model).await;
    }
    let instance = pair.start(json!({"processDefinitionKey": "$b"})).await;
    let timers = format!("management/timer-jobs?processInstanceId={instance}");
    let timer = pair.first(&timers).await;
    for queue in ["jobs", "timer-jobs", "deadletter-jobs", "suspended-jobs"] {
        pair.get(&format!("management/{queue}/{timer}")).await;
        pair.get(&format!("management/{queue}/{timer}/exception-stacktrace")).await;
        pair.post(&format!("management/{queue}/{timer}"), json!({"action": "stop"})).await;
    }
    for action in [json!({"action": "reschedule"}), json!({"action": "reschedule", "dueDate": "2092-01-01T00:00:00Z"})]
    {
        pair.post(&format!("management/timer-jobs/{timer}"), action).await;
    }
    for action in ["suspend", "activate"] {
        pair.put(&format!("runtime/process-instances/{instance}"), json!({"action": action})).await;
        all_jobs(pair, &instance).await;
    }
    let timer = format!("management/timer-jobs/{}", pair.first(&timers).await);
    pair.delete(&timer).await;
    pair.delete(&timer).await;

    let instance = pair.start(json!({"processDefinitionKey": "$f"})).await;
    pair.settle(&instance).await;
    let letter = pair.first(&format!("management/deadletter-jobs?processInstanceId={instance}")).await;
    pair.get(&format!("management/deadletter-jobs/{letter}")).await;
    pair.post(&format!("runtime/process-instances/{instance}/variables"), json!([{"name": "fixed", "value": true}]))
        .await;
    for ids in [json!([letter, "absent"]), json!([letter])] {
        pair.post("management/deadletter-jobs", json!({"action": "move", "jobIds": ids})).await;
    }
    pair.settle(&instance).await;
    pair.task(&instance, "after").await;
}

async fn external_workers(pair: &mut Pair) {
    let elements = r#"<serviceTask id="ship" name="Ship" flowable:type="external-worker" flowable:topic="$"/><userTask id="after"/>
        <boundaryEvent id="lost" attachedToRef="ship"><errorEventDefinition errorRef="lost"/></boundaryEvent><userTask id="search"/>
        <sequenceFlow id="f" sourceRef="lost" targetRef="search"/>"#;
    pair.deploy("", &models::around("$", elements, &["ship", "after"])).await;
    let acquire = json!({"topic": "$", "lockDuration": "PT2H", "workerId": "$"});
    for (field, value) in [
        ("topic", json!("")),
        ("workerId", json!(null)),
        ("lockDuration", json!(null)),
        ("lockDuration", json!("10 minutes")),
        ("numberOfTasks", json!(0)),
        ("scopeType", json!("cmmn")),
    ] {
        let mut acquire = acquire.clone();
        acquire[field] = value;
        pair.post("external/acquire/jobs", acquire).await;
    }
    let results = json!([{"name": "weight", "value": 1.50}, {"name": "label", "type": "json", "value": {"a": 1}}]);
    for (report, lock, mut body) in [
        ("acquire/jobs/ID/complete", json!("P1DT1H"), json!({"variables": results})),
        ("acquire/jobs/ID/bpmnError", json!(7200), json!({"errorCode": "lost", "variables": results})),
        (
            "acquire/jobs/ID/fail",
            json!("PT2H"),
            json!({"errorMessage": "m", "errorDetails": "d", "retryTimeout": "PT5H"}),
        ),
        ("acquire/jobs/ID/fail", json!("PT2H"), json!({"errorMessage": "m", "errorDetails": "d", "retries": 0})),
        ("acquire/jobs/ID/cmmnTerminate", json!("PT2H"), json!({})),
        (
            "acquire/jobs/ID/complete",
            json!("PT2H"),
            json!({"variables": [{"name": "u", "type": "uuid", "value": "0-0-0-0-0"}]}),
        ),
        ("unacquire/jobs/ID", json!("PT2H"), json!({})),
        ("unacquire/jobs", json!("PT2H"), json!({"tenantId": "other"})),
        ("unacquire/jobs", json!("PT2H"), json!({})),
    ] {
        let variables =
            json!([{"name": "order", "value": 7}, {"name": "lines", "value": [1]}, {"name": "none", "value": null}]);
        let instance = pair.start(json!({"processDefinitionKey": "$", "variables": variables})).await;
        let job = id(&pair
            .post("external/acquire/jobs", json!({"topic": "$", "lockDuration": lock, "workerId": "$"}))
            .await[0]);
        pair.post("external/acquire/jobs", &acquire).await;
        for worker in ["", "$-other", "$", "$"] {
            body["workerId"] = worker.into();
            pair.post(&format!("external/{}", report.replace("ID", &job)), &body).await;
        }
        pair.settle(&instance).await;
        all_jobs(pair, &instance).await;
        pair.get(&format!("external/jobs/{job}")).await;
        pair.get(&format!("management/deadletter-jobs/{job}/exception-stacktrace")).await;
        pair.get(&format!("runtime/tasks?processInstanceId={instance}&includeProcessVariables=true")).await;
        pair.delete(&format!("runtime/process-instances/{instance}")).await;
    }
}
