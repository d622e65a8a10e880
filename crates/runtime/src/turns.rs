//! Writers of one tree take turns within a process, so that only other replicas can cause a conflict.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flowshift_engine::TreeId;
use parking_lot::Mutex;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

/// A tree has a queue only while someone has or awaits its turn.
#[derive(Clone, Default)]
pub(crate) struct Turns(Arc<Mutex<HashMap<TreeId, Arc<Queue<()>>>>>);

pub(crate) struct Turn {
    turns: Turns,
    tree: TreeId,
    guard: Option<OwnedMutexGuard<()>>,
    has_written: AtomicBool,
}

impl Turns {
    pub async fn wait(&self, tree: TreeId) -> Turn {
        // Made before the wait, so that a waiter who gives up also tidies up.
        let mut turn = Turn { turns: self.clone(), tree, guard: None, has_written: AtomicBool::new(false) };
        let queue = self.0.lock().entry(tree).or_default().clone();
        turn.guard = Some(queue.lock_owned().await);
        turn
    }
}

impl Turn {
    /// Notes that the store took a commit, which proves that the writer knew the latest revision.
    pub fn wrote(&self) {
        self.has_written.store(true, Ordering::Relaxed);
    }

    pub fn has_written(&self) -> bool {
        self.has_written.load(Ordering::Relaxed)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.guard = None;
        let mut queues = self.turns.0.lock();
        if queues.get(&self.tree).is_some_and(|queue| Arc::strong_count(queue) == 1) {
            queues.remove(&self.tree);
        }
    }
}
