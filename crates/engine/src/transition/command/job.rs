//! Running jobs, counting their failures, and moving them between queues.

use crate::Serial;
use crate::command::JobCommand;
use crate::definition::{EngineEvent, TimerKind};
use crate::expr::Access;
use crate::state::{Job, JobFailure, JobKind, JobQueue};
use crate::time::Timestamp;
use crate::transition::agenda::Step;
use crate::transition::element::Thrower;
use crate::transition::jobs::ATTEMPTS;
use crate::transition::observers::Entity;
use crate::transition::{Result, Transition, failed};

/// Flowable's `asyncFailedJobWaitTime` and `defaultFailedJobWaitTime`.
const RETRY_MILLIS: i64 = 10_000;

impl Transition<'_> {
    pub(super) fn on_job(&mut self, serial: Serial, command: &JobCommand) -> Result<Option<Serial>> {
        let job = self.tree.jobs.get(serial).cloned().ok_or_else(|| self.missing("job", serial))?;
        let is_runnable = matches!(job.queue, JobQueue::Ready | JobQueue::Timer);
        match command {
            JobCommand::Execute if is_runnable => self.run_job(serial, &job)?,
            JobCommand::Failed { message } if is_runnable => self.count_failure(serial, &job, message)?,
            JobCommand::Move if job.queue == JobQueue::Timer => self.move_job(serial, JobQueue::Ready, |_| {})?,
            JobCommand::Move if job.queue == JobQueue::DeadLetter => {
                let is_external = matches!(job.kind, JobKind::External { .. });
                let queue = if is_external { JobQueue::External } else { JobQueue::Ready };
                self.move_job(serial, queue, |row| row.retries = ATTEMPTS)?;
            }
            JobCommand::Reschedule { due } if job.queue == JobQueue::Timer => {
                return self.reschedule(serial, job, due).map(Some);
            }
            JobCommand::Delete => self.remove_job(serial)?,
            _ => self.on_external_job(serial, &job, command)?,
        }
        Ok(None)
    }

    fn run_job(&mut self, serial: Serial, job: &Job) -> Result {
        self.calls.subject = Some(serial);
        self.remove_job(serial)?;
        let execution = job.execution;
        match &job.kind {
            JobKind::Enter => self.plan(execution, Step::Resume),
            JobKind::Leave => self.plan(execution, Step::LeaveNow),
            JobKind::Timer { repeat, end } => self.fire_timer(job, repeat.as_deref(), *end)?,
            JobKind::Event { subscription } => self.deliver(*subscription, &[], false)?,
            JobKind::CompleteCall { instance } if self.is_live(*instance) => {
                self.complete_instance_now(*instance, None)?
            }
            JobKind::CompleteCall { .. } | JobKind::CompleteDeletedCall { .. } => {
                return failed("The called instance that this job would complete has been deleted");
            }
            JobKind::Recount => self.recheck_completion(&self.token(self.parent(execution)?)?)?,
            JobKind::ExternalDone { variables, error_code } => {
                self.set_all(execution, Access::Nearest, variables)?;
                match error_code {
                    Some(code) => self.throw_error(execution, Thrower::Activity, code.as_ref())?,
                    None => self.plan(execution, Step::Trigger),
                }
            }
            JobKind::External { .. } => return failed("Only an external worker can do this job"),
        }
        Ok(())
    }

    /// `JobRetryCmd`.
    fn count_failure(&mut self, serial: Serial, job: &Job, message: &str) -> Result {
        self.counts_failure = true;
        let failure = Some(JobFailure { message: Some(message.to_owned()), details: Some(message.to_owned()) });
        let failed = Job { failure: failure.clone(), ..job.clone() };
        self.announce(EngineEvent::JobExecutionFailure, job.execution, Entity::Job(serial, &failed))?;
        if !matches!(job.kind, JobKind::Event { .. }) {
            self.set_active(job.execution, false)?;
        }
        let (attempts, due) = match (self.retry_cycle(job), &job.kind) {
            (Some((attempts, due)), _) => (if job.failure.is_none() { attempts } else { job.retries }, due),
            (None, JobKind::Timer { .. }) => {
                (job.retries, job.due.unwrap_or(self.context.now).plus_millis(RETRY_MILLIS))
            }
            (None, _) => (job.retries, self.context.now.plus_millis(RETRY_MILLIS)),
        };
        let queue = if attempts > 1 { JobQueue::Timer } else { JobQueue::DeadLetter };
        self.move_job(serial, queue, |row| (row.retries, row.due, row.failure) = (attempts - 1, Some(due), failure))
    }

    /// A service task's own attempts and next date. A cycle that cannot be read must not keep a failure from
    /// being counted, or the job would run for ever; the defaults then apply.
    fn retry_cycle(&mut self, job: &Job) -> Option<(i32, Timestamp)> {
        let token = self.token(job.execution).ok()?;
        let cycle = self.text(job.execution, token.activity.retry_cycle.as_ref()).ok()??;
        self.calendar().retry_cycle(&cycle).ok()
    }

    /// `TimerUtil.rescheduleTimerJob` makes a new job, which does not repeat.
    fn reschedule(&mut self, old: Serial, job: Job, due: &str) -> Result<Serial> {
        let due = Some(self.calendar().first_firing(TimerKind::Date, &due.into(), false)?.due);
        let kind = match job.kind {
            JobKind::Timer { end, .. } => JobKind::Timer { repeat: None, end },
            other => other,
        };
        self.remove_job(old)?;
        self.add_job(Job { kind, due, created: self.context.now, retries: ATTEMPTS, failure: None, ..job })
    }
}
