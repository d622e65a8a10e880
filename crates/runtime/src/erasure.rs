//! Which entries of a journal its later entries take back.

use std::collections::{BTreeMap, BTreeSet};

use flowshift_engine::Serial;
use flowshift_engine::state::Past;

/// The erased rows, with the instances and tasks below them.
pub struct Erasure(BTreeSet<Serial>);

impl Erasure {
    pub fn of(journal: &[Past]) -> Self {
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
        Self(erased)
    }

    pub fn takes(&self, past: &Past) -> bool {
        let (serial, owners) = ownership(past);
        self.0.contains(&serial) || owners.iter().flatten().any(|owner| self.0.contains(owner))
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
        Past::Erased { serial } | Past::Returned { serial } => (*serial, [None, None]),
    }
}
