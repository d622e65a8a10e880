//! The shadow of a running gateway: it samples flows, probes Flowable within a budget, and feeds the comparison.

mod book;
mod budget;
mod definitions;
mod driver;
mod follower;
mod orphans;
mod outcomes;
mod peers;
mod probe;
mod rows;
mod strays;
mod tap;
mod tracker;
mod watch;

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_flowable::Upstream;
use flowshift_runtime::{Error, Runtime};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::{JoinHandle, JoinSet};
use tokio_util::sync::CancellationToken;

pub use self::budget::ProbeRate;
pub use self::outcomes::Outcomes;
pub use self::watch::Ticket;

use self::book::Book;
use self::budget::Budget;
use self::definitions::Definitions;
use self::orphans::Orphans;
use self::peers::Peers;
use self::tap::Tap;
use self::tracker::Tracker;
use crate::{Catalog, Counts, DefinitionReport, Ledger, Model, Policy, Report, Step, Witness};

/// How long a stopping shadow tries to reach the store.
const LAST_WORDS: Duration = Duration::from_secs(3);

pub struct Settings {
    pub probe_rate: ProbeRate,
    /// The share of instances that may be followed. The budget can lower it further.
    pub sample_percent: u8,
    /// Beyond so many twins, the one that has been idle longest is dropped.
    pub max_flows: usize,
    pub policy: Policy,
    pub catalog: Catalog,
    pub witness: Witness,
    pub recorder: Option<Arc<dyn Recorder>>,
    pub outcomes: Option<Arc<dyn Outcomes>>,
}

/// Keeps the steps for a later replay.
pub trait Recorder: Send + Sync {
    /// Must not block. `models` are those that the step needs.
    fn record(&self, step: Step, models: Vec<Arc<Model>>);

    /// Notes that a flow of this definition is not followed, and so will not be recorded.
    fn skip(&self, definition: &Name);

    fn steps(&self) -> RecordedSteps;
}

#[derive(Clone, Copy, Debug)]
pub struct RecordedSteps {
    pub written: u64,
    /// The disk was full or too slow.
    pub dropped: u64,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Shadow {
    shared: Arc<Shared>,
    tasks: Arc<Mutex<Option<Tasks>>>,
}

struct Tasks {
    turns: JoinHandle<()>,
    /// These end when they are dropped.
    chores: JoinSet<()>,
}

/// This run's figures, for metrics.
#[derive(Clone, Copy, Debug)]
pub struct Counters {
    pub counts: Counts,
    /// Flows that are being followed.
    pub twins: u64,
    /// Those of them that have writes to compare.
    pub waiting: u64,
    pub probe_reads: u64,
    /// What is unverified because the shadow was at a limit.
    pub dropped: u64,
    pub recorded: Option<RecordedSteps>,
}

struct Shared {
    /// Tells this run of the gateway from every other.
    run: String,
    started: Timestamp,
    sample_percent: u8,
    max_flows: usize,
    runtime: Runtime,
    catalog: Arc<Catalog>,
    definitions: Definitions,
    /// Definitions that no twin can run, and that no recording wants.
    blocked: Mutex<HashSet<Name>>,
    budget: Budget,
    tracker: Mutex<Tracker>,
    orphans: Orphans,
    peers: Peers,
    tap: Tap,
    book: Book,
    ledger: Ledger,
    witness: Witness,
    recorder: Option<Arc<dyn Recorder>>,
    outcomes: Option<Arc<dyn Outcomes>>,
    /// A flow may be due sooner than the dispatcher thinks.
    wake: Notify,
    stop: CancellationToken,
}

impl Shadow {
    /// `runtime` is the gateway's: its registry gives the definitions, and its store keeps the evidence.
    pub fn start(settings: Settings, upstream: Upstream, runtime: Runtime) -> Self {
        let catalog = Arc::new(settings.catalog);
        let shared = Arc::new(Shared {
            run: format!("{:016x}", fastrand::u64(..)),
            started: runtime.now(),
            sample_percent: settings.sample_percent,
            max_flows: settings.max_flows,
            definitions: Definitions::new(upstream, runtime.clone(), catalog.clone()),
            blocked: Mutex::default(),
            budget: Budget::new(settings.probe_rate),
            tracker: Mutex::default(),
            orphans: Orphans::default(),
            peers: Peers::default(),
            tap: Tap::default(),
            book: Book::new(catalog.clone()),
            ledger: Ledger::new(runtime.clone()),
            witness: settings.witness,
            recorder: settings.recorder,
            outcomes: settings.outcomes,
            wake: Notify::new(),
            stop: CancellationToken::new(),
            catalog,
            runtime,
        });
        let mut chores = JoinSet::new();
        chores.spawn(shared.clone().keep_books(settings.policy));
        chores.spawn(shared.clone().gossip_forever());
        chores.spawn(shared.clone().adopt_forever());
        let tasks = Tasks { turns: tokio::spawn(shared.clone().give_turns()), chores };
        Self { shared, tasks: Arc::new(Mutex::new(Some(tasks))) }
    }

