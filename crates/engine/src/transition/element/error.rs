//! Throwing BPMN errors and escalations (`ErrorPropagation`, `EscalationPropagation`).

use super::catcher::{Catch, Thrown};
use crate::definition::{ErrorCatch, NodeKind, Trigger};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Role, Token};
use crate::transition::variables::access;
use crate::transition::{Result, Transition, failed};
use crate::{Error, Name, Serial};

#[derive(Clone, Copy, PartialEq)]
pub enum Thrower {
    Activity,
    /// An execution listener, whose error passes by the boundary events of its own element.
    Listener,
}

impl Transition<'_> {
    /// Sends a BPMN error in `outcome` on its way, and says whether the execution may go on.
    pub fn survives(&mut self, execution: Serial, thrower: Thrower, outcome: Result) -> Result<bool> {
        match outcome {
            Err(Error::Bpmn { code }) => self.throw_error(execution, thrower, Some(&code)).map(|()| false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn throw_error(&mut self, origin: Serial, thrower: Thrower, code: Option<&Name>) -> Result {
        let code = code.map(|code| &**code);
        let shown = code.unwrap_or("null");
        let Some(Catch { event, passed }) =
            self.find_catch(origin, thrower == Thrower::Activity, Thrown::Error(code))?
        else {
            return failed(Error::Bpmn { code: shown.into() }.to_string());
        };
        let (reason, element) = (format!("ERROR_EVENT {shown}").into(), self.execution(origin)?.element.clone());
        if let Some(instance) = passed {
            self.remove_instance(instance, Cause { reason: Some(&reason), element: element.as_ref() })?;
        }
        let Some(handler) = handler_of(&event) else {
            let boundary = self.waiting_boundary(event.execution, &event.id)?;
            self.plan(boundary, Step::Trigger);
            return self.keep_error_code(boundary, &event, code);
        };
        self.make_way(origin, event.execution)?;
        let handler = self.spawn(event.execution, handler, Role::Active)?;
        self.keep_error_code(handler, &event, code)?;
        self.start_activity(handler)?;
        let first = self.spawn(handler, &event.id, Role::Active)?;
        self.plan(first, Step::Continue);
        Ok(())
    }

    /// Before an event sub-process handles an error, a process cancels all its tokens. A sub-process cancels only
    /// the token that threw, or the scope around that token.
    fn make_way(&mut self, origin: Serial, scope: Serial) -> Result {
        if self.execution(scope)?.parent.is_none() {
            self.remove_below(scope, None, Cause::default())
        } else if self.parent(origin)? == scope {
            self.remove_all(origin, Cause::default())
        } else {
            self.plan(origin, Step::Destroy(None));
            Ok(())
        }
    }

    fn keep_error_code(&mut self, execution: Serial, event: &Token, thrown: Option<&str>) -> Result {
        let Some(Trigger::Error(ErrorCatch { variable: Some(variable), .. })) = event.kind.trigger() else {
            return Ok(());
        };
        let code = thrown.map(|thrown| event.model.error_code(thrown).unwrap_or(thrown));
        self.set(execution, access(variable.local, variable.transient), &variable.name, code.into())
    }

    /// The token goes on, caught or not. An event sub-process that an escalation starts interrupts nothing.
    pub fn escalate(&mut self, token: &Token, code: Option<&str>) -> Result {
        if let Some(Catch { event, .. }) = self.find_catch(token.execution, false, Thrown::Escalation(code))? {
            let (execution, step) = match handler_of(&event) {
                Some(handler) => (self.spawn(event.execution, handler, Role::Active)?, Step::Continue),
                None if self.instance_of(event.execution)?.suspended => {
                    return failed(format!("Cannot propagate escalation to '{}', because it is suspended", event.id));
                }
                None => (self.waiting_boundary(event.execution, &event.id)?, Step::Trigger),
            };
            self.plan(execution, step);
        }
        self.leave(token)
    }
}

/// The event sub-process that a start event begins.
fn handler_of(event: &Token) -> Option<&Name> {
    event.parent.filter(|_| matches!(event.kind, NodeKind::Start(_))).map(|handler| &event.model[handler].id)
}
