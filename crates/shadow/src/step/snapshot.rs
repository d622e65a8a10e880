//! The state of a flow, in the one form to which both engines are reduced.

use std::collections::BTreeSet;
use std::fmt;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;
use serde::{Deserialize, Serialize};

use super::wire;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(with = "wire::time")]
    pub at: Timestamp,
    /// The root first, and each called instance after its caller.
    pub instances: Vec<InstanceState>,
}

/// A part that is `None` is one that Flowable's history level does not show.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceState {
    pub id: Name,
    pub definition: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub business_key: Option<Name>,
    pub ended: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_reason: Option<Name>,
    /// Oldest first, to the millisecond.
    pub path: Option<Vec<Visit>>,
    /// Oldest first. Finished tasks are there if history keeps them.
    pub tasks: Vec<TaskState>,
    /// The instance's own variables, by name.
    pub variables: Option<Vec<Variable>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timers: Vec<TimerState>,
}

/// One passage through an element or along a sequence flow.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub element: Name,
    #[serde(with = "wire::time")]
    pub started: Timestamp,
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    /// Left out on sequence flows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub execution: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskState {
    pub id: Name,
    pub element: Name,
    #[serde(with = "wire::time")]
    pub created: Timestamp,
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    /// Set if the task ended without being completed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delete_reason: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub category: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form_key: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignee: Option<Name>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<Name>,
    pub priority: i32,
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub claimed: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub candidate_users: BTreeSet<Name>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub candidate_groups: BTreeSet<Name>,
    /// Everyone who has ever been its assignee. It tells tasks apart, and is not compared.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub assignees: BTreeSet<Name>,
    /// The task's own variables, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TimerState {
    pub id: Name,
    pub element: Name,
    #[serde(with = "wire::time")]
    pub created: Timestamp,
    #[serde(with = "wire::time")]
    pub due: Timestamp,
}

/// A variable as the REST API prints it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: Name,
    /// A null value has no type.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<Name>,
    #[serde(default, with = "wire::json")]
    pub value: Json,
    /// The digits of a `serializable` that is a decimal, which Flowable 6 prints as null.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decimal: Option<String>,
}

impl Snapshot {
    pub fn has_ended(&self) -> bool {
        self.instances.first().is_some_and(|root| root.ended)
    }

    pub fn instance(&self, id: &str) -> Option<&InstanceState> {
        self.instances.iter().find(|instance| *instance.id == *id)
    }

    pub fn tasks(&self) -> impl Iterator<Item = &TaskState> {
        self.instances.iter().flat_map(|instance| &instance.tasks)
    }

    /// Every id by which a request can address the flow. Some come more than once.
    pub fn ids(&self) -> impl Iterator<Item = &Name> {
        self.instances.iter().flat_map(|instance| {
            let visits = instance.visits().iter().flat_map(|visit| visit.execution.iter().chain(&visit.task));
            let tasks = instance.tasks.iter().map(|task| &task.id);
            let timers = instance.timers.iter().map(|timer| &timer.id);
            std::iter::once(&instance.id).chain(visits).chain(tasks).chain(timers)
        })
    }
}

impl InstanceState {
    pub fn visits(&self) -> &[Visit] {
        self.path.as_deref().unwrap_or_default()
    }

    pub fn visits_to<'a>(&'a self, element: &'a str) -> impl Iterator<Item = &'a Visit> {
        self.visits().iter().filter(move |visit| *visit.element == *element)
    }

    pub fn variable(&self, name: &str) -> Option<&Variable> {
        Variable::find(self.variables.as_deref()?, name)
    }
}

impl Variable {
    /// Looks in a list that is sorted by name.
    pub fn find<'a>(sorted: &'a [Self], name: &str) -> Option<&'a Self> {
        sorted.binary_search_by(|variable| (*variable.name).cmp(name)).ok().map(|at| &sorted[at])
    }

    pub fn sorted(mut variables: Vec<Self>) -> Vec<Self> {
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables
    }

    /// Whether the REST API prints `null` in place of the value.
    pub fn is_hidden(&self) -> bool {
        self.value.is_null() && self.kind.is_some()
    }
}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Some(kind) if self.is_hidden() => write!(f, "{} ({kind})", self.decimal.as_deref().unwrap_or("?")),
            Some(kind) => write!(f, "{} ({kind})", self.value),
            None => write!(f, "{}", self.value),
        }
    }
}
