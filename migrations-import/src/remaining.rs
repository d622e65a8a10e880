//! What Flowable still has that the native side lacks.

use flowshift_flowable::upstream::Page;
use flowshift_flowable::{Api, Request, UpstreamError};
use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Engines, Error, Identities, import_identities};

/// The originals of imported trees are not counted.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Remaining {
    pub instances: u64,
    /// With sub-tasks and the tasks of CMMN cases.
    pub tasks_outside_processes: u64,
    pub finished_instances: u64,
    /// The definitions whose start timers Flowable fires.
    pub start_timers: Vec<String>,
    #[serde(flatten)]
    pub identities: Identities,
}

pub async fn remaining(engines: Engines<'_>) -> Result<Remaining, Error> {
    let Engines { runtime, upstream } = engines;
    let originals = Api::new(runtime.frozen());
    let count = async |list: &str| {
        let theirs: Page<IgnoredAny> = upstream.get(list).await?;
        let frozen = originals.handle(&Request::new(Method::GET, list)).await;
        let frozen: Page<IgnoredAny> = serde_json::from_slice(frozen.body()).map_err(|_| UpstreamError::Malformed {
            request: format!("GET {list}, for the originals"),
            cause: String::from_utf8_lossy(frozen.body()).into_owned(),
        })?;
        Ok::<_, Error>(theirs.total.saturating_sub(frozen.total))
    };

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Timer {
        process_definition_id: Option<String>,
    }
    let timers: Vec<Timer> = upstream.all("/management/timer-jobs?withoutProcessInstanceId=true&sort=id").await?;
    Ok(Remaining {
        instances: count("/runtime/process-instances?size=0").await?,
        tasks_outside_processes: count("/runtime/tasks?withoutProcessInstanceId=true&size=0").await?,
        finished_instances: count("/history/historic-process-instances?finished=true&size=0").await?,
        start_timers: timers.into_iter().filter_map(|timer| timer.process_definition_id).collect(),
        identities: import_identities(engines, true).await?,
    })
}
