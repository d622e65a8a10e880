//! The ways in which indexes can lead to the rows of a query.

use flowshift_engine::Name;

use super::record::of_definition;
use super::{Cell, Column, Comparison, Condition, List, Query, Test};
use crate::index::{Order, Selection, Term};
use crate::registry::Registry;

/// Each term is a range to read in every partition, so past this many a wider index is cheaper.
const MOST_TERMS: usize = 1024;

/// Passes that together reach every matching row once.
#[derive(Debug)]
pub struct Plan {
    pub passes: Vec<Pass>,
    /// The positions of the conditions that every row reached is known to meet.
    pub answered: Vec<usize>,
}

#[derive(Debug)]
pub struct Pass {
    pub selection: Selection,
    pub reach: Reach,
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
    /// The member leads to the finished rows of its tree.
    FinishedInTree,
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

/// The plans that some condition allows, or else the one that reaches the whole list.
pub fn plans(query: &Query, registry: &Registry) -> Vec<Plan> {
    let by_one = query.conditions.iter().enumerate().filter_map(|(position, condition)| {
        by_condition(query.list, condition).map(|passes| Plan { passes, answered: vec![position] })
    });
    let mut plans: Vec<Plan> = by_one.chain(by_definition(query, registry)).collect();
    // The index of starters holds finished instances too, so it may be wider than that of all running ones.
    if plans.is_empty() || query.list == List::Instances && plans.iter().all(|plan| plan.passes[0].reach != Reach::Row)
    {
        plans.push(Plan { passes: vec![whole(query.list)], answered: Vec::new() });
    }
    let is_unfinished = |condition: &Condition| matches!(condition, Condition::Column(Column::Ended, Test::Null(true)));
    if let Some(position) =
        query.conditions.iter().position(is_unfinished).filter(|_| query.list == List::HistoricInstances)
    {
        for plan in &mut plans {
            if let Some(narrower) = running(&plan.passes[0].selection) {
                plan.passes[0].selection = narrower;
                plan.answered.push(position);
            }
        }
    }
    let tenant = query.conditions.iter().find_map(|condition| tenant_of(query.list, condition, registry));
    for pass in plans.iter_mut().flat_map(|plan| &mut plan.passes) {
        pass.selection.tenant.clone_from(&tenant);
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

impl Plan {
    /// The selection whose members are rows of the list in the query's order, if there is one.
    pub fn ordered(&self, query: &Query) -> Option<Selection> {
        let order = match query.sort {
            Column::Id => Order::Id,
            Column::Created => Order::Time,
            _ => return None,
        };
        let [Pass { selection, reach: Reach::Row }] = &self.passes[..] else { return None };
        let has_order = selection.terms.iter().all(|term| term.orders().contains(&order));
        has_order.then(|| Selection { order, descending: query.descending, ..selection.clone() })
    }
}

fn pass(terms: impl IntoIterator<Item = Term>, reach: Reach) -> Pass {
    Pass { selection: Selection { terms: terms.into_iter().collect(), ..Selection::default() }, reach }
}

fn whole(list: List) -> Pass {
    match list {
        List::Tasks => pass([Term::Tasks], Reach::Row),
        List::Instances => pass([Term::Instances], Reach::Row),
        List::Subscriptions => pass([Term::Subscriptions], Reach::Row),
        List::HistoricInstances => pass([Term::HistoricInstances], Reach::Row),
        List::Executions | List::Activities => pass([Term::Instances], Reach::Tree),
        List::Variables => pass([Term::Instances, Term::HistoricLoneTasks], Reach::Tree),
        _ if list.is_historic() => pass([Term::HistoricInstances, Term::HistoricLoneTasks], Reach::Tree),
        _ => pass([Term::Jobs], Reach::PerhapsRow),
    }
}

fn from_instances(list: List, terms: Vec<Term>) -> Vec<Pass> {
    let is_instances = matches!(list, List::Instances | List::HistoricInstances);
    vec![pass(terms, if is_instances { Reach::Row } else { Reach::Instance })]
}

fn by_condition(list: List, condition: &Condition) -> Option<Vec<Pass>> {
    let terms = |test: &Test, term: fn(Name) -> Term| -> Option<Vec<Term>> {
        Some(test.listed()?.into_iter().map(|text| term(text.into())).collect())
    };
    Some(match (list, condition) {
        (List::Tasks, Condition::Column(Column::Assignee, test)) => {
            vec![pass(terms(test, Term::Assignee)?, Reach::Row)]
        }
        (List::Tasks, Condition::Candidate(candidacy))
            if !candidacy.even_if_assigned && candidacy.parties.len() <= MOST_TERMS =>
        {
            let candidates = candidacy.parties.iter().cloned().map(Term::Candidate);
            vec![pass(candidates.chain(candidacy.or_assigned_to.clone().map(Term::Assignee)), Reach::Row)]
        }
        (List::Tasks, Condition::Column(Column::Suspended, test)) if !test.passes(&false.into()) => {
            vec![pass([Term::UnusualTasks], Reach::PerhapsRow)]
        }
        (List::HistoricTasks, Condition::Column(Column::Assignee, test)) => vec![
            pass(terms(test, Term::Assignee)?, Reach::Row),
            pass(terms(test, Term::HistoricAssignee)?, Reach::FinishedInTree),
        ],
        (List::HistoricTasks, Condition::Column(Column::Ended, Test::Null(true))) => {
            vec![pass([Term::Tasks], Reach::Row)]
        }
        (List::Instances | List::HistoricInstances, Condition::Column(Column::StartUser, test)) => {
            vec![pass(
                terms(test, Term::HistoricStarter)?,
                if list.is_historic() { Reach::Row } else { Reach::PerhapsRow },
            )]
        }
        (List::Executions, Condition::Subscribed(kind, name)) => {
            vec![pass([Term::Subscription(*kind, name.clone())], Reach::Subscriber)]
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
    let term = if query.list.is_historic() { Term::HistoricDefinition } else { Term::Definition };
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
    (terms.len() <= MOST_TERMS).then(|| Plan { passes: from_instances(query.list, terms), answered })
}
