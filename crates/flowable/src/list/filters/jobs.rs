//! The filters of the job lists (`JobCollectionResource` and its siblings).

use flowshift_runtime::query::Column::*;
use flowshift_runtime::query::Comparison::*;

use super::Rule::*;
use super::WhenEmpty::Ignored;
use super::{Filter, both};

pub const ANY: &[Filter] = &[
    both("id", Is(Id)),
    both("processInstanceId", Is(Instance)),
    both("withoutProcessInstanceId", Without(Instance)),
    both("executionId", Is(Execution)),
    both("processDefinitionId", Is(Definition)),
    both("elementId", Is(Element)),
    both("elementName", Is(ElementName)),
    both("withException", With(Failure)),
    both("exceptionMessage", Is(Failure)),
    both("withoutScopeId", Without(Foreign)),
    both("withoutScopeType", Without(Foreign)),
];

pub const INTERNAL: &[Filter] = &[
    both("handlerType", Is(Type)).since_7(),
    both("handlerTypes", OneOf(Type, Ignored)).since_7(),
    both("timersOnly", OnlyJobs("timer")),
    both("messagesOnly", OnlyJobs("message")),
    both("dueBefore", Time(Due, Less)),
    both("dueAfter", Time(Due, Greater)),
];

pub const LOCKABLE: &[Filter] = &[both("locked", With(LockedUntil)), both("unlocked", Without(LockedUntil))];

pub const WAITING: &[Filter] = &[both("executable", Executable)];

pub const SUSPENDED: &[Filter] =
    &[both("withRetriesLeft", RetriesLeft(Greater)), both("noRetriesLeft", RetriesLeft(AtMost))];

pub const EXTERNAL: &[Filter] = &[
    both("scopeId", Is(Foreign)),
    both("subScopeId", Is(Foreign)),
    both("scopeDefinitionId", Is(Foreign)),
    both("scopeType", Is(Foreign)),
];
