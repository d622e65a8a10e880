//! Exclusive, parallel and event-based gateways.

use crate::definition::NodeKind;
use crate::state::ExecutionKey;
use crate::transition::agenda::Step;
use crate::transition::leaving::default_flow;
use crate::transition::removal::Cause;
use crate::transition::token::{Reach, Token};
use crate::transition::{Result, Transition, serials};
use crate::{Name, Serial};

impl Transition<'_> {
    /// `ExclusiveGatewayActivityBehavior`: the first open flow wins, and later conditions are not evaluated.
    pub fn choose_flow(&mut self, token: &Token) -> Result {
        let mut chosen = None;
        for &index in &token.outgoing {
            let is_chosen = match self.enabled_skip(token.execution, token.model[index].skip.as_ref())? {
                Some(skip) => self.skips(token.execution, skip)?,
                None => self.is_open(token, index)?,
            };
            if is_chosen {
                chosen = Some(&token.model[index]);
                break;
            }
        }
        let flow = chosen.map_or_else(|| default_flow(token), Ok)?;
        self.move_to(token.execution, &flow.id, true);
        self.leave(token)
    }

    /// `ParallelGatewayActivityBehavior` counts tokens, whichever flow they came by.
    pub fn join_parallel(&mut self, token: &Token) -> Result {
        self.set_active(token.execution, false)?;
        self.close_activity(token.execution, None)?;
        let arrived = self.arrivals(token)?;
        if arrived.len() == token.incoming.len() {
            for other in arrived.into_iter().filter(|&other| other != token.execution) {
                self.discard(other, None)?;
            }
            self.plan(token.execution, Step::Leave);
        }
        Ok(())
    }

    /// The tokens that wait at a gateway: in the same iteration if there is one, and else in the whole instance.
    fn arrivals(&self, token: &Token) -> Result<Vec<Serial>> {
        let mut around = token.model.ancestors(token.index).map(|node| &token.model[node]);
        let repeated = around.find(|node| node.activity.multi_instance.is_some());
        let iteration = repeated.and_then(|repeated| {
            self.lineage(token.execution).find(|(_, row)| row.element.as_ref() == Some(&repeated.id))
        });
        let Some((iteration, _)) = iteration else {
            let instance = self.execution(token.execution)?.instance;
            return Ok(serials(self.tree.executions.find(ExecutionKey::Idle(instance, token.id.clone()))));
        };
        let mut arrived = self.descendants(iteration, Reach::Instance, None);
        arrived.retain(|&other| self.execution(other).is_ok_and(|row| row.waits_at(&token.id)));
        Ok(arrived)
    }

    /// The event that fires first after an event-based gateway cancels one token at each of the others.
    pub fn cancel_rival_events(&mut self, token: &Token) -> Result {
        let model = &token.model;
        let [flow] = token.incoming[..] else { return Ok(()) };
        let gateway = &model[model[flow].source];
        if !matches!(gateway.kind, NodeKind::EventGateway) {
            return Ok(());
        }
        let (parent, reason) = (self.parent(token.execution)?, Name::from("event based gateway cancel"));
        for rival in gateway.outgoing.iter().map(|&flow| model[flow].target).filter(|&rival| rival != token.index) {
            let waiting = self.children(parent).find(|(_, row)| row.element.as_ref() == Some(&model[rival].id));
            if let Some((waiting, _)) = waiting {
                self.remove(waiting, Cause::reason(&reason))?;
            }
        }
        Ok(())
    }
}
