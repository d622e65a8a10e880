//! Whether the evidence about a definition version is enough to move it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Coverage, Evidence};
use crate::text::counted;

/// How many unseen branches a refusal names. The report lists them all.
const NAMED_BRANCHES: usize = 8;

/// How much evidence is enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    /// Flows that matched from start to end.
    pub flows: u64,
    /// The percentage of elements and sequence flows that were seen to match.
    pub coverage: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Blocked,
    Diverging,
    NotEnoughEvidence,
    Ready,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Readiness {
    pub verdict: Verdict,
    /// Each thing that stands in the way, with how to remove it.
    pub missing: Vec<String>,
}

/// Everything that a verdict rests on.
pub(super) struct Case<'a> {
    pub key: &'a str,
    pub policy: Policy,
    pub evidence: &'a Evidence,
    pub coverage: &'a Coverage,
    pub blockers: Vec<String>,
    pub is_declared: bool,
    pub explained_outside_changes: u64,
    /// Bindings that have never been answered by their real endpoint.
    pub untried_bindings: Vec<String>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { flows: 100, coverage: 100 }
    }
}

impl Readiness {
    pub fn is_ready(&self) -> bool {
        self.verdict == Verdict::Ready
    }

    pub fn is_blocked(&self) -> bool {
        self.verdict == Verdict::Blocked
    }
}

impl Case<'_> {
    pub fn judge(self) -> Readiness {
        if !self.blockers.is_empty() {
            return Readiness { verdict: Verdict::Blocked, missing: self.blockers };
        }
        if let Some(first) = self.evidence.divergences.iter().max_by_key(|divergence| divergence.count) {
            let missing = format!(
                "{} diverged, most at {} ({}). `flowshift report` shows how; once the cause is gone, \
                 `flowshift evidence reset {}` starts afresh",
                counted(self.evidence.counts.flows.diverged, "flow"),
                first.element,
                first.field,
                self.key
            );
            return Readiness { verdict: Verdict::Diverging, missing: vec![missing] };
        }
        let missing = [self.flows(), self.branches(), self.outside_changes(), self.bindings(), self.declaration()];
        let missing: Vec<_> = missing.into_iter().flatten().collect();
        Readiness { verdict: if missing.is_empty() { Verdict::Ready } else { Verdict::NotEnoughEvidence }, missing }
    }

    fn flows(&self) -> Option<String> {
        let (matched, needed) = (self.evidence.counts.flows.matched, self.policy.flows);
        (matched < needed).then(|| {
            format!(
                "{matched} of the {needed} flows needed have matched from start to end. \
                 Send more through the gateway, or lower `serve --ready-flows`"
            )
        })
    }

    fn branches(&self) -> Option<String> {
        let unseen = &self.coverage.never_seen;
        (self.coverage.percent() < self.policy.coverage).then(|| {
            let mut named = unseen[..unseen.len().min(NAMED_BRANCHES)].join(", ");
            if unseen.len() > NAMED_BRANCHES {
                named += &format!(" and {} more", unseen.len() - NAMED_BRANCHES);
            }
            format!("never seen to match: {named}. Send flows that go there, or lower `serve --ready-coverage`")
        })
    }

    fn outside_changes(&self) -> Option<String> {
        let unexplained = self.evidence.counts.outside_changes.saturating_sub(self.explained_outside_changes);
        let latest = self.evidence.outside_change.as_ref().filter(|_| unexplained > 0)?;
        Some(format!(
            "{} did not come through the gateway (the latest: in instance {}, {}). Whatever made them cannot reach \
             native instances. Once it is dealt with, run `flowshift evidence explain {}`",
            counted(unexplained, "change"),
            latest.instance,
            latest.detail,
            self.key
        ))
    }

    fn bindings(&self) -> Option<String> {
        (!self.untried_bindings.is_empty()).then(|| {
            format!(
                "never run against a real endpoint: {}. Have a tester start a native instance that reaches them, \
                 or run a live replay with --call-out",
                self.untried_bindings.join(", ")
            )
        })
    }

    fn declaration(&self) -> Option<String> {
        (!self.is_declared).then(|| {
            "no model shows the Java around it. Check that engine-wide listeners, parse handlers, REST interceptors, \
             callers of the Java API and readers of the ACT_ tables are absent or replaced, \
             then run `flowshift evidence declare` once"
                .to_owned()
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Blocked => "blocked",
            Self::Diverging => "diverging",
            Self::NotEnoughEvidence => "not enough evidence",
            Self::Ready => "ready",
        })
    }
}

/// The verdict, then a line for each thing that is missing.
impl fmt::Display for Readiness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.verdict.fmt(f)?;
        self.missing.iter().try_for_each(|missing| write!(f, "\n  - {missing}"))
    }
}
