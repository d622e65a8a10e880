//! Reduces a twin to a snapshot, and pairs its rows with Flowable's on the way.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use flowshift_engine::state::{self, Activity, Ending, Instance, JobKind, JobQueue, Link, Party, Past, Task};
use flowshift_engine::value::{Json, Value};
use flowshift_engine::{Dialect, Name, RowId, Serial};
use flowshift_flowable::rest_value;
use flowshift_runtime::Snapshot as Tree;

use super::ids::{Candidate, Ids, Row};
use crate::step::{InstanceState, Sighting, SightingKind, Snapshot, TaskState, TimerState, Variable, Visit};

/// A twin's live rows with its finished ones.
pub struct Rows {
    pub tree: Arc<Tree>,
    pub instances: BTreeMap<Serial, (Instance, Option<Ending>)>,
    pub activities: BTreeMap<Serial, (Activity, Option<Ending>)>,
    pub tasks: BTreeMap<Serial, (Task, Option<Ending>)>,
    variables: BTreeMap<Serial, state::Variable>,
    links: BTreeMap<Serial, Link>,
}

impl Rows {
    pub fn new(tree: Arc<Tree>, journal: Vec<Past>) -> Self {
        let mut rows = Self {
            instances: tree.instances.iter().map(|(serial, row)| (serial, (row.clone(), None))).collect(),
            activities: tree.activities.iter().map(|(serial, row)| (serial, (row.clone(), None))).collect(),
            tasks: tree.tasks.iter().map(|(serial, row)| (serial, (row.clone(), None))).collect(),
            variables: tree.variables.iter().map(|(serial, row)| (serial, row.clone())).collect(),
            links: tree.links.iter().map(|(serial, row)| (serial, row.clone())).collect(),
            tree,
        };
        for entry in journal {
            match entry {
                Past::Instance { serial, row, ending, .. } => drop(rows.instances.insert(serial, (row, Some(ending)))),
                Past::Activity { serial, row, ending } => drop(rows.activities.insert(serial, (row, Some(ending)))),
                Past::Task { serial, row, ending } => drop(rows.tasks.insert(serial, (row, Some(ending)))),
                Past::Variable { serial, row } => drop(rows.variables.insert(serial, row)),
                Past::Link { serial, row } => drop(rows.links.insert(serial, row)),
                Past::Erased { serial } => drop((rows.tasks.remove(&serial), rows.links.remove(&serial))),
                _ => {}
            }
        }
        rows
    }

    pub fn id(&self, serial: Serial) -> RowId {
        self.tree.id().row(serial)
    }

    /// For each visit to an element, whether it has ended.
    pub fn visits<'a>(&'a self, instance: Serial, element: &'a str) -> impl Iterator<Item = bool> + 'a {
        let visits =
            self.activities.values().filter(move |(row, _)| row.instance == instance && *row.element == *element);
        visits.map(|(_, ending)| ending.is_some())
    }

    /// Learns the counterparts of the instances, tasks and jobs that have none yet.
    pub fn pair(&self, ids: &mut Ids, state: Option<&Snapshot>, sightings: &[Sighting]) {
        let instances = state.map_or(&[][..], |state| &state.instances);
        for instance in instances.iter().filter(|instance| instance.visits().iter().any(|visit| visit.called.is_some()))
        {
            let called =
                instance.visits().iter().filter_map(|visit| Some(at(visit.called.as_ref()?, instance, &visit.element)));
            let calls = self
                .activities
                .values()
                .filter_map(|(row, _)| Some(self.row(row.called_instance?, row.instance, &row.element)));
            ids.pair(called, calls);
        }
        let sighted = |kind| {
            sightings.iter().filter(move |sighting| sighting.kind == kind).map(|sighting| Candidate {
                assignees: sighting.assignee.iter().collect(),
                ..Candidate::new(&sighting.id, &sighting.instance, &sighting.element)
            })
        };
        // Finished tasks keep their place in the order only if Flowable's are all known.
        let knows_the_past = instances.iter().any(|instance| instance.path.is_some());
        let tasks = self.tasks.iter().filter(|(_, (_, ending))| knows_the_past || ending.is_none());
        let tasks = tasks.filter_map(|(serial, (task, _))| {
            let row = self.row(*serial, task.instance?, task.element.as_ref()?);
            Some(Row { assignee: task.assignee.as_ref(), name: task.name.as_ref(), ..row })
        });
        ids.pair(instances.iter().flat_map(task_candidates).chain(sighted(SightingKind::Task)), tasks);
        ids.pair(sighted(SightingKind::Job), self.jobs(|kind| matches!(kind, JobKind::External { .. })));
    }

