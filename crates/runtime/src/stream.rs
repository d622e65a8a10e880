//! What a transition publishes to the history stream, in the commit that stores it. `docs/flows.md` has the format.
//!
//! Variables appear by name only: a stream has other readers than the store, and is not erased with an instance.

use std::fmt::{self, Write};

use flowshift_engine::flow::{Deed, Note, PRIVATE_PREFIX};
use flowshift_engine::state::{Activity, Instance, JobQueue, Past};
use flowshift_engine::value::Quoted;
use flowshift_engine::{Name, Serial, Tree};

use crate::Runtime;
use crate::store::Publication;

const FORMAT_VERSION: u32 = 1;

impl Runtime {
    /// `None` if the stream is off, or the transition only took or renewed a lease.
    pub(crate) fn publication(&self, tree: &Tree, revision: u64, user: Option<&Name>) -> Option<Publication> {
        let cap = Some(self.shared().surroundings.stream_length).filter(|cap| *cap > 0)?;
        let mut entry = Entry { tree, json: String::with_capacity(512), is_empty: true };
        entry.write(revision, self.now().millis(), user).ok()?;
        (!entry.is_empty).then_some(Publication { json: entry.json, cap })
    }
}

struct Entry<'a> {
    tree: &'a Tree,
    json: String,
    is_empty: bool,
}

impl Entry<'_> {
    fn write(&mut self, revision: u64, millis: i64, user: Option<&Name>) -> fmt::Result {
        let root = self.tree.public_id(Serial::ROOT);
        write!(
            self.json,
            r#"{{"v":{FORMAT_VERSION},"root":{},"revision":{revision},"at":{millis}"#,
            Quoted(root.as_str())
        )?;
        self.member("user", user.map(|user| &**user))?;
        self.json.push_str(r#","events":["#);
        self.beginnings()?;
        self.tree.past.iter().try_for_each(|past| self.past(past))?;
        self.changes()?;
        self.json.write_str("]}")
    }

    fn beginnings(&mut self) -> fmt::Result {
        let tree = self.tree;
        let running = tree.instances.changes().filter(|change| change.before.is_none());
        let over_at_once = tree.past.iter().filter_map(|past| match past {
            Past::Instance { serial, row, .. } if tree.instances.committed(*serial).is_none() => Some((*serial, row)),
            _ => None,
        });
        let mut begun = running.filter_map(|change| Some((change.serial, change.after?))).chain(over_at_once);
        begun.try_for_each(|(serial, row): (_, &Instance)| {
            self.event(
                "started",
                serial,
                [("definition", Some(&row.definition)), ("businessKey", row.business_key.as_ref())],
            )
        })
    }

    fn past(&mut self, past: &Past) -> fmt::Result {
        match past {
            Past::Activity { row, ending, .. } if &*row.kind != "sequenceFlow" => {
                self.visit("left", row, ending.reason.as_ref())
            }
            Past::Instance { serial, ending, end_element, .. } => {
                self.event("ended", *serial, [("element", end_element.as_ref()), ("reason", ending.reason.as_ref())])
            }
            Past::Variable { serial, row } if self.tree.variables.committed(*serial) != Some(row) => {
                self.variable("set", row.instance, &row.name)
            }
            Past::Comment { row, .. } => match Deed::of(row).map(|deed| deed.note) {
                Some(Note::AttemptFailed { step, .. }) => {
                    self.event("failed", Serial::ROOT, [("element", Some(&step))])
                }
                Some(Note::Retried { step }) => self.event("retried", Serial::ROOT, [("element", Some(&step))]),
                _ => Ok(()),
            },
            Past::Erased { serial } => self.event("erased", *serial, []),
            _ => Ok(()),
        }
    }

    fn changes(&mut self) -> fmt::Result {
        let tree = self.tree;
        for change in tree.variables.changes() {
            match (change.before, change.after) {
                (_, Some(row)) => self.variable("set", row.instance, &row.name)?,
                (Some(row), None) if tree.executions.get(row.holder()).is_some() => {
                    self.variable("unset", row.instance, &row.name)?;
                }
                _ => {}
            }
        }
        for row in tree.activities.changes().filter(|change| change.before.is_none()).filter_map(|change| change.after)
        {
            self.visit("entered", row, None)?;
        }
        for (before, task) in tree.tasks.changes().filter_map(|change| Some((change.before, change.after?))) {
            if task.assignee.as_ref() != before.and_then(|before| before.assignee.as_ref()) {
                let members = [("element", task.element.as_ref()), ("assignee", task.assignee.as_ref())];
                self.event("assigned", task.instance.unwrap_or(Serial::ROOT), members)?;
            }
        }
        for change in tree.instances.changes() {
            if let Some((_, now)) = change.before.zip(change.after).filter(|(was, now)| was.suspended != now.suspended)
            {
                self.event(if now.suspended { "suspended" } else { "activated" }, change.serial, [])?;
            }
        }
        let mut dead =
            tree.jobs.changes().filter_map(|change| change.after).filter(|job| job.queue == JobQueue::DeadLetter);
        dead.try_for_each(|job| self.event("dead-lettered", job.instance, [("element", job.element.as_ref())]))
    }

    fn visit(&mut self, kind: &str, row: &Activity, reason: Option<&Name>) -> fmt::Result {
        self.event(kind, row.instance, [("element", Some(&row.element)), ("reason", reason)])
    }

    fn variable(&mut self, kind: &str, instance: Option<Serial>, name: &Name) -> fmt::Result {
        match name.starts_with(PRIVATE_PREFIX) {
            true => Ok(()),
            false => self.event(kind, instance.unwrap_or(Serial::ROOT), [("variable", Some(name))]),
        }
    }

    fn event<const N: usize>(
        &mut self,
        kind: &str,
        instance: Serial,
        members: [(&str, Option<&Name>); N],
    ) -> fmt::Result {
        let comma = if std::mem::take(&mut self.is_empty) { "" } else { "," };
        self.json.extend([comma, r#"{"type":""#, kind, "\""]);
        let called = (instance != Serial::ROOT).then(|| self.tree.public_id(instance));
        self.member("instance", called.as_ref().map(|id| id.as_str()))?;
        members.into_iter().try_for_each(|(name, text)| self.member(name, text.map(|text| &**text)))?;
        self.json.write_char('}')
    }

    fn member(&mut self, name: &str, text: Option<&str>) -> fmt::Result {
        text.map_or(Ok(()), |text| write!(self.json, r#","{name}":{}"#, Quoted(text)))
    }
}
