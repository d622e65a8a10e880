//! A tree's journal, folded into tables.

use std::collections::{BTreeMap, BTreeSet};

use flowshift_engine::state::{
    Activity, Attachment, Comment, Detail, Ending, Instance, Link, Past, Table, Task, Variable,
};
use flowshift_engine::{Name, Serial};

use crate::erasure::Erasure;

/// The finished rows of a tree, without those that were erased.
#[derive(Debug, Default)]
pub struct History {
    /// With the element that each ended at.
    pub(super) instances: BTreeMap<Serial, (Instance, Ending, Option<Name>)>,
    /// The instances among those that go on under other ids.
    pub(super) returned: BTreeSet<Serial>,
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
        let (mut history, erasure) = (Self::default(), Erasure::of(&journal));
        for past in journal.into_iter().filter(|past| !erasure.takes(past)) {
            match past {
                Past::Instance { serial, row, ending, end_element } => {
                    _ = history.instances.insert(serial, (row, ending, end_element))
                }
                Past::Activity { serial, row, ending } => _ = history.activities.insert(serial, (row, ending)),
                Past::Task { serial, row, ending } => _ = history.tasks.insert(serial, (row, ending)),
                Past::Variable { serial, row } => history.variables.load(serial, row),
                Past::Link { serial, row } => history.links.load(serial, row),
                Past::Detail { serial, row } => _ = history.details.insert(serial, row),
                Past::Comment { serial, row } => _ = history.comments.insert(serial, row),
                Past::Attachment { serial, row } => _ = history.attachments.insert(serial, row),
                Past::Returned { serial } => _ = history.returned.insert(serial),
                Past::Erased { .. } => {}
            }
        }
        history
    }
}
