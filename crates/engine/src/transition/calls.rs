//! Calls to the outside, and what the user's Java may do in answer.

use std::collections::BTreeMap;

use super::{Result, Transition, failed};
use crate::command::Variables;
use crate::definition::JavaHandler;
use crate::expr::{Access, TaskEdit};
use crate::outside::{Answer, Argument, Call, JavaCall, Request, Target, TaskChanges};
use crate::value::Value;
use crate::{Error, Name, Serial};

/// What idempotency keys are made of.
#[derive(Default)]
pub struct CallLog {
    /// The row that the transition uses up: the task completed, the job run, the wait ended. Every attempt has the
    /// same, whatever else happened to the tree in between. Other commands take a new serial.
    pub subject: Option<Serial>,
    counts: BTreeMap<Name, u32>,
}

impl Transition<'_> {
    pub fn call(&mut self, execution: Serial, request: Request) -> Result<Answer> {
        let element = match &self.execution(execution)?.element {
            Some(element) => element.clone(),
            None => self.model(execution)?.key.clone(),
        };
        let subject = self.calls.subject.map_or_else(|| self.tree.new_serial(), Ok)?;
        self.calls.subject = Some(subject);
        let count = self.calls.counts.entry(element.clone()).or_default();
        *count += 1;
        // The key travels in a header, so it holds only ASCII.
        let idempotency_key = format!("{}:{}:{count}", self.tree.id().row(subject), element.escape_default());
        self.context.outside.call(&Call { idempotency_key, element, request })
    }

    pub fn call_java(&mut self, holder: Serial, java: &JavaHandler) -> Result<Value> {
        let mut fields = Vec::with_capacity(java.fields.len());
        for field in &java.fields {
            fields.push((field.name.clone(), self.evaluate(holder, &field.value)?));
        }
        self.call_binding(holder, java.target.clone().into(), fields)
    }

    pub fn call_handler(&mut self, holder: Serial, java: &JavaHandler, fields: Variables) -> Result {
        self.call_binding(holder, java.target.clone().into(), fields).map(drop)
    }

    pub fn call_method(&mut self, holder: Serial, bean: &str, method: &str, arguments: Vec<Argument>) -> Result<Value> {
        self.call_binding(holder, Target::Method { bean: bean.into(), method: method.into(), arguments }, Vec::new())
    }

    fn call_binding(&mut self, holder: Serial, target: Target, fields: Variables) -> Result<Value> {
        let task = self.tree.tasks.get(holder).map(|task| (holder, task.execution));
        let execution = task.and_then(|(_, execution)| execution).unwrap_or(holder);
        let instance = self.instance_of(execution)?;
        let call = JavaCall {
            target,
            event: self.event,
            definition: instance.definition.clone(),
            instance: self.public_id(self.execution(execution)?.instance),
            execution: self.public_id(execution),
            task: task.map(|(task, _)| self.public_id(task)),
            business_key: instance.business_key.clone(),
            tenant: instance.tenant.clone(),
            fields,
            variables: self.visible_variables(holder),
        };
        let Answer::Java(answer) = self.call(execution, Request::Java(call))? else { return wrong_answer() };
        self.set_all(holder, Access::Nearest, &answer.variables)?;
        self.set_all(holder, Access::Local, &answer.local_variables)?;
        self.set_all(holder, Access::Transient, &answer.transient_variables)?;
        if answer.task != TaskChanges::default() {
            self.change_task(task.map(|(task, _)| task), answer.task)?;
        }
        answer.error_code.map_or(Ok(answer.value.unwrap_or_default()), |code| Err(Error::Bpmn { code }))
    }

    fn change_task(&mut self, task: Option<Serial>, changes: TaskChanges) -> Result {
        let Some(task) = task else { return failed("Only the binding of a task listener can change a task") };
        self.amend_task(task, |row| {
            row.assignee = changes.assignee.unwrap_or(row.assignee.take());
            row.owner = changes.owner.unwrap_or(row.owner.take());
        });
        let users = changes.candidate_users.into_iter().map(TaskEdit::AddCandidateUser);
        let mut edits = users.chain(changes.candidate_groups.into_iter().map(TaskEdit::AddCandidateGroup));
        edits.try_for_each(|edit| self.edit_task(task, edit))
    }
}

pub fn wrong_answer<T>() -> Result<T> {
    failed("An outside call was given the answer to a call of another kind")
}
