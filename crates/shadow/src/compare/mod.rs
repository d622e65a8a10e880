//! Finds the first difference between what Flowable did and what its twin did.

pub(crate) mod call;
pub(crate) mod fields;
mod ignore;
mod join;
pub(crate) mod path;
mod render;
pub(crate) mod response;

use std::borrow::Cow;
use std::collections::HashMap;

use flowshift_engine::Name;
use flowshift_engine::definition::{Definition, NodeIndex, NodeKind, Trigger};
use flowshift_engine::time::Timestamp;

pub use ignore::{IgnoreRule, UnknownField};
pub(crate) use render::unified_diff;

use self::fields::{
    CLOCK_SLACK_MILLIS, TASK_FIELDS, is_same_but_for_ids, same_deadline, same_moment, same_variable, show,
    show_progress,
};
use self::path::Walk;
use crate::model::{Catalog, Model, may_write};
use crate::step::{InstanceState, Snapshot, TaskState, Variable, Visit};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Difference {
    /// When it arose, as nearly as is known.
    pub at: Timestamp,
    /// `None` if no element of the model accounts for it, and so a request must.
    pub element: Option<Name>,
    pub field: String,
    pub flowable: String,
    pub native: String,
}

/// `native` names its instances, tasks and timers by the ids of their counterparts in `flowable`.
/// Values in it that differ only by the engines' clocks and ids are replaced by Flowable's.
pub(crate) fn first_difference(flowable: &Snapshot, native: &mut Snapshot, catalog: &Catalog) -> Option<Difference> {
    let mut twins: HashMap<Name, &mut InstanceState> =
        native.instances.iter_mut().map(|it| (it.id.clone(), it)).collect();
    let in_instance = |(index, flowable): (usize, &InstanceState)| {
        // A called instance that one engine lacks shows in its caller's path.
        let (native, model) = (twins.remove(&flowable.id)?, catalog.get(&flowable.definition)?);
        align(flowable, native, &model);
        let mut difference = Pair { flowable, native, model: &model, ignored: catalog.ignored() }.first_difference()?;
        if let Some(element) = difference.element.as_mut().filter(|_| index > 0) {
            *element = format!("{}/{element}", model.source.key).into();
        }
        Some(difference)
    };
    flowable.instances.iter().enumerate().filter_map(in_instance).min_by_key(|difference| difference.at)
}

fn align(flowable: &InstanceState, native: &mut InstanceState, model: &Model) {
    let tasks: HashMap<&str, &TaskState> = flowable.tasks.iter().map(|task| (&*task.id, task)).collect();
    let align_text = |original: &Option<Name>, text: &mut Option<Name>| {
        if original.as_ref().zip(text.as_ref()).is_some_and(|(a, b)| a != b && is_same_but_for_ids(a, b)) {
            text.clone_from(original);
        }
    };
    align_text(&flowable.business_key, &mut native.business_key);
    align_text(&flowable.name, &mut native.name);
    for task in &mut native.tasks {
        let Some(original) = tasks.get(&*task.id) else { continue };
        if original.due.zip(task.due).is_some_and(|(a, b)| same_deadline((original.created, a), (task.created, b))) {
            task.due = original.due;
        }
        align_text(&original.name, &mut task.name);
        align_text(&original.description, &mut task.description);
        align_text(&original.form_key, &mut task.form_key);
        align_variables(&original.variables, &mut task.variables, flowable, model);
    }
    for timer in &mut native.timers {
        let original = flowable.timers.iter().find(|original| original.id == timer.id);
        if let Some(original) = original.filter(|it| same_deadline((it.created, it.due), (timer.created, timer.due))) {
            timer.due = original.due;
        }
    }
    if let Some((originals, variables)) = flowable.variables.as_ref().zip(native.variables.as_mut()) {
        align_variables(originals, variables, flowable, model);
    }
}

