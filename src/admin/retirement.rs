//! What still depends on Flowable.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use flowshift_import::{Engines, Remaining};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::Failure;
use crate::gateway::Gateway;

#[derive(Serialize, Deserialize)]
pub struct Retirement {
    #[serde(flatten)]
    remaining: Remaining,
    /// Calls that only Flowable can answer, since this gateway started.
    endpoints: BTreeMap<String, u64>,
}

pub async fn get(State(gateway): State<Arc<Gateway>>) -> Result<Json<Retirement>, Failure> {
    let front =
        gateway.front.as_ref().ok_or_else(|| Failure(StatusCode::CONFLICT, "this gateway has no upstream".into()))?;
    let remaining =
        flowshift_import::remaining(Engines { runtime: &gateway.native.runtime, upstream: &front.upstream }).await?;
    Ok(Json(Retirement { remaining, endpoints: gateway.metrics.unserved_calls() }))
}

impl Retirement {
    /// Start timers pass to the native engine when the gateway loses its upstream.
    pub fn is_clear(&self) -> bool {
        let start_timers = self.remaining.start_timers.clone();
        self.endpoints.is_empty() && self.remaining == Remaining { start_timers, ..Remaining::default() }
    }
}

impl fmt::Display for Retirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Remaining { instances, tasks_outside_processes, finished_instances, start_timers, identities } =
            &self.remaining;
        writeln!(f, "What still depends on Flowable:")?;
        for (count, what) in [
            (*instances, "running instances: flowshift import --all"),
            (*tasks_outside_processes, "tasks outside processes: flowshift import --all"),
            (*finished_instances, "finished instances: flowshift import history --all"),
            (
                (identities.users + identities.groups + identities.memberships) as u64,
                "users, groups and memberships: flowshift import users",
            ),
        ] {
            writeln!(f, "{count:>9}  {what}")?;
        }
        writeln!(f, "{:>9}  start timers, which fire natively once the gateway has no upstream", start_timers.len())?;
        start_timers.iter().try_for_each(|definition| writeln!(f, "{:13}{definition}", ""))?;
        writeln!(f, "{:>9}  endpoints that clients call and only Flowable serves", self.endpoints.len())?;
        self.endpoints.iter().try_for_each(|(endpoint, calls)| writeln!(f, "{:13}{endpoint}, {calls} times", ""))
    }
}
