//! One tree as Flowable's tables would show it.

use std::sync::{Arc, LazyLock};

use flowshift_engine::state::{Ending, Instance, JobQueue, Link, LinkKey, Past, Table, Variable, VariableKey};
use flowshift_engine::{HistoryLevel, Serial, Tree, TreeId};

use super::{Entry, Found, History, List, Record, Row};
use crate::registry::Registry;
use crate::{Error, Runtime, Snapshot};

/// A tree, with its history if the list that it was loaded for needs it.
#[derive(Debug)]
pub struct Loaded {
    pub snapshot: Arc<Snapshot>,
    history: History,
    registry: Arc<Registry>,
}

impl Loaded {
    pub fn new(snapshot: Arc<Snapshot>, journal: Vec<Past>, registry: Arc<Registry>) -> Self {
        Self { snapshot, history: History::of(journal), registry }
    }

    pub fn view(&self) -> View<'_> {
        View { tree: &self.snapshot, history: &self.history, registry: &self.registry }
    }
}

impl Runtime {
    pub async fn load_for(&self, list: List, tree: TreeId) -> Result<Arc<Loaded>, Error> {
        let (snapshot, journal) = if list.is_historic() {
            self.read_with_past(tree).await?
        } else {
            let snapshot = self.read(tree).await?;
            let journal = if list == List::Activities { self.journal(&snapshot).await? } else { Vec::new() };
            (snapshot, journal)
        };
        let mut registry = self.registry();
        // Another replica may have deployed the definition a moment ago.
        if snapshot.instances.iter().any(|(_, instance)| registry.definition(&instance.definition).is_none()) {
            registry = self.refresh().await?;
        }
        Ok(Arc::new(Loaded::new(snapshot, journal, registry)))
    }

    /// The row of a list that has a public id.
    pub async fn find(&self, list: List, id: &str) -> Result<Option<Found>, Error> {
        if list.is_registered() {
            return Ok(Entry::find(list, id, &*self.refresh().await?).map(Found::Registered));
        }
        let Some(tree) = self.locate(id).await? else { return Ok(None) };
        let loaded = self.load_for(list, tree).await?;
        let serial = loaded.snapshot.serial_of(id).filter(|serial| loaded.view().listed(list, *serial).is_some());
        Ok(serial.map(|serial| Found::Stored(loaded, serial)))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct View<'a> {
    pub tree: &'a Tree,
    pub history: &'a History,
    pub registry: &'a Registry,
}

impl<'a> View<'a> {
    /// A tree without its past.
    pub fn live(tree: &'a Tree, registry: &'a Registry) -> Self {
        static NO_PAST: LazyLock<History> = LazyLock::new(History::default);
        Self { tree, history: &NO_PAST, registry }
    }

    /// A row, if Flowable would keep it in that list at its history level. A returned instance is listed once, by its new id.
    pub fn listed(self, list: List, serial: Serial) -> Option<Record<'a>> {
        let is_listed = is_kept(list, self.registry.profile().history) && !self.history.returned.contains(&serial);
        self.record(list, serial).filter(|_| is_listed)
    }