    /// Only for a twin that has caught up: a timer that it has yet to fire is not the one that Flowable made since.
    pub fn pair_timers(&self, ids: &mut Ids, state: &Snapshot) {
        let timers =
            state.instances.iter().flat_map(|it| it.timers.iter().map(move |timer| at(&timer.id, it, &timer.element)));
        ids.pair(timers, self.jobs(|kind| matches!(kind, JobKind::Timer { .. })));
    }

    fn jobs(&self, is_wanted: fn(&JobKind) -> bool) -> impl Iterator<Item = Row<'_>> {
        let jobs = self.tree.jobs.iter().filter(move |(_, job)| is_wanted(&job.kind));
        jobs.filter_map(|(serial, job)| Some(self.row(serial, job.instance, job.element.as_ref()?)))
    }

    /// The execution that stands where Flowable's does. An execution moves on, so this is not remembered.
    pub fn execution(&self, id: &str, ids: &Ids, state: Option<&Snapshot>, sightings: &[Sighting]) -> Option<RowId> {
        let by_path = state.iter().flat_map(|state| &state.instances).find_map(|instance| {
            let native = ids.native(&instance.id)?.serial;
            let mut open =
                self.activities.iter().filter(|(_, (row, ending))| row.instance == native && ending.is_none());
            open.find_map(|(serial, (open, _))| {
                let is_earlier = |(row, _): &&(Activity, _)| row.instance == native && row.element == open.element;
                let ordinal = self.activities.range(..serial).map(|(_, row)| row).filter(is_earlier).count();
                let visit = instance.visits_to(&open.element).nth(ordinal)?;
                (visit.execution.as_deref() == Some(id)).then_some(open.execution)
            })
        });
        let by_sighting = || {
            sightings.iter().rev().filter(|sighting| *sighting.id == *id).find_map(|sighting| {
                let instance = ids.native(&sighting.instance)?.serial;
                let mut executions = self.tree.executions.iter();
                executions.find(|(_, row)| row.instance == instance && row.element.as_ref() == Some(&sighting.element))
            })
        };
        by_path.or_else(|| by_sighting().map(|(serial, _)| serial)).map(|serial| self.id(serial))
    }

    /// Whether another execution stands at the same element, and could as well have been meant.
    pub fn has_double(&self, execution: Serial) -> bool {
        let Some(row) = self.tree.executions.get(execution) else { return false };
        self.tree
            .executions
            .iter()
            .any(|(other, it)| other != execution && it.instance == row.instance && it.element == row.element)
    }

    /// The twin's state under Flowable's ids.
    pub fn snapshot(&self, ids: &Ids, dialect: Dialect) -> Snapshot {
        let public = |serial| ids.public(self.id(serial));
        let text = |text: &Option<Name>| {
            text.as_ref().map(|text| ids.translate_text(text).map_or_else(|| text.clone(), Name::from))
        };
        let mut variables: HashMap<Serial, Vec<Variable>> = HashMap::new();
        for row in self.variables.values() {
            variables.entry(row.holder()).or_default().push(variable(row, ids, dialect));
        }
        let mut variables_of = |holder| Variable::sorted(variables.remove(&holder).unwrap_or_default());

        let mut instances: BTreeMap<Serial, InstanceState> = BTreeMap::new();
        for (&serial, (row, ending)) in &self.instances {
            let state = InstanceState {
                id: public(serial),
                definition: row.definition.clone(),
                name: text(&row.name),
                business_key: text(&row.business_key),
                ended: ending.is_some(),
                path: Some(Vec::new()),
                variables: Some(variables_of(serial)),
                ..InstanceState::default()
            };
            instances.insert(serial, state);
        }
        for (row, ending) in self.activities.values() {
            let (element, ended) = (row.element.clone(), ending.as_ref().map(|ending| ending.at));
            if let Some(path) = instances.get_mut(&row.instance).and_then(|instance| instance.path.as_mut()) {
                path.push(Visit { element, started: row.started, ended, ..Visit::default() });
            }
        }
        let mut candidates: HashMap<Serial, Vec<&Party>> = HashMap::new();
        for link in self.links.values().filter(|link| &*link.kind == "candidate") {
            candidates.entry(link.holder).or_default().push(&link.party);
        }
        for (&serial, (row, ending)) in &self.tasks {
            let (Some(instance), Some(element)) = (row.instance.and_then(|it| instances.get_mut(&it)), &row.element)
            else {
                continue;
            };
            let mut task = TaskState {
                id: public(serial),
                element: element.clone(),
                created: row.created,
                ended: ending.as_ref().map(|ending| ending.at),
                delete_reason: ending.as_ref().and_then(|ending| ending.reason.clone()),
                name: text(&row.name),
                description: text(&row.description),
                category: text(&row.category),
                form_key: text(&row.form_key),
                assignee: row.assignee.clone(),
                owner: row.owner.clone(),
                priority: row.priority,
                due: row.due,
                variables: variables_of(serial),
                ..TaskState::default()
            };
            for party in candidates.remove(&serial).unwrap_or_default() {
                match party {
                    Party::User(user) => task.candidate_users.insert(user.clone()),
                    Party::Group(group) => task.candidate_groups.insert(group.clone()),
                    Party::Nobody => false,
                };
            }
            instance.tasks.push(task);
        }
        for (serial, job) in
            self.tree.jobs.iter().filter(|(_, job)| job.queue == JobQueue::Timer && job.failure.is_none())
        {
            if let (Some(instance), Some(element), Some(due)) =
                (instances.get_mut(&job.instance), &job.element, job.due)
            {
                instance.timers.push(TimerState {
                    id: public(serial),
                    element: element.clone(),
                    created: job.created,
                    due,
                });
            }
        }
        Snapshot { instances: instances.into_values().collect(), ..Snapshot::default() }
    }

    fn row<'a>(&self, serial: Serial, instance: Serial, element: &'a str) -> Row<'a> {
        Row { id: self.id(serial), instance: self.id(instance), element, assignee: None, name: None }
    }
}

