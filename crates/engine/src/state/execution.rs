//! Instances, their tokens, and what the tokens are doing or waiting for.

use serde::{Deserialize, Serialize};

use super::Row;
use crate::time::Timestamp;
use crate::{Name, Serial};

/// A process instance. It shares its serial with its root [`Execution`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instance {
    pub definition: Name,
    pub tenant: Name,
    pub name: Option<Name>,
    pub business_key: Option<Name>,
    pub business_status: Option<Name>,
    pub started: Timestamp,
    pub start_user: Option<Name>,
    pub start_element: Option<Name>,
    pub suspended: bool,
    /// The execution that stands at the call activity, for a called instance.
    pub super_execution: Option<Serial>,
    pub super_instance: Option<Serial>,
}

impl Row for Instance {
    const TAG: u8 = b'i';
    /// The calling execution.
    type Key = Serial;

    fn keys(&self) -> impl IntoIterator<Item = Serial> {
        self.super_execution
    }
}

/// A row of `ACT_RU_EXECUTION`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub instance: Serial,
    /// `None` on the root execution of an instance.
    pub parent: Option<Serial>,
    pub element: Option<Name>,
    pub active: bool,
    pub scope: bool,
    pub event_scope: bool,
    pub multi_instance_root: bool,
}

impl Execution {
    /// Whether this is a token that has arrived at a join.
    pub fn waits_at(&self, gateway: &Name) -> bool {
        !self.active && self.element.as_ref() == Some(gateway)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExecutionKey {
    Parent(Serial),
    /// The armed start events of a scope's event sub-processes.
    Armed(Serial),
    /// The inactive executions of an instance that stand at an element, as those at a join do.
    Idle(Serial, Name),
}

impl Row for Execution {
    const TAG: u8 = b'e';
    type Key = ExecutionKey;

    fn keys(&self) -> impl IntoIterator<Item = ExecutionKey> {
        let armed = self.parent.filter(|_| self.event_scope).map(ExecutionKey::Armed);
        let idle = self.element.as_ref().filter(|_| !self.active);
        let idle = idle.map(|element| ExecutionKey::Idle(self.instance, element.clone()));
        [self.parent.map(ExecutionKey::Parent), armed, idle].into_iter().flatten()
    }
}

/// A visit to an element or a sequence flow. It is a live row while open, and then part of the past.
/// Serials give the order of visits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub instance: Serial,
    pub execution: Serial,
    pub element: Name,
    pub name: Option<Name>,
    /// Flowable's activity type, such as `userTask` or `sequenceFlow`.
    pub kind: Name,
    pub started: Timestamp,
    pub task: Option<Serial>,
    pub assignee: Option<Name>,
    pub called_instance: Option<Serial>,
}

impl Row for Activity {
    const TAG: u8 = b'a';
    /// The visiting execution.
    type Key = Serial;

    fn keys(&self) -> impl IntoIterator<Item = Serial> {
        [self.execution]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subscription {
    pub instance: Serial,
    pub execution: Serial,
    pub element: Name,
    pub kind: SubscriptionKind,
    pub name: Name,
    /// A signal of `processInstance` scope, which no broadcast reaches.
    pub instance_scoped: bool,
    pub created: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum SubscriptionKind {
    Message,
    Signal,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SubscriptionKey {
    Execution(Serial),
    Event(SubscriptionKind, Name),
}

impl Row for Subscription {
    const TAG: u8 = b's';
    type Key = SubscriptionKey;

    fn keys(&self) -> impl IntoIterator<Item = SubscriptionKey> {
        [SubscriptionKey::Execution(self.execution), SubscriptionKey::Event(self.kind, self.name.clone())]
    }
}
