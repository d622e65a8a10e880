//! A twin never races Flowable for a timer or a job: it runs one when Flowable's path shows that Flowable has.

use std::collections::HashSet;

use flowshift_engine::command::JobCommand;
use flowshift_engine::state::{Job, JobKind, JobQueue};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, Name, Serial};

use super::Twin;
use super::state::Rows;
use crate::step::{InstanceState, Snapshot, Step};

/// How many jobs one step may run.
const MAX_JOBS: usize = 10_000;
/// How many a twin runs with no path to show that Flowable has. A loop in a capture could go on without end.
const MAX_UNSEEN_JOBS: usize = 100;

/// The jobs that were run in one step.
#[derive(Default)]
pub struct JobLog {
    tried: HashSet<Serial>,
    /// When Flowable ran each.
    pub times: Vec<Timestamp>,
    /// One had to be picked from several alike, or run with no sign that Flowable had run it.
    pub guessed: bool,
    /// The first that failed in the twin: its element, and why.
    pub failure: Option<(Name, String)>,
}

/// A job of the twin's that Flowable has run.
struct Due {
    at: Timestamp,
    serial: Serial,
    is_guess: bool,
}

impl Twin {
    /// Runs the earliest job that Flowable ran by `until`, and says whether there was one.
    pub(super) async fn follow_one(&mut self, state: Option<&Snapshot>, until: Timestamp, log: &mut JobLog) -> bool {
        if !self.has_jobs || log.tried.len() >= MAX_JOBS {
            return false;
        }
        let Some(rows) = self.rows().await else { return false };
        if !rows.tree.outbox.is_empty() {
            _ = self.runtime.flush_outbox(rows.tree.id()).await;
        }
        let untried = rows.tree.jobs.iter().filter(|(serial, _)| !log.tried.contains(serial));
        let due = untried.filter_map(|(serial, job)| self.when_run(&rows, serial, job, state));
        let earliest = |due: &Due| (due.at, rows.tree.jobs.get(due.serial).and_then(|job| job.due), due.serial);
        let Some(Due { at, serial, is_guess }) = due.filter(|due| due.at <= until).min_by_key(earliest) else {
            return false;
        };
        let Some(job) = rows.tree.jobs.get(serial) else { return false };
        log.tried.insert(serial);
        log.guessed |= is_guess;
        if is_guess && state.is_none_or(|state| state.instances.iter().any(|it| it.path.is_none())) {
            self.fired_early.retain(|element| Some(element) != job.element.as_ref());
            self.unseen_jobs += 1;
            if self.unseen_jobs > MAX_UNSEEN_JOBS {
                return false;
            }
        }
        self.set_clock(at);
        let execute = Command::Job(serial, JobCommand::Execute);
        let command = match job.queue {
            JobQueue::Ready => execute,
            _ => Command::All(vec![Command::Job(serial, JobCommand::Move), execute]),
        };
        match self.runtime.execute(rows.tree.id(), command, None).await {
            Ok(_) if matches!(job.kind, JobKind::Recount) => {}
            Ok(_) => log.times.push(at),
            Err(error) => drop(log.failure.get_or_insert((job.element.clone().unwrap_or_default(), error.to_string()))),
        }
        true
    }

    /// In a capture, only a client's request shows that a job ran before its time.
    pub(super) fn note_fired(&mut self, job: &str, step: &Step) {
        self.unseen_jobs += 1;
        self.fired_early.extend(self.element_of(job, step));
    }

    /// Whether the twin has a job that Flowable ran by `until`.
    pub(super) async fn has_job_due(&self, state: Option<&Snapshot>, until: Timestamp) -> bool {
        let Some(rows) = self.rows().await else { return false };
        let mut due = rows.tree.jobs.iter().filter_map(|(serial, job)| self.when_run(&rows, serial, job, state));
        due.any(|due| due.at <= until)
    }

