//! `flowable:eventListener`: the user's Java, told of what happens anywhere in a process.

use super::JavaHandler;

#[derive(Debug)]
pub struct EventListener {
    pub events: Vec<EngineEvent>,
    /// `entityType`: hears only of this kind of row.
    pub entity: Option<EntityKind>,
    pub handler: JavaHandler,
}

/// The values of `FlowableEngineEventType` that the engine reports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EngineEvent {
    EntityCreated,
    EntityDeleted,
    JobExecutionFailure,
    ProcessCancelled,
    ProcessStarted,
    TaskAssigned,
    TaskCompleted,
    TaskCreated,
}

impl EngineEvent {
    pub const ALL: [Self; 8] = [
        Self::EntityCreated,
        Self::EntityDeleted,
        Self::JobExecutionFailure,
        Self::ProcessCancelled,
        Self::ProcessStarted,
        Self::TaskAssigned,
        Self::TaskCompleted,
        Self::TaskCreated,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::EntityCreated => "ENTITY_CREATED",
            Self::EntityDeleted => "ENTITY_DELETED",
            Self::JobExecutionFailure => "JOB_EXECUTION_FAILURE",
            Self::ProcessCancelled => "PROCESS_CANCELLED",
            Self::ProcessStarted => "PROCESS_STARTED",
            Self::TaskAssigned => "TASK_ASSIGNED",
            Self::TaskCompleted => "TASK_COMPLETED",
            Self::TaskCreated => "TASK_CREATED",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntityKind {
    Attachment,
    Comment,
    Execution,
    Job,
    Task,
}
