//! Flowable's paged lists, declared as data: their filters, their sort keys and the fields of their rows.

mod paging;
mod sorts;

pub use paging::{Listing, SortKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum List {
    Tasks,
    Instances,
    Executions,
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
