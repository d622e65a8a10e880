//! Runs due jobs and delivers thrown signals. Any number of workers can share a store: a job's commit removes it,
//! and one that calls outside holds its tree's lease.

use std::collections::HashSet;
use std::time::Duration;

use flowshift_engine::command::JobCommand;
use flowshift_engine::state::{Broadcast, Job, JobQueue};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, Error as EngineError, RowId, TreeId};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::index::{Selection, Term};
use crate::{Error, Runtime, Signal};

/// How often to look for timers, and for jobs that other replicas committed.
const POLL: Duration = Duration::from_millis(200);
const START_TIMER_POLL: Duration = Duration::from_secs(1);
const TREES_AT_ONCE: usize = 64;
/// A tree that someone else holds is left for a later round.
const PATIENCE: Duration = Duration::from_millis(100);
/// How long a tree whose job could not be run, or even counted as failed, is left alone.
const SETBACK: Duration = Duration::from_secs(1);
/// How long one worker has to deliver a signal before another may.
const SIGNAL_CLAIM: Duration = Duration::from_secs(60);

impl Runtime {
    /// Works until `stop` is cancelled, and then finishes what it has begun.
    pub async fn work(&self, stop: CancellationToken) {
        tokio::join!(self.work_on_jobs(&stop), self.work_on_start_timers(&stop));
    }

    async fn work_on_start_timers(&self, stop: &CancellationToken) {
        while stop.run_until_cancelled(sleep(START_TIMER_POLL)).await.is_some() {
            if let Err(error) = self.fire_due_start_timers().await {
                tracing::debug!(%error, "cannot look for due start timers");
            }
        }
    }

    async fn work_on_jobs(&self, stop: &CancellationToken) {
        let mut busy: HashSet<TreeId> = HashSet::new();
        let mut running = FuturesUnordered::new();
        while !stop.is_cancelled() {
            match self.due_trees(&busy).await {
                Ok(due) => {
                    busy.extend(due.iter().map(|rows| rows[0].tree));
                    running.extend(due.into_iter().map(|rows| self.run_apart(rows)));
                }
                Err(error) => tracing::debug!(%error, "cannot look for due jobs"),
            }
            // Looking costs a read of every partition, so under load it waits until half of the room is free.
            let mut poll = std::pin::pin!(sleep(POLL));
            loop {
                tokio::select! {
                    Some(tree) = running.next() => {
                        busy.remove(&tree);
                        if running.len() == TREES_AT_ONCE / 2 || running.is_empty() {
                            break;
                        }
                    }
                    () = self.shared().work_arrived.notified(), if running.len() < TREES_AT_ONCE / 2 => break,
                    () = &mut poll => break,
                    () = stop.cancelled() => break,
                }
            }
        }
        while running.next().await.is_some() {}
    }

    /// Runs whatever is due until nothing is, for callers who keep the clock themselves.
    pub async fn run_due(&self) -> Result<(), Error> {
        self.fire_due_start_timers().await?;
        while let Some(row) = self.scan(&self.due(), 1).next().await? {
            self.run_row(row).await?;
        }
        Ok(())
    }

    /// Delivers the signals in a tree's outbox now.
    pub async fn flush_outbox(&self, tree: TreeId) -> Result<(), Error> {
        for (serial, _) in self.read(tree).await?.outbox.iter() {
            self.run_row(tree.row(serial)).await?;
        }
        Ok(())
    }

    fn due(&self) -> Selection {
        Selection { until: Some(self.now()), ..Selection::of(Term::Due) }
    }

    /// The oldest due rows of as many other trees as there is room for, tree by tree.
    async fn due_trees(&self, busy: &HashSet<TreeId>) -> Result<Vec<Vec<RowId>>, Error> {
        let mut trees: Vec<Vec<RowId>> = Vec::new();
        let mut scan = self.scan(&self.due(), TREES_AT_ONCE);
        while busy.len() + trees.len() < TREES_AT_ONCE
            && let Some(row) = scan.next().await?
        {
            match trees.iter_mut().find(|rows| rows[0].tree == row.tree) {
                Some(rows) => rows.push(row),
                None if busy.contains(&row.tree) => {}
                None => trees.push(vec![row]),
            }
        }
        Ok(trees)
    }

    /// Runs the rows of one tree in a task of their own, and gives the tree back even if that panics.
    fn run_apart(&self, rows: Vec<RowId>) -> impl Future<Output = TreeId> + use<> {
        let (tree, task) = (rows[0].tree, tokio::spawn(self.clone().run_rows(rows)));
        async move {
            if task.await.is_err() {
                sleep(SETBACK).await;
            }
            tree
        }
    }

    async fn run_rows(self, rows: Vec<RowId>) {
        for row in &rows {
            if let Err(error) = self.run_row(*row).await {
                if error != Error::Busy {
                    tracing::warn!(instance = %row.tree, job = %row, %error, "cannot run a job");
                }
                sleep(SETBACK).await;
                break;
            }
        }
    }

    /// Succeeds once the row is no longer due as it was: run, counted as failed, or taken by someone else.
    async fn run_row(&self, row: RowId) -> Result<(), Error> {
        let mut thrown = None;
        let mut tried = None;
        let now = self.now();
        let result = self.execute_within(PATIENCE, row.tree, None, |tree| {
            thrown = tree.outbox.get(row.serial).cloned();
            tried = tree.jobs.get(row.serial).filter(|job| is_due(job, now)).cloned();
            match tried {
                Some(_) => Ok(Command::Job(row.serial, JobCommand::Execute)),
                None => Err(EngineError::NotFound("The job is no longer due".into())),
            }
        });
        match (result.await, thrown, tried) {
            (Ok(_), ..) | (Err(Error::Engine(_)), None, None) => Ok(()),
            (Err(Error::Engine(_)), Some(signal), _) => self.deliver_thrown(row, &signal).await,
            (Err(Error::Engine(failure)), _, Some(job)) => {
                if self.read(row.tree).await?.jobs.get(row.serial) == Some(&job) {
                    return Err(failure.into());
                }
                let element = job.element.as_deref().unwrap_or_default();
                tracing::warn!(instance = %row.tree, job = %row, element, error = %failure, "a job failed");
                Ok(())
            }
            (Err(error), ..) => Err(error),
        }
    }

    async fn deliver_thrown(&self, row: RowId, thrown: &Broadcast) -> Result<(), Error> {
        if !self.store().claim(&format!("signal:{row}"), SIGNAL_CLAIM).await? {
            return Err(Error::Busy);
        }
        let (signal, user) = (&Signal::from(thrown), thrown.user.as_ref());
        // A receiver's own failure is final. After any other the signal stays in the outbox, to be delivered again.
        let forgive_receivers = |result: Result<(), Error>| match result {
            Err(Error::Engine(error)) => {
                tracing::warn!(instance = %row.tree, signal = &*signal.name, %error, "a receiver of a signal failed");
                Ok(())
            }
            result => result,
        };
        forgive_receivers(self.deliver(signal, Some(row.tree), user).await)?;
        forgive_receivers(self.start_by_signal(signal, Some((row, thrown.thrown)), user).await)?;
        self.execute(row.tree, Command::Delivered(row.serial), None).await.map(drop)
    }
}

fn is_due(job: &Job, now: Timestamp) -> bool {
    match job.queue {
        JobQueue::Ready => true,
        JobQueue::Timer => job.due.is_none_or(|due| due <= now),
        _ => false,
    }
}
