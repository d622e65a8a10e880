//! Triggers, messages and signals for one execution, and changing who takes part in a multi-instance activity.

use crate::command::{ExecutionCommand, Variables};
use crate::definition::NodeKind;
use crate::expr::Access;
use crate::state::{SubscriptionKey, SubscriptionKind};
use crate::transition::agenda::Step;
use crate::transition::element::{COMPLETED, TOTAL, settings_of};
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Role, Token};
use crate::transition::{Result, Transition, failed, unsupported};
use crate::{Name, Serial};

impl Transition<'_> {
    pub(super) fn on_execution(&mut self, execution: Serial, command: &ExecutionCommand) -> Result<Option<Serial>> {
        if !self.is_live(execution) {
            return Err(self.missing("execution", execution));
        }
        self.calls.subject = self.open_activity(execution);
        match command {
            ExecutionCommand::Trigger { variables, transient } => {
                self.require_active(execution, "trigger")?;
                self.set_all(execution, Access::Nearest, variables)?;
                self.set_all(execution, Access::Transient, transient)?;
                self.plan(execution, Step::Trigger);
            }
            ExecutionCommand::Signal { name, variables } => {
                self.receive(execution, SubscriptionKind::Signal, name, variables)?;
            }
            ExecutionCommand::Message { name, variables } => {
                self.receive(execution, SubscriptionKind::Message, name, variables)?;
            }
            ExecutionCommand::ChangeState { start } => self.move_execution(execution, start)?,
            ExecutionCommand::AddIteration { activity, variables } => {
                return self.add_iteration(execution, activity, variables);
            }
            ExecutionCommand::RemoveIteration { completed } => self.remove_iteration(execution, *completed)?,
        }
        Ok(None)
    }

    /// A signal of instance scope is accepted, and does nothing (`SignalEventReceivedCmd`).
    fn receive(&mut self, execution: Serial, kind: SubscriptionKind, name: &Name, payload: &Variables) -> Result {
        self.require_active(execution, "send an event to")?;
        let subscription = self
            .tree
            .subscriptions
            .find(SubscriptionKey::Execution(execution))
            .find(|(_, row)| row.kind == kind && row.name == *name);
        match subscription {
            Some((_, row)) if row.instance_scoped => Ok(()),
            Some((subscription, _)) => self.deliver(subscription, payload, false),
            None => failed(format!(
                "Execution '{}' does not have a subscription to an event with name '{name}'",
                self.public_id(execution)
            )),
        }
    }

    /// `AddMultiInstanceExecutionCmd`. A sequential activity only gets one more turn, whose element is in the collection.
    fn add_iteration(&mut self, above: Serial, activity: &Name, variables: &Variables) -> Result<Option<Serial>> {
        self.require_active(above, "add an instance below")?;
        let mut roots = self.descendants(above, Reach::Instance, None);
        roots.retain(|&root| {
            self.execution(root).is_ok_and(|row| row.multi_instance_root && row.element.as_ref() == Some(activity))
        });
        let [root] = roots[..] else {
            return failed(format!("Found {} multi instance executions for activity id {activity}", roots.len()));
        };
        let root = self.token(root)?;
        let sequential = settings_of(&root)?.sequential;
        if sequential && !variables.is_empty() {
            return unsupported(format!(
                "'{activity}' is sequential: add to its collection instead of giving variables"
            ));
        }
        let index = self.counter(root.execution, TOTAL)?;
        self.check_iteration_limit(&root, index.saturating_add(1))?;
        self.add_to_counter(&root, TOTAL, 1)?;
        if sequential {
            return Ok(None);
        }
        let iteration = self.spawn(root.execution, activity, Role::Active)?;
        self.set_all(iteration, Access::Local, variables)?;
        self.plan(iteration, Step::Iterate(index));
        Ok(Some(iteration))
    }

    /// `DeleteMultiInstanceExecutionCmd`, except that the activity ends when this was the last that it waited for.
    fn remove_iteration(&mut self, execution: Serial, completed: bool) -> Result {
        self.require_active(execution, "remove")?;
        let root = self.token(self.parent(execution)?)?;
        let (row, settings) = (self.execution(execution)?, settings_of(&root)?);
        let is_open = row.active && row.element.as_ref() == Some(&root.id);
        if !self.execution(root.execution)?.multi_instance_root || !is_open {
            return failed(format!(
                "The execution '{}' is not an open instance of '{}'",
                self.public_id(execution),
                root.id
            ));
        }
        let next = self.counter(execution, &settings.index_variable)?.saturating_add(completed.into());
        self.remove_all(execution, Cause::reason(&"Delete MI execution".into()))?;
        match completed {
            true if settings.sequential => self.add_to_counter(&root, COMPLETED, 1)?,
            true => {}
            false => self.add_to_counter(&root, TOTAL, -1)?,
        }
        if !settings.sequential {
            return self.recheck_completion(&root);
        }
        if next >= self.counter(root.execution, TOTAL)? {
            return self.leave_multi_instance(&root);
        }
        let role = if matches!(root.kind, NodeKind::SubProcess) { Role::Scope } else { Role::Active };
        let successor = self.spawn(root.execution, &root.id, role)?;
        self.plan_iteration(successor, settings, next)
    }

    fn add_to_counter(&mut self, root: &Token, name: &str, change: i32) -> Result {
        let count = self.counter(root.execution, name)?.saturating_add(change);
        self.set(root.execution, Access::Local, &name.into(), count.into())
    }
}
