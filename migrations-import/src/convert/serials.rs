//! Numbers the rows of a tree, and keeps the ids that Flowable gave them.

use std::collections::HashMap;

use flowshift_engine::state::Alias;
use flowshift_engine::{Name, Serial, Tree, TreeId};
use flowshift_shadow::creation_order;
use foldhash::fast::RandomState;

pub struct Serials<'r> {
    of_id: HashMap<&'r Name, Serial, RandomState>,
    next: Serial,
}

impl<'r> Serials<'r> {
    pub fn new(root: &'r Name) -> Self {
        let mut serials =
            Self { of_id: HashMap::with_capacity_and_hasher(32, RandomState::default()), next: Serial::ROOT };
        serials.of(root);
        serials
    }

    /// The serial of a row, whether or not the row still exists: history names executions that are long gone.
    pub fn of(&mut self, id: &'r Name) -> Serial {
        let serial = *self.of_id.entry(id).or_insert(self.next);
        if serial == self.next {
            self.next.0 += 1;
        }
        serial
    }

    pub fn of_optional(&mut self, id: &'r Option<Name>) -> Option<Serial> {
        id.as_ref().map(|id| self.of(id))
    }

    /// A serial for a row whose id no client sees.
    pub fn unnamed(&mut self) -> Serial {
        self.next.0 += 1;
        Serial(self.next.0 - 1)
    }

    /// Numbers rows in the order in which they were made, as the engine would have.
    pub fn number(&mut self, ids: impl Iterator<Item = &'r Name>) {
        let mut ids: Vec<_> = ids.collect();
        ids.sort_by_cached_key(|id| creation_order(id));
        for id in ids {
            self.of(id);
        }
    }

    /// A tree that holds nothing but the aliases.
    pub fn into_tree(self, id: TreeId) -> Tree {
        let mut tree = Tree::resume(id, self.next);
        for (alias, serial) in self.of_id {
            tree.aliases.load(serial, Alias(alias.clone()));
        }
        tree
    }
}
