//! The recorder. Steps queue for a thread of its own, so a slow or full disk costs steps and never time.

mod file;
mod losses;
mod mask;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use flowshift_engine::Name;
use flowshift_shadow::{Exchange, Model, RecordedSteps, Recorder, Step, Tapped};
use parking_lot::Mutex;

pub(crate) use self::file::private_file;

use self::file::RotatingFile;
use self::losses::{Losses, Position};
use self::mask::Mask;
use crate::Error;
use crate::format::{Gap, Line};

const MAX_QUEUED_BYTES: usize = 64 << 20;
/// About the memory of an empty step, and of a visit. A task takes three times as much.
const STEP_BYTES: usize = 1024;
const ROW_BYTES: usize = 200;
/// A block is written when it is this large or this old. A crash loses at most one.
const BLOCK_BYTES: usize = 1 << 20;
const BLOCK_AGE: Duration = Duration::from_millis(200);

pub struct RecordSettings {
    /// A name that ends in `.zst` or `.gz` gives a compressed file.
    pub path: PathBuf,
    /// Past this size the file is renamed, and a new one begun.
    pub rotate_bytes: u64,
    /// The names of variables whose values are not written. A name may end in `*`.
    pub masked: Vec<String>,
}

pub struct Recording {
    queue: Sender<Message>,
    shared: Arc<Shared>,
    writer: Mutex<Option<JoinHandle<()>>>,
}

enum Message {
    Step(Box<Step>, Vec<Arc<Model>>),
    Close,
}

#[derive(Default)]
struct Shared {
    queued_bytes: AtomicUsize,
    /// What was dropped and is not marked in the file yet.
    losses: Mutex<Losses>,
    written: AtomicU64,
    dropped: AtomicU64,
}

impl Recording {
    /// Fails at once if the file cannot be written.
    pub fn begin(settings: RecordSettings) -> Result<Self, Error> {
        let (shared, (queue, messages)) = (Arc::new(Shared::default()), channel());
        let writer = Writer {
            mask: Mask::new(settings.masked)?,
            file: RotatingFile::create(settings.path, settings.rotate_bytes)?,
            shared: shared.clone(),
            lines: Vec::new(),
            contents: Vec::new(),
            defined: HashSet::new(),
            is_failing: false,
        };
        let writer = thread::Builder::new().name("recorder".to_owned()).spawn(move || writer.run(&messages));
        let writer = writer.map_err(|error| Error::Other(format!("cannot start the recorder: {error}")))?;
        Ok(Self { queue, shared, writer: Mutex::new(Some(writer)) })
    }

    /// Blocks until all that was queued is on disk.
    pub fn close(&self) {
        _ = self.queue.send(Message::Close);
        let writer = self.writer.lock().take();
        _ = writer.map(JoinHandle::join);
    }
}

impl Recorder for Recording {
    fn record(&self, step: Step, models: Vec<Arc<Model>>) {
        if self.shared.queued_bytes.load(Ordering::Relaxed) > MAX_QUEUED_BYTES {
            self.shared.dropped.fetch_add(1, Ordering::Relaxed);
            return self.shared.losses.lock().lose((&step).into());
        }
        self.shared.queued_bytes.fetch_add(weight(&step), Ordering::Relaxed);
        _ = self.queue.send(Message::Step(Box::new(step), models));
    }

    fn skip(&self, definition: &Name) {
        *self.shared.losses.lock().gap.not_sampled.entry(definition.clone()).or_default() += 1;
    }

    fn steps(&self) -> RecordedSteps {
        let Shared { written, dropped, .. } = &*self.shared;
        RecordedSteps { written: written.load(Ordering::Relaxed), dropped: dropped.load(Ordering::Relaxed) }
    }
}

/// About the memory that a step takes.
fn weight(step: &Step) -> usize {
    let rows = step.state.iter().flat_map(|state| &state.instances).map(|it| it.visits().len() + 3 * it.tasks.len());
    let traffic = step.exchanges.iter().map(Exchange::weight).chain(step.calls.iter().map(Tapped::weight));
    STEP_BYTES + ROW_BYTES * rows.sum::<usize>() + traffic.sum::<usize>()
}

struct Writer {
    file: RotatingFile,
    mask: Mask,
    shared: Arc<Shared>,
    /// The block that is being filled, and what would be lost with it.
    lines: Vec<u8>,
    contents: Vec<Position>,
    /// The definitions that the file has.
    defined: HashSet<Name>,
    is_failing: bool,
}

impl Writer {
    fn run(mut self, messages: &Receiver<Message>) {
        let mut deadline = Instant::now() + BLOCK_AGE;
        loop {
            match messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Message::Step(step, models)) => self.add(*step, &models),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Message::Close) | Err(RecvTimeoutError::Disconnected) => break,
            }
            if self.lines.len() >= BLOCK_BYTES || Instant::now() >= deadline {
                self.write_block();
                deadline = Instant::now() + BLOCK_AGE;
            }
        }
        self.write_block();
        if let Err(error) = self.file.close() {
            tracing::warn!(%error, "the recording could not be closed");
        }
    }

    fn add(&mut self, mut step: Step, models: &[Arc<Model>]) {
        self.shared.queued_bytes.fetch_sub(weight(&step), Ordering::Relaxed);
        if self.lines.is_empty() && self.file.is_full() {
            match self.file.rotate() {
                Ok(()) => self.defined.clear(),
                Err(error) => self.complain(&error),
            }
        }
        for model in models.iter().filter(|model| self.defined.insert(model.source.id.clone())) {
            Line::Definition(model.without_credentials()).write_to(&mut self.lines);
        }
        self.mask.apply(&mut step, models);
        self.contents.push((&step).into());
        Line::Step(step).write_to(&mut self.lines);
    }

    fn write_block(&mut self) {
        let (mut lines, contents) = (std::mem::take(&mut self.lines), std::mem::take(&mut self.contents));
        let gap = std::mem::take(&mut self.shared.losses.lock().gap);
        if gap != Gap::default() {
            Line::Gap(gap.clone()).write_to(&mut lines);
        }
        if lines.is_empty() {
            return;
        }
        let steps = contents.len() as u64;
        match self.file.append(lines) {
            Err(error) => {
                self.complain(&error);
                self.defined.clear();
                let mut losses = self.shared.losses.lock();
                losses.gap.merge(gap);
                contents.into_iter().for_each(|step| losses.lose(step));
                self.shared.dropped.fetch_add(steps, Ordering::Relaxed);
            }
            Ok(()) => {
                let mut losses = self.shared.losses.lock();
                contents.iter().for_each(|step| losses.keep(step));
                self.shared.written.fetch_add(steps, Ordering::Relaxed);
                self.is_failing &= steps == 0;
            }
        }
    }

    fn complain(&mut self, error: &Error) {
        if !std::mem::replace(&mut self.is_failing, true) {
            tracing::warn!(%error, "the recording cannot be written; steps are dropped until it can");
        }
    }
}
