//! Scratch folders.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::process::Watchdog;

/// A temporary folder, removed when dropped or when this process dies.
pub struct Scratch {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new(purpose: &str) -> Self {
        let folder = TempDir::with_prefix(format!("flowshift-{purpose}-")).expect("cannot create a scratch folder");
        // The pause lets the folder's server stop writing to it.
        let watchdog = Watchdog::arm(r#"sleep 2; rm -rf -- "$0""#, folder.path().as_os_str());
        Self { folder, _watchdog: watchdog }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// The path of a file in this folder, as text for a command line.
    pub fn file(&self, name: &str) -> String {
        self.join(name).display().to_string()
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.join(name), content).unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
        self.file(name)
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }
}
