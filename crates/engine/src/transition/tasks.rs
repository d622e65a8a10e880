//! Changing and ending task rows (`TaskHelper`).
//!
//! Flowable copies a task to history only at certain moments. A change made in between stays out of history until
//! the next of them, and for good if the task ends first.

use super::links::{ASSIGNEE, CANDIDATE, OWNER};
use super::{Result, Transition, serials, unsupported};
use crate::definition::{EngineEvent, TaskEvent};
use crate::expr::TaskEdit;
use crate::state::{Party, Past, Task, TaskKey};
use crate::{Error, Name, Serial};

impl Transition<'_> {
    pub fn task(&self, serial: Serial) -> Result<&Task> {
        self.tree.tasks.get(serial).ok_or_else(|| self.missing("task", serial))
    }

    /// Changes a task without telling history.
    pub fn amend_task(&mut self, task: Serial, change: impl FnOnce(&mut Task)) {
        self.tree.tasks.update(task, |row| {
            let recorded = row.recorded.take().unwrap_or_else(|| Box::new(row.clone()));
            change(row);
            // History has no column for the delegation state.
            let unchanged = Task { delegation: row.delegation, ..Task::clone(&recorded) } == *row;
            row.recorded = (!unchanged).then_some(recorded);
        });
    }

    /// Changes a task, and brings history up to date (`HistoricTaskServiceImpl.recordTaskInfoChange`).
    pub fn save_task(&mut self, task: Serial, change: impl FnOnce(&mut Task)) -> Result {
        let people = |row: &Task| (row.assignee.clone(), row.owner.clone());
        let (old_assignee, old_owner) = people(self.task(task)?.in_history());
        self.tree.tasks.update(task, |row| {
            change(row);
            row.recorded = None;
        });
        let (assignee, owner) = people(self.task(task)?);
        if assignee != old_assignee {
            if let Some(activity) = self.task(task)?.execution.and_then(|execution| self.open_activity(execution)) {
                self.tree.activities.update(activity, |row| row.assignee.clone_from(&assignee));
            }
            self.record_link(task, ASSIGNEE, assignee)?;
        }
        if owner != old_owner {
            self.record_link(task, OWNER, owner)?;
        }
        Ok(())
    }

    pub fn assign(&mut self, task: Serial, assignee: Option<Name>) -> Result {
        if self.task(task)?.assignee != assignee {
            self.save_task(task, |row| row.assignee = assignee)?;
            self.notify_task_or_throw(task, TaskEvent::Assignment)?;
            self.announce_task(EngineEvent::TaskAssigned, task)?;
            self.involve(task, self.tree.tasks.get(task).and_then(|row| row.assignee.clone()))?;
        }
        Ok(())
    }

    pub fn set_owner(&mut self, task: Serial, owner: Option<Name>) -> Result {
        if self.task(task)?.owner != owner {
            self.save_task(task, |row| row.owner.clone_from(&owner))?;
            self.involve(task, owner)?;
        }
        Ok(())
    }

    /// A listener's setter on its `DelegateTask`.
    pub fn edit_task(&mut self, task: Serial, edit: TaskEdit) -> Result {
        match edit {
            TaskEdit::AddCandidateUser(user) => return self.link_task(task, CANDIDATE, Party::User(user)),
            TaskEdit::AddCandidateGroup(group) => return self.link_task(task, CANDIDATE, Party::Group(group)),
            TaskEdit::Name(name) => self.amend_task(task, |row| row.name = name),
            TaskEdit::Description(text) => self.amend_task(task, |row| row.description = text),
            TaskEdit::Assignee(user) => self.amend_task(task, |row| row.assignee = user),
            TaskEdit::Owner(user) => self.amend_task(task, |row| row.owner = user),
            TaskEdit::Category(category) => self.amend_task(task, |row| row.category = category),
            TaskEdit::FormKey(key) => self.amend_task(task, |row| row.form_key = key),
            TaskEdit::Priority(priority) => self.amend_task(task, |row| row.priority = priority),
            TaskEdit::DueDate(due) => self.amend_task(task, |row| row.due = due),
        }
        Ok(())
    }

    /// Runs a task's delete listeners and moves it to history. Completing a task deletes it too, with no reason.
    pub fn end_task(&mut self, task: Serial, reason: Option<&Name>) -> Result {
        match self.notify_task(task, TaskEvent::Delete) {
            Err(Error::Bpmn { code }) => unsupported(format!("A delete listener threw the BPMN error '{code}'")),
            outcome => outcome,
        }?;
        self.announce_task(EngineEvent::EntityDeleted, task)?;
        self.retire_task(task, reason);
        Ok(())
    }

    /// Moves a task and its sub-tasks to history.
    pub fn retire_task(&mut self, task: Serial, reason: Option<&Name>) {
        let mut pending = vec![task];
        while let Some(serial) = pending.pop() {
            pending.extend(serials(self.tree.tasks.find(TaskKey::Parent(serial))));
            self.retire_links(serial);
            self.retire_variables(serial);
            if let Some(mut row) = self.tree.tasks.remove(serial) {
                let row = row.recorded.take().map_or(row, |recorded| *recorded);
                self.tree.past.push(Past::Task { serial, row, ending: self.ending(None, reason) });
            }
        }
    }
}
