use serde::{Deserialize, Serialize};

use super::Row;
use crate::time::Timestamp;
use crate::{Name, Serial};

/// A row of `ACT_RU_TASK`. A stand-alone task or a sub-task has no instance, execution or element.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub instance: Option<Serial>,
    pub execution: Option<Serial>,
    pub element: Option<Name>,
    pub parent: Option<Serial>,
    pub tenant: Name,
    pub name: Option<Name>,
    pub description: Option<Name>,
    pub category: Option<Name>,
    pub form_key: Option<Name>,
    pub assignee: Option<Name>,
    pub owner: Option<Name>,
    pub delegation: Option<Delegation>,
    pub priority: i32,
    pub created: Timestamp,
    pub claimed: Option<Timestamp>,
    pub due: Option<Timestamp>,
    pub suspended: bool,
    /// The task as history still has it, after a change that Flowable does not record, such as a listener's.
    pub recorded: Option<Box<Task>>,
}

impl Task {
    pub const DEFAULT_PRIORITY: i32 = 50;

    /// A task with nothing filled in.
    pub fn new(tenant: Name, created: Timestamp) -> Self {
        Self { tenant, created, priority: Self::DEFAULT_PRIORITY, ..Self::default() }
    }

    /// What history queries show of the open task.
    pub fn in_history(&self) -> &Self {
        self.recorded.as_deref().unwrap_or(self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Delegation {
    Pending,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TaskKey {
    Execution(Serial),
    Parent(Serial),
}

impl Row for Task {
    const TAG: u8 = b't';
    type Key = TaskKey;

    fn keys(&self) -> impl IntoIterator<Item = TaskKey> {
        self.execution.map(TaskKey::Execution).into_iter().chain(self.parent.map(TaskKey::Parent))
    }
}
