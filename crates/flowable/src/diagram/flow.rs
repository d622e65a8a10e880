//! Outlines a JSON flow as it was written, without the nodes that the compiler adds before a join.

use flowshift_engine::definition::{self, Definition, EndEvent, FlowIndex, NodeKind, Work};

use super::outline::{Figure, Link, LinkKind, Node, Ring, Scope};
use super::symbols;

pub fn outline(model: &Definition) -> Scope {
    let mut scope = Scope::default();
    for (index, step) in model.nodes() {
        let is_unused_ending = matches!(step.kind, NodeKind::End(_)) && step.incoming.is_empty();
        if is_unused_ending || is_funnel(model, step) {
            continue;
        }
        let (figure, default_name) = appearance(step);
        let mut node = Node::new(&step.id, step.name.as_deref().unwrap_or(default_name), figure);
        if let NodeKind::Boundary(timeout) = &step.kind {
            node.host = Some(model[timeout.attached_to].id.to_string());
        }
        scope.nodes.push(node);
        let name = |exit: FlowIndex| match &model[exit].condition {
            Some(condition) => condition.source(),
            None if model.failure_exit(index) == Some(exit) => "on failure",
            None if step.default_flow == Some(exit) => "otherwise",
            None => "",
        };
        scope.links.extend(step.outgoing.iter().map(|&exit| {
            let target = &model[model[exit].target];
            Link {
                id: model[exit].id.to_string(),
                name: name(exit).to_owned(),
                source: step.id.to_string(),
                target: if is_funnel(model, target) { model.next_step(exit) } else { &target.id }.to_string(),
                kind: LinkKind::Sequence,
            }
        }));
    }
    scope
}

/// `next_step` looks past it.
fn is_funnel(model: &Definition, node: &definition::Node) -> bool {
    matches!(node.kind, NodeKind::ExclusiveGateway)
        && node.incoming.first().is_some_and(|&flow| *model.next_step(flow) != node.id)
}

fn appearance(step: &definition::Node) -> (Figure, &str) {
    match &step.kind {
        NodeKind::Start(_) => (Figure::event(Ring::Start, None), ""),
        NodeKind::End(EndEvent::Plain) => (Figure::event(Ring::End, None), &step.id),
        NodeKind::End(_) => (Figure::event(Ring::End, Some(symbols::TERMINATE)), &step.id),
        NodeKind::Boundary(timeout) => {
            let (ring, symbol) = (Ring::Intermediate, Some(symbols::TIMER));
            (Figure::Event { ring, symbol, throws: false, interrupts: timeout.interrupting }, "")
        }
        NodeKind::ExclusiveGateway => (Figure::Gateway(symbols::EXCLUSIVE), &step.id),
        NodeKind::UserTask(_) => (Figure::task(symbols::USER), &step.id),
        NodeKind::Action(action) => match action.work {
            Work::Callback(_) => (Figure::task(symbols::SERVICE), &step.id),
            Work::Code => (Figure::task(symbols::SCRIPT), &step.id),
            Work::Reassign(_) => (Figure::task(symbols::SERVICE), "reassign"),
        },
        _ => (Figure::Gateway(symbols::PARALLEL), &step.id),
    }
}
