//! The files to replay, of whatever kind, as one series of definitions and steps.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flowshift_shadow::{Source, Step};

use crate::error::InFile;
use crate::format::{Compression, Gap};
use crate::recording::{self, Unparsed};
use crate::{Error, Models, capture};

/// Enough to tell the kinds of file apart.
const PEEK_BYTES: u64 = 4096;

pub type Content = Box<dyn BufRead + Send>;

pub enum Entry {
    Definition(Source),
    Step(Step),
    /// A step that whoever needs it can parse, on a thread of their own.
    Unparsed(Unparsed),
    Gap(Gap),
    /// Something that the report should say.
    Note(String),
}

/// How far a replay has got, in bytes or in flows.
#[derive(Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    /// What is done, and what there is in all.
    pub fn get(&self) -> (u64, u64) {
        (self.done.load(Ordering::Relaxed), self.total.load(Ordering::Relaxed))
    }

    pub(crate) fn restart(&self, total: u64) {
        self.done.store(0, Ordering::Relaxed);
        self.total.store(total, Ordering::Relaxed);
    }

    pub(crate) fn advance(&self, by: u64) {
        self.done.fetch_add(by, Ordering::Relaxed);
    }
}

pub struct Inputs {
    recordings: Vec<PathBuf>,
    captures: Vec<(PathBuf, capture::Kind)>,
    bytes: u64,
    progress: Arc<Progress>,
}

impl Inputs {
    /// Finds out what each file is. Recordings are put in the order in which they were made.
    pub fn open(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut recordings, mut captures) = (Vec::new(), Vec::new());
        let (mut bytes, mut seen) = (0, Vec::new());
        for path in paths {
            let (real, metadata) = (path.canonicalize().in_file(path)?, path.metadata().in_file(path)?);
            if !metadata.is_file() {
                return Err(Error::file(path, "it is not a file"));
            }
            // A file that is named twice would count twice.
            if seen.contains(&real) {
                continue;
            }
            seen.push(real);
            bytes += metadata.len();
            let start = peek(path)?;
            match capture::Kind::of(&start) {
                _ if recording::is_recording(&start) => recordings.push((recording::started(path)?, path.clone())),
                Some(kind) => captures.push((path.clone(), kind)),
                None if start.is_empty() => return Err(Error::file(path, "it is empty")),
                None => {
                    return Err(Error::line(
                        path,
                        1,
                        "this is not how a flowshift recording, a HAR file or a GoReplay file begins",
                    ));
                }
            }
        }
        recordings.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self {
            recordings: recordings.into_iter().map(|(_, path)| path).collect(),
            captures,
            bytes,
            progress: Arc::default(),
        })
    }

    pub fn progress(&self) -> Arc<Progress> {
        self.progress.clone()
    }

    /// Hands over the entries in order, until `take` fails.
    pub(crate) fn read(&self, models: &Models, take: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
        self.progress.restart(self.bytes);
        if let Some((path, _)) = self.captures.first().filter(|_| models.is_empty()) {
            return Err(Error::file(path, "a capture holds no models: name their files with --definitions PATH"));
        }
        for path in &self.recordings {
            recording::read(path, content(path, self.progress.clone())?, take)?;
        }
        let mut traffic = capture::Traffic::default();
        for (path, kind) in &self.captures {
            traffic.read(path, *kind, content(path, self.progress.clone())?)?;
        }
        if self.captures.is_empty() { Ok(()) } else { traffic.assemble(models, &self.progress, take) }
    }
}

/// How a file begins, once it is unpacked and its leading blanks are skipped.
pub(crate) fn peek(path: &Path) -> Result<Vec<u8>, Error> {
    let mut start = Vec::new();
    match content(path, Arc::default())?.take(PEEK_BYTES).read_to_end(&mut start) {
        Err(error) if start.is_empty() => Err(Error::file(path, error)),
        _ => Ok(start.trim_ascii_start().to_vec()),
    }
}

/// A file's content, unpacked, and in UTF-8 if a byte-order mark names another encoding.
pub(crate) fn content(path: &Path, progress: Arc<Progress>) -> Result<Content, Error> {
    let mut file = BufReader::with_capacity(1 << 16, Counted { file: File::open(path).in_file(path)?, progress });
    let unpacked: Box<dyn Read + Send> = match Compression::of(file.fill_buf().in_file(path)?) {
        Compression::None => Box::new(file),
        Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(file).in_file(path)?),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
    Ok(Box::new(BufReader::with_capacity(1 << 16, text)))
}

struct Counted {
    file: File,
    progress: Arc<Progress>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}
