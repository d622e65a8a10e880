//! Events: what they wait for and what they throw.

use super::{FormProperty, NodeIndex, ResultVariable};
use crate::Name;
use crate::expr::Expression;

#[derive(Debug, Default)]
pub struct StartEvent {
    pub trigger: Option<Trigger>,
    /// In an event sub-process, whether it cancels the scope around it.
    pub interrupting: bool,
    /// The variable that receives the id of the user who starts the instance.
    pub initiator: Option<Name>,
    pub form_key: Option<Name>,
    pub form_properties: Vec<FormProperty>,
}

#[derive(Debug)]
pub enum EndEvent {
    Plain,
    /// Throws its `errorRef` as written. Each process that it passes reads it with `Definition::error_code`.
    Error {
        code: Name,
    },
    Escalation {
        code: Option<Name>,
    },
    Terminate {
        /// Ends the whole call tree.
        all: bool,
        /// Ends every instance of the nearest multi-instance activity.
        multi_instance: bool,
    },
}

#[derive(Debug)]
pub struct BoundaryEvent {
    pub attached_to: NodeIndex,
    pub interrupting: bool,
    pub trigger: Trigger,
}

/// What an event waits for.
#[derive(Debug)]
pub enum Trigger {
    Timer(Timer),
    /// The message's name.
    Message(Expression),
    Signal(Signal),
    Error(ErrorCatch),
    /// Looked up from `escalationRef`. `None` catches every escalation.
    Escalation {
        code: Option<Name>,
    },
    Condition(Expression),
}

impl Trigger {
    /// Whether a subscription or a job waits for it.
    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Timer(_) | Self::Message(_) | Self::Signal(_))
    }
}

/// What an intermediate throw event does.
#[derive(Debug)]
pub enum Throw {
    Nothing,
    Escalation {
        code: Option<Name>,
    },
    Signal {
        signal: Signal,
        /// Each receiver gets it through a job.
        asynchronous: bool,
    },
}

#[derive(Debug)]
pub struct Timer {
    pub kind: TimerKind,
    pub value: Expression,
    /// When a cycle stops repeating.
    pub end_date: Option<Expression>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TimerKind {
    Date,
    Duration,
    Cycle,
}

#[derive(Debug)]
pub struct Signal {
    pub name: Expression,
    pub scope: SignalScope,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SignalScope {
    Global,
    ProcessInstance,
}

#[derive(Debug, Default)]
pub struct ErrorCatch {
    /// Looked up from `errorRef`. `None` catches every error.
    pub code: Option<Name>,
    /// Receives the code.
    pub variable: Option<ResultVariable>,
}

/// Whether a catching event takes an error or an escalation. A side that names no code matches any.
pub fn codes_match(wanted: Option<&str>, thrown: Option<&str>) -> bool {
    wanted.is_none() || thrown.is_none() || wanted == thrown
}
