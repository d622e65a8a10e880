//! All rows of a tree as one value. Redis spends more on each field than on many bytes.
//!
//! A pack has a section for each table that has rows: its tag, its length, and each serial with its row.

use flowshift_engine::state::{Past, Row, Table, TableVisitor, TableVisitorMut};
use flowshift_engine::{Serial, Tree, TreeId};
use serde::Serialize;

use crate::Snapshot;
use crate::codec::decode;
use crate::store::StoreError;

pub fn pack(tree: &Tree) -> Vec<u8> {
    let mut packer = Packer(Vec::with_capacity(1024));
    tree.visit(&mut packer);
    packer.0
}

pub fn unpack(pack: &[u8], tree: &mut Tree) -> Result<(), StoreError> {
    let mut unpacker = Unpacker { sections: Vec::new(), is_damaged: false };
    let mut rest = pack;
    while let Some((&tag, after)) = rest.split_first() {
        let (section, after) = split_measured(after)?;
        unpacker.sections.push((tag, section));
        rest = after;
    }
    tree.visit_mut(&mut unpacker);
    if unpacker.is_damaged || !unpacker.sections.is_empty() { Err(damaged()) } else { Ok(()) }
}

/// A frozen copy: the pack of a tree, its next serial, and its `past`, which is its whole journal.
pub fn freeze(tree: &Tree, pack: &[u8]) -> Vec<u8> {
    let mut frozen = Vec::with_capacity(pack.len() + 512);
    frozen.extend((pack.len() as u32).to_le_bytes());
    frozen.extend_from_slice(pack);
    append(&mut frozen, &(tree.next_serial(), &tree.past));
    frozen
}

pub fn frozen_snapshot(id: TreeId, frozen: &[u8]) -> Result<Snapshot, StoreError> {
    let (pack, rest) = split_measured(frozen)?;
    let mut tree = Tree::resume(id, decode(rest, "a frozen copy")?);
    unpack(pack, &mut tree)?;
    Ok(Snapshot { tree, revision: 1, ..Snapshot::empty(id) })
}

pub fn frozen_journal(frozen: &[u8]) -> Result<Vec<Past>, StoreError> {
    Ok(decode::<(Serial, _)>(split_measured(frozen)?.1, "a frozen copy")?.1)
}

/// Splits off the bytes that a length announces.
fn split_measured(bytes: &[u8]) -> Result<(&[u8], &[u8]), StoreError> {
    let (length, rest) = bytes.split_first_chunk().ok_or_else(damaged)?;
    rest.split_at_checked(u32::from_le_bytes(*length) as usize).ok_or_else(damaged)
}

fn damaged() -> StoreError {
    StoreError::Unusable("the packed rows of a call tree are damaged".into())
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, bytes).expect("stored types have no unsized sequences");
}

struct Packer(Vec<u8>);

impl TableVisitor for Packer {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        if table.is_empty() {
            return;
        }
        self.0.extend([R::TAG, 0, 0, 0, 0]);
        let start = self.0.len();
        table.iter().for_each(|row| append(&mut self.0, &row));
        let length = (self.0.len() - start) as u32;
        self.0[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
}

struct Unpacker<'a> {
    /// Those that no table has taken yet.
    sections: Vec<(u8, &'a [u8])>,
    is_damaged: bool,
}

impl TableVisitorMut for Unpacker<'_> {
    fn visit<R: Row>(&mut self, table: &mut Table<R>) {
        let Some(position) = self.sections.iter().position(|(tag, _)| *tag == R::TAG) else { return };
        let (_, mut rest) = self.sections.swap_remove(position);
        while !rest.is_empty() {
            let Ok(((serial, row), after)) = postcard::take_from_bytes(rest) else {
                self.is_damaged = true;
                return;
            };
            table.load(serial, row);
            rest = after;
        }
    }
}

#[cfg(test)]
mod tests {
    use flowshift_engine::state::{Alias, Link, Party};

    use super::*;

    #[test]
    fn a_frozen_copy_reads_back_whole_or_is_called_damaged() {
        let mut tree = Tree::resume(TreeId::new(1, 2, 3), Serial(300));
        tree.aliases.load(Serial::ROOT, Alias("7".into()));
        tree.links.load(Serial(299), Link { holder: Serial::ROOT, kind: "starter".into(), party: Party::Nobody });
        tree.past.push(Past::Erased { serial: Serial(5) });
        let frozen = freeze(&tree, &pack(&tree));

        let read = frozen_snapshot(tree.id(), &frozen).unwrap();
        assert!(read.links.iter().eq(tree.links.iter()) && read.serial_of("7") == Some(Serial::ROOT));
        assert_eq!((read.next_serial(), frozen_journal(&frozen).unwrap()), (Serial(300), tree.past.clone()));
        for length in 0..frozen.len() {
            assert!(
                frozen_snapshot(tree.id(), &frozen[..length]).is_err() || frozen_journal(&frozen[..length]).is_err()
            );
        }
    }
}
