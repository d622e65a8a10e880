//! Changes to tasks that no request and no model accounts for.

use std::collections::{BTreeSet, HashMap};

use flowshift_engine::Name;
use flowshift_engine::definition::{Node, NodeKind, UserTask};
use flowshift_engine::expr::Expression;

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
        if before.is_some_and(|before| before.ended.is_some()) {
            return None;
        }
        let what = ending(audit, task, node).or_else(|| fields(audit, before, task, model))?;
        Some(format!("the task {} {what}", task.element))
    };
    audit.after.tasks.iter().find_map(change).or_else(|| vanished(audit))
}

fn ending(audit: &Audit<'_>, task: &TaskState, node: &Node) -> Option<String> {
    let requests = audit.requests;
    match (task.ended, task.delete_reason.as_deref()) {
        (Some(_), None) if !requests.completed.contains(&*task.id) && node.activity.skip.is_none() => {
            Some("was completed".to_owned())
        }
        (Some(_), Some(reason)) if reason.starts_with("Change ") && !requests.changed_state => {
            Some("was left by a change of state".to_owned())
        }
        _ => None,
    }
}

/// Where history keeps no tasks, a completion shows as a task that is gone, on a path that goes on from it.
fn vanished(audit: &Audit<'_>) -> Option<String> {
    let (after, requests) = (audit.after, audit.requests);
    let kept: BTreeSet<&Name> = after.tasks.iter().map(|task| &task.id).collect();
    let listed = audit.before.iter().flat_map(|before| &before.tasks).map(|task| (&task.id, &task.element));
    let was_open = |id: &Name| {
        audit.before.is_none_or(|it| !it.visits().iter().any(|v| v.task.as_ref() == Some(id) && v.ended.is_some()))
    };
    let visited = after.visits().iter().filter_map(|visit| Some((visit.task.as_ref()?, &visit.element)));
    let mut gone = listed
        .chain(visited)
        .filter(|(id, _)| !kept.contains(id) && !requests.completed.contains(&***id) && was_open(id));
    let (_, element) = gone.find(|(_, element)| {
        let node = audit.model.find_node(element).map(|node| &audit.model[node]);
        let went_on = |node: &Node| {
            node.outgoing.iter().any(|&flow| after.visits().iter().any(|visit| visit.element == audit.model[flow].id))
        };
        after.path.is_none() && !requests.changed.contains(&*after.id) || node.is_some_and(went_on)
    })?;
    Some(format!("the task {element} was completed"))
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
    let literal_priority = |setting: &Expression| setting.as_literal().and_then(|text| text.parse().ok());
    TaskState {
        name: text(&model.name, &task.name),
        description: text(&model.description, &task.description),
        category: text(&model.category, &task.category),
        form_key: text(&model.form_key, &task.form_key),
        assignee: text(&model.assignee, &task.assignee),
        owner: text(&model.owner, &task.owner),
        candidate_users: names(&model.candidate_users, &task.candidate_users),
        candidate_groups: names(&model.candidate_groups, &task.candidate_groups),
        priority: model.priority.as_ref().map_or(50, |setting| literal_priority(setting).unwrap_or(task.priority)),
        due: task.due.filter(|_| model.due_date.is_some()),
        ..TaskState::default()
    }
}
