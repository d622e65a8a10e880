//! Asynchronous steps, their retries, and external workers.

use flowshift_harness::Version;
use flowshift_runtime::Surroundings;
use serde_json::{Value, json};

use crate::model::*;
use crate::requests::*;
use crate::script::{Run, check, check_on};
use crate::step::Step;

#[tokio::test]
async fn a_failing_job_is_tried_as_often_as_its_cycle_says_and_can_be_revived() {
    let cycle = extensions("<flowable:failedJobRetryTimeCycle>R2/PT5M</flowable:failedJobRetryTimeCycle>");
    for (settings, attempts) in [("", 3), (&*cycle, 2)] {
        let task = format!(
            r#"<serviceTask id="job" flowable:async="true" flowable:expression="${{ready}}">{settings}</serviceTask>"#
        );
        let mut script = vec![(start(), ""), (run("job"), "500")];
        for _ in 1..attempts {
            script.extend([(hasten("job"), ""), (run("job"), "500")]);
        }
        let ready = instance("PUT", "/variables", json!([{"name": "ready", "value": 1}]));
        script.extend([(revive("job"), ""), (ready, ""), (run("job"), "after")]);
        check(&main(&task, &["start job after"]), &script).await;
    }
}

#[tokio::test]
async fn a_node_can_be_left_through_a_job() {
    let elements = r#"<userTask id="t" flowable:asyncLeave="true"/><exclusiveGateway id="x"/>"#;
    let script = [(start(), "t"), (complete("t"), ""), (run("t"), "b")];
    check(&main(elements, &["start t x ?false a", "x ?true b"]), &script).await;
}

fn two_jobs(exclusive: bool) -> String {
    let task = |id| {
        format!(
            r#"<serviceTask id="{id}" flowable:type="external-worker" flowable:topic="work" flowable:exclusive="{exclusive}"/>"#
        )
    };
    main(&(gateways("parallel") + &task("a") + &task("b")), &["start fork a join after", "fork b join"])
}

fn count(jobs: Value) -> usize {
    jobs.as_array().unwrap().len()
}

#[tokio::test]
async fn jobs_that_are_not_exclusive_are_handed_out_together() {
    for version in Version::ALL {
        let mut script = Run::new(version, &two_jobs(false), Surroundings::default()).await;
        script.play(&[(start(), "")]).await;
        assert_eq!(count(script.answer(acquire("work", "w", 2)).await), 2);
        let done = |job, worker| report(job, "complete", json!({"workerId": worker}));
        script.play(&[(done("a", "stranger"), "403"), (done("a", "w").with(json!({"x": 1})), "")]).await;
        script.expect(&Step::Again, "404").await;
        script.play(&[(done("b", "w"), ""), (run("b"), ""), (run("a"), "after")]).await.finish().await;
    }
}

#[tokio::test]
async fn two_workers_get_one_job_each_unless_the_jobs_are_exclusive() {
    for (exclusive, second) in [(false, 1), (true, 0)] {
        let mut run = Run::new(Version::V7, &two_jobs(exclusive), Surroundings::default()).await;
        run.play(&[(start(), "")]).await;
        // Either job may come first, so the engines are asked apart.
        for engine in [&run.flowable, &run.native] {
            for (worker, expected) in [("first", 1), ("second", second)] {
                let call = acquire("work", worker, 1).aimed(run.state());
                assert_eq!(count(engine.send(call.method, &call.path, &call.body).await.body), expected);
            }
        }
    }
}

/// A deliberate difference: Flowable hands out nothing, and so starves a worker that asks for two.
#[tokio::test]
async fn of_two_exclusive_jobs_one_is_handed_out_at_a_time() {
    let mut script = Run::new(Version::V7, &two_jobs(true), Surroundings::default()).await;
    script.play(&[(start(), "")]).await;
    let call = acquire("work", "w", 2).aimed(script.state());
    assert_eq!(count(script.flowable.send(call.method, &call.path, &call.body).await.body), 0);
    for _ in 0..2 {
        let jobs = script.native.send(call.method, &call.path, &call.body).await.body;
        let done = format!("external:acquire/jobs/{}/complete", jobs[0]["id"].as_str().unwrap());
        assert_eq!(count(jobs), 1);
        assert_eq!(count(script.native.send(call.method, &call.path, &call.body).await.body), 0);
        assert_eq!(script.native.send("POST", &done, &json!({"workerId": "w"})).await.status, 204);
    }
}

#[tokio::test]
async fn a_worker_can_fail_or_throw() {
    let task = r#"<serviceTask id="w" flowable:type="external-worker" flowable:topic="work"/>"#;
    let model = main(&(boundary("caught", "w", true, ERROR) + task), &["start w", "caught mend"]);
    let take = || (acquire("work", "w", 1), "");
    let script = [
        (start().with(json!({"amount": 5})), ""),
        take(),
        (report("w", "fail", json!({"workerId": "w", "errorMessage": "down"})), ""),
        take(),
        (report("w", "fail", json!({"workerId": "w", "retries": 0})), ""),
        (revive("w"), ""),
        take(),
        (report("w", "bpmnError", json!({"workerId": "w", "errorCode": "E1"})).with(json!({"why": "broke"})), ""),
        (run("w"), "mend"),
    ];
    check(&model, &script).await;
}

#[tokio::test]
async fn a_worker_sees_and_returns_only_what_is_mapped() {
    let settings = extensions(
        r#"<flowable:externalWorkerInParameter source="amount" target="sum"/>
           <flowable:externalWorkerInParameter sourceExpression="${amount * 2}" target="twice"/>
           <flowable:externalWorkerOutParameter source="verdict" target="result"/>
           <flowable:externalWorkerOutParameter source="absent" target="nothing"/>
           <flowable:jobCategory>pay${amount}</flowable:jobCategory>"#,
    );
    let task = format!(
        r#"<serviceTask id="w" flowable:type="external-worker" flowable:topic="work">{settings}</serviceTask>"#
    );
    let script = [
        (start().with(json!({"amount": 5, "secret": "x"})), ""),
        (acquire("work", "w", 1), ""),
        (report("w", "complete", json!({"workerId": "w"})).with(json!({"verdict": "yes", "stray": 1})), ""),
        (run("w"), "after"),
    ];
    check_on(Version::V7, &main(&task, &["start w after"]), &script).await;
}
