//! Ways back. `walks` and `variables` go back too.

use std::pin::pin;
use std::time::Duration;

use flowshift_engine::Command;
use flowshift_harness::models::{chain, process};
use flowshift_harness::{Gateway, Version, eventually, flowshift, unique};
use flowshift_runtime::Owner;
use flowshift_runtime::handover::{Freeze, Handover, Rewrite};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::models;
use crate::stage::{Stage, reason, report, text};
use crate::view::View;

#[tokio::test]
async fn an_unchanged_instance_goes_back_as_it_was() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::join()).await;
    let id = stage.start(&key, models::VARIABLES).await;
    stage.complete(&id, "a").await;
    let before = View::of(&stage, &id).await;
    stage.import(&key, 0).await;

    assert_eq!(report(stage.command("rollback").args(["--definition", &key, "--dry-run"]), 0).await["moved"], 1);
    assert_eq!(stage.owner(&id).await, "light");
    assert_eq!(stage.rollback(&key, 0).await["warnings"], json!([]));
    assert_eq!(stage.owner(&id).await, "flowable");
    before.assert_eq(&View::of(&stage, &id).await, "after the rollback");
    assert_eq!(stage.rollback(&key, 0).await["moved"], 0);
}

#[tokio::test]
async fn a_native_instance_lands_with_its_timer_and_keeps_its_ids_and_history() {
    for version in Version::ALL {
        let stage = Stage::shared(version).await;
        let key = stage.deploy(&(models::sequence(&["a", "b"]) + &models::reminder("b", "timeCycle", "R3/P9D"))).await;
        stage.gateway.route(&key, 100).await;
        let id = stage.start(&key, "[]").await;
        stage.complete(&id, "a").await;
        let timers = async || stage.rows(&format!("management/timer-jobs?processInstanceId={id}")).await;
        stage.fire(&timers().await[0]).await;
        let (task, due) = (stage.task(&id, "b").await, timers().await[0]["dueDate"].clone());

        let returned = stage.rollback(&key, 0).await;
        assert!(reason(&returned["warnings"], &key).contains("100% of its starts"));
        let on_flowable = stage.direct.get(&format!("runtime/tasks?processDefinitionKey={key}&sort=name")).await.rows();
        assert_eq!(names(&on_flowable), ["b", "remind"]);
        assert_eq!(stage.client.get(&format!("runtime/tasks?processDefinitionKey={key}")).await.json()["total"], 2);
        assert_eq!(timers().await[0]["dueDate"], due);
        for _ in 0..2 {
            stage.fire(&timers().await[0]).await;
        }
        assert!(timers().await.is_empty());

        let completed =
            stage.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);
        assert_eq!(completed.engine(), "flowable");
        let history = stage
            .rows(&format!("history/historic-task-instances?processInstanceId={id}&finished=true&sort=name"))
            .await;
        assert_eq!(names(&history), ["a", "b"]);
    }
}

/// Born natively, returned, imported again, and left with a gateway that has no Flowable.
#[tokio::test]
async fn a_landed_instance_is_one_running_instance_under_its_old_id_until_it_ends() {
    let mut stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a", "b", "c"])).await;
    stage.gateway.route(&key, 100).await;
    let id = stage.start(&key, "[]").await;
    stage.complete(&id, "a").await;
    let task = stage.task(&id, "b").await;
    let history = async |stage: &Stage| {
        let mut totals = Vec::new();
        for list in [
            "process-instances?finished=false",
            "process-instances?finished=true",
            "process-instances?finishedAfter=2020-01-01T00:00:00Z",
            "process-instances?businessKey=order%207",
            "process-instances?startedBy=rest-admin&finished=true",
            "task-instances?taskName=a",
            "task-instances?taskName=a&processBusinessKey=order%207",
        ] {
            let page = stage.client.get(&format!("history/historic-{list}&processDefinitionKey={key}")).await;
            assert_eq!(page.json()["total"], page.rows().len(), "{list}");
            totals.push(page.rows().len());
        }
        totals
    };
    let running = history(&stage).await;
    assert_eq!(running, [1, 0, 0, 1, 0, 1, 1]);

    stage.rollback(&key, 0).await;
    assert_eq!(history(&stage).await, running);
    stage.import(&key, 0).await;
    assert_eq!(history(&stage).await, running);
    stage.gateway.restart_as(Gateway::builder().standalone().redis(&stage.redis)).await;
    assert_eq!(history(&stage).await, running);

    assert_eq!(stage.task(&id, "b").await, task);
    stage.complete(&id, "b").await;
    stage.complete(&id, "c").await;
    let ended = stage.client.get(&format!("history/historic-process-instances/{id}")).await.expect(200).json();
    assert!(ended["id"] == id && ended["endTime"].is_string() && ended["deleteReason"].is_null(), "{ended}");
    for list in [format!("processInstanceId={id}&"), String::new()] {
        let tasks = stage.rows(&format!("history/historic-task-instances?{list}sort=name")).await;
        assert_eq!(names(&tasks), ["a", "b", "c"]);
    }
    assert_eq!(stage.client.get("history/historic-process-instances").await.json()["total"], 1);
    flowshift(["doctor", "--redis", &stage.redis.url()]).run().await.expect(0);
}