fn align_variables(originals: &[Variable], variables: &mut [Variable], flowable: &InstanceState, model: &Model) {
    for variable in variables {
        let Some(original) = Variable::find(originals, &variable.name) else { continue };
        let is_computed =
            || flowable.visits().iter().any(|visit| may_write(&model.deployed, &visit.element, &variable.name));
        if same_variable(original, variable)
            || same_moment(original, variable, CLOCK_SLACK_MILLIS) && is_computed()
            || is_same_but_for_ids(&original.to_string(), &variable.to_string())
        {
            variable.clone_from(original);
        }
    }
}

/// One instance in both engines.
struct Pair<'a> {
    flowable: &'a InstanceState,
    native: &'a InstanceState,
    model: &'a Model,
    ignored: &'a [IgnoreRule],
}

/// Differences that only the end of the step shows.
const LATEST: Timestamp = Timestamp(i64::MAX);

impl Pair<'_> {
    /// A JSON flow has none of the BPMN's events, gateways and sequence flows, so only the user tasks can agree.
    fn comparable<'v>(&self, path: &'v [Visit], model: &Definition) -> Cow<'v, [Visit]> {
        let is_task = |node: NodeIndex| matches!(model[node].kind, NodeKind::UserTask(_));
        match self.model.native.is_flow() {
            true => path.iter().filter(|visit| model.find_node(&visit.element).is_some_and(is_task)).cloned().collect(),
            false => path.into(),
        }
    }

    /// Of differences that arose at once, a variable's is taken as the cause and the path's as the next.
    fn first_difference(&self) -> Option<Difference> {
        if self.flowable.definition != self.native.definition {
            let (flowable, native) = (self.flowable.definition.to_string(), self.native.definition.to_string());
            let first = self.flowable.visits().first();
            let (at, element) = (first.map_or(LATEST, |it| it.started), first.map(|it| it.element.clone()));
            return Some(Difference { at, element, field: "definition".to_owned(), flowable, native });
        }
        let parting = self.flowable.path.as_deref().and_then(|path| {
            let (path, visits) = (
                self.comparable(path, &self.model.deployed),
                self.comparable(self.native.visits(), &self.model.native),
            );
            path::parting(
                Walk { model: &self.model.deployed, path: &path },
                Walk { model: &self.model.native, path: &visits },
            )
            .or_else(|| join::passed_early(&self.model.deployed, &path, &visits))
        });
        let mut found = Vec::new();
        self.variables(&mut found, parting.is_some());
        found.extend(parting);
        self.tasks(&mut found);
        self.timers(&mut found);
        self.instance(&mut found);
        let counts = |it: &Difference| !self.ignored.iter().any(|rule| rule.covers(it.element.as_deref(), &it.field));
        found.into_iter().filter(counts).min_by_key(|difference| difference.at)
    }

    fn variables(&self, found: &mut Vec<Difference>, paths_differ: bool) {
        let (Some(flowable), Some(native)) = (&self.flowable.variables, &self.native.variables) else { return };
        for mut difference in variable_differences(flowable, native) {
            let name = &difference.field["variable.".len()..];
            let writer = self.last_writer(name);
            // Past a parting, variables differ as a matter of course.
            if !paths_differ || writer.is_some_and(|visit| self.both_passed(&visit.element)) {
                (difference.at, difference.element) =
                    writer.map_or((LATEST, None), |it| (it.started, Some(it.element.clone())));
                found.push(difference);
            }
        }
    }

    fn last_writer(&self, variable: &str) -> Option<&Visit> {
        let writes = |visit: &&Visit| {
            let models = [&self.model.deployed, &self.model.native];
            models.iter().any(|model| may_write(model, &visit.element, variable))
        };
        self.flowable.visits().iter().rev().find(writes)
    }

    fn both_passed(&self, element: &str) -> bool {
        self.flowable.visits_to(element).count() == self.native.visits_to(element).count()
    }

    fn tasks(&self, found: &mut Vec<Difference>) {
        let mut twins: HashMap<&str, &TaskState> = self.native.tasks.iter().map(|task| (&*task.id, task)).collect();
        let mut add = |at, task: &TaskState, field: &str, flowable: String, native: String| {
            found.push(Difference {
                at,
                element: Some(task.element.clone()),
                field: field.to_owned(),
                flowable,
                native,
            });
        };
        for task in &self.flowable.tasks {
            let Some(twin) = twins.remove(&*task.id) else {
                add(LATEST, task, "task", show_progress(task).into(), "no such task".into());
                continue;
            };
            // What a request would have changed is missing from a task that the twin never got to finish.
            let at = if task.ended.is_some() && twin.ended.is_none() { LATEST } else { task.created };
            for field in TASK_FIELDS.iter().filter(|field| !(field.same)(task, twin)) {
                add(at, task, field.name, (field.show)(task), (field.show)(twin));
            }
            for local in variable_differences(&task.variables, &twin.variables) {
                add(at, task, &local.field, local.flowable, local.native);
            }
            if show_progress(task) != show_progress(twin) {
                add(LATEST, task, "task", show_progress(task).into(), show_progress(twin).into());
            }
        }
        for task in self.native.tasks.iter().filter(|task| task.ended.is_none() && twins.contains_key(&*task.id)) {
            add(LATEST, task, "task", "no such task".into(), "open".into());
        }
    }

    /// A timer that Flowable does not list may be about to fire, so one that only the twin has proves nothing.
    fn timers(&self, found: &mut Vec<Difference>) {
        let (model, twins) = (&self.model.deployed, &self.native.timers);
        // Flowable also lists jobs that it has put off.
        let is_event = |node: NodeIndex| matches!(model[node].kind.trigger(), Some(Trigger::Timer(_)));
        for timer in &self.flowable.timers {
            let (field, native) = match twins.iter().find(|twin| twin.id == timer.id) {
                Some(twin) if twin.due != timer.due => ("dueDate", twin.due.to_string()),
                None if model.find_node(&timer.element).is_some_and(is_event)
                    && twins.iter().all(|twin| twin.element != timer.element) =>
                {
                    ("timer", "not set".to_owned())
                }
                _ => continue,
            };
            let (element, flowable) = (Some(timer.element.clone()), timer.due.to_string());
            found.push(Difference { at: timer.created, element, field: field.to_owned(), flowable, native });
        }
    }

    fn instance(&self, found: &mut Vec<Difference>) {
        let (flowable, native) = (self.flowable, self.native);
        let mut add = |field: &str, flowable: String, native: String| {
            found.push(Difference { at: LATEST, element: None, field: field.to_owned(), flowable, native });
        };
        if flowable.ended != native.ended {
            let show = |ended| if ended { "ended" } else { "running" }.to_owned();
            add("ended", show(flowable.ended), show(native.ended));
        }
        // Without its variables, nothing at all is known of an instance that has ended.
        if flowable.variables.is_some() && flowable.business_key != native.business_key {
            add("businessKey", show(&flowable.business_key), show(&native.business_key));
        }
        if flowable.variables.is_some() && flowable.name != native.name {
            add("instanceName", show(&flowable.name), show(&native.name));
        }
    }
}

fn variable_differences<'a>(flowable: &'a [Variable], native: &'a [Variable]) -> impl Iterator<Item = Difference> {
    let shared_or_missing = flowable.iter().map(|it| (&it.name, Some(it), Variable::find(native, &it.name)));
    let extra =
        native.iter().filter(|it| Variable::find(flowable, &it.name).is_none()).map(|it| (&it.name, None, Some(it)));
    let show = |variable: Option<&Variable>| variable.map_or_else(|| "not set".to_owned(), ToString::to_string);
    shared_or_missing.chain(extra).filter(|(_, a, b)| !a.zip(*b).is_some_and(|(a, b)| same_variable(a, b))).map(
        move |(name, a, b)| Difference {
            at: LATEST,
            element: None,
            field: format!("variable.{name}"),
            flowable: show(a),
            native: show(b),
        },
    )
}
