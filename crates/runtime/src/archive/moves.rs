//! Moves trees from the store to the archive, and keeps lists clear of those moves.

use flowshift_engine::TreeId;
use futures_util::future::try_join_all;

use super::{Copy, Lock, State};
use crate::codec;
use crate::index::whole_tree_members;
use crate::store::Space;
use crate::{Error, Runtime};

impl Runtime {
    /// Takes the archive's lock at a moment when no tree is in both places.
    pub(crate) async fn lock_archive(&self) -> Result<Lock<'_>, Error> {
        let archive = self.archive().await?;
        loop {
            let lock = archive.lock().await?;
            self.require_own(&lock.state, self.swept().await?)?;
            if lock.state.settled == lock.state.copied {
                return Ok(lock);
            }
            // A tenant's view could not reach all of the batch.
            self.unconfined().settle(lock).await?;
        }
    }

    /// The result of a `read` of both the store and the archive, during which no tree moved between them.
    pub(crate) async fn between_moves<T, F>(&self, read: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let archive = self.archive().await?;
        let before = archive.state().await?;
        self.require_own(&before, 0)?;
        if before.settled == before.copied {
            let result = read().await?;
            if archive.state().await? == before {
                return Ok(result);
            }
        }
        let lock = self.lock_archive().await?;
        let result = read().await?;
        lock.commit().await.map(|()| result)
    }

    /// Moves those of some trees that have not changed since they were read, and counts them.
    pub(super) async fn move_to_archive(&self, copies: Vec<Copy>) -> Result<usize, Error> {
        let mut lock = self.lock_archive().await?;
        let are_current = try_join_all(copies.iter().map(|copy| self.is_latest(copy))).await?;
        let copies: Vec<Copy> =
            copies.into_iter().zip(are_current).filter_map(|(copy, is)| is.then_some(copy)).collect();
        if !copies.is_empty() {
            lock.store(State { copied: lock.state.copied + 1, ..lock.state.clone() }).await?;
            lock.put(&copies).await?;
            lock.commit().await?;
            // Taking the lock again settles the batch.
            self.lock_archive().await?;
        }
        Ok(copies.len())
    }

    async fn is_latest(&self, copy: &Copy) -> Result<bool, Error> {
        let place = self.writable_place(copy.snapshot.id()).await?;
        Ok(self.store().revision(&place).await? == copy.snapshot.revision)
    }

    /// Sweeps the latest batch from the store. It is read back from the archive, so what cannot be is not swept.
    async fn settle(&self, mut lock: Lock<'_>) -> Result<(), Error> {
        let batch = lock.last_batch().await?;
        self.note_swept(&lock.state).await?;
        let stale: Vec<TreeId> =
            try_join_all(batch.iter().map(|copy| self.sweep(copy))).await?.into_iter().flatten().collect();
        lock.remove(&stale).await?;
        lock.store(State { settled: lock.state.copied, ..lock.state.clone() }).await?;
        lock.commit().await
    }

    /// Gives the tree's id if it has to stay, because a process that ignores the archive has changed it.
    async fn sweep(&self, copy: &Copy) -> Result<Option<TreeId>, Error> {
        let tree = copy.snapshot.id();
        let place = self.writable_place(tree).await?;
        loop {
            let snapshot = self.load(&place).await?;
            if snapshot.revision != copy.snapshot.revision {
                let stored = self.stored_copy(snapshot.into()).await?;
                return Ok((!stored.is_hollow()).then_some(tree));
            }
            let mut commit = codec::sweeping_commit(place.clone(), &snapshot);
            commit.unindex = whole_tree_members(&snapshot, &copy.journal, Space::Live);
            if self.store().commit(&commit).await? {
                return Ok(None);
            }
        }
    }
}
