//! States that other migration tools skip. The expected values are those of an undisturbed Flowable.

use flowshift_harness::{Version, unique};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::models;
use crate::stage::{Stage, report, text};
use crate::view::View;

#[tokio::test]
async fn tokens_wait_at_a_join() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::join()).await;
    let id = stage.start(&key, "[]").await;
    stage.complete(&id, "a").await;
    stage.complete(&id, "c").await;
    stage.import(&key, 0).await;

    assert_eq!(stage.open(&id).await, ["b"]);
    let executions = stage.rows(&format!("runtime/executions?processInstanceId={id}")).await;
    assert_eq!(executions.iter().filter(|row| row["activityId"] == "join").count(), 2);
    stage.complete(&id, "b").await;
    assert_eq!(stage.open(&id).await, ["after"]);
    stage.complete(&id, "after").await;

    let finished = stage.client.get(&format!("history/historic-process-instances/{id}")).await.expect(200);
    assert!(finished.engine() == "light" && finished.json()["endTime"].is_string());
    assert_eq!(
        stage.rows(&format!("history/historic-activity-instances?processInstanceId={id}&activityId=join")).await.len(),
        3
    );
}

#[tokio::test]
async fn multi_instance_goes_on_where_it_was() {
    let stage = Stage::shared(Version::V7).await;
    let parallel = json!([["y", 1, 3, 2, 1], ["z", 2, 3, 2, 1]]);
    for (sequential, after_x) in [(false, parallel), (true, json!([["y", 1, 3, 1, 1]]))] {
        let key = stage.deploy(&models::before_a_task("sign", &models::sign(sequential))).await;
        let id = stage.start(&key, models::VARIABLES).await;
        stage.complete(&id, "sign").await;
        stage.import(&key, 0).await;

        assert_eq!(loops(&stage, &id).await, after_x);
        stage.complete(&id, "sign").await;
        assert_eq!(loops(&stage, &id).await, json!([["z", 2, 3, 1, 2]]));
        stage.complete(&id, "sign").await;
        assert_eq!(stage.open(&id).await, ["after"]);
        assert_eq!(loops(&stage, &id).await, json!([[null, null, null, null, null]]));
    }
}

/// The loop's variables as each open task sees them.
async fn loops(stage: &Stage, instance: &str) -> Value {
    let mut seen = Vec::new();
    for task in stage.tasks(instance).await {
        let variables = stage.client.get(&format!("runtime/tasks/{}/variables", text(&task, "id"))).await.json();
        let value =
            |name| variables.as_array().unwrap().iter().find(|row| row["name"] == name).map(|row| row["value"].clone());
        seen.push(json!(
            ["who", "loopCounter", "nrOfInstances", "nrOfActiveInstances", "nrOfCompletedInstances"].map(value)
        ));
    }
    seen.into()
}

/// For a Flowable in Berlin. Days follow its wall clock, and its repeated autumn hour reads as the later one.
pub async fn timers_keep_their_instant_and_their_repeats(stage: &Stage) {
    let timers = async |id: &str| stage.rows(&format!("management/timer-jobs?processInstanceId={id}")).await;
    let due = |timer: &Value| text(timer, "dueDate").parse::<jiff::Timestamp>().unwrap().to_string();
    let model = models::sequence(&["work"]) + &models::reminder("work", "timeCycle", "${when}");
    let key = stage.deploy(&model).await;
    let when = |when: &str| json!([{"name": "when", "value": when}]);
    let (other, mut twins) = (stage.deploy(&model).await, Vec::new());
    for period in ["P180D", "PT4320H"] {
        let cycle = when(&format!("R3/2035-01-02T09:38:06Z/{period}"));
        twins.push((stage.start(&key, &cycle).await, stage.start(&other, &cycle).await));
    }
    // MySQL's `TIMESTAMP` ends in January 2038.
    let autumn = stage.start(&key, when("R1/2037-10-25T00:30:00Z/PT1H")).await;

    for firing in 0..3 {
        if firing == 1 {
            stage.import(&key, 0).await;
            assert_eq!(due(&timers(&autumn).await[0]), "2037-10-25T01:30:00Z");
        }
        for (moving, staying) in &twins {
            let (ours, theirs) = (timers(moving).await, timers(staying).await);
            assert_eq!(due(&ours[0]), due(&theirs[0]), "before firing {firing}");
            stage.fire(&ours[0]).await;
            stage.fire(&theirs[0]).await;
        }
    }
    for (moving, _) in &twins {
        assert_eq!(stage.owner(moving).await, "light");
        assert_eq!(stage.open(moving).await, ["remind", "remind", "remind", "work"]);
        assert!(timers(moving).await.is_empty());
    }
}

