//! What JSON flows and the library add to the engine: their commands, their trail, and their plain values.
//!
//! An action, which is a callback or a closure, waits as an external job. The job's id is its idempotency key.

mod note;
mod plain;

use crate::command::Variables;
use crate::definition::NodeIndex;
use crate::time::Timestamp;
use crate::{Name, Serial, TreeId};

pub use self::note::{Deed, Note};
pub use self::plain::{Plain, PlainMembers, decimal};

/// What expressions call the flow's id.
pub const FLOW_ID: &str = "flowId";
/// What expressions call the object of all variables.
pub const VARIABLES: &str = "variables";
/// The transient variable by which a caller picks among a step's next steps.
pub const NEXT_STEP: &str = "nextStep";
/// The variable that tells a compensating step what failed: an object with `step` and `message`.
pub const FAILURE: &str = "flowFailure";
/// Variables whose names begin so are flowshift's own, and are not shown.
pub const PRIVATE_PREFIX: &str = "_flow.";

/// The ids of the two built-in endings.
pub const END: &str = "end";
pub const REJECT: &str = "reject";

/// A callback's topic is this and its `host:port`, so that each host has a queue of its own.
pub const CALLBACK_TOPIC: &str = "flowshift:callback:";
pub const CODE_TOPIC: &str = "flowshift:code";
/// Of the job that announces a dead letter.
pub const ALERT_TOPIC: &str = "flowshift:alert";

/// The waits before the attempts that come from the queue, in milliseconds.
pub const DEFAULT_BACKOFF: [u32; 3] = [1000, 3000, 9000];

/// Set in the birth time of a tree whose id was derived from a caller's. No clock gets there before the year 2248.
const DERIVED: u64 = 1 << 43;

#[derive(Clone, Debug)]
pub enum FlowCommand {
    /// Adds to the trail.
    Note(Note),
    /// Takes an action's job, or renews the lease on it. The outcome has the variables.
    Take {
        job: Serial,
        worker: Name,
        until: Timestamp,
    },
    /// Counts even if the lease has lapsed, since the work is done.
    Succeed {
        job: Serial,
        variables: Variables,
        next: Option<Name>,
    },
    Fail {
        job: Serial,
        worker: Name,
        message: String,
        severity: Severity,
        alerts: bool,
    },
    /// Moves the token and its job to a later action, which the job's holder has reached by itself.
    Skip {
        job: Serial,
        to: NodeIndex,
    },
    /// Gives a dead letter its attempts again.
    Revive {
        job: Serial,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// Another attempt may succeed.
    Passing,
    /// No attempt will, so the step has failed.
    Final,
    /// The step has failed, and the flow cannot go where a failure leads.
    Stuck,
}

/// The tree of a flow that its caller has named, from a hash of that name. Creating it twice is then impossible.
pub fn derived_tree(tenant: u16, hash: u128) -> TreeId {
    TreeId { born: DERIVED | (hash >> 32) as u64 & (DERIVED - 1), tenant, random: hash as u32 }
}

pub fn is_derived(tree: TreeId) -> bool {
    tree.born & DERIVED != 0
}

/// What callers know a flow by: the name that they gave it, which is kept as its business key, or else its tree's id.
pub fn id(tree: TreeId, business_key: Option<&str>) -> String {
    business_key.filter(|_| is_derived(tree)).map_or_else(|| tree.to_string(), str::to_owned)
}
