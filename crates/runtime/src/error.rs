use crate::store::StoreError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The transition failed, as it would have on Flowable.
    #[error(transparent)]
    Engine(#[from] flowshift_engine::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Nothing was done.
    #[error("the archive cannot be used: {0}")]
    Archive(String),
    #[error("the archive did not confirm a write, which may or may not have been stored: {0}")]
    ArchiveUnconfirmed(String),
    /// Nothing was done.
    #[error("the instance is busy with another request, and did not come free in time")]
    Busy,
    /// Nothing was done.
    #[error("the instance is not owned by the native engine")]
    NotOwned,
    #[error("outside calls were made, but their result could not be stored: {0}")]
    CalledInVain(String),
}

impl Error {
    /// Whether the runtime, not the request, is at fault, and neither stored nor called anything.
    pub fn left_no_trace(&self) -> bool {
        matches!(
            self,
            Self::Store(StoreError::Unavailable(_) | StoreError::Unusable(_))
                | Self::Archive(_)
                | Self::Busy
                | Self::NotOwned
        )
    }
}

/// The innermost cause, since the outer errors of HTTP clients say only what was being done.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
