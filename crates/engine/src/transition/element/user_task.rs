//! Opening a user task (`UserTaskActivityBehavior`).

use crate::definition::{EngineEvent, TaskEvent, UserTask};
use crate::expr::Expression;
use crate::state::{Party, Task};
use crate::transition::links::CANDIDATE;
use crate::transition::token::Token;
use crate::transition::{Result, Transition, illegal};
use crate::value::Value;
use crate::{Name, Serial};

impl Transition<'_> {
    pub fn open_user_task(&mut self, token: &Token, settings: &UserTask) -> Result {
        let execution = token.execution;
        let row = self.describe_task(token, settings)?;
        let skipped = self.is_skipped(token)?;
        let task = self.tree.new_serial()?;
        self.tree.tasks.insert(task, row);
        if let Some(activity) = self.open_activity(execution) {
            self.tree.activities.update(activity, |row| row.task = Some(task));
        }
        if skipped {
            // History shows even a skipped task, given to nobody.
            self.retire_task(task, None);
            return self.leave(token);
        }
        self.announce_task(EngineEvent::EntityCreated, task)?;
        self.staff_task(execution, task, settings)?;
        if self.notify_task_or_throw(task, TaskEvent::Create)? {
            self.announce_task(EngineEvent::TaskCreated, task)?;
            self.set_named(execution, settings.id_variable.as_ref(), |this| this.public_id(task).into())?;
        }
        Ok(())
    }

    fn describe_task(&mut self, token: &Token, settings: &UserTask) -> Result<Task> {
        let execution = token.execution;
        let mut task = Task::new(self.instance_of(execution)?.tenant.clone(), self.context.now);
        task.instance = Some(self.execution(execution)?.instance);
        task.execution = Some(execution);
        task.element = Some(token.id.clone());
        task.name = match self.open_activity(execution).and_then(|activity| self.tree.activities.get(activity)) {
            // The visit has evaluated the name. Flowable evaluates the result again; here text stays text.
            Some(visit) if token.label.is_some() && self.context.dialect.evaluates_activity_names() => {
                visit.name.as_deref().filter(|name| !name.is_empty()).map(|name| name.trim_ascii().into())
            }
            _ => self.optional_caption(execution, settings.name.as_ref())?,
        };
        task.description = self.optional_caption(execution, settings.description.as_ref())?;
        if let Some(due) = &settings.due_date {
            let due = self.evaluate(execution, due)?;
            task.due = self.calendar().task_due_date(&due)?;
        }
        if let Some(priority) = &settings.priority {
            task.priority = priority_of(&self.evaluate(execution, priority)?)?;
        }
        task.category = self.optional_caption(execution, settings.category.as_ref())?;
        task.form_key = self.optional_caption(execution, settings.form_key.as_ref())?;
        Ok(task)
    }

    fn optional_caption(&mut self, execution: Serial, expression: Option<&Expression>) -> Result<Option<Name>> {
        expression.map_or(Ok(None), |expression| self.caption(execution, expression))
    }

    fn staff_task(&mut self, execution: Serial, task: Serial, settings: &UserTask) -> Result {
        let is_someone = |user: &Name| !user.is_empty();
        if let Some(assignee) = self.text(execution, settings.assignee.as_ref())?.filter(is_someone) {
            self.assign(task, Some(assignee))?;
        }
        if let Some(owner) = self.text(execution, settings.owner.as_ref())?.filter(is_someone) {
            self.set_owner(task, Some(owner))?;
        }
        let groups = settings.candidate_groups.iter().map(|groups| (groups, Party::Group as fn(Name) -> Party));
        for (expression, party) in groups.chain(settings.candidate_users.iter().map(|users| (users, Party::User as _)))
        {
            for id in self.parties(execution, expression)? {
                self.link_task(task, CANDIDATE, party(id))?;
            }
        }
        Ok(())
    }
}

fn priority_of(value: &Value) -> Result<i32> {
    let priority = match value {
        Value::Null => Some(Task::DEFAULT_PRIORITY),
        Value::String(text) => text.parse().ok(),
        number => number.int_value(),
    };
    priority.map_or_else(|| illegal("Priority does not resolve to a number"), Ok)
}
