use std::io;
use std::path::{Path, PathBuf};

use flowshift_flowable::UpstreamError;
use flowshift_shadow::ModelError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}, line {line}: {cause}", .path.display())]
    Line { path: PathBuf, line: u64, cause: String },
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub(crate) fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }

    pub(crate) fn line(path: &Path, line: u64, cause: impl ToString) -> Self {
        Self::Line { path: path.to_owned(), line, cause: cause.to_string() }
    }

    /// For JSON that began on `line`.
    pub(crate) fn json(path: &Path, line: u64, error: &serde_json::Error) -> Self {
        let text = error.to_string();
        let cause = text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause);
        Self::line(path, line + (error.line() as u64).saturating_sub(1), format!("{cause} (column {})", error.column()))
    }
}

/// Names the file in an I/O error.
pub(crate) trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, Error>;
}

impl<T> InFile<T> for io::Result<T> {
    fn in_file(self, path: &Path) -> Result<T, Error> {
        self.map_err(|error| Error::file(path, error))
    }
}
