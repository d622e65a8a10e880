//! A leased hold on a tree, during which neither engine may change it and the gateway keeps its requests waiting.
//!
//! Every step is a compare-and-set on the tree's revision. So when a holder dies or stalls, whoever takes over the
//! lapsed hold also stops the old holder from completing the move.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::time::Timestamp;
use flowshift_engine::{RowId, Tree, TreeId};
use flowshift_flowable::Upstream;
use flowshift_runtime::handover::{Freeze, Handover, Rewrite, Written};
use flowshift_runtime::{Owner, Runtime, Snapshot};

use crate::engines::Switch;
use crate::note::Note;
use crate::rollback::remove_abandoned_strips;
use crate::source::Root;
use crate::{Engines, Error};

/// How long clients wait for a tree whose holder was killed.
const LEASE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(50);
/// The hash that lists the trees under a hold, so that a lapsed one is found even if no request meets it.
const HELD: &str = "held";
/// A tree is listed just before it is held, so one that is not held stays listed this long.
const STALE_LISTING_MILLIS: i64 = 60_000;

/// Undoes the move of a tree whose hold has lapsed. Does nothing to any other tree.
pub async fn recover(runtime: &Runtime, upstream: &Upstream, snapshot: &Arc<Snapshot>) -> Result<(), Error> {
    if snapshot.owner.moving_until().is_none_or(|until| until > runtime.now()) {
        return Ok(());
    }
    let engines = Engines { runtime, upstream };
    match Hold::take(engines, snapshot.clone(), Note::of(snapshot)?).await? {
        Some(hold) => hold.release().await,
        None => Ok(()),
    }
}

/// Undoes every move whose hold has lapsed, and tells whether other holds remain.
pub async fn recover_lapsed(runtime: &Runtime, upstream: &Upstream) -> Result<bool, Error> {
    let mut remain = false;
    for (field, listed) in runtime.store().get_all(HELD).await? {
        let Some(tree) = tree_of(&field) else { continue };
        let snapshot = runtime.read(tree).await?;
        let listed = listed.try_into().map_or(0, i64::from_be_bytes);
        match snapshot.owner.moving_until() {
            Some(until) if until > runtime.now() => remain = true,
            Some(_) => recover(runtime, upstream, &snapshot).await?,
            None if runtime.now().millis() - listed > STALE_LISTING_MILLIS => {
                runtime.store().remove(HELD, &[field]).await?
            }
            None => {}
        }
    }
    remove_abandoned_strips(Engines { runtime, upstream }).await?;
    Ok(remain)
}

