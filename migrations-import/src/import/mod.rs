//! An import: finds what is still Flowable's, screens it without touching it, and moves the rest in batches.

mod backup;
mod gate;
pub mod ids;
mod jobs;
mod lazy;
mod pace;
mod sweep;
mod transfer;

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use flowshift_engine::time::TimeZone;
use flowshift_flowable::upstream::{Page, ProfileSettings, escape};
use flowshift_runtime::Owner;
use futures_util::future::try_join_all;
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use self::backup::Backup;
use self::gate::Gate;
pub use self::lazy::{Toucher, Touches, import_touched};
use self::pace::Pace;
use self::transfer::{Candidate, Transfer};
use crate::report::{Finding, Observer, Report};
use crate::runs::{Recorder, RunKind};
use crate::source::{Root, Source, TreeRows};
use crate::{Engines, Error, Obstacle, broadcast, convert, hold, originals, zone};

/// Trees read at once where no client waits for them.
const UNHELD_BATCH: usize = 256;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Beyond this share of its memory, Redis is kept for the instances that it has.
const FULLEST_STORE: f64 = 0.8;

pub enum Scope {
    All,
    /// Every version of these keys, in every tenant.
    Definitions(Vec<String>),
}

impl Scope {
    pub(crate) fn includes(&self, key: &str) -> bool {
        match self {
            Self::All => true,
            Self::Definitions(keys) => keys.iter().any(|wanted| wanted == key),
        }
    }

    fn keys(&self) -> &[String] {
        match self {
            Self::All => &[],
            Self::Definitions(keys) => keys,
        }
    }

    /// How many root instances one of Flowable's lists has in this scope.
    async fn count_roots(&self, engines: Engines<'_>, list: &str) -> Result<u64, Error> {
        let filters = match self {
            Self::All => vec![String::new()],
            Self::Definitions(keys) => {
                keys.iter().map(|key| format!("&processDefinitionKey={}", escape(key))).collect()
            }
        };
        let mut count = 0;
        for filter in filters {
            let target = format!("{list}excludeSubprocesses=true&size=0{filter}");
            count += engines.upstream.get::<Page<IgnoredAny>>(&target).await?.total;
        }
        Ok(count)
    }
}

pub struct Settings {
    pub scope: Scope,
    /// Finished instances and tasks instead of running ones.
    pub finished: bool,
    /// The zone in which the tables' times were written.
    pub zone: TimeZone,
    /// Moves definitions that the shadow has not found ready.
    pub force: bool,
    pub dry_run: bool,
    pub backup: PathBuf,
    /// The most trees to move in a second.
    pub rate: Option<NonZeroU32>,
    /// How long to wait for trees that are locked or busy, and for room in Redis.
    pub patience: Duration,
}

pub async fn import(
    engines: Engines<'_>,
    source: &Source,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    // A wrong address or login is best explained by this request.
    engines.upstream.version().await?;
    if settings.dry_run {
        let mut run = Run::begin(engines, source, settings, observer).await?;
        run.sweep(sweep::Purpose::Move).await?;
        source.trees(&[]).await?;
        return Ok(Report { sql: source.statements(), suggested_indexes: source.suggested_indexes(), ..run.end() });
    }
    let (kind, list) = match settings.finished {
        true => (RunKind::History, "/history/historic-process-instances?finished=true&"),
        false => (RunKind::Import, "/runtime/process-instances?"),
    };
    let expected = settings.scope.count_roots(engines, list).await?;
    let recorder = Recorder::new(engines.runtime, observer, (kind, settings.scope.keys()), Some(expected));
    let mut run = Run::begin(engines, source, settings, &recorder).await?;
    run.report.expected = Some(expected);
    let sweeps = async {
        hold::recover_all(engines).await?;
        run.sweep_until_done().await?;
        Ok(run.end())
    };
    recorder.follow(sweeps).await
}

struct Run<'a> {
    engines: Engines<'a>,
    source: &'a Source,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    gate: Gate<'a>,
    backup: Backup,
    pace: Pace,
    /// Hashes of the roots that a sweep has met.
    seen: HashSet<u64>,
    put_off: Vec<Root>,
    report: Report,
}

impl<'a> Run<'a> {
    /// Checks the settings against Flowable.
    async fn begin(
        engines: Engines<'a>,
        source: &'a Source,
        settings: &'a Settings,
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let Engines { runtime, upstream } = engines;
        zone::check(engines, source, &settings.zone).await?;
        let zone_name = settings.zone.iana_name().unwrap_or_default();
        // Timers and due dates go on being computed in the JVM's zone, which the gateway may not have been told.
        let names_zone = !settings.dry_run && runtime.registry().profile().zone.is_none();
        let profile = ProfileSettings { zone: names_zone.then(|| zone_name.to_owned()), ..ProfileSettings::default() };
        upstream.sync_profile(runtime, &profile).await?;
        Ok(Self {
            engines,
            source,
            settings,
            observer,
            gate: Gate::new(engines, source, &settings.scope, settings.force).await?,
            backup: Backup::new(&settings.backup, source.version(), zone_name),
            pace: Pace::new(settings.rate),
            seen: HashSet::new(),
            put_off: Vec::new(),
            report: Report { dry_run: settings.dry_run, ..Report::default() },
        })
    }

