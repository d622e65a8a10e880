//! Finds a join that the twin passed too soon. Once the last branch has arrived, the paths no longer show it.

use flowshift_engine::definition::{Definition, FlowIndex, Node, NodeKind};
use flowshift_engine::time::Timestamp;

use super::Difference;
use crate::step::Visit;

/// Each path is read by its own clock only.
pub fn passed_early(model: &Definition, flowable: &[Visit], native: &[Visit]) -> Option<Difference> {
    let times = |path: &[Visit], flows: &[FlowIndex]| {
        let taken = path.iter().filter(|visit| flows.iter().any(|&flow| model[flow].id == visit.element));
        let mut times: Vec<Timestamp> = taken.map(|visit| visit.started).collect();
        times.sort();
        times
    };
    // For each time that it was passed: when, and how many branches had arrived by then.
    let passages = |path: &[Visit], join: &Node| {
        let arrivals = times(path, &join.incoming);
        let departures = times(path, &join.outgoing).into_iter().step_by(join.outgoing.len().max(1));
        departures.map(move |at| (at, arrivals.partition_point(|arrival| *arrival <= at)))
    };
    model.nodes().filter(|(_, node)| node.incoming.len() > 1).find_map(|(_, join)| {
        // Branches of a later round may have arrived too, so only those that a round needs count.
        let rounds = match join.kind {
            NodeKind::ParallelGateway => usize::MAX,
            NodeKind::InclusiveGateway if join.parent.is_none() => 1,
            _ => return None,
        };
        let mut both = passages(flowable, join).zip(passages(native, join)).zip(1..=rounds);
        let (((at, theirs), (_, ours)), _) =
            both.find(|&(((_, theirs), (_, ours)), round)| ours < theirs.min(round * join.incoming.len()))?;
        let [flowable, native] = [theirs, ours].map(|count| format!("went on once {count} had arrived"));
        Some(Difference { at, element: Some(join.id.clone()), field: "path".to_owned(), flowable, native })
    })
}
