//! What people do with tasks.

use crate::command::{Completion, TaskCommand, TaskUpdate};
use crate::definition::{EngineEvent, NodeKind, TaskEvent};
use crate::expr::Access;
use crate::state::{Delegation, Party, Past, Task};
use crate::transition::agenda::Step;
use crate::transition::links::{ASSIGNEE, PARTICIPANT};
use crate::transition::{Result, Transition, failed};
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub(super) fn create_task(&mut self, parent: Option<Serial>, fields: &TaskUpdate) -> Result<Serial> {
        parent.map(|parent| self.task(parent)).transpose()?;
        let mut row = Task { parent, ..Task::new(Name::default(), self.context.now) };
        fill(&mut row, fields);
        let task = self.tree.new_serial()?;
        self.tree.tasks.insert(task, row);
        Ok(task)
    }

    pub(super) fn on_task(&mut self, task: Serial, command: &TaskCommand) -> Result {
        self.task(task)?;
        match command {
            TaskCommand::Claim { assignee } => self.claim(task, assignee.as_ref()),
            TaskCommand::Delegate { assignee } => {
                self.require_active(task, "delegate")?;
                self.amend_task(task, |row| {
                    row.delegation = Some(Delegation::Pending);
                    row.owner = row.owner.take().or(row.assignee.clone());
                });
                self.assign(task, Some(assignee.clone()))
            }
            TaskCommand::Resolve => {
                self.require_active(task, "resolve")?;
                self.amend_task(task, |row| row.delegation = Some(Delegation::Resolved));
                self.assign(task, self.task(task)?.owner.clone())
            }
            TaskCommand::Update(fields) => self.update(task, fields),
            TaskCommand::Complete(completion) => {
                self.require_active(task, "complete")?;
                self.calls.subject = Some(task);
                self.complete(task, completion)
            }
            TaskCommand::SubmitForm(form) => {
                self.require_active(task, "submit a form to")?;
                self.calls.subject = Some(task);
                let Some(execution) = self.task(task)?.execution else { return failed("The task has no form") };
                self.submit_form(execution, execution, Some(task), form)?;
                self.complete(task, &Completion::default())
            }
            TaskCommand::Delete { reason, erase_history } => {
                if self.task(task)?.execution.is_some() {
                    return Err(Error::Forbidden("Cannot delete a task that is part of a process instance.".into()));
                }
                self.retire_task(task, reason.as_ref());
                self.tree.past.extend(erase_history.then_some(Past::Erased { serial: task }));
                Ok(())
            }
        }
    }

    /// `ClaimTaskCmd`.
    fn claim(&mut self, task: Serial, claimant: Option<&Name>) -> Result {
        self.require_active(task, "claim")?;
        let holder = self.task(task)?.assignee.clone();
        let user = match (claimant, &holder) {
            (Some(claimant), Some(holder)) if claimant != holder => {
                return Err(Error::AlreadyClaimed { task: self.public_id(task) });
            }
            (Some(user), _) | (None, Some(user)) => user.clone(),
            (None, None) => return Ok(()),
        };
        let claimed = claimant.map(|_| self.context.now);
        self.save_task(task, |row| row.claimed = claimed)?;
        self.assign(task, claimant.cloned())?;
        self.note_link(Some(task), None, ASSIGNEE, &Party::User(user), claimant.is_some())
    }

    /// `SaveTaskCmd` asks nothing about suspension or claims, and makes nobody a participant.
    fn update(&mut self, task: Serial, fields: &TaskUpdate) -> Result {
        let before = self.task(task)?.assignee.clone();
        self.save_task(task, |row| fill(row, fields))?;
        let assignee = self.task(task)?.assignee.clone();
        if assignee != before {
            self.notify_task(task, TaskEvent::Assignment)?;
            self.announce_task(EngineEvent::TaskAssigned, task)?;
            if self.context.dialect.involves_updated_assignee() {
                self.involve(task, assignee)?;
            }
        }
        Ok(())
    }

    /// `TaskHelper.completeTask`.
    fn complete(&mut self, task: Serial, completion: &Completion) -> Result {
        let Task { instance, execution, delegation, .. } = *self.task(task)?;
        if delegation == Some(Delegation::Pending) {
            return failed("A delegated task cannot be completed, but should be resolved instead.");
        }
        self.set_all(task, Access::Local, &completion.local)?;
        self.set_all(execution.unwrap_or(task), Access::Nearest, &completion.variables)?;
        self.set_all(task, Access::TransientLocal, &completion.transient_local)?;
        self.set_all(task, Access::Transient, &completion.transient)?;
        let (Some(instance), Some(execution)) = (instance, execution) else { return self.end_task(task, None) };

        let proceeds = self.notify_task_or_throw(task, TaskEvent::Complete)?;
        if let Some(user) = self.context.user {
            self.link(instance, PARTICIPANT, Party::User(user.clone()))?;
        }
        if let NodeKind::UserTask(settings) = &self.token(execution)?.kind {
            self.set_named(execution, settings.completer_variable.as_ref(), |this| this.context.user.cloned().into())?;
        }
        if self.tree.tasks.get(task).is_some() {
            self.announce_task(EngineEvent::TaskCompleted, task)?;
            self.end_task(task, None)?;
        }
        if proceeds {
            self.plan(execution, Step::Trigger);
        }
        Ok(())
    }
}

fn fill(task: &mut Task, fields: &TaskUpdate) {
    fn set<T: Clone>(field: &mut T, value: Option<&T>) {
        if let Some(value) = value {
            field.clone_from(value);
        }
    }
    set(&mut task.name, fields.name.as_ref());
    set(&mut task.description, fields.description.as_ref());
    set(&mut task.category, fields.category.as_ref());
    set(&mut task.form_key, fields.form_key.as_ref());
    set(&mut task.assignee, fields.assignee.as_ref());
    set(&mut task.owner, fields.owner.as_ref());
    set(&mut task.delegation, fields.delegation.as_ref());
    set(&mut task.due, fields.due.as_ref());
    set(&mut task.priority, fields.priority.as_ref());
    set(&mut task.tenant, fields.tenant.as_ref());
}
