//! The source rows, saved before anything is suspended: JSON lines under zstd, a header and then one tree a line.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::Error;
use crate::source::TreeRows;

const FORMAT_VERSION: u32 = 2;
const COMPRESSION_LEVEL: i32 = 1;

pub struct Backup {
    path: PathBuf,
    header: serde_json::Value,
    /// Opened on first use, so that a run with nothing to move leaves no file.
    file: Option<File>,
}

impl Backup {
    pub fn new(path: &Path, schema_version: &str, zone: &str) -> Self {
        let header = serde_json::json!({
            "format": "flowshift-backup",
            "version": FORMAT_VERSION,
            "schemaVersion": schema_version,
            "timezone": zone,
        });
        Self { path: path.to_owned(), header, file: None }
    }

    pub fn written(&self) -> Option<&Path> {
        self.file.as_ref().map(|_| self.path.as_path())
    }

    /// Makes the file, so that a path that cannot be written stops the run before anything is held.
    pub fn open(&mut self) -> Result<(), Error> {
        self.save([].into_iter())
    }

    /// Returns once the rows are on disk. Each call adds a whole frame, so a killed run leaves the earlier ones readable.
    pub fn save<'t>(&mut self, trees: impl Iterator<Item = &'t TreeRows>) -> Result<(), Error> {
        self.try_save(trees).map_err(|cause| Error::Backup { path: self.path.clone(), cause })
    }

    fn try_save<'t>(&mut self, trees: impl Iterator<Item = &'t TreeRows>) -> io::Result<()> {
        let mut lines = Vec::new();
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                line(&mut lines, &self.header)?;
                self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                // It holds the users' data, and an earlier backup is never overwritten.
                self.file.insert(OpenOptions::new().write(true).create_new(true).mode(0o600).open(&self.path)?)
            }
        };
        for tree in trees {
            line(&mut lines, tree)?;
        }
        if lines.is_empty() {
            return Ok(());
        }
        file.write_all(&zstd::bulk::compress(&lines, COMPRESSION_LEVEL)?)?;
        file.sync_data()
    }
}

fn line(out: &mut Vec<u8>, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
