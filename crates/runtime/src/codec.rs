//! The stored form of a tree: a hash of its rows, and one journal entry for each commit, in postcard.

use flowshift_engine::state::{Past, Row, Table, TableVisitor, TableVisitorMut};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree, TreeId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::store::{Commit, Field, Place, StoreError, Sweep};
use crate::{Owner, Snapshot, pack};

/// The field that every commit writes. Rows have longer field names.
const HEAD: &[u8] = b"H";
/// Absent from a tree that was born natively and never handed over.
const OWNER: &[u8] = b"O";
/// Holds all rows of a small tree, or of one that was handed over and has not changed since. Else each has a field.
const PACK: &[u8] = b"P";

/// Up to this size Redis takes a whole pack for less than it takes a few fields.
const MOST_PACKED_ROWS: usize = 32;
const MOST_PACKED_BYTES: usize = 1536;
/// A field past this size counts as a tree's bulk.
const USUAL_FIELD_BYTES: usize = 2048;

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub revision: u64,
    pub next_serial: Serial,
    pub leased_until: Option<Timestamp>,
}

impl Head {
    /// The head of the next revision, with no lease.
    pub fn after(snapshot: &Snapshot) -> Self {
        Self { revision: snapshot.revision + 1, next_serial: snapshot.next_serial(), leased_until: None }
    }
}

#[derive(Serialize, Deserialize)]
struct Entry<P> {
    token: [u8; 8],
    /// The tree was replaced, so earlier entries no longer count.
    restarts: bool,
    past: P,
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(128)).expect("stored types have no unsized sequences")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, StoreError> {
    postcard::from_bytes(bytes).map_err(|error| StoreError::Unusable(format!("{what} is damaged: {error}")))
}

/// A commit that makes `head` the next revision, adds `past` to the journal and changes no row.
pub fn head_commit(place: Place, head: &Head, past: &[Past], sweep: Sweep) -> Commit {
    let entry = Entry { token: fastrand::u64(..).to_le_bytes(), restarts: sweep != Sweep::Nothing, past };
    Commit {
        place,
        expected_revision: head.revision - 1,
        era: None,
        entry: encode(&entry),
        sweep,
        put: vec![(HEAD.to_vec(), encode(head))],
        delete: Vec::new(),
        unindex: Vec::new(),
        index: Vec::new(),
        published: None,
    }
}

/// A commit that takes a finished tree out of the store. The caller takes it out of the indexes.
pub fn sweeping_commit(place: Place, snapshot: &Snapshot) -> Commit {
    let mut commit = head_commit(place, &Head::after(snapshot), &[], Sweep::Past);
    // The owner record of a tree that was handed over stays, or Flowable's original would answer for its ids again.
    match snapshot.was_handed_over() {
        true => commit.put.push(owner_field(&snapshot.owner, &snapshot.note)),
        false => (commit.sweep, commit.put, commit.entry) = (Sweep::Everything, Vec::new(), Vec::new()),
    }
    commit
}

pub fn owner_field(owner: &Owner, note: &[u8]) -> Field {
    (OWNER.to_vec(), encode(&(owner, note)))
}

pub fn pack_field(pack: Vec<u8>) -> Field {
    (PACK.to_vec(), pack)
}

/// Adds a tree's uncommitted work on its rows to a commit.
pub fn add_changes(commit: &mut Commit, snapshot: &mut Snapshot, prefers_packs: bool) {
    let (rows, was_packed) = (snapshot.row_count(), std::mem::take(&mut snapshot.is_packed));
    let is_native = !snapshot.was_handed_over() && snapshot.owner == Owner::Native;
    let may_pack = prefers_packs && is_native && (was_packed || !snapshot.exists()) && rows <= MOST_PACKED_ROWS;
    if is_native && rows == 0 {
        // Redis never shrinks a hash, so the head that is left gets a new one.
        commit.sweep = Sweep::Rows;
    } else if let Some(pack) = may_pack.then(|| pack::pack(snapshot)).filter(|pack| pack.len() <= MOST_PACKED_BYTES) {
        commit.put.push(pack_field(pack));
        snapshot.is_packed = true;
    } else if was_packed {
        commit.delete.push(PACK.to_vec());
        snapshot.visit(&mut AllRows(commit));
    } else {
        snapshot.visit(&mut ChangedRows(commit));
    }
    snapshot.bulk += bulk_of(&commit.put);
}

fn bulk_of(fields: &[Field]) -> usize {
    fields.iter().map(|(_, value)| value.len()).filter(|bytes| *bytes > USUAL_FIELD_BYTES).sum()
}

struct ChangedRows<'a>(&'a mut Commit);

impl TableVisitor for ChangedRows<'_> {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        for change in table.changes() {
            match change.after {
                Some(row) => self.0.put.push((row_field::<R>(change.serial), encode(row))),
                None => self.0.delete.push(row_field::<R>(change.serial)),
            }
        }
    }
}

/// Adds all of a tree's rows to a commit.
pub struct AllRows<'a>(pub &'a mut Commit);

impl TableVisitor for AllRows<'_> {
    fn visit<R: Row>(&mut self, table: &Table<R>) {
        self.0.put.extend(table.iter().map(|(serial, row)| (row_field::<R>(serial), encode(row))));
    }
}

fn row_field<R: Row>(serial: Serial) -> Vec<u8> {
    [&[R::TAG][..], &serial.0.to_be_bytes()].concat()
}

pub fn snapshot(id: TreeId, fields: &[Field]) -> Result<Snapshot, StoreError> {
    if fields.is_empty() {
        return Ok(Snapshot::empty(id));
    }
    let field = |name: &[u8]| fields.iter().find(|(field, _)| field == name).map(|(_, value)| value.as_slice());
    let head: Head = decode(field(HEAD).unwrap_or_default(), "the head of a call tree")?;
    let (owner, note) = field(OWNER).map(|bytes| decode(bytes, "an owner record")).transpose()?.unwrap_or_default();
    let mut tree = Tree::resume(id, head.next_serial);
    let is_packed = field(PACK).map(|rows| pack::unpack(rows, &mut tree)).transpose()?.is_some();
    let mut loader = Loader { fields, failure: None };
    tree.visit_mut(&mut loader);
    match loader.failure {
        Some(failure) => Err(failure),
        None => Ok(Snapshot {
            tree,
            revision: head.revision,
            owner,
            note,
            is_packed,
            bulk: bulk_of(fields),
            leased_until: head.leased_until,
            loaded_in: None,
        }),
    }
}

struct Loader<'a> {
    fields: &'a [Field],
    failure: Option<StoreError>,
}

impl TableVisitorMut for Loader<'_> {
    fn visit<R: Row>(&mut self, table: &mut Table<R>) {
        for (field, value) in self.fields {
            if let &[tag, a, b, c, d] = field.as_slice()
                && tag == R::TAG
            {
                match decode(value, "a row of a call tree") {
                    Ok(row) => table.load(Serial(u32::from_be_bytes([a, b, c, d])), row),
                    Err(failure) => self.failure = Some(failure),
                }
            }
        }
    }
}

pub fn journal(entries: &[Vec<u8>]) -> Result<Vec<Past>, StoreError> {
    let mut journal = Vec::new();
    for entry in entries.iter().filter(|entry| !entry.is_empty()) {
        let entry: Entry<Vec<Past>> = decode(entry, "a journal entry")?;
        if entry.restarts {
            journal.clear();
        }
        journal.extend(entry.past);
    }
    Ok(journal)
}
