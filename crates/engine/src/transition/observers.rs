//! Telling a model's event listeners (`FlowableEventSupport`). The call's fields say what the event is about.

use super::{Result, Transition};
use crate::command::Variables;
use crate::definition::{EngineEvent, EntityKind};
use crate::state::{Job, JobQueue};
use crate::{Error, Serial};

/// The row that an event is about.
#[derive(Clone, Copy)]
pub enum Entity<'a> {
    /// Flowable's event for a cancelled instance carries no row.
    None,
    Attachment(Serial),
    Comment(Serial),
    Execution(Serial),
    Job(Serial, &'a Job),
    Task(Serial),
}

impl Entity<'_> {
    /// The kind, Flowable's class, and the row.
    fn identity(self) -> Option<(EntityKind, &'static str, Serial)> {
        Some(match self {
            Self::None => return None,
            Self::Attachment(serial) => (EntityKind::Attachment, "Attachment", serial),
            Self::Comment(serial) => (EntityKind::Comment, "Comment", serial),
            Self::Execution(serial) => (EntityKind::Execution, "Execution", serial),
            Self::Task(serial) => (EntityKind::Task, "Task", serial),
            Self::Job(serial, job) => {
                let class = match job.queue {
                    JobQueue::Ready => "Job",
                    JobQueue::Timer => "TimerJob",
                    JobQueue::External => "ExternalWorkerJob",
                    JobQueue::Suspended => "SuspendedJob",
                    JobQueue::DeadLetter => "DeadLetterJob",
                };
                (EntityKind::Job, class, serial)
            }
        })
    }
}

impl Transition<'_> {
    /// `execution` is where the event happens, which may have just been removed.
    pub fn announce(&mut self, event: EngineEvent, execution: Serial, entity: Entity<'_>) -> Result {
        let model = self.model(execution)?;
        let kind = entity.identity().map(|(kind, ..)| kind);
        for listener in &model.event_listeners {
            if listener.events.contains(&event) && (listener.entity.is_none() || listener.entity == kind) {
                let outer = self.event.replace(event.name());
                let outcome = self.call_handler(execution, &listener.handler, self.describe(entity));
                self.event = outer;
                match outcome {
                    // Were a failure not counted, the job would be tried for ever.
                    Err(Error::Failed(_) | Error::Bpmn { .. }) if self.counts_failure => {}
                    Err(error @ Error::Bpmn { .. }) => return Err(Error::Failed(error.to_string())),
                    outcome => outcome?,
                }
            }
        }
        Ok(())
    }

    /// A task that stands alone belongs to no model.
    pub fn announce_task(&mut self, event: EngineEvent, task: Serial) -> Result {
        let execution = self.tree.tasks.get(task).and_then(|row| row.execution);
        execution.map_or(Ok(()), |execution| self.announce(event, execution, Entity::Task(task)))
    }

    fn describe(&self, entity: Entity<'_>) -> Variables {
        let Some((_, class, serial)) = entity.identity() else { return Vec::new() };
        let mut fields = vec![("entity".into(), class.into()), ("entityId".into(), self.public_id(serial).into())];
        if let Entity::Job(_, job) = entity {
            let failure = job.failure.as_ref().and_then(|failure| failure.message.clone());
            fields.extend([
                ("handlerType".into(), job.kind.handler().into()),
                ("retries".into(), job.retries.into()),
                ("exceptionMessage".into(), failure.into()),
            ]);
        }
        fields
    }
}
