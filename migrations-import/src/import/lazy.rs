//! Moves an instance when a request first names it, and leaves the idle ones alone.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use flowshift_runtime::Owner;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

use super::{Run, Settings};
use crate::note::Note;
use crate::report::{Observer, Report};
use crate::runs::{Recorder, RunKind};
use crate::source::rows::{ExecutionHead, JobHead, TaskHead};
use crate::source::{Root, Source, Table};
use crate::{Engines, Error};

/// The longest that a request waits for its turn. Then Flowable answers it, unless the move has begun.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_WAITING: usize = 256;
/// For how long a verdict on an id or a definition stands.
const MEMORY: Duration = Duration::from_secs(60);
const MOST_REMEMBERED: usize = 100_000;

/// An id that a request names. The request goes on when the sender is dropped.
type Touch = (String, oneshot::Sender<()>);

/// The gateway's end of a lazy import.
pub struct Toucher {
    sender: mpsc::Sender<Touch>,
    shared: Arc<Shared>,
}

/// The importer's end.
pub struct Touches {
    receiver: mpsc::Receiver<Touch>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    is_listening: AtomicBool,
    /// The ids that need no second look for now.
    settled: Mutex<HashSet<String>>,
}

impl Shared {
    fn settled(&self) -> MutexGuard<'_, HashSet<String>> {
        self.settled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Toucher {
    pub fn new() -> (Self, Touches) {
        let ((sender, receiver), shared) = (mpsc::channel(MOST_WAITING), Arc::<Shared>::default());
        (Self { sender, shared: shared.clone() }, Touches { receiver, shared })
    }

    /// Whether [`Toucher::touch`] might move anything.
    pub fn wants(&self, id: &str) -> bool {
        self.shared.is_listening.load(Relaxed) && !self.shared.settled().contains(id)
    }

    /// Returns when the tree behind one of Flowable's ids has moved, or will not now.
    pub async fn touch(&self, id: &str) {
        let (done, waiting) = oneshot::channel();
        if self.sender.try_send((id.to_owned(), done)).is_ok() {
            _ = timeout(LONGEST_WAIT, waiting).await;
        }
    }
}

/// Runs until the gateway's end is dropped. The observer first hears of it when all checks have passed.
pub async fn import_touched(
    engines: Engines<'_>,
    source: &Source,
    settings: &Settings,
    observer: &dyn Observer,
    touches: &mut Touches,
) -> Result<Report, Error> {
    let recorder = Recorder::new(engines.runtime, observer, (RunKind::Lazy, settings.scope.keys()), None);
    let mut run = Run::begin(engines, source, settings, &recorder).await?;
    engines.runtime.begin_imports().await?;
    touches.shared.is_listening.store(true, Relaxed);
    observer.progress(&run.report);
    let outcome = recorder.follow(async { run.follow(touches).await.map(|()| run.report) }).await;
    touches.shared.is_listening.store(false, Relaxed);
    outcome
}

impl Run<'_> {
    async fn follow(&mut self, touches: &mut Touches) -> Result<(), Error> {
        let (mut since, mut batch) = (Instant::now(), Vec::new());
        while touches.receiver.recv_many(&mut batch, self.pace.batch_size()).await > 0 {
            if since.elapsed() > MEMORY || touches.shared.settled().len() > MOST_REMEMBERED {
                touches.shared.settled().clear();
                self.report.left.clear();
                self.report.warnings.clear();
                self.gate.read_definitions(self.source).await?;
                since = Instant::now();
            }
            let (ids, _waiting): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            if self.take_touched(&ids).await? {
                touches.shared.settled().extend(ids);
            }
        }
        Ok(())
    }

    /// `false` if a tree was put off, and should be tried again when it is next touched.
    async fn take_touched(&mut self, ids: &[String]) -> Result<bool, Error> {
        let mut roots = Vec::new();
        for head in self.roots_of(ids).await? {
            let definition = head.definition.unwrap_or_default();
            if !self.gate.knows(&definition) {
                self.gate.read_definitions(self.source).await?;
            }
            if self.gate.selects(&definition) && !self.has_moved_before(&head.id).await? {
                roots.push(Root::Instance(head.id));
            }
        }
        let (left, warnings) = (self.report.left.len(), self.report.warnings.len());
        self.take(&roots, false).await?;
        for finding in &self.report.left[left..] {
            tracing::info!(instance = finding.id, reason = finding.reason, "a touched instance stays on Flowable");
        }
        for finding in &self.report.warnings[warnings..] {
            tracing::warn!(instance = finding.id, reason = finding.reason, "a touched instance has moved");
        }
        Ok(std::mem::take(&mut self.put_off).is_empty())
    }

    /// What a rollback has given back stays on Flowable.
    async fn has_moved_before(&self, root: &str) -> Result<bool, Error> {
        let runtime = self.engines.runtime;
        let Some(tree) = runtime.locate(root).await? else { return Ok(false) };
        let tree = runtime.read(tree).await?;
        Ok(matches!(tree.owner, Owner::Returned { .. }) || Note::of(&tree)?.imported_at > 0)
    }

    /// The running roots behind ids of instances, executions, tasks and jobs.
    async fn roots_of(&self, ids: &[String]) -> Result<Vec<ExecutionHead>, Error> {
        let mut executions: Vec<ExecutionHead> = self.source.by_ids(Table::Executions, ids).await?;
        let mut instances = Vec::new();
        if executions.len() < ids.len() {
            let tasks: Vec<TaskHead> = self.source.by_ids(Table::Tasks, ids).await?;
            instances.extend(tasks.into_iter().filter_map(|task| task.instance));
        }
        for table in [Table::TimerJobs, Table::DeadLetterJobs, Table::SuspendedJobs] {
            if executions.len() + instances.len() < ids.len() {
                let jobs: Vec<JobHead> = self.source.by_ids(table, ids).await?;
                instances.extend(jobs.into_iter().filter_map(|job| job.instance));
            }
        }
        executions.extend(self.source.by_ids(Table::Executions, &instances).await?);
        let roots: Vec<_> = executions.into_iter().filter_map(|execution| execution.root).collect();
        Ok(self.source.by_ids(Table::Executions, &roots).await?)
    }
}
