//! A token that has nowhere to go ends, and may end its sub-process or its instance (`EndExecutionOperation`).

use super::agenda::Step;
use super::removal::Cause;
use super::token::{Role, Token};
use super::{Result, Transition, serials};
use crate::definition::{Definition, ListenerEvent, NodeIndex, NodeKind};
use crate::state::{Execution, ExecutionKey};
use crate::{Name, Serial};

impl Transition<'_> {
    pub fn end_execution(&mut self, execution: Serial) -> Result {
        let Some(parent) = self.execution(execution)?.parent else { return self.complete_instance(execution, None) };
        let token = self.token(execution)?;
        if self.execution(execution)?.scope {
            self.remove_below(execution, None, Cause::default())?;
        }
        self.remove(execution, Cause::default())?;

        let around = token.parent.map(|index| Token { execution: parent, model: token.model.clone(), index });
        match &around {
            Some(around) if around.activity.multi_instance.is_some() => return self.end_in_iteration(around),
            Some(around) if runs_alongside(around) => return self.end_alongside(around),
            _ => {}
        }
        self.disarm_if_idle(parent, &token.model)?;
        match around {
            _ if self.has_work_left(parent)? => Ok(()),
            Some(around) => self.complete_sub_process(&around),
            None => self.complete_instance(self.execution(parent)?.instance, Some(&token.id)),
        }
    }

    /// The first token that ends in a non-interrupting event sub-process ends all of it.
    fn end_alongside(&mut self, sub_process: &Token) -> Result {
        let outer = self.parent(sub_process.execution)?;
        self.remove_all(sub_process.execution, Cause::default())?;
        if self.has_work_left(outer)? {
            return Ok(());
        }
        match self.try_token(outer)? {
            Some(outer) if !outer.outgoing.is_empty() => self.complete_sub_process(&outer),
            _ => {
                self.plan(outer, Step::End);
                Ok(())
            }
        }
    }

    /// Event sub-processes stop listening when no token of the scope's own is active.
    fn disarm_if_idle(&mut self, scope: Serial, model: &Definition) -> Result {
        let armed = serials(self.tree.executions.find(ExecutionKey::Armed(scope)));
        if armed.is_empty() {
            return Ok(());
        }
        let is_handler = |row: &Execution| {
            let node = row.element.as_ref().and_then(|id| model.find_node(id));
            node.is_some_and(|node| matches!(model[node].kind, NodeKind::EventSubProcess))
        };
        let within_handler = self.lineage(scope).any(|(_, row)| is_handler(row));
        if within_handler || !self.children(scope).any(|(_, row)| row.active && !is_handler(row)) {
            armed.into_iter().try_for_each(|start| self.remove(start, Cause::default()))?;
        }
        Ok(())
    }

    /// A new execution takes the sub-process's flows, since its own held the local variables.
    fn complete_sub_process(&mut self, sub_process: &Token) -> Result {
        let successor = self.spawn(self.parent(sub_process.execution)?, &sub_process.id, Role::Inactive)?;
        self.plan(successor, Step::Leave);
        self.remove_all(sub_process.execution, Cause::default())
    }

    fn complete_instance(&mut self, instance: Serial, last: Option<&Name>) -> Result {
        if self.defer_return(instance)? { Ok(()) } else { self.complete_instance_now(instance, last) }
    }

    pub fn complete_instance_now(&mut self, instance: Serial, last: Option<&Name>) -> Result {
        let caller = self.caller(instance)?;
        if let Some(caller) = &caller {
            self.map_outputs(caller, instance)?;
        }
        self.remove_instance(instance, Cause { reason: None, element: last })?;
        self.notify_process_end(instance)?;
        caller.map_or(Ok(()), |caller| self.return_to(&caller))
    }

    pub fn notify_process_end(&mut self, execution: Serial) -> Result {
        self.notify(execution, &self.model(execution)?.listeners, ListenerEvent::End)
    }
}

fn runs_alongside(sub_process: &Token) -> bool {
    let interrupts =
        |&start: &NodeIndex| matches!(&sub_process.model[start].kind, NodeKind::Start(start) if start.interrupting);
    matches!(sub_process.kind, NodeKind::EventSubProcess) && !sub_process.scope.starts.iter().all(interrupts)
}
