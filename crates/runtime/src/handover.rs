//! Changes the owner of trees, together with their rows and their frozen copies.

use std::collections::HashMap;
use std::sync::Arc;

use flowshift_engine::state::Past;
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree, TreeId};
use futures_util::future::{join_all, try_join_all};

use crate::codec::{self, Head};
use crate::directory::stable_hash;
use crate::erasure::Erasure;
use crate::index::{handed_over_member, whole_tree_members};
pub use crate::marks::WriteMark;
use crate::registry::Stage;
use crate::store::{Commit, FrozenCopy, Member, Place, Shard, Space, StoreError, Sweep, Transfer};
use crate::{Error, Owner, Runtime, Snapshot, pack};

/// Keeps a script to a few milliseconds, during which Redis serves nobody else.
const TREES_A_WRITE: usize = 96;

/// A change of owner, with what goes with it.
pub struct Handover {
    pub owner: Owner,
    pub note: Vec<u8>,
    pub live: Rewrite,
    pub frozen: Freeze,
}

pub enum Rewrite {
    Keep,
    /// The tree's `past` is its whole journal.
    Replace(Box<Tree>),
    Clear,
}

/// What becomes of the frozen copy, which merged lists subtract from Flowable's rows.
pub enum Freeze {
    Keep,
    /// For a tree that has none yet. The tree's `past` is its whole journal.
    This(Box<Tree>),
    /// The same, with the tree that replaces the live one.
    Live,
    Clear,
}

/// What came of one among many handovers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// The tree had moved on.
    Refused,
    Intact,
    /// The store gives back other bytes than it was given.
    Altered,
}

/// A tree's rows as they will be read from the store.
pub fn as_stored(tree: &Tree) -> Result<Tree, StoreError> {
    let mut stored = Tree::resume(tree.id(), tree.next_serial());
    pack::unpack(&pack::pack(tree), &mut stored).map(|()| stored)
}

impl Runtime {
    /// Tells the gateways to look up Flowable's ids from now on, and waits until all of them do.
    pub async fn begin_imports(&self) -> Result<(), Error> {
        self.announce(Stage::Importing).await
    }

    /// The tree that a root instance of Flowable's is imported into: the same on every attempt.
    pub async fn imported_tree_id(&self, tenant: &str, started: Timestamp, root_id: &str) -> Result<TreeId, Error> {
        Ok(TreeId::new(started.millis(), self.tenant_number(tenant).await?, stable_hash(root_id)))
    }

    /// Changes the owner atomically if the tree is still at the revision `from`, and gives it as it then stands.
    /// File the ids first, with [`Runtime::file_ids`].
    pub async fn hand_over(&self, from: &Snapshot, to: Handover) -> Result<Option<Arc<Snapshot>>, Error> {
        let (transfer, after) = self.prepare(from, to).await?;
        Ok(self.store().commit_all(&[transfer]).await?.then(|| after.into()))
    }

    /// The same for each of many trees, in a few writes. Each tree is then read back and compared with what was sent.
    /// After an error, any of them may have changed its owner.
    pub async fn hand_over_all(
        &self,
        trees: impl IntoIterator<Item = (&Snapshot, Handover)>,
    ) -> Result<Vec<Written>, Error> {
        let mut shards = HashMap::<Shard, (Vec<usize>, Vec<Transfer>)>::new();
        let mut outcomes = Vec::new();
        for (from, to) in trees {
            let (transfer, _) = self.prepare(from, to).await?;
            let (positions, transfers) = shards.entry(transfer.commit.place.shard.clone()).or_default();
            positions.push(outcomes.len());
            transfers.push(transfer);
            outcomes.push(Written::Refused);
        }
        let writes = shards.values().flat_map(|(at, all)| at.chunks(TREES_A_WRITE).zip(all.chunks(TREES_A_WRITE)));
        let writes = writes.map(async |(positions, transfers)| (positions, self.transfer(transfers).await));
        for (positions, written) in join_all(writes).await {
            positions.iter().zip(written?).for_each(|(position, written)| outcomes[*position] = written);
        }
        Ok(outcomes)
    }

    /// Forgets the frozen copy of a tree whose original is gone from Flowable.
    pub async fn clear_frozen(&self, tree: TreeId) -> Result<(), Error> {
        let place = Place { space: Space::Frozen, ..self.writable_place(tree).await? };
        let commit = Commit::of_indexes(place, 0, self.frozen_members(tree).await?, Vec::new());
        let is_cleared = self.store().commit_all(&[Transfer { commit, frozen: FrozenCopy::Remove }]).await?;
        is_cleared.then_some(()).ok_or(Error::Busy)
    }

