//! Making, moving and removing job rows.

use super::observers::Entity;
use super::token::Token;
use super::{Result, Transition};
use crate::Serial;
use crate::definition::EngineEvent;
use crate::state::{Job, JobKind, JobQueue};

/// Flowable's `asyncExecutorNumberOfRetries`, which counts the first attempt too.
pub const ATTEMPTS: i32 = 3;

impl Transition<'_> {
    /// Makes a job for the node where a token stands.
    pub fn schedule(&mut self, token: &Token, kind: JobKind) -> Result {
        let row = self.new_job(token, kind)?;
        self.add_job(row).map(drop)
    }

    pub fn new_job(&mut self, token: &Token, kind: JobKind) -> Result<Job> {
        let follows_model = matches!(kind, JobKind::Enter | JobKind::Leave | JobKind::External { .. });
        Ok(Job {
            instance: self.execution(token.execution)?.instance,
            execution: token.execution,
            element: Some(token.id.clone()),
            element_name: token.name.clone(),
            queue: home_queue(&kind),
            kind,
            created: self.context.now,
            due: None,
            retries: ATTEMPTS,
            exclusive: !(follows_model && token.activity.concurrent),
            category: self.text(token.execution, token.activity.job_category.as_ref())?,
            failure: None,
            lock: None,
            correlation: None,
        })
    }

    pub fn add_job(&mut self, row: Job) -> Result<Serial> {
        let serial = self.tree.new_serial()?;
        self.announce(EngineEvent::EntityCreated, row.execution, Entity::Job(serial, &row))?;
        self.tree.jobs.insert(serial, row);
        Ok(serial)
    }

    pub fn remove_job(&mut self, serial: Serial) -> Result {
        let Some(row) = self.tree.jobs.remove(serial) else { return Ok(()) };
        self.announce(EngineEvent::EntityDeleted, row.execution, Entity::Job(serial, &row))
    }

    /// Flowable moves a job by making a row in another table, without the lock, and deleting the old one.
    pub fn move_job(&mut self, serial: Serial, queue: JobQueue, change: impl FnOnce(&mut Job)) -> Result {
        let old = self.tree.jobs.get(serial).cloned().ok_or_else(|| self.missing("job", serial))?;
        let mut new = Job { queue, lock: None, ..old.clone() };
        change(&mut new);
        self.announce(EngineEvent::EntityCreated, new.execution, Entity::Job(serial, &new))?;
        self.tree.jobs.insert(serial, new);
        self.announce(EngineEvent::EntityDeleted, old.execution, Entity::Job(serial, &old))
    }
}

/// Where a job waits when it is new, and when its instance is activated.
pub fn home_queue(kind: &JobKind) -> JobQueue {
    match kind {
        JobKind::Timer { .. } => JobQueue::Timer,
        JobKind::External { .. } => JobQueue::External,
        _ => JobQueue::Ready,
    }
}
