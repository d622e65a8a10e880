//! How far each definition has come, and the state of the gateway. None of it asks Flowable.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use flowshift_engine::Name;
use flowshift_import::LANDING_PREFIX;
use flowshift_runtime::registry::{DefinitionRecord, Registry};
use flowshift_shadow::{DefinitionReport, Ledger, Tally, Verdict};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::Failure;
use crate::gateway::{BreakerState, Front, Gateway};

/// How many definitions are judged at a time, so that their reads of Redis share round trips.
const AT_ONCE: usize = 32;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Absent once Flowable is retired.
    flowable_version: Option<String>,
    shadows: bool,
    may_own: bool,
    store_answers: bool,
    store_is_nearly_full: bool,
    breaker_is_open: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Standing {
    id: Name,
    key: Name,
    tenant: Name,
    version: u32,
    name: Option<Name>,
    is_flow: bool,
    suspended: bool,
    step: Step,
    /// Absent where there is nothing to compare with.
    evidence: Option<Summary>,
    route: Option<Share>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
enum Step {
    Blocked,
    Shadowing,
    Ready,
    Split,
    Native,
}

#[derive(Serialize)]
struct Summary {
    /// What `route set` would go by.
    verdict: Verdict,
    flows: Tally,
    coverage: u8,
    missing: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Share {
    percent: u8,
    ramping: bool,
    /// False while this version starts on Flowable whatever the percentage: it is blocked, or newer and not ready.
    applies: bool,
    /// The id of the JSON flow that is the native side.
    stand_in: Option<Name>,
    changed: String,
    origin: String,
}

pub async fn status(State(gateway): State<Arc<Gateway>>) -> Json<Status> {
    let (native, front) = (&gateway.native, gateway.front.as_ref());
    Json(Status {
        flowable_version: front.map(|_| native.runtime.registry().profile().version.clone()),
        shadows: gateway.shadow().is_some(),
        may_own: native.settings.may_own,
        store_answers: native.health.store_answers(),
        store_is_nearly_full: native.health.is_nearly_full(),
        breaker_is_open: front.is_some_and(|front| front.breaker.state() != BreakerState::Closed),
    })
}

/// The latest version of each definition and JSON flow, with only the first thing that each is missing.
pub async fn list(State(gateway): State<Arc<Gateway>>) -> Result<Json<Vec<Standing>>, Failure> {
    let registry = up_to_date(&gateway).await?;
    let is_latest =
        |flow: &&Arc<DefinitionRecord>| registry.flow_versions(&flow.key, &flow.tenant).next_back() == Some(flow);
    let listed = registry.all_latest().filter(|it| !it.key.starts_with(LANDING_PREFIX));
    let judged: Vec<_> = listed.chain(registry.flows().filter(is_latest)).map(|it| judge(&gateway, it)).collect();
    let brief = |(mut standing, _): (Standing, _)| {
        standing.evidence.iter_mut().for_each(|evidence| evidence.missing.truncate(1));
        standing
    };
    Ok(Json(stream::iter(judged).buffered(AT_ONCE).map_ok(brief).try_collect().await?))
}

/// The registry, once the store has this replica's evidence too.
pub(super) async fn up_to_date(gateway: &Gateway) -> Result<Arc<Registry>, Failure> {
    if let Some(shadow) = gateway.shadow() {
        shadow.flush().await?;
    }
    Ok(gateway.native.runtime.refresh().await?)
}

pub(super) async fn judge(
    gateway: &Gateway,
    definition: &Arc<DefinitionRecord>,
) -> Result<(Standing, Option<DefinitionReport>), Failure> {
    let DefinitionRecord { id, key, tenant, version, name, suspended, .. } = DefinitionRecord::clone(definition);
    let is_flow = definition.is_flow();
    let native = Standing {
        id,
        key,
        tenant,
        version,
        name,
        is_flow,
        suspended,
        step: Step::Native,
        evidence: None,
        route: None,
    };
    let Some(front) = gateway.front.as_ref().filter(|_| !is_flow) else { return Ok((native, None)) };

    let report = Ledger::new(gateway.native.runtime.clone()).report(definition).await?;
    let evidence = summarise(gateway, front, definition, &report).await?;
    let route = share(&gateway.native.runtime.registry(), definition, evidence.verdict);
    let step = match (route.as_ref().filter(|route| route.applies).map_or(0, |route| route.percent), evidence.verdict) {
        (100, _) => Step::Native,
        (1.., _) => Step::Split,
        (0, Verdict::Blocked) => Step::Blocked,
        (0, Verdict::Ready) => Step::Ready,
        (0, _) => Step::Shadowing,
    };
    Ok((Standing { step, evidence: Some(evidence), route, ..native }, Some(report)))
}

/// The shadow's verdict, with the two things that only a gateway holds against a definition: signals and the zone.
async fn summarise(
    gateway: &Gateway,
    front: &Front,
    definition: &Arc<DefinitionRecord>,
    report: &DefinitionReport,
) -> Result<Summary, Failure> {
    let readiness = report.readiness.clone().map(|readiness| (readiness.verdict, readiness.missing));
    let (mut verdict, mut missing) = readiness.unwrap_or((Verdict::NotEnoughEvidence, Vec::new()));
    let ties = gateway.native.runtime.signal_ties(definition).await?;
    if !ties.is_empty() {
        if verdict != Verdict::Blocked {
            missing.clear();
        }
        missing.extend(ties.iter().map(ToString::to_string));
        verdict = Verdict::Blocked;
    } else if verdict == Verdict::Ready {
        missing = front.doubts(definition).await?;
        verdict = if missing.is_empty() { Verdict::Ready } else { Verdict::NotEnoughEvidence };
    }
    Ok(Summary { verdict, flows: report.evidence.counts.flows, coverage: report.coverage.percent(), missing })
}

fn share(registry: &Registry, definition: &DefinitionRecord, verdict: Verdict) -> Option<Share> {
    let route = registry.route(&definition.key, &definition.tenant)?;
    let stand_in = registry.stand_in(&definition.key, &definition.tenant).map(|flow| flow.id.clone());
    let is_approved = verdict == Verdict::Ready || verdict != Verdict::Blocked && route.approved == definition.id;
    Some(Share {
        percent: route.percent,
        ramping: route.ramping,
        applies: is_approved || stand_in.is_some(),
        stand_in,
        changed: route.changed.to_string(),
        origin: route.origin.clone(),
    })
}
