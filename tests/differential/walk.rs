//! Takes a case through a series of steps, random or given.

use flowshift_engine::Dialect;
use flowshift_runtime::Surroundings;
use flowshift_runtime::registry::Profile;

use crate::case::Case;
use crate::choose::Chooser;
use crate::engine::Engine;
use crate::moves::{Home, Trip};
use crate::pair::{End, Pair};
use crate::site::Site;
use crate::state::{Kind, State};
use crate::step::Step;

const MAX_STEPS: usize = 25;
/// Signals and cycles can multiply tokens without end.
const MAX_ROWS: usize = 150;

/// Where steps come from.
pub enum Plan<'p> {
    Random(u64),
    Given(&'p [Step]),
}

pub struct Walk {
    /// Up to and including the one that showed the difference.
    pub steps: Vec<Step>,
    /// How many of them the native engine refused, changing nothing.
    pub refused: usize,
    /// It stopped because the engines answered a worker differently, where either answer is right.
    pub has_parted: bool,
    pub end: End,
}

pub struct Reference {
    pub flowable: Engine,
    pub dialect: Dialect,
    pub site: Site,
    /// Set if the instances are to be imported and given back on the way.
    pub home: Option<Home>,
}

impl Reference {
    pub async fn walk(&self, case: &Case, plan: Plan<'_>) -> Walk {
        // An earlier walk may have stopped between the two engines' requests.
        _ = self.site.compare_requests();
        let mut surroundings = Surroundings { outside: Some(self.site.calls.clone()), ..Surroundings::default() };
        if self.home.is_some() {
            surroundings.bound = self.site.calls.clone();
        }
        let native = Engine::native(Profile { dialect: self.dialect, ..Profile::default() }, surroundings).await;
        let (second, trip) = match (&self.home, native) {
            (Some(home), Engine::Native(runtime)) => (home.engine.clone(), Some(Trip::new(home, runtime, case).await)),
            (_, native) => (native, None),
        };
        let mut pair = Pair::new(self.flowable.clone(), second, case.has_parallel_loops).await;
        let mut walk = Walk { steps: Vec::new(), refused: 0, has_parted: false, end: End::Same };
        if let Err(end) = run(&mut pair, &self.site, case, plan, trip, &mut walk).await {
            walk.end = end;
        }
        walk
    }
}

async fn run(
    pair: &mut Pair,
    site: &Site,
    case: &Case,
    plan: Plan<'_>,
    mut trip: Option<Trip<'_>>,
    walk: &mut Walk,
) -> Result<(), End> {
    let Walk { steps, refused, has_parted, .. } = walk;
    for file in &case.files {
        if !pair.deploy(file).await? {
            return Ok(());
        }
    }
    let mut chooser = Chooser::new(case, if let Plan::Random(seed) = plan { seed } else { 0 });
    while steps.len() < MAX_STEPS && pair.state().rows.len() < MAX_ROWS {
        let next = match plan {
            Plan::Random(_) => chooser.next(pair.state()),
            Plan::Given(given) => given.get(steps.len()).cloned(),
        };
        let Some(step) = next else { break };
        steps.push(step.clone());
        let is_open = leaves_acquire_open(steps, pair.state());
        match pair.step(&step).await {
            Err(End::Refused) => *refused += 1,
            Err(End::Different { .. }) if is_open => {
                *has_parted = true;
                return Ok(());
            }
            // The site cannot tell two Flowables apart.
            Ok(_) if trip.is_some() => {}
            // Flowable stops at the first instance that fails. Natively each has its own transaction, and is tried.
            Ok(Some(answer)) if answer.status >= 400 && is_broadcast(steps) => _ = site.compare_requests(),
            taken => taken.and_then(|_| site.compare_requests())?,
        }
        if let Some(trip) = &mut trip {
            trip.advance(pair, steps.len()).await?;
        }
    }
    pair.finish().await
}

fn is_broadcast(steps: &[Step]) -> bool {
    paths_sent_alone(steps).next() == Some("runtime/signals")
}

/// Latest first, and none if the last step was no single request. [`Step::Again`] repeats the latest of them.
fn paths_sent_alone(steps: &[Step]) -> impl Iterator<Item = &str> {
    let steps = if matches!(steps.last(), Some(Step::Together(_))) { &[] } else { steps };
    steps.iter().rev().filter_map(|step| if let Step::One(call) = step { Some(&*call.path) } else { None })
}

/// Whether the last step acquires a job where Flowable's answer is no reference. It takes any of several jobs, and
/// gives none while an instance is still locked for a job that has since been suspended or cancelled.
fn leaves_acquire_open(steps: &[Step], before: &State) -> bool {
    let mut acquires = paths_sent_alone(steps).map(|path| path.ends_with("acquire/jobs"));
    let (waiting, locked): (Vec<_>, Vec<_>) =
        before.of_kind(Kind::ExternalJob).partition(|job| job.json["lockOwner"].is_null());
    acquires.next() == Some(true) && (waiting.len() > 1 || locked.is_empty() && acquires.any(|acquired| acquired))
}