#[tokio::test]
async fn a_suspended_instance_stays_suspended_both_ways() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&(models::sequence(&["work"]) + &models::reminder("work", "timeDuration", "P9D"))).await;
    let (paused, active) = (stage.start(&key, "[]").await, stage.start(&key, "[]").await);
    let path = format!("runtime/process-instances/{paused}");
    stage.client.put(&path, json!({"action": "suspend"})).await.expect(200);

    stage.import(&key, 0).await;
    assert_eq!(stage.tasks(&paused).await[0]["suspended"], true);
    assert_eq!(stage.tasks(&active).await[0]["suspended"], false);
    assert_eq!(stage.rows(&format!("management/suspended-jobs?processInstanceId={paused}")).await.len(), 1);

    stage.rollback(&key, 0).await;
    assert!(stage.is_suspended_on_flowable(&paused).await && !stage.is_suspended_on_flowable(&active).await);

    stage.import(&key, 0).await;
    assert_eq!(stage.client.put(&path, json!({"action": "activate"})).await.expect(200).engine(), "light");
    assert_eq!(stage.rows(&format!("management/timer-jobs?processInstanceId={paused}")).await.len(), 1);
    stage.complete(&paused, "work").await;
}

#[tokio::test]
async fn originals_count_in_no_total() {
    let stage = Stage::shared(Version::V7).await;
    let (key, order) = (stage.deploy(&models::sequence(&["a", "b"])).await, unique("order"));
    let start = async || {
        let start = json!({"processDefinitionKey": key, "businessKey": order});
        stage.client.post("runtime/process-instances", start).await.expect(201).id()
    };
    let [_, halfway, finished] = [start().await, start().await, start().await];
    for (id, task) in [(&halfway, "a"), (&finished, "a"), (&finished, "b")] {
        stage.complete(id, task).await;
    }
    let lists = [
        format!("runtime/tasks?processDefinitionKey={key}&sort=createTime"),
        format!("runtime/tasks?processDefinitionKey={key}&active=true"),
        format!("runtime/tasks?processInstanceBusinessKey={order}&candidateGroup=clerks"),
        format!("runtime/process-instances?businessKey={order}"),
        format!("runtime/process-instances?processDefinitionKey={key}&suspended=true"),
        format!("history/historic-process-instances?businessKey={order}&sort=startTime"),
        format!("history/historic-process-instances?processDefinitionKey={key}"),
        format!("history/historic-process-instances?processDefinitionKey={key}&finished=true"),
        format!("history/historic-process-instances?processDefinitionKey={key}&finished=false"),
        format!("history/historic-process-instances?processDefinitionKey={key}&startedBy=rest-admin"),
        format!("history/historic-task-instances?processDefinitionKey={key}"),
    ];
    let total = async |list: &String| stage.client.get(list).await.expect(200).json()["total"].take();
    let before = join_all(lists.iter().map(total)).await;
    assert_eq!(before, [2, 2, 2, 2, 0, 3, 3, 1, 2, 3, 5]);
    for step in ["instances", "history"] {
        report(stage.importer().args([step, "--definition", &key, "--force"]), 0).await;
        assert_eq!(join_all(lists.iter().map(total)).await, before, "after importing {step}");
    }
}

#[tokio::test]
async fn history_keeps_removed_variables_and_the_sub_tasks_of_sub_tasks() {
    let stage = Stage::shared(Version::V7).await;
    let key = stage.deploy(&models::sequence(&["a", "b"])).await;
    let id = stage.start(&key, json!([{"name": "kept", "value": 1}])).await;
    let mut tasks = vec![stage.task(&id, "a").await];
    for depth in 0..2 {
        let part = json!({"name": "part", "parentTaskId": tasks[depth]});
        tasks.push(stage.client.post("runtime/tasks", part).await.expect(201).id());
    }
    for task in tasks.iter().rev() {
        let amount = json!([{"name": "amount", "type": "bigDecimal", "value": "100.00", "scope": "local"}]);
        stage.client.post(&format!("runtime/tasks/{task}/variables"), amount).await.expect(201);
        stage.client.post(&format!("runtime/tasks/{task}"), json!({"action": "complete"})).await.expect(200);
    }
    let history = async || {
        let mut amounts = Vec::new();
        for task in &tasks {
            let task = stage.rows(&format!("history/historic-task-instances?taskId={task}")).await.remove(0);
            let path = format!("history/historic-variable-instances?taskId={}", text(&task, "id"));
            amounts.extend(stage.rows(&path).await.iter().map(|row| (text(row, "id"), row["variable"].to_string())));
        }
        amounts
    };
    let before = (history().await, View::of(&stage, &id).await);
    assert_eq!(before.0.len(), 3);

    stage.import(&key, 0).await;
    report(stage.importer().args(["finalize", "--definition", &key]), 0).await;
    assert_eq!(stage.owner(&id).await, "light");
    assert_eq!(history().await, before.0);
    before.1.assert_eq(&View::of(&stage, &id).await, "after the import");
}
