//! Boundary events (`BoundaryEventActivityBehavior`). Each waits in a child of its activity's execution.

use crate::Name;
use crate::definition::{BoundaryEvent, ListenerEvent, NodeIndex};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Role, Token};
use crate::transition::{Result, Transition};

impl Transition<'_> {
    pub fn attach_boundaries(&mut self, token: &Token) -> Result<Vec<Token>> {
        let attach = |&index: &NodeIndex| {
            let execution = self.spawn(token.execution, &token.model[index].id, Role::Active)?;
            self.start_activity(execution)?;
            Ok(Token { execution, model: token.model.clone(), index })
        };
        token.boundaries.iter().map(attach).collect()
    }

    pub fn arm_all(&mut self, events: &[Token]) -> Result {
        events.iter().try_for_each(|event| if self.is_live(event.execution) { self.arm(event) } else { Ok(()) })
    }

    pub fn fire_boundary(&mut self, token: &Token, boundary: &BoundaryEvent) -> Result {
        let activity = self.parent(token.execution)?;
        let scope = self.scope_of(self.parent(activity)?)?;
        let leaving = if boundary.interrupting {
            self.unsubscribe(token.execution);
            self.freeze_counters(activity)?;
            let reason = Name::from(format!("boundary event ({})", token.id));
            self.remove_below(activity, Some(token.execution), Cause::new(&reason, &token.id))?;
            self.remove(activity, Cause::reason(&reason))?;
            self.tree.executions.update(token.execution, |row| row.parent = Some(scope));
            token.execution
        } else {
            // The event goes on waiting, and history shows that as a new visit.
            self.close_activity(token.execution, None)?;
            self.start_activity(token.execution)?;
            self.spawn(scope, &token.id, Role::Inactive)?
        };
        if self.context.dialect.starts_listeners_of_fired_events() {
            self.notify(leaving, &token.listeners, ListenerEvent::Start)?;
        }
        if token.outgoing.is_empty() {
            self.close_activity(leaving, None)?;
        }
        self.plan(leaving, Step::Leave);
        Ok(())
    }
}
