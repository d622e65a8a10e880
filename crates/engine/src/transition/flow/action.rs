//! The life of an action's job.
//!
//! | From | Command | To |
//! |---|---|---|
//! | waiting | `Take` | leased |
//! | any | `Succeed` | gone; the token moves on |
//! | leased | `Fail`, with attempts left | waiting, after the next wait |
//! | leased | `Fail`, with none | gone, and the token compensates or moves on; or else a dead letter |
//! | dead letter | `Revive` | waiting |

use crate::definition::{Action, Fallback, NodeIndex, NodeKind, Work};
use crate::expr::{Access, Expression};
use crate::flow::{ALERT_TOPIC, DEFAULT_BACKOFF, FAILURE, Note, Severity};
use crate::state::{Job, JobFailure, JobKey, JobKind, JobLock, JobQueue, TaskKey};
use crate::time::Timestamp;
use crate::transition::token::Token;
use crate::transition::{Result, Transition, failed, serials};
use crate::value::{Map, Order, Value};
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub fn begin_action(&mut self, token: &Token, action: &Action) -> Result {
        match &action.work {
            Work::Reassign(assignee) => self.reassign(token, assignee),
            work => self.enqueue(token, work.topic(), &action.waits),
        }
    }

    fn enqueue(&mut self, token: &Token, topic: Name, waits: &[u32]) -> Result {
        let job = self.new_job(token, JobKind::External { topic })?;
        self.add_job(Job { retries: attempts(waits), ..job }).map(drop)
    }

    /// The token comes from a timer on a manual step, whose own token is its sibling.
    fn reassign(&mut self, token: &Token, assignee: &Expression) -> Result {
        let timer = &token.model[token.model[token.incoming[0]].source];
        let NodeKind::Boundary(timer) = &timer.kind else { return failed("Only a timeout can reassign a step") };
        let (step, assignee) = (&token.model[timer.attached_to].id, self.required_text(token.execution, assignee)?);
        let waiting =
            self.children(self.parent(token.execution)?).filter(|(_, row)| row.element.as_ref() == Some(step));
        for task in serials(waiting.flat_map(|(execution, _)| self.tree.tasks.find(TaskKey::Execution(execution)))) {
            self.assign(task, Some(assignee.clone()))?;
        }
        self.add_to_trail(Note::Reassigned { step: step.clone(), assignee })?;
        self.leave(token)
    }

    pub(super) fn take_action(&mut self, serial: Serial, worker: &Name, until: Timestamp) -> Result {
        let job = self.action_job(serial)?;
        let is_others = |lock: &JobLock| lock.until > self.context.now && lock.owner.as_ref() != Some(worker);
        if job.queue != JobQueue::External || job.lock.as_ref().is_some_and(is_others) {
            return Err(Error::Conflict(format!("The job '{}' is not waiting", self.public_id(serial))));
        }
        self.tree.jobs.update(serial, |row| row.lock = Some(JobLock { owner: Some(worker.clone()), until }));
        self.outcome.variables = self.visible_variables(job.execution);
        Ok(())
    }

    pub(super) fn finish_action(&mut self, serial: Serial, variables: &[(Name, Value)], next: Option<&Name>) -> Result {
        let job = self.action_job(serial)?;
        if is_alert(&job) {
            self.tree.jobs.remove(serial);
            return Ok(());
        }
        self.require_active(job.execution, "complete")?;
        let token = self.token(job.execution)?;
        self.set_all(job.execution, Access::Nearest, variables)?;
        let exit = self.choose_exit(&token, next)?;
        self.drop_jobs(job.execution, |_| true);
        self.add_to_trail(Note::Completed { step: token.id.clone(), next_step: token.model.next_step(exit).clone() })?;
        self.leave_by(&token, exit)
    }

    pub(super) fn fail_action(
        &mut self,
        serial: Serial,
        worker: &Name,
        message: &str,
        severity: Severity,
        alerts: bool,
    ) -> Result {
        let job = self.action_job(serial)?;
        if job.lock.as_ref().and_then(|lock| lock.owner.as_ref()) != Some(worker) {
            return Err(Error::Conflict(format!("The lease on the job '{}' was lost", self.public_id(serial))));
        }
        let token = self.token(job.execution)?;
        let action = action_of(&token)?;
        let waits = if is_alert(&job) { &DEFAULT_BACKOFF[..] } else { &action.waits };
        if !is_alert(&job) {
            self.add_to_trail(Note::AttemptFailed { step: token.id.clone(), error: message.into() })?;
        }
        let failure = JobFailure { message: Some(message.into()), details: None };
        self.tree.jobs.update(serial, |row| row.failure = Some(failure));

        let left = usize::try_from(job.retries - 1).unwrap_or(0);
        if severity == Severity::Passing && left > 0 {
            let wait = waits.get(waits.len().saturating_sub(left)).copied().unwrap_or(0);
            let lock = JobLock { owner: None, until: self.context.now.plus_millis(wait.into()) };
            self.tree.jobs.update(serial, |row| (row.retries, row.lock) = (row.retries - 1, Some(lock)));
            return Ok(());
        }
        match action.fallback {
            _ if is_alert(&job) => drop(self.tree.jobs.remove(serial)),
            Fallback::Skip | Fallback::Compensate if severity != Severity::Stuck => self.fall_back(&token, message)?,
            _ => self.bury(serial, &token, alerts)?,
        }
        Ok(())
    }

    fn fall_back(&mut self, token: &Token, message: &str) -> Result {
        let step = token.id.clone();
        let failure =
            Map::new(Order::Inserted, vec![("step".into(), step.clone().into()), ("message".into(), message.into())]);
        self.set(token.execution, Access::Nearest, &FAILURE.into(), failure.into())?;
        self.drop_jobs(token.execution, |_| true);
        let compensation = token.model.failure_exit(token.index);
        let exit = compensation.map_or_else(|| self.choose_exit(token, None), Ok)?;
        let next_step = token.model.next_step(exit).clone();
        self.add_to_trail(match compensation {
            Some(_) => Note::Failed { step, next_step },
            None => Note::Skipped { step, next_step },
        })?;
        self.leave_by(token, exit)
    }

    /// The alert is a job of the same commit, so that no crash loses it.
    fn bury(&mut self, job: Serial, token: &Token, alerts: bool) -> Result {
        let now = self.context.now;
        self.move_job(job, JobQueue::DeadLetter, |row| (row.retries, row.due) = (0, Some(now)))?;
        self.add_to_trail(Note::DeadLettered { step: token.id.clone() })?;
        if alerts { self.enqueue(token, ALERT_TOPIC.into(), &DEFAULT_BACKOFF) } else { Ok(()) }
    }

    pub(super) fn revive_action(&mut self, serial: Serial) -> Result {
        let job = self.tree.jobs.get(serial).filter(|job| job.queue == JobQueue::DeadLetter);
        let execution = job.ok_or_else(|| self.missing("dead letter", serial))?.execution;
        self.require_active(execution, "retry a step of")?;
        let token = self.token(execution)?;
        let (queue, retries) = match action_of(&token) {
            Ok(action) => (JobQueue::External, attempts(&action.waits)),
            // A timeout that could not fire.
            Err(_) => (JobQueue::Ready, 1),
        };
        self.move_job(serial, queue, |row| row.retries = retries)?;
        self.drop_jobs(execution, is_alert);
        self.add_to_trail(Note::Retried { step: token.id.clone() })
    }

    pub(super) fn skip_to_action(&mut self, serial: Serial, to: NodeIndex) -> Result {
        let execution = self.action_job(serial)?.execution;
        let token = Token { index: to, ..self.token(execution)? };
        let retries = attempts(&action_of(&token)?.waits);
        self.close_activity(execution, None)?;
        self.move_to(execution, &token.id, true);
        self.tree.jobs.update(serial, |row| (row.element, row.retries) = (Some(token.id.clone()), retries));
        self.start_activity(execution)
    }

    fn action_job(&self, serial: Serial) -> Result<Job> {
        let job = self.tree.jobs.get(serial).filter(|job| matches!(job.kind, JobKind::External { .. }));
        job.cloned().ok_or_else(|| self.missing("job", serial))
    }

    fn drop_jobs(&mut self, execution: Serial, is_meant: fn(&Job) -> bool) {
        for job in serials(self.tree.jobs.find(JobKey::Execution(execution)).filter(|(_, job)| is_meant(job))) {
            self.tree.jobs.remove(job);
        }
    }
}

fn action_of(token: &Token) -> Result<&Action> {
    match &token.kind {
        NodeKind::Action(action) => Ok(action),
        _ => failed(format!("'{}' is not a step that runs by itself", token.id)),
    }
}

fn is_alert(job: &Job) -> bool {
    matches!(&job.kind, JobKind::External { topic } if **topic == *ALERT_TOPIC)
}

fn attempts(waits: &[u32]) -> i32 {
    waits.len() as i32 + 1
}
