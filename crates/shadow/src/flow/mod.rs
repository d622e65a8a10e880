//! The comparison of one flow, step by step. It has no clock and no network: the live shadow and replay feed it alike.

mod finding;

use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;

use self::finding::Finding;
use crate::compare::{Difference, first_difference, unified_diff};
use crate::evidence::{Divergence, Evidence, Example, OutsideChange, Paths, Reason};
use crate::model::{Catalog, Model};
use crate::step::{Doubt, Snapshot, Step, Subject};
use crate::text::shorten;
use crate::twin::{Run, Twin};

/// How often a lost twin is rebuilt in vain before the flow is given up.
const MAX_REBUILDS: u8 = 3;

pub struct Flow {
    catalog: Arc<Catalog>,
    /// The twin, or why there is none.
    twin: Result<Twin, Reason>,
    callees: Vec<Name>,
    /// The number of the next step, once there has been one.
    expected: Option<u32>,
    standing: Standing,
    failed_rebuilds: u8,
    used_calls: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Matching,
    Unverified,
    Diverged,
}

impl Flow {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        let (twin, standing) = (Err(Reason::BeganEarlier), Standing::Matching);
        Self {
            catalog,
            twin,
            callees: Vec::new(),
            expected: None,
            standing,
            failed_rebuilds: 0,
            used_calls: Vec::new(),
        }
    }

    /// Compares one step, and gives what it adds to the evidence about the step's definition.
    pub async fn advance(&mut self, step: &Step) -> Evidence {
        let mut evidence = Evidence::default();
        self.used_calls.clear();
        match self.expected.replace(step.number.saturating_add(1)) {
            None => self.begin(step, &mut evidence).await,
            Some(expected) if expected != step.number => self.lose(Reason::Dropped),
            Some(_) => {}
        }
        if self.twin.as_ref().is_ok_and(|twin| step.state.as_ref().is_some_and(|state| !twin.can_run(state))) {
            self.lose(Reason::Redeployed);
        }
        if let Some(doubt) = step.doubt.as_ref().filter(|_| step.abandoned) {
            self.lose(doubt.reason);
        }
        let has_ended = match self.twin {
            Ok(_) => self.compare(step, &mut evidence).await,
            Err(reason) => {
                self.skip(step, reason, &mut evidence);
                self.rebuild(step, reason).await;
                false
            }
        };
        if step.last {
            match self.standing {
                // A start that both engines refuse makes no flow.
                Standing::Matching if step.number == 0 && step.exchanges.iter().all(|it| !it.succeeded()) => {
                    evidence.counts.followed = 0
                }
                Standing::Matching if has_ended => evidence.counts.flows.matched += 1,
                Standing::Matching | Standing::Unverified => evidence.counts.flows.unverified += 1,
                Standing::Diverged => {}
            }
        }
        evidence
    }

    /// Leaves in the step that was just compared only those of its tapped calls that were this flow's.
    pub(crate) fn keep_own_calls(&mut self, step: &mut Step) {
        step.calls = self.used_calls.drain(..).map(|index| step.calls[index].clone()).collect();
    }

    pub(crate) fn has_twin(&self) -> bool {
        self.twin.is_ok()
    }

    /// When Flowable can next be expected to move the flow with no request.
    pub async fn next_job(&self) -> Option<Timestamp> {
        self.twin.as_ref().ok()?.next_job().await
    }

    async fn begin(&mut self, step: &Step, evidence: &mut Evidence) {
        evidence.counts.followed += 1;
        self.callees.clone_from(&step.callees);
        let starts = |exchange: &crate::Exchange| {
            exchange.route().is_some_and(|it| matches!(exchange.subject(&it), Subject::Start(_)))
        };
        self.twin = match step.exchanges.first() {
            Some(first) if starts(first) => self.new_twin(step).await,
            _ => Err(Reason::BeganEarlier),
        };
        if self.twin.is_err() {
            self.standing = Standing::Unverified;
        }
    }

    async fn new_twin(&self, step: &Step) -> Result<Twin, Reason> {
        let mut models: Vec<Arc<Model>> = Vec::new();
        // The versions that Flowable has called come first, and take the place of any other of their key.
        let called = step.state.iter().flat_map(|state| &state.instances).map(|instance| &instance.definition);
        for id in std::iter::once(&step.definition).chain(called) {
            let model = self.catalog.get(id).ok_or(Reason::NoDefinition)?;
            models.extend(Some(model).filter(|_| models.iter().all(|known| known.source.id != *id)));
        }
        let is_called = |model: &Arc<Model>| models.iter().any(|known| known.source.key == model.source.key);
        let uncalled: Vec<_> =
            self.callees.iter().filter_map(|id| self.catalog.get(id)).filter(|it| !is_called(it)).collect();
        models.extend(uncalled);
        models[1..].sort_by(|a, b| a.source.id.cmp(&b.source.id));
        if models.iter().any(|model| !model.blockers.is_empty()) {
            return Err(Reason::Blocked);
        }
        Twin::new(self.catalog.clone(), models, &step.instance).await.map_err(|error| {
            tracing::warn!(definition = %step.definition, %error, "cannot make a twin");
            Reason::Other
        })
    }

    fn lose(&mut self, reason: Reason) {
        if self.standing != Standing::Diverged {
            (self.twin, self.standing) = (Err(reason), Standing::Unverified);
        }
    }

    /// Counts a step for which there is no twin.
    fn skip(&self, step: &Step, reason: Reason, evidence: &mut Evidence) {
        let writes = step.exchanges.iter().filter(|exchange| exchange.is_write()).count();
        evidence.add_unverified(reason, writes as u64);
        if step.abandoned && writes == 0 && reason != Reason::AfterDivergence {
            *evidence.unverified.entry(reason).or_default() += 1;
        }
        evidence.counts.reads.unverified += (step.exchanges.len() - writes) as u64;
    }

    async fn rebuild(&mut self, step: &Step, reason: Reason) {
        let is_hopeless =
            matches!(reason, Reason::AfterDivergence | Reason::Blocked) || self.failed_rebuilds >= MAX_REBUILDS;
        if is_hopeless || step.last || step.state.is_none() {
            return;
        }
        if let Ok(mut twin) = self.new_twin(step).await
            && twin.steer(step).await
        {
            self.twin = Ok(twin);
        } else {
            self.failed_rebuilds += 1;
        }
    }

    /// Says whether the twin has ended.
    async fn compare(&mut self, step: &Step, evidence: &mut Evidence) -> bool {
        let Ok(twin) = &mut self.twin else { return false };
        let mut run = twin.run(step).await;
        let needs_state = step.state.is_some() || step.last || run.halted.is_some();
        let mut native = if needs_state { twin.snapshot(step.state.as_ref()).await } else { None };
        let in_state = step
            .state
            .as_ref()
            .zip(native.as_mut())
            .and_then(|(state, native)| first_difference(state, native, &self.catalog));
        evidence.counts.reads += run.reads;
        evidence.add_unverified(Reason::NoAnswer, run.unanswered);
        evidence.assumed.extend(run.calls.assumed.iter().cloned());
        self.used_calls = std::mem::take(&mut run.calls.used);
        if run.unanswered > 0 {
            self.standing = Standing::Unverified;
        }
        let has_ended = native.as_ref().is_some_and(Snapshot::has_ended);
        let doubt = step.doubt.clone().or(run.doubt.map(Doubt::from));
        match (Finding::choose(step, &mut run, in_state), doubt) {
            (None, _) => self.matched(step, &run, native.as_ref(), evidence),
            (Some(finding), Some(doubt)) => self.unverified(step, &run, &finding, doubt, evidence).await,
            (Some(finding), None) => self.diverged(step, &run, finding, native.as_ref(), evidence),
        }
        has_ended
    }

    fn matched(&mut self, step: &Step, run: &Run, native: Option<&Snapshot>, evidence: &mut Evidence) {
        let instances = step.state.iter().flat_map(|state| &state.instances);
        let shows_the_past = instances.clone().all(|instance| instance.path.is_some());
        let shown = match instances.clone().next() {
            Some(root) if root.variables.is_none() => 0,
            Some(_) if !shows_the_past => run.transitions.min(1),
            _ => run.transitions,
        };
        evidence.counts.transitions.matched += shown;
        if step.state.is_some() {
            evidence.counts.matched_through_history += shown.saturating_sub(1);
        }
        if shown < run.transitions {
            evidence.add_unverified(Reason::NoHistory, run.transitions - shown);
            self.standing = Standing::Unverified;
        }
        let hidden = instances
            .flat_map(|instance| instance.variables.iter().flatten())
            .filter(|it| it.is_hidden() && it.decimal.is_none());
        evidence.hidden_values.extend(hidden.map(|variable| variable.name.clone()));
        if let (Ok(twin), Some(native), true) = (&self.twin, native, shows_the_past) {
            evidence.covered.extend(twin.compared_elements(native));
        }
    }

    async fn unverified(&mut self, step: &Step, run: &Run, finding: &Finding, doubt: Doubt, evidence: &mut Evidence) {
        let Difference { element, field, .. } = &finding.difference;
        tracing::debug!(instance = %step.instance, reason = ?doubt.reason, ?element, field, "unverified");
        // An outside change is a transition of its own, even in a step with no other.
        evidence.add_unverified(doubt.reason, run.transitions.max(1));
        evidence.counts.reads.unverified += u64::from(finding.is_read);
        if doubt.reason == Reason::OutsideChange {
            let detail =
                if doubt.detail.is_empty() { "the instance was suspended".to_owned() } else { shorten(&doubt.detail) };
            evidence.counts.outside_changes += 1;
            evidence.outside_change =
                Some(OutsideChange { at: time_of(step), instance: step.instance.clone(), detail });
        }
        self.standing = Standing::Unverified;
        if let Ok(twin) = &mut self.twin
            && (step.last || !twin.steer(step).await)
        {
            self.lose(doubt.reason);
            self.rebuild(step, doubt.reason).await;
        }
    }

    fn diverged(
        &mut self,
        step: &Step,
        run: &Run,
        finding: Finding,
        native: Option<&Snapshot>,
        evidence: &mut Evidence,
    ) {
        let Difference { element, field, flowable, native: instead, .. } = finding.difference;
        let key = || self.catalog.get(&step.definition).map(|model| model.source.key.clone());
        let element = element.or_else(key).unwrap_or_default();
        let states = step.state.as_ref().zip(native);
        let example = Example {
            at: time_of(step),
            instance: step.instance.clone(),
            request: finding.exchange.and_then(|index| step.exchanges.get(index)).map(|it| shorten(&it.summary())),
            flowable: shorten(&flowable),
            native: shorten(&instead),
            diff: states.map(|(state, native)| unified_diff(state, native)).unwrap_or_default(),
            paths: states.and_then(|(state, native)| Paths::of(state, native, &element, &self.catalog)),
        };
        evidence.divergences.push(Divergence { element, field: shorten(&field), count: 1, examples: vec![example] });
        let diverged = if finding.is_read { &mut evidence.counts.reads } else { &mut evidence.counts.transitions };
        diverged.diverged += 1;
        evidence.add_unverified(Reason::AfterDivergence, run.transitions.saturating_sub(u64::from(!finding.is_read)));
        evidence.counts.flows.diverged += 1;
        (self.twin, self.standing) = (Err(Reason::AfterDivergence), Standing::Diverged);
    }
}

fn time_of(step: &Step) -> Timestamp {
    Timestamp(step.at().unwrap_or_default().div_euclid(1000))
}
