//! The shapes of graph that Flowable's validators refuse to deploy.

use std::collections::HashSet;

use super::{Code, Definition, Findings, FlowIndex, Node, NodeIndex, NodeKind, Trigger};

pub fn check(definition: &Definition, findings: &mut Findings) {
    process_starts(definition, findings);
    for (_, node) in definition.nodes() {
        match node.kind {
            NodeKind::ExclusiveGateway => exclusive_gateway(definition, node, findings),
            NodeKind::EventGateway => event_gateway(definition, node, findings),
            NodeKind::SubProcess if node.scope.starts.len() > 1 => {
                findings.add(Code::BadStart, node, "a sub-process can have only one start event");
            }
            _ => {}
        }
        for event in repeated_messages(definition, &node.boundaries) {
            findings.add(Code::BadEvent, event, "another boundary event of this activity waits for the same message");
        }
    }
}

/// `StartEventValidator`, and `EventSubscriptionManager` for messages.
fn process_starts(definition: &Definition, findings: &mut Findings) {
    let starts = definition.root.starts.iter().map(|&start| &definition[start]);
    for start in starts.filter(|start| start.kind.trigger().is_none()).skip(1) {
        findings.add(Code::BadStart, start, "a process can have only one start event with no trigger");
    }
    for start in repeated_messages(definition, &definition.root.starts) {
        findings.add(Code::BadStart, start, "another start event waits for the same message");
    }
}

fn repeated_messages<'d>(definition: &'d Definition, events: &'d [NodeIndex]) -> impl Iterator<Item = &'d Node> {
    let mut seen = HashSet::new();
    events.iter().map(|&event| &definition[event]).filter(move |event| match event.kind.trigger() {
        Some(Trigger::Message(name)) => name.as_literal().is_some_and(|name| !seen.insert(name)),
        _ => false,
    })
}

/// `ExclusiveGatewayValidator`.
fn exclusive_gateway(definition: &Definition, node: &Node, findings: &mut Findings) {
    let has_condition = |flow: FlowIndex| definition[flow].condition.is_some();
    let message = match node.outgoing[..] {
        [] => "an exclusive gateway needs an outgoing flow",
        [only] if has_condition(only) => "the only flow out of an exclusive gateway cannot have a condition",
        _ if node.default_flow.is_some_and(has_condition) => "the default flow cannot have a condition",
        _ => return,
    };
    findings.add(Code::BadGateway, node, message);
}

/// `EventGatewayValidator`.
fn event_gateway(definition: &Definition, node: &Node, findings: &mut Findings) {
    for target in node.outgoing.iter().map(|&flow| &definition[definition[flow].target]) {
        if !matches!(target.kind, NodeKind::Catch(_) | NodeKind::Unsupported) {
            let message = format!("an event-based gateway can lead only to catch events, and {} is none", target.id);
            findings.add(Code::BadGateway, node, message);
        }
    }
}
