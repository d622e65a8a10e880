//! The lines of a recording. `docs/replay.md` describes the format.
//!
//! Every later release must read what this one writes. Fields may be added; anything else needs a new [`VERSION`].

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;

use flowshift_engine::Name;
use flowshift_shadow::{Source, Step};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Line {
    /// The first line of every file.
    Flowshift(Header),
    /// Comes before the first step of the file that needs it.
    Definition(Source),
    Step(Step),
    Gap(Gap),
    /// The last line of a file that was closed in good order.
    End {},
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// When the file was begun, in RFC 3339 and UTC. Files are replayed in this order.
    #[serde(default)]
    pub started: String,
}

/// What the file lacks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Gap {
    /// Steps that could not be written, because the disk was full or too slow.
    pub steps: u64,
    /// By definition, the flows of which no step is in the file.
    pub flows: BTreeMap<Name, u64>,
    /// By definition, the flows that the shadow did not follow.
    pub not_sampled: BTreeMap<Name, u64>,
}

impl Line {
    pub fn header(started: jiff::Timestamp) -> Self {
        Self::Flowshift(Header { format: VERSION, started: format!("{started:.6}") })
    }

    pub fn write_to(&self, out: &mut Vec<u8>) {
        let length = out.len();
        match serde_json::to_writer(&mut *out, self) {
            Ok(()) => out.push(b'\n'),
            // A reader notices a missing step by its number.
            Err(error) => {
                tracing::warn!(%error, "a line is left out of the recording");
                out.truncate(length);
            }
        }
    }
}

impl Gap {
    pub fn merge(&mut self, other: Self) {
        self.steps += other.steps;
        for (ours, theirs) in [(&mut self.flows, other.flows), (&mut self.not_sampled, other.not_sampled)] {
            theirs.into_iter().for_each(|(definition, count)| *ours.entry(definition).or_default() += count);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

impl Compression {
    pub fn for_writing(path: &Path) -> Self {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => Self::Gzip,
            Some("zst" | "zstd") => Self::Zstd,
            _ => Self::None,
        }
    }

    pub fn of(first_bytes: &[u8]) -> Self {
        match first_bytes {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Zstd,
            _ => Self::None,
        }
    }

    /// Each block stands alone, so a file of them can be read up to any that is cut off.
    pub fn block(self, lines: Vec<u8>) -> io::Result<Vec<u8>> {
        match self {
            Self::None => Ok(lines),
            Self::Zstd => zstd::bulk::compress(&lines, 1),
            Self::Gzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(&lines)?;
                encoder.finish()
            }
        }
    }
}
