//! The native engine's jobs and callbacks that have run out of attempts.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Query as Parameters, State};
use flowshift_engine::command::JobCommand;
use flowshift_engine::flow::FlowCommand;
use flowshift_engine::state::JobQueue;
use flowshift_engine::{Command, Error as EngineError, Name};
use flowshift_runtime::query::{Column, Found, List, Query};
use flowshift_runtime::registry::Registry;
use http::StatusCode;
use serde::{Deserialize, Serialize};

use super::Failure;
use crate::gateway::Gateway;

const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Paging {
    #[serde(default)]
    start: u32,
}

#[derive(Serialize)]
pub struct Letters {
    total: u64,
    letters: Vec<Letter>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Letter {
    id: String,
    instance: String,
    business_key: Option<Name>,
    definition: Name,
    definition_name: Option<Name>,
    element: Option<Name>,
    created: String,
    error: Option<String>,
}

/// By id, which is the order of their index.
pub async fn list(
    State(gateway): State<Arc<Gateway>>,
    Parameters(Paging { start }): Parameters<Paging>,
) -> Result<Json<Letters>, Failure> {
    let runtime = &gateway.native.runtime;
    let registry = runtime.refresh().await?;
    let all = Query::all(List::DeadLetterJobs, Vec::new());
    let page = runtime.query(&Query { start: start as usize, size: PAGE, ..all }).await?;
    Ok(Json(Letters {
        total: page.total,
        letters: page.rows.iter().filter_map(|row| letter(row, &registry)).collect(),
    }))
}

fn letter(found: &Found, registry: &Registry) -> Option<Letter> {
    let Found::Stored(loaded, serial) = found else { return None };
    let record = loaded.view().record(List::DeadLetterJobs, *serial)?;
    let text = |column| record.cell(column).as_text().map(str::to_owned);
    let job = loaded.snapshot.jobs.get(*serial)?;
    let instance = loaded.snapshot.instances.get(job.instance)?;
    Some(Letter {
        id: text(Column::Id)?,
        instance: text(Column::Instance)?,
        business_key: instance.business_key.clone(),
        definition: instance.definition.clone(),
        definition_name: registry.definition(&instance.definition).map(|it| it.name.clone().unwrap_or(it.key.clone())),
        element: job.element_name.clone().or(job.element.clone()),
        created: job.created.to_string(),
        error: job.failure.as_ref().and_then(|failure| failure.message.clone()),
    })
}

/// Gives a job all of its attempts again.
pub async fn retry(State(gateway): State<Arc<Gateway>>, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    let runtime = &gateway.native.runtime;
    let gone = || EngineError::NotFound(format!("no dead letter has the id '{id}': it may have been retried already"));
    let tree = runtime.locate(&id).await?.ok_or_else(|| Failure::refusal(gone().into()))?;
    let registry = runtime.refresh().await?;
    // Judged at the revision that is changed, since the same command would fire a timer.
    let retried = runtime.execute_with(tree, None, |tree| {
        let serial = tree.serial_of(&id).ok_or_else(gone)?;
        let job = tree.jobs.get(serial).filter(|job| job.queue == JobQueue::DeadLetter).ok_or_else(gone)?;
        let definition = tree.instances.get(job.instance).and_then(|it| registry.definition(&it.definition));
        Ok(match definition.is_some_and(|definition| definition.is_flow()) {
            true => Command::Flow(FlowCommand::Revive { job: serial }),
            false => Command::Job(serial, JobCommand::Move),
        })
    });
    retried.await.map_err(Failure::refusal)?;
    tracing::info!(job = id, "the operator retried a dead letter");
    Ok(StatusCode::NO_CONTENT)
}