#[tokio::test]
async fn history_from_before_a_landing_can_be_deleted() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a", "b", "c"])).await;
    stage.gateway.route(&key, 100).await;
    let (deleted, kept) = (stage.start(&key, "[]").await, stage.start(&key, "[]").await);
    let first = stage.task(&kept, "a").await;
    for (id, task) in [(&deleted, "a"), (&deleted, "b"), (&kept, "a"), (&kept, "b")] {
        stage.complete(id, task).await;
    }
    stage.rollback(&key, 0).await;
    stage.complete(&deleted, "c").await;
    let tasks = async || {
        names(&stage.rows(&format!("history/historic-task-instances?processDefinitionKey={key}&sort=name")).await)
    };
    assert_eq!(tasks().await, ["a", "a", "b", "b", "c", "c"]);

    stage.client.delete(&format!("history/historic-process-instances/{deleted}")).await.expect(204);
    assert_eq!(tasks().await, ["a", "b", "c"]);
    stage.client.get(&format!("history/historic-process-instances/{deleted}")).await.expect(404);
    stage.client.delete(&format!("history/historic-task-instances/{first}")).await.expect(204);
    assert_eq!(tasks().await, ["b", "c"]);
    assert_eq!(stage.open(&kept).await, ["c"]);

    let deployment = text(&stage.rows(&format!("repository/process-definitions?key={key}")).await[0], "deploymentId");
    stage.client.delete(&format!("repository/deployments/{deployment}?cascade=true")).await.expect(204);
    assert!(stage.rows(&format!("history/historic-task-instances?processInstanceId={kept}")).await.is_empty());
    flowshift(["doctor", "--redis", &stage.redis.url()]).run().await.expect(0);
}

#[tokio::test]
async fn a_write_waits_until_a_killed_rollback_is_undone() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a"])).await;
    stage.gateway.route(&key, 100).await;
    let (id, runtime) = (stage.start(&key, "[]").await, stage.runtime().await);
    let tree = runtime.locate(&id).await.unwrap().unwrap();
    let give_to = async |owner| {
        let handover = Handover { owner, note: Vec::new(), live: Rewrite::Keep, frozen: Freeze::Keep };
        runtime.hand_over(&runtime.read(tree).await.unwrap(), handover).await.unwrap().unwrap();
    };
    give_to(Owner::Returning { until: runtime.now().plus_millis(-1) }).await;

    let mut write = pin!(runtime.execute(tree, Command::All(Vec::new()), None));
    assert!(timeout(Duration::from_millis(300), &mut write).await.is_err(), "the write did not wait");
    give_to(Owner::Native).await;
    write.await.unwrap();
}

fn names(tasks: &[Value]) -> Vec<String> {
    tasks.iter().map(|task| text(task, "name")).collect()
}

