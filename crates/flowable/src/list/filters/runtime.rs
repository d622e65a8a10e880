//! The filters of the lists under `runtime/`, and those that they share with their history.

use flowshift_engine::Dialect;
use flowshift_engine::state::SubscriptionKind;
use flowshift_runtime::query::Column::*;
use flowshift_runtime::query::Comparison::*;
use flowshift_runtime::query::VariableScope;

use super::Rule::*;
use super::WhenEmpty::{Ignored, Refused};
use super::{Filter, both, named, posted};

/// Flowable answers these from `ACT_RU_ENTITYLINK`, which only some servers fill.
const ENTITY_LINKS: super::Rule = Missing("entity links");

pub const ANY_TASKS: &[Filter] = &[
    both("processInstanceId", Is(Instance)),
    both("processInstanceIdWithChildren", ENTITY_LINKS),
    both("withoutProcessInstanceId", Without(Instance)),
    both("executionId", Is(Execution)),
    both("processDefinitionId", Is(Definition)),
    both("processDefinitionKey", Is(DefinitionKey)),
    both("processDefinitionKeyLike", Like(DefinitionKey)),
    both("processDefinitionName", Is(DefinitionName)),
    both("processDefinitionNameLike", Like(DefinitionName)),
    both("taskDefinitionKey", Is(Element)),
    both("taskDefinitionKeys", OneOf(Element, Ignored)),
    both("dueDate", Time(Due, Equal)),
    posted("withoutDueDate", Without(Due)),
    both("includeTaskLocalVariables", IncludeTaskVariables),
    both("includeProcessVariables", IncludeInstanceVariables),
    posted("taskVariables", Variables(VariableScope::Local, &[])),
    both("scopeDefinitionId", Is(Foreign)),
    both("scopeId", Is(Foreign)),
    both("scopeIds", OneOf(Foreign, Ignored)).since(Dialect::V8),
    both("withoutScopeId", Without(Foreign)),
    both("scopeType", Is(Foreign)),
    both("propagatedStageInstanceId", Is(Foreign)),
    both("rootScopeId", ENTITY_LINKS).since_7(),
    both("parentScopeId", ENTITY_LINKS).since_7(),
];

/// `TaskBaseResource`.
pub const TASKS: &[Filter] = &[
    both("taskId", Is(Id)).since_7(),
    both("name", Is(Name)),
    both("nameLike", Like(Name)),
    both("nameLikeIgnoreCase", LikeIgnoringCase(Name)),
    both("description", Is(Description)),
    both("descriptionLike", Like(Description)),
    both("priority", Number(Priority, Equal)),
    both("minimumPriority", Number(Priority, AtLeast)),
    both("maximumPriority", Number(Priority, AtMost)),
    both("assignee", Is(Assignee)),
    both("assigneeLike", Like(Assignee)),
    both("owner", Is(Owner)),
    both("ownerLike", Like(Owner)),
    both("unassigned", Unassigned),
    both("delegationState", DelegationState),
    both("candidateUser", CandidateUser),
    both("candidateGroup", CandidateGroup),
    named("candidateGroups", "candidateGroupIn", CandidateGroups),
    both("candidateOrAssigned", CandidateOrAssigned),
    both("ignoreAssignee", IgnoreAssignee),
    both("involvedUser", Involved),
    both("processInstanceBusinessKey", Is(BusinessKey)),
    both("processInstanceBusinessKeyLike", Like(BusinessKey)),
    both("createdOn", Time(Created, Equal)),
    both("createdBefore", Time(Created, Less)),
    both("createdAfter", Time(Created, Greater)),
    both("dueBefore", Time(Due, Less)),
    both("dueAfter", Time(Due, Greater)),
    both("taskDefinitionKeyLike", Like(Element)),
    both("excludeSubTasks", Without(Parent)),
    both("active", NotFlag(Suspended)),
    both("category", Is(Category)),
    both("categoryIn", OneOf(Category, Ignored)),
    both("categoryNotIn", NoneOf(Category, Ignored)),
    both("withoutCategory", Without(Category)),
    posted("processInstanceVariables", Variables(VariableScope::AnyExecution, &[])),
];

pub const ANY_INSTANCES: &[Filter] = &[
    both("processDefinitionId", Is(Definition)),
    both("processDefinitionKey", Is(DefinitionKey)),
    both("processDefinitionKeyLike", Like(DefinitionKey)).since_7(),
    both("processDefinitionKeyLikeIgnoreCase", LikeIgnoringCase(DefinitionKey)).since_7(),
    both("processDefinitionNameLike", Like(DefinitionName)).since_7(),
    both("processDefinitionNameLikeIgnoreCase", LikeIgnoringCase(DefinitionName)).since_7(),
    both("processDefinitionCategory", Is(DefinitionCategory)),
    both("processDefinitionCategoryLike", Like(DefinitionCategory)).since_7(),
    both("processDefinitionCategoryLikeIgnoreCase", LikeIgnoringCase(DefinitionCategory)).since_7(),
    both("processDefinitionVersion", Number(DefinitionVersion, Equal)),
    posted("deploymentIdIn", OneOf(Deployment, Ignored)),
    named("businessKey", "processBusinessKey", Is(BusinessKey)),
    named("businessKeyLike", "processBusinessKeyLike", Like(BusinessKey)),
    named("businessKeyLikeIgnoreCase", "processBusinessKeyLikeIgnoreCase", LikeIgnoringCase(BusinessKey)).since_7(),
    named("businessStatus", "processBusinessStatus", Is(BusinessStatus)).since_7(),
    named("businessStatusLike", "processBusinessStatusLike", Like(BusinessStatus)).since_7(),
    named("businessStatusLikeIgnoreCase", "processBusinessStatusLikeIgnoreCase", LikeIgnoringCase(BusinessStatus))
        .since_7(),
    both("startedBy", Is(StartUser)),
    both("activeActivityId", ActiveAt),
    posted("activeActivityIds", ActiveAtAny),
    both("involvedUser", Involved),
    both("superProcessInstanceId", Is(Parent)),
    both("excludeSubprocesses", Without(Parent)),
    both("startedBefore", Time(Created, AtMost)),
    both("startedAfter", Time(Created, AtLeast)),
    both("includeProcessVariables", IncludeInstanceVariables),
    both("includeProcessVariablesNames", IncludeNamedVariables).since_7(),
    both("callbackId", Is(Foreign)),
    both("callbackIds", OneOf(Foreign, Ignored)).since(Dialect::V8),
    both("callbackType", Is(Foreign)),
    both("parentCaseInstanceId", Is(Foreign)).since_7(),
    both("tenantIdLikeIgnoreCase", LikeIgnoringCase(Tenant)).since_7(),
    both("rootScopeId", ENTITY_LINKS).since_7(),
    both("parentScopeId", ENTITY_LINKS).since_7(),
];

