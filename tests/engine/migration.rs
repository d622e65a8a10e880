//! Moving a running instance to another version of its process.

use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::{Line, Run, check_on};
use crate::state::Kind;

/// Plays one script on the first version, deploys the second, and plays the other.
async fn check(first: &str, before: &[Line], second: &str, after: &[Line]) {
    for version in Version::ALL {
        let mut run = Run::new(version, first, Surroundings::default()).await;
        run.play(before).await.deploy(second).await.play(after).await.finish().await;
    }
}

fn to_second(mut document: Value) -> Value {
    (document["toProcessDefinitionKey"], document["toProcessDefinitionVersion"]) = (json!("main"), json!(2));
    document
}

fn migrate(mappings: Value) -> Request {
    instance("POST", "/migrate", to_second(json!({"activityMappings": mappings})))
}

#[tokio::test]
async fn a_task_stays_and_takes_its_new_labels_and_boundary_events() {
    let first = main(
        &(r#"<userTask id="t" name="Old" flowable:assignee="ann" flowable:formKey="old"/>"#.to_owned()
            + &boundary("off", "t", true, SIGNAL)),
        &["start t end"],
    );
    let task =
        r#"<userTask id="t" name="New ${n}" flowable:assignee="bob" flowable:category="c" flowable:priority="9"/>"#;
    let second = main(&(boundary("off", "t", true, MESSAGE) + task), &["start t added", "off aside"]);
    let with = |variables| instance("POST", "/migrate", to_second(json!({"processInstanceVariables": variables})));
    let after = [
        (migrate(json!([])), "500"),
        (with(json!({"n": 1, "rate": 1.5, "list": [1], "none": null})), "t"),
        (message("off"), "aside"),
    ];
    check(&first, &[(start(), "t")], &second, &after).await;
}

#[tokio::test]
async fn mappings_rename_split_and_merge() {
    let first = main(&gateways("parallel"), &["start fork a join", "fork b join", "fork c join"]);
    let second = main(&gateways("parallel"), &["start fork x join after", "fork y join", "fork z join"]);
    let rename = json!({"fromActivityId": "a", "toActivityId": "x", "newAssignee": "cy"});
    for (mappings, open) in [
        (json!([rename, {"fromActivityIds": ["b", "c", "absent"], "toActivityId": "y"}]), "x y"),
        (
            json!([{"fromActivityId": "a", "toActivityIds": ["x", "y"]}, {"fromActivityIds": ["b", "c"], "toActivityId": "join"}]),
            "x y",
        ),
    ] {
        check(&first, &[(start(), "a b c")], &second, &[(migrate(mappings), open)]).await;
    }
}

#[tokio::test]
async fn a_bad_document_changes_nothing() {
    let document = |document| instance("POST", "/migrate", document);
    let mapping = |to| json!({"fromActivityId": "a", "toActivityId": to});
    let after = [
        (migrate(json!([])), "500"),
        (migrate(json!([mapping("nowhere")])), "500"),
        (migrate(json!([mapping("b"), mapping("b")])), "500"),
        (migrate(json!([{"fromActivityIds": ["a"], "toActivityIds": ["b"]}])), "500"),
        (document(Value::Null), "400"),
        (document(json!({})), "500"),
        (document(json!({"toProcessDefinitionId": "absent"})), "500"),
        (document(json!({"toProcessDefinitionKey": "absent", "toProcessDefinitionVersion": 1})), "404"),
        (
            document(
                json!({"toProcessDefinitionKey": "main", "toProcessDefinitionVersion": 9, "activityMappings": [mapping("b")]}),
            ),
            "b",
        ),
    ];
    check(&main("", &["start a"]), &[(start(), "a")], &main("", &["start b"]), &after).await;
}

#[tokio::test]
async fn the_versions_differ_on_an_unknown_instance() {
    let unknown = send("POST", "runtime/process-instances/absent/migrate", to_second(json!({})));
    for (version, status) in [(Version::V7, "404"), (Version::V6, "500")] {
        check_on(version, &main("", &["start a"]), &[(unknown.clone(), status)]).await;
    }
}

