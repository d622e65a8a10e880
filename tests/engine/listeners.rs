//! When listeners run, and what they see.

use std::sync::{Arc, Mutex};

use flowshift_engine::Error;
use flowshift_engine::definition::{Binding, Bound};
use flowshift_engine::outside::{self, Answer, Call, JavaAnswer, Outside};
use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::{Run, check};

/// Listeners that add each of these events to the variable `log`.
fn logging(kind: &str, events: &[&str]) -> String {
    let place = if kind == "task" { "taskDefinitionKey" } else { "currentActivityId" };
    let entry = format!(
        "log.concat(' {kind}.').concat({kind}.eventName).concat(':').concat({kind}.{place} == null ? '' : {kind}.{place})"
    );
    let listener = |event| {
        format!(r#"<flowable:{kind}Listener event="{event}" expression="${{{kind}.setVariable('log', {entry})}}"/>"#)
    };
    events.iter().map(listener).collect()
}

#[tokio::test]
async fn listeners_run_in_flowables_order() {
    let on_execution = logging("execution", &["start", "end"]);
    let (own, both) = (extensions(&on_execution), extensions(&(logging("task", &["all"]) + &on_execution)));
    let twice =
        "<multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics>";
    let elements = format!(
        r#"{own}<userTask id="a" flowable:assignee="ann">{both}</userTask><userTask id="b">{both}{twice}</userTask>
        <userTask id="c">{both}</userTask><exclusiveGateway id="x">{own}</exclusiveGateway>{}{}"#,
        boundary("off", "c", true, &(own.clone() + MESSAGE)),
        sub_process("sub", &own, &["start2 end2"]),
    );
    let script = [
        (start().with(json!({"log": ""})), "a"),
        (act("a", "claim", None), "a"),
        (complete("a"), "b b"),
        (complete("b"), "b"),
        (complete("b"), "c"),
        (message("off"), ""),
    ];
    check(&main(&elements, &["start a x sub b c", "off end"]), &script).await;
}

#[tokio::test]
async fn history_misses_what_a_listener_does_to_its_task_until_the_task_is_saved() {
    let listener = |call| format!(r#"<flowable:taskListener event="create" expression="${{task.{call}}}"/>"#);
    let listeners = ["setAssignee('ann')", "setName('Renamed')", "addCandidateUser('bob')"].map(listener).concat();
    let model = main(&format!(r#"<userTask id="t">{}</userTask>"#, extensions(&listeners)), &["start t again t"]);
    let script =
        [(start(), "t"), (complete("t"), "again"), (complete("again"), "t"), (act("t", "claim", Some("ann")), "t")];
    check(&model, &script).await;
}

#[tokio::test]
async fn the_end_of_a_process_can_create_a_variable_only_beside_others() {
    let listener =
        extensions(r#"<flowable:executionListener event="end" expression="${execution.setVariable('z', 1)}"/>"#);
    let script = [(start(), "t"), (complete("t"), "500"), (complete("t").with(json!({"x": 1})), "")];
    check(&main(&listener, &["start t"]), &script).await;
}

#[tokio::test]
async fn a_listener_can_be_a_script() {
    let listener = |kind: &str, event: &str, language: &str, result: &str, source: &str| {
        let script =
            format!(r#"<flowable:script language="{language}" resultVariable="{result}"> {source} </flowable:script>"#);
        format!(r#"<flowable:{kind}Listener event="{event}" type="script">{script}</flowable:{kind}Listener>"#)
    };
    let listeners = listener("execution", "start", "javascript", "next", "execution.setVariable('seen', n); n + 1")
        + &listener("task", "create", "juel", "owner", "${task.setOwner('ann')}")
        + &listener("task", "complete", "juel", "key", "${task.taskDefinitionKey}")
        + &listener("execution", "end", "juel", "plain", "text");
    let model = main(&format!(r#"<userTask id="t">{}</userTask>"#, extensions(&listeners)), &["start t after"]);
    check(&model, &[(start(), "500"), (start().with(json!({"n": 1})), "t"), (complete("t"), "after")]).await;
}

/// Natively, what the bean `eventLog` is in Flowable.
#[derive(Default)]
struct EventLog(Mutex<Vec<String>>);

impl Outside for EventLog {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        let outside::Request::Java(java) = &call.request else { panic!("{call:?}") };
        let entity = java.fields.first().and_then(|(_, entity)| entity.as_str()).unwrap_or_default();
        self.0.lock().unwrap().push(format!("{} {entity}", java.event.unwrap()).trim().to_owned());
        Ok(Answer::Java(JavaAnswer::default()))
    }
}

impl Bound for EventLog {
    fn is_bound(&self, _: &Binding) -> bool {
        true
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_listener_hears_what_it_would_in_flowable() {
    let events = "ENTITY_CREATED,ENTITY_DELETED,JOB_EXECUTION_FAILURE,PROCESS_STARTED,PROCESS_CANCELLED,\
        TASK_CREATED,TASK_ASSIGNED,TASK_COMPLETED";
    let elements =
        extensions(&format!(r#"<flowable:eventListener events="{events}" delegateExpression="${{eventLog}}"/>"#))
            + r#"<userTask id="a" flowable:assignee="ann"/><callActivity id="call" calledElement="child"/>
             <serviceTask id="job" flowable:async="true" flowable:expression="${ready}"/>"#
            + &boundary("tick", "a", false, &timer("Cycle", "R2/PT1H"))
            + &boundary("off", "call", true, MESSAGE);
    let model = main(&elements, &["start a job call", "off z"]) + &process("child", "", &["start2 t"]);
    let script = [
        (start(), "a"),
        (act("a", "claim", None), "a"),
        (task("a", "POST", "/comments", json!({"message": "x", "saveProcessInstanceId": true})), "a"),
        (instance("PUT", "", json!({"action": "suspend"})), "a"),
        (instance("PUT", "", json!({"action": "activate"})), "a"),
        (hasten("tick"), "a"),
        (run("tick"), "a"),
        (complete("a"), ""),
        (run("job"), "500"),
        (hasten("job"), ""),
        (instance("PUT", "/variables", json!([{"name": "ready", "value": 1}])), ""),
        (run("job"), "t"),
        (message("off"), "z"),
        (instance("DELETE", "", Value::Null), ""),
    ];
    for version in Version::ALL {
        let log = Arc::new(EventLog::default());
        let surroundings = Surroundings { outside: Some(log.clone()), bound: log.clone(), ..Surroundings::default() };
        let mut script_run = Run::new(version, &model, surroundings).await;
        heard_by_flowable(&script_run).await;
        script_run.play(&script).await;
        let mut heard = log.0.lock().unwrap().clone();
        // Flowable tells twice that the cancelled call's instance was deleted.
        heard.push("ENTITY_DELETED Execution".into());
        heard.sort();
        assert_eq!(heard, heard_by_flowable(&script_run).await, "{version}");
    }
}

/// Empties the bean, through a process that leaves no trace. Flowable deletes rows in no fixed order, so this sorts.
async fn heard_by_flowable(run: &Run) -> Vec<String> {
    let task = r#"<serviceTask id="x" flowable:expression="${eventLog.drain()}" flowable:resultVariable="heard"/>"#;
    let deployment = run.flowable.deploy(file(&process("drain", task, &["start x"])).as_bytes()).await.body;
    let instance =
        run.flowable.send("POST", "runtime/process-instances", &json!({"processDefinitionKey": "drain"})).await.body;
    let path = format!("repository/deployments/{}?cascade=true", deployment["id"].as_str().unwrap());
    run.flowable.send("DELETE", &path, &Value::Null).await;
    let mut heard: Vec<_> = instance["variables"][0]["value"].as_str().unwrap().split(',').map(String::from).collect();
    heard.sort();
    heard
}