    fn end(self) -> Report {
        let (backup, interrupted) = (self.backup.written().map(PathBuf::from), self.observer.wants_to_stop());
        Report { backup, interrupted, ..self.report }
    }

    /// Tries the trees that were put off until they move or patience runs out.
    async fn retry(&mut self) -> Result<(), Error> {
        let deadline = Instant::now() + self.settings.patience;
        while !self.put_off.is_empty() && !self.observer.wants_to_stop() {
            sleep(RETRY_PAUSE).await;
            let roots = std::mem::take(&mut self.put_off);
            self.take(&roots, Instant::now() >= deadline).await?;
        }
        Ok(())
    }

    async fn take(&mut self, mut roots: &[Root], is_last_try: bool) -> Result<(), Error> {
        while !roots.is_empty() && !self.observer.wants_to_stop() {
            let size = if self.settings.dry_run { UNHELD_BATCH } else { self.pace.batch_size() };
            let (batch, rest) = roots.split_at(size.min(roots.len()));
            roots = rest;
            let candidates = self.screen(batch, is_last_try).await?;
            if self.settings.dry_run {
                candidates.iter().for_each(|candidate| self.report.count(candidate.rows.definition()));
            } else if !candidates.is_empty() {
                self.transfer(candidates, is_last_try).await?;
            }
            self.observer.progress(&self.report);
        }
        Ok(())
    }

    /// Sorts out, before anything is held or suspended, the trees that need not or cannot move.
    async fn screen(&mut self, roots: &[Root], is_last_try: bool) -> Result<Vec<Candidate>, Error> {
        let (runtime, zone) = (self.engines.runtime, &self.settings.zone);
        let mut trees = self.source.trees(roots).await?;
        trees.retain(|rows| if self.settings.finished { rows.is_finished() } else { rows.is_running() });
        let places = try_join_all(trees.iter().map(|rows| ids::place(runtime, rows))).await?;

        let mut candidates = Vec::new();
        for (rows, place) in trees.into_iter().zip(places) {
            let obstacle = match place.owner {
                Owner::Importing { .. } | Owner::Returning { .. } if !self.settings.dry_run => {
                    hold::recover(runtime, self.engines.upstream, &place).await?;
                    Some(Obstacle::Busy)
                }
                Owner::Native | Owner::Returned { .. } | Owner::Returning { .. } if place.exists() => {
                    self.report.already_moved += 1;
                    let frozen = runtime.frozen().read(place.id()).await?;
                    self.report.changed_originals.extend(originals::change(runtime, &rows, &frozen, zone).await?);
                    continue;
                }
                _ => self.gate.judge_tree(&rows).await?,
            };
            // A real run waits for jobs, so a plan counts on it.
            let locked =
                || jobs::check(&rows, zone, runtime.now(), is_last_try).err().filter(|_| !self.settings.dry_run);
            match obstacle.or_else(locked).or_else(|| convert::tree(&rows, place.id(), zone).err()) {
                Some(obstacle) => self.leave(&rows, obstacle, is_last_try),
                None => candidates.push(Candidate { rows, place }),
            }
        }
        Ok(candidates)
    }

    async fn transfer(&mut self, candidates: Vec<Candidate>, is_last_try: bool) -> Result<(), Error> {
        if self.backup.written().is_none() {
            self.backup.open()?;
            self.engines.runtime.begin_imports().await?;
        }
        self.wait_for_room().await?;
        let count = candidates.len();
        self.pace.admit(count).await;

        broadcast::give_way(self.engines.runtime).await?;
        let began = Instant::now();
        let transfer = Transfer { engines: self.engines, source: self.source, zone: &self.settings.zone, is_last_try };
        let outcomes = transfer.run(candidates, &mut self.backup).await?;
        self.pace.learn(count, began.elapsed());
        self.report.longest_pause_millis = self.report.longest_pause_millis.max(began.elapsed().as_millis());
        for (rows, outcome) in outcomes {
            match outcome {
                Ok(exposed) => {
                    self.report.count(rows.definition());
                    let reason = |job| format!("its job {job} was due as it was suspended, and may run twice");
                    let warnings =
                        exposed.iter().map(|job| Finding::new(rows.root.id(), rows.definition(), reason(job)));
                    self.report.warnings.extend(warnings);
                }
                Err(obstacle) => self.leave(&rows, obstacle, is_last_try),
            }
        }
        Ok(())
    }

    fn leave(&mut self, rows: &TreeRows, obstacle: Obstacle, is_last_try: bool) {
        if obstacle.may_pass() && !is_last_try {
            self.put_off.push(rows.root.clone());
        } else {
            self.report.left.push(Finding::new(rows.root.id(), rows.definition(), obstacle));
        }
    }

    async fn wait_for_room(&self) -> Result<(), Error> {
        let deadline = Instant::now() + self.settings.patience;
        loop {
            let fullness = self.engines.runtime.store().fullness().await?;
            if fullness < FULLEST_STORE {
                return Ok(());
            } else if Instant::now() >= deadline {
                return Err(Error::StoreFull(100.0 * fullness));
            }
            sleep(RETRY_PAUSE).await;
        }
    }
}
