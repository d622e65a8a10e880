//! The landing strip: a helper model that is deployed on Flowable while a rollback runs.

use std::collections::HashMap;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_flowable::UpstreamError;
use flowshift_flowable::upstream::escape;
use http::Method;
use serde_json::json;
use tokio::sync::Mutex;

use super::rest::{Rest, text};
use crate::{Engines, Error};

/// The category of the helper models, and what their keys and the ids of their elements begin with.
pub const LANDING_PREFIX: &str = "flowshift-landing";
const LEAST_WIDTH: usize = 16;
/// The hash that has each strip's deployment, with when it was last used.
const STRIPS: &str = "strips";
const ABANDONED_MILLIS: i64 = 120_000;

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
        let tenant = Some(&self.tenant).filter(|tenant| !tenant.is_empty());
        let start = json!({"processDefinitionKey": self.key, "tenantId": tenant});
        Ok(text(&rest.post("/runtime/process-instances", start).await?, "id").to_owned())
    }
}

/// The strips of one run, by tenant and width, each with when it was last used.
#[derive(Default)]
pub struct Strips(Mutex<HashMap<(Name, usize), (Strip, Timestamp)>>);

impl Strips {
    /// A strip with at least `width` stand-ins of each kind.
    pub async fn get(&self, engines: Engines<'_>, tenant: &Name, width: usize) -> Result<Strip, Error> {
        let size = (tenant.clone(), width.max(LEAST_WIDTH).next_power_of_two());
        let mut strips = self.0.lock().await;
        let now = engines.runtime.now();
        let strip = match strips.get(&size).filter(|(_, used)| used.plus_millis(ABANDONED_MILLIS / 2) > now) {
            Some((strip, _)) => strip.clone(),
            None => {
                let key = format!("{LANDING_PREFIX}-{:012x}", fastrand::u64(..1 << 48));
                let (name, model) = (format!("{key}.bpmn20.xml"), model(&key, size.1));
                let (rest, target) = (Rest(engines.upstream), (Method::POST, "/repository/deployments"));
                let deployed = rest.upload(target, &[("tenantId", tenant)], (&name, model.as_bytes())).await?;
                Strip { deployment: text(&deployed, "id").to_owned(), key, tenant: tenant.clone() }
            }
        };
        let used = (strip.deployment.clone().into_bytes(), now.millis().to_be_bytes().to_vec());
        engines.runtime.store().put(STRIPS, &[used]).await?;
        strips.insert(size, (strip.clone(), now));
        Ok(strip)
    }

    pub async fn remove(self, engines: Engines<'_>) -> Result<(), Error> {
        for (strip, _) in self.0.into_inner().into_values() {
            remove(engines, strip.deployment.into_bytes()).await?;
        }
        Ok(())
    }
}

/// Removes the strips of runs that were killed.
pub async fn remove_abandoned_strips(engines: Engines<'_>) -> Result<(), Error> {
    for (deployment, used) in engines.runtime.store().get_all(STRIPS).await? {
        if engines.runtime.now().millis() - used.try_into().map_or(0, i64::from_be_bytes) > ABANDONED_MILLIS {
            remove(engines, deployment).await?;
        }
    }
    Ok(())
}

/// An instance that has landed belongs to its real definition by now.
async fn remove(engines: Engines<'_>, deployment: Vec<u8>) -> Result<(), Error> {
    let target = format!("/repository/deployments/{}?cascade=true", escape(&String::from_utf8_lossy(&deployment)));
    engines.delete_if_there(&target).await?;
    Ok(engines.runtime.store().remove(STRIPS, &[deployment]).await?)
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
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" targetNamespace="{LANDING_PREFIX}">
           <process id="{key}"><startEvent id="{event}"/><sequenceFlow id="{flow}" sourceRef="{event}" targetRef="{start}"/>
           <receiveTask id="{start}"/>{}</process></definitions>"#,
        stand_ins.collect::<String>(),
    )
}
