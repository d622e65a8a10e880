//! Joins loose nodes and flows into a graph. Every source of definitions ends here.

use std::collections::HashMap;

use super::{Definition, Element, Flow, FlowIndex, Node, NodeIndex, NodeKind, Scope};
use crate::Name;

impl Definition {
    /// With no settings, and no nodes until it is linked.
    pub(super) fn empty(key: Name, line: u32) -> Self {
        Self {
            key,
            name: None,
            documentation: None,
            category: None,
            line,
            listeners: Vec::new(),
            event_listeners: Vec::new(),
            candidate_starter_users: Vec::new(),
            candidate_starter_groups: Vec::new(),
            has_diagram: false,
            errors: Default::default(),
            beans: Default::default(),
            root: Scope::default(),
            nodes: Vec::new(),
            flows: Vec::new(),
            elements: HashMap::new(),
        }
    }

    /// Takes nodes that know their parent and flows that know their ends, and fills in the other direction.
    pub(super) fn link(&mut self, nodes: Vec<Node>, flows: Vec<Flow>) {
        self.elements = HashMap::with_capacity(nodes.len() + flows.len());
        self.nodes = nodes;
        for index in (0..self.nodes.len() as u32).map(NodeIndex) {
            self.link_node(index);
        }
        for (flow, index) in flows.iter().zip((0..).map(FlowIndex)) {
            self.elements.insert(flow.id.clone(), Element::Flow(index));
            self.node_mut(flow.source).outgoing.push(index);
            self.node_mut(flow.target).incoming.push(index);
        }
        self.flows = flows;
    }

    fn link_node(&mut self, index: NodeIndex) {
        self.elements.insert(self[index].id.clone(), Element::Node(index));
        let parent = self[index].parent;
        self.scope_mut(parent).nodes.push(index);
        match &self[index].kind {
            NodeKind::Start(start) => {
                let is_plain = start.trigger.is_none();
                let scope = self.scope_mut(parent);
                scope.starts.push(index);
                if is_plain || scope.initial.is_none() {
                    scope.initial = Some(index);
                }
            }
            NodeKind::Boundary(boundary) => self.node_mut(boundary.attached_to).boundaries.push(index),
            NodeKind::EventSubProcess => self.scope_mut(parent).event_sub_processes.push(index),
            _ => {}
        }
    }

    fn node_mut(&mut self, index: NodeIndex) -> &mut Node {
        &mut self.nodes[index.0 as usize]
    }

    fn scope_mut(&mut self, owner: Option<NodeIndex>) -> &mut Scope {
        match owner {
            Some(node) => &mut self.node_mut(node).scope,
            None => &mut self.root,
        }
    }
}
