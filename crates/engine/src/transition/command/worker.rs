//! What external workers do with their jobs. A result is only noted here: a job of the engine's own applies it.

use crate::command::{JobCommand, Variables};
use crate::definition::NodeKind;
use crate::state::{Job, JobFailure, JobKey, JobKind, JobLock, JobQueue};
use crate::time::Timestamp;
use crate::transition::jobs::ATTEMPTS;
use crate::transition::{Result, Transition};
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub(super) fn on_external_job(&mut self, serial: Serial, job: &Job, command: &JobCommand) -> Result {
        let held_by = |worker: &Name| match job.lock.as_ref().and_then(|lock| lock.owner.as_ref()) {
            Some(owner) if owner == worker => Ok(()),
            _ => Err(Error::Forbidden(format!("{worker} does not hold a lock on the requested job"))),
        };
        match command {
            _ if job.queue != JobQueue::External => return Err(self.missing("job", serial)),
            JobCommand::Acquire { worker, until } => self.acquire(serial, job, worker, *until)?,
            JobCommand::Release { worker } => {
                held_by(worker)?;
                self.tree.jobs.update(serial, |row| row.lock = None);
            }
            JobCommand::Complete { worker, variables } => {
                held_by(worker)?;
                self.note_result(serial, &self.worker_outputs(job.execution, variables)?, None)?;
            }
            JobCommand::BpmnError { worker, code, variables } => {
                held_by(worker)?;
                self.note_result(serial, variables, Some(code.clone().filter(|code| !code.is_empty())))?;
            }
            JobCommand::Fail { worker, message, details, retries, wait_millis } => {
                held_by(worker)?;
                let failure = JobFailure { message: message.clone(), details: details.clone() };
                self.tree.jobs.update(serial, |row| row.failure = Some(failure));
                self.retry_later(serial, job, *retries, *wait_millis)?;
            }
            _ => return Err(self.missing("job", serial)),
        }
        Ok(())
    }

    /// While a worker holds an exclusive job, nobody gets another exclusive job of that instance.
    fn acquire(&mut self, serial: Serial, job: &Job, worker: &Name, until: Timestamp) -> Result {
        let is_locked = |job: &Job| job.lock.as_ref().is_some_and(|lock| lock.until > self.context.now);
        if is_locked(job)
            || job.exclusive && self.tree.jobs.find(JobKey::Held(job.instance)).any(|(_, job)| is_locked(job))
        {
            return Err(Error::Conflict(format!("The job '{}' is locked", self.public_id(serial))));
        }
        self.tree.jobs.update(serial, |row| row.lock = Some(JobLock { owner: Some(worker.clone()), until }));
        self.outcome.variables = self.worker_inputs(job.execution)?;
        Ok(())
    }

    fn worker_inputs(&mut self, execution: Serial) -> Result<Variables> {
        let token = self.token(execution)?;
        match &token.kind {
            NodeKind::ExternalTask(task) if let Some(inputs) = &task.inputs => {
                inputs.iter().map(|input| Ok((input.target.clone(), self.mapped(execution, input)?))).collect()
            }
            _ => Ok(self.visible_variables(execution)),
        }
    }

    fn worker_outputs(&self, execution: Serial, given: &Variables) -> Result<Variables> {
        let value = |source: &Name| given.iter().rfind(|(name, _)| name == source).map(|(_, value)| value.clone());
        Ok(match &self.token(execution)?.kind {
            NodeKind::ExternalTask(task) if !task.outputs.is_empty() => task
                .outputs
                .iter()
                .map(|(source, target)| (target.clone(), value(source).unwrap_or_default()))
                .collect(),
            _ => given.clone(),
        })
    }

    fn note_result(&mut self, serial: Serial, variables: &Variables, error_code: Option<Option<Name>>) -> Result {
        let kind = JobKind::ExternalDone { variables: variables.clone(), error_code };
        self.move_job(serial, JobQueue::Ready, |row| (row.kind, row.retries) = (kind, ATTEMPTS))
    }

    /// `ExternalWorkerJobFailCmd`.
    fn retry_later(&mut self, serial: Serial, job: &Job, retries: Option<i32>, wait_millis: Option<i64>) -> Result {
        let retries = retries.filter(|retries| *retries >= 0).unwrap_or(job.retries - 1);
        if retries <= 0 {
            return self.move_job(serial, JobQueue::DeadLetter, |row| row.retries = 0);
        }
        let lock = wait_millis.map(|wait| JobLock { owner: None, until: self.context.now.plus_millis(wait) });
        self.tree.jobs.update(serial, |row| (row.retries, row.lock) = (retries, lock));
        Ok(())
    }
}
