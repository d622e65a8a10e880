//! One turn of one flow: probe Flowable, take the traffic that led there, compare, record.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_flowable::{Entity, Start};
use tokio::runtime::Handle;
use tokio::sync::OwnedSemaphorePermit;

use super::probe::{Probe, ProbeError};
use super::tracker::{QUIET_MICROS, Traffic, Turn};
use super::{Shared, now, outcomes};
use crate::audit::audit;
use crate::step::{Doubt, Exchange, Snapshot, Step, Subject};
use crate::{Divergence, Evidence, Flow, Reason};

const MAX_FAILURES: u32 = 6;
const MAX_UNAPPLIED: usize = 64;
/// How soon and how seldom a flow is probed for a job that Flowable has yet to run.
const FIRST_POLL_MICROS: i64 = 250_000;
const SLOWEST_POLL_MICROS: i64 = 300_000_000;
/// The job may have run already, so these polls stop after about half a minute.
const POLLS_FOR_A_JOB: u32 = 7;
/// How long a step waits to hear of writes that other replicas or slow requests may have made before its probe.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Follower {
    pub instance: Name,
    /// Whether it catches signals.
    pub listens: bool,
    origin: Origin,
    /// `None` only while it is being advanced.
    flow: Option<Flow>,
    before: Option<Snapshot>,
    steps: u32,
    failures: u32,
    idle_polls: u32,
    /// Requests about jobs whose effect the path may not show yet, since Flowable answers before it runs the job.
    unapplied: Vec<Exchange>,
}

pub enum Origin {
    /// It runs this definition.
    Running(Name),
    /// Flowable refused this start, so there is nothing to probe.
    Refused(Start),
}

/// How a turn ended.
enum Outcome {
    Step(Step),
    /// Nothing has happened since the last step.
    Idle,
    Overlapped,
    /// It is not a flow to follow after all.
    Ignored,
}

impl Follower {
    pub fn new(instance: Name, origin: Origin) -> Box<Self> {
        let (flow, before) = (None, None);
        Box::new(Self {
            instance,
            listens: false,
            origin,
            flow,
            before,
            steps: 0,
            failures: 0,
            idle_polls: 0,
            unapplied: Vec::new(),
        })
    }

    /// `permit` stands for one of the probes that may read at once, whose reads have been earned.
    pub async fn take_turn(shared: Arc<Shared>, turn: Turn, permit: Option<OwnedSemaphorePermit>) {
        let Turn { mut follower, touched, abandoned } = turn;
        let outcome = match abandoned {
            Some(reason) => Ok(follower.farewell(&shared, reason)),
            None => follower.observe(&shared, &touched, permit).await,
        };
        match outcome {
            Ok(Outcome::Step(step)) => follower.compare(&shared, step).await,
            Ok(Outcome::Idle) => {
                follower.idle_polls += 1;
                follower.rest(&shared).await;
            }
            Ok(Outcome::Ignored) => shared.tracker.lock().remove(&follower.instance),
            Ok(Outcome::Overlapped) | Err(ProbeError::Moved) => {
                shared.tracker.lock().put_off(follower, now() + QUIET_MICROS, now());
            }
            Err(error) => follower.fail(&shared, &error),
        }
        shared.wake.notify_one();
    }

