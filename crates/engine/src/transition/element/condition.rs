//! Conditional events, which Flowable looks at only when it is asked to (`EvaluateConditionalEventsOperation`).

use crate::Serial;
use crate::definition::{NodeIndex, NodeKind, Trigger};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Role, Token};
use crate::transition::{Result, Transition};
use crate::value::Value;

impl Transition<'_> {
    pub fn evaluate_conditions(&mut self, instance: Serial) -> Result {
        self.plan(instance, Step::Stir);
        let executions = self.descendants(instance, Reach::Instance, None);
        self.start_conditional_handlers(instance, None)?;
        for execution in executions {
            let Some(token) = self.try_token(execution)?.filter(|_| self.is_live(execution)) else { continue };
            match (&token.kind, token.kind.trigger()) {
                (NodeKind::Catch(_) | NodeKind::Boundary(_), Some(Trigger::Condition(_))) => self.trigger(execution)?,
                _ => self.start_conditional_handlers(execution, Some(token.index))?,
            }
        }
        Ok(())
    }

    /// Whether an event may fire. One that has no condition always may.
    pub fn is_met(&mut self, event: &Token) -> Result<bool> {
        let Some(Trigger::Condition(condition)) = event.kind.trigger() else { return Ok(true) };
        if self.context.dialect.checks_event_conditions() && !matches!(event.kind, NodeKind::Catch(_)) {
            return self.holds(event.execution, condition);
        }
        Ok(self.evaluate(event.execution, condition)? == Value::Boolean(true))
    }

    fn start_conditional_handlers(&mut self, scope: Serial, owner: Option<NodeIndex>) -> Result {
        let model = self.model(scope)?;
        for &handler in &model.scope(owner).event_sub_processes {
            for &index in &model[handler].scope.starts {
                let NodeKind::Start(start) = &model[index].kind else { continue };
                if !matches!(start.trigger, Some(Trigger::Condition(_)))
                    || !self.is_met(&Token { execution: scope, model: model.clone(), index })?
                {
                    continue;
                }
                if start.interrupting {
                    self.remove_below(scope, None, Cause::default())?;
                }
                let handler = self.spawn(scope, &model[handler].id, Role::Scope)?;
                self.start_activity(handler)?;
                let first = self.spawn(handler, &model[index].id, Role::Active)?;
                self.plan(first, Step::Continue);
            }
        }
        Ok(())
    }
}
