//! Taking a flow and entering a node (`ContinueProcessOperation`).

use super::agenda::Step;
use super::token::{Role, Token};
use super::{Result, Transition, failed};
use crate::Serial;
use crate::definition::{Definition, Element, FlowIndex, ListenerEvent, NodeKind};
use crate::state::JobKind;

impl Transition<'_> {
    pub fn advance(&mut self, execution: Serial) -> Result {
        match self.position(execution)? {
            (model, Some(Element::Node(index))) => self.enter(&Token { execution, model, index }, false),
            (model, Some(Element::Flow(flow))) => self.take_flow(execution, &model, flow),
            (_, None) => failed("A process instance cannot be moved as a token"),
        }
    }

    fn take_flow(&mut self, execution: Serial, model: &Definition, index: FlowIndex) -> Result {
        let flow = &model[index];
        for event in [ListenerEvent::Start, ListenerEvent::Take, ListenerEvent::End] {
            if !self.notify_or_throw(execution, &flow.listeners, event)? {
                return Ok(());
            }
        }
        self.record_flow(execution, model, Element::Flow(index))?;
        self.move_to(execution, &model[flow.target].id, true);
        self.plan(execution, Step::Continue);
        Ok(())
    }

    /// `resumed` says that the node's job is what enters it.
    pub fn enter(&mut self, token: &Token, resumed: bool) -> Result {
        self.count_step(&token.id)?;
        self.set_active(token.execution, true)?;
        if token.incoming.is_empty() && token.parent.is_none() {
            self.notify(self.parent(token.execution)?, &token.model.listeners, ListenerEvent::Start)?;
        }
        let scoped;
        let mut token = token;
        if !resumed && matches!(token.kind, NodeKind::SubProcess | NodeKind::EventSubProcess) {
            let around = self.scope_of(self.parent(token.execution)?)?;
            scoped = token.held_by(self.spawn(around, &token.id, Role::Scope)?);
            self.discard(token.execution, None)?;
            token = &scoped;
        }
        match &token.activity.multi_instance {
            Some(_) if self.execution(self.parent(token.execution)?)?.multi_instance_root => {
                self.run_iteration(token, true)
            }
            Some(settings) => self.enter_multi_instance(token, settings),
            None if token.activity.asynchronous && !resumed => self.schedule(token, JobKind::Enter),
            None => self.run_once(token),
        }
    }

    fn run_once(&mut self, token: &Token) -> Result {
        self.start_activity(token.execution)?;
        if !self.notify_or_throw(token.execution, &token.listeners, ListenerEvent::Start)? {
            return Ok(());
        }
        // Boundary events exist while the node runs, to catch its errors; their timers see what it has set.
        let boundaries = self.attach_boundaries(token)?;
        self.execute(token)?;
        self.arm_all(&boundaries)
    }
}
