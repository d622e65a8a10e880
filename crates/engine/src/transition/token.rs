//! Reading and changing the execution tree.

use std::iter::successors;
use std::ops::Deref;
use std::sync::Arc;

use super::observers::Entity;
use super::{Result, Transition, failed, serials};
use crate::definition::{Definition, Element, EngineEvent, Node, NodeIndex, NodeKind};
use crate::state::{Execution, ExecutionKey, Instance};
use crate::{Error, Name, Serial};

/// An execution, with the node at which it stands.
#[derive(Clone)]
pub struct Token {
    pub execution: Serial,
    pub model: Arc<Definition>,
    pub index: NodeIndex,
}

impl Token {
    /// Another execution at the same node.
    pub fn held_by(&self, execution: Serial) -> Self {
        Self { execution, ..self.clone() }
    }
}

impl Deref for Token {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.model[self.index]
    }
}

/// What a new execution is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Active,
    Inactive,
    Scope,
    /// The start event of an event sub-process, waiting for its trigger.
    Armed,
    MultiInstanceRoot,
}

impl Transition<'_> {
    pub fn is_live(&self, execution: Serial) -> bool {
        self.tree.executions.get(execution).is_some()
    }

    /// An execution that is live, or that this transition removed.
    pub fn execution(&self, serial: Serial) -> Result<&Execution> {
        let row = self.tree.executions.get(serial).or_else(|| self.removed.get(&serial));
        row.ok_or_else(|| self.missing("execution", serial))
    }

    pub fn instance_of(&self, execution: Serial) -> Result<&Instance> {
        let serial = self.execution(execution)?.instance;
        self.tree.instances.get(serial).ok_or_else(|| self.missing("process instance", serial))
    }

    pub fn root_instance(&self, execution: Serial) -> Result<Serial> {
        let mut root = self.execution(execution)?.instance;
        while let Some(caller) = self.instance_of(root)?.super_instance {
            root = caller;
        }
        Ok(root)
    }

    pub fn missing(&self, what: &str, serial: Serial) -> Error {
        Error::NotFound(format!("Could not find a {what} with id '{}'.", self.tree.public_id(serial)))
    }

    pub fn public_id(&self, serial: Serial) -> String {
        self.tree.public_id(serial).as_str().to_owned()
    }

    pub fn model(&self, execution: Serial) -> Result<Arc<Definition>> {
        let id = &self.instance_of(execution)?.definition;
        if let Some((_, model)) = self.models.borrow().iter().find(|(known, _)| known == id) {
            return Ok(model.clone());
        }
        let model = self.context.definitions.by_id(id)?.model;
        self.models.borrow_mut().push((id.clone(), model.clone()));
        Ok(model)
    }

    /// Where an execution stands. The root execution of an instance stands nowhere.
    pub fn position(&self, execution: Serial) -> Result<(Arc<Definition>, Option<Element>)> {
        let model = self.model(execution)?;
        let Some(id) = &self.execution(execution)?.element else { return Ok((model, None)) };
        match model.find(id) {
            Some(element) => Ok((model, Some(element))),
            None => failed(format!("The process '{}' has no element '{id}'", model.key)),
        }
    }

    /// `None` for an execution that is on a flow, or is an instance.
    pub fn try_token(&self, execution: Serial) -> Result<Option<Token>> {
        Ok(match self.position(execution)? {
            (model, Some(Element::Node(index))) => Some(Token { execution, model, index }),
            _ => None,
        })
    }

    pub fn token(&self, execution: Serial) -> Result<Token> {
        match self.try_token(execution)? {
            Some(token) => Ok(token),
            None => failed(format!("The execution '{}' does not stand at an activity", self.public_id(execution))),
        }
    }

    pub fn parent(&self, execution: Serial) -> Result<Serial> {
        match self.execution(execution)?.parent {
            Some(parent) => Ok(parent),
            None => failed(format!("The execution '{}' has no parent", self.public_id(execution))),
        }
    }

    /// An execution and those above it, up to its instance.
    pub fn lineage(&self, execution: Serial) -> impl Iterator<Item = (Serial, &Execution)> {
        let row = move |serial| Some((serial, self.execution(serial).ok()?));
        successors(row(execution), move |(_, child)| row(child.parent?))
    }

    /// The nearest scope at or above an execution.
    pub fn scope_of(&self, execution: Serial) -> Result<Serial> {
        let scope = self.lineage(execution).find(|(_, row)| row.scope);
        scope.map(|(serial, _)| serial).ok_or_else(|| self.missing("scope around the execution", execution))
    }

    pub fn children(&self, parent: Serial) -> impl DoubleEndedIterator<Item = (Serial, &Execution)> {
        self.tree.executions.find(ExecutionKey::Parent(parent))
    }

    /// Whether anything but boundary events is left below an execution.
    pub fn has_work_left(&self, parent: Serial) -> Result<bool> {
        let model = self.model(parent)?;
        let node = |row: &Execution| model.find_node(row.element.as_ref()?).map(|node| &model[node].kind);
        Ok(self.children(parent).any(|(_, row)| !matches!(node(row), Some(NodeKind::Boundary(_)))))
    }

    /// The running instance that an execution has called.
    pub fn called_instance(&self, execution: Serial) -> Option<Serial> {
        let (instance, _) = self.tree.instances.find(execution).next_back()?;
        self.is_live(instance).then_some(instance)
    }

    /// What lies below an execution, each parent before its children. `spared` is left out with all below it.
    pub fn descendants(&self, top: Serial, reach: Reach, spared: Option<Serial>) -> Vec<Serial> {
        let (mut found, mut pending) = (Vec::new(), vec![top]);
        while let Some(execution) = pending.pop() {
            if execution != top {
                found.push(execution);
            }
            if reach == Reach::Calls {
                pending.extend(self.called_instance(execution));
            }
            pending.extend(self.children(execution).rev().map(|(child, _)| child).filter(|&c| Some(c) != spared));
        }
        found
    }

    pub fn child_serials(&self, parent: Serial) -> Vec<Serial> {
        serials(self.children(parent))
    }

    pub fn spawn(&mut self, parent: Serial, element: &Name, role: Role) -> Result<Serial> {
        let row = Execution {
            instance: self.execution(parent)?.instance,
            parent: Some(parent),
            element: Some(element.clone()),
            active: matches!(role, Role::Active | Role::Scope),
            scope: role == Role::Scope,
            event_scope: role == Role::Armed,
            multi_instance_root: role == Role::MultiInstanceRoot,
        };
        if !self.is_live(parent) {
            return failed(format!("The element '{element}' cannot begin in a scope that has ended"));
        }
        let (serial, active) = (self.tree.new_serial()?, row.active);
        self.tree.executions.insert(serial, row);
        self.count_iteration(serial, active.into())?;
        self.announce(EngineEvent::EntityCreated, serial, Entity::Execution(serial))?;
        Ok(serial)
    }

    pub fn set_active(&mut self, execution: Serial, active: bool) -> Result {
        if self.tree.executions.get(execution).is_some_and(|row| row.active != active) {
            self.tree.executions.update(execution, |row| row.active = active);
            self.count_iteration(execution, if active { 1 } else { -1 })?;
        }
        Ok(())
    }

    pub fn move_to(&mut self, execution: Serial, element: &Name, active: bool) {
        self.tree.executions.update(execution, |row| (row.element, row.active) = (Some(element.clone()), active));
    }
}

/// How far down [`Transition::descendants`] looks.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Instance,
    /// Into called instances too.
    Calls,
}
