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
    /// The element, if the execution is active.
    ActiveElement,

    Created,
    Ended,
    Duration,
    DeleteReason,
    Due,

    BusinessKey,
    /// The business key, on the root execution only.
    OwnBusinessKey,
    BusinessStatus,
    /// `running`, `completed` or `cancelled`.
    State,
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
    Retries,
    Correlation,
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
    /// No later version has the same key and tenant.
    Latest,
    HasDiagram,
    HasStartForm,

    FirstName,
    LastName,
    Email,
    /// A user's groups or a group's users. It holds many values, and a test passes if one of them does.
    Member,

    /// Belongs to case management or to Flowable 5, so native rows always hold null in it.
    Foreign,
}
