//! The ways in which indexes can lead to the rows of a query.

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;

use super::record::of_definition;
use super::{Cell, Column, Comparison, Condition, List, Query, Test};
use crate::index::{Order, Selection, Term};
use crate::registry::Registry;

/// Each term is a range to read in every partition, so past this many a wider index is cheaper.
const MOST_TERMS: usize = 1024;

/// A way to reach every matching row once.
#[derive(Clone, Debug)]
pub struct Plan {
    pub selection: Selection,
    pub reach: Reach,
    /// The positions of the conditions that every row reached is known to meet.
    pub answered: Vec<usize>,
}

/// How the rows of the list follow from a member of the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The member is a row of the list.
    Row,
    /// The member is a row of the same table, but the index holds others too.
    PerhapsRow,
    /// The member is an instance, and leads to its rows.
    Instance,
    /// The member is a subscription, and leads to its execution.
    Subscriber,
    /// The member leads to all rows of its tree, if it is the root.
    Tree,
}

/// The ids of rows that every match shares a tree with, if a condition lists them.
pub fn pinned_ids(query: &Query) -> Option<Vec<&str>> {
    use Column::{Activity, CalledInstance, Execution, Id, Instance, Parent, Task};
    let pins = query.conditions.iter().filter_map(|condition| match condition {
        Condition::Column(Id | Instance | Execution | Task | Activity | Parent | CalledInstance, test) => test.listed(),
        Condition::Column(Column::Foreign, test) if !test.passes(&Cell::Null) => Some(Vec::new()),
        Condition::Calls(id) => Some(vec![id.as_str()]),
        _ => None,
    });
    pins.min_by_key(Vec::len)
}

/// The plans that some condition allows, and last those that reach the whole list.
pub fn plans(query: &Query, registry: &Registry) -> Vec<Plan> {
    let by_one = (query.conditions.iter().enumerate())
        .filter_map(|(position, condition)| Some(by_condition(query.list, condition)?.answering(position)));
    let tenant = query.conditions.iter().find_map(|condition| tenant_of(query.list, condition, registry));
    let mut plans = Vec::new();
    for mut plan in by_one.chain(by_definition(query, registry)).chain([whole(query.list)]) {
        plan.selection.tenant.clone_from(&tenant);
        if registry.rollbacks_begun() && matches!(plan.reach, Reach::Instance | Reach::Tree) {
            let returned: Vec<Term> = plan.selection.terms.iter().filter_map(Term::among_returned).collect();
            plan.selection.terms.extend(returned);
        }
        let plan = plan.only_running(query);
        let narrowed = [plan.only_finished(query), plan.only_created_between(query)];
        plans.extend(narrowed.into_iter().flatten().chain([plan]));
    }
    plans
}

/// The tenant in whose keys all matches are. A sub-task may have no tenant in a tree that has one.
pub fn tenant_of(list: List, condition: &Condition, registry: &Registry) -> Option<Name> {
    let tenant = match condition {
        Condition::Column(Column::Tenant, Test::Blank) => "",
        Condition::Column(Column::Tenant, Test::Compare(Comparison::Equal, tenant)) => tenant.as_text()?,
        _ => return None,
    };
    let may_stray =
        tenant.is_empty() && matches!(list, List::Tasks | List::HistoricTasks) && registry.tenants().len() > 1;
    (!may_stray).then(|| tenant.into())
}

/// The running instances among those of a selection of historic ones, if an index has just them.
pub fn running(historic: &Selection) -> Option<Selection> {
    let terms = historic.terms.iter().map(|term| match term {
        Term::HistoricInstances => Some(Term::Instances),
        Term::HistoricDefinition(id) => Some(Term::Definition(id.clone())),
        Term::HistoricBusinessKey(key) => Some(Term::BusinessKey(key.clone())),
        _ => None,
    });
    Some(Selection { terms: terms.collect::<Option<_>>()?, ..historic.clone() })
}

/// The finished rows among those of a selection, by their end, if an index has just them.
fn finished(historic: &Selection) -> Option<Selection> {
    let terms = historic.terms.iter().filter_map(|term| match term {
        Term::HistoricInstances => Some(Term::FinishedInstances),
        term => term.is_finished().then(|| term.clone()),
    });
    let terms: Vec<Term> = terms.collect();
    (!terms.is_empty()).then(|| Selection { terms, order: Order::Time, ..historic.clone() })
}

