use serde::{Deserialize, Serialize};

use super::Row;
use crate::time::Timestamp;
use crate::value::Value;
use crate::{Name, Serial};

/// A row of `ACT_RU_VARIABLE`. As there, a task's own variable also names the task's execution and instance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub instance: Option<Serial>,
    pub execution: Option<Serial>,
    pub task: Option<Serial>,
    pub name: Name,
    pub value: Value,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// Flowable's `REV_`: how many transitions have stored another value, the first included.
    pub revision: u32,
}

impl Variable {
    /// The task or execution that the variable is local to.
    pub fn holder(&self) -> Serial {
        self.task.or(self.execution).unwrap_or(Serial::ROOT)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VariableKey {
    Holder(Serial),
    Named(Serial, Name),
}

impl Row for Variable {
    const TAG: u8 = b'v';
    type Key = VariableKey;

    fn keys(&self) -> impl IntoIterator<Item = VariableKey> {
        [VariableKey::Holder(self.holder()), VariableKey::Named(self.holder(), self.name.clone())]
    }
}
