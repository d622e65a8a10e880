//! The landing strip: a deployment of helper models that exists on Flowable while a rollback runs.

use std::collections::HashMap;

use flowshift_engine::Name;
use flowshift_flowable::UpstreamError;
use flowshift_flowable::upstream::escape;
use http::Method;
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use super::rest::{Rest, text};

/// The category of the helper models, and what their keys and the ids of their elements begin with.
pub const LANDING_PREFIX: &str = "flowshift-landing";
const LEAST_WIDTH: usize = 16;

/// What REST cannot do is done by a process of one script. The variables `a`, `b` and `c` are its arguments.
#[derive(Clone, Copy)]
pub enum Script {
    SetTimerDate,
    SetTimerCycle,
    RemoveIteration,
}

impl Script {
    const ALL: [Self; 3] = [Self::SetTimerDate, Self::SetTimerCycle, Self::RemoveIteration];

    fn source(self) -> &'static str {
        match self {
            Self::SetTimerDate => "managementService.rescheduleTimeDateJob(a, b)",
            Self::SetTimerCycle => "managementService.rescheduleTimerJob(a, null, null, b, c, null)",
            Self::RemoveIteration => "runtimeService.deleteMultiInstanceExecution(a, false)",
        }
    }
}

/// One deployment, for one tenant.
#[derive(Clone)]
pub struct Strip {
    deployment: String,
    key: String,
    tenant: Name,
}

impl Strip {
    /// Starts an instance of the landing model, and gives its id.
    pub async fn start(&self, rest: Rest<'_>) -> Result<String, UpstreamError> {
        self.start_key(rest, &self.key, Json::Null).await
    }

    pub async fn run(&self, rest: Rest<'_>, script: Script, arguments: [Option<&str>; 3]) -> Result<(), UpstreamError> {
        let variables =
            ["a", "b", "c"].into_iter().zip(arguments).map(|(name, value)| json!({"name": name, "value": value}));
        self.start_key(rest, &format!("{}-{}", self.key, script as u8), variables.collect()).await.map(drop)
    }

    async fn start_key(&self, rest: Rest<'_>, key: &str, variables: Json) -> Result<String, UpstreamError> {
        let tenant = Some(&self.tenant).filter(|tenant| !tenant.is_empty());
        let start = json!({"processDefinitionKey": key, "tenantId": tenant, "variables": variables});
        Ok(text(&rest.post("/runtime/process-instances", start).await?, "id").to_owned())
    }
}

/// The strips of one run, by tenant and width.
#[derive(Default)]
pub struct Strips(Mutex<HashMap<(Name, usize), Strip>>);

impl Strips {
    /// A strip with at least `width` stand-ins of each kind.
    pub async fn get(&self, rest: Rest<'_>, tenant: &Name, width: usize) -> Result<Strip, UpstreamError> {
        let size = (tenant.clone(), width.max(LEAST_WIDTH).next_power_of_two());
        let mut strips = self.0.lock().await;
        if let Some(strip) = strips.get(&size) {
            return Ok(strip.clone());
        }
        let key = format!("{LANDING_PREFIX}-{:012x}", fastrand::u64(..1 << 48));
        let (name, model) = (format!("{key}.bpmn20.xml"), model(&key, size.1));
        let fields = [("tenantId", &**tenant)];
        let deployed =
            rest.upload((Method::POST, "/repository/deployments"), &fields, (&name, model.as_bytes())).await?;
        let strip = Strip { deployment: text(&deployed, "id").to_owned(), key, tenant: tenant.clone() };
        strips.insert(size, strip.clone());
        Ok(strip)
    }

    /// Takes the history of the scripts with it. An instance that has landed belongs to its real definition by now.
    pub async fn remove(self, rest: Rest<'_>) -> Result<(), UpstreamError> {
        for strip in self.0.into_inner().into_values() {
            rest.delete(&format!("/repository/deployments/{}?cascade=true", escape(&strip.deployment))).await?;
        }
        Ok(())
    }
}

/// The id of an element of the landing model. An instance first stands at `start`, 0.
pub fn element(kind: &str, n: usize) -> String {
    format!("{LANDING_PREFIX}-{kind}-{n}")
}

/// A flat model with no listeners, in which each token can stand at a task, a wait or a call.
fn model(key: &str, width: usize) -> String {
    let [event, flow, start] = ["event", "flow", "start"].map(|kind| element(kind, 0));
    let stand_ins = (0..width).map(|n| {
        let [task, wait, call] = ["task", "wait", "call"].map(|kind| element(kind, n));
        format!(r#"<userTask id="{task}"/><receiveTask id="{wait}"/><callActivity id="{call}" calledElement="{key}"/>"#)
    });
    let scripts = Script::ALL.map(|script| {
        let (n, source) = (script as u8, script.source());
        format!(
            r#"<process id="{key}-{n}"><startEvent id="start{n}"/><sequenceFlow sourceRef="start{n}" targetRef="script{n}"/>
               <scriptTask id="script{n}" scriptFormat="juel"><script>${{{source}}}</script></scriptTask></process>"#
        )
    });
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="{LANDING_PREFIX}">
           <process id="{key}"><startEvent id="{event}"/><sequenceFlow id="{flow}" sourceRef="{event}" targetRef="{start}"/>
           <receiveTask id="{start}"/>{}</process>{}</definitions>"#,
        stand_ins.collect::<String>(),
        scripts.concat(),
    )
}
