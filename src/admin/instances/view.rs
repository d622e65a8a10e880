//! One instance: its tokens, variables and trail, and the diagram that shows them.

use std::collections::HashSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use flowshift_engine::Name;
use flowshift_flowable::diagram::{Mark, Marks};
use flowshift_flowable::upstream::{Page, escape};
use http::StatusCode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Found, Instance, Reader, current_id, lists_by_id};
use crate::admin::{Failure, definitions};
use crate::gateway::Gateway;

/// The most rows of each kind that are shown.
const ROWS: u64 = 1000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    #[serde(flatten)]
    instance: Instance,
    diagram: Option<String>,
    tokens: Vec<Token>,
    tasks: Vec<Task>,
    variables: Vec<Variable>,
    trail: Vec<Visit>,
    /// The lists that have more rows than are shown.
    cut_short: Vec<&'static str>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Token {
    id: Name,
    parent_id: Option<Name>,
    activity_id: Option<Name>,
    #[serde(skip_deserializing)]
    name: Option<Name>,
    #[serde(skip_deserializing)]
    kind: Option<&'static str>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    execution_id: Option<Name>,
    name: Option<Name>,
    assignee: Option<Name>,
    create_time: Option<String>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Variable {
    execution_id: Option<Name>,
    task_id: Option<Name>,
    variable: Named,
}

#[derive(Deserialize, Serialize)]
struct Named {
    name: Name,
    r#type: Option<Name>,
    /// Sent as JSON text, so that no browser reads a number through a float.
    #[serde(serialize_with = "as_text")]
    value: Option<Box<RawValue>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Visit {
    activity_id: Name,
    activity_name: Option<Name>,
    activity_type: Name,
    assignee: Option<Name>,
    called_process_instance_id: Option<Name>,
    start_time: String,
    end_time: Option<String>,
}

fn as_text<S: serde::Serializer>(json: &Option<Box<RawValue>>, serializer: S) -> Result<S::Ok, S::Error> {
    json.as_deref().map(RawValue::get).serialize(serializer)
}

pub async fn get(State(gateway): State<Arc<Gateway>>, Path(id): Path<String>) -> Result<Json<View>, Failure> {
    let runtime = &gateway.native.runtime;
    let lists = lists_by_id(&current_id(runtime, &id).await?);
    for reader in Reader::all(&gateway) {
        let mut found = Found::default();
        found.add(runtime, &reader, &lists).await?;
        if let Some(instance) = found.instances.pop() {
            return Ok(Json(view(&gateway, &reader, instance).await?));
        }
    }
    Err(Failure(StatusCode::NOT_FOUND, format!("neither engine has an instance with the id '{id}'")))
}

async fn view(gateway: &Gateway, reader: &Reader<'_>, instance: Instance) -> Result<View, Failure> {
    let area = if instance.end_time.is_none() { "/runtime/" } else { "/history/historic-" };
    let list = |area, name| format!("{area}{name}?processInstanceId={}&size={ROWS}", escape(&instance.id));
    let (tokens, tasks, variables, trail) = tokio::try_join!(
        last_rows::<Token>(reader, list("/runtime/", "executions")),
        last_rows::<Task>(reader, list("/runtime/", "tasks")),
        last_rows::<Variable>(reader, list(area, "variable-instances")),
        last_rows::<Visit>(reader, list(area, "activity-instances")),
    )?;
    let totals = [("tokens", tokens.total), ("variables", variables.total), ("trail", trail.total)];
    let cut_short = totals.into_iter().filter(|(_, total)| *total > ROWS).map(|(list, _)| list).collect();
    let (mut tokens, mut trail) = (standing_somewhere(tokens.data), trail.data);
    if matches!(reader, Reader::Flowable(_)) {
        // Flowable orders visits only to the millisecond.
        let order =
            |it: &Visit| (&*it.activity_type != "startEvent", it.end_time.is_none(), &*it.activity_type == "endEvent");
        trail.sort_by(|a, b| (&a.start_time, order(a), &a.end_time).cmp(&(&b.start_time, order(b), &b.end_time)));
    }

    let mut marks = Marks::default();
    trail.iter().for_each(|visit| marks.add(&visit.activity_id, Mark::Passed));
    tokens.iter().flat_map(|token| &token.activity_id).for_each(|element| marks.add(element, Mark::Active));
    trail.retain(|visit| &*visit.activity_type != "sequenceFlow");
    let (runtime, definition) =
        (&gateway.native.runtime, definitions::named(gateway, &instance.process_definition_id).await?);
    if let Ok(model) = runtime.model(&definition.id).await {
        for token in &mut tokens {
            let Some(element) = token.activity_id.as_ref().and_then(|id| model.definition.find(id)) else { continue };
            token.name = model.definition.name_of(element).cloned();
            token.kind = Some(model.definition.activity_type(element));
        }
    }
    let diagram = definitions::draw(runtime, &definition, &marks).await?;
    Ok(View { instance, diagram, tokens, tasks: tasks.data, variables: variables.data, trail, cut_short })
}

/// The end of a list that is too long, which for a trail is the part that matters.
async fn last_rows<T: DeserializeOwned>(reader: &Reader<'_>, list: String) -> Result<Page<T>, Failure> {
    match reader.page(&list).await? {
        Page { total, .. } if total > ROWS => reader.page(&format!("{list}&start={}", total - ROWS)).await,
        whole => Ok(whole),
    }
}

/// Leaves out the instance's own execution, and the one that only holds the iterations of an activity.
fn standing_somewhere(mut executions: Vec<Token>) -> Vec<Token> {
    let holders: HashSet<_> = executions.iter().map(|it| (it.parent_id.clone(), it.activity_id.clone())).collect();
    executions
        .retain(|it| it.activity_id.is_some() && !holders.contains(&(Some(it.id.clone()), it.activity_id.clone())));
    executions
}
