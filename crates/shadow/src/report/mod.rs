//! The evidence as people and programs read it: text, JSON, HTML and JUnit XML.

mod diagram;
mod markup;
mod text;

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::evidence::{Counts, Coverage, Evidence, Readiness, Reason, Verdict};
use crate::model::Model;
use crate::step::wire;

/// `Display` gives the text form, and serde the JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The sums over all definitions.
    #[serde(flatten)]
    pub totals: Counts,
    /// Flows with writes that are still to be compared.
    pub waiting: u64,
    /// Every write that any replica answered before this time is in the report.
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub compared_until: Option<Timestamp>,
    /// When a gateway made the report. A replay's has no time, so that every run gives the same.
    #[serde(default, with = "wire::optional_time", skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// What else the reader should know, such as ignore rules and gaps in a recording.
    pub notes: Vec<String>,
    pub definitions: Vec<DefinitionReport>,
    /// From a live replay.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub latency: Vec<Latency>,
}

/// How long each engine took over one kind of request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Latency {
    pub request: String,
    pub flowable: Percentiles,
    /// In the replay's own process and memory: with no network, and no wait for a disk.
    pub native: Percentiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Percentiles {
    pub count: u64,
    pub p50_millis: f64,
    pub p99_millis: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DefinitionReport {
    pub id: Name,
    pub key: Name,
    pub version: u32,
    pub tenant: Name,
    /// The file that the native side ran in place of the deployed model. Such evidence counts towards no verdict.
    pub trial: Option<String>,
    #[serde(flatten)]
    pub readiness: Option<Readiness>,
    pub coverage: Coverage,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// SVG, for the HTML form only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagram: Option<String>,
}

impl Report {
    pub fn new(mut definitions: Vec<DefinitionReport>, notes: Vec<String>) -> Self {
        definitions
            .sort_by(|a, b| (&a.key, &a.tenant, a.version, &a.trial).cmp(&(&b.key, &b.tenant, b.version, &b.trial)));
        let mut totals = Counts::default();
        definitions.iter().for_each(|definition| totals += definition.evidence.counts);
        Self { totals, notes, definitions, ..Self::default() }
    }

    /// Whether flows diverged, or were to be compared on a model that cannot run.
    pub fn has_findings(&self) -> bool {
        let is_blocked = |it: &DefinitionReport| it.readiness.as_ref().is_some_and(Readiness::is_blocked);
        let could_not_run =
            |it: &DefinitionReport| is_blocked(it) && it.evidence.unverified.contains_key(&Reason::Blocked);
        self.definitions.iter().any(|it| !it.evidence.divergences.is_empty() || could_not_run(it))
    }

    fn with_traffic(&self) -> impl Iterator<Item = &DefinitionReport> {
        self.definitions.iter().filter(|definition| definition.evidence != Evidence::default())
    }
}

impl DefinitionReport {
    /// A report on the model that the twins ran. It has no verdict unless they could not run it.
    pub fn of(model: &Model, evidence: Evidence) -> Self {
        Self {
            id: model.source.id.clone(),
            key: model.source.key.clone(),
            version: model.source.version,
            tenant: model.source.tenant.clone(),
            trial: model.trial.as_ref().map(|trial| trial.label.clone()),
            readiness: Some(Readiness { verdict: Verdict::Blocked, missing: model.blockers.clone() })
                .filter(|it| !it.missing.is_empty()),
            coverage: Coverage::of(&model.native, &evidence.covered),
            evidence,
            diagram: None,
        }
        .drawn_from(model)
    }

    /// A report on a definition of which only the id is known.
    pub fn unknown(id: Name, evidence: Evidence) -> Self {
        let (key, tenant, coverage) = (id.clone(), Name::default(), Coverage::default());
        Self { id, key, version: 0, tenant, trial: None, readiness: None, coverage, evidence, diagram: None }
    }

    /// Such as `leave v2 (tenant acme)`.
    pub fn title(&self) -> String {
        let tenant = if self.tenant.is_empty() { String::new() } else { format!(" (tenant {})", self.tenant) };
        let trial = self.trial.as_ref().map(|trial| format!(" as {trial}")).unwrap_or_default();
        let version = if self.version == 0 { String::new() } else { format!(" v{}", self.version) };
        crate::text::printable(&format!("{}{version}{tenant}{trial}", self.key))
    }

    /// The verdict, or where there is none, how the comparison came out.
    fn standing(&self) -> String {
        match &self.readiness {
            Some(readiness) => readiness.verdict.to_string(),
            None if !self.evidence.divergences.is_empty() => "diverging".to_owned(),
            None if self.evidence.counts.transitions.matched > 0 => "matching".to_owned(),
            None => "unverified".to_owned(),
        }
    }

    /// What the counts alone do not say, as pairs of a label and a text.
    pub fn remarks(&self) -> Vec<(&'static str, String)> {
        let evidence = &self.evidence;
        let list =
            |names: &std::collections::BTreeSet<Name>| names.iter().map(|name| &**name).collect::<Vec<_>>().join(", ");
        let unverified =
            evidence.unverified.iter().map(|(reason, count)| ("Unverified", format!("{count} × {reason}")));
        let outside = evidence
            .outside_change
            .iter()
            .map(|it| ("Latest outside change", format!("in instance {}, {}", it.instance, it.detail)));
        let lists = [
            ("Results taken from Flowable", list(&evidence.assumed)),
            ("Values that Flowable does not print", list(&evidence.hidden_values)),
            ("Never seen to match", self.coverage.never_seen.join(", ")),
        ];
        unverified.chain(outside).chain(lists).filter(|(_, text)| !text.is_empty()).collect()
    }

    fn missing(&self) -> &[String] {
        self.readiness.as_ref().map_or(&[], |readiness| &readiness.missing)
    }
}

impl Counts {
    /// A line each for flows, transitions and reads.
    fn lines(&self) -> [(&'static str, String); 3] {
        let tally = |it: crate::Tally| {
            format!("{} matched, {} diverged, {} unverified", it.matched, it.diverged, it.unverified)
        };
        let extra = |count: u64, what: &str| if count == 0 { String::new() } else { format!(", {count} {what}") };
        let later = match self.matched_through_history {
            0 => String::new(),
            count => format!(" ({count} matched through later history)"),
        };
        [
            ("Flows", tally(self.flows) + &extra(self.running(), "running") + &extra(self.not_sampled, "not sampled")),
            ("Transitions", tally(self.transitions) + &later),
            ("Reads", tally(self.reads)),
        ]
    }
}
