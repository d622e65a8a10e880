//! Suspending, activating, renaming and deleting an instance.

use crate::command::InstanceCommand;
use crate::state::{Job, JobKey, JobKind, JobQueue, TaskKey};
use crate::transition::jobs::home_queue;
use crate::transition::token::Reach;
use crate::transition::{Result, Transition, serials};
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub(super) fn on_instance(&mut self, instance: Serial, command: &InstanceCommand) -> Result {
        self.require_instance(instance)?;
        match command {
            InstanceCommand::Suspend => self.set_suspended(instance, true),
            InstanceCommand::Activate => self.set_suspended(instance, false),
            InstanceCommand::Delete { reason } => self.delete(instance, reason.as_ref()),
            InstanceCommand::Update { name, business_key } => {
                if name.is_some() {
                    self.require_active(instance, "set the name of")?;
                }
                self.tree.instances.update(instance, |row| {
                    row.name = name.clone().or(row.name.take());
                    row.business_key = business_key.clone().or(row.business_key.take());
                });
                Ok(())
            }
            InstanceCommand::EvaluateConditions => {
                self.require_active(instance, "evaluate conditions for")?;
                self.evaluate_conditions(instance)
            }
            InstanceCommand::Migrate(migration) => self.migrate(instance, migration),
            InstanceCommand::ChangeState { cancel, start } => self.move_activities(instance, cancel, start),
        }
    }

    pub(super) fn require_instance(&self, instance: Serial) -> Result {
        let running = self.tree.instances.get(instance).is_some() && self.is_live(instance);
        if running { Ok(()) } else { Err(self.missing("process instance", instance)) }
    }

    /// `AbstractSetProcessInstanceStateCmd` leaves called instances, sub-tasks and dead letters as they are.
    fn set_suspended(&mut self, instance: Serial, suspended: bool) -> Result {
        if self.instance_of(instance)?.suspended == suspended {
            let (id, state) = (self.public_id(instance), if suspended { "suspended" } else { "active" });
            return Err(Error::Conflict(format!("Process instance with id '{id}' is already {state}.")));
        }
        self.tree.instances.update(instance, |row| row.suspended = suspended);
        for execution in self.descendants(instance, Reach::Instance, None) {
            for task in serials(self.tree.tasks.find(TaskKey::Execution(execution))) {
                self.tree.tasks.update(task, |row| row.suspended = suspended);
            }
            let destination = |job: &Job| match job.queue {
                JobQueue::Suspended => Some(home_queue(&job.kind)),
                JobQueue::DeadLetter => None,
                _ => suspended.then_some(JobQueue::Suspended),
            };
            let jobs = self.tree.jobs.find(JobKey::Execution(execution));
            let moves: Vec<_> = jobs.filter_map(|(serial, job)| Some((serial, destination(job)?))).collect();
            moves.into_iter().try_for_each(|(job, queue)| self.move_job(job, queue, |_| {}))?;
        }
        Ok(())
    }

    /// Deleting a called instance completes its call activity (`ExecutionEntityManagerImpl.deleteProcessInstance`).
    fn delete(&mut self, instance: Serial, reason: Option<&Name>) -> Result {
        self.delete_instance(instance, reason)?;
        let Some(caller) = self.caller(instance)? else { return Ok(()) };
        let jobs = self.tree.jobs.find(JobKey::Execution(caller.execution));
        for job in serials(jobs.filter(|(_, job)| job.kind == JobKind::CompleteCall { instance })) {
            let definition = self.instance_of(instance)?.definition.clone();
            self.tree.jobs.update(job, |row| row.kind = JobKind::CompleteDeletedCall { definition });
        }
        self.map_outputs(&caller, instance)?;
        self.return_to(&caller)
    }
}
