//! Embedded sub-processes, and event sub-processes that a message, a signal or a timer starts.

use std::sync::Arc;

use crate::definition::{Definition, ListenerEvent, NodeIndex, Scope, StartEvent, Trigger};
use crate::expr::Access;
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Role, Token};
use crate::transition::{Result, Transition, failed};
use crate::{Name, Serial};

impl Transition<'_> {
    /// `SubProcessActivityBehavior`.
    pub fn open_sub_process(&mut self, token: &Token) -> Result {
        let Some(start) = token.scope.initial.map(|start| &token.model[start]) else {
            return failed(format!("No initial activity found for subprocess {}", token.id));
        };
        self.tree.executions.update(token.execution, |row| row.scope = true);
        self.declare_data_objects(token.execution, &token.scope)?;
        self.arm_event_sub_processes(token.execution, &token.model, Some(token.index))?;
        let first = self.spawn(token.execution, &start.id, Role::Active)?;
        self.plan(first, Step::Continue);
        Ok(())
    }

    pub fn declare_data_objects(&mut self, execution: Serial, scope: &Scope) -> Result {
        scope
            .data_objects
            .iter()
            .try_for_each(|data| self.set(execution, Access::Local, &data.name, data.value.clone()))
    }

    /// `ProcessInstanceHelper.processAvailableEventSubProcesses`. Other triggers need no execution to wait in.
    pub fn arm_event_sub_processes(
        &mut self,
        scope: Serial,
        model: &Arc<Definition>,
        owner: Option<NodeIndex>,
    ) -> Result {
        let handlers = model.scope(owner).event_sub_processes.iter();
        for &index in handlers.flat_map(|&handler| &model[handler].scope.starts) {
            if model[index].kind.trigger().is_some_and(Trigger::is_awaited) {
                let execution = self.spawn(scope, &model[index].id, Role::Armed)?;
                self.arm(&Token { execution, model: model.clone(), index })?;
            }
        }
        Ok(())
    }

    /// `EventSubProcessMessageStartEventActivityBehavior` and its kin. The armed execution stays where it is.
    pub fn fire_event_sub_process(&mut self, token: &Token, start: &StartEvent) -> Result {
        let scope = self.parent(token.execution)?;
        let Some(handler) = token.parent else { return failed(format!("'{}' starts no sub-process", token.id)) };
        if start.interrupting {
            let reason = Name::from(format!("event subprocess({})", token.id));
            self.remove_below(scope, Some(token.execution), Cause::new(&reason, &token.id))?;
            self.unsubscribe(token.execution);
        }
        let handler = self.spawn(scope, &token.model[handler].id, Role::Scope)?;
        self.start_activity(handler)?;
        let first = self.spawn(handler, &token.id, Role::Active)?;
        self.start_activity(first)?;
        if self.context.dialect.starts_listeners_of_fired_events() {
            self.notify(first, &token.listeners, ListenerEvent::Start)?;
        }
        self.plan(first, Step::Leave);
        Ok(())
    }
}
