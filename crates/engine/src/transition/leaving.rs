//! Leaving a node along its outgoing flows (`TakeOutgoingSequenceFlowsOperation`).

use super::agenda::Step;
use super::removal::Cause;
use super::token::{Role, Token};
use super::{Result, Transition, failed, illegal};
use crate::definition::{Element, Flow, FlowIndex, ListenerEvent, NodeKind};
use crate::expr::Expression;
use crate::state::JobKind;
use crate::value::Value;
use crate::{Name, Serial};

impl Transition<'_> {
    /// The node has done its work. For an iteration, the multi-instance activity decides what follows.
    pub fn leave(&mut self, token: &Token) -> Result {
        match &token.activity.multi_instance {
            Some(settings) => self.complete_iteration(token, settings),
            None => {
                self.plan(token.execution, Step::Leave);
                Ok(())
            }
        }
    }

    /// `resumed` says that the node's job is what leaves it.
    pub fn take_outgoing(&mut self, execution: Serial, resumed: bool) -> Result {
        let (model, element) = self.position(execution)?;
        // An exclusive gateway has already put its token on the flow that it chose.
        let (index, chosen) = match element {
            Some(Element::Node(index)) => (index, false),
            Some(Element::Flow(flow)) => (model[flow].source, true),
            None => return failed("A process instance cannot be moved as a token"),
        };
        let token = Token { execution, model, index };
        if !token.boundaries.is_empty() {
            for boundary in self.child_serials(execution) {
                self.remove(boundary, Cause::default())?;
            }
        }
        if token.activity.asynchronous_leave && !resumed {
            return self.schedule(&token, JobKind::Leave);
        }
        if chosen {
            self.plan(execution, Step::Continue);
            return self.close_activity(execution, None);
        }
        if self.finish_node(&token)? { self.fork(&token) } else { Ok(()) }
    }

    /// Runs the end listeners and closes the visit. False if a listener threw a BPMN error.
    fn finish_node(&mut self, token: &Token) -> Result<bool> {
        let repeated = token.activity.multi_instance.is_some();
        let notified = repeated && self.context.dialect.listens_on_multi_instance_root();
        let proceeds = notified || self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::End)?;
        if self.execution(token.execution)?.active && !token.outgoing.is_empty() {
            self.close_activity(token.execution, None)?;
        }
        Ok(proceeds)
    }

    fn fork(&mut self, token: &Token) -> Result {
        if token.activity.single_exit {
            return self.take_one_exit(token);
        }
        if token.outgoing.is_empty() {
            self.plan(token.execution, Step::End);
            return Ok(());
        }
        let mut taken = Vec::with_capacity(token.outgoing.len());
        for &index in &token.outgoing {
            let flow = &token.model[index];
            let is_taken = match self.enabled_skip(token.execution, flow.skip.as_ref())? {
                Some(skip) => token.outgoing.len() == 1 || self.skips(token.execution, skip)?,
                None => matches!(token.kind, NodeKind::ParallelGateway) || self.is_open(token, index)?,
            };
            if is_taken {
                taken.push(flow);
            }
        }
        if taken.is_empty() {
            taken.push(default_flow(token)?);
        }
        let parent = self.parent(token.execution)?;
        self.move_to(token.execution, &taken[0].id, false);
        self.plan(token.execution, Step::Continue);
        for flow in &taken[1..] {
            let sibling = self.spawn(parent, &flow.id, Role::Inactive)?;
            self.plan(sibling, Step::Continue);
        }
        Ok(())
    }

    /// Whether a flow's condition holds. The default flow is never open on its own account.
    pub fn is_open(&mut self, token: &Token, index: FlowIndex) -> Result<bool> {
        let condition = token.model[index].condition.as_ref();
        let holds = condition.map_or(Ok(true), |condition| self.holds(token.execution, condition))?;
        Ok(holds && token.default_flow != Some(index))
    }

    /// `UelExpressionCondition`.
    pub fn holds(&mut self, execution: Serial, condition: &Expression) -> Result<bool> {
        match self.evaluate(execution, condition)? {
            Value::Boolean(holds) => Ok(holds),
            other => {
                let (source, class) = (condition.source(), other.java_class());
                failed(format!("condition expression returns non-Boolean: {source} ({class})"))
            }
        }
    }

    /// A skip expression counts only while a variable switches skipping on (`SkipExpressionUtil`).
    pub fn enabled_skip<'e>(&self, execution: Serial, skip: Option<&'e Expression>) -> Result<Option<&'e Expression>> {
        if skip.is_none() {
            return Ok(None);
        }
        let switch = |name: &str| self.variable(execution, &Name::from(name));
        let enabled = match (switch("_ACTIVITI_SKIP_EXPRESSION_ENABLED"), switch("_FLOWABLE_SKIP_EXPRESSION_ENABLED")) {
            (Some(Value::Boolean(enabled)), _) | (_, Some(Value::Boolean(enabled))) => *enabled,
            (_, None | Some(Value::Null)) => false,
            (_, Some(_)) => return illegal("Skip expression variable does not resolve to a boolean."),
        };
        Ok(skip.filter(|_| enabled))
    }

    pub fn skips(&mut self, execution: Serial, skip: &Expression) -> Result<bool> {
        match self.evaluate(execution, skip)? {
            Value::Boolean(skips) => Ok(skips),
            _ => illegal(format!("Skip expression does not resolve to a boolean: {}", skip.source())),
        }
    }

    pub fn is_skipped(&mut self, token: &Token) -> Result<bool> {
        let skip = self.enabled_skip(token.execution, token.activity.skip.as_ref())?;
        skip.map_or(Ok(false), |skip| self.skips(token.execution, skip))
    }
}

/// The way out when no other flow is open.
pub fn default_flow(token: &Token) -> Result<&Flow> {
    match token.default_flow {
        Some(flow) => Ok(&token.model[flow]),
        None => failed(format!(
            "No outgoing sequence flow of element '{}' could be selected for continuing the process",
            token.id
        )),
    }
}
