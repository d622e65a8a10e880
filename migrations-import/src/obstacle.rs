//! Why a call tree stays where it is.

use flowshift_engine::{Name, java};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error("its definition cannot run natively: {0}")]
    Blocked(String),
    #[error("its definition is not ready, and --force was not given: {0}")]
    NotReady(String),
    #[error("it was called by the instance {0}, and moves only with it")]
    Called(String),
    #[error("it belongs to a {0} scope, which only Flowable runs")]
    Foreign(Name),
    #[error("the variable '{name}' cannot be carried exactly: {problem}")]
    Variable { name: String, problem: ValueProblem },
    #[error("it has {0}, which the native engine does not run")]
    Unsupported(String),
    #[error("its rows are not as Flowable writes them: {0}")]
    Damaged(String),
    #[error("it differs from what Flowable's REST API shows: {0}")]
    Unverified(String),
    #[error("its rows would not read back from Redis as they are")]
    Unstorable,
    #[error("its job {0} is locked by an executor or a worker")]
    Locked(String),
    #[error("its job {0} is about to run")]
    Due(String),
    #[error("it kept changing while it was being moved")]
    Busy,
    #[error("Flowable did not suspend it: {0}")]
    Unfenced(String),
    #[error("it was started while the import ran; send its definition's starts to the native engine first")]
    Late,
    #[error("it has {0}, which Flowable cannot be given through REST")]
    Unrestorable(String),
    #[error("it did not come out on Flowable as it is here: {0}")]
    Misland(String),
}

impl Obstacle {
    /// Whether it is worth trying again in the same run.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Locked(_) | Self::Due(_) | Self::Busy | Self::Unfenced(_))
    }
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ValueProblem {
    #[error("its type {0} has no native counterpart")]
    Type(String),
    #[error("its stored form is not a {0}")]
    Unreadable(&'static str),
    #[error(transparent)]
    Stream(#[from] java::Error),
}
