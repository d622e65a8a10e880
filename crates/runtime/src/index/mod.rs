//! Indexes, kept in the same commit as the rows they point to.
//!
//! A member is `space, term, order, sort key, row`, so the rows of one term in one order are a contiguous byte range.

mod change;
mod members;
mod scan;

use flowshift_engine::state::{Party, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, RowId};

pub(crate) use self::change::IndexChange;
pub(crate) use self::members::{erased_members, is_candidate, whole_tree_members};
pub use self::scan::{Scan, Selection};
use crate::store::{Shelf, Space};

/// What rows are filed under. Each term costs every commit that touches it, so there is one per common filter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// Open tasks.
    Tasks,
    Assignee(Name),
    /// Open tasks with no assignee, by each of their candidates.
    Candidate(Party),
    /// Open tasks, by the definition of their instance.
    DefinitionTasks(Name),
    /// Open tasks whose history shows another assignee than they have, under each of the two.
    Misrecorded(Name),
    /// The few open tasks that common filters leave out: suspended ones and sub-tasks.
    UnusualTasks,
    /// Running instances.
    Instances,
    Definition(Name),
    BusinessKey(Name),
    Subscription(SubscriptionKind, Name),
    Subscriptions,
    /// Jobs of every queue.
    Jobs,
    DeadLetters,
    /// Jobs that the runtime runs and signals that it delivers, by when they are due.
    Due,
    /// External jobs, by when they can next be acquired.
    Topic(Name),
    /// The roots of trees that were imported, are moving or were returned.
    HandedOver,
    /// Running and finished instances.
    HistoricInstances,
    HistoricDefinition(Name),
    HistoricBusinessKey(Name),
    /// Running and finished instances that this user started.
    HistoricStarter(Name),
    /// Running and finished instances that have a link to this user.
    Involved(Name),
    FinishedInstances,
    /// Finished tasks, by the assignee that their history shows.
    FinishedAssignee(Name),
    /// Open and finished stand-alone tasks that are the root of their tree.
    HistoricLoneTasks,
    /// Instances that a rollback rebuilt under new ids. They are no rows of a list, but lead to their earlier history.
    ReturnedInstances,
    ReturnedDefinition(Name),
    ReturnedBusinessKey(Name),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By public id, as bytes.
    #[default]
    Id,
    /// By creation, start or due time; finished rows by their end.
    Time,
}

