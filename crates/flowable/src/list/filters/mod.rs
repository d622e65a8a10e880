//! Every filter of every list, declared once for both the `GET` and the `POST` form.

mod history;
mod jobs;
mod repository;
mod runtime;

use flowshift_engine::Dialect;
use flowshift_engine::state::SubscriptionKind;
use flowshift_runtime::query::Column;
use flowshift_runtime::query::Comparison;
use flowshift_runtime::query::{List, VariableScope};

#[derive(Debug)]
pub struct Filter {
    /// Its name as a query parameter, if it is one.
    pub param: Option<&'static str>,
    /// Its name as a field of a posted query, if it is one.
    pub field: Option<&'static str>,
    pub rule: Rule,
    /// Earlier versions ignore the name, as they do any unknown one.
    pub since: Dialect,
}

/// How a filter's value is read, and what it asks of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Is(Column),
    IsNot(Column),
    Like(Column),
    LikeIgnoringCase(Column),
    Number(Column, Comparison),
    Time(Column, Comparison),
    OneOf(Column, WhenEmpty),
    NoneOf(Column, WhenEmpty),
    /// The column equals the flag.
    Flag(Column),
    /// The column equals the flag's opposite.
    NotFlag(Column),
    /// If the flag is true, the column has this value.
    Only(Column, bool),
    /// If the flag is true, the column is null.
    Without(Column),
    /// If the flag is true, the column is not null.
    With(Column),
    /// The column is not null if the flag is true, and null if it is false.
    Has(Column),
    /// Whatever the flag says, the task has no assignee.
    Unassigned,
    DelegationState,
    /// Whatever the flag says, the job is due.
    Executable,
    /// If the flag is true, the job has this type.
    OnlyJobs(&'static str),
    /// If the flag is true, the job's retries compare so with zero.
    RetriesLeft(Comparison),
    /// If the flag is true, the detail has this type.
    OnlyDetails(&'static str),
    Involved,
    ActiveAt,
    ActiveAtAny,
    Subscribed(SubscriptionKind),
    Calls,
    CandidateUser,
    CandidateGroup,
    CandidateGroups,
    CandidateOrAssigned,
    IgnoreAssignee,
    /// A list of variable filters, and the operations that this list refuses.
    Variables(VariableScope, &'static [&'static str]),
    IncludeInstanceVariables,
    IncludeNamedVariables,
    IncludeTaskVariables,
    /// Answered with 501. The text names what the engine lacks.
    Missing(&'static str),
}

/// What Flowable makes of an empty list of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenEmpty {
    Ignored,
    Refused,
}

const fn named(param: &'static str, field: &'static str, rule: Rule) -> Filter {
    Filter { param: Some(param), field: Some(field), rule, since: Dialect::V6 }
}

const fn both(name: &'static str, rule: Rule) -> Filter {
    named(name, name, rule)
}

const fn posted(name: &'static str, rule: Rule) -> Filter {
    Filter { param: None, ..both(name, rule) }
}

impl Filter {
    const fn since(self, since: Dialect) -> Self {
        Self { since, ..self }
    }

    const fn since_7(self) -> Self {
        self.since(Dialect::V7)
    }
}

pub fn of(list: List) -> impl Iterator<Item = &'static Filter> {
    let groups: &[&[Filter]] = match list {
        List::Tasks => &[runtime::TASKS, runtime::ANY_TASKS, TENANTS],
        List::Instances => &[runtime::INSTANCES, runtime::ANY_INSTANCES, TENANTS],
        List::Executions => &[runtime::EXECUTIONS, TENANTS],
        List::Activities => &[runtime::ACTIVITIES, runtime::ANY_ACTIVITIES, TENANTS],
        List::Variables | List::HistoricVariables => &[runtime::ANY_VARIABLES],
        List::Subscriptions => &[runtime::SUBSCRIPTIONS],
        List::HistoricInstances => &[history::INSTANCES, runtime::ANY_INSTANCES, TENANTS],
        List::HistoricTasks => &[history::TASKS, runtime::ANY_TASKS, TENANTS],
        List::HistoricActivities => &[history::ACTIVITIES, runtime::ANY_ACTIVITIES, TENANTS],
        List::Details => &[history::DETAILS],
        List::Jobs => &[jobs::ANY, jobs::INTERNAL, jobs::LOCKABLE, TENANTS],
        List::TimerJobs | List::DeadLetterJobs => &[jobs::ANY, jobs::INTERNAL, jobs::WAITING, TENANTS],
        List::SuspendedJobs => &[jobs::ANY, jobs::INTERNAL, jobs::SUSPENDED, TENANTS],
        List::ExternalJobs => &[jobs::ANY, jobs::LOCKABLE, jobs::EXTERNAL, TENANTS],
        List::Deployments => &[repository::DEPLOYMENTS, TENANTS],
        List::Definitions => &[repository::DEFINITIONS],
        List::Users => &[repository::USERS],
        List::Groups => &[repository::GROUPS],
    };
    groups.iter().copied().flatten()
}

const TENANTS: &[Filter] = &[
    both("tenantId", Rule::Is(Column::Tenant)),
    both("tenantIdLike", Rule::Like(Column::Tenant)),
    both("withoutTenantId", Rule::Without(Column::Tenant)),
];
