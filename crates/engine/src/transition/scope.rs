//! Evaluating expressions on a task or an execution.

use std::time::Duration;

use super::{Result, Transition, failed};
use crate::expr::{Access, Attribute, Expression, Holder, Scope, TaskEdit};
use crate::outside::Argument;
use crate::state::Task;
use crate::time::{Calendar, TimeZone};
use crate::value::{Json, Value};
use crate::{Dialect, Error, Name, Serial};

/// A transition as an expression sees it from one holder.
pub struct View<'t, 'a> {
    transition: &'t mut Transition<'a>,
    holder: Option<Serial>,
}

impl<'a> Transition<'a> {
    pub fn view(&mut self, holder: Option<Serial>) -> View<'_, 'a> {
        View { transition: self, holder }
    }

    pub fn calendar(&self) -> Calendar<'a> {
        Calendar { now: self.context.now, zone: self.context.zone, dialect: self.context.dialect }
    }

    pub fn evaluate(&mut self, holder: Serial, expression: &Expression) -> Result<Value> {
        expression.evaluate(&mut self.view(Some(holder)))
    }

    /// Java's `toString`, of anything but null.
    pub fn text_of(&self, value: &Value) -> Result<Option<Name>> {
        Ok(match value {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.java_string(self.context.zone)?.into()),
        })
    }

    pub fn text(&mut self, holder: Serial, expression: Option<&Expression>) -> Result<Option<Name>> {
        let Some(expression) = expression else { return Ok(None) };
        let value = self.evaluate(holder, expression)?;
        self.text_of(&value)
    }

    pub fn required_text(&mut self, holder: Serial, expression: &Expression) -> Result<Name> {
        let text = self.text(holder, Some(expression))?;
        text.map_or_else(|| failed(format!("The expression {} gives null", expression.source())), Ok)
    }

    /// A name or the like, which stays as it was written if it cannot be evaluated.
    pub fn caption(&mut self, holder: Serial, expression: &Expression) -> Result<Option<Name>> {
        match self.text(holder, Some(expression)) {
            Err(Error::Failed(_) | Error::IllegalArgument(_) | Error::Bpmn { .. }) => {
                Ok(Some(expression.source().into()))
            }
            outcome => outcome,
        }
    }

    /// Sets the variable that an expression names, if it names one.
    pub fn set_named(
        &mut self,
        holder: Serial,
        name: Option<&Expression>,
        value: impl FnOnce(&Self) -> Value,
    ) -> Result {
        match self.text(holder, name)? {
            Some(name) if !name.is_empty() => self.set(holder, Access::Nearest, &name, value(self)),
            _ => Ok(()),
        }
    }

    /// Users, groups or addresses: the elements of a collection, or text cut at its commas.
    pub fn parties(&mut self, holder: Serial, expression: &Expression) -> Result<Vec<Name>> {
        let value = self.evaluate(holder, expression)?;
        if let Some(elements) = value.as_collection() {
            let party = |element: &Value| match element {
                Value::String(party) => Ok(party.clone()),
                other => failed(format!("{} holds a {} instead of text", expression.source(), other.java_class())),
            };
            return elements.iter().map(party).collect();
        }
        if let Value::Json(json) = &value
            && let Some(elements) = json.as_array()
        {
            let party = |element: &Json| match element {
                Json::String(party) => party.clone(),
                Json::Array(_) | Json::Object(_) => Name::default(),
                scalar => scalar.normalized().to_string().into(),
            };
            return Ok(elements.iter().map(party).collect());
        }
        Ok(self.text_of(&value)?.map_or_else(Vec::new, |text| split_at_commas(&text)))
    }

    fn execution_attribute(&self, serial: Serial, attribute: Attribute) -> Option<Value> {
        let (row, instance) = (self.execution(serial).ok()?, self.instance_of(serial).ok()?);
        let own = Some(instance).filter(|_| row.parent.is_none());
        let id = |serial| Value::from(self.public_id(serial));
        Some(match attribute {
            Attribute::Id => id(serial),
            Attribute::ProcessInstanceId => id(row.instance),
            Attribute::ParentId => id(row.parent?),
            Attribute::RootProcessInstanceId => id(self.root_instance(serial).ok()?),
            Attribute::SuperExecutionId => id(own?.super_execution?),
            Attribute::ProcessDefinitionId => instance.definition.clone().into(),
            Attribute::TenantId => instance.tenant.clone().into(),
            Attribute::ProcessInstanceBusinessKey => instance.business_key.clone().into(),
            Attribute::BusinessKey => own?.business_key.clone().into(),
            Attribute::Name => own?.name.clone().into(),
            Attribute::StartUserId => own?.start_user.clone().into(),
            Attribute::CurrentActivityId => row.element.clone().into(),
            _ => return None,
        })
    }

    fn task_attribute(&self, serial: Serial, task: &Task, attribute: Attribute) -> Option<Value> {
        Some(match attribute {
            Attribute::Id => self.public_id(serial).into(),
            Attribute::ExecutionId => self.public_id(task.execution?).into(),
            Attribute::ProcessInstanceId | Attribute::ProcessDefinitionId => {
                self.execution_attribute(task.execution?, attribute)?
            }
            Attribute::TenantId => task.tenant.clone().into(),
            Attribute::TaskDefinitionKey => task.element.clone().into(),
            Attribute::Name => task.name.clone().into(),
            Attribute::Description => task.description.clone().into(),
            Attribute::Assignee => task.assignee.clone().into(),
            Attribute::Owner => task.owner.clone().into(),
            Attribute::Category => task.category.clone().into(),
            Attribute::FormKey => task.form_key.clone().into(),
            Attribute::Priority => task.priority.into(),
            Attribute::DueDate => Value::Date(task.due?),
            Attribute::CreateTime => Value::Date(task.created),
            _ => return None,
        })
    }
}

