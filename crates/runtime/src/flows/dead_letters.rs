//! The steps that have run out of attempts, and wait for an operator.

use flowshift_engine::flow::FlowCommand;
use flowshift_engine::state::{Job, JobQueue};
use flowshift_engine::{Command, Name, RowId, Serial};
use serde::Serialize;

use super::Flow;
use crate::query::{Found, List, Query};
use crate::{Error, Runtime};

/// Also the body of an alert.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeadLetter {
    /// The `Idempotency-Key` of its callback.
    pub id: String,
    pub flow_id: String,
    pub tenant: Name,
    pub template: Name,
    pub version: u32,
    pub step: Name,
    pub error: String,
    pub since: String,
}

impl Flow {
    pub fn dead_letters(&self) -> impl Iterator<Item = DeadLetter> {
        let dead = self.snapshot.jobs.iter().filter(|(_, job)| job.queue == JobQueue::DeadLetter);
        dead.map(|(serial, job)| self.dead_letter(serial, job))
    }

    pub(crate) fn dead_letter(&self, serial: Serial, job: &Job) -> DeadLetter {
        DeadLetter {
            id: self.snapshot.id().row(serial).to_string(),
            flow_id: self.id.clone(),
            tenant: self.instance.tenant.clone(),
            template: self.definition.key.clone(),
            version: self.definition.version,
            step: job.element.clone().unwrap_or_default(),
            error: job.failure.as_ref().and_then(|failure| failure.message.clone()).unwrap_or_default(),
            since: job.due.unwrap_or(job.created).to_string(),
        }
    }
}

impl Runtime {
    /// Oldest first.
    pub async fn dead_letters(&self) -> Result<Vec<DeadLetter>, Error> {
        let mut letters = Vec::new();
        for found in self.query(&Query::all(List::DeadLetterJobs, Vec::new())).await?.rows {
            if let Found::Stored(loaded, serial) = found
                && let Some(job) = loaded.snapshot.jobs.get(serial)
                && let Some(flow) = self.flow_of(loaded.snapshot.clone(), Vec::new()).await?
            {
                letters.push(flow.dead_letter(serial, job));
            }
        }
        letters.sort_by(|a, b| a.since.cmp(&b.since));
        Ok(letters)
    }

    /// Gives the step all of its attempts again, under the same idempotency key.
    pub async fn retry_dead_letter(&self, letter: RowId, user: Option<&Name>) -> Result<(), Error> {
        self.execute(letter.tree, Command::Flow(FlowCommand::Revive { job: letter.serial }), user).await.map(drop)
    }
}
