//! Making jobs.

use super::token::Token;
use super::{Result, Transition};
use crate::Serial;
use crate::state::{Job, JobKind, JobQueue};

/// Flowable's `asyncExecutorNumberOfRetries`, which counts the first attempt too.
pub const ATTEMPTS: i32 = 3;

impl Transition<'_> {
    /// Makes a job for the node where a token stands.
    pub fn schedule(&mut self, token: &Token, kind: JobKind) -> Result<Serial> {
        let follows_model = matches!(kind, JobKind::Enter | JobKind::Leave | JobKind::External { .. });
        let row = Job {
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
            category: None,
            failure: None,
            lock: None,
        };
        let serial = self.tree.new_serial()?;
        self.tree.jobs.insert(serial, row);
        Ok(serial)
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