/// Whether any tree is on its way between the engines.
pub async fn any_held(runtime: &Runtime) -> Result<bool, flowshift_runtime::Error> {
    for (field, _) in runtime.store().get_all(HELD).await? {
        if let Some(tree) = tree_of(&field)
            && runtime.read(tree).await?.owner.moving_until().is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Waits out the holds that a killed run left behind, and undoes them.
pub(crate) async fn recover_all(engines: Engines<'_>) -> Result<(), Error> {
    let deadline = tokio::time::Instant::now() + LEASE + POLL;
    while recover_lapsed(engines.runtime, engines.upstream).await? && tokio::time::Instant::now() < deadline {
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

pub(crate) struct Hold<'a> {
    engines: Engines<'a>,
    snapshot: Arc<Snapshot>,
    /// Stored by the next [`Hold::renew`] or [`Hold::finish`].
    pub note: Note,
}

impl<'a> Hold<'a> {
    /// `None` if the tree has moved on from `snapshot`.
    pub async fn take(engines: Engines<'a>, snapshot: Arc<Snapshot>, note: Note) -> Result<Option<Self>, Error> {
        let listed = engines.runtime.now().millis().to_be_bytes().to_vec();
        engines.runtime.store().put(HELD, &[(field(snapshot.id()), listed)]).await?;
        let mut hold = Self { engines, snapshot, note };
        Ok(hold.renew().await?.then_some(hold))
    }

    /// Drops the native copy of an imported tree. What is left is an import under way, for [`Hold::release`] to undo.
    pub async fn disown(&mut self) -> Result<bool, Error> {
        self.commit(Owner::Importing { until: self.end_of_lease() }, Rewrite::Clear, Freeze::Clear).await
    }

    pub fn engines(&self) -> Engines<'a> {
        self.engines
    }

    /// Whether a request sent now will very likely arrive before anyone may take over.
    pub fn has_time_left(&self) -> bool {
        let soon = self.engines.runtime.now().plus_millis(LEASE.as_millis() as i64 / 2);
        self.snapshot.owner.moving_until().is_some_and(|until| until > soon)
    }

    /// `false` if someone else has taken over.
    pub async fn renew(&mut self) -> Result<bool, Error> {
        let until = self.end_of_lease();
        let owner = match self.snapshot.owner {
            Owner::Native | Owner::Returning { .. } if self.snapshot.exists() => Owner::Returning { until },
            _ => Owner::Importing { until },
        };
        self.commit(owner, Rewrite::Keep, Freeze::Keep).await
    }

    /// Gives the tree an owner, and so ends the hold. `false` if someone else has taken over.
    pub async fn finish(&mut self, owner: Owner, live: Rewrite) -> Result<bool, Error> {
        let finished = self.commit(owner, live, Freeze::Keep).await?;
        if finished {
            self.engines.runtime.store().remove(HELD, &[field(self.snapshot.id())]).await?;
        }
        Ok(finished)
    }

    /// Gives imported trees to the native engine, and so ends the holds that nobody has taken over.
    pub async fn finish_imports(runtime: &Runtime, imports: Vec<(&Self, Tree, Freeze)>) -> Result<Vec<Written>, Error> {
        let fields: Vec<_> = imports.iter().map(|(hold, ..)| field(hold.snapshot.id())).collect();
        let handovers = imports.into_iter().map(|(hold, live, frozen)| {
            let note = Note { imported_at: hold.snapshot.revision + 1, ..hold.note.clone() }.encode();
            (&*hold.snapshot, Handover { owner: Owner::Native, note, live: Rewrite::Replace(live.into()), frozen })
        });
        let written = runtime.hand_over_all(handovers).await?;
        let finished = fields.into_iter().zip(&written).filter(|(_, written)| **written != Written::Refused);
        runtime.store().remove(HELD, &finished.map(|(field, _)| field).collect::<Vec<_>>()).await?;
        Ok(written)
    }

    /// Gives the tree back to the engine that had it, as it was.
    pub async fn release(mut self) -> Result<(), Error> {
        if matches!(self.snapshot.owner, Owner::Returning { .. }) {
            return self.abandon_landing().await;
        }
        if self.regain().await? {
            for instance in std::mem::take(&mut self.note.fenced) {
                if let Switch::Failed(answer) = self.engines.activate(&instance).await? {
                    tracing::error!(%instance, answer, "Flowable did not activate an instance after an import gave up");
                }
            }
            self.finish(Owner::Flowable, Rewrite::Keep).await?;
        }
        Ok(())
    }

    async fn abandon_landing(mut self) -> Result<(), Error> {
        let is_held = self.renew().await?;
        if let Some(landing) = self.note.landing.take() {
            // A change of owner that Redis did not confirm may have been stored all the same.
            let current = self.engines.runtime.read(self.snapshot.id()).await?;
            if matches!(&current.owner, Owner::Returned { ids } if ids.iter().any(|(_, new)| **new == landing)) {
                return Ok(());
            }
            self.engines.delete(&Root::Instance(landing.into()), true).await?;
        }
        if is_held {
            self.finish(Owner::Native, Rewrite::Keep).await?;
        }
        Ok(())
    }

    fn end_of_lease(&self) -> Timestamp {
        self.engines.runtime.now().plus_millis(LEASE.as_millis() as i64)
    }

    /// Renews the hold, or takes a new one if this one was undone: a suspension may have arrived after that.
    async fn regain(&mut self) -> Result<bool, Error> {
        let deadline = tokio::time::Instant::now() + LEASE;
        while !self.renew().await? {
            let current = self.engines.runtime.read(self.snapshot.id()).await?;
            match current.owner {
                Owner::Flowable if !self.note.fenced.is_empty() => {
                    if let Some(hold) = Self::take(self.engines, current, self.note.clone()).await? {
                        *self = hold;
                        break;
                    }
                }
                Owner::Importing { .. } if tokio::time::Instant::now() < deadline => tokio::time::sleep(POLL).await,
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    async fn commit(&mut self, owner: Owner, live: Rewrite, frozen: Freeze) -> Result<bool, Error> {
        let handover = Handover { owner, note: self.note.encode(), live, frozen };
        let after = self.engines.runtime.hand_over(&self.snapshot, handover).await?;
        Ok(after.map(|snapshot| self.snapshot = snapshot).is_some())
    }
}

fn field(tree: TreeId) -> Vec<u8> {
    tree.to_string().into_bytes()
}

fn tree_of(field: &[u8]) -> Option<TreeId> {
    Some(RowId::parse(str::from_utf8(field).ok()?)?.tree)
}
