//! The members of `execution` and `task`.

use super::fault::{Fault, Result};
use super::overload::{Parameter, null_argument};
use super::place::{Place, storable};
use super::{Access, Attribute, Holder, Scope, TaskEdit};
use crate::Name;
use crate::value::Value;

/// What a part of an expression stands for.
#[derive(Clone, Debug)]
pub(crate) enum Operand {
    Value(Value, Option<Place>),
    Entity(Holder),
}

impl Operand {
    pub fn into_value(self) -> Result<Value> {
        match self {
            Self::Value(value, _) => Ok(value),
            Self::Entity(_) => Err(Fault::unsupported(AS_A_VALUE)),
        }
    }
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Value(value, None)
    }
}

pub(super) const AS_A_VALUE: &str = "the execution or the task as a value";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Member {
    Get(Attribute),
    Related(Holder),
    GetVariable(Access),
    HasVariable(Access),
    SetVariable(Access),
    RemoveVariable(Access),
    SetText(fn(Option<Name>) -> TaskEdit),
    Add(fn(Name) -> TaskEdit),
    /// Takes a collection, and makes one edit for each element.
    AddEach(fn(Name) -> TaskEdit),
    SetPriority,
    SetDueDate,
}

impl Member {
    /// The method of this name and argument count, if it is implemented.
    pub fn find(holder: Holder, name: &str, arguments: usize) -> Option<Self> {
        let own = if holder == Holder::Task { Self::of_task(name) } else { Self::of_execution(name) };
        own.or_else(|| Self::of_both(name)).filter(|member| member.parameters() == arguments)
    }

    fn of_both(name: &str) -> Option<Self> {
        Some(match name {
            "getId" => Self::Get(Attribute::Id),
            "getName" => Self::Get(Attribute::Name),
            "getProcessInstanceId" => Self::Get(Attribute::ProcessInstanceId),
            "getProcessDefinitionId" => Self::Get(Attribute::ProcessDefinitionId),
            "getTenantId" => Self::Get(Attribute::TenantId),
            "getEventName" => Self::Get(Attribute::EventName),
            "hasVariable" => Self::HasVariable(Access::Nearest),
            "hasVariableLocal" => Self::HasVariable(Access::Local),
            _ => {
                let families = [
                    ("TransientVariableLocal", Access::TransientLocal),
                    ("TransientVariable", Access::Transient),
                    ("VariableLocal", Access::Local),
                    ("Variable", Access::Nearest),
                ];
                match families.into_iter().find_map(|(noun, access)| Some((name.strip_suffix(noun)?, access)))? {
                    ("get", access) => Self::GetVariable(access),
                    ("set", access) => Self::SetVariable(access),
                    ("remove", access) => Self::RemoveVariable(access),
                    _ => return None,
                }
            }
        })
    }

    fn of_execution(name: &str) -> Option<Self> {
        Some(Self::Get(match name {
            "getProcessInstance" => return Some(Self::Related(Holder::Instance)),
            "getParentId" => Attribute::ParentId,
            "getRootProcessInstanceId" => Attribute::RootProcessInstanceId,
            "getSuperExecutionId" => Attribute::SuperExecutionId,
            "getProcessInstanceBusinessKey" => Attribute::ProcessInstanceBusinessKey,
            "getBusinessKey" => Attribute::BusinessKey,
            "getStartUserId" => Attribute::StartUserId,
            "getCurrentActivityId" | "getActivityId" => Attribute::CurrentActivityId,
            _ => return None,
        }))
    }

    fn of_task(name: &str) -> Option<Self> {
        Some(match name {
            "getExecutionId" => Self::Get(Attribute::ExecutionId),
            "getTaskDefinitionKey" => Self::Get(Attribute::TaskDefinitionKey),
            "getDescription" => Self::Get(Attribute::Description),
            "getAssignee" => Self::Get(Attribute::Assignee),
            "getOwner" => Self::Get(Attribute::Owner),
            "getCategory" => Self::Get(Attribute::Category),
            "getFormKey" => Self::Get(Attribute::FormKey),
            "getPriority" => Self::Get(Attribute::Priority),
            "getDueDate" => Self::Get(Attribute::DueDate),
            "getCreateTime" => Self::Get(Attribute::CreateTime),
            "setName" => Self::SetText(TaskEdit::Name),
            "setDescription" => Self::SetText(TaskEdit::Description),
            "setAssignee" => Self::SetText(TaskEdit::Assignee),
            "setOwner" => Self::SetText(TaskEdit::Owner),
            "setCategory" => Self::SetText(TaskEdit::Category),
            "setFormKey" => Self::SetText(TaskEdit::FormKey),
            "setPriority" => Self::SetPriority,
            "setDueDate" => Self::SetDueDate,
            "addCandidateUser" => Self::Add(TaskEdit::AddCandidateUser),
            "addCandidateGroup" => Self::Add(TaskEdit::AddCandidateGroup),
            "addCandidateUsers" => Self::AddEach(TaskEdit::AddCandidateUser),
            "addCandidateGroups" => Self::AddEach(TaskEdit::AddCandidateGroup),
            _ => return None,
        })
    }

    fn parameters(self) -> usize {
        match self {
            Self::Get(_) | Self::Related(_) => 0,
            Self::SetVariable(_) => 2,
            _ => 1,
        }
    }

    /// `arguments` are as many as [`Member::find`] was told.
    pub fn invoke(self, holder: Holder, arguments: &[Value], scope: &mut dyn Scope) -> Result<Operand> {
        let first = |parameter: Parameter| parameter.convert(&arguments[0], scope.zone());
        let text = || name_of(&first(Parameter::String)?);
        match self {
            Self::Get(attribute) => return Ok(scope.attribute(holder, attribute).into()),
            Self::Related(other) => return Ok(Operand::Entity(other)),
            Self::GetVariable(access) => {
                let name = text()?;
                let value = scope.variable(holder, access, &name).unwrap_or_default();
                return Ok(Operand::Value(value, Some(Place::variable(holder, access, name))));
            }
            Self::HasVariable(access) => {
                return Ok(Value::from(scope.variable(holder, access, &text()?).is_some()).into());
            }
            Self::SetVariable(access) => {
                scope.set_variable(holder, access, &text()?, storable(arguments[1].clone()))?
            }
            Self::RemoveVariable(access) => scope.remove_variable(holder, access, &text()?)?,
            Self::SetText(edit) => scope.edit_task(edit(first(Parameter::String)?.as_str().map(Name::from)))?,
            Self::Add(edit) => scope.edit_task(edit(text()?))?,
            Self::AddEach(edit) => {
                for item in first(Parameter::Collection)?.as_collection().ok_or_else(null_argument)? {
                    scope.edit_task(edit(name_of(item)?))?;
                }
            }
            Self::SetPriority => scope.edit_task(TaskEdit::Priority(super::coerce::int(&arguments[0])?))?,
            Self::SetDueDate => {
                let due = if let Value::Date(due) = first(Parameter::Date)? { Some(due) } else { None };
                scope.edit_task(TaskEdit::DueDate(due))?;
            }
        }
        Ok(Value::Null.into())
    }
}

fn name_of(value: &Value) -> Result<Name> {
    match value {
        Value::String(name) => Ok(name.clone()),
        _ => Err(Fault::Failed(format!("a {} is not a string", value.java_class()))),
    }
}