impl Plan {
    fn new(terms: impl IntoIterator<Item = Term>, reach: Reach) -> Self {
        let selection = Selection { terms: terms.into_iter().collect(), ..Selection::default() };
        Self { selection, reach, answered: Vec::new() }
    }

    fn answering(mut self, position: usize) -> Self {
        self.answered.push(position);
        self
    }

    /// The selection whose members are rows of the list in the query's order, if there is one.
    pub fn ordered(&self, query: &Query) -> Option<Selection> {
        let selection = &self.selection;
        let is_bounded = selection.since.or(selection.until).is_some();
        let order = match query.sort {
            Column::Id if !is_bounded && selection.terms.iter().all(|it| it.orders().contains(&Order::Id)) => Order::Id,
            column if self.is_timed_by(column) => Order::Time,
            _ => return None,
        };
        (self.reach == Reach::Row).then(|| Selection { order, descending: query.descending, ..selection.clone() })
    }

    fn is_timed_by(&self, column: Column) -> bool {
        let time_of = |term: &Term| if term.is_finished() { Column::Ended } else { Column::Created };
        let mut terms = self.selection.terms.iter();
        self.reach == Reach::Row && terms.all(|term| term.orders().contains(&Order::Time) && time_of(term) == column)
    }

    fn only_running(self, query: &Query) -> Self {
        let position = asks_for_null_end(query, true).filter(|_| query.list == List::HistoricInstances);
        match position.zip(running(&self.selection)) {
            Some((position, selection)) => Self { selection, ..self }.answering(position),
            None => self,
        }
    }

    fn only_finished(&self, query: &Query) -> Option<Self> {
        let mut plan = Self { selection: finished(&self.selection)?, ..self.clone() };
        plan.answered.extend(asks_for_null_end(query, false));
        plan.bound_by(query, Column::Ended);
        (plan.reach == Reach::Row && plan.answered.len() > self.answered.len()).then_some(plan)
    }

    fn only_created_between(&self, query: &Query) -> Option<Self> {
        let mut plan = self.is_timed_by(Column::Created).then(|| self.clone())?;
        plan.bound_by(query, Column::Created);
        (plan.answered.len() > self.answered.len()).then_some(plan)
    }

    /// Narrows the selection to the times that the conditions on a column allow.
    fn bound_by(&mut self, query: &Query, timed: Column) {
        let selection = &mut self.selection;
        selection.order = Order::Time;
        for (position, condition) in query.conditions.iter().enumerate() {
            if let Condition::Column(column, Test::Compare(comparison, Cell::Time(time))) = condition
                && *column == timed
                && let Some((since, until)) = span(*comparison, *time)
            {
                selection.since = selection.since.max(since);
                selection.until = selection.until.into_iter().chain(until).min();
                self.answered.push(position);
            }
        }
    }
}

fn asks_for_null_end(query: &Query, wanted: bool) -> Option<usize> {
    query
        .conditions
        .iter()
        .position(|it| matches!(it, Condition::Column(Column::Ended, Test::Null(null)) if *null == wanted))
}

/// The first and the last time that pass a comparison.
fn span(comparison: Comparison, time: Timestamp) -> Option<(Option<Timestamp>, Option<Timestamp>)> {
    Some(match comparison {
        Comparison::Equal => (Some(time), Some(time)),
        Comparison::Less => (None, Some(time.plus_millis(-1))),
        Comparison::AtMost => (None, Some(time)),
        Comparison::Greater => (Some(time.plus_millis(1)), None),
        Comparison::AtLeast => (Some(time), None),
        Comparison::NotEqual => return None,
    })
}

fn whole(list: List) -> Plan {
    match list {
        List::Tasks => Plan::new([Term::Tasks], Reach::Row),
        List::Instances => Plan::new([Term::Instances], Reach::Row),
        List::Subscriptions => Plan::new([Term::Subscriptions], Reach::Row),
        List::HistoricInstances => Plan::new([Term::HistoricInstances], Reach::Row),
        List::Executions | List::Activities => Plan::new([Term::Instances], Reach::Tree),
        List::Variables => Plan::new([Term::Instances, Term::HistoricLoneTasks], Reach::Tree),
        _ if list.is_historic() => Plan::new([Term::HistoricInstances, Term::HistoricLoneTasks], Reach::Tree),
        List::DeadLetterJobs => Plan::new([Term::DeadLetters], Reach::Row),
        _ => Plan::new([Term::Jobs], Reach::PerhapsRow),
    }
}

