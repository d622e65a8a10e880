//! Jobs, and what suspending an instance does to them.

use flowshift_engine::state::{Job, JobFailure, JobKind, JobLock, JobQueue};
use flowshift_engine::{Name, Serial, Tree};
use flowshift_shadow::creation_order;

use super::variables::WORKER_RESULT;
use super::{Converter, missing, text, value};
use crate::Obstacle;
use crate::source::rows;

impl<'r> Converter<'r> {
    pub(super) fn jobs(&mut self) -> Result<(), Obstacle> {
        let rows = self.rows;
        for (jobs, queue) in [
            (&rows.jobs, JobQueue::Ready),
            (&rows.timer_jobs, JobQueue::Timer),
            (&rows.external_jobs, JobQueue::External),
            (&rows.suspended_jobs, JobQueue::Suspended),
            (&rows.dead_letter_jobs, JobQueue::DeadLetter),
        ] {
            for row in jobs {
                let job = self.job(row, queue)?;
                self.live.jobs.push((self.serials.of(&row.id), job));
            }
        }
        Ok(())
    }

    fn job(&mut self, row: &'r rows::Job, queue: JobQueue) -> Result<Job, Obstacle> {
        let execution = self.execution(row.execution.as_deref().ok_or_else(|| missing(&row.id, "execution"))?)?;
        let details = row.stack_trace.as_ref().map(|trace| String::from_utf8_lossy(trace.bytes()).into_owned());
        let has_failed = row.exception.is_some() || details.is_some();
        // An external job that failed waits behind a lock with no owner. An executor's lock means nothing here.
        let locked_until = self.time(row.locked_until).filter(|_| queue == JobQueue::External);
        Ok(Job {
            instance: self.serials.of(&execution.instance),
            execution: self.serials.of(&execution.id),
            element: row.element.clone(),
            element_name: row.element_name.clone(),
            kind: self.job_kind(row)?,
            queue,
            created: self.known_time(row.created, &row.id)?,
            due: self.time(row.due),
            retries: row.retries.unwrap_or(0) as i32,
            exclusive: row.exclusive,
            category: row.category.clone(),
            correlation: row.correlation.clone(),
            failure: has_failed.then(|| JobFailure { message: text(&row.exception), details }),
            lock: locked_until.map(|until| JobLock { owner: row.lock_owner.clone(), until }),
        })
    }

    /// Type and handler decide, never the table: a failed job waits among the timers.
    fn job_kind(&mut self, row: &'r rows::Job) -> Result<JobKind, Obstacle> {
        let configuration = row.configuration.as_ref().ok_or_else(|| missing(&row.id, "configuration"));
        Ok(match row.handler.as_deref().unwrap_or_default() {
            "async-continuation" => JobKind::Enter,
            // A longer configuration names a flow that a gateway has chosen, which the engine's job cannot.
            "async-after" if !configuration.clone()?.contains(',') => JobKind::Leave,
            "trigger-timer" => JobKind::Timer { repeat: row.repeat.clone(), end: None },
            "event" => JobKind::Event { subscription: self.serials.of(configuration?) },
            "async-complete-call-actiivty" => match self.execution(configuration?) {
                Ok(called) => JobKind::CompleteCall { instance: self.serials.of(&called.id) },
                Err(_) => JobKind::CompleteDeletedCall { definition: row.definition.clone().unwrap_or_default() },
            },
            "parallel-multi-instance-complete" => JobKind::Recount,
            "external-worker-complete" if row.is_external() => JobKind::External { topic: configuration?.clone() },
            "external-worker-complete" => self.worker_result(row)?,
            other => return Err(Obstacle::Unsupported(format!("a job of the kind '{other}'"))),
        })
    }

    /// As `ExternalWorkerTaskCompleteJobHandler` reads it.
    fn worker_result(&self, job: &rows::Job) -> Result<JobKind, Obstacle> {
        let is_result =
            |row: &&rows::Variable| row.scope_type.as_deref() == Some(WORKER_RESULT) && row.sub_scope == job.execution;
        let mut results: Vec<_> = self.rows.variables.iter().filter(is_result).collect();
        results.sort_by_key(|row| creation_order(&row.id));
        let variables = results.into_iter().map(|row| Ok((row.name.clone(), self.value(row, value::decode)?)));
        let error = job.configuration.as_deref().and_then(|text| text.strip_prefix("error:"));
        Ok(JobKind::ExternalDone {
            variables: variables.collect::<Result<_, Obstacle>>()?,
            error_code: error.map(|code| (!code.is_empty()).then(|| code.into())),
        })
    }
}

/// Takes the import's own suspension of some instances out of a tree.
///
/// Activation would not do: it runs a job that was waiting to be retried at once. So each job gets back the queue,
/// creation time and lock that it has in `before`, the tree as it was just before the fence.
pub fn lift_fence(tree: &mut Tree, fenced: &[Name], before: &Tree) {
    let mut fenced: Vec<Serial> = fenced.iter().filter_map(|id| tree.serial_of(id)).collect();
    fenced.sort_unstable();
    let is_fenced = |instance: Serial| fenced.binary_search(&instance).is_ok();

    for &instance in &fenced {
        tree.instances.update(instance, |row| row.suspended = false);
    }
    let tasks = tree.tasks.iter().filter(|(_, task)| task.instance.is_some_and(is_fenced));
    for serial in tasks.map(|(serial, _)| serial).collect::<Vec<_>>() {
        tree.tasks.update(serial, |task| task.suspended = false);
    }
    let jobs = tree.jobs.iter().filter(|(_, job)| job.queue == JobQueue::Suspended && is_fenced(job.instance));
    for serial in jobs.map(|(serial, _)| serial).collect::<Vec<_>>() {
        let earlier = before.serial_of(tree.public_id(serial).as_str()).and_then(|serial| before.jobs.get(serial));
        tree.jobs.update(serial, |job| match earlier.filter(|earlier| earlier.retries == job.retries) {
            Some(earlier) => {
                (job.queue, job.created, job.lock) = (earlier.queue, earlier.created, earlier.lock.clone())
            }
            None if matches!(job.kind, JobKind::External { .. }) => job.queue = JobQueue::External,
            None if job.due.is_some() => job.queue = JobQueue::Timer,
            None => job.queue = JobQueue::Ready,
        });
    }
}
