//! How far the latest imports and rollbacks have come, kept in Redis for the console and the metrics.

use std::time::Duration;

use flowshift_runtime::Runtime;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::Error;
use crate::report::{Observer, Report};

/// The hash that has each run's record, as JSON, by its id.
const RUNS: &str = "runs";
const KEPT_RUNS: usize = 20;
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A run that has written nothing for this long was killed.
const LOST_AFTER_MILLIS: i64 = 15_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    pub id: String,
    pub kind: RunKind,
    /// The definition keys, or the instance, that it was given. Empty for `--all`.
    pub scope: Vec<String>,
    pub state: RunState,
    pub started_millis: i64,
    pub updated_millis: i64,
    /// How many trees it had before it when it began, if that is known.
    pub expected: Option<u64>,
    pub moved: u64,
    pub already_moved: u64,
    pub left: u64,
    pub changed_originals: u64,
    pub longest_pause_millis: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunKind {
    Import,
    /// Moves only the instances that clients touch.
    Lazy,
    History,
    Rollback,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RunState {
    Running,
    Finished,
    Interrupted,
    Failed,
    /// It stopped writing its record without saying that it had ended.
    Lost,
}

/// The latest runs, newest first. Dry runs leave no record.
pub async fn runs(runtime: &Runtime) -> Result<Vec<RunRecord>, flowshift_runtime::Error> {
    let stored = runtime.store().get_all(RUNS).await?;
    let mut runs: Vec<RunRecord> = stored.iter().filter_map(|(_, json)| serde_json::from_slice(json).ok()).collect();
    for run in &mut runs {
        if run.state == RunState::Running && runtime.now().millis() - run.updated_millis > LOST_AFTER_MILLIS {
            run.state = RunState::Lost;
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse(run.started_millis));
    Ok(runs)
}

/// Stands between a run and its observer, and keeps the run's record.
pub(crate) struct Recorder<'a> {
    runtime: &'a Runtime,
    observer: &'a dyn Observer,
    record: watch::Sender<RunRecord>,
}

impl<'a> Recorder<'a> {
    pub fn new(
        runtime: &'a Runtime,
        observer: &'a dyn Observer,
        (kind, scope): (RunKind, &[String]),
        expected: Option<u64>,
    ) -> Self {
        let now = runtime.now().millis();
        let record = RunRecord {
            id: runtime.new_id().to_string(),
            kind,
            scope: scope.to_vec(),
            state: RunState::Running,
            started_millis: now,
            updated_millis: now,
            expected,
            moved: 0,
            already_moved: 0,
            left: 0,
            changed_originals: 0,
            longest_pause_millis: 0,
        };
        Self { runtime, observer, record: watch::Sender::new(record) }
    }

    /// Writes the record while `run` goes on, and once more when it has ended.
    pub async fn follow(&self, run: impl Future<Output = Result<Report, Error>>) -> Result<Report, Error> {
        let earlier = runs(self.runtime).await?.into_iter().skip(KEPT_RUNS - 1);
        let ended = earlier.filter(|run| run.state != RunState::Running).map(|run| run.id.into_bytes());
        self.runtime.store().remove(RUNS, &ended.collect::<Vec<_>>()).await?;

        let heartbeat = async {
            loop {
                self.write().await;
                sleep(HEARTBEAT).await;
            }
        };
        let outcome = tokio::select! {
            outcome = run => outcome,
            never = heartbeat => never,
        };
        let state = match outcome.as_ref().inspect(|report| self.count(report)) {
            Ok(report) if report.interrupted => RunState::Interrupted,
            Ok(_) => RunState::Finished,
            Err(_) => RunState::Failed,
        };
        self.record.send_modify(|record| record.state = state);
        self.write().await;
        outcome
    }

    fn count(&self, report: &Report) {
        self.record.send_modify(|record| {
            (record.moved, record.already_moved) = (report.moved, report.already_moved);
            (record.left, record.changed_originals) = (report.left.len() as u64, report.changed_originals.len() as u64);
            record.longest_pause_millis = report.longest_pause_millis as u64;
        });
    }

    /// A record that cannot be written is no reason to stop a move.
    async fn write(&self) {
        let record = RunRecord { updated_millis: self.runtime.now().millis(), ..self.record.borrow().clone() };
        let json = serde_json::to_vec(&record).expect("a record is text and numbers");
        if let Err(error) = self.runtime.store().put(RUNS, &[(record.id.into_bytes(), json)]).await {
            tracing::debug!(%error, "cannot record the run's progress");
        }
    }
}

impl Observer for Recorder<'_> {
    fn progress(&self, report: &Report) {
        self.count(report);
        self.observer.progress(report);
    }

    fn wants_to_stop(&self) -> bool {
        self.observer.wants_to_stop()
    }
}
