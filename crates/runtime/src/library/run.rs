//! Drives one run: gives each job that is due a task, until the engine says that the flow has ended.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use flowshift_engine::state::JobQueue;
use flowshift_engine::{Error as EngineError, Name, Serial, TreeId};
use tokio::task::{JoinError, JoinSet};
use tokio::time::sleep;

use super::{Context, Error, Event, Flow, Runner, context};
use crate::flows::{self, Status};
use crate::registry::DefinitionRecord;

/// How often to look at what other processes have done with the run.
const POLL_MILLIS: i64 = 250;

pub(super) struct Run<C> {
    pub runner: Runner,
    pub flow: Flow<C>,
    pub id: String,
    pub tree: TreeId,
    pub worker: Name,
    /// Set when the flow has ended, after which no branch begins another step.
    pub is_over: AtomicBool,
}

type Tasks = JoinSet<Result<Serial, Error>>;

impl<C: Context> Run<C> {
    pub async fn drive(
        runner: &Runner,
        flow: &Flow<C>,
        definition: &DefinitionRecord,
        stored: flows::Flow,
    ) -> Result<C, Error> {
        let (id, tree, had_ended) = (stored.id.clone(), stored.snapshot.id(), stored.ending.is_some());
        let is_readable = had_ended && stored.definition.key == definition.key;
        if stored.definition.id != definition.id && !is_readable {
            return Err(Error::Changed { id, version: stored.definition.version });
        }
        if had_ended {
            return outcome(&stored);
        }
        drop(stored);
        let (worker, is_over) = (runner.runtime.new_id(), AtomicBool::new(false));
        let run = Arc::new(Self { runner: runner.clone(), flow: flow.clone(), id, tree, worker, is_over });
        let mut tasks = Tasks::new();
        let driven = run.until_ended(&mut tasks).await;
        // A step that is under way is not cut off, since it may be in the middle of a payment.
        run.is_over.store(true, Ordering::Relaxed);
        while tasks.join_next().await.is_some() {}
        driven?;
        let result = runner.runtime.read_flow(tree).await?.map_or(Err(Error::Cancelled), |ended| outcome(&ended));
        flow.tell(&run.id, || Event::End(result.as_ref()));
        result
    }

    async fn until_ended(self: &Arc<Self>, tasks: &mut Tasks) -> Result<(), Error> {
        let (runtime, mut busy) = (&self.runner.runtime, HashSet::new());
        loop {
            let (snapshot, now) = (runtime.read(self.tree).await?, runtime.now());
            if snapshot.is_finished() {
                return Ok(());
            }
            let mut pause = POLL_MILLIS;
            for (serial, job) in snapshot.jobs.iter().filter(|(_, job)| job.queue == JobQueue::External) {
                match job.lock.as_ref().map_or(0, |lock| lock.until.millis() - now.millis()) {
                    wait @ 1.. => pause = pause.min(wait),
                    _ if busy.insert(serial) => _ = tasks.spawn(self.clone().work_on(serial)),
                    _ => {}
                }
            }
            drop(snapshot);
            let mut done = tokio::select! {
                Some(done) = tasks.join_next() => Some(done),
                () = sleep(Duration::from_millis(pause.unsigned_abs())) => None,
            };
            while let Some(result) = done.take().or_else(|| tasks.try_join_next()) {
                busy.remove(&result.map_err(interrupted)??);
            }
        }
    }
}

fn outcome<C: Context>(ended: &flows::Flow) -> Result<C, Error> {
    match (ended.status, context::read(ended.variables())) {
        (Status::Completed, (context, _)) => context,
        (Status::Rejected, (_, Some(failure))) => Err(failure.into()),
        _ => Err(Error::Cancelled),
    }
}

fn interrupted(error: JoinError) -> Error {
    crate::Error::from(EngineError::Failed(format!("A step was interrupted: {error}"))).into()
}
