//! The counters on the root of a parallel multi-instance activity.
//!
//! Flowable counts the root's active children whenever a counter is read (`ParallelMultiInstanceLoopVariableType`).
//! Here the counters follow each change instead, so that completing one iteration does not look at the others.

use crate::expr::Access;
use crate::transition::{Result, Transition, failed};
use crate::value::Value;
use crate::{Name, Serial};

pub const TOTAL: &str = "nrOfInstances";
pub const ACTIVE: &str = "nrOfActiveInstances";
pub const COMPLETED: &str = "nrOfCompletedInstances";

impl Transition<'_> {
    /// A loop variable as an execution sees it. One that is missing counts as zero.
    pub fn counter(&self, execution: Serial, name: &str) -> Result<i32> {
        match self.variable(execution, &name.into()) {
            Some(Value::Integer(count)) => Ok(*count),
            None | Some(Value::Null) => Ok(0),
            Some(other) => failed(format!("The loop variable {name} is a {}", other.java_class())),
        }
    }

    /// Notes that the number of active executions has changed by `change`, if `execution` is an iteration.
    pub fn count_iteration(&mut self, execution: Serial, change: i32) -> Result {
        let row = self.execution(execution)?;
        let root = row.parent.filter(|&parent| {
            self.tree.executions.get(parent).is_some_and(|root| root.multi_instance_root && root.element == row.element)
        });
        match root {
            Some(root) if change != 0 => self.recount(root, change),
            _ => Ok(()),
        }
    }

    /// The number completed is what the total leaves over, also when someone sets the total.
    pub fn follow_instance_count(&mut self, holder: Serial, name: &Name) -> Result {
        if &**name == TOTAL { self.recount(holder, 0) } else { Ok(()) }
    }

    fn recount(&mut self, root: Serial, change: i32) -> Result {
        if self.has_running_counters(root)? {
            let active = self.counter(root, ACTIVE)?.saturating_add(change);
            self.show_counters(root, active, self.counter(root, TOTAL)?.saturating_sub(active));
        }
        Ok(())
    }

    /// Keeps the counters' present values for history, whatever becomes of the iterations.
    pub fn freeze_counters(&mut self, execution: Serial) -> Result {
        if self.has_running_counters(execution)? {
            self.freeze_counters_at(execution, self.counter(execution, COMPLETED)?)?;
        }
        Ok(())
    }

    pub fn freeze_counters_at(&mut self, root: Serial, completed: i32) -> Result {
        self.frozen.insert(root);
        let counts = [(COMPLETED, completed), (ACTIVE, self.counter(root, ACTIVE)?)];
        counts.into_iter().try_for_each(|(name, count)| self.set(root, Access::Local, &name.into(), count.into()))
    }

    /// A root that goes before its counters were frozen leaves nothing to count.
    pub fn abandon_counters(&mut self, root: Serial) -> Result {
        if self.has_running_counters(root)? {
            self.show_counters(root, 0, 0);
        }
        Ok(())
    }

    fn has_running_counters(&self, execution: Serial) -> Result<bool> {
        let is_root = self.tree.executions.get(execution).is_some_and(|row| row.multi_instance_root);
        Ok(is_root
            && !self.frozen.contains(&execution)
            && self.token(execution)?.activity.multi_instance.as_ref().is_some_and(|settings| !settings.sequential))
    }

    fn show_counters(&mut self, root: Serial, active: i32, completed: i32) {
        for (name, count) in [(ACTIVE, active), (COMPLETED, completed)] {
            if let Some((serial, _)) = self.stored_variable(root, &name.into()) {
                self.tree.variables.update(serial, |row| row.value = count.into());
            }
        }
    }
}
