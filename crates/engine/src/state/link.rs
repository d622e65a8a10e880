use serde::{Deserialize, Serialize};

use super::Row;
use crate::{Name, Serial};

/// A row of `ACT_RU_IDENTITYLINK`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// A task or an instance.
    pub holder: Serial,
    /// `candidate`, `starter`, `participant` or any other word.
    pub kind: Name,
    pub party: Party,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Party {
    User(Name),
    Group(Name),
    /// Only in history, where Flowable notes that a task lost its assignee or owner.
    Nobody,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LinkKey {
    Holder(Serial),
    Party(Serial, Party),
}

impl Row for Link {
    const TAG: u8 = b'l';
    type Key = LinkKey;

    fn keys(&self) -> impl IntoIterator<Item = LinkKey> {
        [LinkKey::Holder(self.holder), LinkKey::Party(self.holder, self.party.clone())]
    }
}