/// `BaseProcessInstanceResource`.
pub const INSTANCES: &[Filter] = &[
    named("id", "processInstanceId", Is(Id)),
    posted("processInstanceIds", OneOf(Id, Refused)),
    named("name", "processInstanceName", Is(Name)),
    named("nameLike", "processInstanceNameLike", Like(Name)),
    named("nameLikeIgnoreCase", "processInstanceNameLikeIgnoreCase", LikeIgnoringCase(Name)),
    posted("processDefinitionIds", OneOf(Definition, Refused)),
    posted("processDefinitionKeys", OneOf(DefinitionKey, Refused)),
    posted("excludeProcessDefinitionKeys", NoneOf(DefinitionKey, Refused)).since_7(),
    both("processDefinitionName", Is(DefinitionName)).since_7(),
    posted("processDefinitionName", Is(DefinitionName)),
    both("processDefinitionEngineVersion", Is(Foreign)),
    posted("deploymentId", Is(Deployment)),
    both("suspended", Flag(Suspended)),
    both("subProcessInstanceId", Calls),
    posted("variables", Variables(VariableScope::Instance, &[])),
];

const ALL_BUT_EQUALITY: &[&str] =
    &["like", "likeIgnoreCase", "greaterThan", "greaterThanOrEquals", "lessThan", "lessThanOrEquals"];

/// `ExecutionBaseResource`.
pub const EXECUTIONS: &[Filter] = &[
    both("id", Is(Id)),
    both("processInstanceId", Is(Instance)),
    both("processInstanceIds", OneOf(Instance, Ignored)).since(Dialect::V8),
    named("processInstanceBusinessKey", "processBusinessKey", Is(OwnBusinessKey)),
    both("processDefinitionKey", Is(DefinitionKey)),
    both("processDefinitionId", Is(Definition)),
    both("activityId", Is(ActiveElement)),
    both("parentId", Is(Parent)),
    both("messageEventSubscriptionName", Subscribed(SubscriptionKind::Message)),
    both("signalEventSubscriptionName", Subscribed(SubscriptionKind::Signal)),
    posted("variables", Variables(VariableScope::Local, ALL_BUT_EQUALITY)),
    posted("processInstanceVariables", Variables(VariableScope::Instance, ALL_BUT_EQUALITY)),
];

/// `HistoricActivityInstanceBaseResource`.
pub const ANY_ACTIVITIES: &[Filter] = &[
    both("activityInstanceId", Is(Id)),
    both("processInstanceIds", OneOf(Instance, Ignored)).since(Dialect::V8),
    both("activityId", Is(Element)),
    both("activityName", Is(Name)),
    both("activityType", Is(Type)),
    both("executionId", Is(Execution)),
    both("finished", Has(Ended)),
    both("taskAssignee", Is(Assignee)),
    both("processInstanceId", Is(Instance)),
    both("processDefinitionId", Is(Definition)),
];

pub const ACTIVITIES: &[Filter] = &[both("taskCompletedBy", Is(CompletedBy)).since_7()];

/// `HistoricVariableInstanceBaseResource`.
pub const ANY_VARIABLES: &[Filter] = &[
    both("processInstanceId", Is(Instance)),
    both("executionId", Is(Execution)),
    both("taskId", Is(Task)),
    both("excludeTaskVariables", Without(Task)),
    both("excludeLocalVariables", Only(Local, false)),
    both("variableName", Is(Name)),
    both("variableNameLike", Like(Name)),
    posted("variables", Variables(VariableScope::Itself, &[])),
];

/// `EventSubscriptionCollectionResource`.
pub const SUBSCRIPTIONS: &[Filter] = &[
    both("id", Is(Id)),
    both("eventType", Is(Type)),
    both("eventName", Is(Name)),
    both("activityId", Is(Element)),
    both("executionId", Is(Execution)),
    both("processInstanceId", Is(Instance)),
    both("withoutProcessInstanceId", Without(Instance)),
    both("processDefinitionId", Is(Definition)),
    both("withoutProcessDefinitionId", Without(Definition)),
    both("scopeId", Is(Foreign)),
    both("withoutScopeId", Without(Foreign)),
    both("subScopeId", Is(Foreign)),
    both("scopeDefinitionId", Is(Foreign)),
    both("withoutScopeDefinitionId", Without(Foreign)),
    both("createdBefore", Time(Created, Less)),
    both("createdAfter", Time(Created, Greater)),
    both("tenantId", Is(Tenant)),
    both("withoutTenantId", Without(Tenant)),
    both("configuration", Is(Configuration)),
    both("withoutConfiguration", Without(Configuration)),
];
