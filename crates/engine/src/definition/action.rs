//! The steps of a flow that run by themselves, and the ways out of a step.

use super::{Definition, FlowIndex, NodeIndex, NodeKind};
use crate::Name;
use crate::expr::Expression;
use crate::flow::{CALLBACK_TOPIC, CODE_TOPIC};

/// Marks the ids of the nodes and flows that the compiler adds. No step's id can hold it.
pub(super) const ADDED: char = '~';

#[derive(Debug)]
pub struct Action {
    pub work: Work,
    /// The milliseconds before each attempt after the first.
    pub waits: Vec<u32>,
    pub fallback: Fallback,
}

#[derive(Debug)]
pub enum Work {
    Callback(Callback),
    /// A closure, which only the program that built the flow can run.
    Code,
    /// Gives a manual step that has timed out to someone else.
    Reassign(Expression),
}

#[derive(Debug)]
pub struct Callback {
    pub url: Expression,
    /// `host:port`, which no variable can change.
    pub host: String,
    pub method: &'static str,
    pub timeout_millis: u32,
}

/// What follows the last failed attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    DeadLetter,
    Skip,
    /// The node's last outgoing flow.
    Compensate,
}

impl Work {
    pub(crate) fn topic(&self) -> Name {
        match self {
            Self::Callback(callback) => format!("{CALLBACK_TOPIC}{}", callback.host).into(),
            _ => CODE_TOPIC.into(),
        }
    }
}

impl Definition {
    /// Whether it was written as a JSON flow, and not in BPMN.
    pub fn is_flow(&self) -> bool {
        self.root.initial.is_some_and(|start| self[start].id.starts_with(ADDED))
    }

    /// The flows that stand for a step's `next`, in that order.
    pub fn exits(&self, step: NodeIndex) -> &[FlowIndex] {
        let outgoing = &self[step].outgoing;
        &outgoing[..outgoing.len() - usize::from(self.failure_exit(step).is_some())]
    }

    pub fn failure_exit(&self, step: NodeIndex) -> Option<FlowIndex> {
        let compensates =
            matches!(&self[step].kind, NodeKind::Action(action) if action.fallback == Fallback::Compensate);
        self[step].outgoing.last().copied().filter(|_| compensates)
    }

    /// The id of the step or ending that a flow leads to, past any node that the compiler added.
    pub fn next_step(&self, exit: FlowIndex) -> &Name {
        let target = &self[self[exit].target];
        match target.outgoing.first() {
            Some(&onward) if target.id.contains(ADDED) => &self[self[onward].target].id,
            _ => &target.id,
        }
    }
}