#[tokio::test]
async fn every_kind_of_wait_comes_along() {
    let catch = |id, definition| format!(r#"<intermediateCatchEvent id="{id}">{definition}</intermediateCatchEvent>"#);
    let elements = gateways("parallel")
        + &catch("m", MESSAGE)
        + &catch("later", &timer("Duration", "PT1H"))
        + &handler("h", false, SIGNAL, "", &["on_h heard"])
        + r#"<receiveTask id="r"/><callActivity id="call" calledElement="child"/><task id="queued" flowable:async="true"/>
             <serviceTask id="w" flowable:type="external-worker" flowable:topic="work"/>"#;
    let branches = ["m", "later", "r", "call", "queued", "w"].map(|id| format!("fork {id} join"));
    let version = |last: &str| {
        let paths: Vec<_> = ["start fork join", last].into_iter().chain(branches.iter().map(String::as_str)).collect();
        main(&elements, &paths)
    };
    let after = [
        (migrate(json!([])), "t"),
        (broadcast(), "heard t"),
        (message("m"), "heard t"),
        (hasten("later"), "heard t"),
        (run("later"), "heard t"),
        (trigger("r"), "heard t"),
        (run("queued"), "heard t"),
        (acquire("work", "w", 1), "heard t"),
        (report("w", "complete", json!({"workerId": "w"})), "heard t"),
        (run("w"), "heard t"),
        (complete("t"), "heard new"),
    ];
    let first = version("join old") + &process("child", "", &["start2 t end2"]);
    check(&first, &[(start(), "t")], &version("join new"), &after).await;
}

#[tokio::test]
async fn a_token_moves_into_between_and_out_of_sub_processes() {
    let nested = |outer| {
        let inner = sub_process("inner", "", &["start3 t end3"]);
        let sub = sub_process(outer, &inner, &["start2 inner end2"]) + &boundary("off", outer, true, MESSAGE);
        main(&sub, &[&format!("start {outer} after")])
    };
    let flat = main("", &["start t after"]);
    for (first, second) in
        [(&flat, &nested("a")), (&nested("a"), &nested("a")), (&nested("a"), &nested("b")), (&nested("a"), &flat)]
    {
        check(first, &[(start(), "t")], second, &[(migrate(json!([])), "t"), (complete("t"), "after")]).await;
    }
}

#[tokio::test]
async fn all_instances_of_a_definition_move() {
    let path = "repository/process-definitions/{processDefinitionId}/migrate";
    let all = send("POST", path, to_second(json!({}))).on(Kind::Instance, "main");
    let after = [(all, "t t"), (complete("t"), "new t"), (complete("t"), "new new")];
    check(&main("", &["start t"]), &[(start(), "t"), (start(), "t t")], &main("", &["start t new"]), &after).await;
}

/// Flowable's timer goes on naming the old definition, so the engines are asked apart.
#[tokio::test]
async fn an_unchanged_boundary_timer_keeps_its_due_date() {
    let model = main(&boundary("late", "t", true, &timer("Duration", "PT1H")), &["start t", "late chase"]);
    let mut run = Run::new(Version::V7, &model, Surroundings::default()).await;
    run.play(&[(start(), "t")]).await.deploy(&model).await;
    for engine in [&run.flowable, &run.native] {
        let before = engine.rows("management/timer-jobs").await;
        let path = format!("runtime/process-instances/{}/migrate", before[0]["processInstanceId"].as_str().unwrap());
        assert_eq!(engine.send("POST", &path, &to_second(json!({}))).await.status, 200);
        let after = engine.rows("management/timer-jobs").await;
        assert_eq!((after.len(), &after[0]["id"], &after[0]["dueDate"]), (1, &before[0]["id"], &before[0]["dueDate"]));
    }
}

#[tokio::test]
async fn tokens_that_share_a_sub_process_are_refused() {
    let model = main(&sub_process("sub", "", &["start2 a", "start2 b"]), &["start sub"]);
    let mut run = Run::new(Version::V7, &model, Surroundings::default()).await;
    run.play(&[(start(), "a b")]).await.deploy(&model).await;
    let instance = &run.native.rows("runtime/process-instances").await[0]["id"];
    let path = format!("runtime/process-instances/{}/migrate", instance.as_str().unwrap());
    assert_eq!(run.native.send("POST", &path, &to_second(json!({}))).await.status, 501);
    run.play(&[(complete("a"), "b")]).await.finish().await;
}
