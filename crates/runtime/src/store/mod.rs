//! Where bytes live. The interface knows nothing of workflows, so that their semantics are written once.

mod memory;
mod redis;

use std::ops::Bound;
use std::time::Duration;

use flowshift_engine::{Name, TreeId};
use futures_util::future::{BoxFuture, try_join_all};

pub use self::memory::MemoryStore;
pub use self::redis::{BackupError, Durability, MOST_PARTITIONS, Piece, RedisStore};

/// The version of everything that the runtime stores.
pub const FORMAT_VERSION: u32 = 3;

pub type Stored<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// A field of a hash, with its value.
pub type Field = (Vec<u8>, Vec<u8>);

pub trait Store: Send + Sync {
    /// Fixed when the store is created.
    fn partitions(&self) -> u16;

    /// Changes when a server restarts or is replaced. Rows that were read before may be of a commit that was never
    /// acknowledged and is now lost, so that their revision no longer identifies them.
    fn era(&self) -> u64 {
        0
    }

    /// Whether a small tree's rows cost it less as one value than as a field each.
    fn prefers_packs(&self) -> bool {
        false
    }

    /// The version of what is stored. [`crate::Runtime::open`] upgrades an older one.
    fn format(&self) -> Stored<'_, u32> {
        Box::pin(async { Ok(FORMAT_VERSION) })
    }

    fn mark_upgraded(&self) -> Stored<'_, ()> {
        Box::pin(async { Ok(()) })
    }

    /// The number of commits that a tree has had.
    fn revision<'a>(&'a self, place: &'a Place) -> Stored<'a, u64>;

    /// All rows of a tree, as of one commit.
    fn rows<'a>(&'a self, place: &'a Place) -> Stored<'a, Vec<Field>>;

    /// The same for each of many trees.
    fn rows_of_each<'a>(&'a self, places: &'a [&'a Place]) -> Stored<'a, Vec<Vec<Field>>> {
        Box::pin(try_join_all(places.iter().map(|place| self.rows(place))))
    }

    /// The entries of a tree's first `revision` commits.
    fn journal<'a>(&'a self, place: &'a Place, revision: u64) -> Stored<'a, Vec<Vec<u8>>>;

    /// Writes all of a commit, or answers `false` and writes nothing because the tree has moved on.
    /// A commit that is sent again answers `true` and changes nothing.
    fn commit<'a>(&'a self, commit: &'a Commit) -> Stored<'a, bool>;

    /// Writes all of some commits to trees of one shard, or none of them. Otherwise as [`Store::commit`].
    fn commit_all<'a>(&'a self, transfers: &'a [Transfer]) -> Stored<'a, bool>;

    /// The frozen copy of a tree.
    fn frozen<'a>(&'a self, place: &'a Place) -> Stored<'a, Option<Vec<u8>>>;

    /// Up to `limit` members of each range, in byte order or its reverse.
    fn members<'a>(&'a self, ranges: &'a [Range], descending: bool, limit: usize) -> Stored<'a, Vec<Vec<Vec<u8>>>>;

    /// The number of members in all of the ranges.
    fn count<'a>(&'a self, ranges: &'a [Range]) -> Stored<'a, u64>;

    /// The length of the registry's log, and its entries from position `from`.
    fn log(&self, from: u64) -> Stored<'_, (u64, Vec<Vec<u8>>)>;

    /// Appends to the registry's log if it is `length` long. Like a commit, it can be sent again.
    fn append<'a>(&'a self, length: u64, entry: &'a [u8]) -> Stored<'a, bool>;

    /// Some fields of a named hash.
    fn get<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, Vec<Option<Vec<u8>>>>;

    fn get_all<'a>(&'a self, hash: &'a str) -> Stored<'a, Vec<Field>>;

    fn put<'a>(&'a self, hash: &'a str, fields: &'a [Field]) -> Stored<'a, ()>;

    fn remove<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, ()>;

    /// Answers `true` to one caller only, until `duration` has passed.
    fn claim<'a>(&'a self, name: &'a str, duration: Duration) -> Stored<'a, bool>;

    /// The share of its memory that the store uses, from 0 to 1. Polling this also brings news of replicas and losses.
    fn fullness(&self) -> Stored<'_, f64>;
}

/// The trees of one tenant in one partition, with their indexes. A commit stays inside one shard.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shard {
    pub tenant: Name,
    pub partition: u16,
}

/// Which copy of a tree is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    #[default]
    Live,
    /// An imported tree as Flowable still shows it, for merged lists to subtract.
    Frozen,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub shard: Shard,
    pub space: Space,
    pub tree: TreeId,
}

/// A shard has two indexes, so that the one for open work stays small however much history there is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shelf {
    Open,
    History,
}

pub type Member = (Shelf, Vec<u8>);

#[derive(Clone, Debug)]
pub struct Range {
    pub shard: Shard,
    pub shelf: Shelf,
    pub from: Bound<Vec<u8>>,
    pub to: Bound<Vec<u8>>,
}

impl Range {
    /// Reads the first members, and narrows the range to what follows them. `None` once it is empty.
    pub(crate) async fn take_front(
        &mut self,
        store: &dyn Store,
        most: usize,
    ) -> Result<Option<Vec<Vec<u8>>>, StoreError> {
        let members = store.members(std::slice::from_ref(self), false, most).await?.concat();
        let Some(last) = members.last() else { return Ok(None) };
        self.from = Bound::Excluded(last.clone());
        Ok(Some(members))
    }
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub place: Place,
    pub expected_revision: u64,
    /// The [`Store::era`] in which that revision was read. In another, the commit is a conflict.
    pub era: Option<u64>,
    /// The journal entry. It holds a random token, so no other commit has the same bytes.
    /// An empty one is not appended, so the revision stays.
    pub entry: Vec<u8>,
    pub sweep: Sweep,
    pub put: Vec<Field>,
    pub delete: Vec<Vec<u8>>,
    /// Applied before `index`.
    pub unindex: Vec<Member>,
    pub index: Vec<Member>,
    /// Only Redis has readers for it.
    pub published: Option<Publication>,
}

impl Commit {
    /// Changes no row, and leaves the revision as it is.
    pub fn of_indexes(place: Place, revision: u64, unindex: Vec<Member>, index: Vec<Member>) -> Self {
        let (entry, put, delete, published) = Default::default();
        Self {
            place,
            expected_revision: revision,
            era: None,
            entry,
            sweep: Sweep::Nothing,
            put,
            delete,
            unindex,
            index,
            published,
        }
    }
}

/// A commit that publishes nothing, with what becomes of its tree's frozen copy.
#[derive(Clone, Debug)]
pub struct Transfer {
    pub commit: Commit,
    pub frozen: FrozenCopy,
}

#[derive(Clone, Debug)]
pub enum FrozenCopy {
    Keep,
    Put(Vec<u8>),
    Remove,
}

/// An entry for the shard's history stream.
#[derive(Clone, Debug)]
pub struct Publication {
    pub json: String,
    /// About how many entries the stream keeps.
    pub cap: u32,
}

/// What a commit clears away before it writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sweep {
    Nothing,
    Rows,
    /// The rows, and what the earlier entries hold. They stay as blanks, so that no revision comes twice.
    Past,
    /// The journal too. With no new entry, the tree is as if it had never been.
    Everything,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Nothing was written.
    #[error("Redis is unavailable: {0}")]
    Unavailable(String),
    #[error("Redis did not confirm a write, which may or may not have been stored: {0}")]
    Unconfirmed(String),
    #[error("the store cannot be used: {0}")]
    Unusable(String),
}
