//! The fields of each list's rows, in the order of Flowable's `*Response` classes.

use flowshift_engine::Dialect;
use flowshift_runtime::query::Column::{self, *};
use flowshift_runtime::query::List;

type Shape = &'static [Field];

pub struct Field {
    pub name: &'static str,
    pub content: Content,
    pub since: Dialect,
}

#[derive(Clone, Copy)]
pub enum Content {
    Value(Column),
    /// A value whose field is left out when it is null.
    UnlessNull(Column),
    /// The URL of the row of another list whose id is in the column.
    Url(List, Column),
    /// The URL of a row of the same list.
    SiblingUrl(Column),
    /// The URL of the row's instance: its historic one if the list is historic.
    InstanceUrl,
    /// The URL of a file in the row's deployment.
    FileUrl(Column),
    /// When a job was made.
    JobCreated,
    /// The variables that the request asked to include.
    Variables,
    /// The variable that the row is.
    Variable,
}

pub fn of(list: List) -> Shape {
    match list {
        List::Tasks => TASK,
        List::Instances => INSTANCE,
        List::Executions => EXECUTION,
        List::Activities | List::HistoricActivities => ACTIVITY,
        List::Variables | List::HistoricVariables => VARIABLE,
        List::Subscriptions => SUBSCRIPTION,
        List::HistoricInstances => HISTORIC_INSTANCE,
        List::HistoricTasks => HISTORIC_TASK,
        List::Details => DETAIL,
        List::Jobs | List::TimerJobs | List::DeadLetterJobs | List::SuspendedJobs => JOB,
        List::ExternalJobs => EXTERNAL_JOB,
        List::Deployments => DEPLOYMENT,
        List::Definitions => DEFINITION,
        List::Users => USER,
        List::Groups => GROUP,
    }
}

/// What the URL of a row has between the base and the row's id (`RestUrls`).
pub fn path(list: List) -> &'static str {
    match list {
        List::Tasks => "/runtime/tasks/",
        List::Instances => "/runtime/process-instances/",
        List::Executions => "/runtime/executions/",
        List::Activities => "/runtime/activity-instances/",
        List::Variables => "/runtime/variable-instances/",
        List::Subscriptions => "/runtime/event-subscriptions/",
        List::HistoricInstances => "/history/historic-process-instances/",
        List::HistoricTasks => "/history/historic-task-instances/",
        List::HistoricActivities => "/history/historic-activity-instances/",
        List::HistoricVariables => "/history/historic-variable-instances/",
        List::Details => "/history/historic-detail/",
        List::Jobs => "/management/jobs/",
        List::TimerJobs => "/management/timer-jobs/",
        List::DeadLetterJobs => "/management/deadletter-jobs/",
        List::SuspendedJobs => "/management/suspended-jobs/",
        List::ExternalJobs => "/jobs/",
        List::Deployments => "/repository/deployments/",
        List::Definitions => "/repository/process-definitions/",
        List::Users => "/identity/users/",
        List::Groups => "/identity/groups/",
    }
}

impl Field {
    const fn since(self, since: Dialect) -> Self {
        Self { since, ..self }
    }
}

const fn field(name: &'static str, content: Content) -> Field {
    Field { name, content, since: Dialect::V6 }
}

const fn value(name: &'static str, column: Column) -> Field {
    field(name, Content::Value(column))
}

const fn url(name: &'static str, list: List, column: Column) -> Field {
    field(name, Content::Url(list, column))
}

const TASK: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("owner", Owner),
    value("assignee", Assignee),
    value("delegationState", Delegation),
    value("name", Name),
    value("description", Description),
    value("createTime", Created),
    value("dueDate", Due),
    value("priority", Priority),
    value("suspended", Suspended),
    value("claimTime", Claimed),
    value("taskDefinitionKey", Element),
    value("scopeDefinitionId", Foreign),
    value("scopeId", Foreign),
    value("subScopeId", Foreign),
    value("scopeType", Foreign),
    value("propagatedStageInstanceId", Foreign),
    value("tenantId", Tenant),
    value("category", Category),
    value("formKey", FormKey),
    value("parentTaskId", Parent),
    field("parentTaskUrl", Content::SiblingUrl(Parent)),
    value("executionId", Execution),
    url("executionUrl", List::Executions, Execution),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::Instances, Instance),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    field("variables", Content::Variables),
];

