//! Notices a Redis that has gone back in time, at no cost to Redis for each commit.
//!
//! Redis loses only the end of its log. So a process remembers its last commit in each partition, and looks for those
//! before it trusts a new link. If one is gone it leaves a report, which stops the other processes too. The report lies
//! in the same partition, so it goes when the right data is put back. A process accepts the reports that it starts with.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use redis::{Cmd, FromRedisValue, cmd};

use super::keys;
use super::link::Lane;
use super::node::unavailable;
use crate::store::{Commit, Place, StoreError};

/// The trees of a partition share this many records of when one was last erased.
const ERASURE_RECORDS: u32 = 1024;
/// How far the clocks of two processes may differ.
const SKEW_SECONDS: i64 = 15;

pub struct Continuity {
    partitions: OnceLock<Vec<Partition>>,
    reporter: u64,
    era: AtomicU64,
}

struct Partition {
    accepted_reports: u64,
    last_commit: Mutex<Option<Witness>>,
}

#[derive(Clone)]
struct Witness {
    place: Place,
    position: u64,
    token: Token,
    second: i64,
}

/// A journal entry begins with a random token.
type Token = [Option<u8>; 8];

fn token(entry: &[u8]) -> Token {
    std::array::from_fn(|at| entry.get(at).copied())
}

impl Default for Continuity {
    fn default() -> Self {
        Self { partitions: OnceLock::new(), reporter: fastrand::u64(..), era: 0.into() }
    }
}

impl Continuity {
    /// `reports` has the answer to [`count_reports`] for each partition.
    pub fn begin(&self, reports: Vec<u64>) {
        let partition = |accepted_reports| Partition { accepted_reports, last_commit: Mutex::default() };
        self.partitions.get_or_init(|| reports.into_iter().map(partition).collect());
    }

    /// See [`crate::store::Store::era`].
    pub fn era(&self) -> u64 {
        self.era.load(SeqCst)
    }

    pub fn end_era(&self) {
        self.era.fetch_add(1, SeqCst);
    }

    pub fn remember(&self, Commit { place, expected_revision, entry, .. }: &Commit) {
        if let Some(partition) = self.partitions().get(usize::from(place.shard.partition))
            && !entry.is_empty()
        {
            let witness =
                Witness { place: place.clone(), position: *expected_revision, token: token(entry), second: now() };
            *partition.last_commit.lock() = Some(witness);
        }
    }

    /// Whether there are no more `reports` for a partition than this process started with.
    pub fn accepts(&self, partition: u16, reports: u64) -> bool {
        self.partitions().get(usize::from(partition)).is_none_or(|known| reports <= known.accepted_reports)
    }

    /// Fails if the server at the end of `lane` is known to have lost a commit.
    pub async fn check(&self, lane: &Lane) -> Result<(), StoreError> {
        let older = |proof: String| {
            let advice = "put the right data back, or restart every gateway and worker to go on from this state";
            Err(StoreError::Unusable(format!("it came back empty or older than it was ({proof}): {advice}")))
        };
        let check = async |(number, partition): (u16, &Partition)| {
            let witness = partition.last_commit.lock().clone();
            if let Some(witness) = witness
                && witness.is_lost(lane).await?
            {
                _ = lane.call::<()>(cmd("SADD").arg(keys::of_partition(number, "losses")).arg(self.reporter)).await;
                return older(format!("an acknowledged write to {} is gone", witness.place.tree));
            }
            match ask(lane, &count_reports(number)).await? {
                Some(reports) if !self.accepts(number, reports) => older("another process misses a write".into()),
                _ => Ok(()),
            }
        };
        try_join_all((0..).zip(self.partitions()).map(check)).await.map(drop)
    }

    fn partitions(&self) -> &[Partition] {
        self.partitions.get().map_or(&[], Vec::as_slice)
    }
}

impl Witness {
    async fn is_lost(&self, lane: &Lane) -> Result<bool, StoreError> {
        let find = cmd("LINDEX").arg(keys::journal(&self.place)).arg(self.position).clone();
        let Some(entry) = ask::<Option<Vec<u8>>>(lane, &find).await? else { return Ok(false) };
        // An entry is blanked when history is moved or pruned.
        if entry.is_some_and(|entry| entry.is_empty() || token(&entry) == self.token) {
            return Ok(false);
        }
        let erased = ask::<Option<i64>>(lane, &on_erasures("HGET", &self.place)).await?;
        Ok(erased.is_some_and(|erased| erased.is_none_or(|second| second < self.second - SKEW_SECONDS)))
    }
}

pub fn count_reports(partition: u16) -> Cmd {
    cmd("SCARD").arg(keys::of_partition(partition, "losses")).clone()
}

/// To be written before a tree is erased, so that nobody takes its absence for a loss.
pub fn announce_erasure(place: &Place) -> Cmd {
    on_erasures("HSET", place).arg(now()).clone()
}

fn on_erasures(command: &str, place: &Place) -> Cmd {
    // The low bits choose the partition.
    let record = place.tree.random / (u32::MAX / ERASURE_RECORDS);
    cmd(command).arg(keys::of_partition(place.shard.partition, "erasures")).arg(record).clone()
}

/// `None` if the key belongs to another node of a cluster.
async fn ask<T: FromRedisValue>(lane: &Lane, command: &Cmd) -> Result<Option<T>, StoreError> {
    match lane.call(command).await {
        Err(error) if error.redirect_node().is_some() => Ok(None),
        answer => answer.map(Some).map_err(unavailable),
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
