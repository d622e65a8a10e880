//! What the comparison is fed. These types are also the recording format, so a field is never renamed or removed.

pub(crate) mod credentials;
mod exchange;
mod snapshot;
mod tapped;
pub(crate) mod wire;

use flowshift_engine::Name;
use serde::{Deserialize, Serialize};

pub use exchange::{Exchange, Sighting, SightingKind, Subject};
pub use snapshot::{InstanceState, Snapshot, TaskState, TimerState, Variable, Visit};
pub use tapped::Tapped;

use crate::Reason;

/// What happened to one flow between two quiet points. A flow is a root instance with the instances that it calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    /// Flowable's id of the root instance.
    pub instance: Name,
    /// Flowable's id of its definition.
    pub definition: Name,
    /// On a flow's first step, the ids of the definitions that it may call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub callees: Vec<Name>,
    /// Counts the flow's steps from 0, so that a missing one is noticed.
    pub number: u32,
    /// In the order in which they began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exchanges: Vec<Exchange>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sightings: Vec<Sighting>,
    /// The calls of its HTTP tasks, if they passed the callback tap.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Tapped>,
    /// Flowable's state after the exchanges. Traffic captures have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Snapshot>,
    /// Why the exchanges may not account for the state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    /// No step follows, because the flow has ended or is no longer followed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub last: bool,
    /// The shadow gave the flow up, for the reason in `doubt`. The exchanges are counted and not compared.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandoned: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub reason: Reason,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
}

impl From<Reason> for Doubt {
    fn from(reason: Reason) -> Self {
        Self { reason, detail: String::new() }
    }
}

impl Step {
    /// The ids of the definitions that the step needs, the root's first.
    pub fn definitions(&self) -> impl Iterator<Item = &Name> {
        let called = self.state.iter().flat_map(|state| &state.instances).skip(1);
        std::iter::once(&self.definition).chain(&self.callees).chain(called.map(|instance| &instance.definition))
    }

    /// When the step began, in microseconds since 1970.
    pub fn at(&self) -> Option<i64> {
        let observed = || self.state.as_ref().map(|state| state.at.millis() * 1000);
        self.exchanges.first().map(|exchange| exchange.at).or_else(observed)
    }
}