const INSTANCE: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("name", Name),
    value("businessKey", BusinessKey),
    value("businessStatus", BusinessStatus),
    value("suspended", Suspended),
    value("ended", InstanceEnded),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("processDefinitionName", DefinitionName),
    value("processDefinitionDescription", DefinitionDescription),
    value("activityId", Element),
    value("startUserId", StartUser),
    value("startTime", Created),
    value("superProcessInstanceId", Parent).since(Dialect::V7),
    field("variables", Content::Variables),
    value("callbackId", Foreign),
    value("callbackType", Foreign),
    value("referenceId", Foreign),
    value("referenceType", Foreign),
    value("propagatedStageInstanceId", Foreign),
    value("tenantId", Tenant),
    value("completed", InstanceEnded),
];

const EXECUTION: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("parentId", Parent),
    field("parentUrl", Content::SiblingUrl(Parent)),
    value("superExecutionId", SuperExecution),
    field("superExecutionUrl", Content::SiblingUrl(SuperExecution)),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::Instances, Instance),
    value("suspended", Suspended),
    value("activityId", Element),
    value("tenantId", Tenant),
];

const ACTIVITY: Shape = &[
    value("id", Id),
    value("activityId", Element),
    value("activityName", Name),
    value("activityType", Type),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("processInstanceId", Instance),
    field("processInstanceUrl", Content::InstanceUrl),
    value("executionId", Execution),
    value("taskId", Task),
    value("calledProcessInstanceId", CalledInstance),
    value("assignee", Assignee),
    value("startTime", Created),
    value("endTime", Ended),
    value("durationInMillis", Duration),
    value("tenantId", Tenant),
];

const VARIABLE: Shape = &[
    value("id", Id),
    value("processInstanceId", Instance),
    field("processInstanceUrl", Content::InstanceUrl),
    value("taskId", Task),
    value("executionId", Execution),
    field("variable", Content::Variable),
];

const SUBSCRIPTION: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("eventType", Type),
    value("eventName", Name),
    value("activityId", Element),
    value("executionId", Execution),
    url("executionUrl", List::Executions, Execution),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::Instances, Instance),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("scopeId", Foreign),
    value("scopeType", Foreign),
    value("subScopeId", Foreign),
    value("scopeDefinitionId", Foreign),
    value("created", Created),
    value("configuration", Configuration),
    value("tenantId", Tenant),
];

const HISTORIC_INSTANCE: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("name", Name),
    value("businessKey", BusinessKey),
    value("businessStatus", BusinessStatus),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("processDefinitionName", DefinitionName),
    value("processDefinitionDescription", DefinitionDescription),
    value("startTime", Created),
    value("endTime", Ended),
    value("durationInMillis", Duration),
    value("startUserId", StartUser),
    value("endUserId", CompletedBy).since(Dialect::V8),
    value("state", State).since(Dialect::V8),
    value("startActivityId", StartElement),
    value("endActivityId", EndElement),
    value("deleteReason", DeleteReason),
    value("superProcessInstanceId", Parent),
    field("variables", Content::Variables),
    value("callbackId", Foreign),
    value("callbackType", Foreign),
    value("referenceId", Foreign),
    value("referenceType", Foreign),
    value("propagatedStageInstanceId", Foreign),
    value("tenantId", Tenant),
];

