//! Which index members a row has.

use std::collections::BTreeSet;

use flowshift_engine::state::{Broadcast, Instance, Job, JobKind, JobQueue, Link, LinkKey, Party, Past};
use flowshift_engine::state::{Subscription, Task};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, Serial, Tree};

use super::{Filing, Order, Term, row_key, time_key};
use crate::erasure::Erasure;
use crate::store::{Member, Space};

/// Every member of a tree whose whole journal is `journal`, in order.
pub fn whole_tree_members(tree: &Tree, journal: &[Past], space: Space) -> Vec<Member> {
    let mut all = Members::new(tree, space);
    tree.instances.iter().for_each(|(serial, row)| all.instance(serial, row));
    for (serial, row) in tree.tasks.iter() {
        let instance = row.instance.and_then(|instance| tree.instances.get(instance));
        all.task(serial, row, instance, tree.links.find(LinkKey::Holder(serial)).map(|(_, link)| link));
    }
    for (_, link) in tree.links.iter().filter(|(_, link)| tree.instances.get(link.holder).is_some()) {
        all.instance_link(link);
    }
    tree.subscriptions.iter().for_each(|(serial, row)| all.subscription(serial, row));
    if space == Space::Live {
        tree.outbox.iter().for_each(|(serial, row)| all.broadcast(serial, row));
    }
    tree.jobs.iter().for_each(|(serial, row)| all.job(serial, row));
    let erasure = Erasure::of(journal);
    all.past(journal.iter().filter(|past| !erasure.takes(past)));
    all.sorted()
}

/// The members of the rows that a whole journal erases, in order.
pub fn erased_members(tree: &Tree, journal: &[Past], space: Space) -> Vec<Member> {
    let (mut gone, erasure) = (Members::new(tree, space), Erasure::of(journal));
    gone.past(journal.iter().filter(|past| erasure.takes(past)));
    gone.sorted()
}

pub fn is_candidate(link: &Link) -> bool {
    &*link.kind == "candidate"
}

fn historic_terms(row: &Instance) -> impl Iterator<Item = Term> {
    let terms = [Term::HistoricInstances, Term::HistoricDefinition(row.definition.clone())];
    terms.into_iter().chain(row.business_key.clone().map(Term::HistoricBusinessKey))
}

pub(super) struct Members<'a> {
    tree: &'a Tree,
    space: Space,
    members: Vec<Member>,
    pub next_due: Option<Timestamp>,
}

impl<'a> Members<'a> {
    pub fn new(tree: &'a Tree, space: Space) -> Self {
        Self { tree, space, members: Vec::new(), next_due: None }
    }

    pub fn sorted(mut self) -> Vec<Member> {
        self.members.sort_unstable();
        self.members.dedup();
        self.members
    }

    pub fn instance(&mut self, serial: Serial, row: &Instance) {
        match self.space {
            Space::Live => self.historic_instance(serial, row),
            Space::Frozen => self.starter(serial, row),
        }
        let terms = [Term::Instances, Term::Definition(row.definition.clone())];
        for term in terms.into_iter().chain(row.business_key.clone().map(Term::BusinessKey)) {
            self.file(&term, serial, row.started);
        }
    }

    fn historic_instance(&mut self, serial: Serial, row: &Instance) {
        for term in historic_terms(row) {
            self.file(&term, serial, row.started);
        }
        self.starter(serial, row);
    }

    fn starter(&mut self, serial: Serial, row: &Instance) {
        if let Some(user) = &row.start_user {
            self.file(&Term::HistoricStarter(user.clone()), serial, row.started);
        }
    }

    pub fn instance_link(&mut self, link: &Link) {
        if let Party::User(user) = &link.party {
            self.file(&Term::Involved(user.clone()), link.holder, Timestamp::default());
        }
    }

    pub fn task<'l>(
        &mut self,
        serial: Serial,
        row: &Task,
        instance: Option<&Instance>,
        links: impl Iterator<Item = &'l Link>,
    ) {
        self.file(&Term::Tasks, serial, row.created);
        if let Some(instance) = instance {
            self.file(&Term::DefinitionTasks(instance.definition.clone()), serial, row.created);
        }
        let assignees: [&Option<Name>; 2] = [&row.assignee, &row.in_history().assignee];
        if assignees[0] != assignees[1] {
            for user in assignees.into_iter().flatten() {
                self.file(&Term::Misrecorded(user.clone()), serial, row.created);
            }
        }
        self.lone_task(serial, row);
        if self.space == Space::Live && (row.suspended || row.parent.is_some()) {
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

    pub fn subscription(&mut self, serial: Serial, row: &Subscription) {
        self.file(&Term::Subscriptions, serial, row.created);
        self.file(&Term::Subscription(row.kind, row.name.clone()), serial, row.created);
    }

    pub fn job(&mut self, serial: Serial, row: &Job) {
        self.file(&Term::Jobs, serial, row.created);
        match (row.queue, &row.kind) {
            (JobQueue::Ready, _) => self.due(serial, row.created),
            (JobQueue::DeadLetter, _) => self.file(&Term::DeadLetters, serial, row.created),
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

    pub fn broadcast(&mut self, serial: Serial, row: &Broadcast) {
        self.due(serial, row.thrown);
    }

    fn due(&mut self, serial: Serial, time: Timestamp) {
        self.file(&Term::Due, serial, time);
        self.next_due = Some(self.next_due.map_or(time, |earliest| earliest.min(time)));
    }

    /// An instance's links join the journal when it does.
    pub fn past<'p>(&mut self, journal: impl Iterator<Item = &'p Past> + Clone) {
        let returned =
            journal.clone().filter_map(|past| if let Past::Returned { serial } = past { Some(serial) } else { None });
        let (returned, mut ended) = (BTreeSet::from_iter(returned), BTreeSet::new());
        for past in journal.clone() {
            match past {
                Past::Instance { serial, row, .. } if returned.contains(serial) => {
                    for term in historic_terms(row).filter_map(|term| term.among_returned()) {
                        self.file(&term, *serial, row.started);
                    }
                }
                Past::Instance { serial, row, ending, .. } => {
                    ended.insert(*serial);
                    self.historic_instance(*serial, row);
                    self.file(&Term::FinishedInstances, *serial, ending.at);
                }
                Past::Task { serial, row, ending } => {
                    self.lone_task(*serial, row);
                    if let Some(assignee) = &row.in_history().assignee {
                        self.file(&Term::FinishedAssignee(assignee.clone()), *serial, ending.at);
                    }
                }
                _ => {}
            }
        }
        for past in journal {
            if let Past::Link { row, .. } = past
                && (ended.contains(&row.holder) || self.tree.instances.get(row.holder).is_some())
            {
                self.instance_link(row);
            }
        }
    }

    fn file(&mut self, term: &Term, serial: Serial, time: Timestamp) {
        self.file_as(term, Filing::Sole, serial, time);
    }

    fn file_as(&mut self, term: &Term, filing: Filing, serial: Serial, time: Timestamp) {
        for &order in term.orders_in(self.space) {
            let (shelf, mut member) = term.prefix(self.space, order, filing);
            match order {
                Order::Id => {
                    member.extend(self.tree.public_id(serial).as_str().as_bytes());
                    member.push(0);
                }
                Order::Time => member.extend(time_key(time)),
            }
            member.extend(row_key(self.tree.id().row(serial)));
            self.members.push((shelf, member));
        }
    }
}
