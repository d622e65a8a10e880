//! The shadow's report, and the operator's say in its verdicts.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use flowshift_shadow::{Ledger, Report, Shadow, counted};
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::{Body, Failure};
use crate::gateway::Gateway;

/// What the operator can decide about the evidence.
#[derive(clap::Subcommand, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
pub enum Decision {
    /// Declare, once, that engine-wide listeners, parse handlers, REST interceptors, callers of the Java API and
    /// readers of the ACT_ tables are absent or replaced
    Declare,
    /// Accept the outside changes seen so far to a definition's instances
    Explain(Versions),
    /// Forget all evidence about a definition
    Reset(Versions),
    /// A live replay has had real answers from these bindings.
    #[command(skip)]
    Answered { bindings: Vec<String> },
}

#[derive(clap::Args, Serialize, Deserialize)]
pub struct Versions {
    /// The process definition's key. All its versions are meant
    key: String,
    /// The definition's tenant, if it has one
    #[arg(long)]
    tenant: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Decided {
    pub done: String,
}

#[derive(Deserialize)]
pub struct Extras {
    #[serde(default)]
    diagrams: bool,
}

pub async fn report(State(gateway): State<Arc<Gateway>>, Query(with): Query<Extras>) -> Result<Json<Report>, Failure> {
    let mut report = shadow(&gateway)?.report().await?;
    if !with.diagrams {
        return Ok(Json(report.without_diagrams()));
    }
    report.draw(&gateway.native.runtime).await?;
    Ok(Json(report))
}

pub async fn decide(
    State(gateway): State<Arc<Gateway>>,
    Body(decision): Body<Decision>,
) -> Result<Json<Decided>, Failure> {
    let (shadow, runtime) = (shadow(&gateway)?, &gateway.native.runtime);
    shadow.flush().await?;
    let (ledger, registry) = (Ledger::new(runtime.clone()), runtime.refresh().await?);
    let ids = |Versions { key, tenant }: &Versions| {
        let ids: Vec<_> =
            registry.versions(key, tenant.as_deref().unwrap_or_default()).map(|it| it.id.clone()).collect();
        if ids.is_empty() {
            Err(Failure(StatusCode::NOT_FOUND, format!("no definition has the key '{key}'")))
        } else {
            Ok(ids)
        }
    };
    let done = match &decision {
        Decision::Declare => {
            ledger.declare().await?;
            "The Java around the models is declared absent or replaced.".to_owned()
        }
        Decision::Explain(versions) => {
            let mut changes = 0;
            for id in ids(versions)? {
                changes += ledger.explain(&id).await?;
            }
            format!("Accepted {} to {}.", counted(changes, "outside change"), versions.key)
        }
        Decision::Answered { bindings } => {
            ledger.note_bindings(bindings).await?;
            format!("these bindings answered real calls, and now count as tried: {}", bindings.join(", "))
        }
        Decision::Reset(versions) => {
            for id in ids(versions)? {
                shadow.reset(&id).await?;
            }
            format!("The evidence about {} is forgotten.", versions.key)
        }
    };
    tracing::info!(done, "the operator decided on the evidence");
    Ok(Json(Decided { done }))
}

fn shadow(gateway: &Gateway) -> Result<&Shadow, Failure> {
    let off = "this gateway runs no shadow: it has --no-shadow, or no --upstream";
    gateway.shadow().ok_or_else(|| Failure(StatusCode::NOT_FOUND, off.to_owned()))
}
