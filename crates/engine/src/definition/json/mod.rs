//! Reads a JSON flow into the graph that BPMN compiles to. The library's builder writes such a flow too.
//!
//! [`document`] takes the text apart, [`steps`] checks each step, [`branches`] pairs forks with joins, and [`graph`]
//! makes the nodes.

mod branches;
mod changes;
mod document;
mod graph;
mod steps;

use std::sync::Arc;

pub use self::changes::removals;
use self::document::Document;
use super::{Bound, Code, Definition, Findings, Model, Needs, NodeKind, Place, Process, Verdict, Work};
use crate::{Dialect, Limits};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Compiles a JSON flow, and finds everything that is wrong with it. A flow with a fault gives no process.
pub fn read_flow(bytes: &[u8], dialect: Dialect, limits: Limits) -> Model {
    let (mut findings, limits) = (Findings::default(), limits.capped());
    if bytes.len() > limits.model_bytes {
        findings.add(Code::BadFlow, Place::line(1), super::bpmn::too_large(limits));
        return Model::new(Vec::new(), findings);
    }
    let definition = Document::read(bytes, &mut findings).and_then(|document| {
        let steps = steps::check(&document, dialect, limits, &mut findings)?;
        let branches = branches::trace(&steps, &mut findings)?;
        Some(graph::build(&document, steps, &branches))
    });
    let Some(definition) = definition else { return Model::new(Vec::new(), findings) };
    let (needs, findings) = (needs(&definition), findings.into_sorted());
    let process =
        Process { definition: Arc::new(definition), verdict: Verdict::Native, findings, outer_cause: None, needs };
    Model::new(vec![process], Findings::default())
}

/// Reads a stored JSON flow or BPMN, whichever the bytes are. It was let in, so only the ceilings limit it.
pub fn read_any(bytes: &[u8], dialect: Dialect, bound: &dyn Bound) -> Model {
    match is_json_object(bytes) {
        true => read_flow(bytes, dialect, Limits::CEILINGS),
        false => super::read_within(bytes, dialect, bound, Limits::CEILINGS),
    }
}

/// Whether a file begins as a JSON object does.
pub fn is_json_object(bytes: &[u8]) -> bool {
    without_mark(bytes).trim_ascii_start().starts_with(b"{")
}

fn without_mark(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

fn needs(definition: &Definition) -> Needs {
    let hosts = definition.nodes().filter_map(|(_, node)| match &node.kind {
        NodeKind::Action(action) => match &action.work {
            Work::Callback(callback) => Some(callback.host.clone()),
            _ => None,
        },
        _ => None,
    });
    Needs { hosts: hosts.collect(), ..Needs::default() }
}
