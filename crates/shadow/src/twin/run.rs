//! Takes a twin through the exchanges of one step, with Flowable's jobs in between, and compares the answers.

use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;
use flowshift_engine::{Name, RowId};
use flowshift_flowable::route::Resource;
use flowshift_flowable::{Entity, List, Route};
use http::Method;

use super::Twin;
use super::answers::CallLog;
use super::jobs::JobLog;
use super::overlap::{Overlap, overlaps_with_writes};
use crate::compare::Difference;
use crate::step::{Exchange, Step, Subject};
use crate::{Reason, Tally};

/// What Flowable says when one transaction loses to another.
const LOST_RACE: [&str; 5] = [
    "by another transaction concurrently",
    "OptimisticLocking",
    "eadlock",
    "foreign key constraint",
    "could not serialize",
];
/// What it says when its database or its JVM, not the process, is at fault.
const BROKE_DOWN: [&str; 4] = ["JDBC Connection", "org.apache.ibatis", "Error querying database", "OutOfMemoryError"];
/// A job that Flowable ran this close to a write may have come before it or after.
const RACE_MILLIS: i64 = 50;
const MAX_SIGHTINGS: usize = 4096;

/// What came of the exchanges of a step.
#[derive(Default)]
pub struct Run {
    /// The writes that were put to the twin or should have been, and the jobs that it ran.
    pub transitions: u64,
    /// Writes that may or may not have taken effect.
    pub unanswered: u64,
    pub reads: Tally,
    /// The first answer that differed.
    pub answer: Option<Differing>,
    /// Why the twin could not go on to the end of the step.
    pub halted: Option<Differing>,
    /// The writes that were put to the twin.
    pub writes: Vec<Cause>,
    /// Why a difference would prove nothing.
    pub doubt: Option<Reason>,
    pub calls: CallLog,
}

pub struct Differing {
    pub difference: Difference,
    pub cause: Option<Cause>,
    pub is_read: bool,
}

#[derive(Clone)]
pub struct Cause {
    /// Its place among the step's exchanges.
    pub exchange: usize,
    pub element: Option<Name>,
}

/// One exchange on its way to the twin.
pub(super) struct Turn<'a> {
    index: usize,
    pub exchange: &'a Exchange,
    pub route: Route,
    pub subject: Subject,
}

impl Turn<'_> {
    /// Whether the request needs history and Flowable had none for it. History may lag, or its level may be lower
    /// than the twin's, since a Flowable with no open task does not show it.
    pub fn met_no_history(&self) -> bool {
        let Self { exchange, route, .. } = self;
        let is_empty = || exchange.answer().is_some_and(|page| page.get("total").is_some_and(|n| n.to_string() == "0"));
        route.endpoint.needs_history() && (!exchange.succeeded() || is_empty())
    }
}

impl Twin {
    pub async fn run(&mut self, step: &Step) -> Run {
        self.remember(step);
        let (mut run, mut jobs) = (Run::default(), JobLog::default());
        let overlaps = overlaps_with_writes(&step.exchanges);
        for (index, exchange) in step.exchanges.iter().enumerate() {
            let Some(route) = exchange.route() else { continue };
            let turn = Turn { index, exchange, subject: exchange.subject(&route), route };
            if exchange.is_write() {
                self.write(&turn, step, &overlaps[index], &mut run, &mut jobs).await;
            } else if overlaps[index].any || run.halted.is_some() || !self.read(&turn, step, &mut run, &mut jobs).await
            {
                run.reads.unverified += 1;
            }
        }
        if let Some(state) = step.state.as_ref().filter(|_| run.halted.is_none()) {
            self.answers.prepare(step, step.exchanges.len());
            while self.follow_one(Some(state), Timestamp(i64::MAX), &mut jobs).await {}
        }
        self.conclude(step, &mut run, jobs).await;
        self.observed = step.state.as_ref().map_or(self.observed, |state| state.at);
        run
    }

    fn remember(&mut self, step: &Step) {
        if self.sightings.len() > MAX_SIGHTINGS {
            self.sightings.drain(..MAX_SIGHTINGS / 2);
        }
        self.sightings.extend(step.sightings.iter().cloned());
    }

