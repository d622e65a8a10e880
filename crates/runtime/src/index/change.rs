//! How a transition changes the indexes.

use std::collections::BTreeMap;

use flowshift_engine::state::{Link, LinkKey, Row, Table};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree};

use super::members::{Members, is_candidate};
use crate::store::{Member, Space};

#[derive(Debug, Default)]
pub struct IndexChange {
    pub remove: Vec<Member>,
    pub add: Vec<Member>,
    /// The earliest due time among the jobs and signals that the commit files.
    pub next_due: Option<Timestamp>,
}

impl IndexChange {
    /// Looks at the changed rows only.
    pub fn of_uncommitted(tree: &Tree) -> Self {
        let (before, after) = (Members::new(tree, Space::Live), Members::new(tree, Space::Live));
        let mut sides = Sides { tree, before, after };
        sides.file(&tree.instances, Members::instance);
        sides.file_tasks();
        sides.file_instance_links();
        sides.file(&tree.subscriptions, Members::subscription);
        sides.file(&tree.jobs, Members::job);
        sides.file(&tree.outbox, Members::broadcast);
        sides.after.past(tree.past.iter());

        let (next_due, mut remove, mut add) = (sides.after.next_due, sides.before.sorted(), sides.after.sorted());
        let kept: Vec<Member> = remove.extract_if(.., |member| add.binary_search(member).is_ok()).collect();
        add.retain(|member| kept.binary_search(member).is_err());
        Self { remove, add, next_due }
    }
}

/// The members of the changed rows, as they were and as they are.
struct Sides<'a> {
    tree: &'a Tree,
    before: Members<'a>,
    after: Members<'a>,
}

impl<'a> Sides<'a> {
    fn file<R: Row>(&mut self, table: &Table<R>, file: fn(&mut Members<'a>, Serial, &R)) {
        for change in table.changes() {
            change.before.inspect(|row| file(&mut self.before, change.serial, row));
            change.after.inspect(|row| file(&mut self.after, change.serial, row));
        }
    }

    /// A task is filed by its candidates and its instance's definition too, so a change of those changes it.
    fn file_tasks(&mut self) {
        let Tree { instances, tasks, links, .. } = self.tree;
        let mut removed_links: BTreeMap<Serial, Vec<&Link>> =
            tasks.changes().map(|change| (change.serial, Vec::new())).collect();
        let mut kept_instances = instances.changes().filter_map(|change| change.before.zip(change.after));
        if kept_instances.any(|(before, after)| before.definition != after.definition) {
            removed_links.extend(tasks.iter().map(|(serial, _)| (serial, Vec::new())));
        }
        for change in links.changes() {
            if let Some(link) = change.before.or(change.after).filter(|link| is_candidate(link)) {
                removed_links.entry(link.holder).or_default().extend(change.before.filter(|_| change.after.is_none()));
            }
        }
        for (serial, removed) in removed_links {
            let held = || links.find(LinkKey::Holder(serial));
            if let Some(row) = tasks.committed(serial) {
                let instance = row.instance.and_then(|instance| instances.committed(instance));
                let kept = held().filter_map(|(link, _)| links.committed(link));
                self.before.task(serial, row, instance, kept.chain(removed));
            }
            if let Some(row) = tasks.get(serial) {
                let instance = row.instance.and_then(|instance| instances.get(instance));
                self.after.task(serial, row, instance, held().map(|(_, link)| link));
            }
        }
    }

    /// A user's member stands for all of their links to an instance, so the oldest of those decides.
    fn file_instance_links(&mut self) {
        let Tree { instances, links, .. } = self.tree;
        for change in links.changes() {
            for link in change.before.into_iter().chain(change.after) {
                let oldest = links.find(LinkKey::Party(link.holder, link.party.clone())).next();
                let was_linked =
                    change.before == Some(link) || oldest.is_some_and(|(it, _)| links.committed(it).is_some());
                if was_linked && instances.committed(link.holder).is_some() {
                    self.before.instance_link(link);
                }
                if oldest.is_some() && instances.get(link.holder).is_some() {
                    self.after.instance_link(link);
                }
            }
        }
    }
}
