//! The settings of tasks and call activities.

use super::{Field, Handler, Script, TaskListener};
use crate::Name;
use crate::expr::Expression;

/// Text without `${…}` is an [`Expression`] too, one that evaluates to itself.
#[derive(Debug, Default)]
pub struct UserTask {
    pub name: Option<Expression>,
    pub description: Option<Expression>,
    pub assignee: Option<Expression>,
    pub owner: Option<Expression>,
    /// Already split on the commas outside expressions. Each result is split again when the task is created.
    pub candidate_users: Vec<Expression>,
    pub candidate_groups: Vec<Expression>,
    pub due_date: Option<Expression>,
    pub priority: Option<Expression>,
    pub category: Option<Expression>,
    pub form_key: Option<Expression>,
    pub form_properties: Vec<FormProperty>,
    /// Names the variable that receives the task's id.
    pub id_variable: Option<Expression>,
    /// Names the variable that receives the id of the user who completes the task.
    pub completer_variable: Option<Expression>,
    pub listeners: Vec<TaskListener>,
}

/// A `flowable:formProperty`, as `form/form-data` reads and submits it.
#[derive(Debug)]
pub struct FormProperty {
    pub id: Name,
    pub name: Option<Name>,
    pub kind: Option<FormType>,
    pub variable: Option<Name>,
    pub expression: Option<Expression>,
    pub default: Option<Expression>,
    pub readable: bool,
    pub writable: bool,
    pub required: bool,
}

#[derive(Debug)]
pub enum FormType {
    String,
    Long,
    Double,
    Boolean,
    /// With a `SimpleDateFormat` pattern.
    Date(String),
    Enum(Vec<FormValue>),
}

#[derive(Debug)]
pub struct FormValue {
    pub id: Name,
    pub name: Option<Name>,
}

#[derive(Debug)]
pub struct ServiceTask {
    pub handler: Handler,
    /// Receives the value of a [`Handler::Expression`].
    pub result: Option<ResultVariable>,
    /// After the handler has run, the task waits to be triggered.
    pub triggerable: bool,
}

#[derive(Debug)]
pub struct ResultVariable {
    pub name: Name,
    pub local: bool,
    pub transient: bool,
}

#[derive(Debug)]
pub struct ScriptTask {
    pub script: Script,
    pub result_variable: Option<Name>,
}

/// An HTTP or mail task, which Flowable configures through named fields.
#[derive(Debug, Default)]
pub struct FieldTask {
    pub fields: Vec<Field>,
    /// Written as `sendTask`, which history shows.
    pub is_send_task: bool,
}

impl FieldTask {
    /// Fields are injected in order, so the last of a name counts.
    pub fn field(&self, name: &str) -> Option<&Expression> {
        self.fields.iter().rev().find(|field| &*field.name == name).map(|field| &field.value)
    }
}

#[derive(Debug)]
pub struct ExternalTask {
    pub topic: Expression,
    /// What the worker sees, if that is not every variable.
    pub inputs: Option<Vec<Mapping>>,
    /// The worker's variables that are kept, with their new names. If there are none, all are kept.
    pub outputs: Vec<(Name, Name)>,
}

#[derive(Debug)]
pub struct CallActivity {
    /// The key of the called process.
    pub callee: Expression,
    /// Prefers the version that was deployed together with the caller.
    pub same_deployment: bool,
    pub fallback_to_default_tenant: bool,
    pub business_key: Option<Expression>,
    pub inherit_business_key: bool,
    pub inherit_variables: bool,
    pub instance_name: Option<Expression>,
    /// Names the variable that receives the called instance's id.
    pub id_variable: Option<Expression>,
    pub inputs: Vec<Mapping>,
    pub outputs: Vec<Mapping>,
    /// Outputs are set on the calling execution itself.
    pub local_outputs: bool,
    /// The called instance ends, and the caller continues, in a job.
    pub complete_async: bool,
}

/// A `flowable:in` or `flowable:out`.
#[derive(Debug)]
pub struct Mapping {
    pub source: MappingSource,
    pub target: Name,
    pub transient: bool,
}

#[derive(Debug)]
pub enum MappingSource {
    Variable(Name),
    Expression(Expression),
}
