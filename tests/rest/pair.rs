//! A real Flowable and the native API, side by side.

use bytes::Bytes;
use flowshift_engine::Dialect;
use flowshift_flowable::{Api, Request, Service};
use flowshift_harness::{Client, Flowable, Version, unique};
use flowshift_runtime::registry::{Change, Profile};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::Value;

use crate::compare::{Answer, Ids};

/// A request may name rows by the ids of either side. Targets that begin with `external/` are for the external job API.
pub struct Pair {
    pub api: Api,
    pub dialect: Dialect,
    /// A prefix that no other test uses. `$` stands for it in requests, except before `{`.
    pub own: String,
    flowable: Client,
    ids: Ids,
    differences: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Sent {
    pub method: &'static str,
    pub target: String,
    pub content_type: Option<String>,
    pub accept: Option<&'static str>,
    pub body: Vec<u8>,
}

impl Sent {
    pub fn new(method: &'static str, target: &str) -> Self {
        Self { method, target: target.to_owned(), ..Self::default() }
    }

    pub fn json(self, body: impl ToString) -> Self {
        Self { content_type: Some("application/json".into()), body: body.to_string().into(), ..self }
    }

    pub fn upload(self, fields: &[(&str, &str)], file: &str, content: &[u8]) -> Self {
        let part = "--edge\r\nContent-Disposition: form-data; name=";
        let fields: String =
            fields.iter().map(|(name, value)| format!("{part}\"{name}\"\r\n\r\n{value}\r\n")).collect();
        let head = format!("{fields}{part}\"file\"; filename=\"{file}\"\r\n\r\n");
        let body = [head.as_bytes(), content, b"\r\n--edge--\r\n"].concat();
        Self { content_type: Some("multipart/form-data; boundary=edge".into()), body, ..self }
    }

    /// For the native API alone, so nothing in it is replaced.
    pub fn into_request(self) -> Request {
        let request = Request::new(self.method.parse().unwrap(), &format!("/{}", self.target));
        Request { content_type: self.content_type, body: self.body.into(), ..request }
    }
}

impl Pair {
    pub async fn run(version: Version, script: impl AsyncFnOnce(&mut Self)) {
        Self::run_on(&Flowable::shared(version).await, Profile::default(), script).await;
    }

    /// Fails at the end of the script, with every difference.
    pub async fn run_on(flowable: &Flowable, profile: Profile, script: impl AsyncFnOnce(&mut Self)) {
        let client = flowable.client();
        let version = client.get("management/engine").await.json()["version"].as_str().unwrap().to_owned();
        let dialect = Dialect::nearest(&version).unwrap();
        let runtime = Runtime::in_memory(Surroundings::default());
        let profile = Profile { version, dialect, ..profile };
        runtime.amend(|_| Ok(vec![Change::Profile(profile.clone())])).await.unwrap();
        let (api, own) = (Api::new(runtime), unique("r").replace('_', ""));
        let mut pair = Self { api, dialect, own, flowable: client, ids: Ids::default(), differences: Vec::new() };
        script(&mut pair).await;
        pair.assert_no_differences();
    }

    fn assert_no_differences(&self) {
        assert!(
            self.differences.is_empty(),
            "{} differences:\n{}",
            self.differences.len(),
            self.differences.join("\n")
        );
    }

    pub async fn get(&mut self, target: &str) -> Value {
        self.send(Sent::new("GET", target)).await
    }

    pub async fn delete(&mut self, target: &str) -> Value {
        self.send(Sent::new("DELETE", target)).await
    }

    pub async fn post(&mut self, target: &str, body: impl ToString) -> Value {
        self.send(Sent::new("POST", target).json(body)).await
    }

    pub async fn put(&mut self, target: &str, body: impl ToString) -> Value {
        self.send(Sent::new("PUT", target).json(body)).await
    }

    /// Deploys a model, and gives the deployment's id.
    pub async fn deploy(&mut self, tenant: &str, model: &str) -> String {
        let upload = Sent::new("POST", "repository/deployments").upload(
            &[("tenantId", tenant)],
            "$.bpmn20.xml",
            model.as_bytes(),
        );
        let deployment = id(&self.send(upload).await);
        // Nothing that follows a deployment that differs could agree.
        if self.differences.last().is_some_and(|last| last.starts_with("POST repository/deployments")) {
            self.assert_no_differences();
        }
        self.get(&format!("repository/process-definitions?deploymentId={deployment}")).await;
        deployment
    }