    /// A row, whatever the history level.
    pub fn record(self, list: List, serial: Serial) -> Option<Record<'a>> {
        let (tree, history) = (self.tree, self.history);
        let open = |row| (row, None);
        let job = |queue| tree.jobs.get(serial).filter(|job| job.queue == queue).map(Row::Job).map(open);
        let (row, ending) = match list {
            List::Tasks => open(Row::Task(tree.tasks.get(serial)?)),
            List::Instances => open(Row::Instance(tree.instances.get(serial)?)),
            List::Executions => open(Row::Execution(tree.executions.get(serial)?)),
            List::Variables => open(Row::Variable(tree.variables.get(serial)?)),
            List::Subscriptions => open(Row::Subscription(tree.subscriptions.get(serial)?)),
            List::HistoricInstances => self.instance(serial).map(|(row, ending)| (Row::Instance(row), ending))?,
            List::HistoricTasks => match tree.tasks.get(serial) {
                Some(task) => open(Row::Task(task.in_history())),
                None => {
                    history.tasks.get(&serial).map(|(task, ending)| (Row::Task(task.in_history()), Some(ending)))?
                }
            },
            List::Activities | List::HistoricActivities => {
                let finished = || history.activities.get(&serial).map(|(row, ending)| (row, Some(ending)));
                let (activity, ending) = tree.activities.get(serial).map(|row| (row, None)).or_else(finished)?;
                let (_, instance_ending) = self.instance(activity.instance)?;
                (list.is_historic() || instance_ending.is_none()).then_some((Row::Activity(activity), ending))?
            }
            List::HistoricVariables => {
                open(Row::Variable(tree.variables.get(serial).or(history.variables.get(serial))?))
            }
            List::Details => open(Row::Detail(history.details.get(&serial)?)),
            List::Jobs => job(JobQueue::Ready)?,
            List::TimerJobs => job(JobQueue::Timer)?,
            List::DeadLetterJobs => job(JobQueue::DeadLetter)?,
            List::SuspendedJobs => job(JobQueue::Suspended)?,
            List::ExternalJobs => job(JobQueue::External)?,
            List::Deployments | List::Definitions | List::Users | List::Groups => return None,
        };
        Some(Record { view: self, serial, row, ending })
    }

    /// Every row of a list.
    pub fn records(self, list: List) -> impl Iterator<Item = Record<'a>> {
        fn of<R: flowshift_engine::state::Row>(table: &Table<R>) -> impl Iterator<Item = Serial> {
            table.iter().map(|(serial, _)| serial)
        }
        let (tree, history) = (self.tree, self.history);
        let serials: Vec<Serial> = match list {
            List::Tasks | List::HistoricTasks => of(&tree.tasks).chain(history.tasks.keys().copied()).collect(),
            List::Instances | List::HistoricInstances => {
                of(&tree.instances).chain(history.instances.keys().copied()).collect()
            }
            List::Activities | List::HistoricActivities => {
                of(&tree.activities).chain(history.activities.keys().copied()).collect()
            }
            List::Variables | List::HistoricVariables => of(&tree.variables).chain(of(&history.variables)).collect(),
            List::Executions => of(&tree.executions).collect(),
            List::Subscriptions => of(&tree.subscriptions).collect(),
            List::Details => history.details.keys().copied().collect(),
            _ => of(&tree.jobs).collect(),
        };
        serials.into_iter().filter_map(move |serial| self.listed(list, serial))
    }

    pub(super) fn instance(self, serial: Serial) -> Option<(&'a Instance, Option<&'a Ending>)> {
        let finished = || self.history.instances.get(&serial).map(|(row, ending, _)| (row, Some(ending)));
        self.tree.instances.get(serial).map(|row| (row, None)).or_else(finished)
    }

    /// The variables that are local to a task or an execution, the finished ones too if the history is loaded.
    pub fn variables_of(self, holder: Serial) -> impl Iterator<Item = &'a Variable> {
        let tables = [&self.tree.variables, &self.history.variables];
        tables.into_iter().flat_map(move |table| table.find(VariableKey::Holder(holder))).map(|(_, row)| row)
    }

    /// The links of a task or an instance, the finished ones too if the history is loaded.
    pub fn links_of(self, holder: Serial) -> impl Iterator<Item = (Serial, &'a Link)> {
        [&self.tree.links, &self.history.links].into_iter().flat_map(move |table| table.find(LinkKey::Holder(holder)))
    }
}

/// `DefaultHistoryConfigurationSettings`.
pub(super) fn is_kept(list: List, level: HistoryLevel) -> bool {
    match list {
        List::HistoricInstances => level >= HistoryLevel::Instance,
        List::HistoricTasks => level == HistoryLevel::Task || level >= HistoryLevel::Audit,
        List::HistoricActivities | List::HistoricVariables => level >= HistoryLevel::Activity,
        _ => true,
    }
}
