//! `execution.*`, `task.*` and scripts inside a running instance: on Flowable, and natively behind the gateway.

use std::collections::BTreeMap;

use flowshift_harness::{Client, Flowable, Gateway, Redis, Version, models, unique};
use serde_json::{Value, json};

const OF_EXECUTION: &str = "id name processInstanceId processDefinitionId tenantId eventName parentId rootProcessInstanceId \
    superExecutionId processInstanceBusinessKey businessKey startUserId currentActivityId activityId";
const OF_TASK: &str = "id name processInstanceId processDefinitionId tenantId eventName executionId taskDefinitionKey \
    description assignee owner category formKey priority dueDate";

/// Copies each attribute to a variable. An id is replaced by whether it is the instance's.
fn copies(place: &str, owner: &str, attributes: &str) -> String {
    let copy = |name: &str| {
        let is_id = ["id", "processInstanceId", "parentId", "rootProcessInstanceId", "executionId"].contains(&name);
        let test = if is_id { " == execution.processInstanceId" } else { "" };
        format!("${{execution.setVariable('{place} {owner}.{name}', {owner}.{name}{test})}}")
    };
    attributes.split_whitespace().map(copy).collect()
}

fn model(key: &str) -> String {
    let executions =
        |place| copies(place, "execution", OF_EXECUTION) + &copies(place, "execution.processInstance", OF_EXECUTION);
    let edits = "${task.setName('Renamed')}${task.setOwner(authenticatedUserId)}${task.setAssignee(null)}${task.setPriority('7')}\
        ${task.setCategory(7)}${task.setDescription(task.name)}${task.setDueDate(when)}${task.addCandidateGroups(groups)}\
        ${task.setVariableLocal('own', 1)}${task.setVariable('seen', own + task.getVariableLocal('own'))}";
    let locals = "${execution.setVariableLocal('own', 2)}${execution.setTransientVariable('passing', groups)}\
        ${passing.size()}${execution.hasVariableLocal('own')}${execution.processInstance.hasVariable('own')}\
        ${execution.getTransientVariable('own')}${execution.removeVariable('gone')}${order.put('lines', 3)}";
    let elements = format!(
        r#"<extensionElements><flowable:executionListener event="start" expression="{}"/></extensionElements>
        <startEvent id="start"/>
        <serviceTask id="service" flowable:expression="{}"/>
        <serviceTask id="locals" flowable:expression="{locals}" flowable:resultVariableName="locals"/>
        <scriptTask id="juel" scriptFormat="juel" flowable:resultVariable="juel"><script>{JUEL}</script></scriptTask>
        <scriptTask id="js" scriptFormat="javascript" flowable:resultVariable="js"><script><![CDATA[{JAVASCRIPT}]]></script></scriptTask>
        <userTask id="review" name="Review" flowable:assignee="kermit" flowable:formKey="form" flowable:category="c">
          <extensionElements>
            <flowable:executionListener event="start" expression="{}"/>
            <flowable:taskListener event="create" expression="{}{}{edits}{}"/>
          </extensionElements>
        </userTask>{}"#,
        executions("process"),
        executions("service"),
        executions("listener"),
        executions("task"),
        copies("before", "task", OF_TASK),
        copies("after", "task", OF_TASK),
        models::chain(&["start", "service", "locals", "juel", "js", "review"]),
    );
    models::process(key, &elements)
}

const JUEL: &str =
    "${execution.setVariable('sum', count + 1)}${groups[0]} ${order.get('lines')} ${execution.currentActivityId}";

const JAVASCRIPT: &str = "
    var total = 0;
    for (var i = 0; i < groups.size(); i++) total += groups.get(i).length;
    order.put('total', total);
    execution.setVariable('copied', count);
    execution.setVariable('where', execution.currentActivityId + ' ' + execution.getProcessInstanceBusinessKey());
    total * count";

/// The variables that the first task sees, by name.
async fn run(client: &Client, key: &str, engine: &str) -> BTreeMap<String, Value> {
    let variables = json!([
        {"name": "count", "value": 5},
        {"name": "gone", "value": true},
        {"name": "groups", "value": ["hr", "sales"]},
        {"name": "order", "type": "json", "value": {"lines": 1}},
        {"name": "when", "type": "date", "value": "2030-01-02T03:04:05Z"},
    ]);
    let start = json!({"processDefinitionKey": key, "businessKey": "b-1", "name": "First", "variables": variables});
    let started = client.post("runtime/process-instances", start).await.expect(201);
    assert_eq!(started.engine(), engine);
    let tasks =
        client.get(&format!("runtime/tasks?processInstanceId={}&candidateGroup=sales", started.id())).await.rows();
    let variables = client.get(&format!("runtime/tasks/{}/variables", tasks[0]["id"].as_str().unwrap())).await.json();
    let entry =
        |row: &Value| (row["name"].as_str().unwrap().to_owned(), json!([row["type"], row["value"], row["scope"]]));
    variables.as_array().unwrap().iter().map(entry).collect()
}

#[tokio::test]
async fn executions_and_tasks_show_what_they_show_on_flowable() {
    for version in Version::ALL {
        let (flowable, redis, key) = (Flowable::shared(version).await, Redis::start().await, unique("entities"));
        flowable.client().deploy("entities.bpmn20.xml", model(&key)).await.expect(201);
        let gateway = Gateway::start(&flowable, &redis).await;
        gateway.route(&key, 100).await;

        let (expected, actual) = (run(&flowable.client(), &key, "").await, run(&gateway.client(), &key, "light").await);
        let differences: Vec<_> = expected.iter().filter(|(name, value)| actual.get(*name) != Some(value)).collect();
        let differences: Vec<_> =
            differences.iter().map(|(name, value)| format!("{name}: {value}, not {:?}", actual.get(*name))).collect();
        assert!(differences.is_empty(), "Flowable {version} has {differences:#?}");
        assert_eq!(actual.len(), expected.len());
    }
}