    async fn conclude(&mut self, step: &Step, run: &mut Run, jobs: JobLog) {
        run.transitions += jobs.times.len() as u64;
        run.calls = self.answers.take_log();
        let doubts = [
            (std::mem::take(&mut self.guessed_a_row) || jobs.guessed || self.unseen_jobs > 0, Reason::Concurrent),
            (self.had_unnamed_caller && self.models.iter().any(|model| model.reads_the_caller), Reason::UnnamedCaller),
            (!run.calls.assumed.is_empty() && run.calls.difference.is_none(), Reason::AssumedAnswer),
        ];
        run.doubt = run.doubt.or(doubts.into_iter().find_map(|(applies, reason)| applies.then_some(reason)));
        if let Some((element, failure)) = jobs.failure {
            run.halted = Some(differing(Some(element), "job", "ran it", &format!("failed: {failure}"), None));
        }
        // With no state to compare, the tasks that lists showed are the best evidence of the path.
        if step.state.is_none() && !step.sightings.is_empty() && run.halted.is_none() {
            self.paired_rows(None).await;
            let missing = self.unpaired_task().map(|task| task.element.clone());
            run.halted = missing.map(|element| differing(Some(element), "task", "open", "no such task", None));
        }
    }

    async fn write(&mut self, turn: &Turn<'_>, step: &Step, overlap: &Overlap, run: &mut Run, jobs: &mut JobLog) {
        let Turn { exchange, subject, .. } = turn;
        if exchange.is_unanswered() || exchange.failed_with(&BROKE_DOWN) && !exchange.failed_with(&LOST_RACE) {
            run.unanswered += 1;
            run.doubt.get_or_insert(Reason::NoAnswer);
            return;
        }
        // One caller at a time would not have lost a race, and a write that failed changed nothing.
        let lost_a_race = !exchange.succeeded() && (overlap.any || exchange.failed_with(&LOST_RACE));
        if lost_a_race || exchange.was_not_admitted() || turn.met_no_history() {
            return;
        }
        if !self.concerns(turn) {
            if let Subject::Row(Entity::Job, job) = subject
                && step.state.is_none()
                && exchange.succeeded()
            {
                self.note_fired(job, step);
            }
            return;
        }
        self.had_unnamed_caller |= exchange.user.is_none() && !matches!(subject, Subject::Start(_));
        run.transitions += 1;
        if run.halted.is_some() {
            return;
        }
        if overlap.conflicting || overlap.with_a_success && !self.models.iter().all(|model| model.is_plain) {
            run.doubt.get_or_insert(Reason::Concurrent);
        }
        let Ok(row) = self.prepare(turn, step, run, jobs).await else {
            // Flowable may have refused a row that is long gone, or that only it has for a reason seen elsewhere.
            if exchange.succeeded() {
                let cause = self.cause(turn, step);
                let field = if matches!(subject, Subject::Row(Entity::Task, _)) { "task" } else { "execution" };
                run.halted = Some(differing(cause.element.clone(), field, "waited there", "did not", Some(cause)));
            } else {
                run.transitions -= 1;
            }
            return;
        };
        if let Some(job) = row.filter(|_| exchange.external_jobs) {
            self.lock_for_worker(job, exchange).await;
        }
        let answer = self.send(exchange, &turn.route, subject, row).await;
        if matches!(subject, Subject::Start(_)) && answer.status().is_success() {
            self.born(&step.instance, answer.body());
        }
        let cause = self.cause(turn, step);
        // The fate of a broadcast or a bulk request depends on other flows too.
        let is_shared = matches!(subject, Subject::Broadcast | Subject::Rows(_)) && answer.status().is_success();
        if let Some(difference) = self.difference(exchange, &answer).filter(|_| !is_shared) {
            let found = Differing { difference, cause: Some(cause.clone()), is_read: false };
            if exchange.succeeded() != answer.status().is_success() {
                run.halted = Some(found);
            } else if self.steered_past.is_none() {
                run.answer.get_or_insert(found);
            }
        }
        // Whether the instance is suspended does not show in its state.
        if exchange.failed_with(&["uspended"]) && run.halted.is_some() {
            run.doubt = Some(Reason::OutsideChange);
        }
        run.writes.push(cause);
    }

