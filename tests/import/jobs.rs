//! Failed, dead and external jobs.

use flowshift_harness::{Version, eventually, unique};
use serde_json::{Value, json};

use crate::models;
use crate::stage::{Stage, reason, report, text};

/// An asynchronous task that fails until the variable `fixed` exists.
fn failing(retries: &str) -> String {
    let task = format!(
        r#"<serviceTask id="try" flowable:async="true" flowable:expression="${{fixed}}"><extensionElements>
             <flowable:failedJobRetryTimeCycle>{retries}</flowable:failedJobRetryTimeCycle>
           </extensionElements></serviceTask>"#
    );
    models::before_a_task("try", &task)
}

#[tokio::test]
async fn failed_and_dead_jobs_keep_their_state_and_run_on_either_engine() {
    let stage = Stage::shared(Version::V7).await;
    let lists = [("R3/P9D", "management/timer-jobs"), ("R1/P9D", "management/deadletter-jobs")];
    for ((retries, list), goes_back) in lists.into_iter().flat_map(|list| [(list, false), (list, true)]) {
        let key = stage.deploy(&failing(retries)).await;
        let id = stage.start(&key, "[]").await;
        let jobs = format!("{list}?processInstanceId={id}");
        let before = eventually("the job to fail", async || stage.rows(&jobs).await.pop()).await;
        let job = format!("{list}/{}", text(&before, "id"));
        let trace = stage.client.get(&format!("{job}/exception-stacktrace")).await.expect(200).text();

        stage.import(&key, 0).await;
        let fixed = json!([{"name": "fixed", "value": true}]);
        stage.client.post(&format!("runtime/process-instances/{id}/variables"), fixed).await.expect(201);
        if goes_back {
            stage.rollback(&key, 0).await;
        }
        let after = stage.client.get(&job).await.expect(200);
        assert_eq!(after.engine(), if goes_back { "flowable" } else { "light" });
        let fields = ["retries", "dueDate", "exceptionMessage", "executionId", "elementId", "handlerType"];
        for field in fields.into_iter().chain((!goes_back).then_some("createTime")) {
            assert_eq!(after.json()[field], before[field], "{field}");
        }
        assert_eq!(stage.client.get(&format!("{job}/exception-stacktrace")).await.expect(200).text(), trace);

        stage.client.post(&job, json!({"action": "move"})).await.expect(204);
        stage.settle(&id).await;
        assert_eq!(stage.open(&id).await, ["after"]);
    }
}

#[tokio::test]
async fn a_job_that_a_worker_holds_puts_its_instance_off() {
    let stage = Stage::shared(Version::V7).await;
    let topic = unique("topic");
    let task = format!(r#"<serviceTask id="pay" flowable:type="external-worker" flowable:topic="{topic}"/>"#);
    let key = stage.deploy(&models::before_a_task("pay", &task)).await;
    let workers = stage.client.external_jobs();
    let acquire = async || -> Value {
        let order = json!({"topic": topic, "lockDuration": "PT1H", "workerId": "w"});
        workers.post("acquire/jobs", order).await.expect(200).json()[0].take()
    };
    let complete = async |job: &Value| {
        let path = format!("acquire/jobs/{}/complete", text(job, "id"));
        workers.post(&path, json!({"workerId": "w"})).await.expect(204).engine().to_owned()
    };

    let held = stage.start(&key, "[]").await;
    let job = acquire().await;
    let waiting = stage.start(&key, "[]").await;
    let first = report(stage.importer().args(["--definition", &key, "--force", "--patience", "0"]), 1).await;
    assert!(reason(&first["left"], &held).contains("is locked"));
    assert_eq!(complete(&job).await, "flowable");
    assert_eq!(complete(&acquire().await).await, "light");

    assert_eq!(stage.import(&key, 0).await["moved"], 1);
    for id in [held, waiting] {
        stage.settle(&id).await;
        assert_eq!(stage.open(&id).await, ["after"]);
    }
}

/// For a Flowable whose executor is off, so that a job stays ready.
pub async fn a_ready_job_moves_last_and_is_reported(stage: &Stage) {
    let key = stage.deploy(&models::before_a_task("work", r#"<userTask id="work" flowable:async="true"/>"#)).await;
    let id = stage.start(&key, "[]").await;
    let moved = report(stage.importer().args(["--definition", &key, "--force", "--patience", "0"]), 0).await;
    assert!(reason(&moved["warnings"], &id).contains("may run twice"));
    stage.settle(&id).await;
    assert_eq!(stage.open(&id).await, ["work"]);
}
