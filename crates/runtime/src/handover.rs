//! Moves a tree between engines so that it never has two owners.
//!
//! The gateway marks a write as under way and then reads the owner. The importer writes the owner and then waits for
//! the marks to clear. Whichever comes second sees the other, so no write reaches Flowable behind an import's back.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree, TreeId};
use tokio::time::{Instant, sleep};

use crate::codec::{self, AllRows, Head};
use crate::directory::stable_hash;
use crate::index::{handed_over_member, whole_tree_members};
use crate::registry::Stage;
use crate::store::{Commit, Member, Place, Space, Sweep};
use crate::{Error, Owner, Runtime, Snapshot};

const WRITES_UNDER_WAY: &str = "writes";
/// How long the mark of a gateway that crashed is respected.
const MARK_LIFETIME_MILLIS: i64 = 120_000;
const DRAIN_POLL: Duration = Duration::from_millis(5);

/// A change of owner, with what goes with it.
pub struct Handover {
    pub owner: Owner,
    pub note: Vec<u8>,
    pub live: Rewrite,
    /// The copy that merged lists subtract from Flowable's rows.
    pub frozen: Rewrite,
}

pub enum Rewrite {
    Keep,
    /// The tree's `past` is its whole journal.
    Replace(Box<Tree>),
    Clear,
}

/// Keeps imports away from an id while a write to it is on its way to Flowable.
#[must_use]
pub struct WriteMark(Vec<u8>);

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
        let place = self.writable_place(from.id()).await?;
        let (mut commit, tree) = self.rewrite(place.clone(), from, to.live).await?;
        commit.put.push(codec::owner_field(&to.owner, &to.note));
        commit.index.push(handed_over_member(from.id().row(Serial::ROOT)));
        if !matches!(to.frozen, Rewrite::Keep) {
            if self.store().revision(&place).await? != from.revision {
                return Ok(None);
            }
            let Some(members) = self.rewrite_frozen(place, to.frozen).await? else { return Ok(None) };
            commit.index.extend(members);
        }
        if !self.store().commit(&commit).await? {
            return Ok(None);
        }
        self.shared().cache.take(from.id());
        let revision = from.revision + 1;
        Ok(Some(Arc::new(Snapshot {
            tree,
            revision,
            owner: to.owner,
            note: to.note,
            leased_until: None,
            loaded_in: None,
        })))
    }

    /// Forgets the frozen copy of a tree whose original is gone from Flowable.
    pub async fn clear_frozen(&self, tree: TreeId) -> Result<(), Error> {
        let cleared = self.rewrite_frozen(self.writable_place(tree).await?, Rewrite::Clear).await?;
        cleared.map(drop).ok_or(Error::Busy)
    }

    /// Writes the frozen copy unlisted, and gives the members that will list it when the owner changes.
    async fn rewrite_frozen(&self, live: Place, rewrite: Rewrite) -> Result<Option<Vec<Member>>, Error> {
        let (frozen, place) = (self.frozen(), Place { space: Space::Frozen, ..live });
        let old = frozen.load(&place).await?;
        let (mut commit, _) = frozen.rewrite(place, &old, rewrite).await?;
        let members = std::mem::take(&mut commit.index);
        Ok(self.store().commit(&commit).await?.then_some(members))
    }

    async fn rewrite(&self, place: Place, old: &Snapshot, rewrite: Rewrite) -> Result<(Commit, Tree), Error> {
        let head =
            |tree: &Tree| Head { revision: old.revision + 1, next_serial: tree.next_serial(), leased_until: None };
        let mut tree = match rewrite {
            Rewrite::Keep => return Ok((codec::head_commit(place, &head(old), &[], Sweep::Nothing), old.tree.clone())),
            Rewrite::Replace(tree) => *tree,
            Rewrite::Clear => Tree::new(old.id()),
        };
        let space = place.space;
        let mut commit = codec::head_commit(place, &head(&tree), &tree.past, Sweep::Rows);
        tree.visit(&mut AllRows(&mut commit));
        if old.next_serial() > Serial::ROOT {
            commit.unindex = whole_tree_members(old, &self.journal(old).await?, space);
        }
        commit.index = whole_tree_members(&tree, &tree.past, space);
        tree.commit();
        Ok((commit, tree))
    }

    /// Waits until no gateway is writing to any of some ids on Flowable. Gives those that were still busy in the end.
    pub async fn drain(&self, ids: &HashSet<&str>, patience: Duration) -> Result<HashSet<String>, Error> {
        let deadline = Instant::now() + patience;
        loop {
            let (mut busy, mut lapsed) = (HashSet::new(), Vec::new());
            for (field, _) in self.store().get_all(WRITES_UNDER_WAY).await? {
                let (id, until, _): Mark = codec::decode(&field, "the mark of a write")?;
                if until < self.now() {
                    lapsed.push(field);
                } else if ids.contains(id.as_str()) {
                    busy.insert(id);
                }
            }
            self.store().remove(WRITES_UNDER_WAY, &lapsed).await?;
            if busy.is_empty() || Instant::now() >= deadline {
                return Ok(busy);
            }
            sleep(DRAIN_POLL).await;
        }
    }

    /// To be called before the owner of `id` is read.
    pub async fn mark_write(&self, id: &str) -> Result<WriteMark, Error> {
        let mark: Mark = (id.to_owned(), self.now().plus_millis(MARK_LIFETIME_MILLIS), fastrand::u64(..));
        let field = codec::encode(&mark);
        self.store().put(WRITES_UNDER_WAY, &[(field.clone(), Vec::new())]).await?;
        Ok(WriteMark(field))
    }

    pub async fn clear_mark(&self, mark: WriteMark) -> Result<(), Error> {
        Ok(self.store().remove(WRITES_UNDER_WAY, &[mark.0]).await?)
    }
}

/// The id, when the mark lapses, and what tells it from other marks.
type Mark = (String, Timestamp, u64);
