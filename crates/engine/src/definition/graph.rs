//! The compiled graph of one process: nodes and flows in arrays, joined by indexes.

use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Activity, DataObject, EventListener, Listener, NodeKind};
use crate::Name;
use crate::expr::Expression;

/// One process, ready to be walked. It never changes once it is compiled.
#[derive(Debug)]
pub struct Definition {
    pub key: Name,
    pub name: Option<Name>,
    pub documentation: Option<String>,
    /// The file's `targetNamespace`.
    pub category: Option<String>,
    pub line: u32,
    /// Execution listeners on the process itself.
    pub listeners: Vec<Listener>,
    pub event_listeners: Vec<EventListener>,
    pub candidate_starter_users: Vec<String>,
    pub candidate_starter_groups: Vec<String>,
    /// Whether the file draws this process.
    pub has_diagram: bool,
    /// The `errorCode` of each error that the file declares, by id.
    pub errors: Arc<HashMap<Name, Option<Name>>>,
    /// The names whose members are reached through bindings.
    pub beans: BTreeSet<String>,
    /// What lies directly in the process.
    pub root: Scope,
    pub(super) nodes: Vec<Node>,
    pub(super) flows: Vec<Flow>,
    pub(super) elements: HashMap<Name, Element>,
}

/// A node's place in its source, counted depth first. The same source always gives the same index, so it may be stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeIndex(pub u32);

/// A sequence flow's place in its source. As stable as [`NodeIndex`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FlowIndex(pub u32);

/// Anything that activity history can name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Element {
    Node(NodeIndex),
    Flow(FlowIndex),
}

/// An event, gateway, task or sub-process.
#[derive(Debug)]
pub struct Node {
    pub id: Name,
    pub name: Option<Name>,
    /// The name as an expression, if it holds one that history shows evaluated.
    pub label: Option<Expression>,
    pub documentation: Option<String>,
    pub line: u32,
    pub kind: NodeKind,
    /// The sub-process around this node, or `None` directly in the process.
    pub parent: Option<NodeIndex>,
    pub incoming: Vec<FlowIndex>,
    /// In source order, which is the order in which Flowable tries them.
    pub outgoing: Vec<FlowIndex>,
    pub default_flow: Option<FlowIndex>,
    /// The boundary events attached to this node, in source order.
    pub boundaries: Vec<NodeIndex>,
    /// What lies directly inside. Empty unless this is a sub-process.
    pub scope: Scope,
    /// Execution listeners.
    pub listeners: Vec<Listener>,
    pub activity: Activity,
}

impl Node {
    /// Whether this is the start event of an event sub-process.
    pub fn starts_handler(&self) -> bool {
        matches!(self.kind, NodeKind::Start(_)) && self.parent.is_some() && self.kind.trigger().is_some()
    }
}

/// The direct contents of a process or sub-process, each list in source order.
#[derive(Debug, Default)]
pub struct Scope {
    pub nodes: Vec<NodeIndex>,
    /// Every start event.
    pub starts: Vec<NodeIndex>,
    /// Where a plain start begins: the start event with no trigger, or else the first one.
    pub initial: Option<NodeIndex>,
    pub event_sub_processes: Vec<NodeIndex>,
    pub data_objects: Vec<DataObject>,
}

/// A sequence flow.
#[derive(Debug)]
pub struct Flow {
    pub id: Name,
    pub name: Option<Name>,
    /// As [`Node::label`].
    pub label: Option<Expression>,
    pub line: u32,
    pub source: NodeIndex,
    pub target: NodeIndex,
    pub condition: Option<Expression>,
    pub skip: Option<Expression>,
    /// Execution listeners.
    pub listeners: Vec<Listener>,
}

impl Definition {
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = (NodeIndex, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeIndex(index as u32), node))
    }

    pub fn flows(&self) -> impl ExactSizeIterator<Item = (FlowIndex, &Flow)> {
        self.flows.iter().enumerate().map(|(index, flow)| (FlowIndex(index as u32), flow))
    }

    pub fn find(&self, id: &str) -> Option<Element> {
        self.elements.get(id).copied()
    }

    pub fn find_node(&self, id: &str) -> Option<NodeIndex> {
        match self.find(id)? {
            Element::Node(node) => Some(node),
            Element::Flow(_) => None,
        }
    }

    pub fn id_of(&self, element: Element) -> &Name {
        match element {
            Element::Node(node) => &self[node].id,
            Element::Flow(flow) => &self[flow].id,
        }
    }

    pub fn name_of(&self, element: Element) -> Option<&Name> {
        match element {
            Element::Node(node) => self[node].name.as_ref(),
            Element::Flow(flow) => self[flow].name.as_ref(),
        }
    }

    /// The element's `activityType` in Flowable's history.
    pub fn activity_type(&self, element: Element) -> &'static str {
        match element {
            Element::Node(node) => self[node].kind.activity_type(),
            Element::Flow(_) => "sequenceFlow",
        }
    }

    /// What a thrown error means to this process. Flowable reads it as an error's id first, and as a code otherwise
    /// (`ErrorPropagation.retrieveErrorCode`). `None` is caught by every error event.
    pub fn error_code<'a>(&'a self, thrown: &'a str) -> Option<&'a str> {
        self.errors.get(thrown).map_or(Some(thrown), Option::as_deref)
    }

    /// The contents of a sub-process, or of the process for `None`.
    pub fn scope(&self, owner: Option<NodeIndex>) -> &Scope {
        owner.map_or(&self.root, |node| &self[node].scope)
    }

    /// The sub-processes around a node, innermost first.
    pub fn ancestors(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> {
        self.scopes_from(self[node].parent)
    }

    /// A sub-process and those around it, innermost first.
    pub(super) fn scopes_from(&self, innermost: Option<NodeIndex>) -> impl Iterator<Item = NodeIndex> {
        std::iter::successors(innermost, |&owner| self[owner].parent)
    }
}

impl Index<NodeIndex> for Definition {
    type Output = Node;

    fn index(&self, index: NodeIndex) -> &Node {
        &self.nodes[index.0 as usize]
    }
}

impl Index<FlowIndex> for Definition {
    type Output = Flow;

    fn index(&self, index: FlowIndex) -> &Flow {
        &self.flows[index.0 as usize]
    }
}
