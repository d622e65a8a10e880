//! Workers who ask for external jobs at the same time see the same oldest ones. Within a process, one tries each.

use std::collections::HashMap;

use flowshift_engine::RowId;
use parking_lot::Mutex;

use crate::Runtime;

/// Past this many, the tries that have ended are forgotten, which costs somebody a refusal at worst.
const REMEMBERED: usize = 4096;
const UNDER_WAY: u64 = u64::MAX;

#[derive(Default)]
pub(crate) struct Offers(Mutex<Tries>);

#[derive(Default)]
struct Tries {
    /// Counts the seekers that have left, and serves as a clock.
    departures: u64,
    seekers: usize,
    ended_at: HashMap<RowId, u64>,
}

/// One request for jobs, from before it reads the index until it has its answer.
pub struct Seeker<'a> {
    offers: &'a Offers,
    arrived_at: u64,
    reserved: Vec<RowId>,
    /// How many others were seeking when it arrived.
    pub rivals: usize,
}

impl Runtime {
    pub fn seek_jobs(&self) -> Seeker<'_> {
        let offers = &self.shared().offers;
        let mut tries = offers.0.lock();
        tries.seekers += 1;
        Seeker { offers, arrived_at: tries.departures, reserved: Vec::new(), rivals: tries.seekers - 1 }
    }
}

impl Seeker<'_> {
    /// `false` if another has the job in hand, or had it after this one arrived.
    pub fn reserve(&mut self, job: RowId) -> bool {
        let mut tries = self.offers.0.lock();
        let is_free = tries.ended_at.get(&job).is_none_or(|ended| *ended <= self.arrived_at);
        if is_free {
            tries.ended_at.insert(job, UNDER_WAY);
            self.reserved.push(job);
        }
        is_free
    }
}

impl Drop for Seeker<'_> {
    fn drop(&mut self) {
        let mut tries = self.offers.0.lock();
        (tries.departures, tries.seekers) = (tries.departures + 1, tries.seekers - 1);
        let now = tries.departures;
        tries.ended_at.extend(self.reserved.iter().map(|job| (*job, now)));
        if tries.seekers == 0 || tries.ended_at.len() > REMEMBERED {
            tries.ended_at.retain(|_, ended| *ended == UNDER_WAY);
        }
    }
}

#[cfg(test)]
mod tests {
    use flowshift_engine::{Serial, TreeId};

    use crate::{Runtime, Surroundings};

    #[test]
    fn a_job_is_passed_over_only_by_those_who_overlap_its_try() {
        let (runtime, job) = (Runtime::in_memory(Surroundings::default()), TreeId::new(1, 0, 2).row(Serial(3)));
        let (mut first, mut rival) = (runtime.seek_jobs(), runtime.seek_jobs());
        assert!(first.reserve(job) && !rival.reserve(job));
        drop(first);
        assert!(!rival.reserve(job));
        assert!(runtime.seek_jobs().reserve(job));
    }
}
