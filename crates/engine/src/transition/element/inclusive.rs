//! The inclusive join fires when no sibling of its tokens can still reach it (`InclusiveGatewayActivityBehavior`).

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::Serial;
use crate::definition::{Definition, Element, NodeIndex, NodeKind};
use crate::state::{Execution, ExecutionKey};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::Token;
use crate::transition::{Result, Transition, serials};

/// Whether a join of an instance waits for a job. Finding out takes a look at every execution.
type AwaitedJobs = BTreeMap<(Serial, NodeIndex), bool>;

impl Transition<'_> {
    pub fn arrive_inclusive(&mut self, token: &Token) -> Result {
        self.set_active(token.execution, false)?;
        self.close_activity(token.execution, None)?;
        self.join_inclusive(token, &mut AwaitedJobs::new())
    }

    fn join_inclusive(&mut self, token: &Token, jobs: &mut AwaitedJobs) -> Result {
        let parent = self.parent(token.execution)?;
        let upstream = upstream_of(&token.model, token.index);
        let is_awaited =
            self.children(parent).any(|(_, row)| match row.element.as_ref().and_then(|id| token.model.find(id)) {
                Some(Element::Node(node)) => node != token.index && upstream.contains(&node),
                Some(Element::Flow(flow)) => upstream.contains(&token.model[flow].target),
                None => false,
            });
        if !is_awaited && !self.awaits_a_job(token, jobs)? {
            let others =
                self.children(parent).filter(|&(other, row)| other != token.execution && row.waits_at(&token.id));
            for other in serials(others) {
                self.remove(other, Cause::default())?;
            }
            self.plan(token.execution, Step::Leave);
        }
        Ok(())
    }

    /// An asynchronous join waits for every token whose job has yet to enter it, even in another run of its scope.
    fn awaits_a_job(&self, token: &Token, known: &mut AwaitedJobs) -> Result<bool> {
        let instance = self.execution(token.execution)?.instance;
        let is_arriving =
            |row: &Execution| row.active && row.instance == instance && row.element.as_ref() == Some(&token.id);
        let look = || self.tree.executions.iter().any(|(_, row)| is_arriving(row));
        Ok(token.activity.asynchronous && *known.entry((instance, token.index)).or_insert_with(look))
    }

    /// Looks again at the waiting joins, once, as `ExecuteInactiveBehaviorsOperation` does. A synchronous join inside
    /// a multi-instance activity is reviewed only if its own scope stirred, so the other iterations cost nothing.
    pub fn review_inclusive_joins(&mut self) -> Result {
        let (mut waiting, mut instances) = (BTreeSet::new(), BTreeSet::new());
        for scope in take(&mut self.agenda.stirred) {
            let instance = self.execution(scope)?.instance;
            instances.extend(self.is_live(instance).then_some(instance));
            if let Some(around) = self.try_token(scope)?.filter(|_| self.is_live(scope))
                && !self.execution(scope)?.multi_instance_root
            {
                for join in inclusive_joins(&around.model, around.scope.nodes.iter().copied()) {
                    waiting
                        .extend(serials(self.children(scope).filter(|(_, row)| row.waits_at(&around.model[join].id))));
                }
            }
        }
        for instance in instances {
            waiting.extend(self.waiting_on_other_scopes(instance)?);
        }
        let mut jobs = AwaitedJobs::new();
        for execution in waiting {
            if self.is_live(execution) {
                self.join_inclusive(&self.token(execution)?, &mut jobs)?;
            }
        }
        Ok(())
    }

    fn waiting_on_other_scopes(&self, instance: Serial) -> Result<Vec<Serial>> {
        let model = self.model(instance)?;
        let joins = inclusive_joins(&model, model.nodes().map(|(index, _)| index)).filter(|&join| {
            model[join].activity.asynchronous
                || model.ancestors(join).all(|around| model[around].activity.multi_instance.is_none())
        });
        Ok(serials(
            joins.flat_map(|join| self.tree.executions.find(ExecutionKey::Idle(instance, model[join].id.clone()))),
        ))
    }
}

fn inclusive_joins(model: &Definition, nodes: impl Iterator<Item = NodeIndex>) -> impl Iterator<Item = NodeIndex> {
    nodes.filter(|&node| matches!(model[node].kind, NodeKind::InclusiveGateway))
}

/// The nodes from which flows lead to a gateway, whatever their conditions (`ExecutionGraphUtil.isReachable`).
fn upstream_of(model: &Definition, gateway: NodeIndex) -> BTreeSet<NodeIndex> {
    let mut upstream = BTreeSet::new();
    // To Flowable, nothing reaches a gateway that has no way out.
    let mut pending = Vec::from_iter((!model[gateway].outgoing.is_empty()).then_some(gateway));
    let in_handler = model.ancestors(gateway).any(|around| matches!(model[around].kind, NodeKind::EventSubProcess));
    while let Some(node) = pending.pop() {
        if !(in_handler && matches!(model[node].kind, NodeKind::Start(_))) && upstream.insert(node) {
            pending.extend(model[node].incoming.iter().map(|&flow| model[flow].source));
        }
    }
    upstream
}
