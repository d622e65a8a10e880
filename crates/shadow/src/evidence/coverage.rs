//! How much of a model the evidence has seen.

use std::collections::BTreeSet;

use flowshift_engine::Name;
use flowshift_engine::definition::{Definition, Flow, Node, NodeKind};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    /// Elements and sequence flows.
    pub total: usize,
    pub seen: usize,
    pub never_seen: Vec<String>,
}

impl Coverage {
    pub fn of(model: &Definition, covered: &BTreeSet<Name>) -> Self {
        let passed = |node: &Node| node.outgoing.iter().any(|&flow| covered.contains(&model[flow].id));
        // History has no row for an event sub-process, nor for the flows that leave an event-based gateway.
        let node_is_seen = |node: &Node| {
            covered.contains(&node.id) || passed(node) || node.scope.nodes.iter().any(|&inner| passed(&model[inner]))
        };
        let flow_is_seen = |flow: &Flow| {
            covered.contains(&flow.id)
                || matches!(model[flow.source].kind, NodeKind::EventGateway) && passed(&model[flow.target])
        };
        let flows = model.flows().filter(|(_, flow)| !flow_is_seen(flow));
        let branches =
            flows.map(|(_, flow)| format!("{} ({} → {})", flow.id, model[flow.source].id, model[flow.target].id));
        let nodes = model.nodes().filter(|(_, node)| !node_is_seen(node)).map(|(_, node)| node.id.to_string());
        let never_seen: Vec<_> = branches.chain(nodes).collect();
        let total = model.nodes().len() + model.flows().len();
        Self { total, seen: total - never_seen.len(), never_seen }
    }

    /// Adds a process that the model calls, since a call tree moves as a whole.
    pub fn add_callee(&mut self, callee: &Definition, covered: &BTreeSet<Name>) {
        let prefix = format!("{}/", callee.key);
        let its_own = covered.iter().filter_map(|element| Some(element.strip_prefix(&prefix)?.into())).collect();
        let Self { total, seen, never_seen } = Self::of(callee, &its_own);
        (self.total, self.seen) = (self.total + total, self.seen + seen);
        self.never_seen.extend(never_seen.into_iter().map(|element| format!("{prefix}{element}")));
    }

    /// [`Self::never_seen`], without the ends of the sequence flows.
    pub fn unseen_ids(&self) -> impl Iterator<Item = &str> {
        self.never_seen.iter().filter_map(|entry| entry.split(" (").next())
    }

    /// Rounded down, so that 100 means everything.
    pub fn percent(&self) -> u8 {
        (self.seen * 100).checked_div(self.total).unwrap_or(0) as u8
    }
}
