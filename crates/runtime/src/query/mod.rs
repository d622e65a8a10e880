//! Lists of rows: filters, sorts and pages with the meaning that Flowable's SQL gives them.
//!
//! A query reads the narrowest index that it can ([`plan`]). If that index answers it fully and in order, only the
//! trees of the page are loaded. Otherwise the trees are tested a batch at a time, and only the best rows are kept.

mod archived;
mod cell;
mod column;
mod condition;
mod entry;
mod form;
mod history;
mod indexed;
mod like;
mod matcher;
mod page;
mod plan;
mod ranking;
mod record;
mod variable;
mod view;

use std::sync::Arc;

use flowshift_engine::Serial;

pub use self::cell::Cell;
pub use self::column::Column;
pub use self::condition::{Candidacy, Comparison, Condition, Test, VariableScope};
pub use self::entry::Entry;
pub use self::history::History;
pub use self::like::Pattern;
pub use self::record::{Record, Row};
pub(crate) use self::variable::stored_value;
pub use self::variable::{VariableOperation, VariableTest};
pub use self::view::{Loaded, View};

/// A table of Flowable's, as a query sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Tasks,
    Instances,
    Executions,
    /// Open and finished activities of running instances.
    Activities,
    Variables,
    Subscriptions,
    HistoricInstances,
    HistoricTasks,
    HistoricActivities,
    HistoricVariables,
    Details,
    Jobs,
    TimerJobs,
    DeadLetterJobs,
    SuspendedJobs,
    ExternalJobs,
    Deployments,
    Definitions,
    Users,
    Groups,
}

impl List {
    pub fn is_historic(self) -> bool {
        use List::{Details, HistoricActivities, HistoricInstances, HistoricTasks, HistoricVariables};
        matches!(self, HistoricInstances | HistoricTasks | HistoricActivities | HistoricVariables | Details)
    }

    /// Whether the rows are in the registry, and not in trees.
    pub fn is_registered(self) -> bool {
        matches!(self, Self::Deployments | Self::Definitions | Self::Users | Self::Groups)
    }
}

#[derive(Clone, Debug)]
pub struct Query {
    pub list: List,
    pub conditions: Vec<Condition>,
    /// Rows that tie are in order of creation.
    pub sort: Column,
    pub descending: bool,
    pub start: usize,
    pub size: usize,
    /// The subscriptions of start events are listed too. While there is a Flowable, it lists them.
    pub start_events: bool,
}

impl Query {
    /// Every row that meets some conditions, by id.
    pub fn all(list: List, conditions: Vec<Condition>) -> Self {
        Self { list, conditions, sort: Column::Id, descending: false, start: 0, size: usize::MAX, start_events: false }
    }
}

#[derive(Debug, Default)]
pub struct Page {
    pub rows: Vec<Found>,
    /// How many rows match, on all pages.
    pub total: u64,
}

#[derive(Clone, Debug)]
pub enum Found {
    Stored(Arc<Loaded>, Serial),
    Registered(Entry),
}
