//! Changes to tasks that no request and no model accounts for.

use std::collections::{BTreeSet, HashMap, HashSet};

use flowshift_engine::Name;
use flowshift_engine::definition::{Node, NodeKind, UserTask};
use flowshift_engine::expr::Expression;
use flowshift_engine::state::Task;

use super::Audit;
use crate::compare::fields::TASK_FIELDS;
use crate::step::TaskState;

pub fn unexplained(audit: &Audit<'_>) -> Option<String> {
    let earlier: HashMap<&str, &TaskState> =
        audit.before.iter().flat_map(|before| &before.tasks).map(|task| (&*task.id, task)).collect();
    let change = |task: &TaskState| {
        let node = &audit.model[audit.model.find_node(&task.element)?];
        let NodeKind::UserTask(model) = &node.kind else { return None };
        let before = earlier.get(&*task.id).copied();
        // A task that is skipped gets none of its settings.
        let may_be_skipped = node.activity.skip.is_some()
            && task.ended.is_some()
            && before.is_none()
            && !audit.requests.completed.contains(&*task.id);
        if may_be_skipped || before.is_some_and(|before| before.ended.is_some()) {
            return None;
        }
        let what = ending(audit, task).or_else(|| fields(audit, before, task, model))?;
        Some(format!("the task {} {what}", task.element))
    };
    audit.after.tasks.iter().find_map(change).or_else(|| vanished(audit))
}

fn ending(audit: &Audit<'_>, task: &TaskState) -> Option<String> {
    let requests = audit.requests;
    match (task.ended, task.delete_reason.as_deref()) {
        (Some(_), None) if !requests.completed.contains(&*task.id) => Some("was completed".to_owned()),
        (Some(_), Some(reason)) if reason.starts_with("Change ") && !requests.changed_state => {
            Some("was left by a change of state".to_owned())
        }
        _ => None,
    }
}

/// Where history keeps no tasks, a completion shows as a task that is gone, on a path that goes on from it.
fn vanished(audit: &Audit<'_>) -> Option<String> {
    let (after, model) = (audit.after, audit.model);
    let finished = audit.before.iter().flat_map(|before| before.visits()).filter(|visit| visit.ended.is_some());
    let accounted_for: HashSet<&Name> =
        after.tasks.iter().map(|task| &task.id).chain(finished.filter_map(|visit| visit.task.as_ref())).collect();
    let is_gone = |id: &Name| !accounted_for.contains(id) && !audit.requests.completed.contains(&**id);
    let went_on = |node: &Node| node.outgoing.iter().any(|&flow| after.visits_to(&model[flow].id).next().is_some());
    let mut gone = after.visits().iter().filter(|visit| visit.task.as_ref().is_some_and(is_gone));
    let visit = gone.find(|visit| model.find_node(&visit.element).is_some_and(|node| went_on(&model[node])))?;
    Some(format!("the task {} was completed", visit.element))
}

fn fields(audit: &Audit<'_>, before: Option<&TaskState>, task: &TaskState, model: &UserTask) -> Option<String> {
    let requests = audit.requests;
    let claims = requests.claims.get(&*task.id);
    if claims.is_none() && task.claimed.is_some() && task.claimed != before.and_then(|before| before.claimed) {
        return Some("was claimed".to_owned());
    }
    // A listener can do anything to its task, when it is created and whenever a request touches it.
    let touched = claims.is_some() || requests.completed.contains(&*task.id);
    if requests.changed.contains(&*task.id) || !model.listeners.is_empty() && (touched || before.is_none()) {
        return None;
    }
    let mut expected = before.cloned().unwrap_or_else(|| as_modelled(task, model));
    if let Some(claims) = claims {
        expected.assignee = claims.iter().find(|&claim| *claim == task.assignee).or(claims.last()).cloned().flatten();
    }
    if let Some(field) = TASK_FIELDS.iter().find(|field| !(field.same)(&expected, task)) {
        return Some(format!("had its {} changed", field.name));
    }
    // An assignee that the model computes is unknown, but the model gives only one.
    let from_the_model = before.map_or(usize::from(model.assignee.is_some()), |before| before.assignees.len());
    if task.assignees.len() > from_the_model + claims.map_or(0, Vec::len) {
        return Some("had its assignee changed".to_owned());
    }
    let by_a_listener = |_: &str| !model.listeners.is_empty();
    let local = audit.unexplained_variable(before.map_or(&[], |it| &it.variables), &task.variables, by_a_listener)?;
    Some(format!("had its variable {local} changed"))
}

/// The task as the model creates it. What the model computes is taken as it is.
fn as_modelled(task: &TaskState, model: &UserTask) -> TaskState {
    let text = |setting: &Option<Expression>, actual: &Option<Name>| match setting.as_ref()?.as_literal() {
        Some(literal) if actual.as_deref().map_or("", str::trim) != literal.trim() => Some(literal.into()),
        _ => actual.clone(),
    };
    let names = |settings: &[Expression], actual: &BTreeSet<Name>| {
        let literals: Option<Vec<&str>> = settings.iter().map(Expression::as_literal).collect();
        let names = |literals: Vec<&str>| {
            literals.into_iter().map(str::trim).filter(|name| !name.is_empty()).map(Name::from).collect()
        };
        literals.map_or_else(|| actual.clone(), names)
    };
    let priority =
        |setting: &Expression| setting.as_literal().and_then(|text| text.parse().ok()).unwrap_or(task.priority);
    TaskState {
        name: text(&model.name, &task.name),
        description: text(&model.description, &task.description),
        category: text(&model.category, &task.category),
        form_key: text(&model.form_key, &task.form_key),
        assignee: text(&model.assignee, &task.assignee),
        owner: text(&model.owner, &task.owner),
        candidate_users: names(&model.candidate_users, &task.candidate_users),
        candidate_groups: names(&model.candidate_groups, &task.candidate_groups),
        priority: model.priority.as_ref().map_or(Task::DEFAULT_PRIORITY, priority),
        due: task.due.filter(|_| model.due_date.is_some()),
        ..TaskState::default()
    }
}
