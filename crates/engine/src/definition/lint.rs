//! Warnings: shapes that deploy and run, but that their author hardly meant.

use super::{Code, Definition, Findings, Node, NodeIndex, NodeKind, Place, Scope, UserTask};

pub fn check(definition: &Definition, findings: &mut Findings) {
    let process = Place { line: definition.line, element: Some(&definition.key) };
    check_scope(definition, &definition.root, process, "process", findings);
    let reached = reachable(definition);
    for (index, node) in definition.nodes() {
        // What lies in or on something unreachable is not reported again.
        let owner = match &node.kind {
            NodeKind::Boundary(boundary) => Some(boundary.attached_to),
            _ => node.parent,
        };
        let can_start = !definition.scope(node.parent).starts.is_empty();
        if !reached[index.0 as usize] && can_start && owner.is_none_or(|owner| reached[owner.0 as usize]) {
            findings.add(Code::Unreachable, node, "no path leads here from a start event");
        }
        match &node.kind {
            NodeKind::End(_) | NodeKind::EventSubProcess | NodeKind::Unsupported => {}
            _ if node.outgoing.is_empty() => {
                findings.add(Code::DeadEnd, node, "no flow leaves it, and it is no end event")
            }
            _ if can_have_no_way_out(definition, node) => {
                let message = "every outgoing flow has a condition and none is the default: it fails if all are false";
                findings.add(Code::NoWayOut, node, message);
            }
            _ => {}
        }
        match &node.kind {
            NodeKind::SubProcess | NodeKind::EventSubProcess => {
                check_scope(definition, &node.scope, node.into(), "sub-process", findings);
            }
            NodeKind::UserTask(task) if is_for_nobody(task) => {
                findings.add(Code::NobodyAssigned, node, "the task has no assignee, owner or candidate");
            }
            _ => {}
        }
    }
}

fn check_scope(definition: &Definition, scope: &Scope, place: Place<'_>, what: &str, findings: &mut Findings) {
    let kinds = || scope.nodes.iter().map(|&node| &definition[node].kind);
    // An unsupported node may be the start or the end that seems to be missing.
    if kinds().any(|kind| matches!(kind, NodeKind::Unsupported)) {
        return;
    }
    if scope.starts.is_empty() {
        findings.add(Code::NoStart, place, format!("the {what} has no start event"));
    }
    if !kinds().any(|kind| matches!(kind, NodeKind::End(_))) {
        findings.add(Code::NoEnd, place, format!("the {what} has no end event"));
    }
}

/// By node index. Conditions are ignored, and an unsupported node is taken to be reached.
fn reachable(definition: &Definition) -> Vec<bool> {
    let entries = |scope: &Scope| [&scope.starts[..], &scope.event_sub_processes].concat();
    let unsupported = definition.nodes().filter(|(_, node)| matches!(node.kind, NodeKind::Unsupported));
    let mut waiting: Vec<NodeIndex> = unsupported.map(|(index, _)| index).chain(entries(&definition.root)).collect();
    let mut reached = vec![false; definition.nodes().len()];
    while let Some(index) = waiting.pop() {
        if !std::mem::replace(&mut reached[index.0 as usize], true) {
            let node = &definition[index];
            waiting.extend(node.outgoing.iter().map(|&flow| definition[flow].target));
            waiting.extend(node.boundaries.iter().copied().chain(entries(&node.scope)));
        }
    }
    reached
}

fn can_have_no_way_out(definition: &Definition, node: &Node) -> bool {
    !matches!(node.kind, NodeKind::ParallelGateway | NodeKind::EventGateway)
        && node.default_flow.is_none()
        && node.outgoing.iter().all(|&flow| definition[flow].condition.is_some())
}

/// A listener may assign the task.
fn is_for_nobody(task: &UserTask) -> bool {
    task.assignee.is_none()
        && task.owner.is_none()
        && task.candidate_users.is_empty()
        && task.candidate_groups.is_empty()
        && task.listeners.is_empty()
}
