//! Asks whether the requests that were seen, with the deployed model, account for Flowable's state.
//!
//! It never looks at the twin. So a fault of the native engine cannot pass for an outside change, and the verdict
//! can be recorded and holds for any model that is replayed against the same traffic.

mod requests;
mod tasks;

use std::collections::{HashMap, HashSet};

use flowshift_engine::definition::{Definition, Element, Node, NodeKind, Throw, Trigger};

use self::requests::Requests;
use crate::Reason;
use crate::compare::fields::{could_come_from, same_variable};
use crate::compare::path::surplus;
use crate::model::{Catalog, may_write};
use crate::step::{Doubt, Exchange, InstanceState, Snapshot, TimerState, Variable, Visit};

/// How the reasons begin that Flowable gives when a model ends one of its own instances (`DeleteReason`).
const OWN_REASONS: [&str; 5] =
    ["terminate end event", "boundary event", "event subprocess", "transaction canceled", "MI_END"];

/// `before` is `None` if the exchanges begin with the start.
pub fn audit<'a>(
    before: Option<&Snapshot>,
    exchanges: impl Iterator<Item = &'a Exchange>,
    after: &Snapshot,
    catalog: &Catalog,
) -> Option<Doubt> {
    let requests = Requests::read(exchanges);
    let ids: HashSet<&str> = after.instances.iter().map(|instance| &*instance.id).collect();
    let mut called = after.instances.iter().flat_map(InstanceState::visits).filter_map(|visit| visit.called.as_deref());
    let lacks_an_instance = after.instances.iter().any(|it| it.path.is_none()) || called.any(|id| !ids.contains(id));
    // Asynchronous history lags behind the requests.
    if lacks_an_instance || after.tasks().any(|task| task.ended.is_none() && requests.completed.contains(&*task.id)) {
        return Some(Reason::NoHistory.into());
    }
    let earlier: HashMap<&str, &InstanceState> =
        before.iter().flat_map(|snapshot| &snapshot.instances).map(|instance| (&*instance.id, instance)).collect();
    after.instances.iter().enumerate().find_map(|(index, after)| {
        let model = catalog.get(&after.definition)?;
        let before = earlier.get(&*after.id).copied();
        Audit { model: &model.deployed, before, after, requests: &requests, is_root: index == 0 }.doubt()
    })
}

fn outside(detail: String) -> Doubt {
    Doubt { reason: Reason::OutsideChange, detail }
}

struct Audit<'a> {
    model: &'a Definition,
    before: Option<&'a InstanceState>,
    after: &'a InstanceState,
    requests: &'a Requests,
    is_root: bool,
}