fn at<'a>(id: &'a Name, instance: &'a InstanceState, element: &'a str) -> Candidate<'a> {
    Candidate::new(id, &instance.id, element)
}

/// In the order of the path, which also names the tasks that history does not keep.
fn task_candidates(instance: &InstanceState) -> impl Iterator<Item = Candidate<'_>> {
    let known: HashMap<&Name, &TaskState> = instance.tasks.iter().map(|task| (&task.id, task)).collect();
    let visited = instance.visits().iter().filter_map(|visit| Some((visit.task.as_ref()?, &visit.element)));
    let unvisited = instance.tasks.iter().filter(|_| instance.path.is_none()).map(|task| (&task.id, &task.element));
    visited.chain(unvisited).map(move |(id, element)| match known.get(id) {
        Some(task) => {
            let assignees = task.assignees.iter().chain(&task.assignee).collect();
            let (name, created, ended) = (task.name.as_ref(), Some(task.created), task.ended);
            Candidate { assignees, name, created, ended, ..at(id, instance, element) }
        }
        None => at(id, instance, element),
    })
}

pub fn printed(name: &Name, value: &Value, dialect: Dialect) -> Variable {
    let (kind, text) = rest_value(value, dialect);
    let decimal = match value {
        Value::Decimal(decimal) if !dialect.has_big_number_types() => Some(decimal.to_plain_string()),
        _ => None,
    };
    Variable {
        name: name.clone(),
        kind: kind.map(Name::from),
        value: Json::parse(text.as_bytes()).unwrap_or_default(),
        decimal,
    }
}

fn variable(row: &state::Variable, ids: &Ids, dialect: Dialect) -> Variable {
    let mut variable = printed(&row.name, &row.value, dialect);
    let translated = match &variable.value {
        Json::String(text) => ids.translate_text(text).map(|text| Json::String(text.into())),
        tree @ (Json::Array(_) | Json::Object(_)) => {
            ids.translate_text(&tree.to_string()).and_then(|text| Json::parse(text.as_bytes()).ok())
        }
        _ => None,
    };
    variable.value = translated.unwrap_or(variable.value);
    variable
}
