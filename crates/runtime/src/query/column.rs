//! Rows as SQL would see them: named columns of plain values. Filters, sorts and answers all read rows this way.

/// A column of some kind of row. A kind that lacks the column holds null in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Id,
    Name,
    Description,
    Category,
    Tenant,
    Suspended,
    /// An activity's type, a subscription's event type, a job's handler type, a variable's or a group's type.
    Type,
    /// A task's or an execution's parent, or the instance that called an instance.
    Parent,
    Instance,
    Execution,
    Task,
    Activity,
    /// The id in the model of the element that the row stands at.
    Element,
    ElementName,

    Created,
    Ended,
    Duration,
    DeleteReason,
    Due,

    BusinessKey,
    BusinessStatus,
    StartUser,
    StartElement,
    EndElement,
    InstanceEnded,
    SuperExecution,
    CalledInstance,

    Assignee,
    Owner,
    Delegation,
    Priority,
    Claimed,
    WorkTime,
    FormKey,
    CompletedBy,

    /// A variable is local to a task, or to an execution below its instance.
    Local,
    Revision,
    DetailType,
    PropertyId,
    PropertyValue,

    /// `timer`, `message` or `externalWorker`.
    JobType,
    Correlation,
    Retries,
    Failure,
    LockOwner,
    LockedUntil,
    Configuration,

    Definition,
    DefinitionKey,
    DefinitionName,
    DefinitionDescription,
    DefinitionCategory,
    DefinitionVersion,
    Deployment,
    ParentDeployment,
    Resource,
    Diagram,
    HasDiagram,
    HasStartForm,

    FirstName,
    LastName,
    Email,

    /// Belongs to case management or to Flowable 5, so native rows always hold null in it.
    Foreign,
}
