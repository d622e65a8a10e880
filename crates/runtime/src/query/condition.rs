//! What a row must satisfy to be listed.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use flowshift_engine::Name;
use flowshift_engine::state::{Party, SubscriptionKind};

use super::{Cell, Column, Pattern, VariableTest};

#[derive(Clone, Debug)]
pub enum Condition {
    Column(Column, Test),
    Candidate(Candidacy),
    /// The user has a link of any type to the task or instance, or is the task's assignee or owner.
    Involved(Name),
    /// The instance has an open activity at one of these elements.
    ActiveAt(BTreeSet<String>),
    /// The execution waits for this message or signal.
    Subscribed(SubscriptionKind, Name),
    /// The instance called the instance with this id.
    Calls(String),
    Variable(VariableScope, VariableTest),
}

/// A task that one of some users and groups could claim.
#[derive(Clone, Debug)]
pub struct Candidacy {
    pub parties: BTreeSet<Party>,
    /// Tasks that have an assignee count too.
    pub even_if_assigned: bool,
    /// Tasks assigned to this user count, whoever their candidates are.
    pub or_assigned_to: Option<Name>,
}

/// Whose variables a filter looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableScope {
    /// The row is the variable.
    Itself,
    /// Those local to the task or execution.
    Local,
    /// Those on the root execution of the row's instance.
    Instance,
    /// Those on any execution of the row's instance.
    AnyExecution,
}

/// As in SQL, null passes no test but those that ask for it.
#[derive(Clone, Debug)]
pub enum Test {
    Compare(Comparison, Cell<'static>),
    /// Null, or any other text.
    OtherThan(String),
    Like(Pattern),
    OneOf(BTreeSet<String>),
    NoneOf(BTreeSet<String>),
    /// The cell is null, or is not.
    Null(bool),
    /// Null or empty, which is how Flowable says "no tenant".
    Blank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    pub(super) fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}

impl Test {
    pub fn equals<'a>(value: impl Into<Cell<'a>>) -> Self {
        Self::Compare(Comparison::Equal, value.into().into_owned())
    }

    pub(super) fn passes(&self, cell: &Cell<'_>) -> bool {
        let text = cell.as_text();
        match self {
            Self::Compare(comparison, wanted) => {
                let as_text = text.zip(wanted.as_text()).map(|(found, wanted)| found.cmp(wanted));
                let as_number = || cell.as_number().zip(wanted.as_number()).map(|(found, wanted)| found.cmp(&wanted));
                as_text.or_else(as_number).is_some_and(|order| comparison.holds(order))
            }
            Self::OtherThan(unwanted) => text != Some(unwanted),
            Self::Like(pattern) => text.is_some_and(|text| pattern.matches(text)),
            Self::OneOf(texts) => text.is_some_and(|text| texts.contains(text)),
            Self::NoneOf(texts) => text.is_some_and(|text| !texts.contains(text)),
            Self::Null(null) => (*cell == Cell::Null) == *null,
            Self::Blank => text.is_none_or(str::is_empty),
        }
    }

    /// The only texts that can pass, if the test lists them.
    pub(super) fn listed(&self) -> Option<Vec<&str>> {
        match self {
            Self::Compare(Comparison::Equal, wanted) => wanted.as_text().map(|text| vec![text]),
            Self::OneOf(texts) => Some(texts.iter().map(String::as_str).collect()),
            _ => None,
        }
    }
}
