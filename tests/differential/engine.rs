//! The two engines behind one interface: REST requests in, statuses and JSON out.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use flowshift_engine::state::JobKind;
use flowshift_engine::time::Timestamp;
use flowshift_flowable::{Api, Request, Service};
use flowshift_harness::{Client, LOGIN};
use flowshift_runtime::registry::{Change, Profile};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::Value;

/// Paths that begin with this go to the external job API.
pub const EXTERNAL: &str = "external:";

#[derive(Clone)]
pub enum Engine {
    /// A Flowable that holds nothing else, and whose async executor is off, so that jobs run only when a step says so.
    Flowable(Client),
    Native(Runtime),
}

pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Engine {
    pub async fn native(profile: Profile, surroundings: Surroundings) -> Self {
        // The clock never stands still, so end times give the order in which concurrent requests were applied.
        let last = AtomicI64::new(0);
        let clock = Arc::new(move || {
            last.fetch_max(jiff::Timestamp::now().as_millisecond(), Ordering::SeqCst);
            Timestamp::from_millis(last.fetch_add(1, Ordering::SeqCst))
        });
        let runtime = Runtime::in_memory(Surroundings { clock, ..surroundings });
        runtime.amend(|_| Ok(vec![Change::Profile(profile.clone())])).await.unwrap();
        Self::Native(runtime)
    }

    pub async fn empty(&self) {
        // Jobs that belong to no instance outlive a deployment, or keep it from being deleted.
        for queue in ["jobs", "timer-jobs", "deadletter-jobs"] {
            for job in self.rows(&format!("management/{queue}")).await {
                self.send("DELETE", &format!("management/{queue}/{}", job["id"].as_str().unwrap()), &Value::Null).await;
            }
        }
        for deployment in self.rows("repository/deployments").await {
            let path = format!("repository/deployments/{}?cascade=true", deployment["id"].as_str().unwrap());
            let answer = self.send("DELETE", &path, &Value::Null).await;
            assert_eq!(answer.status, 204, "cannot empty Flowable: {}", answer.body);
        }
    }

    pub async fn deploy(&self, xml: &[u8]) -> Answer {
        let head = "--part\r\nContent-Disposition: form-data; name=\"file\"; filename=\"model.bpmn\"\r\n\r\n";
        let body = [head.as_bytes(), xml, b"\r\n--part--\r\n"].concat();
        self.exchange("POST", "repository/deployments", "multipart/form-data; boundary=part", body).await
    }

    pub async fn send(&self, method: &str, path: &str, body: &Value) -> Answer {
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        self.exchange(method, path, "application/json", body).await
    }

    /// Every row of a list. A list that cannot be read gives one row that says so.
    pub async fn rows(&self, path: &str) -> Vec<Value> {
        let joint = if path.contains('?') { '&' } else { '?' };
        let Answer { status, mut body } = self.send("GET", &format!("{path}{joint}size=100000"), &Value::Null).await;
        match body.get_mut("data").map(Value::take).unwrap_or(body) {
            Value::Array(rows) => rows,
            failure => vec![serde_json::json!({ "unreadable": path, "status": status, "cause": failure["exception"] })],
        }
    }

    /// Does the work that is an engine's own business, and that the other engine does within the request.
    pub async fn settle(&self, has_parallel_loops: bool) {
        let jobs = match self {
            Self::Flowable(_) if has_parallel_loops => {
                let jobs = self.rows("management/tables/ACT_RU_JOB/data").await.into_iter();
                let recounts = jobs.filter(|job| job["handler_type_"] == "parallel-multi-instance-complete");
                recounts.map(|job| job["id_"].as_str().unwrap().to_owned()).collect()
            }
            Self::Flowable(_) => Vec::new(),
            Self::Native(runtime) => self.flush(runtime).await,
        };
        for job in jobs {
            self.execute(&job).await;
        }
    }

    /// The id of the subscription that the job of an asynchronous signal is for, which REST does not show.
    pub async fn receiver_of(&self, job: &str, is_dead: bool) -> String {
        let Self::Native(runtime) = self else {
            let table = if is_dead { "ACT_RU_DEADLETTER_JOB" } else { "ACT_RU_JOB" };
            let jobs = self.rows(&format!("management/tables/{table}/data")).await;
            let row = jobs.iter().find(|row| row["id_"] == job).unwrap();
            return row["handler_cfg_"].as_str().unwrap().to_owned();
        };
        let tree = runtime.read(runtime.locate(job).await.unwrap().unwrap()).await.unwrap();
        let row = tree.serial_of(job).and_then(|serial| tree.jobs.get(serial)).unwrap();
        let JobKind::Event { subscription } = row.kind else { panic!("{row:?} is no signal's job") };
        tree.public_id(subscription).as_str().to_owned()
    }

    pub async fn execute(&self, job: &str) {
        self.send("POST", &format!("management/jobs/{job}"), &serde_json::json!({ "action": "execute" })).await;
    }

    /// Delivers the signals that were thrown to other trees, and gives the ids of bookkeeping jobs.
    async fn flush(&self, runtime: &Runtime) -> Vec<String> {
        let mut jobs = Vec::new();
        for instance in self.rows("history/historic-process-instances?excludeSubprocesses=true").await {
            let Some(tree) = runtime.locate(instance["id"].as_str().unwrap_or_default()).await.unwrap() else {
                continue;
            };
            runtime.flush_outbox(tree).await.unwrap();
            let snapshot = runtime.read(tree).await.unwrap();
            let recounts = snapshot.jobs.iter().filter(|(_, job)| matches!(job.kind, JobKind::Recount));
            jobs.extend(recounts.map(|(serial, _)| tree.row(serial).to_string()));
        }
        jobs
    }

    async fn exchange(&self, method: &str, path: &str, content_type: &str, body: Vec<u8>) -> Answer {
        let (is_external, path) = path.strip_prefix(EXTERNAL).map_or((false, path), |path| (true, path));
        let (status, body) = match self {
            Self::Flowable(client) => {
                let client = if is_external { client.external_jobs() } else { client.clone() };
                let reply = client.request(method, path).header("content-type", content_type).body(body).send().await;
                (reply.status, reply.body)
            }
            Self::Native(runtime) => {
                let request = Request {
                    service: if is_external { Service::ExternalJobs } else { Service::Process },
                    content_type: Some(content_type.into()),
                    body: body.into(),
                    user: LOGIN.split(':').next().map(String::from),
                    ..Request::new(method.parse().unwrap(), &format!("/{path}"))
                };
                let response = Api::new(runtime.clone()).handle(&request).await;
                (response.status().as_u16(), response.into_body())
            }
        };
        Answer { status, body: serde_json::from_slice(&body).unwrap_or_default() }
    }
}