    async fn observe(
        &mut self,
        shared: &Shared,
        touched: &HashSet<Name>,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Outcome, ProbeError> {
        let allowance = shared.budget.earned();
        let definition = match &self.origin {
            Origin::Running(definition) => Some(definition.clone()),
            Origin::Refused(start) => shared.definitions.meant_by(start).await?,
        };
        let Some(definition) = definition else { return Ok(Outcome::Ignored) };
        let model = shared.definitions.model(&definition).await?;
        // A recording keeps it, for a replay with a model that can run.
        if !model.blockers.is_empty() && shared.recorder.is_none() {
            shared.blocked.lock().insert(definition);
            return Ok(Outcome::Ignored);
        }
        let mut step = Step { instance: self.instance.clone(), definition, number: self.steps, ..Step::default() };
        if self.steps == 0 {
            step.callees = shared.definitions.callees(model).await?;
        }
        if matches!(self.origin, Origin::Refused(_)) {
            let exchanges = shared.tracker.lock().take_traffic(&self.instance).exchanges;
            return Ok(Outcome::Step(Step { exchanges, last: true, ..step }));
        }

        if shared.drop_imported(std::slice::from_ref(&self.instance)).await {
            return Ok(Outcome::Overlapped);
        }
        let probed_from = now();
        let mut probe = Probe { definitions: &shared.definitions, allowance, before: self.before.as_ref(), touched };
        let state = probe.flow(&self.instance, &step.definition, Timestamp(probed_from / 1000)).await?;
        drop((probe, permit));
        let has_heard = shared.hear_of_writes_until(now(), PATIENCE).await;

        self.failures = 0;
        let models = step
            .definitions()
            .chain(state.instances.iter().map(|it| &it.definition))
            .filter_map(|id| shared.catalog.get(id));
        self.listens |= models.into_iter().any(|model| model.catches_signals);
        let traffic = shared.tracker.lock().settle(&self.instance, &state, probed_from, self.listens);
        let Some(Traffic { exchanges, sightings, may_be_incomplete }) = traffic else { return Ok(Outcome::Overlapped) };
        let is_unchanged = self.before.as_ref().is_some_and(|before| before.instances == state.instances);
        if is_unchanged && exchanges.is_empty() && sightings.is_empty() {
            return Ok(Outcome::Idle);
        }
        step.doubt = audit(self.before.as_ref(), self.unapplied.iter().chain(&exchanges), &state, &shared.catalog).map(
            |doubt| match doubt.reason {
                _ if exchanges.iter().any(|it| it.is_write() && it.is_unanswered()) => Reason::NoAnswer.into(),
                _ if may_be_incomplete => Reason::Dropped.into(),
                _ => doubt,
            },
        );
        if !has_heard {
            step.doubt = Some(Reason::Dropped.into());
        }
        step.calls = shared.calls_between(self.before.as_ref(), &state);
        Ok(Outcome::Step(Step { exchanges, sightings, last: state.has_ended(), state: Some(state), ..step }))
    }

    /// The last step of a flow that is no longer followed.
    fn farewell(&self, shared: &Shared, reason: Reason) -> Outcome {
        let Origin::Running(definition) = &self.origin else { return Outcome::Ignored };
        let exchanges = shared.tracker.lock().take_traffic(&self.instance).exchanges;
        let (instance, definition, doubt) = (self.instance.clone(), definition.clone(), Some(Doubt::from(reason)));
        Outcome::Step(Step {
            instance,
            definition,
            number: self.steps,
            exchanges,
            doubt,
            last: true,
            abandoned: true,
            ..Step::default()
        })
    }

    async fn compare(mut self: Box<Self>, shared: &Arc<Shared>, step: Step) {
        let (definition, is_first) = (step.definition.clone(), self.steps == 0);
        let mut flow = self.flow.take().unwrap_or_else(|| Flow::new(shared.catalog.clone()));
        // A twin may loop or run scripts, which must not hold up the threads that serve clients.
        let advance = move || (Handle::current().block_on(flow.advance(&step)), flow, step);
        let Ok((evidence, mut flow, mut step)) = tokio::task::spawn_blocking(advance).await else {
            tracing::error!(instance = %self.instance, "the comparison of a flow broke off");
            let mut evidence = Evidence::default();
            evidence.add_unverified(Reason::Other, 1);
            (evidence.counts.followed, evidence.counts.flows.unverified) = (is_first.into(), 1);
            shared.book.add(&definition, evidence);
            return shared.tracker.lock().remove(&self.instance);
        };
        for Divergence { element, field, .. } in &evidence.divergences {
            tracing::warn!(instance = %self.instance, %definition, %element, field, "the engines diverged");
        }
        if shared.catalog.get(&definition).is_none_or(|model| model.blockers.is_empty()) {
            shared.book.add(&definition, evidence);
        }
        flow.keep_own_calls(&mut step);
        if let Some((listener, state)) = shared.outcomes.as_deref().zip(step.state.as_ref()) {
            outcomes::tell(listener, self.before.as_ref(), state, &shared.catalog);
        }

        let has_moved = self.before.as_ref().zip(step.state.as_ref()).is_none_or(|(before, after)| {
            !before.instances.iter().map(|it| &it.path).eq(after.instances.iter().map(|it| &it.path))
        });
        let moves_a_job = |it: &&Exchange| {
            it.is_write() && it.route().is_some_and(|route| matches!(it.subject(&route), Subject::Row(Entity::Job, _)))
        };
        self.unapplied.retain(|_| !has_moved);
        self.unapplied.extend(
            step.exchanges.iter().filter(moves_a_job).take(MAX_UNAPPLIED.saturating_sub(self.unapplied.len())).cloned(),
        );
        (self.flow, self.steps, self.idle_polls) = (Some(flow), self.steps + 1, 0);
        self.before.clone_from(&step.state);
        let is_last = step.last;
        if let Some(recorder) = &shared.recorder {
            let models = step.definitions().filter_map(|id| shared.catalog.get(id)).collect();
            recorder.record(step, models);
        }
        if is_last { shared.tracker.lock().remove(&self.instance) } else { self.rest(shared).await }
    }

    /// Waits for the next write, or for the time at which Flowable should have run a job.
    async fn rest(self: Box<Self>, shared: &Shared) {
        let next_job = match &self.flow {
            // The twin knows of a worker's result, but not that a client has fired a timer early.
            _ if self.unapplied.iter().any(|it| !it.external_jobs) && self.idle_polls < POLLS_FOR_A_JOB => Some(0),
            Some(flow) if flow.has_twin() => flow.next_job().await.map(|due| due.millis().saturating_mul(1000)),
            _ if shared.recorder.is_some() => self.next_job_in_state(),
            _ => None,
        };
        let pause = (FIRST_POLL_MICROS << self.idle_polls.min(20)).min(SLOWEST_POLL_MICROS);
        let wake = next_job.map(|due| due.max(now()).saturating_add(pause));
        shared.tracker.lock().hand_back(self, wake, now());
    }

    /// With no twin to ask, a flow that waits for no task is taken to wait for a job.
    fn next_job_in_state(&self) -> Option<i64> {
        let state = self.before.as_ref()?;
        if self.idle_polls < POLLS_FOR_A_JOB && state.tasks().all(|task| task.ended.is_some()) {
            return Some(0);
        }
        let timers = state.instances.iter().flat_map(|instance| &instance.timers);
        timers.map(|timer| timer.due.millis().saturating_mul(1000)).min()
    }

    fn fail(mut self: Box<Self>, shared: &Shared, error: &ProbeError) {
        self.failures += 1;
        let reason = match error {
            ProbeError::TooLarge => Some(Reason::Dropped),
            ProbeError::Undeployed(_) | ProbeError::Model(_) => Some(Reason::NoDefinition),
            _ => Some(Reason::ProbeFailed).filter(|_| self.failures >= MAX_FAILURES || shared.stop.is_cancelled()),
        };
        let mut tracker = shared.tracker.lock();
        if let Some(reason) = reason {
            tracing::warn!(instance = %self.instance, %error, "the shadow gives up on a flow");
            tracker.abandon(&self.instance, reason, now());
        }
        let retry = now() + (FIRST_POLL_MICROS << self.failures);
        tracker.put_off(self, retry, now());
    }
}
