//! The bytes of an archived tree. They do not follow the store's layout, so that an upgrade of the store leaves them be.

use std::collections::BTreeMap;

use flowshift_engine::state::{Past, Row, Table, TableVisitor, TableVisitorMut};
use flowshift_engine::{Serial, Tree, TreeId};

use super::Copy;
use crate::store::StoreError;
use crate::{Snapshot, codec};

/// The rows that a finished tree still has, such as the ids that Flowable gave, by their table's tag.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Tables(BTreeMap<u8, Vec<u8>>);

pub fn encode(copy: &Copy) -> Vec<u8> {
    let mut tables = Tables::default();
    copy.snapshot.visit(&mut tables);
    codec::encode(&(copy.snapshot.revision, copy.snapshot.next_serial(), tables, &copy.journal))
}

pub fn decode(id: TreeId, bytes: &[u8]) -> Result<Copy, StoreError> {
    let (revision, next_serial, tables, journal): (u64, Serial, Tables, Vec<Past>) = codec::decode(bytes, "a tree")?;
    let (mut tree, mut loader) = (Tree::resume(id, next_serial), Loader { tables, outcome: Ok(()) });
    tree.visit_mut(&mut loader);
    loader.outcome.map(|()| Copy { snapshot: Snapshot { tree, revision, ..Snapshot::empty(id) }.into(), journal })
}

impl TableVisitor for Tables {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        if !table.is_empty() {
            self.0.insert(R::TAG, codec::encode(&table.iter().collect::<Vec<_>>()));
        }
    }
}

struct Loader {
    tables: Tables,
    outcome: Result<(), StoreError>,
}

impl TableVisitorMut for Loader {
    fn visit<R: Row>(&mut self, table: &mut Table<R>) {
        match self.tables.0.get(&R::TAG).map(|bytes| codec::decode::<Vec<(Serial, R)>>(bytes, "a table")).transpose() {
            Ok(rows) => rows.into_iter().flatten().for_each(|(serial, row)| table.load(serial, row)),
            Err(damage) => self.outcome = Err(damage),
        }
    }
}
