//! One function for each operation.

use flowshift_engine::Error as EngineError;
use flowshift_engine::state::Party;
use flowshift_runtime::flows::{FlowStart, Inbox};
use flowshift_runtime::registry::Origin;
use http::StatusCode;
use serde::Serialize;
use serde_json::json;

use super::Answer;
use super::render::{self, Progress, State};
use super::request::{Request, bad, missing};

const DEFAULT_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

pub async fn define(request: &Request<'_>) -> Answer {
    request.require_service()?;
    let Request { runtime, tenant, body, .. } = request;
    let defined = runtime.define_flow(tenant, body.clone(), Origin::Api, request.percent()?).await?;
    let warnings: Vec<_> = defined.warnings.iter().map(ToString::to_string).collect();
    let body = json!({"id": defined.definition.key, "version": defined.definition.version, "warnings": warnings});
    created_if(defined.is_new, &body)
}

pub async fn definitions(request: &Request<'_>) -> Answer {
    let (registry, tenant) = (request.runtime.refresh().await?, &request.tenant);
    let versions: Vec<_> = registry.flows().filter(|version| version.tenant == *tenant).collect();
    let templates = versions.chunk_by(|a, b| a.key == b.key).filter_map(|versions| versions.last()).map(|latest| {
        let split = registry.flow_split(&latest.key, tenant);
        json!({"id": latest.key, "name": latest.name, "version": latest.version, "split": split})
    });
    ok(&json!({"definitions": templates.collect::<Vec<_>>()}))
}

pub async fn definition(request: &Request<'_>) -> Answer {
    let (key, wanted) = (request.required("template")?, request.number::<u32>("version")?);
    let registry = request.runtime.refresh().await?;
    let found = registry.flow_versions(&key, &request.tenant).rfind(|it| wanted.is_none_or(|n| n == it.version));
    let found = found.ok_or_else(|| EngineError::NotFound(format!("There is no such version of the flow '{key}'")))?;
    Ok((StatusCode::OK, request.runtime.flow_source(found).await?))
}

pub async fn split(request: &Request<'_>) -> Answer {
    request.require_service()?;
    let (key, otherwise) = (request.required("template")?, request.number("otherwise")?);
    let Some(version) = request.number("version")? else { return missing("version") };
    let Some(percent) = request.percent()? else { return missing("percent") };
    ok(&request.runtime.split_flow(&request.tenant, &key, version, percent, otherwise).await?)
}

pub async fn start(request: &Request<'_>) -> Answer {
    let (template, version) = (request.required("template")?, request.number("version")?);
    let start = FlowStart { tenant: request.tenant.clone(), template, version, input: request.input()? };
    ok(&Progress::of(&request.runtime.start_flow(start, &request.actor.name).await?))
}

pub async fn complete(request: &Request<'_>) -> Answer {
    let (step, input) = (request.required("step")?, request.input()?);
    let flow = if input.idempotency_key.is_some() { request.flow().await? } else { request.running_flow().await? };
    ok(&Progress::of(&request.runtime.complete_step(flow, &step, request.actor, input).await?))
}

pub async fn claim(request: &Request<'_>) -> Answer {
    let (step, assignee) = (request.required("step")?, request.text("assignee").unwrap_or(request.actor.name.clone()));
    if assignee.is_empty() {
        return bad("assignee must not be empty");
    }
    let flow = request.running_flow().await?;
    ok(&Progress::of(&request.runtime.claim_step(flow, &step, request.actor, &assignee).await?))
}

pub async fn cancel(request: &Request<'_>) -> Answer {
    let flow = request.flow().await?;
    ok(&Progress::of(&request.runtime.cancel_flow(flow, request.actor, request.text("reason")).await?))
}

pub async fn state(request: &Request<'_>) -> Answer {
    ok(&State::of(&request.flow().await?))
}

pub async fn tasks(request: &Request<'_>) -> Answer {
    let (start, size) = (request.number("start")?.unwrap_or(0), request.number("size")?.unwrap_or(DEFAULT_PAGE));
    if size > LARGEST_PAGE {
        return bad(format!("size may be at most {LARGEST_PAGE}"));
    }
    let inbox = match (request.text("assignee"), request.text("candidateGroup")) {
        (None, None) => request.actor.inbox(),
        (assignee, group) => Inbox {
            assignees: assignee.into_iter().collect(),
            candidates: group.map(Party::Group).into_iter().collect(),
        },
    };
    let mut found = request.runtime.flow_tasks(&request.tenant, inbox, start, size + 1).await?;
    let has_more = found.len() > size;
    found.truncate(size);
    let tasks: Vec<_> = found.iter().filter_map(|(flow, task)| render::listed_task(flow, *task)).collect();
    ok(&json!({"tasks": tasks, "hasMore": has_more}))
}

fn ok(body: &impl Serialize) -> Answer {
    created_if(false, body)
}

fn created_if(is_new: bool, body: &impl Serialize) -> Answer {
    let body = serde_json::to_vec(body).map_err(|error| EngineError::Failed(error.to_string()))?;
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, body.into()))
}