    fn when_run(&self, rows: &Rows, serial: Serial, job: &Job, state: Option<&Snapshot>) -> Option<Due> {
        match (&job.kind, job.queue) {
            (JobKind::External { .. }, _) | (_, JobQueue::Suspended) => return None,
            // Bookkeeping, which leaves no trace in the path.
            (JobKind::Recount, _) => return Some(Due { at: job.created, serial, is_guess: false }),
            _ => {}
        }
        let instance = self.ids.flowable(rows.id(job.instance));
        match state.zip(instance).and_then(|(state, id)| state.instance(id)).filter(|it| it.path.is_some()) {
            Some(instance) => {
                let alike = |(other, row): (Serial, &Job)| {
                    other != serial && row.instance == job.instance && row.element == job.element
                };
                Some(Due {
                    at: self.shown_by(instance, rows, job)?,
                    serial,
                    is_guess: rows.tree.jobs.iter().any(alike),
                })
            }
            None if job.queue == JobQueue::DeadLetter => None,
            None => {
                let is_fired = job.element.as_ref().is_some_and(|element| self.fired_early.contains(element));
                let at = if is_fired { self.runtime.now() } else { job.due.unwrap_or(job.created) };
                state.is_none_or(|state| at <= state.at).then_some(Due { at, serial, is_guess: true })
            }
        }
    }

    /// When Flowable's path got further at the job's element than the twin's has.
    fn shown_by(&self, flowable: &InstanceState, rows: &Rows, job: &Job) -> Option<Timestamp> {
        let element = match &job.kind {
            JobKind::Event { subscription } => &rows.tree.subscriptions.get(*subscription)?.element,
            _ => job.element.as_ref()?,
        };
        let passed = |finished: bool| rows.visits(job.instance, element).filter(|ended| !finished || *ended).count();
        let left = || self.left_at(flowable, rows, job.instance, element);
        let is_the_start =
            || rows.tree.instances.get(job.instance).is_some_and(|it| it.start_element.as_ref() == Some(element));
        match job.kind {
            // Only a start event's visit is recorded before its job runs.
            JobKind::Enter if passed(false) == 1 && is_the_start() => left(),
            JobKind::Enter => flowable.visits_to(element).nth(passed(false)).map(|visit| visit.started),
            JobKind::Timer { .. } | JobKind::Event { .. } => left(),
            // The visit has ended before the job that leaves it runs.
            JobKind::Leave => left().or_else(|| {
                let last_end = flowable.visits().iter().filter_map(|visit| visit.ended).max();
                last_end.filter(|_| flowable.ended && self.is_dead_end(flowable, element))
            }),
            _ => {
                let mut ends: Vec<_> = flowable.visits_to(element).filter_map(|visit| visit.ended).collect();
                ends.sort();
                ends.get(passed(true)).copied().or_else(left)
            }
        }
    }

    /// When Flowable took a flow out of an element that the twin has yet to take. A visit also ends when it is
    /// cancelled, so only this shows that an event has occurred.
    pub(super) fn left_at(
        &self,
        flowable: &InstanceState,
        rows: &Rows,
        instance: Serial,
        element: &str,
    ) -> Option<Timestamp> {
        let model = &self.model_of(&flowable.definition)?.deployed;
        let flows = model[model.find_node(element)?].outgoing.iter().map(|&flow| &model[flow].id);
        let untaken = flows.filter_map(|flow| flowable.visits_to(flow).nth(rows.visits(instance, flow).count()));
        untaken.map(|visit| visit.started).min()
    }

    fn is_dead_end(&self, flowable: &InstanceState, element: &str) -> bool {
        let model = self.model_of(&flowable.definition).map(|model| &model.deployed);
        model.is_some_and(|model| model.find_node(element).is_some_and(|node| model[node].outgoing.is_empty()))
    }

    /// When Flowable can next be expected to move the flow by itself.
    pub async fn next_job(&self) -> Option<Timestamp> {
        let tree = self.runtime.read(self.tree.filter(|_| self.has_jobs)?).await.ok()?;
        let runs_by_itself = |job: &&Job| matches!(job.queue, JobQueue::Ready | JobQueue::Timer);
        let jobs = tree.jobs.iter().map(|(_, job)| job).filter(runs_by_itself);
        jobs.map(|job| job.due.unwrap_or(job.created).plus_millis(-self.skew_millis)).min()
    }
}