    /// The evidence of all replicas and of earlier runs, with a verdict on each definition version.
    pub async fn report(&self) -> Result<Report, Error> {
        let shared = &self.shared;
        let roots = shared.tracker.lock().roots();
        shared.drop_imported(&roots).await;
        let own = shared.heartbeat();
        shared.flush().await?;
        let mut replicas = shared.ledger.replicas().await?;
        replicas.insert(shared.run.clone(), own);
        let mut definitions = shared.ledger.reports(&replicas).await?;
        definitions.extend(shared.book.trial_reports());
        let dropped = self.counters().recorded.map(|steps| steps.dropped).filter(|dropped| *dropped > 0);
        let mut notes = shared.catalog.notes();
        notes.extend(dropped.map(|dropped| format!("steps dropped from the recording: {dropped}")));
        Ok(Report {
            at: Some(own.at),
            waiting: replicas.values().map(|replica| replica.waiting).sum(),
            compared_until: replicas.values().map(|replica| replica.compared_until).min(),
            ..Report::new(definitions, notes)
        })
    }

    /// This replica's comparison of a definition version with a trial model.
    pub fn trial_report(&self, definition: &str) -> Option<DefinitionReport> {
        self.shared.book.trial_reports().into_iter().find(|report| *report.id == *definition)
    }

    /// The file that the twins of a definition version run in place of the deployed one.
    pub fn trial_file(&self, definition: &str) -> Option<Bytes> {
        Some(self.shared.catalog.get(definition)?.trial.as_ref()?.xml.clone())
    }

    /// Brings the store up to date with this replica's evidence, as a verdict that is about to be acted on needs.
    pub async fn flush(&self) -> Result<(), Error> {
        self.shared.flush().await
    }

    /// Forgets all evidence about a definition version.
    pub async fn reset(&self, definition: &str) -> Result<(), Error> {
        self.shared.flush().await?;
        self.shared.book.forget(definition);
        self.shared.ledger.reset(definition).await
    }

    pub fn counters(&self) -> Counters {
        let (twins, (waiting, _)) = {
            let tracker = self.shared.tracker.lock();
            (tracker.len(), tracker.backlog())
        };
        let (counts, probe_reads) = (self.shared.book.totals(), self.shared.budget.reads());
        let recorded = self.shared.recorder.as_ref().map(|recorder| recorder.steps());
        let dropped = self.shared.book.dropped();
        Counters { counts, twins: twins as u64, waiting: waiting as u64, probe_reads, dropped, recorded }
    }

    /// Compares what it still can within a few seconds, counts the rest as unverified, and saves the evidence.
    pub async fn shutdown(&self) {
        let Some(Tasks { turns, mut chores }) = self.tasks.lock().take() else { return };
        let shared = &self.shared;
        shared.stop.cancel();
        _ = turns.await;
        chores.shutdown().await;
        let last_words = async {
            shared.flush().await?;
            // Peers read the last bulletin before it is cleared away.
            if shared.peers.eldest().is_some() {
                shared.gossip().await?;
                tokio::time::sleep(2 * peers::PERIOD).await;
            }
            shared.sign_off(&shared.run).await
        };
        if !matches!(tokio::time::timeout(LAST_WORDS, last_words).await, Ok(Ok(()))) {
            tracing::warn!("the shadow's latest evidence could not be stored");
        }
    }
}

/// Microseconds since 1970. It never goes back, whatever happens to the system's clock.
fn now() -> i64 {
    static EPOCH: LazyLock<(i64, Instant)> =
        LazyLock::new(|| (jiff::Timestamp::now().as_microsecond(), Instant::now()));
    EPOCH.0 + EPOCH.1.elapsed().as_micros() as i64
}
