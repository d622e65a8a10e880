//! The file of a recording. It only ever holds whole blocks, and an earlier recording is never written over.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::error::InFile;
use crate::format::{Compression, Line};
use crate::input::peek;
use crate::recording::is_recording;

pub struct RotatingFile {
    path: PathBuf,
    file: File,
    length: u64,
    rotate_bytes: u64,
}

/// Options for a file that only its owner can read.
pub fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.append(true);
    options
}

impl RotatingFile {
    pub fn create(path: PathBuf, rotate_bytes: u64) -> Result<Self, Error> {
        match path.metadata() {
            Ok(found) if !found.is_file() => return Err(Error::file(&path, "it is not a regular file")),
            Ok(found) if found.len() == 0 => fs::remove_file(&path).in_file(&path)?,
            Ok(_) if !peek(&path).is_ok_and(|start| is_recording(&start)) => {
                return Err(Error::file(&path, "it exists, and is not a recording; choose another name"));
            }
            Ok(_) if matches!(File::open(&path).in_file(&path)?.try_lock(), Err(TryLockError::WouldBlock)) => {
                return Err(Error::file(&path, "another gateway is recording to it; give each its own file"));
            }
            Ok(_) => set_aside(&path)?,
            Err(_) => {}
        }
        Self::begin(path, rotate_bytes)
    }

    fn begin(path: PathBuf, rotate_bytes: u64) -> Result<Self, Error> {
        let file = private_file().create_new(true).open(&path).in_file(&path)?;
        // Not every file system has locks, and the recording does not depend on one.
        _ = file.try_lock();
        let mut begun = Self { path, file, length: 0, rotate_bytes };
        begun.append_line(&Line::header(jiff::Timestamp::now())).inspect_err(|_| _ = fs::remove_file(&begun.path))?;
        Ok(begun)
    }

    pub fn is_full(&self) -> bool {
        self.length >= self.rotate_bytes
    }

    /// If it fails, writing goes on in the old file.
    pub fn rotate(&mut self) -> Result<(), Error> {
        if self.path.exists() {
            set_aside(&self.path)?;
        }
        let next = Self::begin(self.path.clone(), self.rotate_bytes)?;
        std::mem::replace(self, next).close()
    }

    /// Writes all of the lines or none.
    pub fn append(&mut self, lines: Vec<u8>) -> Result<(), Error> {
        let block = Compression::for_writing(&self.path).block(lines).in_file(&self.path)?;
        self.file.write_all(&block).inspect_err(|_| _ = self.file.set_len(self.length)).in_file(&self.path)?;
        self.length += block.len() as u64;
        Ok(())
    }

    pub fn close(&mut self) -> Result<(), Error> {
        self.append_line(&Line::End {})?;
        self.file.sync_all().in_file(&self.path)
    }

    fn append_line(&mut self, line: &Line) -> Result<(), Error> {
        let mut lines = Vec::new();
        line.write_to(&mut lines);
        self.append(lines)
    }
}

/// Renames `traffic.jsonl` to the first free one of `traffic.0001.jsonl`, `traffic.0002.jsonl` and so on.
fn set_aside(path: &Path) -> Result<(), Error> {
    let (stem, name) = (
        path.file_prefix().unwrap_or_default().to_string_lossy(),
        path.file_name().unwrap_or_default().to_string_lossy(),
    );
    let numbered = |number: u32| path.with_file_name(format!("{stem}.{number:04}{}", &name[stem.len()..]));
    let free = (1..u32::MAX).map(numbered).find(|candidate| !candidate.exists());
    fs::rename(path, free.ok_or_else(|| Error::file(path, "no numbered name is free"))?).in_file(path)
}
