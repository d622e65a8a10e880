//! The client: an office application that knows Flowable's REST API and nothing of flowshift.

use flowshift_harness::Client;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

const INSTANCES: &str = "runtime/process-instances";
const COLLEAGUES: usize = 4;

pub struct Application {
    pub flowable: Client,
}

/// A leave request or an expense claim that has been filed.
pub struct Case {
    pub number: usize,
    pub id: String,
    /// Read for the narration only.
    pub engine: String,
}

impl Case {
    /// An expense claim's amount, as it was filed.
    pub fn amount(&self) -> Option<&'static str> {
        amount(self.number)
    }

    /// The tasks that the models call for, in order of key.
    pub fn expected_tasks(&self) -> &'static [&'static str] {
        match self.amount() {
            Some("99.99") => &["review"],
            Some(_) => &["financeApproval", "managerApproval", "review"],
            None if days(self.number) > 3 => &["hrApproval", "managerApproval", "submit"],
            None => &["managerApproval", "submit"],
        }
    }
}

fn amount(number: usize) -> Option<&'static str> {
    number.is_multiple_of(2).then_some(["100.00", "99.99", "1234.50"][number / 2 % 3])
}

fn days(number: usize) -> usize {
    1 + number / 2 % 7
}

impl Application {
    /// Files these cases, and takes each as many steps as `steps` says.
    pub async fn handle(&self, numbers: std::ops::Range<usize>, steps: fn(usize) -> usize) -> Vec<Case> {
        let handle = async |number| {
            let case = self.file(number).await;
            self.advance(&case, steps(number)).await;
            case
        };
        stream::iter(numbers).map(handle).buffered(COLLEAGUES).collect().await
    }

    async fn file(&self, number: usize) -> Case {
        let (key, variables) = match amount(number) {
            Some(amount) => ("expense", json!([{"name": "amount", "type": "bigDecimal", "value": amount}])),
            None => ("leave", json!([{"name": "employee", "value": "ann"}, {"name": "days", "value": days(number)}])),
        };
        let start =
            json!({"processDefinitionKey": key, "businessKey": format!("case-{number}"), "variables": variables});
        let reply = self.flowable.post(INSTANCES, start).await.expect(201);
        Case { number, id: reply.id(), engine: reply.engine().to_owned() }
    }

    /// Claims and completes up to `steps` tasks.
    pub async fn advance(&self, case: &Case, steps: usize) {
        for _ in 0..steps {
            let Some(task) = self.list(&format!("runtime/tasks?processInstanceId={}", case.id)).await.pop() else {
                break;
            };
            let path = format!("runtime/tasks/{}", task["id"].as_str().expect("a task has an id"));
            if task["assignee"].is_null() {
                self.flowable.post(&path, json!({"action": "claim", "assignee": "bob"})).await.expect(200);
            }
            self.flowable.post(&path, json!({"action": "complete"})).await.expect(200);
        }
    }

    /// The tasks that were completed, in order of key, once the case has ended.
    pub async fn outcome(&self, case: &Case) -> Option<Vec<Value>> {
        let instance = self.flowable.get(&format!("history/historic-process-instances/{}", case.id)).await.expect(200);
        let tasks = format!("history/historic-task-instances?processInstanceId={}&sort=taskDefinitionKey", case.id);
        let keys = self.list(&tasks).await.iter().map(|task| task["taskDefinitionKey"].clone()).collect();
        instance.json()["endTime"].is_string().then_some(keys)
    }

    pub async fn open_tasks(&self) -> Vec<Value> {
        self.list("runtime/tasks?size=1000").await
    }

    async fn list(&self, path: &str) -> Vec<Value> {
        self.flowable.get(path).await.expect(200).rows()
    }
}
