//! Why a transition failed. The variants follow Flowable's exception classes, which decide the HTTP status.

use crate::Name;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// `FlowableIllegalArgumentException` and `FlowableIllegalStateException`.
    #[error("{0}")]
    IllegalArgument(String),
    /// `FlowableForbiddenException`.
    #[error("{0}")]
    Forbidden(String),
    /// `FlowableObjectNotFoundException`.
    #[error("{0}")]
    NotFound(String),
    /// `FlowableConflictException`.
    #[error("{0}")]
    Conflict(String),
    /// `FlowableTaskAlreadyClaimedException`.
    #[error("Task '{task}' is already claimed by someone else.")]
    AlreadyClaimed { task: String },
    /// `BpmnError`: an error event may catch it.
    #[error(
        "No catching boundary event found for error with errorCode '{code}', neither in same process nor in parent process"
    )]
    Bpmn { code: Name },
    /// Any other exception.
    #[error("{0}")]
    Failed(String),
    /// Flowable could do this, and the engine cannot do it faithfully.
    #[error("{0}")]
    Unsupported(String),
    /// The caller has to do something and apply the command again. Nothing in a model may catch this.
    #[error(transparent)]
    Needs(#[from] Need),
}

/// What a pure transition cannot get for itself.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Need {
    #[error("the definition {0} is not loaded")]
    Definition(Name),
    #[error("the transition calls outside, which needs a lease")]
    Outside,
    #[error("the transition's scripts run long, which needs a thread that may block")]
    Thread,
}
