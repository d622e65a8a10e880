//! One version of a definition: its diagram, its evidence and its divergences.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::response::IntoResponse;
use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::definition::Finding;
use flowshift_flowable::diagram::{Diagram, Mark, Marks};
use flowshift_runtime::registry::DefinitionRecord;
use flowshift_runtime::{Error, Runtime};
use flowshift_shadow::{DefinitionReport, Divergence, Example};
use http::StatusCode;
use http::header::CONTENT_TYPE;
use serde::{Deserialize, Serialize};

use super::Failure;
use super::overview::{Standing, judge, up_to_date};
use crate::gateway::Gateway;

#[derive(Serialize)]
pub struct Detail {
    #[serde(flatten)]
    standing: Standing,
    /// Ids and numbers, oldest first.
    versions: Vec<(Name, u32)>,
    diagram: Option<String>,
    findings: Vec<Finding>,
    report: Option<DefinitionReport>,
    /// What the report's counts do not say, as labels and texts.
    remarks: Vec<(&'static str, String)>,
    /// This replica's comparison with a `--native-model`.
    trial: Option<DefinitionReport>,
}

#[derive(Deserialize)]
pub struct Parting {
    element: String,
    field: String,
    #[serde(default)]
    trial: bool,
}

#[derive(Serialize)]
pub struct Sides {
    definition: Standing,
    #[serde(flatten)]
    divergence: Divergence,
    /// For each example, Flowable's path and the native one.
    diagrams: Vec<Option<[String; 2]>>,
}

pub async fn get(State(gateway): State<Arc<Gateway>>, Path(id): Path<String>) -> Result<Json<Detail>, Failure> {
    let (runtime, definition) = (&gateway.native.runtime, named(&gateway, &id).await?);
    let (registry, DefinitionRecord { key, tenant, .. }) = (runtime.registry(), &*definition);
    let (standing, mut report) = judge(&gateway, &definition).await?;
    let diagram = match &mut report {
        Some(report) => report.draw(runtime).await.map(|()| report.diagram.take())?,
        None => draw(runtime, &definition, &Marks::default()).await?,
    };
    let findings = match runtime.model(&id).await {
        Err(Error::Engine(_)) => Vec::new(),
        model => runtime.findings(&*model?, tenant, &[]).await?,
    };
    let versions = registry.versions(key, tenant).chain(registry.flow_versions(key, tenant));
    let versions = versions.filter(|it| it.is_flow() == definition.is_flow()).map(|it| (it.id.clone(), it.version));
    Ok(Json(Detail {
        standing,
        versions: versions.collect(),
        diagram,
        findings,
        remarks: report.as_ref().map(DefinitionReport::remarks).unwrap_or_default(),
        report,
        trial: gateway.shadow().and_then(|shadow| shadow.trial_report(&id)),
    }))
}

/// The deployed file. Its type keeps a browser from showing it as a page of this origin.
pub async fn file(State(gateway): State<Arc<Gateway>>, Path(id): Path<String>) -> Result<impl IntoResponse, Failure> {
    let definition = named(&gateway, &id).await?;
    Ok(([(CONTENT_TYPE, "application/octet-stream")], file_of(&gateway.native.runtime, &definition).await?))
}

pub async fn divergence(
    State(gateway): State<Arc<Gateway>>,
    Path(id): Path<String>,
    Query(parting): Query<Parting>,
) -> Result<Json<Sides>, Failure> {
    let definition = named(&gateway, &id).await?;
    let (definition, report) = judge(&gateway, &definition).await?;
    let report = if parting.trial { gateway.shadow().and_then(|shadow| shadow.trial_report(&id)) } else { report };
    let mut divergences = report.into_iter().flat_map(|report| report.evidence.divergences);
    let Some(divergence) = divergences.find(|it| *it.element == parting.element && it.field == parting.field) else {
        return Err(Failure(
            StatusCode::NOT_FOUND,
            "the evidence holds no such divergence: it may have been reset".into(),
        ));
    };
    let mut diagrams = Vec::new();
    for example in &divergence.examples {
        diagrams.push(both_paths(&gateway, &parting, example).await?);
    }
    Ok(Json(Sides { definition, divergence, diagrams }))
}

async fn both_paths(gateway: &Gateway, parting: &Parting, example: &Example) -> Result<Option<[String; 2]>, Failure> {
    let runtime = &gateway.native.runtime;
    let Some(paths) = &example.paths else { return Ok(None) };
    let Some(definition) = runtime.registry().definition(&paths.definition).cloned() else { return Ok(None) };
    let deployed = file_of(runtime, &definition).await?;
    let tried = gateway.shadow().filter(|_| parting.trial).and_then(|shadow| shadow.trial_file(&definition.id));
    let draw = |file: &[u8], path: &flowshift_shadow::Path| {
        let mut marks = Marks::default();
        path.passed.iter().for_each(|element| marks.add(element, Mark::Passed));
        path.waiting.iter().for_each(|element| marks.add(element, Mark::Active));
        // An element of a called process bears that one's key.
        marks.add(parting.element.rsplit('/').next().unwrap_or_default(), Mark::Diverging);
        Some(Diagram::read(file, &definition.key).ok()?.svg(&marks))
    };
    let native = draw(tried.as_ref().unwrap_or(&deployed), &paths.native);
    Ok(draw(&deployed, &paths.flowable).zip(native).map(Into::into))
}

/// `None` if its file is no model.
pub(super) async fn draw(runtime: &Runtime, of: &DefinitionRecord, marks: &Marks) -> Result<Option<String>, Failure> {
    Ok(Diagram::read(&file_of(runtime, of).await?, &of.key).ok().map(|diagram| diagram.svg(marks)))
}

async fn file_of(runtime: &Runtime, definition: &DefinitionRecord) -> Result<Bytes, Failure> {
    Ok(runtime.resource(&definition.deployment, &definition.resource).await?.unwrap_or_default())
}

/// Copied from Flowable if the gateway has not met it yet.
pub(super) async fn named(gateway: &Gateway, id: &str) -> Result<Arc<DefinitionRecord>, Failure> {
    let found = match (up_to_date(gateway).await?.definition(id), &gateway.front) {
        (None, Some(front)) => front.upstream.sync_definition(&gateway.native.runtime, id).await?,
        (known, _) => known.cloned(),
    };
    found.ok_or_else(|| Failure(StatusCode::NOT_FOUND, format!("no definition has the id '{id}'")))
}