impl Term {
    pub fn orders(&self) -> &'static [Order] {
        match self {
            Self::Tasks | Self::Assignee(_) | Self::Candidate(_) | Self::FinishedAssignee(_) => {
                &[Order::Id, Order::Time]
            }
            Self::Instances | Self::HistoricInstances => &[Order::Id, Order::Time],
            Self::Due | Self::Topic(_) | Self::FinishedInstances => &[Order::Time],
            _ => &[Order::Id],
        }
    }

    /// Frozen copies are only counted, for which one order is enough. It is that of time, which a count can bound.
    fn orders_in(&self, space: Space) -> &'static [Order] {
        let orders = self.orders();
        if space == Space::Frozen { &orders[orders.len() - 1..] } else { orders }
    }

    /// Where frozen copies have this term's rows. They never change, so a running instance is not filed as a historic
    /// one too; and nearly all of their tasks are suspended.
    fn among_frozen(&self) -> Vec<Self> {
        match self {
            Self::UnusualTasks => vec![Self::Tasks],
            Self::HistoricInstances => vec![Self::HistoricInstances, Self::Instances],
            Self::HistoricDefinition(id) => vec![self.clone(), Self::Definition(id.clone())],
            Self::HistoricBusinessKey(key) => vec![self.clone(), Self::BusinessKey(key.clone())],
            _ => vec![self.clone()],
        }
    }

    /// Where a term of historic instances has those that were returned.
    pub(crate) fn among_returned(&self) -> Option<Self> {
        match self {
            Self::HistoricInstances => Some(Self::ReturnedInstances),
            Self::HistoricDefinition(id) => Some(Self::ReturnedDefinition(id.clone())),
            Self::HistoricBusinessKey(key) => Some(Self::ReturnedBusinessKey(key.clone())),
            _ => None,
        }
    }

    pub fn is_finished(&self) -> bool {
        matches!(self, Self::FinishedInstances | Self::FinishedAssignee(_))
    }

    /// The stored form: where the term is kept, its tag and its text.
    fn parts(&self) -> (Shelf, u8, &str) {
        match self {
            Self::Tasks => (Shelf::Open, b't', ""),
            Self::Assignee(user) => (Shelf::Open, b'a', user),
            Self::Candidate(Party::User(user)) => (Shelf::Open, b'u', user),
            Self::Candidate(Party::Group(group)) => (Shelf::Open, b'g', group),
            Self::Candidate(Party::Nobody) => (Shelf::Open, b'n', ""),
            Self::DefinitionTasks(id) => (Shelf::Open, b'p', id),
            Self::Misrecorded(user) => (Shelf::Open, b'r', user),
            Self::UnusualTasks => (Shelf::Open, b'z', ""),
            Self::Instances => (Shelf::Open, b'i', ""),
            Self::Definition(id) => (Shelf::Open, b'd', id),
            Self::BusinessKey(key) => (Shelf::Open, b'k', key),
            Self::Subscription(SubscriptionKind::Message, name) => (Shelf::Open, b'm', name),
            Self::Subscription(SubscriptionKind::Signal, name) => (Shelf::Open, b's', name),
            Self::Subscriptions => (Shelf::Open, b'e', ""),
            Self::Jobs => (Shelf::Open, b'j', ""),
            Self::DeadLetters => (Shelf::Open, b'l', ""),
            Self::Due => (Shelf::Open, b'w', ""),
            Self::Topic(topic) => (Shelf::Open, b'x', topic),
            Self::HandedOver => (Shelf::History, b'o', ""),
            Self::HistoricInstances => (Shelf::History, b'i', ""),
            Self::HistoricDefinition(id) => (Shelf::History, b'd', id),
            Self::HistoricBusinessKey(key) => (Shelf::History, b'k', key),
            Self::HistoricStarter(user) => (Shelf::History, b'u', user),
            Self::Involved(user) => (Shelf::History, b'v', user),
            Self::FinishedInstances => (Shelf::History, b'e', ""),
            Self::FinishedAssignee(user) => (Shelf::History, b'f', user),
            Self::HistoricLoneTasks => (Shelf::History, b't', ""),
            Self::ReturnedInstances => (Shelf::History, b'I', ""),
            Self::ReturnedDefinition(id) => (Shelf::History, b'D', id),
            Self::ReturnedBusinessKey(key) => (Shelf::History, b'K', key),
        }
    }

    /// The bytes that all members of a term in one order begin with. No prefix begins another.
    fn prefix(&self, space: Space, order: Order, filing: Filing) -> (Shelf, Vec<u8>) {
        let (shelf, tag, text) = self.parts();
        let mut prefix = Vec::with_capacity(text.len() + 56);
        prefix.extend([space as u8 | (order as u8) << 1 | (filing as u8) << 2, tag]);
        prefix.extend(text.as_bytes());
        prefix.push(NOT_IN_TEXT);
        (shelf, prefix)
    }
}

/// Whether a task has other candidates. Only those that do can be counted twice in a union of candidates,
/// so an exact total reads them and merely counts the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Filing {
    Sole,
    Shared,
}

/// UTF-8 never holds this byte, and no sort key begins with it.
const NOT_IN_TEXT: u8 = 0xff;

const ROW_BYTES: usize = 15;

fn time_key(time: Timestamp) -> [u8; 8] {
    // Shifted so that earlier times sort first, and the first byte stays below `NOT_IN_TEXT`.
    (time.millis().clamp(-(1 << 61), 1 << 61) + (1 << 62)).to_be_bytes()
}

fn row_key(row: RowId) -> impl Iterator<Item = u8> {
    row.bits().to_be_bytes().into_iter().skip(16 - ROW_BYTES)
}

pub(crate) fn row_of(member: &[u8]) -> RowId {
    let key = &member[member.len().saturating_sub(ROW_BYTES)..];
    RowId::from_bits(key.iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte)))
}

/// The member that lists a tree under [`Term::HandedOver`].
pub(crate) fn handed_over_member(root: RowId) -> crate::store::Member {
    let (shelf, mut member) = Term::HandedOver.prefix(Space::Live, Order::Id, Filing::Sole);
    member.extend(row_key(root));
    (shelf, member)
}
