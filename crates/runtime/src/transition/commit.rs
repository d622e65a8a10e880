//! Turns a tree's uncommitted work into one atomic write.

use std::sync::Arc;

use flowshift_engine::state::{Job, JobQueue, Past};
use flowshift_engine::{Name, Serial};

use super::Applied;
use super::attempt::Verdict;
use crate::codec::{self, Head};
use crate::index::{IndexChange, erased_members, whole_tree_members};
use crate::store::{Commit, Place, Sweep};
use crate::turns::Turn;
use crate::{Error, Runtime, Snapshot};

impl Runtime {
    /// Stores the work and ends any lease. `None` is a conflict.
    pub(super) async fn commit(
        &self,
        turn: Option<&Turn>,
        place: &Place,
        mut shared: Arc<Snapshot>,
        verdict: Verdict,
        user: Option<&Name>,
    ) -> Result<Option<Applied>, Error> {
        let snapshot = Arc::make_mut(&mut shared);
        let head = Head::after(snapshot);
        let mut commit = codec::head_commit(place.clone(), &head, &snapshot.past, Sweep::Nothing);
        if snapshot.is_as_imported() {
            Box::pin(self.file_variables(snapshot)).await?;
        }
        codec::add_changes(&mut commit, snapshot, self.store().prefers_packs());
        let IndexChange { remove, add, next_due } = IndexChange::of_uncommitted(snapshot);
        (commit.unindex, commit.index) = (remove, add);
        if snapshot.past.iter().any(|past| matches!(past, Past::Erased { .. })) {
            Box::pin(self.erase(snapshot, &mut commit)).await?;
        }
        commit.era = snapshot.loaded_in.take();
        commit.published = self.publication(snapshot, head.revision, user);
        if !self.store().commit(&commit).await? {
            return Ok(None);
        }

        turn.inspect(|turn| turn.wrote());
        if let Some(observer) = &self.shared().surroundings.observer {
            observer.committed(snapshot);
        }
        if next_due.is_some_and(|due| due <= self.now()) {
            self.shared().work_arrived.notify_one();
        }
        if snapshot.jobs.changes().filter_map(|change| change.after).any(is_on_offer) {
            self.shared().offer_arrived.notify_waiters();
        }
        let past = snapshot.tree.commit();
        (snapshot.revision, snapshot.leased_until) = (head.revision, None);
        self.shared().cache.keep(&shared);
        Ok(Some(Applied { snapshot: shared, outcome: verdict?, past }))
    }

    /// Takes erased instances out of the indexes, and an erased tree out of the store.
    async fn erase(&self, snapshot: &Snapshot, commit: &mut Commit) -> Result<(), Error> {
        let mut journal = self.journal(snapshot).await?;
        journal.extend(snapshot.past.iter().cloned());
        let mut erased = erased_members(snapshot, &journal, commit.place.space);
        commit.index.retain(|member| erased.binary_search(member).is_err());
        commit.unindex.append(&mut erased);
        if snapshot.is_finished() && journal.contains(&Past::Erased { serial: Serial::ROOT }) {
            let mut swept = codec::sweeping_commit(commit.place.clone(), snapshot);
            swept.unindex = std::mem::take(&mut commit.unindex);
            swept.unindex.extend(whole_tree_members(snapshot, &journal, commit.place.space));
            *commit = swept;
        }
        Ok(())
    }
}

fn is_on_offer(job: &Job) -> bool {
    job.queue == JobQueue::External && job.lock.as_ref().is_none_or(|lock| lock.owner.is_none())
}
