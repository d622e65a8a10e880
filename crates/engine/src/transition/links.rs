//! Identity links (`IdentityLinkUtil`, `DefaultIdentityLinkInterceptor`).

use super::{Result, Transition};
use crate::state::{Link, LinkKey, Party, Past};
use crate::{Name, Serial};

pub const CANDIDATE: &str = "candidate";
pub const PARTICIPANT: &str = "participant";
pub const ASSIGNEE: &str = "assignee";
pub const OWNER: &str = "owner";

impl Transition<'_> {
    /// Flowable keeps duplicates.
    pub fn link(&mut self, holder: Serial, kind: &str, party: Party) -> Result {
        let serial = self.tree.new_serial()?;
        self.tree.links.insert(serial, Link { holder, kind: kind.into(), party });
        Ok(())
    }

    pub fn link_task(&mut self, task: Serial, kind: &str, party: Party) -> Result {
        self.link(task, kind, party.clone())?;
        match party {
            Party::User(user) => self.involve(task, Some(user)),
            Party::Group(_) | Party::Nobody => Ok(()),
        }
    }

    /// Makes a task's user a participant of its instance, once.
    pub fn involve(&mut self, task: Serial, user: Option<Name>) -> Result {
        let instance = self.tree.tasks.get(task).and_then(|task| task.instance);
        let (Some(instance), Some(party)) = (instance, user.map(Party::User)) else { return Ok(()) };
        let known =
            self.tree.links.find(LinkKey::Party(instance, party.clone())).any(|(_, link)| &*link.kind == PARTICIPANT);
        if known { Ok(()) } else { self.link(instance, PARTICIPANT, party) }
    }

    /// A link that only history has: a task's new assignee or owner.
    pub fn record_link(&mut self, holder: Serial, kind: &str, user: Option<Name>) -> Result {
        let row = Link { holder, kind: kind.into(), party: user.map_or(Party::Nobody, Party::User) };
        let serial = self.tree.new_serial()?;
        self.tree.past.push(Past::Link { serial, row });
        Ok(())
    }
}
