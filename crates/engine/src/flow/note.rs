//! A flow's trail. Its notes lie in the journal as comments that belong to no task or instance, so that Flowable's API
//! does not show them.

use serde::{Deserialize, Serialize};

use crate::Name;
use crate::state::Comment;
use crate::time::Timestamp;

const KIND: &str = "flow";

/// Stored as JSON, so members may be added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Note {
    /// A request that may be repeated, with a hash of what it asked.
    Requested {
        key: Name,
        digest: Name,
    },
    Claimed {
        step: Name,
        assignee: Name,
    },
    Completed {
        step: Name,
        next_step: Name,
    },
    TimedOut {
        step: Name,
        next_step: Name,
    },
    Reassigned {
        step: Name,
        assignee: Name,
    },
    AttemptFailed {
        step: Name,
        error: String,
    },
    /// The flow went on to the step's `onFailure`.
    Failed {
        step: Name,
        next_step: Name,
    },
    Skipped {
        step: Name,
        next_step: Name,
    },
    DeadLettered {
        step: Name,
    },
    Retried {
        step: Name,
    },
}

/// A note with who caused it, and when.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deed {
    pub note: Note,
    pub by: Option<Name>,
    pub at: Timestamp,
}

impl Deed {
    /// `None` for any other comment.
    pub fn of(comment: &Comment) -> Option<Self> {
        let note = (*comment.kind == *KIND).then(|| serde_json::from_str(&comment.message).ok())??;
        Some(Self { note, by: comment.user.clone(), at: comment.at })
    }

    pub(crate) fn into_comment(self) -> Comment {
        let message = serde_json::to_string(&self.note).expect("a note holds only text");
        let (kind, action) = (KIND.into(), Name::default());
        Comment { task: None, instance: None, kind, action, user: self.by, at: self.at, message }
    }
}
