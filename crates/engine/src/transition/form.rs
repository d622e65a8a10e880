//! Form properties, as `form/form-data` shows and submits them (`FormPropertyHandler`).

use std::sync::Arc;

use super::{Result, Transition, failed, illegal};
use crate::command::FormProperties;
use crate::definition::{Definition, FormProperty, FormType, NodeIndex, NodeKind};
use crate::expr::Access;
use crate::state::{Detail, DetailKind};
use crate::time::DatePattern;
use crate::value::{JavaDouble, Value};
use crate::{Context, Deployed, HistoryLevel, Name, Serial, Tree, TreeId};

/// A form with its present values.
pub struct Form {
    pub key: Option<Name>,
    model: Arc<Definition>,
    node: NodeIndex,
    values: Vec<Option<Name>>,
}

impl Form {
    /// The readable properties, each with its value.
    pub fn properties(&self) -> impl Iterator<Item = (&FormProperty, Option<&str>)> {
        readable(&self.model, self.node).zip(self.values.iter().map(Option::as_deref))
    }
}

/// The form of a task. One that stands alone has none. What its expressions write is not kept.
pub fn task_form(tree: &Tree, task: Serial, context: &Context<'_>) -> Result<Option<Form>> {
    let mut scratch = tree.clone();
    let mut this = Transition::new(&mut scratch, context);
    let Some(execution) = this.task(task)?.execution else { return Ok(None) };
    let token = this.token(execution)?;
    let NodeKind::UserTask(settings) = &token.kind else { return Ok(None) };
    let key = this.text(execution, settings.form_key.as_ref())?;
    this.fill_form(Some(execution), key, token.model.clone(), token.index).map(Some)
}

/// The form of a definition's initial start event.
pub fn start_form(definition: &Deployed, context: &Context<'_>) -> Result<Option<Form>> {
    let model = &definition.model;
    let Some(node) = model.root.initial else { return Ok(None) };
    let NodeKind::Start(start) = &model[node].kind else { return Ok(None) };
    let mut scratch = Tree::new(TreeId::new(0, 0, 0));
    Transition::new(&mut scratch, context).fill_form(None, start.form_key.clone(), model.clone(), node).map(Some)
}

fn declared(kind: &NodeKind) -> &[FormProperty] {
    match kind {
        NodeKind::Start(start) => &start.form_properties,
        NodeKind::UserTask(task) => &task.form_properties,
        _ => &[],
    }
}

fn readable(model: &Definition, node: NodeIndex) -> impl Iterator<Item = &FormProperty> {
    declared(&model[node].kind).iter().filter(|property| property.readable)
}

impl Transition<'_> {
    fn fill_form(
        &mut self,
        holder: Option<Serial>,
        key: Option<Name>,
        model: Arc<Definition>,
        node: NodeIndex,
    ) -> Result<Form> {
        let values =
            readable(&model, node).map(|property| self.shown_value(holder, property)).collect::<Result<_>>()?;
        Ok(Form { key, model, node, values })
    }

    fn shown_value(&mut self, holder: Option<Serial>, property: &FormProperty) -> Result<Option<Name>> {
        let name = property.variable.as_ref().unwrap_or(&property.id);
        let stored = holder.and_then(|holder| self.variable(holder, name)).cloned();
        let expression = property.expression.as_ref().filter(|_| holder.is_some() && property.variable.is_none());
        let value = match (expression, stored, &property.default) {
            (None, Some(stored), _) => stored,
            (Some(expression), ..) | (None, None, Some(expression)) => expression.evaluate(&mut self.view(holder))?,
            (None, None, None) => Value::Null,
        };
        match (&property.kind, &value) {
            (_, Value::Null | Value::String(_)) | (Some(FormType::Boolean), Value::Boolean(_)) => self.text_of(&value),
            (Some(FormType::Date(pattern)), Value::Date(date)) => {
                Ok(Some(DatePattern::parse(pattern)?.format(*date, self.context.zone).into()))
            }
            (Some(FormType::Boolean | FormType::Enum(_)), _) => {
                illegal(format!("The form property '{}' cannot show a {}", property.id, value.java_class()))
            }
            (Some(FormType::String | FormType::Date(_)), _) => {
                failed(format!("The form property '{}' cannot show a {}", property.id, value.java_class()))
            }
            (None | Some(FormType::Long | FormType::Double), _) => self.text_of(&value),
        }
    }

    /// Writes a form submitted at `execution` to `holder`. What the form does not declare becomes a text variable.
    pub(super) fn submit_form(
        &mut self,
        execution: Serial,
        holder: Serial,
        task: Option<Serial>,
        given: &FormProperties,
    ) -> Result {
        self.record_form(execution, task, given)?;
        let token = self.token(execution)?;
        let mut unread: Vec<_> = given.iter().collect();
        for property in declared(&token.kind) {
            let submitted = unread.iter().rfind(|(id, _)| *id == property.id).map(|(_, text)| text.as_deref());
            self.submit_property(holder, property, submitted)?;
            unread.retain(|(id, _)| *id != property.id);
        }
        unread.into_iter().try_for_each(|(id, text)| self.set(holder, Access::Nearest, id, text.clone().into()))
    }

    fn submit_property(&mut self, holder: Serial, property: &FormProperty, submitted: Option<Option<&str>>) -> Result {
        let id = &property.id;
        let value = match submitted {
            Some(_) if !property.writable => return failed(format!("form property '{id}' is not writable")),
            Some(text) => text.map_or(Ok(Value::Null), |text| self.read_property(property, text))?,
            None => match self.text(holder, property.default.as_ref())? {
                Some(text) => self.read_property(property, &text)?,
                None if property.required => return failed(format!("form property '{id}' is required")),
                None => Value::Null,
            },
        };
        match (&property.variable, &property.expression) {
            _ if submitted.is_none() && value.is_null() => Ok(()),
            (None, Some(target)) => target.assign(&mut self.view(Some(holder)), value),
            (name, _) => self.set(holder, Access::Nearest, name.as_ref().unwrap_or(id), value),
        }
    }

    fn read_property(&self, property: &FormProperty, text: &str) -> Result<Value> {
        let not_a_number = || failed(format!("For input string: \"{text}\""));
        match &property.kind {
            None | Some(FormType::String) => Ok(text.into()),
            Some(FormType::Enum(values)) if values.iter().any(|value| &*value.id == text) => Ok(text.into()),
            Some(FormType::Enum(_)) => illegal(format!("Invalid value for enum form property: {text}")),
            Some(_) if text.is_empty() => Ok(Value::Null),
            Some(FormType::Long) => text.parse().map(Value::Long).or_else(|_| not_a_number()),
            Some(FormType::Double) => JavaDouble::parse(text).map_or_else(not_a_number, |number| Ok(number.into())),
            Some(FormType::Boolean) => Ok(text.eq_ignore_ascii_case("true").into()),
            Some(FormType::Date(pattern)) => {
                Ok(DatePattern::parse(pattern)?.read(text, &self.calendar())?.map(Value::Date).into())
            }
        }
    }

    fn record_form(&mut self, execution: Serial, task: Option<Serial>, given: &FormProperties) -> Result {
        if self.context.history < HistoryLevel::Audit {
            return Ok(());
        }
        for (name, value) in given {
            self.record_detail(Detail {
                instance: Some(self.execution(execution)?.instance),
                execution: Some(execution),
                task,
                activity: self.open_activity(execution),
                at: self.context.now,
                name: name.clone(),
                kind: DetailKind::FormProperty { value: value.clone() },
            })?;
        }
        Ok(())
    }
}
