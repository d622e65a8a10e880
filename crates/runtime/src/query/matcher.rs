//! Tests the rows of one tree against conditions.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use flowshift_engine::Serial;
use flowshift_engine::state::{Party, SubscriptionKey, TaskKey};

use super::{Candidacy, Column, Condition, Record, Row, VariableScope, View};
use crate::index::is_candidate;

pub struct Matcher<'a> {
    view: View<'a>,
    /// A condition on a whole instance is worked out once for the tree: the instances that meet it.
    conditions: Vec<(&'a Condition, OnceCell<BTreeSet<Serial>>)>,
}

impl<'a> Matcher<'a> {
    pub fn new(view: View<'a>, conditions: &'a [Condition]) -> Self {
        Self { view, conditions: conditions.iter().map(|condition| (condition, OnceCell::new())).collect() }
    }

    pub fn accepts(&self, record: &Record<'_>) -> bool {
        self.conditions.iter().all(|(condition, instances)| {
            self.by_the_row(condition, record).unwrap_or_else(|| {
                let instances = instances.get_or_init(|| self.instances_that_meet(condition));
                record.instance().is_some_and(|instance| instances.contains(&instance))
            })
        })
    }

    /// `None` for a condition on the row's whole instance.
    fn by_the_row(&self, condition: &Condition, record: &Record<'_>) -> Option<bool> {
        let (view, serial) = (self.view, record.serial);
        let collation = view.registry.profile().collation;
        Some(match condition {
            Condition::Column(column, test) => test.passes(&record.cell(*column)),
            Condition::Candidate(candidacy) => self.is_offered(record, candidacy),
            Condition::Involved(user) => {
                [Column::Assignee, Column::Owner].into_iter().any(|column| record.cell(column).as_text() == Some(user))
                    || view
                        .links_of(serial)
                        .any(|(_, link)| matches!(&link.party, Party::User(linked) if linked == user))
            }
            Condition::Subscribed(kind, name) => (view.tree.subscriptions.find(SubscriptionKey::Execution(serial)))
                .any(|(_, subscription)| subscription.kind == *kind && subscription.name == *name),
            Condition::Calls(id) => (view.tree.serial_of(id).and_then(|called| view.tree.instances.get(called)))
                .is_some_and(|called| called.super_instance == Some(serial)),
            Condition::Variable(VariableScope::Itself, test) => {
                matches!(record.row, Row::Variable(variable) if test.passes(variable, collation))
            }
            Condition::Variable(VariableScope::Local, test) => {
                // A task's variables carry the id of its execution too.
                let tasks = view.tree.tasks.find(TaskKey::Execution(serial)).map(|(task, _)| task);
                tasks.chain([serial]).flat_map(|holder| view.variables_of(holder)).any(|it| test.passes(it, collation))
            }
            Condition::Variable(..) | Condition::ActiveAt(_) => return None,
        })
    }

    fn is_offered(&self, record: &Record<'_>, candidacy: &Candidacy) -> bool {
        let Row::Task(task) = record.row else { return false };
        let mut links = self.view.links_of(record.serial);
        match task.assignee {
            Some(_) if task.assignee == candidacy.or_assigned_to => true,
            Some(_) if !candidacy.even_if_assigned => false,
            _ => links.any(|(_, link)| is_candidate(link) && candidacy.parties.contains(&link.party)),
        }
    }

    fn instances_that_meet(&self, condition: &Condition) -> BTreeSet<Serial> {
        match condition {
            Condition::ActiveAt(elements) => (self.view.tree.activities.iter())
                .filter(|(_, activity)| elements.contains(&*activity.element))
                .map(|(_, activity)| activity.instance)
                .collect(),
            Condition::Variable(scope, test) => {
                (self.view.tree.variables.iter().chain(self.view.history.variables.iter()))
                    .map(|(_, row)| row)
                    .filter(|row| {
                        row.task.is_none() && (*scope == VariableScope::AnyExecution || row.execution == row.instance)
                    })
                    .filter(|row| test.passes(row, self.view.registry.profile().collation))
                    .filter_map(|row| row.instance)
                    .collect()
            }
            _ => BTreeSet::new(),
        }
    }
}
