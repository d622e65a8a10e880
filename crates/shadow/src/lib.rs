//! Native twins of Flowable's instances, their differences, and the evidence.
//!
//! A [`Step`] holds a flow's traffic between two quiet points, with Flowable's state after it. A [`Flow`] takes its
//! twin through each step and gives [`Evidence`]; it has no clock and no network. The live [`Shadow`] makes steps
//! from a gateway's traffic, and a replay reads them from a file.

mod audit;
mod compare;
mod creation;
mod evidence;
mod flow;
mod live;
mod model;
mod report;
mod step;
mod text;
mod twin;

pub use compare::{IgnoreRule, UnknownField};
pub use creation::creation_order;
pub use evidence::{
    Counts, Coverage, Divergence, Evidence, Example, Ledger, OutsideChange, Path, Paths, Policy, Readiness, Reason,
    Tally, Verdict, Witness, readiness,
};
pub use flow::Flow;
pub use live::{Counters, Outcomes, ProbeRate, RecordedSteps, Recorder, Settings, Shadow, Ticket};
pub use model::{Catalog, Model, ModelError, Platform, Source, Trial};
pub use report::{DefinitionReport, Latency, Percentiles, Report};
pub use step::{
    Doubt, Exchange, InstanceState, Sighting, SightingKind, Snapshot, Step, Subject, Tapped, TaskState, TimerState,
    Variable, Visit,
};
pub use text::counted;
