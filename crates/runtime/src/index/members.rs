//! Which index members a row has, and how a transition changes them.

use std::collections::{BTreeMap, BTreeSet};

use flowshift_engine::state::{Broadcast, Instance, Job, JobKind, JobQueue, Link, LinkKey, Party, Past, Row};
use flowshift_engine::state::{Subscription, Table, Task};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree};

use super::{Filing, Order, Term, row_key, time_key};
use crate::store::{Member, Space};

/// What a commit does to the indexes.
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
        let (mut before, mut after) = (Members::new(tree, Space::Live), Members::new(tree, Space::Live));
        for change in tree.instances.changes() {
            if let Some(row) = change.before {
                before.instance(change.serial, row);
                before.historic_instance(change.serial, row);
            }
            if let Some(row) = change.after {
                after.instance(change.serial, row);
                after.historic_instance(change.serial, row);
            }
        }
        file_changed_tasks(tree, &mut before, &mut after);
        file_changes(&tree.subscriptions, &mut before, &mut after, Members::subscription);
        file_changes(&tree.jobs, &mut before, &mut after, Members::job);
        file_changes(&tree.outbox, &mut before, &mut after, Members::broadcast);
        after.past(&tree.past);
        Self {
            remove: before.members.difference(&after.members).cloned().collect(),
            add: after.members.into_iter().filter(|member| !before.members.contains(member)).collect(),
            next_due: after.next_due,
        }
    }
}

/// Every member of a tree whose whole journal is `journal`.
pub fn whole_tree_members(tree: &Tree, journal: &[Past], space: Space) -> Vec<Member> {
    let mut all = Members::new(tree, space);
    for (serial, row) in tree.instances.iter() {
        all.instance(serial, row);
        all.historic_instance(serial, row);
    }
    for (serial, row) in tree.tasks.iter() {
        all.task(serial, row, links_of(tree, serial).map(|(_, link)| link));
    }
    tree.subscriptions.iter().for_each(|(serial, row)| all.subscription(serial, row));
    if space == Space::Live {
        tree.outbox.iter().for_each(|(serial, row)| all.broadcast(serial, row));
    }
    tree.jobs.iter().for_each(|(serial, row)| all.job(serial, row));
    all.past(journal);
    let erased: BTreeSet<_> = erased_members(tree, journal, space).into_iter().collect();
    all.members.into_iter().filter(|member| !erased.contains(member)).collect()
}

/// The members of the instances that a whole journal erases, and of the instances that they called.
pub fn erased_members(tree: &Tree, journal: &[Past], space: Space) -> Vec<Member> {
    let mut erased = BTreeSet::new();
    let mut instances = BTreeMap::new();
    for past in journal {
        match past {
            Past::Erased { serial } => drop(erased.insert(*serial)),
            Past::Instance { serial, row, .. } => drop(instances.insert(*serial, row)),
            _ => {}
        }
    }
    let mut gone = Members::new(tree, space);
    // A caller's serial is below those of the instances that it called.
    for (serial, row) in instances {
        if erased.contains(&serial) || row.super_instance.is_some_and(|caller| erased.contains(&caller)) {
            erased.insert(serial);
            gone.historic_instance(serial, row);
        }
    }
    if erased.contains(&Serial::ROOT) {
        gone.past(journal);
    }
    gone.members.into_iter().collect()
}

fn links_of(tree: &Tree, holder: Serial) -> impl Iterator<Item = (Serial, &Link)> {
    tree.links.find(LinkKey::Holder(holder))
}

/// A task is filed by its candidates too, so a changed link counts as a changed task.
fn file_changed_tasks<'a>(tree: &'a Tree, before: &mut Members<'a>, after: &mut Members<'a>) {
    let mut removed_links: BTreeMap<Serial, Vec<&Link>> =
        tree.tasks.changes().map(|c| (c.serial, Vec::new())).collect();
    for change in tree.links.changes() {
        if let Some(link) = change.before.or(change.after).filter(|link| is_candidate(link)) {
            removed_links.entry(link.holder).or_default().extend(change.before.filter(|_| change.after.is_none()));
        }
    }
    for (serial, removed) in removed_links {
        if let Some(row) = tree.tasks.committed(serial) {
            let kept = links_of(tree, serial).filter_map(|(link, _)| tree.links.committed(link));
            before.task(serial, row, kept.chain(removed));
        }
        if let Some(row) = tree.tasks.get(serial) {
            after.task(serial, row, links_of(tree, serial).map(|(_, link)| link));
        }
    }
}

