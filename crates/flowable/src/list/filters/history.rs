//! The filters that only the lists under `history/` have.

use flowshift_engine::Dialect;
use flowshift_runtime::query::Column::*;
use flowshift_runtime::query::Comparison::*;
use flowshift_runtime::query::VariableScope;

use super::Rule::*;
use super::WhenEmpty::Ignored;
use super::{Filter, both, posted};

/// `HistoricProcessInstanceBaseResource`.
pub const INSTANCES: &[Filter] = &[
    both("processInstanceId", Is(Id)),
    posted("processInstanceIds", OneOf(Id, Ignored)),
    both("processInstanceName", Is(Name)),
    both("processInstanceNameLike", Like(Name)),
    both("processInstanceNameLikeIgnoreCase", LikeIgnoringCase(Name)),
    both("processDefinitionName", Is(DefinitionName)),
    posted("processDefinitionKeys", OneOf(DefinitionKey, Ignored)).since_7(),
    posted("processDefinitionKeyIn", OneOf(DefinitionKey, Ignored)),
    posted("processDefinitionKeyNotIn", NoneOf(DefinitionKey, Ignored)),
    posted("excludeProcessDefinitionKeys", NoneOf(DefinitionKey, Ignored)).since_7(),
    both("deploymentId", Is(Deployment)),
    both("finished", Has(Ended)),
    posted("finishedBy", Is(CompletedBy)).since(Dialect::V8),
    posted("state", Is(State)).since(Dialect::V8),
    both("finishedBefore", Time(Ended, AtMost)),
    both("finishedAfter", Time(Ended, AtLeast)),
    both("withoutCallbackId", Without(Foreign)),
    posted("variables", Variables(VariableScope::Instance, &["notEqualsIgnoreCase"])),
];

/// `HistoricTaskInstanceBaseResource`.
pub const TASKS: &[Filter] = &[
    both("taskId", Is(Id)),
    both("processBusinessKey", Is(BusinessKey)),
    both("processBusinessKeyLike", Like(BusinessKey)),
    both("taskName", Is(Name)),
    both("taskNameLike", Like(Name)),
    both("taskNameLikeIgnoreCase", LikeIgnoringCase(Name)),
    both("taskDescription", Is(Description)),
    both("taskDescriptionLike", Like(Description)),
    posted("taskDefinitionKeyLike", Like(Element)),
    both("taskCategory", Is(Category)),
    both("taskCategoryIn", OneOf(Category, Ignored)),
    both("taskCategoryNotIn", NoneOf(Category, Ignored)),
    both("taskWithoutCategory", Without(Category)),
    both("taskDeleteReason", Is(DeleteReason)),
    both("taskDeleteReasonLike", Like(DeleteReason)),
    posted("withoutDeleteReason", Without(DeleteReason)),
    both("taskAssignee", Is(Assignee)),
    both("taskAssigneeLike", Like(Assignee)),
    both("taskOwner", Is(Owner)),
    both("taskOwnerLike", Like(Owner)),
    both("taskInvolvedUser", Involved),
    both("taskCandidateGroup", CandidateGroup),
    both("ignoreTaskAssignee", IgnoreAssignee),
    both("taskPriority", Number(Priority, Equal)),
    both("taskMinPriority", Number(Priority, AtLeast)),
    both("taskMaxPriority", Number(Priority, AtMost)),
    both("finished", Has(Ended)),
    both("processFinished", Flag(InstanceEnded)),
    both("parentTaskId", Is(Parent)),
    both("dueDateBefore", Time(Due, Less)),
    both("dueDateAfter", Time(Due, Greater)),
    both("taskCreatedOn", Time(Created, Equal)),
    both("taskCreatedBefore", Time(Created, Less)),
    both("taskCreatedAfter", Time(Created, Greater)),
    both("taskCompletedOn", Time(Ended, Equal)),
    both("taskCompletedBefore", Time(Ended, Less)),
    both("taskCompletedAfter", Time(Ended, Greater)),
    posted("processVariables", Variables(VariableScope::AnyExecution, &[])),
];

/// `HistoricDetailBaseResource`.
pub const DETAILS: &[Filter] = &[
    both("processInstanceId", Is(Instance)),
    both("executionId", Is(Execution)),
    both("activityInstanceId", Is(Activity)),
    both("taskId", Is(Task)),
    both("selectOnlyFormProperties", OnlyDetails("formProperty")),
    both("selectOnlyVariableUpdates", OnlyDetails("variableUpdate")),
];

pub const ACTIVITIES: &[Filter] =
    &[both("calledProcessInstanceIds", OneOf(CalledInstance, Ignored)).since(Dialect::V8)];
