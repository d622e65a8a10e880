//! What each command does before the agenda takes over.

mod change_state;
mod execution;
mod instance;
mod job;
mod link;
mod migration;
mod note;
mod start;
mod task;
mod worker;

use super::variables::access;
use super::{Result, Transition, failed};
use crate::{Command, Serial};

impl Transition<'_> {
    /// Runs a command until every token waits.
    pub fn perform(&mut self, command: &Command) -> Result {
        let mut created = None;
        match command {
            Command::Start(start) => created = Some(self.start(start)?),
            Command::CreateTask { parent, fields } => created = Some(self.create_task(*parent, fields)?),
            Command::Instance(instance, command) => self.on_instance(*instance, command)?,
            Command::Execution(execution, command) => created = self.on_execution(*execution, command)?,
            Command::Task(task, command) => self.on_task(*task, command)?,
            Command::Job(job, command) => created = self.on_job(*job, command)?,
            Command::SetVariables { holder, local, variables } => {
                self.require_active(*holder, "set variables to")?;
                self.set_all(*holder, access(*local, false), variables)?;
            }
            Command::RemoveVariables { holder, local, names } => {
                self.require_active(*holder, "remove variables from")?;
                names.iter().try_for_each(|name| self.unset(*holder, access(*local, false), name))?;
            }
            Command::AddLink { holder, kind, party } => self.add_link(*holder, kind, party)?,
            Command::RemoveLink { holder, kind, party } => self.remove_link(*holder, kind, party)?,
            Command::AddComment { task, instance, message } => created = Some(self.comment(*task, *instance, message)?),
            Command::AddAttachment(attachment) => created = Some(self.attach(attachment)?),
            Command::RemoveAttachment(serial, attachment) => self.detach(*serial, attachment)?,
            Command::Erase(serial) => self.erase(*serial)?,
            Command::Signal { name, tenant, variables, asynchronous } => {
                self.broadcast(name, tenant, variables, *asynchronous)?;
            }
            Command::Delivered(signal) => drop(self.tree.outbox.remove(*signal)),
            Command::Flow(command) => self.on_flow(command)?,
            Command::All(commands) => commands.iter().try_for_each(|command| self.perform(command))?,
        }
        self.outcome.created = created.or(self.outcome.created);
        self.settle()
    }

    /// `NeedsActiveTaskCmd` and `NeedsActiveExecutionCmd`.
    pub fn require_active(&self, holder: Serial, action: &str) -> Result {
        let (what, suspended) = match self.tree.tasks.get(holder) {
            Some(task) => ("task", task.suspended),
            None if self.is_live(holder) => ("execution", self.instance_of(holder)?.suspended),
            None => return Err(self.missing("task or execution", holder)),
        };
        if suspended {
            failed(format!("Cannot {action} a suspended {what} '{}'", self.public_id(holder)))
        } else {
            Ok(())
        }
    }
}