fn from_instances(list: List, terms: Vec<Term>) -> Plan {
    let is_instances = matches!(list, List::Instances | List::HistoricInstances);
    Plan::new(terms, if is_instances { Reach::Row } else { Reach::Instance })
}

fn by_condition(list: List, condition: &Condition) -> Option<Plan> {
    let terms = |test: &Test, term: fn(Name) -> Term| -> Option<Vec<Term>> {
        Some(test.listed()?.into_iter().map(|text| term(text.into())).collect())
    };
    let of_all_instances = if list.is_historic() { Reach::Row } else { Reach::PerhapsRow };
    Some(match (list, condition) {
        (List::Tasks, Condition::Column(Column::Assignee, test)) => Plan::new(terms(test, Term::Assignee)?, Reach::Row),
        (List::Tasks, Condition::Candidate(candidacy))
            if !candidacy.even_if_assigned && candidacy.parties.len() <= MOST_TERMS =>
        {
            let candidates = candidacy.parties.iter().cloned().map(Term::Candidate);
            Plan::new(candidates.chain(candidacy.or_assigned_to.clone().map(Term::Assignee)), Reach::Row)
        }
        (List::Tasks, Condition::Column(Column::Suspended, test)) if !test.passes(&false.into()) => {
            Plan::new([Term::UnusualTasks], Reach::PerhapsRow)
        }
        (List::HistoricTasks, Condition::Column(Column::Assignee, test)) => {
            let (open, finished) = (terms(test, Term::Assignee)?, terms(test, Term::FinishedAssignee)?);
            Plan::new([open, finished, terms(test, Term::Misrecorded)?].concat(), Reach::Row)
        }
        (List::HistoricTasks, Condition::Column(Column::Ended, Test::Null(true))) => {
            Plan::new([Term::Tasks], Reach::Row)
        }
        (List::Instances | List::HistoricInstances, Condition::Column(Column::StartUser, test)) => {
            Plan::new(terms(test, Term::HistoricStarter)?, of_all_instances)
        }
        (List::Instances | List::HistoricInstances, Condition::Involved(user)) => {
            Plan::new([Term::Involved(user.clone())], of_all_instances)
        }
        (List::Executions, Condition::Subscribed(kind, name)) => {
            Plan::new([Term::Subscription(*kind, name.clone())], Reach::Subscriber)
        }
        (_, Condition::Column(Column::BusinessKey | Column::OwnBusinessKey, test)) => from_instances(
            list,
            terms(test, if list.is_historic() { Term::HistoricBusinessKey } else { Term::BusinessKey })?,
        ),
        _ => return None,
    })
}

/// Conditions on a definition's key, name, version and so on are settled in the registry.
fn by_definition(query: &Query, registry: &Registry) -> Option<Plan> {
    use Column::{Definition, DefinitionCategory, DefinitionKey, DefinitionName, DefinitionVersion, Deployment};
    let (answered, tests): (Vec<usize>, Vec<_>) = (query.conditions.iter().enumerate())
        .filter_map(|(position, condition)| match condition {
            Condition::Column(
                column @ (Definition | DefinitionKey | DefinitionName | DefinitionCategory | DefinitionVersion
                | Deployment),
                test,
            ) => Some((position, (*column, test))),
            _ => None,
        })
        .unzip();
    let term = match query.list {
        List::Tasks => Term::DefinitionTasks,
        list if list.is_historic() => Term::HistoricDefinition,
        _ => Term::Definition,
    };
    // History outlives a deployment that is deleted, so an id is taken as it is.
    let terms: Vec<Term> = match tests[..] {
        [] => return None,
        [(Definition, test)] => test.listed()?.into_iter().map(|id| term(id.into())).collect(),
        _ => (registry.definitions())
            .filter(|it| {
                tests.iter().all(|(column, test)| test.passes(&of_definition(it, *column).unwrap_or_default()))
            })
            .map(|definition| term(definition.id.clone()))
            .collect(),
    };
    let plan = match query.list {
        List::Tasks => Plan::new(terms, Reach::Row),
        list => from_instances(list, terms),
    };
    (plan.selection.terms.len() <= MOST_TERMS).then_some(Plan { answered, ..plan })
}
