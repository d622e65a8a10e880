//! Two snapshots as a diff that a person can read.

use std::collections::{HashMap, HashSet};

use flowshift_engine::state::Task;
use similar::{ChangeTag, TextDiff};

use super::fields::{TASK_FIELDS, show_progress};
use super::path::surplus;
use crate::step::{InstanceState, Snapshot, TaskState, Visit};
use crate::text::shorten;

const CONTEXT_LINES: usize = 3;
const MAX_LINES: usize = 60;
/// Diffing is quadratic at worst, and no one reads this far.
const MAX_INPUT_LINES: usize = 2000;

/// Lines that only Flowable has begin with `-`, and those that only the native engine has with `+`.
pub fn unified_diff(flowable: &Snapshot, native: &Snapshot) -> String {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for (index, original) in flowable.instances.iter().enumerate() {
        let twin = native.instance(&original.id);
        let heading = (index > 0).then(|| format!("called instance of {}", original.definition));
        old.extend(heading.clone());
        new.extend(heading.filter(|_| twin.is_some()));
        describe_pair(original, twin, &mut old, &mut new);
    }
    let common = old.iter().zip(&new).take_while(|(a, b)| a == b).count().saturating_sub(CONTEXT_LINES);
    let text = |lines: &[String]| -> String {
        lines.iter().skip(common).take(MAX_INPUT_LINES).map(|line| shorten(line) + "\n").collect()
    };
    let (old, new) = (text(&old), text(&new));
    let diff = TextDiff::from_lines(&old, &new);
    let mut lines = Vec::new();
    for (index, hunk) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        lines.extend((index > 0).then(|| "  …\n".to_owned()));
        lines.extend(hunk.iter().flat_map(|op| diff.iter_changes(op)).map(|change| match change.tag() {
            ChangeTag::Equal => format!("  {}", change.value()),
            ChangeTag::Delete => format!("- {}", change.value()),
            ChangeTag::Insert => format!("+ {}", change.value()),
        }));
    }
    if lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES);
        lines.push("  …\n".to_owned());
    }
    lines.concat()
}

fn describe_pair(original: &InstanceState, twin: Option<&InstanceState>, old: &mut Vec<String>, new: &mut Vec<String>) {
    let line = |visit: &Visit| format!("path      {}", visit.element);
    let twin_path = twin.filter(|_| original.path.is_some()).map_or(&[][..], InstanceState::visits);
    // What both passed comes first, in the twin's order, which is exact.
    let only_twin = surplus(twin_path, original.visits());
    let only: HashSet<*const Visit> = only_twin.iter().map(|visit| std::ptr::from_ref(*visit)).collect();
    let shared: Vec<_> =
        twin_path.iter().filter(|visit| !only.contains(&std::ptr::from_ref(visit))).map(line).collect();
    old.extend(shared.iter().cloned().chain(surplus(original.visits(), twin_path).into_iter().map(line)));
    new.extend(shared.into_iter().chain(only_twin.into_iter().map(line)));

    describe(original, original.tasks.iter(), old);
    if let Some(twin) = twin {
        let order: HashMap<&str, usize> = original.tasks.iter().enumerate().map(|(at, task)| (&*task.id, at)).collect();
        let mut tasks: Vec<_> = twin.tasks.iter().collect();
        tasks.sort_by_key(|task| order.get(&*task.id).copied().unwrap_or(usize::MAX));
        describe(twin, tasks.into_iter(), new);
    }
}

fn describe<'a>(instance: &InstanceState, tasks: impl Iterator<Item = &'a TaskState>, lines: &mut Vec<String>) {
    let plain = TaskState { priority: Task::DEFAULT_PRIORITY, ..TaskState::default() };
    for task in tasks {
        let label = format!("task      {}:", task.element);
        lines.push(format!("{label} {}", show_progress(task)));
        let fields = TASK_FIELDS.iter().filter(|field| !(field.same)(task, &plain));
        lines.extend(fields.map(|field| format!("{label} {} = {}", field.name, (field.show)(task))));
        lines.extend(task.variables.iter().map(|local| format!("{label} {} = {local}", local.name)));
    }
    lines.extend(instance.timers.iter().map(|timer| format!("timer     {}: due {}", timer.element, timer.due)));
    lines.extend(instance.variables.iter().flatten().map(|it| format!("variable  {} = {it}", it.name)));
    lines.push(format!("instance  {}", if instance.ended { "ended" } else { "running" }));
}
