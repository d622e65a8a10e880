//! What an expression or a script can see and change.

use std::time::Duration;

use crate::outside::Argument;
use crate::time::{TimeZone, Timestamp};
use crate::value::Value;
use crate::{Dialect, Error, Name};

/// The execution or task on which an expression runs. A [`Holder`] is only ever one that exists.
pub trait Scope {
    fn dialect(&self) -> Dialect;

    /// The zone of Flowable's JVM.
    fn zone(&self) -> &TimeZone;

    /// `authenticatedUserId`.
    fn user(&self) -> Option<Name>;

    /// Whose variables bare names mean: the task in a task listener, nobody in a start event's timer, and
    /// otherwise the execution.
    fn holder(&self) -> Option<Holder>;

    /// `None` if there is no such variable, as opposed to one that holds null.
    fn variable(&self, holder: Holder, access: Access, name: &str) -> Option<Value>;

    fn set_variable(&mut self, holder: Holder, access: Access, name: &str, value: Value) -> Result<(), Error>;

    fn remove_variable(&mut self, holder: Holder, access: Access, name: &str) -> Result<(), Error>;

    /// Null where the holder has none.
    fn attribute(&self, holder: Holder, attribute: Attribute) -> Value;

    fn edit_task(&mut self, edit: TaskEdit) -> Result<(), Error>;

    /// Calls the binding of a bean's method, and applies the variables that it returns.
    fn call_bean(&mut self, bean: &str, method: &str, arguments: Vec<Argument>) -> Result<Value, Error>;

    /// Whether the definition takes a name for a bean's, though nothing in this expression shows that.
    fn is_bean(&self, _name: &str) -> bool {
        false
    }

    /// What is left of [`crate::outside::Outside::script_allowance`].
    fn script_allowance(&mut self) -> Option<&mut Duration> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    Task,
    /// For a task, the execution that it belongs to.
    Execution,
    /// The execution's process instance.
    Instance,
}

/// The four families of `VariableScope` methods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// `getVariable`, `setVariable`.
    Nearest,
    /// `getVariableLocal`, `setVariableLocal`.
    Local,
    /// `getTransientVariable`, `setTransientVariable`.
    Transient,
    /// `getTransientVariableLocal`, `setTransientVariableLocal`.
    TransientLocal,
}

/// The getters of `ExecutionEntity` and `TaskEntity` that are implemented. Values are strings unless stated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attribute {
    // Of executions and tasks.
    Id,
    ProcessInstanceId,
    ProcessDefinitionId,
    TenantId,
    /// The event of the listener that is running.
    EventName,
    /// A task's or an instance's; other executions have none.
    Name,

    // Of executions.
    ParentId,
    RootProcessInstanceId,
    SuperExecutionId,
    ProcessInstanceBusinessKey,
    /// Only the instance's own execution has one.
    BusinessKey,
    /// Only the instance's own execution has one.
    StartUserId,
    CurrentActivityId,

    // Of tasks.
    ExecutionId,
    TaskDefinitionKey,
    Description,
    Assignee,
    Owner,
    Category,
    FormKey,
    /// An integer.
    Priority,
    /// A date.
    DueDate,
    /// A date.
    CreateTime,
}

/// The setters of `DelegateTask`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TaskEdit {
    Name(Option<Name>),
    Description(Option<Name>),
    Assignee(Option<Name>),
    Owner(Option<Name>),
    Category(Option<Name>),
    FormKey(Option<Name>),
    Priority(i32),
    DueDate(Option<Timestamp>),
    AddCandidateUser(Name),
    AddCandidateGroup(Name),
}
