//! Moves each instance just after a client has written to it, and leaves the idle ones alone.

use std::time::Duration;

use tokio::time::sleep;

use super::Run;
use super::sweep::Purpose;
use crate::Error;
use crate::source::rows::{ExecutionHead, TaskHead};
use crate::source::{Root, Table};

const POLL: Duration = Duration::from_millis(250);

impl Run<'_> {
    /// Runs until it is told to stop.
    pub(super) async fn follow_writes(&mut self) -> Result<(), Error> {
        let runtime = self.engines.runtime;
        runtime.begin_imports().await?;
        runtime.take_written_ids().await?;
        tracing::info!("moving each instance that a client writes to, until interrupted");
        while !self.observer.wants_to_stop() {
            sleep(POLL).await;
            let mut roots = std::mem::take(&mut self.put_off);
            for head in self.roots_of(runtime.take_written_ids().await?).await? {
                let definition = head.definition.unwrap_or_default();
                if !self.gate.knows(&definition) {
                    self.gate.read_definitions(self.source).await?;
                }
                if self.gate.selects(&definition) {
                    roots.extend(self.meet(Root::Instance(head.id), &definition, Purpose::Move));
                }
            }
            self.take(&roots, false).await?;
        }
        Ok(())
    }

    /// The running roots behind ids of instances, executions and tasks. A write may have completed its task.
    async fn roots_of(&self, mut ids: Vec<String>) -> Result<Vec<ExecutionHead>, Error> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut tasks: Vec<TaskHead> = self.source.by_ids(Table::Tasks, &ids).await?;
        tasks.extend(self.source.by_ids(Table::PastTasks, &ids).await?);
        ids.extend(tasks.into_iter().filter_map(|task| task.instance));
        let executions: Vec<ExecutionHead> = self.source.by_ids(Table::Executions, &ids).await?;
        let roots: Vec<_> = executions.into_iter().filter_map(|execution| execution.root).collect();
        Ok(self.source.by_ids(Table::Executions, &roots).await?)
    }
}
