//! The ids by which clients reach a tree, and the native id that the tree gets.

use std::collections::HashSet;
use std::sync::Arc;

use flowshift_engine::Serial;
use flowshift_engine::time::Timestamp;
use flowshift_runtime::{Runtime, Snapshot};

use crate::Error;
use crate::note::Note;
use crate::source::TreeRows;
use crate::source::rows::Variable;

/// The ids that a write can name. The gateway must know them all before the tree counts as held.
pub fn writable(rows: &TreeRows) -> Vec<&str> {
    let instances = rows.executions.iter().map(|row| &row.id).chain(rows.past_instances.iter().map(|row| &row.id));
    let tasks = rows.tasks.iter().chain(&rows.past_tasks).map(|row| &row.id);
    instances.chain(tasks).chain(rows.all_jobs().map(|row| &row.id)).map(|id| &**id).collect()
}

/// The other ids that a path or a filter can name. The runtime files the remaining variables when the tree first changes.
pub fn readable(rows: &TreeRows) -> Vec<&str> {
    let variables = rows.variables.iter().chain(&rows.past_variables).filter(|row| may_have_data(row));
    let variables = variables.map(|row| &row.id);
    let details = rows.details.iter().filter(|row| row.bytes.is_some()).map(|row| &row.id);
    let executions = rows.activities.iter().chain(&rows.past_activities).map(|row| &row.execution);
    let executions = executions.filter(|id| rows.executions.binary_search_by(|row| row.id.cmp(id)).is_err());
    let subscriptions = rows.subscriptions.iter().map(|row| &row.id);
    let mut ids: Vec<_> = variables.chain(details).chain(executions).chain(subscriptions).map(|id| &**id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// REST serves a variable by its id only if it cannot show the value.
fn may_have_data(variable: &Variable) -> bool {
    let kind = variable.kind.as_deref().unwrap_or("null");
    !matches!(kind, "null" | "string" | "boolean" | "short" | "integer" | "long" | "double" | "date" | "bigdecimal")
}

/// Whether `rows` have no writable id that `filed` lacked.
pub fn are_known(rows: &TreeRows, filed: &TreeRows) -> bool {
    let filed: HashSet<_> = writable(filed).into_iter().collect();
    writable(rows).iter().all(|id| filed.contains(id))
}

/// The native tree for a root, as it stands. It is the same on every attempt, whatever the time zone.
pub async fn place(runtime: &Runtime, rows: &TreeRows) -> Result<Arc<Snapshot>, Error> {
    let root = rows.root.id();
    let (tenant, started) = rows.origin();
    let started = Timestamp::from_millis(started.map_or(0, |wall| wall.as_utc_millis()));
    let mut name = root.to_string();
    loop {
        let place = runtime.read(runtime.imported_tree_id(tenant, started, &name).await?).await?;
        let is_ours =
            Note::of(&place)?.original.as_ref() == Some(&rows.root) || place.serial_of(root) == Some(Serial::ROOT);
        if !place.exists() || is_ours {
            return Ok(place);
        }
        // Another root began in the same millisecond and has the same 32-bit hash.
        name.push('+');
    }
}
