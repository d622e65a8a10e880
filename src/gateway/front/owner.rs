//! Sends a request about one instance to the engine that owns it, and holds it while the instance moves.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::{Name, RowId, Serial};
use flowshift_flowable::upstream::escape;
use flowshift_runtime::handover::WriteMark;
use flowshift_runtime::{Error, Owner, Snapshot};
use http::StatusCode;
use serde::Deserialize;
use tokio::time::{Instant, sleep};

use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::reply::Refusal;
use crate::gateway::returned::Returned;

const MOVE_POLL: Duration = Duration::from_millis(10);
const MOVE_PATIENCE: Duration = Duration::from_secs(60);
const MOVING: &str = "The instance is being moved between engines";

pub(super) enum Side {
    Native,
    /// For a write, with the mark that keeps imports away until it is done.
    Flowable(Option<WriteMark>),
    /// On Flowable, under other ids: pairs of the old and the new.
    Returned(Vec<(Name, Name)>),
}

impl Front {
    pub(super) async fn follow_owner(&self, call: &mut Call<'_>, id: &str) -> Handled {
        if !call.registry.imports_begun() {
            return if RowId::parse(id).is_some() { self.natively(call).await } else { self.forward(call).await };
        }
        Box::pin(self.follow_moving_owner(call, id)).await
    }

    async fn follow_moving_owner(&self, call: &mut Call<'_>, id: &str) -> Handled {
        // Before Redis is written to for the caller's sake.
        if call.is_write() {
            self.native.authenticate(call).await?;
        }
        if let Some(toucher) = self.toucher.as_ref().filter(|toucher| toucher.wants(id))
            && matches!(self.side_of(id, false).await?, Side::Flowable(_))
        {
            self.native.authenticate(call).await?;
            toucher.touch(id).await;
        }
        let can_resend = call.body.gather(self.native.settings.largest_body).await?.is_some();
        loop {
            let side = self.side_of(id, call.is_write()).await?;
            let was_native = matches!(side, Side::Native);
            let reply = match side {
                Side::Native => self.natively(call).await?,
                Side::Returned(ids) => {
                    return Returned { native: &self.native, front: Some(self) }.follow(call, id, &ids).await;
                }
                Side::Flowable(mark) => {
                    let reply = self.forward(call).await?;
                    self.clear_marks(mark);
                    reply
                }
            };
            // A move that began meanwhile makes the old owner refuse, having done nothing.
            let refusal = if was_native { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::INTERNAL_SERVER_ERROR };
            let has_moved =
                async || self.side_of(id, false).await.is_ok_and(|now| matches!(now, Side::Native) != was_native);
            if !(can_resend && reply.response.status() == refusal && has_moved().await) {
                return Ok(reply);
            }
        }
    }

    /// For a request that may reach any instance: a signal, or a worker that gives back jobs or acquires `count`.
    pub(super) async fn between_moves(&self, call: &mut Call<'_>, count: Option<usize>) -> Handled {
        let mut mark = None;
        if call.registry.imports_begun() && self.native.health.store_answers() {
            self.native.authenticate(call).await?;
            mark = Some(flowshift_import::mark_broadcast(&self.native.runtime).await?);
        }
        let handled = match count {
            Some(count) => self.acquire(call, count).await,
            None => self.on_both(call).await,
        };
        self.clear_marks(mark);
        handled
    }

    /// Waits out a move that is under way.
    pub(super) async fn side_of(&self, id: &str, is_write: bool) -> Result<Side, Refusal> {
        let runtime = &self.native.runtime;
        if !runtime.registry().imports_begun() {
            return Ok(if RowId::parse(id).is_some() { Side::Native } else { Side::Flowable(None) });
        }
        let deadline = Instant::now() + MOVE_PATIENCE;
        while Instant::now() < deadline {
            let found = match self.native.health.store_answers() {
                true => self.look_up(id, is_write).await.map_err(Refusal::from),
                false => Err(Refusal::unavailable("Redis is unavailable, so the owner of this instance is unknown")),
            };
            let (tree, mark) = match found {
                Ok((Some(tree), mark)) => (tree, mark),
                Ok((None, mark)) => {
                    return Ok(if RowId::parse(id).is_some() { Side::Native } else { Side::Flowable(mark) });
                }
                Err(_) if self.is_active_on_flowable(id).await => return Ok(Side::Flowable(None)),
                Err(unknown) => return Err(unknown),
            };
            if is_flowables(&tree, id) {
                return Ok(Side::Flowable(mark));
            }
            self.clear_marks(mark);
            if let Some(shadow) = &self.shadow {
                shadow.left(tree.public_id(Serial::ROOT).as_str());
            }
            match &tree.owner {
                Owner::Native => return Ok(Side::Native),
                Owner::Returned { ids } => return Ok(Side::Returned(ids.clone())),
                _ => flowshift_import::recover(runtime, &self.upstream, &tree).await.map_err(|error| {
                    tracing::warn!(%error, "cannot undo a move that was cut short");
                    Refusal::unavailable(MOVING)
                })?,
            }
            sleep(MOVE_POLL).await;
        }
        Err(Refusal::unavailable(MOVING))
    }

    /// The order matters: see [`flowshift_runtime::handover`].
    async fn look_up(&self, id: &str, is_write: bool) -> Result<(Option<Arc<Snapshot>>, Option<WriteMark>), Error> {
        let runtime = &self.native.runtime;
        let read = async || match runtime.locate(id).await? {
            Some(tree) => Ok::<_, Error>(Some(runtime.read(tree).await?).filter(|tree| tree.exists())),
            None => Ok(None),
        };
        let tree = read().await?;
        let is_theirs = tree.as_ref().map_or(RowId::parse(id).is_none(), |tree| is_flowables(tree, id));
        if !(is_write && is_theirs) {
            return Ok((tree, None));
        }
        let mark = runtime.mark_write(id).await?;
        Ok((read().await?, Some(mark)))
    }

    /// A mark that is not cleared, because Flowable's answer never came, lapses by itself.
    pub(super) fn clear_marks(&self, marks: impl IntoIterator<Item = WriteMark>) {
        for mark in marks {
            let runtime = self.native.runtime.clone();
            tokio::spawn(async move { runtime.clear_mark(mark).await });
        }
    }

    /// With Redis down, this is the only proof that an id was not imported: every imported original is suspended.
    async fn is_active_on_flowable(&self, id: &str) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Row {
            #[serde(default)]
            suspended: bool,
            process_instance_id: Option<String>,
        }
        if RowId::parse(id).is_some() {
            return false;
        }
        let find = async |list: &str, id: &str| self.upstream.find::<Row>(&format!("/{list}/{}", escape(id))).await;
        for list in ["runtime/tasks", "runtime/executions", "management/jobs", "management/timer-jobs"] {
            match find(list, id).await {
                Ok(None) => {}
                Ok(Some(Row { suspended: false, process_instance_id })) => {
                    // A sub-task or a stand-alone task is never suspended, so it proves nothing.
                    let instance = process_instance_id.as_deref().unwrap_or(id);
                    return matches!(
                        find("runtime/process-instances", instance).await,
                        Ok(Some(Row { suspended: false, .. }))
                    );
                }
                _ => return false,
            }
        }
        false
    }
}

/// The ids that a rollback's landing made are filed under the tree too.
fn is_flowables(tree: &Snapshot, id: &str) -> bool {
    match tree.owner {
        Owner::Flowable => true,
        Owner::Returned { .. } => tree.serial_of(id).is_none(),
        _ => false,
    }
}
