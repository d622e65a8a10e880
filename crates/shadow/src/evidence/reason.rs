//! Why something is unverified.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    OutsideChange,
    OutsideSignal,
    Concurrent,
    AssumedAnswer,
    NoAnswer,
    Dropped,
    ProbeFailed,
    NoHistory,
    NotCaptured,
    BeganEarlier,
    AfterDivergence,
    LeftFlowable,
    Masked,
    UnnamedCaller,
    Blocked,
    NoDefinition,
    Redeployed,
    Stopped,
    /// Also any reason that a later release wrote.
    #[serde(other)]
    Other,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutsideChange => "changed on Flowable by something other than the gateway's clients",
            Self::OutsideSignal => "moved by a signal that another instance may have thrown",
            Self::Concurrent => "overlapping requests or jobs, whose order is unknown",
            Self::AssumedAnswer => "depends on the answer to an outside call, which was not seen",
            Self::NoAnswer => "Flowable's answer to a write was not seen",
            Self::Dropped => "dropped, to stay within the limits of the shadow or the recording",
            Self::ProbeFailed => "Flowable's state could not be read",
            Self::NoHistory => "Flowable's history level does not show it",
            Self::NotCaptured => "the capture may lack a request of this flow",
            Self::BeganEarlier => "the flow began before it could be followed",
            Self::AfterDivergence => "in a flow that diverged",
            Self::LeftFlowable => "the flow was imported",
            Self::Masked => "depends on a masked variable",
            Self::UnnamedCaller => "depends on who made a request, whose login shows no name",
            Self::Blocked => "its definition cannot run natively",
            Self::NoDefinition => "its definition is not at hand",
            Self::Redeployed => "a process that it calls was deployed anew while it ran",
            Self::Stopped => "the flow was still running when the gateway or the recording stopped",
            Self::Other => "the comparison failed; see the log",
        })
    }
}