#[tokio::test]
async fn no_listener_runs_again() {
    let stage = Stage::shared(Version::V7).await;
    let listener = |kind: &str, event: &str| {
        format!(
            r#"<flowable:{kind}Listener event="{event}" expression="${{execution.setVariable('heard', heard + 1)}}"/>"#
        )
    };
    let task = format!(
        r#"<userTask id="heard" name="heard" flowable:assignee="ann"><extensionElements>{}{}</extensionElements></userTask>"#,
        listener("execution", "start"),
        listener("task", "all").replace("execution.", "task."),
    );
    let timer = format!(
        r#"<intermediateCatchEvent id="pause"><extensionElements>{}</extensionElements>
             <timerEventDefinition><timeDuration>P9D</timeDuration></timerEventDefinition>
           </intermediateCatchEvent>"#,
        listener("execution", "start"),
    );
    let flows = chain(&["start", "heard", "pause"]);
    let key = stage.deploy(&[r#"<startEvent id="start"/>"#, &task, &timer, &flows].concat()).await;
    stage.gateway.route(&key, 100).await;
    let counter = json!([{"name": "heard", "value": 0}]);
    let (at_task, at_timer) = (stage.start(&key, &counter).await, stage.start(&key, &counter).await);
    stage.complete(&at_timer, "heard").await;
    let heard = async |id: &str| {
        stage.client.get(&format!("runtime/process-instances/{id}/variables/heard")).await.json()["value"].take()
    };
    let before = [heard(&at_task).await, heard(&at_timer).await];

    stage.rollback(&key, 0).await;
    assert_eq!([stage.owner(&at_task).await, stage.owner(&at_timer).await], ["flowable", "flowable"]);
    assert_eq!([heard(&at_task).await, heard(&at_timer).await], before);
    assert_eq!(stage.tasks(&at_task).await[0]["assignee"], "ann");
}

#[tokio::test]
async fn repeated_scopes_go_back_half_done_and_run_to_their_end() {
    for version in Version::ALL {
        let stage = Stage::shared(version).await;
        let callee = stage.deploy(&models::callee()).await;
        // Those before them go back in `walks`.
        let repeated = models::varied(&callee).into_iter().skip(6);
        join_all(repeated.map(async |model| {
            let key = stage.deploy(&model).await;
            let id = stage.start(&key, models::VARIABLES).await;
            stage.import(&key, 0).await;
            let step = async || {
                let view = View::of_running(&stage, &id).await;
                let task = text(view.rows("runtime/tasks").first()?, "id");
                stage.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);
                stage.settle(&id).await;
                Some(())
            };
            for _ in 0..if model.contains("multiInstance") { 5 } else { 1 } {
                step().await;
            }
            let view = async || View::of_running(&stage, &id).await.essence().without(|_, _| false);
            let before = view().await;
            stage.rollback(&key, 0).await;
            before.assert_eq(&view().await, &model);
            while step().await.is_some() {}
            let ended = stage.client.get(&format!("history/historic-process-instances/{id}")).await.expect(200);
            assert!(ended.engine() == "flowable" && ended.json()["endTime"].is_string(), "{model}");
        }))
        .await;
    }
}

/// Its timer is always about to fire, its texts look like code, and its task's name can no longer be computed.
#[tokio::test]
async fn awkward_instances_go_back_and_one_that_a_worker_holds_stays() {
    let stage = Stage::shared(Version::V7).await;
    let named = models::sequence(&["a"]).replace(r#"name="a""#, r#"name="${gone}""#);
    let ticking = models::sequence(&["a"]) + &models::reminder("a", "timeCycle", "R99/PT9S");
    let ticking = ticking.replace(r#"id="timer""#, r#"id="timer" name="it's \ ') } {x""#);
    let topic = unique("topic");
    let held = format!(r#"<serviceTask id="pay" flowable:type="external-worker" flowable:topic="{topic}"/>"#);
    let (mut ids, mut scope) = (Vec::new(), Vec::new());
    for model in [named, models::before_a_task("pay", &held), ticking] {
        let key = stage.deploy(&model).await;
        stage.gateway.route(&key, 100).await;
        ids.push(stage.start(&key, json!([{"name": "gone", "value": "Ann"}])).await);
        scope.extend(["--definition".to_owned(), key]);
    }
    let [named, held, ticking] = &ids[..] else { unreachable!() };
    stage.client.delete(&format!("runtime/process-instances/{named}/variables/gone")).await.expect(204);
    let order = json!({"topic": topic, "lockDuration": "PT1H", "workerId": "w"});
    stage.client.external_jobs().post("acquire/jobs", order).await.expect(200);

    // A run leaves an instance whose timer fires during its last try.
    let mut moved = 0;
    let run = async || {
        let returned = report(stage.command("rollback").args(&scope).args(["--patience", "1"]), 1).await;
        moved += returned["moved"].as_u64().unwrap();
        let is_ticking = |left: &Value| left["id"] == *ticking;
        Some(returned).filter(|returned| !returned["left"].as_array().unwrap().iter().any(is_ticking))
    };
    let returned = eventually("the ticking instance to go back", run).await;
    assert!(moved == 2 && reason(&returned["left"], held).contains("is locked"), "{returned:#}");
    assert_eq!(stage.tasks(named).await[0]["name"], "Ann");
    let timers = format!("management/timer-jobs?processInstanceId={ticking}");
    let timer = eventually("a timer", async || stage.rows(&timers).await.pop()).await;
    assert_eq!(timer["elementName"], r"it's \ ') } {x");
    // The timer may win the race for the instance's rows.
    let path = format!("runtime/process-instances/{ticking}");
    let delete = async || Some(stage.client.delete(&path).await).filter(|reply| reply.status != 500);
    assert_eq!(eventually("the deletion", delete).await.expect(204).engine(), "flowable");
}

#[tokio::test]
async fn a_tenants_suspended_instance_lands_with_its_external_job_sub_task_and_file() {
    for version in Version::ALL {
        let stage = Stage::shared(version).await;
        let (key, tenant) = (unique("import"), unique("tenant"));
        let pay = format!(r#"<serviceTask id="pay" flowable:type="external-worker" flowable:topic="{key}"/>"#);
        let timer = models::reminder("a", "timeDate", "2035-01-02T03:04:05Z");
        let model = process(&key, &[models::sequence(&["a"]), timer, pay, chain(&["start", "pay"])].concat());
        let deploy = stage.client.request("POST", "repository/deployments");
        deploy.multipart(&[("tenantId", &tenant)], "pay.bpmn20.xml", model.as_bytes()).send().await.expect(201);
        let start = json!({"processDefinitionKey": key, "tenantId": tenant, "name": "Order"});
        let id = stage.client.post("runtime/process-instances", start).await.expect(201).id();
        stage.import(&key, 0).await;

        let task = stage.task(&id, "a").await;
        let part = json!({"name": "part", "assignee": "ann", "parentTaskId": task, "tenantId": tenant});
        let part = stage.client.post("runtime/tasks", part).await.expect(201).id();
        let attachments = format!("runtime/tasks/{task}/attachments");
        stage
            .client
            .request("POST", &attachments)
            .multipart(&[("name", "scan")], "scan", &[0, 255])
            .send()
            .await
            .expect(201);
        let path = format!("runtime/process-instances/{id}");
        stage.client.put(&path, json!({"action": "suspend"})).await.expect(200);
        let before = View::of_running(&stage, &id).await.essence();

        stage.rollback(&key, 0).await;
        before.assert_eq(&View::of_running(&stage, &id).await.essence(), "after the rollback");
        let part = stage.client.get(&format!("runtime/tasks/{part}")).await.expect(200);
        assert_eq!((part.engine(), &part.json()["tenantId"]), ("flowable", &json!(tenant)));
        let scan = text(&stage.client.get(&attachments).await.json()[0], "id");
        assert_eq!(stage.client.get(&format!("{attachments}/{scan}/content")).await.body, [0, 255][..]);

        stage.client.put(&path, json!({"action": "activate"})).await.expect(200);
        assert_eq!(stage.rows(&format!("management/timer-jobs?processInstanceId={id}")).await.len(), 1);
        let order = json!({"topic": key, "lockDuration": "PT1H", "workerId": "w"});
        assert_eq!(
            stage.client.external_jobs().post("acquire/jobs", order).await.expect(200).json()[0]["elementId"],
            "pay"
        );
    }
}
