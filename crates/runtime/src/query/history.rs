//! A tree's journal, folded into tables.

use std::collections::{BTreeMap, BTreeSet};

use flowshift_engine::state::{
    Activity, Attachment, Comment, Detail, Ending, Instance, Link, Past, Table, Task, Variable,
};
use flowshift_engine::{Name, Serial};

/// The finished rows of a tree, without those that were erased.
#[derive(Debug, Default)]
pub struct History {
    /// With the element that each ended at.
    pub(super) instances: BTreeMap<Serial, (Instance, Ending, Option<Name>)>,
    pub(super) activities: BTreeMap<Serial, (Activity, Ending)>,
    pub(super) tasks: BTreeMap<Serial, (Task, Ending)>,
    pub(super) variables: Table<Variable>,
    pub(super) links: Table<Link>,
    pub(super) details: BTreeMap<Serial, Detail>,
    pub comments: BTreeMap<Serial, Comment>,
    pub attachments: BTreeMap<Serial, Attachment>,
}

impl History {
    pub fn of(journal: Vec<Past>) -> Self {
        let erased = erased_with_their_children(&journal);
        let mut history = Self::default();
        for past in journal {
            let (serial, owners) = ownership(&past);
            if erased.contains(&serial) || owners.iter().flatten().any(|owner| erased.contains(owner)) {
                continue;
            }
            match past {
                Past::Instance { row, ending, end_element, .. } => {
                    _ = history.instances.insert(serial, (row, ending, end_element))
                }
                Past::Activity { row, ending, .. } => _ = history.activities.insert(serial, (row, ending)),
                Past::Task { row, ending, .. } => _ = history.tasks.insert(serial, (row, ending)),
                Past::Variable { row, .. } => history.variables.load(serial, row),
                Past::Link { row, .. } => history.links.load(serial, row),
                Past::Detail { row, .. } => _ = history.details.insert(serial, row),
                Past::Comment { row, .. } => _ = history.comments.insert(serial, row),
                Past::Attachment { row, .. } => _ = history.attachments.insert(serial, row),
                Past::Erased { .. } => {}
            }
        }
        history
    }
}

/// A row's serial, and the rows whose erasure takes it along.
fn ownership(past: &Past) -> (Serial, [Option<Serial>; 2]) {
    match past {
        Past::Instance { serial, row, .. } => (*serial, [row.super_instance, None]),
        Past::Activity { serial, row, .. } => (*serial, [Some(row.instance), None]),
        Past::Task { serial, row, .. } => (*serial, [row.instance, row.parent]),
        Past::Variable { serial, row } => (*serial, [row.instance, row.task]),
        Past::Link { serial, row } => (*serial, [Some(row.holder), None]),
        Past::Detail { serial, row } => (*serial, [row.instance, row.task]),
        Past::Comment { serial, row } => (*serial, [row.instance, row.task]),
        Past::Attachment { serial, row } => (*serial, [row.instance, row.task]),
        Past::Erased { serial } => (*serial, [None, None]),
    }
}

fn erased_with_their_children(journal: &[Past]) -> BTreeSet<Serial> {
    let marks = journal.iter().filter(|past| matches!(past, Past::Erased { .. }));
    let mut erased: BTreeSet<Serial> = marks.map(|past| ownership(past).0).collect();
    if !erased.is_empty() {
        let parents = journal.iter().filter(|past| matches!(past, Past::Instance { .. } | Past::Task { .. }));
        // An owner's serial is below those of its children.
        for (serial, owners) in parents.map(ownership).collect::<BTreeMap<_, _>>() {
            if owners.iter().flatten().any(|owner| erased.contains(owner)) {
                erased.insert(serial);
            }
        }
    }
    erased
}
