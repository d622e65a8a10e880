//! Models that cover what the engine can do, each with a client that takes one instance to its end.

use flowshift_harness::models::{chain, expense, leave, process};
use flowshift_harness::{Client, Flowable, encode, eventually};
use serde_json::json;

use crate::support::{Instance, deploy, variables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Leave,
    /// Two approvals that are completed at the same moment.
    Expense,
    /// Every kind of write to a task and to variables.
    Edits,
    MultiInstance,
    Call,
    Messages,
    Asynchronous,
    /// A boundary timer that a client fires early.
    Timer,
    Worker,
}

impl Workload {
    pub const ALL: [Self; 9] = [
        Self::Leave,
        Self::Expense,
        Self::Edits,
        Self::MultiInstance,
        Self::Call,
        Self::Messages,
        Self::Asynchronous,
        Self::Timer,
        Self::Worker,
    ];

    pub async fn deploy(self, flowable: &Flowable) -> String {
        let (elements, path): (String, &[&str]) = match self {
            Self::Leave => return deploy(flowable, leave).await,
            Self::Expense => return deploy(flowable, expense).await,
            Self::Edits => (
                r#"<userTask id="a" name="Order ${execution.processInstanceId}" flowable:candidateUsers="ann,bob"
                             flowable:dueDate="P1D" flowable:priority="70" flowable:taskIdVariableName="taskId"
                             flowable:formKey="form/${execution.id}"/>"#.into(),
                &["a"],
            ),
            Self::MultiInstance => (
                r#"<userTask id="sign" flowable:assignee="${who}">
                     <multiInstanceLoopCharacteristics flowable:collection="${signers}" flowable:elementVariable="who"/>
                   </userTask>"#.into(),
                &["sign"],
            ),
            Self::Call => {
                let callee = deploy(flowable, |key| line(key, r#"<userTask id="inner" name="${note}"/>"#, &["inner"])).await;
                let call = format!(
                    r#"<callActivity id="call" calledElement="{callee}"><extensionElements>
                         <flowable:in source="note" target="note"/><flowable:out source="answer" target="answer"/>
                       </extensionElements></callActivity><userTask id="after" name="${{answer}}"/>"#
                );
                (call, &["call", "after"])
            }
            Self::Messages => (
                r#"<intermediateCatchEvent id="paid"><messageEventDefinition messageRef="payment"/></intermediateCatchEvent>
                   <receiveTask id="shipped"/>"#.into(),
                &["paid", "shipped"],
            ),
            Self::Asynchronous => (
                r#"<serviceTask id="double" flowable:async="true" flowable:asyncLeave="true" flowable:expression="${n * 2}" flowable:resultVariable="twice"/>
                   <userTask id="check" name="${twice}"/>"#.into(),
                &["double", "check"],
            ),
            Self::Timer => (
                r#"<userTask id="answer"/><userTask id="escalate"/>
                   <boundaryEvent id="late" attachedToRef="answer">
                     <timerEventDefinition><timeDuration>P3D</timeDuration></timerEventDefinition>
                   </boundaryEvent>"#.to_owned() + &chain(&["late", "escalate", "end"]),
                &["answer"],
            ),
            Self::Worker => (
                r#"<serviceTask id="work" flowable:type="external-worker" flowable:topic="${topic}"/>
                   <userTask id="check" name="${result}"/>"#.into(),
                &["work", "check"],
            ),
        };
        let message = r#"<message id="payment" name="payment"/><process "#;
        deploy(flowable, |key| line(key, &elements, path).replace("<process ", message)).await
    }

    /// Plays flow number `n`. `via` gives the client for each next part of it.
    pub async fn play(self, key: &str, n: u64, via: &(impl Fn() -> Client + Sync)) {
        let topic = flowshift_harness::unique("topic");
        let signers = json!({"type": "json", "value": ["x", "y", "z"]});
        let amount = json!({"type": "double", "value": 50.5 + (n % 2 * 100) as f64});
        let values = json!({"n": n, "employee": "ann", "days": 1 + n % 2 * 5, "amount": amount, "signers": signers, "note": "é ✓", "topic": topic});
        let started = Instance::start(&via(), key, values).await;
        let flow = || started.through(&via());
        match self {
            Self::Leave => {
                flow().complete("submit", json!({"reason": "rest"})).await;
                flow().claim("managerApproval", "max").await;
                flow().complete("managerApproval", json!({"approved": true})).await;
                flow().pass(if n % 2 == 1 { &["hrApproval"] } else { &[] }).await;
            }
            Self::Expense => {
                flow().pass(&["review"]).await;
                if n % 2 == 1 {
                    let (manager, finance) = (flow(), flow());
                    tokio::join!(
                        manager.complete("managerApproval", json!({"a": 1})),
                        finance.complete("financeApproval", json!({"b": 2}))
                    );
                }
            }
            Self::Edits => edit(&started, via).await,
            Self::MultiInstance => {
                let tasks = via()
                    .get(&format!("runtime/tasks?processInstanceId={}&sort=assignee&order=desc", started.id))
                    .await;
                for task in tasks.rows() {
                    let path = format!("runtime/tasks/{}", task["id"].as_str().unwrap());
                    // Flowable's own bookkeeping job can win the lock.
                    eventually("a signature", async || {
                        (via().post(&path, json!({"action": "complete"})).await.status == 200).then_some(())
                    })
                    .await;
                }
            }
            Self::Call => {
                let called =
                    via().get(&format!("runtime/process-instances?superProcessInstanceId={}", started.id)).await.rows();
                let called = Instance { client: via(), id: called[0]["id"].as_str().unwrap().to_owned() };
                called.complete("inner", json!({"answer": n})).await;
                flow().pass(&["after"]).await;
            }
            Self::Messages => {
                let paid = json!({"action": "messageEventReceived", "messageName": "payment", "variables": variables(&json!({"sum": n}))});
                for (element, body) in [("paid", paid), ("shipped", json!({"action": "trigger"}))] {
                    let execution = flow().row("runtime/executions", "activityId", element).await;
                    assert!(via().put(&format!("runtime/executions/{execution}"), body).await.status < 300);
                }
            }
            Self::Asynchronous => flow().pass(&["check"]).await,
            Self::Timer if n.is_multiple_of(2) => flow().pass(&["answer"]).await,
            Self::Timer => {
                let timer = flow().row("management/timer-jobs", "elementId", "late").await;
                via().post(&format!("management/timer-jobs/{timer}"), json!({"action": "move"})).await.expect(204);
                flow().pass(&["escalate"]).await;
            }
            Self::Worker => {
                let acquire = json!({"topic": topic, "lockDuration": "PT1M", "workerId": "w"});
                let job = eventually("a job", async || {
                    let jobs = via().external_jobs().post("acquire/jobs", &acquire).await.expect(200).json();
                    Some(jobs[0]["id"].as_str()?.to_owned())
                });
                let path = format!("acquire/jobs/{}/complete", job.await);
                via()
                    .external_jobs()
                    .post(&path, json!({"workerId": "w", "variables": variables(&json!({"result": "done"}))}))
                    .await
                    .expect(204);
                flow().pass(&["check"]).await;
            }
        }
    }
}

/// A process that leads from `start` along `path` to `end`.
pub fn line(key: &str, elements: &str, path: &[&str]) -> String {
    let flows = chain(&[&["start"], path, &["end"]].concat());
    process(key, &format!(r#"<startEvent id="start"/>{elements}<endEvent id="end"/>{flows}"#))
}

async fn edit(flow: &Instance, via: &(impl Fn() -> Client + Sync)) {
    let id = flow.task("a").await;
    let (task, instance) = (format!("runtime/tasks/{id}"), format!("runtime/process-instances/{}", flow.id));
    via().post(&task, json!({"action": "claim", "assignee": "ann"})).await.expect(200);
    via().post(&task, json!({"action": "claim", "assignee": "bob"})).await.expect(409);
    via().post(&task, json!({"action": "delegate", "assignee": "cy"})).await.expect(200);
    via().post(&task, json!({"action": "complete"})).await.expect(500);
    via().post(&task, json!({"action": "resolve"})).await.expect(200);
    via().put(&task, json!({"priority": 5, "dueDate": "2031-01-02T08:00:00Z"})).await.expect(200);
    via().put("runtime/tasks", json!({"taskIds": [id], "owner": "olga"})).await.expect(200);
    via().post(&format!("{task}/identitylinks"), json!({"group": "audit", "type": "candidate"})).await.expect(201);
    via().delete(&format!("{task}/identitylinks/users/bob/candidate")).await.expect(204);
    via().post(&format!("{task}/variables"), variables(&json!({"draft": 1}))).await.expect(201);
    via().post(&format!("{task}/comments"), json!({"message": "seen"})).await;
    via().put(&format!("{instance}/variables"), variables(&json!({"n": -1, "extra": null}))).await.expect(201);
    via().delete(&format!("{instance}/variables/note")).await.expect(204);
    via().put(&instance, json!({"action": "suspend"})).await.expect(200);
    via().put(&instance, json!({"action": "activate"})).await.expect(200);
    let row = via().get(&task).await.json();
    let [execution, created] = ["executionId", "createTime"].map(|field| encode(row[field].as_str().unwrap()));
    // Flowable 6 refuses the milliseconds that it printed.
    via().get(&format!("runtime/tasks?processInstanceId={}&createdOn={created}", flow.id)).await;
    for read in [
        &format!("history/historic-task-instances?taskId={id}&processInstanceId={}", flow.id),
        &format!("runtime/tasks?processInstanceId={}&executionId={execution}", flow.id),
        &task,
        &instance,
        &format!("{task}/variables"),
        &format!("{task}/identitylinks"),
        &format!("{instance}/variables"),
    ] {
        via().get(read).await.expect(200);
    }
    via().post(&task, json!({"action": "complete"})).await.expect(200);
}
