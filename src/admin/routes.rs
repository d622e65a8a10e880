//! Reads and sets the share of starts that run natively.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{ConnectInfo, State};
use flowshift_engine::Name;
use flowshift_runtime::Runtime;
use flowshift_runtime::index::Term;
use flowshift_runtime::registry::{Change, Route, Stage};
use futures_util::future::try_join_all;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Body, Failure};
use crate::gateway::{Front, Gateway};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteChange {
    pub key: Name,
    #[serde(default)]
    pub tenant: Name,
    pub percent: u8,
    #[serde(default)]
    pub ramp: bool,
    #[serde(default)]
    pub force: bool,
    /// The latest JSON flow with this key is the native side, in place of the BPMN.
    #[serde(default)]
    pub flow: bool,
    /// The id of the version that the caller has judged. If a later one has been deployed, only 0 is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Name>,
    /// Who is asking, for the log.
    pub by: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteStatus {
    pub key: Name,
    pub tenant: Name,
    pub percent: u8,
    pub ramping: bool,
    /// The version that the route was set for.
    pub definition: Name,
    /// Running instances of any version that the native engine owns.
    pub native_instances: u64,
    pub changed: String,
    pub origin: String,
}

pub async fn list(State(gateway): State<Arc<Gateway>>) -> Result<Json<Vec<RouteStatus>>, Failure> {
    let runtime = &gateway.native.runtime;
    let registry = runtime.refresh().await?;
    Ok(Json(try_join_all(registry.routes().map(|route| status(runtime, route))).await?))
}

pub async fn set(
    State(gateway): State<Arc<Gateway>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    Body(change): Body<RouteChange>,
) -> Result<Json<RouteStatus>, Failure> {
    let bad = |cause: &str| Failure(StatusCode::BAD_REQUEST, cause.to_owned());
    let front =
        gateway.front.as_ref().ok_or_else(|| bad("this gateway has no upstream, so every instance is native"))?;
    if change.percent > 100 {
        return Err(bad("a percentage is from 0 to 100"));
    }
    if !gateway.native.settings.may_own {
        return Err(bad("owning instances needs Redis: restart `flowshift serve` with --redis URL"));
    }

    let runtime = &gateway.native.runtime;
    let approved = match runtime.refresh().await?.route(&change.key, &change.tenant) {
        // The way back is always open, even with Flowable down.
        Some(route) if change.percent == 0 => route.approved.clone(),
        // Leaving out --flow must not swap the model under a route.
        Some(_)
            if !change.flow && !change.force && runtime.registry().stand_in(&change.key, &change.tenant).is_some() =>
        {
            let cause =
                "a JSON flow is this key's native side: add --flow to keep it, or --force to go back to the BPMN";
            return Err(Failure(StatusCode::CONFLICT, cause.into()));
        }
        _ => approve(front, runtime, &change).await?,
    };
    runtime.announce(Stage::Owning).await?;
    let who = change.by.map_or(String::new(), |by| by + " at ");
    let origin = format!("{who}{}{}", peer.ip(), if change.force { ", forced" } else { "" });
    let (key, tenant, percent) = (change.key, change.tenant, change.percent);
    let ramping = change.ramp && (1..100).contains(&percent);
    let route = Route { key, tenant, percent, approved, ramping, changed: runtime.now(), origin };
    runtime.amend(|_| Ok(vec![Change::Route(route.clone())])).await?;
    front.route_changed(&route);
    Ok(Json(status(runtime, &route).await?))
}

/// The id of the version that may now start natively.
async fn approve(front: &Front, runtime: &Runtime, change: &RouteChange) -> Result<Name, Failure> {
    let RouteChange { key, tenant, .. } = change;
    let Some(definition) = front.upstream.sync_latest(runtime, key, tenant).await? else {
        let of_tenant = if tenant.is_empty() {
            " outside a tenant (see --tenant)".into()
        } else {
            format!(" for the tenant '{tenant}'")
        };
        return Err(Failure(
            StatusCode::NOT_FOUND,
            format!("Flowable has no definition with the key '{key}'{of_tenant}"),
        ));
    };
    let refuse = |what: &str, reasons: Vec<String>| match reasons.is_empty() || change.percent == 0 {
        true => Ok(()),
        false => Err(Failure(
            StatusCode::CONFLICT,
            format!("{key} version {} {what}\n  {}", definition.version, reasons.join("\n  ")),
        )),
    };
    if change.version.as_ref().is_some_and(|judged| *judged != definition.id) {
        refuse("has been deployed meanwhile:", vec!["look at its evidence first".into()])?;
    }
    if change.flow {
        return approve_flow(runtime, change);
    }
    refuse("is blocked, and stays on Flowable:", front.obstacles(&definition).await?)?;
    if !change.force {
        if let Some(shadow) = &front.shadow {
            shadow.flush().await?;
        }
        refuse("is not ready (--force routes it anyway):", front.doubts(&definition).await?)?;
    }
    Ok(definition.id.clone())
}

/// Readiness is about the deployed model, so the operator has to judge a flow's shadow report.
fn approve_flow(runtime: &Runtime, change: &RouteChange) -> Result<Name, Failure> {
    let key = &change.key;
    match runtime.registry().flow_versions(key, &change.tenant).next_back() {
        None => Err(Failure(StatusCode::NOT_FOUND, format!("no JSON flow has the id '{key}': define it first"))),
        Some(flow) if change.force => Ok(flow.id.clone()),
        Some(_) => Err(Failure(
            StatusCode::CONFLICT,
            format!(
                "the evidence for {key} is about its BPMN: try the flow with `serve --native-model`, then add --force"
            ),
        )),
    }
}

async fn status(runtime: &Runtime, route: &Route) -> Result<RouteStatus, Failure> {
    let registry = runtime.registry();
    let versions =
        registry.versions(&route.key, &route.tenant).chain(registry.flow_versions(&route.key, &route.tenant));
    let versions: Vec<_> = versions.map(|version| version.id.clone()).collect();
    Ok(RouteStatus {
        key: route.key.clone(),
        tenant: route.tenant.clone(),
        percent: route.percent,
        ramping: route.ramping,
        definition: route.approved.clone(),
        native_instances: runtime.count_instances(Term::Definition, &versions).await?,
        changed: route.changed.to_string(),
        origin: route.origin.clone(),
    })
}
