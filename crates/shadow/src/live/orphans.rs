//! Adopts running instances whose start the shadow did not see, when the budget has room to spare, and lets go of
//! those that have left Flowable.

use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use flowshift_engine::Name;
use flowshift_flowable::Entity;
use parking_lot::Mutex;

use super::follower::{Follower, Origin};
use super::probe::{Probe, ProbeError};
use super::{Shared, now};
use crate::Reason;

const REMEMBERED: usize = 256;
/// Long enough for the replica that claimed an instance to have adopted it before any other tries.
const CLAIM: Duration = Duration::from_secs(3600);

/// The rows of the latest writes that no flow owned.
#[derive(Default)]
pub struct Orphans(Mutex<VecDeque<(Entity, String)>>);

impl Orphans {
    pub fn add(&self, entity: Entity, id: String) {
        let mut rows = self.0.lock();
        if rows.len() == REMEMBERED {
            rows.pop_front();
        }
        if rows.back().is_none_or(|(_, last)| *last != id) {
            rows.push_back((entity, id));
        }
    }
}

impl Shared {
    /// Looks into the rows that are still unowned now that every flow has been probed.
    pub(super) async fn adopt_orphans(&self) -> Result<(), ProbeError> {
        while self.tracker.lock().backlog().0 == 0 {
            let Some((entity, id)) = self.orphans.0.lock().pop_back() else { break };
            if self.tracker.lock().strays.peek(&id).any(|write| write.succeeded()) {
                self.adopt(&id, entity == Entity::Task).await?;
            }
        }
        Ok(())
    }

    /// Stops following those of the flows that the importer has taken, and says whether there were any.
    pub(super) async fn drop_imported(&self, roots: &[Name]) -> bool {
        if roots.is_empty() || !self.runtime.registry().imports_begun() {
            return false;
        }
        let trees = self.runtime.locate_all(roots.iter().map(|root| &**root)).await.unwrap_or_default();
        let imported: Vec<_> = roots.iter().zip(trees).filter(|(_, tree)| tree.is_some()).collect();
        imported.iter().for_each(|(root, _)| self.let_go(root));
        !imported.is_empty()
    }

    pub(super) fn let_go(&self, instance: &str) {
        self.tracker.lock().abandon(instance, Reason::LeftFlowable, now());
        self.wake.notify_one();
    }

    async fn adopt(&self, id: &str, is_task: bool) -> Result<(), ProbeError> {
        self.budget.earn().await;
        let touched = HashSet::new();
        let mut probe =
            Probe { definitions: &self.definitions, allowance: self.budget.earned(), before: None, touched: &touched };
        let Some(root) = probe.root_of(id, is_task).await? else { return Ok(()) };
        if !self.is_sampled(&root.id) || self.blocked.lock().contains(&root.process_definition_id) {
            return Ok(());
        }
        // A peer that was running when the instance began may be following it.
        if let Some(eldest) = self.peers.eldest() {
            let claim = format!("shadow:{}", root.id);
            if root.start_time.millis() >= eldest || !self.runtime.store().claim(&claim, CLAIM).await.unwrap_or(false) {
                return Ok(());
            }
        }
        let mut tracker = self.tracker.lock();
        if tracker.len() < self.max_flows {
            tracker.admit(Follower::new(root.id, Origin::Running(root.process_definition_id)), now(), self.max_flows);
            self.wake.notify_one();
        }
        Ok(())
    }
}