    /// Starts an instance, and gives its id.
    pub async fn start(&mut self, body: impl ToString) -> String {
        let instance = id(&self.post("runtime/process-instances", body).await);
        self.get(&format!("runtime/executions?processInstanceId={instance}&size=100")).await;
        instance
    }

    /// The id of the first row of a list.
    pub async fn first(&mut self, target: &str) -> String {
        id(&self.get(target).await["data"][0])
    }

    pub async fn task(&mut self, instance: &str, element: &str) -> String {
        self.first(&format!("runtime/tasks?processInstanceId={instance}&taskDefinitionKey={element}")).await
    }

    /// Compares the two answers, and gives Flowable's.
    pub async fn send(&mut self, sent: Sent) -> Value {
        self.send_each(&sent, &sent).await
    }

    pub async fn send_each(&mut self, to_flowable: &Sent, to_native: &Sent) -> Value {
        let (flowable, native) = (self.ask_flowable(to_flowable).await, self.ask_native(to_native).await);
        if let Err(difference) = self.ids.compare(to_native, &flowable, &native, self.dialect) {
            let body: String = String::from_utf8_lossy(&to_flowable.body).chars().take(300).collect();
            self.differences.push(format!("{} {} {body}\n    {difference}", to_flowable.method, to_flowable.target));
        }
        flowable.json()
    }

    /// Whether both sides know every id in a text.
    pub fn is_shared(&self, text: &str) -> bool {
        !self.ids.has_unpaired(text)
    }

    /// For what the native engine refuses by name. Flowable is not asked.
    pub async fn refused(&mut self, sent: Sent, named: &str) {
        let answer = self.ask_native(&sent).await;
        assert_eq!(answer.status, 501, "{}: {}", sent.target, answer.json());
        assert!(answer.json()["exception"].as_str().unwrap().contains(named), "{}", answer.json());
    }

    /// Runs the native jobs, and waits until Flowable has run those of an instance.
    pub async fn settle(&mut self, instance: &str) {
        self.api.runtime().run_due().await.unwrap();
        let jobs = Sent::new("GET", &format!("management/jobs?processInstanceId={instance}"));
        let deadline = std::time::Instant::now() + flowshift_harness::PATIENCE;
        while let Some(job) = self.ask_flowable(&jobs).await.json()["data"][0]["id"].as_str() {
            assert!(std::time::Instant::now() < deadline, "Flowable does not run the job {job}");
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    }

    pub async fn ask_flowable(&self, sent: &Sent) -> Answer {
        let (service, target, body) = self.spell(sent, |text| self.ids.for_flowable(text));
        let client = self.client(service);
        let mut request = client.request(sent.method, &target).body(body);
        if let Some(content_type) = &sent.content_type {
            request = request.header("content-type", content_type);
        }
        if let Some(accept) = sent.accept {
            request = request.header("accept", accept);
        }
        let reply = request.send().await;
        Answer::new(reply.status, &reply.headers, reply.body)
    }

    pub async fn ask_native(&self, sent: &Sent) -> Answer {
        let (service, target, body) = self.spell(sent, |text| self.ids.for_native(text));
        let request = Request {
            service,
            content_type: sent.content_type.clone(),
            body,
            user: Some("rest-admin".into()),
            base_url: self.client(service).base().to_owned(),
            ..Request::new(sent.method.parse().unwrap(), &format!("/{target}"))
        };
        let (head, body) = self.api.handle(&request.accepting(sent.accept)).await.into_parts();
        Answer::new(head.status.as_u16(), &head.headers, if sent.method == "HEAD" { Bytes::new() } else { body })
    }

    fn client(&self, service: Service) -> Client {
        if service == Service::Process { self.flowable.clone() } else { self.flowable.external_jobs() }
    }

    fn spell(&self, sent: &Sent, translate: impl Fn(&str) -> String) -> (Service, String, Bytes) {
        let spell = |text: &str| {
            translate(&text.split("${").map(|part| part.replace('$', &self.own)).collect::<Vec<_>>().join("${"))
        };
        let body = str::from_utf8(&sent.body).map_or_else(|_| sent.body.clone(), |text| spell(text).into_bytes());
        match sent.target.strip_prefix("external/") {
            Some(target) => (Service::ExternalJobs, spell(target), body.into()),
            None => (Service::Process, spell(&sent.target), body.into()),
        }
    }
}

#[track_caller]
pub fn id(row: &Value) -> String {
    row["id"].as_str().unwrap_or_else(|| panic!("no id in {row}")).to_owned()
}