impl Audit<'_> {
    fn doubt(&self) -> Option<Doubt> {
        let new = surplus(self.after.visits(), self.before.map_or(&[], InstanceState::visits));
        let change = self.instance().or_else(|| tasks::unexplained(self));
        change.map(outside).or_else(|| self.triggers(&new)).or_else(|| self.variables(&new).map(outside))
    }

    fn instance(&self) -> Option<String> {
        let (after, touched) = (self.after, self.requests.changed.contains(&*self.after.id));
        let is_foreign = |reason: &&str| !OWN_REASONS.iter().any(|own| reason.starts_with(own));
        if let Some(reason) = after.delete_reason.as_deref().filter(is_foreign).filter(|_| self.is_root && !touched) {
            return Some(format!("the instance was deleted ({reason})"));
        }
        let before = self.before;
        if before.is_some_and(|before| before.definition != after.definition) {
            return Some(format!("the instance was migrated to {}", after.definition));
        }
        let labels = before.map(|it| (&it.name, &it.business_key));
        let labels = labels.or(self.requests.labels.as_ref().map(|(name, key)| (name, key)).filter(|_| self.is_root));
        if !touched && labels.is_some_and(|labels| labels != (&after.name, &after.business_key)) {
            return Some("the instance's name or business key was changed".to_owned());
        }
        // While the path stands still, a timer keeps its due date.
        let before = before.filter(|before| !self.requests.moved_a_job && before.path == after.path)?;
        let is_moved = |timer: &&TimerState| {
            let mut earlier = before.timers.iter().filter(|old| old.element == timer.element).peekable();
            earlier.peek().is_some() && earlier.all(|old| old.due != timer.due)
        };
        after.timers.iter().find(is_moved).map(|timer| format!("the timer at {} was rescheduled", timer.element))
    }

    /// Finds a wait state that was left with no request to end it.
    fn triggers(&self, new: &[&Visit]) -> Option<Doubt> {
        // Its request may have come in the last step, and only the job that leaves it in this one.
        let is_leaving = |node: &Node| {
            node.activity.asynchronous_leave && self.before.is_some_and(|it| it.visits_to(&node.id).next().is_some())
        };
        let mut left: Vec<&Node> = Vec::new();
        for visit in new {
            if let Some(Element::Flow(flow)) = self.model.find(&visit.element) {
                let source = &self.model[self.model[flow].source];
                // A fork takes several flows for one trigger.
                if waits_for_a_request(source)
                    && !is_leaving(source)
                    && !left.iter().any(|node| node.id == source.id && source.outgoing.len() > 1)
                {
                    left.push(source);
                }
            }
        }
        let is_signal = |node: &&Node| matches!(node.kind.trigger(), Some(Trigger::Signal(_)));
        let (signals, others): (Vec<&Node>, Vec<&Node>) = left.into_iter().partition(is_signal);
        if others.len() > self.requests.triggers {
            return Some(outside(format!("{} was triggered", others[0].id)));
        }
        let thrown_here = new
            .iter()
            .filter_map(|visit| self.model.find_node(&visit.element))
            .any(|node| matches!(self.model[node].kind, NodeKind::Throw(Throw::Signal { .. })));
        let explained = self.requests.broadcasts > 0 || thrown_here || self.requests.triggers > others.len();
        let signal = signals.first().filter(|_| !explained)?;
        Some(Doubt { reason: Reason::OutsideSignal, detail: format!("{} caught a signal", signal.id) })
    }

    fn variables(&self, new: &[&Visit]) -> Option<String> {
        // A called instance gets its first variables from its caller.
        let known = self.before.and_then(|before| before.variables.as_deref());
        let known = known.or(self.requests.initial_variables.as_deref().filter(|_| self.is_root))?;
        let now = self.after.variables.as_deref()?;
        let open = self.after.visits().iter().filter(|visit| visit.ended.is_none());
        let is_untouched = |visit: &&Visit| visit.task.as_deref().is_none_or(|task| !self.requests.touched(task));
        let at_rest: HashSet<_> =
            open.filter(is_untouched).map(|visit| (&visit.element, visit.started, &visit.execution)).collect();
        let was_open = self.before.iter().flat_map(|it| it.visits()).filter(|visit| visit.ended.is_none());
        let was_open = was_open.filter(|visit| !at_rest.contains(&(&visit.element, visit.started, &visit.execution)));
        let moved: HashSet<&str> = new.iter().copied().chain(was_open).map(|visit| &*visit.element).collect();
        let by_the_model = |name: &str| moved.iter().any(|element| may_write(self.model, element, name));
        let name = self.unexplained_variable(known, now, by_the_model)?;
        Some(format!("the variable {name} was changed"))
    }

    fn unexplained_variable<'v>(
        &self,
        known: &'v [Variable],
        now: &'v [Variable],
        by_the_model: impl Fn(&str) -> bool,
    ) -> Option<&'v str> {
        if self.requests.sent_unnamed_variables {
            return None;
        }
        let is_explained = |variable: &Variable| {
            let unchanged = Variable::find(known, &variable.name).is_some_and(|old| same_variable(old, variable));
            let mut sent = self.requests.variables.get(&variable.name).into_iter().flatten();
            unchanged || sent.any(|sent| could_come_from(variable, sent))
        };
        let changed = now.iter().filter(|variable| !is_explained(variable));
        let removed =
            known.iter().filter(|old| Variable::find(now, &old.name).is_none() && !self.requests.removed_variables);
        changed.chain(removed).map(|variable| &*variable.name).find(|name| !by_the_model(name))
    }
}

fn waits_for_a_request(node: &Node) -> bool {
    match &node.kind {
        NodeKind::ReceiveTask | NodeKind::ExternalTask(_) => true,
        NodeKind::ServiceTask(task) => task.triggerable,
        NodeKind::Start(_) if node.parent.is_none() => false,
        kind => matches!(kind.trigger(), Some(Trigger::Message(_) | Trigger::Signal(_))),
    }
}
