//! Adding and removing identity links (`AddIdentityLinkCmd`, `DeleteIdentityLinkCmd`).

use crate::state::{LinkKey, Party};
use crate::transition::links::{ASSIGNEE, OWNER};
use crate::transition::{Result, Transition, illegal, serials};
use crate::{Name, Serial};

impl Transition<'_> {
    pub(super) fn add_link(&mut self, holder: Serial, kind: &Name, party: &Party) -> Result {
        let (Party::User(id) | Party::Group(id)) = party else { return illegal("identityId is null") };
        let Some(task) = self.tree.tasks.get(holder) else {
            self.require_instance(holder)?;
            self.link(holder, kind, party.clone())?;
            return self.note_link(None, Some(holder), kind, party, true);
        };
        self.require_active(holder, "add a link to")?;
        match &**kind {
            ASSIGNEE if task.assignee.as_ref() == Some(id) => return Ok(()),
            OWNER if task.owner.as_ref() == Some(id) => return Ok(()),
            ASSIGNEE => self.assign(holder, Some(id.clone()))?,
            OWNER => self.set_owner(holder, Some(id.clone()))?,
            _ => self.link_task(holder, kind, party.clone())?,
        }
        self.note_link(Some(holder), None, kind, party, true)
    }

    pub(super) fn remove_link(&mut self, holder: Serial, kind: &Name, party: &Party) -> Result {
        if self.tree.tasks.get(holder).is_none() {
            self.require_instance(holder)?;
            self.unlink(holder, kind, party);
            return self.note_link(None, Some(holder), kind, party, false);
        }
        self.require_active(holder, "remove a link from")?;
        match (&**kind, party) {
            (ASSIGNEE | OWNER, Party::Group(_)) => {
                return illegal(format!("Incompatible usage: cannot use type '{kind}' together with a groupId"));
            }
            (ASSIGNEE, _) => self.assign(holder, None)?,
            (OWNER, _) => self.set_owner(holder, None)?,
            _ => self.unlink(holder, kind, party),
        }
        self.note_link(Some(holder), None, kind, party, false)
    }

    fn unlink(&mut self, holder: Serial, kind: &Name, party: &Party) {
        let links = self.tree.links.find(LinkKey::Party(holder, party.clone()));
        for link in serials(links.filter(|(_, link)| link.kind == *kind)) {
            self.tree.links.remove(link);
        }
    }
}
