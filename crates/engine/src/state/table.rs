//! A table of rows that remembers what changed since the last commit.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Serial;

pub trait Row: Clone + Debug + PartialEq + Serialize + DeserializeOwned {
    /// Names the table in storage. Never reused.
    const TAG: u8;
    /// What rows are looked up by. Keys are derived, never stored.
    type Key: Clone + Debug + Ord;

    fn keys(&self) -> impl IntoIterator<Item = Self::Key>;
}

#[derive(Clone, Debug)]
pub struct Table<R: Row> {
    /// Boxed, since a node has room for eleven rows and most tables hold one or two.
    rows: BTreeMap<Serial, Box<R>>,
    /// Made by the first look-up, since most tables are loaded and dropped without one.
    index: OnceLock<BTreeSet<(R::Key, Serial)>>,
    /// Each touched row as it was at the last commit.
    undo: BTreeMap<Serial, Option<Box<R>>>,
}

/// A row before and after the uncommitted work. `None` is "absent".
#[derive(Debug)]
pub struct Change<'a, R> {
    pub serial: Serial,
    pub before: Option<&'a R>,
    pub after: Option<&'a R>,
}

impl<R: Row> Default for Table<R> {
    fn default() -> Self {
        Self { rows: BTreeMap::new(), index: OnceLock::new(), undo: BTreeMap::new() }
    }
}

impl<R: Row> Table<R> {
    pub fn get(&self, serial: Serial) -> Option<&R> {
        self.rows.get(&serial).map(Box::as_ref)
    }

    /// The row as it was at the last commit.
    pub fn committed(&self, serial: Serial) -> Option<&R> {
        self.undo.get(&serial).map_or_else(|| self.get(serial), Option::as_deref)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// All rows, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Serial, &R)> {
        self.rows.iter().map(|(serial, row)| (*serial, &**row))
    }

    /// The rows that have a key, oldest first.
    pub fn find(&self, key: R::Key) -> impl DoubleEndedIterator<Item = (Serial, &R)> {
        let range = (key.clone(), Serial(0))..=(key, Serial(u32::MAX));
        self.index().range(range).map(|(_, serial)| (*serial, &*self.rows[serial]))
    }

    pub fn insert(&mut self, serial: Serial, row: R) {
        let old = self.put(serial, Some(row.into()));
        self.undo.entry(serial).or_insert(old);
    }

    /// Changes a row in place; `None` if there is no such row.
    pub fn update<T>(&mut self, serial: Serial, change: impl FnOnce(&mut R) -> T) -> Option<T> {
        let row = self.rows.get_mut(&serial)?;
        self.undo.entry(serial).or_insert_with(|| Some(row.clone()));
        let Some(index) = self.index.get_mut() else { return Some(change(row)) };
        entries(serial, &**row).for_each(|entry| _ = index.remove(&entry));
        let result = change(row);
        index.extend(entries(serial, &**row));
        Some(result)
    }

    pub fn remove(&mut self, serial: Serial) -> Option<R> {
        let row = self.put(serial, None)?;
        Some(match self.undo.entry(serial) {
            Entry::Vacant(undo) => R::clone(undo.insert(Some(row)).as_ref()?),
            Entry::Occupied(_) => *row,
        })
    }

    /// Adds a row that is already stored.
    pub fn load(&mut self, serial: Serial, row: R) {
        self.put(serial, Some(row.into()));
    }

    pub fn changes(&self) -> impl Iterator<Item = Change<'_, R>> {
        self.undo
            .iter()
            .map(|(serial, before)| Change { serial: *serial, before: before.as_deref(), after: self.get(*serial) })
            .filter(|change| change.before != change.after)
    }

    pub(super) fn commit(&mut self) {
        self.undo.clear();
    }

    pub(super) fn roll_back(&mut self) {
        while let Some((serial, before)) = self.undo.pop_first() {
            self.put(serial, before);
        }
    }

    fn index(&self) -> &BTreeSet<(R::Key, Serial)> {
        self.index.get_or_init(|| self.iter().flat_map(|(serial, row)| entries(serial, row)).collect())
    }

    fn put(&mut self, serial: Serial, row: Option<Box<R>>) -> Option<Box<R>> {
        if let Some(index) = self.index.get_mut() {
            let old = self.rows.get(&serial).into_iter().flat_map(|old| entries(serial, &**old));
            old.for_each(|entry| _ = index.remove(&entry));
            index.extend(row.iter().flat_map(|row| entries(serial, &**row)));
        }
        match row {
            Some(row) => self.rows.insert(serial, row),
            None => self.rows.remove(&serial),
        }
    }
}

fn entries<R: Row>(serial: Serial, row: &R) -> impl Iterator<Item = (R::Key, Serial)> {
    row.keys().into_iter().map(move |key| (key, serial))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::state::Alias;

    fn scramble(table: &mut Table<Alias>, rng: &mut fastrand::Rng) {
        for _ in 0..20 {
            let (serial, alias) = (Serial(rng.u32(..8)), Alias(rng.u8(..4).to_string().into()));
            match rng.u8(..3) {
                0 => table.insert(serial, alias),
                1 => drop(table.update(serial, |row| *row = alias)),
                _ => drop(table.remove(serial)),
            }
        }
    }

    #[test]
    fn changes_replay_and_roll_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut table = Table::default();
        for _ in 0..200 {
            scramble(&mut table, &mut rng);
            table.commit();
            let before = table.clone();
            scramble(&mut table, &mut rng);

            let mut replica = Table { index: OnceLock::new(), ..before.clone() };
            for change in table.changes() {
                replica.put(change.serial, change.after.cloned().map(Box::new));
            }
            assert_eq!((&replica.rows, replica.index()), (&table.rows, table.index()));

            table.roll_back();
            assert_eq!((&table.rows, table.index()), (&before.rows, before.index()));
        }
    }
}
