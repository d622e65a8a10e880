//! Learns what clients can tell of this Flowable, by reading only.

use flowshift_engine::{Dialect, HistoryLevel};
use flowshift_runtime::Runtime;
use flowshift_runtime::registry::{Change, Collation, Profile};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Page, Upstream, UpstreamError};
use crate::Service;

/// What the operator says of Flowable. The rest is detected, or kept from the stored profile.
#[derive(Clone, Debug, Default)]
pub struct ProfileSettings {
    pub zone: Option<String>,
    pub history: Option<HistoryLevel>,
    pub collation: Option<Collation>,
}

impl ProfileSettings {
    pub fn applied_to(&self, profile: Profile) -> Profile {
        Profile {
            zone: self.zone.clone().or(profile.zone),
            history: self.history.unwrap_or(profile.history),
            collation: self.collation.unwrap_or(profile.collation),
            ..profile
        }
    }
}

impl Upstream {
    /// Flowable's version, with its dialect.
    pub async fn version(&self) -> Result<(String, Dialect), UpstreamError> {
        #[derive(Deserialize)]
        struct Engine {
            version: String,
        }
        let not_the_api = |cause| {
            let path = self.base_path(Service::Process);
            UpstreamError::BadSetting(format!("the upstream's path '{path}' is not Flowable's process API: {cause}"))
        };
        let Engine { version } = match self.get("/management/engine").await {
            Err(UpstreamError::Status { status, .. }) if status == 403 => return Err(UpstreamError::Refused(status)),
            Err(error @ (UpstreamError::Status { .. } | UpstreamError::Malformed { .. })) => {
                return Err(not_the_api(error.to_string()));
            }
            engine => engine?,
        };
        let dialect = Dialect::nearest(&version).ok_or_else(|| not_the_api(format!("its version is '{version}'")))?;
        Ok((version, dialect))
    }

    /// Brings the stored profile up to date.
    pub async fn sync_profile(&self, runtime: &Runtime, settings: &ProfileSettings) -> Result<(), UpstreamError> {
        let (version, dialect) = self.version().await?;
        let history = if settings.history.is_none() { self.history_level().await? } else { None };
        let collation = if settings.collation.is_none() { self.collation().await? } else { None };
        let nulls_first = self.sorts_nulls_first().await;
        let amend = runtime.amend(|registry| {
            let stored = registry.profile();
            let profile = settings.applied_to(Profile {
                version: version.clone(),
                dialect,
                zone: stored.zone.clone(),
                history: history.unwrap_or(stored.history),
                collation: collation.unwrap_or(stored.collation),
                nulls_first: nulls_first.unwrap_or(stored.nulls_first),
                process_path: self.base_path(Service::Process).to_owned(),
                external_job_path: self.base_path(Service::ExternalJobs).to_owned(),
            });
            Ok(if profile == *stored { Vec::new() } else { vec![Change::Profile(profile)] })
        });
        Ok(amend.await.map(drop)?)
    }

    /// Judged by what Flowable kept of one running instance, since counting whole history tables is slow.
    async fn history_level(&self) -> Result<Option<HistoryLevel>, UpstreamError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Task {
            process_instance_id: Option<String>,
        }
        let tasks: Page<Task> = self.get("/runtime/tasks?sort=createTime&order=desc&size=1").await?;
        let Some(instance) = tasks.data.into_iter().find_map(|task| task.process_instance_id) else { return Ok(None) };
        let lists_any = async |target: &str| self.get::<Page<IgnoredAny>>(target).await.map(|page| page.total > 0);
        let has = async |list: &str, filter: &str| {
            lists_any(&format!("/history/{list}?size=1&processInstanceId={}{filter}", super::escape(&instance))).await
        };
        if !has("historic-process-instances", "").await? {
            // History that is written asynchronously lags, and one definition may have a level of its own.
            let keeps_some = lists_any("/management/history-jobs?size=1").await.unwrap_or(true)
                || lists_any("/history/historic-process-instances?size=1&finished=false").await?;
            return Ok((!keeps_some).then_some(HistoryLevel::None));
        }
        Ok(match (has("historic-activity-instances", "").await?, has("historic-task-instances", "").await?) {
            (true, true) if has("historic-detail", "&selectOnlyVariableUpdates=true").await? => {
                Some(HistoryLevel::Full)
            }
            (true, true) => has("historic-variable-instances", "").await?.then_some(HistoryLevel::Audit),
            (true, false) => Some(HistoryLevel::Activity),
            (false, true) => Some(HistoryLevel::Task),
            (false, false) => Some(HistoryLevel::Instance),
        })
    }

    /// Told by what the database calls an integer: PostgreSQL and Oracle sort null last, and the others first.
    async fn sorts_nulls_first(&self) -> Option<bool> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Columns {
            column_types: Vec<String>,
        }
        let types = self.get::<Columns>("/management/tables/ACT_GE_PROPERTY/columns").await.ok()?.column_types;
        (!types.is_empty()).then(|| !types.iter().any(|name| name == "INT4" || name == "NUMBER"))
    }

    /// The collation that alone explains the order of some names, if there is one.
    async fn collation(&self) -> Result<Option<Collation>, UpstreamError> {
        #[derive(Deserialize)]
        struct Named {
            name: Option<String>,
        }
        let mut candidates = vec![Collation::Bytes, Collation::Linguistic];
        for list in ["/repository/process-definitions?latest=true&", "/repository/deployments?"] {
            let page: Page<Named> = self.get(&format!("{list}sort=name&size=200")).await?;
            let names: Vec<_> = page.data.into_iter().filter_map(|row| row.name).collect();
            candidates.retain(|collation| names.is_sorted_by(|a, b| collation.compare(a, b).is_le()));
        }
        Ok(if let [only] = candidates[..] { Some(only) } else { None })
    }
}
