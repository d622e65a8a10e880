//! Changes to a finished tree, which erase some or all of it, in a store that has an archive.

use std::sync::Arc;

use flowshift_engine::outside::Sealed;
use flowshift_engine::state::Past;
use flowshift_engine::{Error as EngineError, Need, Serial};

use super::attempt::Attempt;
use super::{Applied, no_such_tree};
use crate::archive::Copy;
use crate::store::{Commit, Place};
use crate::turns::Turn;
use crate::{Error, Runtime, Snapshot};

impl Runtime {
    /// Applies a command to the tree wherever it is, while nothing moves. `None` is a conflict.
    pub(super) async fn run_on_finished(
        &self,
        turn: &Arc<Turn>,
        place: &Place,
        snapshot: Arc<Snapshot>,
        mut attempt: Attempt,
    ) -> Result<Option<Applied>, Error> {
        let mut lock = self.lock_archive().await?;
        if self.store().revision(place).await? != snapshot.revision {
            return Ok(None);
        }
        let stored = self.stored_copy(snapshot).await?;
        let archived = if stored.is_hollow() { lock.copy_of(place.tree).await? } else { None };
        let Some(Copy { snapshot, mut journal }) = archived else {
            if !stored.snapshot.exists() {
                return Err(no_such_tree(place.tree).into());
            }
            return self.run(Some(turn), place, stored.snapshot, attempt).await;
        };

        let mut snapshot = Arc::unwrap_or_clone(snapshot);
        let outcome = loop {
            match attempt.apply(&mut snapshot.tree, &Sealed) {
                Err(EngineError::Needs(Need::Definition(id))) => attempt.load(&id).await?,
                applied => break applied??,
            }
        };
        if !snapshot.is_finished() {
            return Err(no_such_tree(place.tree).into());
        }
        snapshot.revision += 1;
        let published = self.publication(&snapshot, snapshot.revision, attempt.user.as_ref());
        let (past, snapshot) = (snapshot.tree.commit(), Arc::new(snapshot));
        journal.extend(past.iter().cloned());
        match past.contains(&Past::Erased { serial: Serial::ROOT }) {
            true => lock.remove(&[place.tree]).await?,
            false => lock.put(&[Copy { snapshot: snapshot.clone(), journal }]).await?,
        }
        lock.commit().await?;

        if published.is_some() {
            // Only a commit reaches the history stream. This one does nothing else.
            let idle = Commit::of_indexes(place.clone(), stored.snapshot.revision, Vec::new(), Vec::new());
            let commit = Commit { published, ..idle };
            if let Err(error) = self.store().commit(&commit).await {
                tracing::warn!(instance = %place.tree, %error, "a change in the archive is not in the history stream");
            }
        }
        Ok(Some(Applied { snapshot, outcome, past }))
    }
}
