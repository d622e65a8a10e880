//! Takes the second half of a pair on a round trip. It begins on a Flowable of its own, is imported after a few steps,
//! and is given back after a few more.

use std::time::Duration;

use fastrand::Rng;
use flowshift_engine::time::TimeZone;
use flowshift_flowable::Upstream;
use flowshift_harness::{Flowable, LOGIN, Scratch};
use flowshift_import::source::Source;
use flowshift_import::{Engines, Error, Observer, Report, Rollback, Scope, Settings, Target};
use flowshift_runtime::Runtime;

use crate::case::Case;
use crate::engine::Engine;
use crate::pair::{End, Pair};
use crate::state::Kind;

/// The reasons for which the docs let an instance stay native.
const GOOD_REASONS: [&str; 3] = ["is about to run", "is locked", "the failed or suspended"];

/// Where round trips begin and end.
pub struct Home {
    pub engine: Engine,
    upstream: Upstream,
    source: Source,
}

impl Home {
    pub async fn on(flowable: &Flowable) -> Self {
        let upstream = Upstream::new(flowable.url(), Some(LOGIN)).unwrap();
        let source = Source::connect(flowable.sql_url(), "").await.unwrap();
        Self { engine: Engine::Flowable(flowable.client()), upstream, source }
    }
}

pub struct Trip<'h> {
    home: &'h Home,
    runtime: Runtime,
    key: String,
    /// After how many steps the import and the rollback are due. Each is `None` once it is done.
    import_at: Option<usize>,
    rollback_at: Option<usize>,
    scratch: Scratch,
}

impl<'h> Trip<'h> {
    /// The same case always makes the same trip.
    pub async fn new(home: &'h Home, runtime: Runtime, case: &Case) -> Self {
        home.engine.empty().await;
        let mut random = Rng::with_seed(case.files[0].len() as u64);
        let import_at = random.usize(1..5);
        let (import_at, rollback_at) = (Some(import_at), Some(import_at + random.usize(..4)));
        Self { home, runtime, key: case.key.clone(), import_at, rollback_at, scratch: Scratch::new("trip") }
    }

    /// Makes the moves that are due and possible.
    pub async fn advance(&mut self, pair: &mut Pair, steps: usize) -> Result<(), End> {
        let state = pair.state();
        let is_locked = state.of_kind(Kind::ExternalJob).any(|job| !job.json["lockOwner"].is_null());
        // Start timers stay with Flowable until it is retired.
        let has_start_timer = state.of_kind(Kind::Timer).any(|timer| timer.json["executionId"].is_null());
        if is_locked || has_start_timer || state.of_kind(Kind::Instance).next().is_none() {
            return Ok(());
        }
        if self.import_at.take_if(|at| *at <= steps).is_some() {
            stayed("the import", self.import().await, &[])?;
            pair.swap(Engine::Native(self.runtime.clone()), false).await?;
            println!("imported after {steps} steps");
        }
        if self.import_at.is_none()
            && self.rollback_at.is_some_and(|at| at <= steps)
            && !stayed("the rollback", self.rollback(true).await, &GOOD_REASONS)?
        {
            self.rollback_at = None;
            stayed("the rollback", self.rollback(false).await, &[])?;
            pair.swap(self.home.engine.clone(), true).await?;
            println!("returned after {steps} steps");
        }
        Ok(())
    }

    /// The originals are deleted, so that Flowable's lists will show only what comes back.
    async fn import(&self) -> Result<Report, Error> {
        let settings = |finished: bool| Settings {
            scope: Scope::All,
            finished,
            zone: TimeZone::UTC,
            force: true,
            dry_run: false,
            backup: self.scratch.join(&finished.to_string()),
            rate: None,
            patience: Duration::ZERO,
        };
        let (engines, source) = (self.engines(), &self.home.source);
        let mut report = flowshift_import::import(engines, source, &settings(false), &Unwatched).await?;
        report.left.extend(flowshift_import::import(engines, source, &settings(true), &Unwatched).await?.left);
        report
            .left
            .extend(flowshift_import::audit(engines, source, &settings(false), &Unwatched).await?.changed_originals);
        flowshift_import::finalize(engines, source, &settings(false), &Unwatched).await?;
        Ok(report)
    }

    async fn rollback(&self, dry_run: bool) -> Result<Report, Error> {
        let settings =
            Rollback { target: Target::Definitions(vec![self.key.clone()]), dry_run, patience: Duration::ZERO };
        flowshift_import::rollback(self.engines(), &settings, &Unwatched).await
    }

    fn engines(&self) -> Engines<'_> {
        Engines { runtime: &self.runtime, upstream: &self.home.upstream }
    }
}

/// Whether something stayed where it was. That is a difference unless it had one of the reasons.
fn stayed(what: &str, report: Result<Report, Error>, reasons: &[&str]) -> Result<bool, End> {
    let differs = |detail: String| End::Different { what: what.into(), detail };
    let left = report.map_err(|error| differs(error.to_string()))?.left;
    match left.iter().find(|finding| !reasons.iter().any(|reason| finding.reason.contains(reason))) {
        Some(finding) => Err(differs(finding.reason.clone())),
        None => Ok(!left.is_empty()),
    }
}

struct Unwatched;

impl Observer for Unwatched {
    fn progress(&self, _: &Report) {}

    fn wants_to_stop(&self) -> bool {
        false
    }
}

impl Pair {
    /// Goes on with another second engine, to which the instances have moved.
    async fn swap(&mut self, engine: Engine, has_landed: bool) -> Result<(), End> {
        (self.native.engine, self.last_call, self.has_landed) = (engine, None, has_landed);
        self.compare_states().await
    }
}
