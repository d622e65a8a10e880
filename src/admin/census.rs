//! How many instances run on each engine. Each count is a query on Flowable, so callers name the few that they show.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use flowshift_engine::Name;
use flowshift_flowable::upstream::{Page, escape};
use flowshift_flowable::{Upstream, UpstreamError};
use flowshift_runtime::Runtime;
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::registry::DefinitionRecord;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Body, Failure};
use crate::gateway::Gateway;

const MOST_DEFINITIONS: usize = 100;
const AT_ONCE: usize = 4;
/// Spares Flowable while an operator waits for its definitions.
const PAUSE_BETWEEN_DEPLOYMENTS: Duration = Duration::from_millis(5);

#[derive(Deserialize)]
pub struct Wanted {
    definitions: Vec<Name>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Census {
    total: Running,
    /// By the id that was asked for. Each counts all versions of its key.
    definitions: BTreeMap<Name, Running>,
    /// How many of Flowable's keys the gateway has not copied yet.
    unread: u64,
    /// Why Flowable's side is missing.
    flowable_error: Option<String>,
}

#[derive(Serialize)]
struct Running {
    flowable: Option<u64>,
    native: u64,
}

pub async fn take(State(gateway): State<Arc<Gateway>>, Body(wanted): Body<Wanted>) -> Result<Json<Census>, Failure> {
    if wanted.definitions.len() > MOST_DEFINITIONS {
        return Err(Failure(StatusCode::BAD_REQUEST, format!("name at most {MOST_DEFINITIONS} definitions")));
    }
    let (runtime, mut upstream) = (&gateway.native.runtime, gateway.front.as_ref().map(|front| &front.upstream));
    let registry = runtime.refresh().await?;
    let (mut unread, mut flowable_error) = (0, None);
    if let Some(flowable) = upstream {
        match total(flowable, "/repository/process-definitions?latest=true").await {
            Ok(keys) => unread = keys.saturating_sub(registry.all_latest().count() as u64),
            Err(error) => (upstream, flowable_error) = (None, Some(error.to_string())),
        }
    }
    let known = wanted.definitions.iter().filter_map(|id| registry.definition(id));
    let counts: Vec<_> = known.map(|definition| of_key(runtime, upstream, definition)).collect();
    Ok(Json(Census {
        total: count(runtime, upstream, &Selection::of(Term::Instances), "").await?,
        definitions: stream::iter(counts).buffer_unordered(AT_ONCE).try_collect().await?,
        unread,
        flowable_error,
    }))
}

/// Copies Flowable's definitions now. A gateway with Redis does so every minute, and one without only on first use.
pub async fn read_definitions(State(gateway): State<Arc<Gateway>>) -> Result<StatusCode, Failure> {
    if let Some(front) = &gateway.front {
        front.upstream.sync_all(&gateway.native.runtime, PAUSE_BETWEEN_DEPLOYMENTS).await?;
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn of_key(
    runtime: &Runtime,
    upstream: Option<&Upstream>,
    definition: &DefinitionRecord,
) -> Result<(Name, Running), Failure> {
    let (registry, DefinitionRecord { id, key, tenant, .. }) = (runtime.registry(), definition);
    let models = registry.versions(key, tenant).filter(|_| !definition.is_flow());
    let has_flows = definition.is_flow() || registry.stand_in(key, tenant).is_some();
    let versions = models.chain(registry.flow_versions(key, tenant).filter(|_| has_flows));
    let terms = versions.map(|version| Term::Definition(version.id.clone())).collect();
    let of_tenant =
        if tenant.is_empty() { "withoutTenantId=true".into() } else { format!("tenantId={}", escape(tenant)) };
    let filter = format!("processDefinitionKey={}&{of_tenant}", escape(key));
    let upstream = upstream.filter(|_| !definition.is_flow());
    Ok((id.clone(), count(runtime, upstream, &Selection { terms, ..Selection::default() }, &filter).await?))
}

async fn count(
    runtime: &Runtime,
    upstream: Option<&Upstream>,
    selection: &Selection,
    filter: &str,
) -> Result<Running, Failure> {
    let native = runtime.count(selection).await?;
    let Some(upstream) = upstream else { return Ok(Running { flowable: None, native }) };
    // Flowable still lists the originals of imported instances.
    let originals = if runtime.registry().imports_begun() { runtime.frozen().count(selection).await? } else { 0 };
    let listed = total(upstream, &format!("/runtime/process-instances?{filter}")).await?;
    Ok(Running { flowable: Some(listed.saturating_sub(originals)), native })
}

async fn total(upstream: &Upstream, list: &str) -> Result<u64, UpstreamError> {
    Ok(upstream.get::<Page<IgnoredAny>>(&format!("{list}&size=1")).await?.total)
}