    /// Erases a row of what a rollback left behind. The ids stay, or the original on Flowable would answer for them.
    pub(crate) async fn erase_returned(&self, from: &Snapshot, serial: Serial) -> Result<Option<Arc<Snapshot>>, Error> {
        let mut journal = self.journal(from).await?;
        journal.push(Past::Erased { serial });
        let erasure = Erasure::of(&journal);
        journal.retain(|past| !erasure.takes(past));
        self.rewrite_journal(from, journal).await
    }

    /// For a tree that the native engine does not own.
    pub(crate) async fn rewrite_journal(
        &self,
        from: &Snapshot,
        journal: Vec<Past>,
    ) -> Result<Option<Arc<Snapshot>>, Error> {
        let mut tree = Box::new(from.tree.clone());
        tree.past = journal;
        let (owner, note) = (from.owner.clone(), from.note.clone());
        self.hand_over(from, Handover { owner, note, live: Rewrite::Replace(tree), frozen: Freeze::Keep }).await
    }

    /// If one tree has moved on, each is tried alone.
    async fn transfer(&self, transfers: &[Transfer]) -> Result<Vec<Written>, Error> {
        let store = self.store();
        let are_stored = match store.commit_all(transfers).await? {
            true => vec![true; transfers.len()],
            false => try_join_all(transfers.chunks(1).map(|alone| store.commit_all(alone))).await?,
        };
        let places: Vec<_> = transfers.iter().map(|transfer| &transfer.commit.place).collect();
        let mut outcomes = Vec::new();
        for ((transfer, is_stored), rows) in transfers.iter().zip(are_stored).zip(store.rows_of_each(&places).await?) {
            let Commit { place, put, expected_revision, .. } = &transfer.commit;
            outcomes.push(if !is_stored {
                Written::Refused
            } else if put.iter().all(|field| rows.contains(field))
                || store.revision(place).await? > expected_revision + 1
            {
                // Clients may have changed it already.
                Written::Intact
            } else {
                Written::Altered
            });
        }
        Ok(outcomes)
    }

    async fn prepare(&self, from: &Snapshot, to: Handover) -> Result<(Transfer, Snapshot), Error> {
        let (place, revision) = (self.writable_place(from.id()).await?, from.revision + 1);
        self.shared().cache.take(from.id());
        let (is_kept, has_rows) = (matches!(to.live, Rewrite::Keep), from.next_serial() > Serial::ROOT);
        let mut tree = match to.live {
            Rewrite::Keep => from.tree.clone(),
            Rewrite::Replace(tree) => *tree,
            Rewrite::Clear => Tree::new(from.id()),
        };
        let head = Head { revision, next_serial: tree.next_serial(), leased_until: None };
        let sweep = match from.owner {
            _ if is_kept || !has_rows => Sweep::Nothing,
            Owner::Returned { .. } => Sweep::Past,
            _ => Sweep::Rows,
        };
        let mut commit = codec::head_commit(place, &head, &tree.past, sweep);
        commit.era = from.loaded_in;
        if sweep != Sweep::Nothing {
            commit.unindex = whole_tree_members(from, &self.journal(from).await?, Space::Live);
        }
        let rows = if is_kept { Vec::new() } else { pack::pack(&tree) };
        if !is_kept {
            commit.index = whole_tree_members(&tree, &tree.past, Space::Live);
        }
        commit.index.push(handed_over_member(from.id().row(Serial::ROOT)));

        let mut freeze = |tree: &Tree, rows: &[u8]| {
            commit.index.extend(whole_tree_members(tree, &tree.past, Space::Frozen));
            FrozenCopy::Put(pack::freeze(tree, rows))
        };
        let frozen = match to.frozen {
            Freeze::Keep => FrozenCopy::Keep,
            Freeze::This(original) => freeze(&original, &pack::pack(&original)),
            Freeze::Live => freeze(&tree, &rows),
            Freeze::Clear => {
                commit.unindex.extend(self.frozen_members(from.id()).await?);
                FrozenCopy::Remove
            }
        };
        let is_packed = if is_kept { from.is_packed } else { !rows.is_empty() };
        commit.put.push(codec::owner_field(&to.owner, &to.note));
        commit.put.extend((!rows.is_empty()).then(|| codec::pack_field(rows)));
        tree.commit();
        let after =
            Snapshot { tree, revision, owner: to.owner, note: to.note, is_packed, ..Snapshot::empty(from.id()) };
        Ok((Transfer { commit, frozen }, after))
    }

    async fn frozen_members(&self, tree: TreeId) -> Result<Vec<Member>, Error> {
        let frozen = self.frozen();
        let copy = frozen.read(tree).await?;
        Ok(whole_tree_members(&copy, &frozen.journal(&copy).await?, Space::Frozen))
    }
}