const HISTORIC_TASK: Shape = &[
    value("id", Id),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::HistoricInstances, Instance),
    value("executionId", Execution),
    value("name", Name),
    value("description", Description),
    value("deleteReason", DeleteReason),
    value("owner", Owner),
    value("assignee", Assignee),
    value("startTime", Created),
    value("endTime", Ended),
    value("durationInMillis", Duration),
    value("workTimeInMillis", WorkTime),
    value("claimTime", Claimed),
    value("taskDefinitionKey", Element),
    value("formKey", FormKey),
    value("priority", Priority),
    value("dueDate", Due),
    value("parentTaskId", Parent),
    field("url", Content::SiblingUrl(Id)),
    field("variables", Content::Variables),
    value("scopeDefinitionId", Foreign),
    value("scopeId", Foreign),
    value("subScopeId", Foreign),
    value("scopeType", Foreign),
    value("propagatedStageInstanceId", Foreign),
    value("tenantId", Tenant),
    value("category", Category),
];

const DETAIL: Shape = &[
    value("id", Id),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::HistoricInstances, Instance),
    value("executionId", Execution),
    value("activityInstanceId", Activity),
    value("taskId", Task),
    url("taskUrl", List::HistoricTasks, Task),
    value("time", Created),
    value("detailType", DetailType),
    value("revision", Revision),
    field("variable", Content::Variable),
    value("propertyId", PropertyId),
    value("propertyValue", PropertyValue),
];

const JOB: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("correlationId", Correlation),
    value("processInstanceId", Instance),
    url("processInstanceUrl", List::Instances, Instance),
    value("processDefinitionId", Definition),
    url("processDefinitionUrl", List::Definitions, Definition),
    value("executionId", Execution),
    url("executionUrl", List::Executions, Execution),
    value("elementId", Element),
    value("elementName", ElementName),
    value("handlerType", Type).since(Dialect::V7),
    value("retries", Retries),
    value("exceptionMessage", Failure),
    value("dueDate", Due),
    field("createTime", Content::JobCreated),
    value("lockOwner", LockOwner).since(Dialect::V7),
    value("lockExpirationTime", LockedUntil).since(Dialect::V7),
    value("tenantId", Tenant),
];

const EXTERNAL_JOB: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("correlationId", Correlation),
    value("processInstanceId", Instance),
    value("processDefinitionId", Definition),
    value("executionId", Execution),
    value("scopeId", Foreign),
    value("subScopeId", Foreign),
    value("scopeDefinitionId", Foreign),
    value("scopeType", Foreign),
    value("elementId", Element),
    value("elementName", ElementName),
    value("retries", Retries),
    value("exceptionMessage", Failure),
    value("dueDate", Due),
    value("createTime", Created),
    value("tenantId", Tenant),
    value("lockOwner", LockOwner),
    value("lockExpirationTime", LockedUntil),
];

const DEPLOYMENT: Shape = &[
    value("id", Id),
    value("name", Name),
    value("deploymentTime", Created),
    value("category", Category),
    value("parentDeploymentId", ParentDeployment),
    field("url", Content::SiblingUrl(Id)),
    value("tenantId", Tenant),
];

const DEFINITION: Shape = &[
    value("id", Id),
    field("url", Content::SiblingUrl(Id)),
    value("key", DefinitionKey),
    value("version", DefinitionVersion),
    value("name", Name),
    value("description", Description),
    value("tenantId", Tenant),
    value("deploymentId", Deployment),
    url("deploymentUrl", List::Deployments, Deployment),
    field("resource", Content::FileUrl(Resource)),
    field("diagramResource", Content::FileUrl(Diagram)),
    value("category", Category),
    value("graphicalNotationDefined", HasDiagram),
    value("suspended", Suspended),
    value("startFormDefined", HasStartForm),
];

const USER: Shape = &[
    value("id", Id),
    value("firstName", FirstName),
    value("lastName", LastName),
    value("displayName", Name),
    field("url", Content::SiblingUrl(Id)),
    value("email", Email),
    field("tenantId", Content::UnlessNull(Tenant)),
    value("pictureUrl", Foreign),
];

const GROUP: Shape =
    &[value("id", Id), field("url", Content::SiblingUrl(Id)), value("name", Name), value("type", Type)];