fn file_changes<'a, R: Row>(
    table: &Table<R>,
    before: &mut Members<'a>,
    after: &mut Members<'a>,
    file: fn(&mut Members<'a>, Serial, &R),
) {
    for change in table.changes() {
        change.before.inspect(|row| file(before, change.serial, row));
        change.after.inspect(|row| file(after, change.serial, row));
    }
}

fn is_candidate(link: &Link) -> bool {
    &*link.kind == "candidate"
}

struct Members<'a> {
    tree: &'a Tree,
    space: Space,
    members: BTreeSet<Member>,
    next_due: Option<Timestamp>,
}

impl<'a> Members<'a> {
    fn new(tree: &'a Tree, space: Space) -> Self {
        Self { tree, space, members: BTreeSet::new(), next_due: None }
    }

    fn instance(&mut self, serial: Serial, row: &Instance) {
        let terms = [Term::Instances, Term::Definition(row.definition.clone())];
        for term in terms.into_iter().chain(row.business_key.clone().map(Term::BusinessKey)) {
            self.file(&term, serial, row.started);
        }
    }

    fn historic_instance(&mut self, serial: Serial, row: &Instance) {
        let terms = [Term::HistoricInstances, Term::HistoricDefinition(row.definition.clone())];
        let (key, starter) = (row.business_key.clone(), row.start_user.clone());
        for term in
            terms.into_iter().chain(key.map(Term::HistoricBusinessKey)).chain(starter.map(Term::HistoricStarter))
        {
            self.file(&term, serial, row.started);
        }
    }

    fn task<'l>(&mut self, serial: Serial, row: &Task, links: impl Iterator<Item = &'l Link>) {
        self.file(&Term::Tasks, serial, row.created);
        self.lone_task(serial, row);
        if row.suspended || row.parent.is_some() {
            self.file(&Term::UnusualTasks, serial, row.created);
        }
        if let Some(assignee) = &row.assignee {
            return self.file(&Term::Assignee(assignee.clone()), serial, row.created);
        }
        let candidates: BTreeSet<&Party> = links.filter(|link| is_candidate(link)).map(|link| &link.party).collect();
        let filing = if candidates.len() > 1 { Filing::Shared } else { Filing::Sole };
        for party in candidates {
            self.file_as(&Term::Candidate(party.clone()), filing, serial, row.created);
        }
    }

    fn lone_task(&mut self, serial: Serial, row: &Task) {
        if serial == Serial::ROOT {
            self.file(&Term::HistoricLoneTasks, serial, row.created);
        }
    }

    fn subscription(&mut self, serial: Serial, row: &Subscription) {
        self.file(&Term::Subscriptions, serial, row.created);
        self.file(&Term::Subscription(row.kind, row.name.clone()), serial, row.created);
    }

    fn job(&mut self, serial: Serial, row: &Job) {
        self.file(&Term::Jobs, serial, row.created);
        match (row.queue, &row.kind) {
            (JobQueue::Ready, _) => self.due(serial, row.created),
            (JobQueue::Timer, _) => self.due(serial, row.due.unwrap_or(row.created)),
            (JobQueue::External, JobKind::External { topic }) => {
                self.file(
                    &Term::Topic(topic.clone()),
                    serial,
                    row.lock.as_ref().map_or(row.created, |lock| lock.until),
                );
            }
            _ => {}
        }
    }

    fn broadcast(&mut self, serial: Serial, row: &Broadcast) {
        self.due(serial, row.thrown);
    }

    fn due(&mut self, serial: Serial, time: Timestamp) {
        self.file(&Term::Due, serial, time);
        self.next_due = Some(self.next_due.map_or(time, |earliest| earliest.min(time)));
    }

    fn past(&mut self, journal: &[Past]) {
        for past in journal {
            match past {
                Past::Instance { serial, row, .. } => self.historic_instance(*serial, row),
                Past::Task { serial, row, .. } => {
                    self.lone_task(*serial, row);
                    if let Some(assignee) = &row.assignee {
                        self.file(&Term::HistoricAssignee(assignee.clone()), Serial::ROOT, row.created);
                    }
                }
                _ => {}
            }
        }
    }

    fn file(&mut self, term: &Term, serial: Serial, time: Timestamp) {
        self.file_as(term, Filing::Sole, serial, time);
    }

    fn file_as(&mut self, term: &Term, filing: Filing, serial: Serial, time: Timestamp) {
        for &order in term.orders() {
            let (shelf, mut member) = term.prefix(self.space, order, filing);
            match order {
                Order::Id => {
                    member.extend(self.tree.public_id(serial).as_str().as_bytes());
                    member.push(0);
                }
                Order::Time => member.extend(time_key(time)),
            }
            member.extend(row_key(self.tree.id().row(serial)));
            self.members.insert((shelf, member));
        }
    }
}
