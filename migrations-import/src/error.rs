use std::io;
use std::path::PathBuf;

use flowshift_flowable::UpstreamError;
use flowshift_runtime::store::StoreError;

use crate::{Obstacle, source};

/// What stops a whole run. What concerns one instance is an [`Obstacle`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Source(#[from] source::Error),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error(transparent)]
    Runtime(#[from] flowshift_runtime::Error),
    #[error(transparent)]
    Zone(#[from] crate::zone::WrongZone),
    #[error("--from and --upstream are not the same Flowable: its REST API knows none of the rows that were sampled")]
    OtherFlowable,
    #[error("no process definition has the key '{0}'")]
    UnknownKey(String),
    #[error("the native engine has no instance with the id {0}")]
    UnknownInstance(String),
    #[error("cannot write the backup {}: {cause}", path.display())]
    Backup { path: PathBuf, cause: io::Error },
    #[error(
        "Redis has used {0:.0}% of its memory, and the rest is kept for running instances; give it more and run again"
    )]
    StoreFull(f64),
    #[error(
        "Redis gave back other bytes for {0} than were written; return it with `flowshift rollback --instance {0}`"
    )]
    ReadBack(String),
}

impl Error {
    /// Whether a server is down or full, where any other error means that a setting is wrong.
    pub fn is_outage(&self) -> bool {
        matches!(
            self,
            Self::Source(source::Error::Connect(sqlx::Error::Io(_)) | source::Error::Begin(_))
                | Self::Upstream(UpstreamError::Unreachable { .. } | UpstreamError::Crowded)
                | Self::Runtime(_)
                | Self::StoreFull(_)
        )
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Runtime(error.into())
    }
}

/// Why a step ended for one tree.
pub(crate) enum Stop {
    Tree(Obstacle),
    Run(Error),
}

impl From<Obstacle> for Stop {
    fn from(obstacle: Obstacle) -> Self {
        Self::Tree(obstacle)
    }
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Run(error.into())
    }
}
