//! The journal. A row joins it once, in its final form; Flowable's history is the journal plus the live rows.

use serde::{Deserialize, Serialize};

use super::{Activity, Instance, Link, Task, Variable};
use crate::time::Timestamp;
use crate::value::Value;
use crate::{Name, Serial};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Past {
    Instance {
        serial: Serial,
        row: Instance,
        ending: Ending,
        end_element: Option<Name>,
    },
    Activity {
        serial: Serial,
        row: Activity,
        ending: Ending,
    },
    Task {
        serial: Serial,
        row: Task,
        ending: Ending,
    },
    /// A variable whose scope ended. One that was deleted leaves no history.
    Variable {
        serial: Serial,
        row: Variable,
    },
    /// A link whose holder ended, or one that only history has, such as a task's `assignee`.
    Link {
        serial: Serial,
        row: Link,
    },
    Comment {
        serial: Serial,
        row: Comment,
    },
    Attachment {
        serial: Serial,
        row: Attachment,
    },
    Detail {
        serial: Serial,
        row: Detail,
    },
    /// Takes back an earlier entry, with everything that belongs to it.
    Erased {
        serial: Serial,
    },
    /// An instance did not end as its entry says, but goes on under another id. The rows that belong to it stand.
    Returned {
        serial: Serial,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub at: Timestamp,
    pub by: Option<Name>,
    /// Why the row was deleted, if it did not simply finish.
    pub reason: Option<Name>,
}

/// A row of `ACT_HI_COMMENT`: a comment, or an event such as `AddUserLink`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub task: Option<Serial>,
    pub instance: Option<Serial>,
    /// `comment` or `event`.
    pub kind: Name,
    pub action: Name,
    pub user: Option<Name>,
    pub at: Timestamp,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    pub task: Option<Serial>,
    pub instance: Option<Serial>,
    pub name: Option<Name>,
    pub description: Option<Name>,
    pub kind: Option<Name>,
    pub url: Option<String>,
    pub content: Option<Vec<u8>>,
    pub user: Option<Name>,
    pub at: Timestamp,
}

/// A row of `ACT_HI_DETAIL`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    pub instance: Option<Serial>,
    pub execution: Option<Serial>,
    pub task: Option<Serial>,
    pub activity: Option<Serial>,
    pub at: Timestamp,
    pub name: Name,
    pub kind: DetailKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DetailKind {
    VariableUpdate { value: Value, revision: u32 },
    FormProperty { value: Option<String> },
}
