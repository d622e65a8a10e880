//! Multi-instance activities (`ParallelMultiInstanceBehavior`, `SequentialMultiInstanceBehavior`).
//!
//! An inactive root holds the counters and the boundary events. Below it, each parallel iteration has an execution
//! that stays to the end; sequential iterations share one, unless they are sub-processes.

use std::mem::take;

use super::Thrower;
use super::iteration_count::{ACTIVE, COMPLETED, TOTAL};
use crate::definition::{ListenerEvent, MultiInstance, NodeKind};
use crate::expr::Access;
use crate::state::JobKind;
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Role, Token};
use crate::transition::{Result, Transition, failed, illegal};
use crate::value::Value;
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub fn enter_multi_instance(&mut self, token: &Token, settings: &MultiInstance) -> Result {
        let on_root = self.context.dialect.listens_on_multi_instance_root();
        if !on_root && !self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::Start)? {
            return Ok(());
        }
        self.discard(token.execution, None)?;
        let root = token.held_by(self.spawn(self.parent(token.execution)?, &token.id, Role::MultiInstanceRoot)?);
        if on_root && !self.notify_or_throw(root.execution, &root.listeners, ListenerEvent::Start)? {
            return Ok(());
        }
        let total = self.iteration_total(root.execution, settings)?;
        self.check_iteration_limit(&root, total)?;
        if total == 0 {
            return self.close_multi_instance(&root);
        }
        let (opened, active) = if settings.sequential { (1, 1) } else { (total, 0) };
        for (name, count) in [(TOTAL, total), (COMPLETED, 0), (ACTIVE, active)] {
            self.set(root.execution, Access::Local, &name.into(), count.into())?;
        }
        let iterations = (0..opened).map(|_| self.spawn(root.execution, &root.id, Role::Active));
        for (index, iteration) in (0..).zip(iterations.collect::<Result<Vec<_>>>()?) {
            self.plan_iteration(iteration, settings, index)?;
        }
        let boundaries = self.attach_boundaries(&root)?;
        self.arm_all(&boundaries)
    }

    pub fn check_iteration_limit(&self, root: &Token, total: i32) -> Result {
        let limit = self.context.limits.iterations;
        match usize::try_from(total) {
            Err(_) => illegal(format!("Invalid number of instances: must be non-negative, but was {total}")),
            Ok(total) if total > limit => {
                failed(format!("The activity '{}' asks for {total} instances, and the limit is {limit}", root.id))
            }
            Ok(_) => Ok(()),
        }
    }

    pub fn plan_iteration(&mut self, execution: Serial, settings: &MultiInstance, index: i32) -> Result {
        if let (Some(collection), Some(name)) = (&settings.collection, &settings.element_variable) {
            let element = self.collection(execution, collection)?.get(index)?;
            self.set(execution, Access::Local, name, element)?;
        }
        self.plan(execution, Step::Iterate(index));
        Ok(())
    }

    pub fn begin_iteration(&mut self, token: &Token, index: i32) -> Result {
        self.count_step(&token.id)?;
        self.set(token.execution, Access::Local, &settings_of(token)?.index_variable, index.into())?;
        if token.activity.asynchronous {
            self.schedule(token, JobKind::Enter)
        } else {
            self.run_iteration(token, false)
        }
    }

    /// An iteration that its job resumes tells its listeners before history knows of it.
    pub fn run_iteration(&mut self, token: &Token, resumed: bool) -> Result {
        if !resumed {
            self.start_activity(token.execution)?;
        }
        if self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::Start)? {
            self.start_activity(token.execution)?;
            let outcome = self.execute(token);
            self.survives(token.execution, Thrower::Activity, outcome)?;
        }
        Ok(())
    }

    /// A token has ended inside an iteration of a sub-process.
    pub fn end_in_iteration(&mut self, iteration: &Token) -> Result {
        if self.has_work_left(iteration.execution)? {
            return Ok(());
        }
        if settings_of(iteration)?.sequential {
            self.plan(iteration.execution, Step::Destroy(None));
        }
        self.leave(iteration)
    }

    pub fn complete_iteration(&mut self, token: &Token, settings: &MultiInstance) -> Result {
        let root = token.held_by(self.parent(token.execution)?);
        if !self.tree.executions.get(root.execution).is_some_and(|row| row.multi_instance_root) {
            return failed(format!("The multi-instance activity '{}' is not running here", token.id));
        }
        if settings.sequential {
            self.complete_sequential(token, &root, settings)
        } else {
            self.complete_parallel(token, &root, settings)
        }
    }

    fn complete_sequential(&mut self, token: &Token, root: &Token, settings: &MultiInstance) -> Result {
        let next = self.counter(token.execution, &settings.index_variable)?.saturating_add(1);
        let total = self.counter(root.execution, TOTAL)?;
        let completed = self.counter(root.execution, COMPLETED)?.saturating_add(1);
        self.set(root.execution, Access::Local, &COMPLETED.into(), completed.into())?;
        self.notify(token.execution, &token.listeners, ListenerEvent::End)?;
        if self.is_satisfied(root, settings)? || next >= total {
            return self.leave_multi_instance(root);
        }
        let execution = if matches!(token.kind, NodeKind::SubProcess) {
            self.spawn(root.execution, &token.id, Role::Scope)?
        } else {
            self.close_activity(token.execution, None)?;
            self.unset_locals(token.execution)?;
            token.execution
        };
        self.plan_iteration(execution, settings, next).map_err(|error| match error {
            Error::IllegalArgument(message) => Error::Failed(message),
            other => other,
        })
    }

    fn complete_parallel(&mut self, token: &Token, root: &Token, settings: &MultiInstance) -> Result {
        // Flowable sizes the activity anew at each completion, and minds only a zero.
        if self.iteration_total(token.execution, settings)? == 0 {
            self.leave_multi_instance(root)?;
            return self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::End).map(drop);
        }
        let total = self.counter(root.execution, TOTAL)?;
        let completed = self.counter(root.execution, COMPLETED)?.saturating_add(1);
        self.close_activity(token.execution, None)?;
        self.set_active(token.execution, false)?;
        if !self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::End)? {
            return Ok(());
        }
        let satisfied = self.is_satisfied(root, settings)?;
        if satisfied || completed >= total {
            return self.finish_parallel(root, completed, satisfied);
        }
        if settings.completion_condition.is_some() {
            self.unsatisfied.insert(root.execution, (token.execution, self.variable_writes));
        }
        Ok(())
    }

    /// Flowable asks the completion condition again in a job after each iteration. That job can only find something
    /// new if a variable has changed since, so only then is it made.
    pub fn schedule_recounts(&mut self) -> Result {
        for (iteration, writes) in take(&mut self.unsatisfied).into_values() {
            if self.is_live(iteration) && writes != self.variable_writes {
                self.schedule(&self.token(iteration)?, JobKind::Recount)?;
            }
        }
        Ok(())
    }

    pub fn recheck_completion(&mut self, root: &Token) -> Result {
        let completed = self.counter(root.execution, COMPLETED)?;
        let satisfied = self.is_satisfied(root, settings_of(root)?)?;
        if satisfied || completed >= self.counter(root.execution, TOTAL)? {
            self.finish_parallel(root, completed, satisfied)?;
        }
        Ok(())
    }

    fn is_satisfied(&mut self, root: &Token, settings: &MultiInstance) -> Result<bool> {
        let Some(condition) = &settings.completion_condition else { return Ok(false) };
        match self.evaluate(root.execution, condition)? {
            Value::Boolean(satisfied) => Ok(satisfied),
            _ => illegal(format!("completionCondition '{}' does not evaluate to a boolean value", condition.source())),
        }
    }

    fn finish_parallel(&mut self, root: &Token, completed: i32, satisfied: bool) -> Result {
        let reason = Name::from("call activity completion condition met");
        for iteration in self.child_serials(root.execution).into_iter().rev() {
            if let Some(called) = self.called_instance(iteration) {
                self.remove_instance(called, Cause::new(&reason, &root.id))?;
            }
        }
        self.freeze_counters_at(root.execution, completed)?;
        if satisfied {
            // Flowable deactivates what this transition made, so history never sees those activities end.
            for execution in self.descendants(root.execution, Reach::Instance, None) {
                if execution >= self.first_serial {
                    self.set_active(execution, false)?;
                }
            }
        }
        self.leave_multi_instance(root)
    }

    pub fn leave_multi_instance(&mut self, root: &Token) -> Result {
        if self.context.dialect.listens_on_multi_instance_root()
            && !self.notify_or_throw(root.execution, &root.listeners, ListenerEvent::End)?
        {
            return Ok(());
        }
        self.close_multi_instance(root)
    }

    fn close_multi_instance(&mut self, root: &Token) -> Result {
        self.remove_all(root.execution, Cause::new(&"MI_END".into(), &root.id))?;
        let successor = self.spawn(self.parent(root.execution)?, &root.id, Role::Active)?;
        self.plan(successor, Step::Leave);
        Ok(())
    }
}

pub fn settings_of(token: &Token) -> Result<&MultiInstance> {
    match &token.activity.multi_instance {
        Some(settings) => Ok(settings),
        None => failed(format!("No multi instance execution found for activity id {}", token.id)),
    }
}
