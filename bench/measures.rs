//! Each measure runs flowshift and its peer one after the other, and prints them side by side.

mod flows;
mod footprint;
mod growth;
mod import;
mod library;
mod pass_through;
mod queries;
mod replay;
mod side_by_side;
mod transitions;

use crate::engines::Bench;
use crate::options::Measure;
use crate::workload::Kind;

pub async fn run(bench: &Bench, measure: Measure) {
    match measure {
        Measure::Approval => flows::compare(bench, "Approval", Kind::Approval).await,
        Measure::Latency => flows::latency(bench).await,
        Measure::Inbox => flows::compare(bench, &format!("Inbox of {}", bench.options.inbox), Kind::Inbox).await,
        Measure::Parallel => flows::compare(bench, "Parallel", Kind::Parallel).await,
        Measure::MultiInstance => flows::compare(bench, "Multi-instance", Kind::MultiInstance).await,
        Measure::Timer => flows::compare(bench, "Timer", Kind::Timer).await,
        Measure::ExternalWorker => flows::compare(bench, "External worker", Kind::ExternalWorker).await,
        Measure::Variables => flows::compare(bench, "100 variables", Kind::Variables).await,
        Measure::FlowApi => flows::compare(bench, "Approval through /api/flow", Kind::FlowApi).await,
        Measure::Growth => growth::compare(bench).await,
        Measure::Split => flows::through_gateway(bench, "Approval, routed 100% natively", 100).await,
        Measure::Shadow => flows::through_gateway(bench, "Approval on Flowable, shadowed", 0).await,
        Measure::StalledShadow => side_by_side::stalled_shadow(bench).await,
        Measure::Recording => replay::recording(bench).await,
        Measure::Replay => replay::compare(bench).await,
        Measure::PassThrough => pass_through::compare(bench).await,
        Measure::Transitions => transitions::compare(bench).await,
        Measure::Footprint => footprint::compare(bench).await,
        Measure::Library => library::compare(bench.options.seconds).await,
        Measure::Import => import::live(bench).await,
        Measure::BulkImport => import::bulk(bench).await,
        Measure::Queries => queries::compare(bench).await,
    }
}
