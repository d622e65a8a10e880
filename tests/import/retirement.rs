//! Everything moves, and Flowable is switched off.

use flowshift_harness::{Database, Flowable, Gateway, Version};
use serde_json::json;
use sqlx::{Connection, MySqlConnection};

use crate::stage::{Stage, reason, report};
use crate::view::View;
use crate::{cases, jobs, kills, models, walks};

#[tokio::test]
async fn flowable_6_on_mariadb_in_berlin() {
    let flowable = Flowable::builder(Version::V6).zone("Europe/Berlin").database(Database::mariadb().await);
    let stage = Stage::around(flowable.start().await, "Europe/Berlin").await;
    cases::timers_keep_their_instant_and_their_repeats(&stage).await;
    let summer = json!({"name": "holiday", "dueDate": "2030-07-01T10:00:00Z"});
    stage.client.post("runtime/tasks", summer).await.expect(201);
    let wrong = stage.importer_from(stage.flowable.sql_url(), "Africa/Lagos").args(["--all"]).run().await.expect(2);
    assert!(wrong.stderr.contains("an offset of +02:00 where that zone has +01:00"), "{}", wrong.stderr);
    walks::walk(&stage).await;
    kills::a_signal_reaches_the_instances_that_a_killed_import_left_suspended(&stage).await;
}

#[tokio::test]
async fn clients_notice_nothing_when_flowable_is_gone() {
    let flowable = Flowable::builder(Version::V7).property("flowable.async-executor-activate", "false");
    let flowable = flowable
        .zone("America/St_Johns")
        .database(Database::mariadb().await)
        .property("flowable.history-level", "full");
    let mut stage = Stage::around(flowable.start().await, "America/St_Johns").await;
    jobs::a_ready_job_moves_last_and_is_reported(&stage).await;

    a_task_of_a_case_is_listed_and_stays(&stage).await;

    let client = stage.client.clone();
    client.post("identity/users", json!({"id": "ann", "firstName": "Ann", "password": "hunter2"})).await.expect(201);
    client.post("identity/groups", json!({"id": "clerks", "name": "Clerks"})).await.expect(201);
    client.post("identity/groups/clerks/members", json!({"userId": "ann"})).await.expect(201);

    let callee = stage.deploy(&models::sequence(&["inner"])).await;
    let key = stage
        .deploy(&models::before_a_task("call", &format!(r#"<callActivity id="call" calledElement="{callee}"/>"#)))
        .await;
    let (running, finished) = (stage.start(&key, models::VARIABLES).await, stage.start(&key, models::VARIABLES).await);
    let called = stage.rows(&format!("runtime/process-instances?superProcessInstanceId={finished}")).await;
    stage.complete(called[0]["id"].as_str().unwrap(), "inner").await;
    stage.complete(&finished, "after").await;

    let create = async |task| client.post("runtime/tasks", task).await.expect(201).id();
    let (lone, done) = (create(json!({"name": "lone"})).await, create(json!({"name": "done"})).await);
    for parent in [&lone, &done] {
        create(json!({"name": "part", "parentTaskId": parent})).await;
    }
    let attach = client.request("POST", &format!("runtime/tasks/{lone}/attachments"));
    let attachment = attach.multipart(&[("name", "scan")], "scan", &[0, 255]).send().await.expect(201).id();
    client.post(&format!("runtime/tasks/{done}"), json!({"action": "complete"})).await.expect(200);

    let lists =
        ["history/historic-task-instances?", "history/historic-process-instances?", "runtime/tasks?candidateUser=ann"];
    let read = async |stage: &Stage| {
        let rows = futures_util::future::join_all(lists.map(|list| stage.rows(list))).await;
        (rows, View::of(stage, &running).await, View::of(stage, &finished).await)
    };
    let before = read(&stage).await;
    let retirement = async |status| report(stage.gateway.command(["report", "--retirement"]), status).await;
    let pending = retirement(1).await;
    assert_eq!(
        ["instances", "tasksOutsideProcesses", "finishedInstances", "users"].map(|field| &pending[field]),
        [2, 2, 2, 2]
    );
    assert_eq!(report(stage.importer().args(["--all", "--force"]), 0).await["moved"], 2);
    assert_eq!(report(stage.importer().args(["history", "--all"]), 0).await["moved"], 2);
    assert_eq!(report(stage.importer().args(["users"]), 0).await, json!({"users": 2, "groups": 1, "memberships": 1}));
    assert_eq!(report(stage.importer().args(["users"]), 0).await, json!({"users": 0, "groups": 0, "memberships": 0}));
    assert_eq!(read(&stage).await, before);
    retirement(0).await;
    client.get("management/tables").await.expect(200);
    assert_eq!(retirement(1).await["endpoints"], json!({"GET management/tables": 1}));

    assert_eq!(report(stage.importer().args(["finalize", "--all"]), 0).await["moved"], 5);
    for list in ["history/historic-task-instances", "history/historic-process-instances", "runtime/tasks"] {
        assert_eq!(stage.direct.get(list).await.json()["total"], 0, "{list}");
    }
    stage.flowable.stop();
    stage.gateway.restart_as(Gateway::builder().standalone().redis(&stage.redis)).await;
    assert_eq!(read(&stage).await, before);
    assert_eq!(client.get(&format!("runtime/tasks/{lone}/attachments/{attachment}/content")).await.body, [0, 255][..]);
    client.post(&format!("runtime/tasks/{lone}"), json!({"action": "complete"})).await.expect(200);
}

/// The test's Flowable has no case engine, so a task is given the scope that one would give it.
async fn a_task_of_a_case_is_listed_and_stays(stage: &Stage) {
    let task = stage.client.post("runtime/tasks", json!({"name": "of a case"})).await.expect(201).id();
    let mut database = MySqlConnection::connect(stage.flowable.sql_url()).await.unwrap();
    let mut give_scope = async |scope: Option<&str>| {
        let update = sqlx::query("UPDATE ACT_RU_TASK SET SCOPE_TYPE_ = ? WHERE ID_ = ?").bind(scope).bind(&task);
        update.execute(&mut database).await.unwrap();
    };
    give_scope(Some("cmmn")).await;
    let left = &report(stage.importer().args(["--all", "--force"]), 1).await["left"];
    assert!(reason(left, &task).contains("cmmn"));
    give_scope(None).await;
    let deleted = stage.client.delete(&format!("runtime/tasks/{task}?cascadeHistory=true")).await.expect(204);
    assert_eq!(deleted.engine(), "flowable");
}
