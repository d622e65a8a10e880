//! A call tree at one revision, with who may change it.

use std::ops::Deref;

use flowshift_engine::state::{Row, Table, TableVisitor};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, Tree, TreeId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub tree: Tree,
    /// The number of commits so far. Zero means that there is no such tree.
    pub revision: u64,
    pub owner: Owner,
    /// What the importer keeps with the owner.
    pub note: Vec<u8>,
    /// Whether the store has its rows as one value.
    pub(crate) is_packed: bool,
    /// The bytes of its large rows, with those that were replaced since it was loaded.
    pub(crate) bulk: usize,
    /// While a transition is calling outside, the time until which nobody else may write.
    pub(crate) leased_until: Option<Timestamp>,
    /// The store's era, unless the revision is that of this process's own commit.
    pub(crate) loaded_in: Option<u64>,
}

/// The one engine that may change a tree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Owner {
    #[default]
    Native,
    Flowable,
    /// Neither: an import holds it. Once `until` has passed, whoever needs the tree undoes the move.
    Importing {
        until: Timestamp,
    },
    /// Neither: a rollback holds it.
    Returning {
        until: Timestamp,
    },
    /// Flowable, under new ids: pairs of the old id and the new.
    Returned {
        ids: Vec<(Name, Name)>,
    },
}

impl Owner {
    /// The end of the hold, if the tree is on its way from one engine to the other.
    pub fn moving_until(&self) -> Option<Timestamp> {
        match self {
            Self::Importing { until } | Self::Returning { until } => Some(*until),
            _ => None,
        }
    }
}

impl Snapshot {
    pub(crate) fn empty(id: TreeId) -> Self {
        Self {
            tree: Tree::new(id),
            revision: 0,
            owner: Owner::Native,
            note: Vec::new(),
            is_packed: false,
            bulk: 0,
            leased_until: None,
            loaded_in: None,
        }
    }

    pub fn exists(&self) -> bool {
        self.revision > 0
    }

    pub(crate) fn was_handed_over(&self) -> bool {
        !self.aliases.is_empty() || !self.note.is_empty()
    }

    /// An import leaves a tree packed, and its first transition unpacks it for good.
    pub(crate) fn is_as_imported(&self) -> bool {
        self.is_packed && !self.aliases.is_empty()
    }

    pub(crate) fn row_count(&self) -> usize {
        let mut count = RowCount(0);
        self.visit(&mut count);
        count.0
    }

    /// Whether a transition is in the middle of its outside calls.
    pub fn is_leased(&self, now: Timestamp) -> bool {
        self.leased_until.is_some_and(|until| until > now)
    }
}

struct RowCount(usize);

impl TableVisitor for RowCount {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        self.0 += table.len();
    }
}

impl Deref for Snapshot {
    type Target = Tree;

    fn deref(&self) -> &Tree {
        &self.tree
    }
}
