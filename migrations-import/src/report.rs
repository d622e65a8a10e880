//! What a run did, or would do.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

/// What stands in place of a definition for a task that belongs to no process.
pub const NO_DEFINITION: &str = "(stand-alone tasks)";

/// Counts are of call trees: a root instance with all that it called, or a stand-alone task with its sub-tasks.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub dry_run: bool,
    /// How many trees the run had before it when it began, if that is known.
    #[serde(skip)]
    pub expected: Option<u64>,
    pub moved: u64,
    /// Moved by an earlier run.
    pub already_moved: u64,
    /// What moved, by the id of the root's definition.
    pub definitions: BTreeMap<String, u64>,
    pub left: Vec<Finding>,
    /// Originals that were changed behind the gateway's back after they were imported.
    pub changed_originals: Vec<Finding>,
    /// Trees that moved, with something that the operator should know.
    pub warnings: Vec<Finding>,
    /// In an import, the longest that a batch was held.
    pub longest_pause_millis: u128,
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub backup: Option<PathBuf>,
    /// In a dry run, every statement that a real one runs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sql: Vec<String>,
    /// In a dry run, the indexes that would shorten the pause on a large database.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub suggested_indexes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// The root instance or task.
    pub id: String,
    pub definition: String,
    pub reason: String,
}

impl Report {
    pub fn has_findings(&self) -> bool {
        self.interrupted || !self.left.is_empty() || !self.changed_originals.is_empty()
    }

    pub(crate) fn count(&mut self, definition: &str) {
        self.moved += 1;
        *self.definitions.entry(definition.to_owned()).or_default() += 1;
    }
}

impl Finding {
    pub(crate) fn new(id: &str, definition: &str, reason: impl ToString) -> Self {
        Self { id: id.to_owned(), definition: definition.to_owned(), reason: reason.to_string() }
    }
}

/// How whoever started a run follows it.
pub trait Observer {
    /// Called after each batch.
    fn progress(&self, report: &Report);

    /// Whether the run should end after the batch under way.
    fn wants_to_stop(&self) -> bool;
}
