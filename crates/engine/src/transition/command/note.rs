//! Comments, attachments and task events, which live only in history.

use crate::definition::EngineEvent;
use crate::state::{Attachment, Comment, Party, Past};
use crate::transition::observers::Entity;
use crate::transition::{Result, Transition, failed, serials};
use crate::{HistoryLevel, Serial};

impl Transition<'_> {
    /// `AddCommentCmd`.
    pub(super) fn comment(&mut self, task: Option<Serial>, instance: Option<Serial>, message: &str) -> Result<Serial> {
        task.into_iter().chain(instance).try_for_each(|holder| self.require_active(holder, "add a comment to"))?;
        if self.context.history == HistoryLevel::None {
            return failed("In order to use comments, history should be enabled");
        }
        self.note(task, instance, "comment", "AddComment", message.to_owned())
    }

    /// `CreateAttachmentCmd`.
    pub(super) fn attach(&mut self, attachment: &Attachment) -> Result<Serial> {
        let mut holders = attachment.task.into_iter().chain(attachment.instance);
        holders.try_for_each(|holder| self.require_active(holder, "add an attachment to"))?;
        let serial = self.tree.new_serial()?;
        let row = Attachment { user: self.context.user.cloned(), at: self.context.now, ..attachment.clone() };
        self.tree.past.push(Past::Attachment { serial, row });
        self.note_attachment(attachment, "AddAttachment")?;
        self.announce_in(attachment.instance, EngineEvent::EntityCreated, Entity::Attachment(serial))?;
        Ok(serial)
    }

    pub(super) fn detach(&mut self, serial: Serial, attachment: &Attachment) -> Result {
        self.tree.past.push(Past::Erased { serial });
        self.note_attachment(attachment, "DeleteAttachment")?;
        self.announce_in(attachment.instance, EngineEvent::EntityDeleted, Entity::Attachment(serial))
    }

    pub(super) fn erase(&mut self, serial: Serial) -> Result {
        if self.is_live(serial) || self.tree.tasks.get(serial).is_some() {
            return failed(format!(
                "Cannot delete the history of '{}', which is still running",
                self.public_id(serial)
            ));
        }
        // Activities that never ended are still rows. With the root, the instances that it called are erased too.
        let unfinished =
            self.tree.activities.iter().filter(|(_, row)| serial == Serial::ROOT || row.instance == serial);
        for activity in serials(unfinished) {
            self.tree.activities.remove(activity);
        }
        self.tree.past.push(Past::Erased { serial });
        Ok(())
    }

    /// `AbstractHistoryManager.createIdentityLinkComment`.
    pub(super) fn note_link(
        &mut self,
        task: Option<Serial>,
        instance: Option<Serial>,
        kind: &str,
        party: &Party,
        added: bool,
    ) -> Result {
        let (id, action) = match (party, added) {
            (Party::User(user), true) => (user, "AddUserLink"),
            (Party::User(user), false) => (user, "DeleteUserLink"),
            (Party::Group(group), true) => (group, "AddGroupLink"),
            (Party::Group(group), false) => (group, "DeleteGroupLink"),
            (Party::Nobody, _) => return Ok(()),
        };
        if self.context.history >= HistoryLevel::Audit {
            self.note(task, instance, "event", action, format!("{id}_|_{kind}"))?;
        }
        Ok(())
    }

    fn announce_in(&mut self, instance: Option<Serial>, event: EngineEvent, entity: Entity<'_>) -> Result {
        instance
            .filter(|&instance| self.is_live(instance))
            .map_or(Ok(()), |instance| self.announce(event, instance, entity))
    }

    fn note_attachment(&mut self, attachment: &Attachment, action: &str) -> Result {
        let name = attachment.name.as_deref().unwrap_or_default().to_owned();
        self.note(attachment.task, attachment.instance, "event", action, name).map(drop)
    }

    fn note(
        &mut self,
        task: Option<Serial>,
        instance: Option<Serial>,
        kind: &str,
        action: &str,
        message: String,
    ) -> Result<Serial> {
        let (user, at) = (self.context.user.cloned(), self.context.now);
        let row = Comment { task, instance, kind: kind.into(), action: action.into(), user, at, message };
        let serial = self.tree.new_serial()?;
        self.tree.past.push(Past::Comment { serial, row });
        self.announce_in(instance, EngineEvent::EntityCreated, Entity::Comment(serial))?;
        Ok(serial)
    }
}
