//! Finds instances on both engines.

mod reader;
mod view;

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use flowshift_engine::Name;
use flowshift_flowable::upstream::escape;
use flowshift_runtime::{Owner, Runtime};
use serde::{Deserialize, Serialize};

use self::reader::Reader;
pub use self::view::get;
use super::Failure;
use crate::gateway::Gateway;

/// The most that a search takes from each list.
const FOUND: usize = 25;

const RUNNING: &str = "/runtime/process-instances";
const FINISHED: &str = "/history/historic-process-instances?finished=true";

/// With neither, the newest running instances are meant.
#[derive(Deserialize)]
pub struct Search {
    /// An id or a business key.
    #[serde(default)]
    text: String,
    /// The id of a definition, whose running instances are meant.
    definition: Option<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    instances: Vec<Instance>,
    has_more: bool,
    /// Why an engine's instances are missing.
    errors: Vec<String>,
}

/// A row of either list, under Flowable's names.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Instance {
    id: Name,
    business_key: Option<Name>,
    process_definition_id: Name,
    process_definition_name: Option<Name>,
    super_process_instance_id: Option<Name>,
    tenant_id: Option<Name>,
    start_user_id: Option<Name>,
    start_time: Option<String>,
    end_time: Option<String>,
    delete_reason: Option<String>,
    #[serde(default)]
    suspended: bool,
    #[serde(skip_deserializing)]
    engine: &'static str,
}

pub async fn search(State(gateway): State<Arc<Gateway>>, Query(search): Query<Search>) -> Result<Json<Found>, Failure> {
    let (runtime, text) = (&gateway.native.runtime, search.text.trim());
    let mut found = Found::default();
    let id = current_id(runtime, text).await?;
    for reader in Reader::all(&gateway) {
        let lists = match (&search.definition, text) {
            (Some(definition), "") => {
                // The native index has no other order, and most of its ids are in order of time.
                let sort = if matches!(reader, Reader::Native(_)) { "id" } else { "startTime" };
                vec![format!("{RUNNING}?processDefinitionId={}&sort={sort}", escape(definition))]
            }
            (None, "") => vec![format!("{RUNNING}?sort=startTime")],
            (_, key) => {
                let by_key = format!("businessKey={}&sort=startTime", escape(key));
                [lists_by_id(&id), [format!("{RUNNING}?{by_key}"), format!("{FINISHED}&{by_key}")]].concat()
            }
        };
        if let Err(Failure(_, error)) = found.add(runtime, &reader, &lists).await {
            found.errors.push(error);
        }
    }
    Ok(Json(found))
}

impl Found {
    async fn add(&mut self, runtime: &Runtime, reader: &Reader<'_>, lists: &[String]) -> Result<(), Failure> {
        for list in lists {
            let page = reader.page::<Instance>(&format!("{list}&order=desc&size={FOUND}")).await?;
            self.has_more |= page.total > FOUND as u64;
            for row in page.data {
                let is_original = matches!(reader, Reader::Flowable(_)) && has_left_flowable(runtime, &row.id).await?;
                if !is_original && self.instances.iter().all(|known| known.id != row.id) {
                    self.instances.push(Instance { engine: reader.name(), ..row });
                }
            }
        }
        Ok(())
    }
}

fn lists_by_id(id: &str) -> [String; 2] {
    [format!("{RUNNING}?id={}", escape(id)), format!("{FINISHED}&processInstanceId={}", escape(id))]
}

async fn owner(runtime: &Runtime, id: &str) -> Result<Option<Owner>, Failure> {
    let Some(tree) = runtime.locate(id).await? else { return Ok(None) };
    Ok(Some(runtime.read(tree).await?).filter(|tree| tree.exists()).map(|tree| tree.owner.clone()))
}

async fn has_left_flowable(runtime: &Runtime, id: &str) -> Result<bool, Failure> {
    Ok(matches!(owner(runtime, id).await?, Some(Owner::Native | Owner::Returning { .. })))
}

/// A rollback gives an instance a new id, and clients may still hold the old one.
async fn current_id(runtime: &Runtime, id: &str) -> Result<String, Failure> {
    let Some(Owner::Returned { ids }) = owner(runtime, id).await? else { return Ok(id.to_owned()) };
    Ok(ids.iter().find(|(old, _)| **old == *id).map_or(id, |(_, new)| new).to_owned())
}
