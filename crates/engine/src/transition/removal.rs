//! Removing executions with all that hangs on them (`ExecutionEntityManagerImpl`).

use super::observers::Entity;
use super::token::Reach;
use super::{Result, Transition, serials};
use crate::definition::EngineEvent;
use crate::state::{JobKey, SubscriptionKey, TaskKey};
use crate::{Name, Serial};

/// Why executions go, as history tells it.
#[derive(Clone, Copy, Default)]
pub struct Cause<'a> {
    pub reason: Option<&'a Name>,
    /// The end activity of each instance that goes.
    pub element: Option<&'a Name>,
}

impl<'a> Cause<'a> {
    pub fn new(reason: &'a Name, element: &'a Name) -> Self {
        Self { reason: Some(reason), element: Some(element) }
    }

    pub fn reason(reason: &'a Name) -> Self {
        Self { reason: Some(reason), element: None }
    }
}

impl Transition<'_> {
    /// Removes one execution, and ends its instance if it is one. Flowable leaves an inactive one's activity open.
    pub fn remove(&mut self, execution: Serial, cause: Cause<'_>) -> Result {
        let Some(row) = self.tree.executions.get(execution) else { return Ok(()) };
        match row.parent {
            None => self.record_instance_end(execution, cause),
            Some(_) if row.multi_instance_root => self.abandon_counters(execution)?,
            Some(_) if row.active => self.close_activity(execution, cause.reason)?,
            Some(_) => {}
        }
        self.discard(execution, cause.reason)
    }

    /// Removes one execution and leaves history alone.
    pub fn discard(&mut self, execution: Serial, reason: Option<&Name>) -> Result {
        for task in serials(self.tree.tasks.find(TaskKey::Execution(execution))) {
            self.end_task(task, reason)?;
        }
        for job in serials(self.tree.jobs.find(JobKey::Execution(execution))) {
            self.remove_job(job)?;
        }
        self.unsubscribe(execution);
        let Some(mut row) = self.tree.executions.remove(execution) else { return Ok(()) };
        let was_active = std::mem::take(&mut row.active);
        self.agenda.stirred.extend(row.parent);
        self.removed.insert(execution, row);
        self.count_iteration(execution, -i32::from(was_active))?;
        self.announce(EngineEvent::EntityDeleted, execution, Entity::Execution(execution))
    }

    pub fn unsubscribe(&mut self, execution: Serial) {
        for subscription in serials(self.tree.subscriptions.find(SubscriptionKey::Execution(execution))) {
            self.tree.subscriptions.remove(subscription);
        }
    }

    /// Removes everything below an execution but `spared`, youngest and deepest first.
    pub fn remove_below(&mut self, top: Serial, spared: Option<Serial>, cause: Cause<'_>) -> Result {
        for execution in self.descendants(top, Reach::Calls, spared).into_iter().rev() {
            self.remove(execution, cause)?;
            if self.execution(execution)?.parent.is_none() {
                self.announce(EngineEvent::ProcessCancelled, execution, Entity::None)?;
            }
        }
        Ok(())
    }

    pub fn remove_all(&mut self, top: Serial, cause: Cause<'_>) -> Result {
        self.remove_below(top, None, cause)?;
        self.remove(top, cause)
    }

    /// Ends an instance from within. What its top-level tokens have called counts as deleted.
    pub fn remove_instance(&mut self, instance: Serial, cause: Cause<'_>) -> Result {
        for child in self.child_serials(instance) {
            if let Some(called) = self.called_instance(child) {
                self.delete_instance(called, cause.reason)?;
            }
        }
        self.remove_below(instance, None, Cause { element: None, ..cause })?;
        self.remove(instance, cause)
    }

    /// Ends an instance from without (`deleteProcessInstanceCascade`).
    pub fn delete_instance(&mut self, instance: Serial, reason: Option<&Name>) -> Result {
        let reason = reason.cloned().unwrap_or_else(|| "process instance deleted".into());
        for execution in self.descendants(instance, Reach::Calls, None) {
            self.freeze_counters(execution)?;
        }
        self.announce(EngineEvent::ProcessCancelled, instance, Entity::None)?;
        self.remove_all(instance, Cause::reason(&reason))
    }

    pub fn destroy_scope(&mut self, execution: Serial, reason: Option<&Name>) -> Result {
        self.remove_all(self.scope_of(execution)?, Cause { reason, element: None })
    }
}