    /// Whether the write is one for the twin to repeat. Running or moving a job is followed like any other job.
    fn concerns(&self, turn: &Turn<'_>) -> bool {
        let Turn { exchange, route, subject, .. } = turn;
        match (subject, route.endpoint.resource) {
            (Subject::Row(Entity::Job, _), Resource::CompleteJob | Resource::FailJob | Resource::BpmnError) => {
                exchange.succeeded()
            }
            (Subject::Row(Entity::Job, id), Resource::Item(List::TimerJobs)) => {
                let reschedules = exchange
                    .question()
                    .is_some_and(|body| body.get("action").and_then(Json::as_str) == Some("reschedule"));
                (reschedules || exchange.method == Method::DELETE) && self.ids.native(id).is_some()
            }
            (Subject::Row(Entity::Job, _), _) => false,
            // One that is gone has no counterpart.
            (Subject::Row(Entity::Execution, _), _) if exchange.status == 404 => false,
            // Their ids are not paired, and neither moves the flow.
            (_, Resource::Comment | Resource::Event | Resource::Attachment) => false,
            (Subject::Broadcast, _) => exchange.succeeded() && self.models.iter().any(|model| model.catches_signals),
            (Subject::Rows(_), _) => exchange.succeeded(),
            (subject, _) => matches!(subject, Subject::Start(_) | Subject::Row(..)),
        }
    }

    /// Brings the twin to the moment of an exchange, and finds the row that it addresses.
    pub(super) async fn prepare(
        &mut self,
        turn: &Turn<'_>,
        step: &Step,
        run: &mut Run,
        jobs: &mut JobLog,
    ) -> Result<Option<RowId>, ()> {
        let (exchange, state) = (turn.exchange, step.state.as_ref());
        if matches!(turn.subject, Subject::Start(_)) {
            self.skew_millis = skew(exchange);
        }
        self.answers.prepare(step, turn.index);
        let began = exchange.began().plus_millis(self.skew_millis);
        let mut row = None;
        match &turn.subject {
            // The jobs that make the row came first, whatever the clocks say.
            Subject::Row(entity, id) => loop {
                row = self.counterpart(*entity, id, step).await;
                if row.is_some() {
                    break;
                }
                let until = if state.is_some() { Timestamp(i64::MAX) } else { began };
                if !self.follow_one(state, until, jobs).await {
                    return Err(());
                }
            },
            Subject::Rows(_) => drop(self.paired_rows(state).await),
            _ => {}
        }
        let ran = jobs.times.len();
        while self.follow_one(state, began, jobs).await {}
        if exchange.is_write() && self.has_jobs {
            let ended = began.plus_millis(i64::from(exchange.took / 1000) + RACE_MILLIS);
            let just_before = jobs.times[ran..].last().is_some_and(|at| at.plus_millis(RACE_MILLIS) > began);
            if just_before || self.has_job_due(state, ended).await {
                run.doubt.get_or_insert(Reason::Concurrent);
            }
        }
        self.set_clock(began);
        self.answers.prepare(step, turn.index + 1);
        Ok(row)
    }

    pub(super) fn born(&mut self, instance: &Name, answer: &[u8]) {
        let answer = Json::parse(answer).unwrap_or_default();
        if let Some(root) = answer.get("id").and_then(Json::as_str).and_then(RowId::parse) {
            self.tree = Some(root.tree);
            self.ids.link(instance.clone(), root);
        }
    }

    pub(super) fn cause(&self, turn: &Turn<'_>, step: &Step) -> Cause {
        let element = match &turn.subject {
            Subject::Row(_, id) => self.element_of(id, step),
            Subject::Start(_) => {
                self.models.first().and_then(|root| Some(root.deployed[root.deployed.root.initial?].id.clone()))
            }
            _ => None,
        };
        Cause { exchange: turn.index, element }
    }
}

fn differing(element: Option<Name>, field: &str, flowable: &str, native: &str, cause: Option<Cause>) -> Differing {
    let (field, flowable, native) = (field.to_owned(), flowable.to_owned(), native.to_owned());
    Differing {
        difference: Difference { at: Timestamp::default(), element, field, flowable, native },
        cause,
        is_read: false,
    }
}

/// How far Flowable's clock must be off for the instance to have started during its start request.
fn skew(start: &Exchange) -> i64 {
    let started = || start.answer()?.get("startTime")?.as_str()?.parse::<jiff::Timestamp>().ok();
    let after = started().map_or(0, |started| started.as_millisecond() - start.began().millis());
    after - after.clamp(0, i64::from(start.took / 1000) + 1)
}