/// Java's `split("\\s*,\\s*")`, which keeps the outer spaces and drops empty parts at the end.
pub fn split_at_commas(text: &str) -> Vec<Name> {
    let is_space = |c| matches!(c, ' ' | '\t'..='\r');
    let last = text.matches(',').count();
    let trim = |(index, part): (usize, &str)| {
        let part = if index > 0 { part.trim_start_matches(is_space) } else { part };
        Name::from(if index < last { part.trim_end_matches(is_space) } else { part })
    };
    let mut parts: Vec<Name> = text.split(',').enumerate().map(trim).collect();
    parts.truncate(parts.iter().rposition(|part| !part.is_empty()).map_or(0, |last| last + 1));
    parts
}

impl View<'_, '_> {
    fn resolve(&self, holder: Holder) -> Result<Serial> {
        let Some(own) = self.holder else { return failed("The expression runs outside any execution") };
        let execution = self.transition.tree.tasks.get(own).and_then(|task| task.execution).unwrap_or(own);
        Ok(match holder {
            Holder::Task => own,
            Holder::Execution => execution,
            Holder::Instance => self.transition.execution(execution)?.instance,
        })
    }
}

impl Scope for View<'_, '_> {
    fn dialect(&self) -> Dialect {
        self.transition.context.dialect
    }

    fn zone(&self) -> &TimeZone {
        self.transition.context.zone
    }

    fn user(&self) -> Option<Name> {
        self.transition.context.user.cloned()
    }

    fn holder(&self) -> Option<Holder> {
        let is_task = self.transition.tree.tasks.get(self.holder?).is_some();
        Some(if is_task { Holder::Task } else { Holder::Execution })
    }

    fn variable(&self, holder: Holder, access: Access, name: &str) -> Option<Value> {
        let (this, holder, name) = (&*self.transition, self.resolve(holder).ok()?, Name::from(name));
        match access {
            Access::Nearest => this.variable(holder, &name),
            Access::Local => this.local_variable(holder, &name),
            Access::Transient => this.transient_variable(holder, &name),
            Access::TransientLocal => this.transient.get(&(holder, name)),
        }
        .cloned()
    }

    fn set_variable(&mut self, holder: Holder, access: Access, name: &str, value: Value) -> Result {
        self.transition.set(self.resolve(holder)?, access, &name.into(), value)
    }

    fn remove_variable(&mut self, holder: Holder, access: Access, name: &str) -> Result {
        self.transition.unset(self.resolve(holder)?, access, &name.into())
    }

    fn attribute(&self, holder: Holder, attribute: Attribute) -> Value {
        let (this, Ok(serial)) = (&*self.transition, self.resolve(holder)) else { return Value::Null };
        let value = match this.tree.tasks.get(serial) {
            _ if attribute == Attribute::EventName => {
                this.event.filter(|_| self.holder == Some(serial)).map(Value::from)
            }
            Some(task) => this.task_attribute(serial, task, attribute),
            None => this.execution_attribute(serial, attribute),
        };
        value.unwrap_or_default()
    }

    fn edit_task(&mut self, edit: TaskEdit) -> Result {
        self.transition.edit_task(self.resolve(Holder::Task)?, edit)
    }

    fn call_bean(&mut self, bean: &str, method: &str, arguments: Vec<Argument>) -> Result<Value> {
        self.transition.call_method(self.resolve(Holder::Task)?, bean, method, arguments)
    }

    fn is_bean(&self, name: &str) -> bool {
        let model = self.resolve(Holder::Execution).and_then(|execution| self.transition.model(execution));
        model.is_ok_and(|model| model.beans.contains(name))
    }

    fn script_allowance(&mut self) -> Option<&mut Duration> {
        self.transition.script_allowance.as_mut()
    }
}
