//! What comparisons add up to. Evidence merges in any order to the same sum, whether it comes from one step,
//! from another replica or from another thread of a replay.

mod coverage;
mod ledger;
mod paths;
mod readiness;
mod reason;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::AddAssign;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use serde::{Deserialize, Serialize};

pub use coverage::Coverage;
pub(crate) use ledger::Heartbeat;
pub use ledger::{Ledger, readiness};
pub use paths::{Path, Paths};
pub use readiness::{Policy, Readiness, Verdict};
pub use reason::Reason;
pub use witness::Witness;

use crate::step::wire;

/// How many examples a group of divergences keeps, and how many groups a definition keeps apart.
const EXAMPLES: usize = 3;
const GROUPS: usize = 200;

/// The evidence about one version of a definition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Evidence {
    #[serde(flatten)]
    pub counts: Counts,
    /// Unverified transitions and flows, by cause.
    pub unverified: BTreeMap<Reason, u64>,
    /// The latest outside change.
    pub outside_change: Option<OutsideChange>,
    /// Elements whose outside calls were answered from Flowable's state instead of being made.
    pub assumed: BTreeSet<Name>,
    /// Variables of which only the type was compared, since Flowable does not print their value.
    pub hidden_values: BTreeSet<Name>,
    /// Elements and sequence flows that were passed in a transition that matched.
    pub covered: BTreeSet<Name>,
    pub divergences: Vec<Divergence>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    /// A flow matches if it ended and every transition matched.
    pub flows: Tally,
    /// Flows that were followed, including those that have no outcome yet.
    pub followed: u64,
    /// Flows that were left out, to stay within the probe budget.
    pub not_sampled: u64,
    /// Writes, timers and jobs.
    pub transitions: Tally,
    /// The matched transitions that another had followed before the state was read.
    pub matched_through_history: u64,
    pub reads: Tally,
    pub outside_changes: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub matched: u64,
    pub diverged: u64,
    pub unverified: u64,
}

/// All the flows in which the engines parted at one element, over one field.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    pub element: Name,
    pub field: String,
    pub count: u64,
    /// The earliest few.
    pub examples: Vec<Example>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Example {
    #[serde(with = "wire::time")]
    pub at: Timestamp,
    pub instance: Name,
    /// The request that led to it, if one did.
    pub request: Option<String>,
    pub flowable: String,
    pub native: String,
    /// Both states as a unified diff: `-` is Flowable, `+` the native engine.
    pub diff: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paths: Option<Paths>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OutsideChange {
    #[serde(with = "wire::time")]
    pub at: Timestamp,
    pub instance: Name,
    pub detail: String,
}

impl Tally {
    pub fn total(self) -> u64 {
        self.matched + self.diverged + self.unverified
    }
}

impl Counts {
    pub fn running(&self) -> u64 {
        self.followed.saturating_sub(self.flows.total())
    }
}

impl Evidence {
    /// Counts transitions that could not be compared.
    pub fn add_unverified(&mut self, reason: Reason, transitions: u64) {
        if transitions > 0 {
            self.counts.transitions.unverified += transitions;
            *self.unverified.entry(reason).or_default() += transitions;
        }
    }

    /// Gives up on the flows that have no outcome yet.
    pub fn abandon_running(&mut self) {
        self.counts.flows.unverified += self.counts.running();
    }

    fn add_divergence(&mut self, mut new: Divergence) {
        let place = |groups: &[Divergence], new: &Divergence| {
            groups.binary_search_by(|group| (&group.element, &group.field).cmp(&(&new.element, &new.field)))
        };
        if self.divergences.len() >= GROUPS && place(&self.divergences, &new).is_err() {
            // Fields name variables, of which clients can invent any number.
            new.field = "other fields".to_owned();
        }
        match place(&self.divergences, &new) {
            Ok(at) => {
                let group = &mut self.divergences[at];
                group.count += new.count;
                group.examples.extend(new.examples);
                group.examples.sort();
                group.examples.truncate(EXAMPLES);
            }
            Err(at) => self.divergences.insert(at, new),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.matched += other.matched;
        self.diverged += other.diverged;
        self.unverified += other.unverified;
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.flows += other.flows;
        self.followed += other.followed;
        self.not_sampled += other.not_sampled;
        self.transitions += other.transitions;
        self.matched_through_history += other.matched_through_history;
        self.reads += other.reads;
        self.outside_changes += other.outside_changes;
    }
}

impl AddAssign for Evidence {
    fn add_assign(&mut self, other: Self) {
        self.counts += other.counts;
        for (reason, count) in other.unverified {
            *self.unverified.entry(reason).or_default() += count;
        }
        self.outside_change = self.outside_change.take().max(other.outside_change);
        self.assumed.extend(other.assumed);
        self.hidden_values.extend(other.hidden_values);
        while self.hidden_values.len() > GROUPS {
            self.hidden_values.pop_last();
        }
        self.covered.extend(other.covered);
        for divergence in other.divergences {
            self.add_divergence(divergence);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_evidence(rng: &mut fastrand::Rng) -> Evidence {
        let name = |rng: &mut fastrand::Rng| Name::from(rng.u8(..4).to_string());
        let example = Example {
            at: Timestamp(rng.i64(0..1000)),
            instance: name(rng),
            request: None,
            flowable: "a".into(),
            native: "b".into(),
            diff: String::new(),
            paths: None,
        };
        let divergence = Divergence { element: name(rng), field: "path".into(), count: 1, examples: vec![example] };
        let mut evidence =
            Evidence { covered: [name(rng)].into(), divergences: vec![divergence], ..Evidence::default() };
        evidence.add_unverified(Reason::Dropped, rng.u64(..3));
        evidence
    }

    fn sum(parts: &[Evidence]) -> Evidence {
        let mut sum = Evidence::default();
        parts.iter().for_each(|part| sum += part.clone());
        sum
    }

    #[test]
    fn the_order_of_merging_does_not_matter() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut parts: Vec<_> = (0..100).map(|_| random_evidence(&mut rng)).collect();
        let expected = sum(&parts);
        assert_eq!(expected.divergences.iter().map(|group| group.count).sum::<u64>(), 100);
        for _ in 0..20 {
            rng.shuffle(&mut parts);
            let (left, right) = parts.split_at(rng.usize(..100));
            assert_eq!(sum(&[sum(left), sum(right)]), expected);
        }
    }
}
