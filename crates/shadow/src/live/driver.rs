//! The shadow's background work: giving flows their turns, and keeping the store up to date.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::time::Timestamp;
use flowshift_runtime::Error;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::TaskTracker;

use super::follower::Follower;
use super::{Shared, now, peers};
use crate::evidence::Heartbeat;
use crate::{Policy, Reason};

/// How many probes read from Flowable at once, and how many turns may be under way.
const PROBES_AT_ONCE: usize = 4;
const TURNS_AT_ONCE: usize = 256;
/// How long a stopping gateway goes on comparing.
const DRAIN: Duration = Duration::from_secs(10);
const BOOKKEEPING: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(2);

impl Shared {
    /// Runs until the shadow is stopped and has drained.
    pub(super) async fn give_turns(self: Arc<Self>) {
        let turns = TaskTracker::new();
        let drained = async {
            self.stop.cancelled().await;
            self.budget.drain();
            let emptied = async {
                while self.tracker.lock().backlog().0 > 0 {
                    sleep(Duration::from_millis(20)).await;
                }
            };
            _ = timeout(DRAIN, emptied).await;
        };
        tokio::select! {
            () = self.dispatch(&turns) => {}
            () = drained => {}
        }
        self.tracker.lock().abandon_all(Reason::Stopped, now());
        turns.close();
        _ = timeout(BOOKKEEPING, turns.wait()).await;
        while let Some(turn) = { self.tracker.lock().next_turn(i64::MAX) } {
            Follower::take_turn(self.clone(), turn, None).await;
        }
    }

    async fn dispatch(self: &Arc<Self>, turns: &TaskTracker) {
        let (probes, places) = (Arc::new(Semaphore::new(PROBES_AT_ONCE)), Arc::new(Semaphore::new(TURNS_AT_ONCE)));
        while let Ok(place) = places.clone().acquire_owned().await {
            self.until_one_is_due().await;
            let mut permit = None;
            if !self.tracker.lock().next_is_abandoned() {
                permit = probes.clone().acquire_owned().await.ok();
                self.budget.earn().await;
            }
            let turn = self.tracker.lock().next_turn(now());
            match turn {
                Some(turn) => {
                    let turn = Follower::take_turn(self.clone(), turn, permit);
                    turns.spawn(async move { (turn.await, drop(place)) });
                }
                None => drop(permit.map(|_| self.budget.earned())),
            }
        }
    }

    async fn until_one_is_due(&self) {
        loop {
            let next = self.tracker.lock().next_wake();
            match next.map(|wake| u64::try_from(wake - now())) {
                Some(Err(_)) => return,
                // No write can make a flow due sooner than this, so none needs to wake the task.
                Some(Ok(micros)) if micros <= super::tracker::QUIET_MICROS as u64 => {
                    sleep(Duration::from_micros(micros + 1)).await
                }
                Some(Ok(micros)) => {
                    drop(timeout(Duration::from_micros(micros).min(HEARTBEAT), self.wake.notified()).await)
                }
                None => self.wake.notified().await,
            }
        }
    }

    pub(super) async fn adopt_forever(self: Arc<Self>) {
        loop {
            sleep(peers::PERIOD).await;
            if let Err(error) = self.adopt_orphans().await {
                tracing::debug!(%error, "cannot adopt an instance");
            }
        }
    }

    pub(super) async fn gossip_forever(self: Arc<Self>) {
        loop {
            sleep(peers::PERIOD).await;
            // The bookkeeping reports a store that is down.
            _ = self.gossip().await;
        }
    }

    pub(super) async fn keep_books(self: Arc<Self>, policy: Policy) {
        let mut has_failed = false;
        let (mut unset_policy, mut last_beat) = (Some(policy), None);
        loop {
            let result = async {
                if let Some(policy) = unset_policy {
                    self.ledger.set_policy(policy).await?;
                    unset_policy = None;
                }
                self.save(&mut last_beat).await?;
                self.call_the_roll().await
            };
            let result = result.await;
            if let Some(error) = result.as_ref().err().filter(|_| !has_failed) {
                tracing::warn!(%error, "the shadow keeps its evidence in memory until the store is back");
            }
            has_failed = result.is_err();
            sleep(BOOKKEEPING).await;
        }
    }

    /// The heartbeat follows the evidence, so that whoever sees no backlog also sees what came of it.
    async fn save(&self, last_beat: &mut Option<Instant>) -> Result<(), Error> {
        let heartbeat = self.heartbeat();
        self.flush().await?;
        let is_news = |at: &Instant| at.elapsed() >= HEARTBEAT || self.peers.eldest().is_some();
        if last_beat.as_ref().is_none_or(is_news) {
            self.ledger.beat(&self.run, &heartbeat).await?;
            *last_beat = Some(Instant::now());
        }
        Ok(())
    }

    pub(super) async fn flush(&self) -> Result<(), Error> {
        self.book.flush(&self.ledger, &self.run).await?;
        let bindings = self.witness.unrecorded();
        self.ledger.note_bindings(&bindings).await?;
        self.witness.recorded(bindings);
        Ok(())
    }

    async fn call_the_roll(&self) -> Result<(), Error> {
        let (alive, dead) = self.ledger.roll_call().await?;
        if self.peers.meet(&self.run, &alive, &dead) {
            self.tracker.lock().strays.lost_until = now();
        }
        for run in dead {
            self.sign_off(&run).await?;
        }
        Ok(())
    }

    pub(super) async fn sign_off(&self, run: &str) -> Result<(), Error> {
        self.clear_bulletins(run, u64::MAX).await?;
        self.ledger.sign_off(run).await
    }

    pub(super) fn heartbeat(&self) -> Heartbeat {
        let (waiting, since) = self.tracker.lock().backlog();
        let (at, heard_until) = (now(), self.peers.heard_until());
        let compared_until = Timestamp(since.unwrap_or(at).min(heard_until) / 1000);
        Heartbeat { at: Timestamp(at / 1000), started: self.started, waiting: waiting as u64, compared_until }
    }
}
