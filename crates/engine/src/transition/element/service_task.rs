//! Tasks that run by themselves: expressions, bound Java, scripts, and work for external workers.

use super::{Thrower, refuse_trigger};
use crate::Serial;
use crate::definition::{ExternalTask, Handler, JavaHandler, JavaTarget, Script, ScriptTask, ServiceTask};
use crate::expr::Access;
use crate::state::JobKind;
use crate::transition::token::Token;
use crate::transition::variables::access;
use crate::transition::{Result, Transition, failed};
use crate::value::Value;

impl Transition<'_> {
    /// Does a task's work unless it is skipped, and leaves unless the work threw a BPMN error.
    pub fn automate(&mut self, token: &Token, work: impl FnOnce(&mut Self) -> Result) -> Result {
        if self.attempt(token, work)? { self.leave(token) } else { Ok(()) }
    }

    fn attempt(&mut self, token: &Token, work: impl FnOnce(&mut Self) -> Result) -> Result<bool> {
        let outcome = if self.is_skipped(token)? { Ok(()) } else { work(self) };
        self.survives(token.execution, Thrower::Activity, outcome)
    }

    pub fn run_service(&mut self, token: &Token, service: &ServiceTask) -> Result {
        // Of the triggerable tasks, only one with a delegate expression moves on when it is skipped.
        let mut waits = service.triggerable && !matches!(target(service), Some(JavaTarget::Delegate(_)));
        let survived = self.attempt(token, |this| {
            waits = service.triggerable;
            match &service.handler {
                Handler::Java(java) => this.call_java(token.execution, java).map(drop),
                Handler::Script(script) => this.run_script(token.execution, script),
                Handler::Expression(expression) => {
                    let value = this.evaluate(token.execution, expression)?;
                    let Some(result) = &service.result else { return Ok(()) };
                    this.set(token.execution, access(result.local, result.transient), &result.name, value)
                }
            }
        })?;
        if survived && !waits { self.leave(token) } else { Ok(()) }
    }

    pub fn trigger_service(&mut self, token: &Token, service: &ServiceTask) -> Result {
        match target(service) {
            Some(JavaTarget::Class(_)) if !service.triggerable => Ok(()),
            Some(JavaTarget::Decision(_)) => refuse_trigger(token),
            _ => self.leave(token),
        }
    }

    /// `ScriptTaskActivityBehavior`, and `AbstractScriptEvaluator` for listeners.
    pub fn run_script(&mut self, holder: Serial, task: &ScriptTask) -> Result {
        let is_listener = self.event.is_some();
        let scope = &mut self.view(Some(holder));
        let result = match &task.script {
            Script::Bound(handler) => self.call_java(holder, handler)?,
            Script::JavaScript(source) => crate::script::run(source, scope, task.result_variable.is_some())?,
            Script::Juel(expression) => match expression.evaluate_as_script(scope)? {
                Value::String(text) if !is_listener && *text == *expression.source() => {
                    return failed(format!("Error evaluating juel script: \"{text}\""));
                }
                result => result,
            },
        };
        task.result_variable.as_ref().map_or(Ok(()), |name| self.set(holder, Access::Nearest, name, result))
    }

    /// `ExternalWorkerTaskActivityBehavior`.
    pub fn offer_work(&mut self, token: &Token, task: &ExternalTask) -> Result {
        if self.is_skipped(token)? {
            return self.leave(token);
        }
        match self.text(token.execution, Some(&task.topic))? {
            Some(topic) if !topic.is_empty() => self.schedule(token, JobKind::External { topic }),
            _ => failed(format!(
                "Expression {} did not evaluate to a valid value (non empty String)",
                task.topic.source()
            )),
        }
    }
}

fn target(service: &ServiceTask) -> Option<&JavaTarget> {
    match &service.handler {
        Handler::Java(JavaHandler { target, .. }) => Some(target),
        Handler::Expression(_) | Handler::Script(_) => None,
    }
}
