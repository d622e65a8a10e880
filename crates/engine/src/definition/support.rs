//! Combinations of supported parts that the engine does not run as Flowable does.

use std::collections::HashSet;

use super::{
    Code, Definition, EndEvent, Findings, Handler, Node, NodeIndex, NodeKind, Scope, Throw, Trigger, codes_match,
};
use crate::expr::Expression;

pub fn check(definition: &Definition, findings: &mut Findings) {
    rival_error_handlers(definition, &definition.root, findings);
    for (_, node) in definition.nodes() {
        for (_, what) in combinations(definition, node).into_iter().filter(|(applies, _)| *applies) {
            findings.add(Code::UnsupportedCombination, node, format!("{what} is not supported"));
        }
        rival_error_handlers(definition, &node.scope, findings);
    }
}

fn combinations(definition: &Definition, node: &Node) -> impl IntoIterator<Item = (bool, &'static str)> {
    let kind = &node.kind;
    let is_event_sub_process = matches!(kind, NodeKind::EventSubProcess);
    let in_event_sub_process =
        node.parent.is_some_and(|parent| matches!(definition[parent].kind, NodeKind::EventSubProcess));
    let (has_incoming, has_outgoing) = (!node.incoming.is_empty(), !node.outgoing.is_empty());
    let has_boundaries = !node.boundaries.is_empty();
    let starts_on = |is_kind: fn(&Trigger) -> bool| {
        node.scope.starts.iter().any(|&start| definition[start].kind.trigger().is_some_and(is_kind))
    };
    [
        (has_incoming && matches!(kind, NodeKind::Start(_) | NodeKind::Boundary(_)), "a flow into this kind of event"),
        (node.activity.asynchronous_leave && kind.is_gateway(), "flowable:asyncLeave on a gateway"),
        (races_conditions(definition, node), "an event-based gateway with two conditional events"),
        (can_be_cancelled_by_condition(definition, node), "a conditional event that another one can cancel"),
        (repeats_signal(definition, node.boundaries.iter().copied()), "a second boundary event for the same signal"),
        (
            matches!(kind, NodeKind::EventGateway)
                && repeats_signal(definition, node.outgoing.iter().map(|&flow| definition[flow].target)),
            "an event-based gateway with two events for the same signal",
        ),
        (is_caught_by_own_handler(definition, node), "a throw that restarts its own event sub-process"),
        (has_outgoing && matches!(kind, NodeKind::End(_)), "a flow out of an end event"),
        (has_boundaries && (kind.is_event() || kind.is_gateway()), "a boundary event on an event or a gateway"),
        (is_event_sub_process && (has_incoming || has_outgoing), "a flow into or out of an event sub-process"),
        (
            is_event_sub_process
                && node.scope.starts.len() > 1
                && starts_on(|it| matches!(it, Trigger::Escalation { .. })),
            "an escalation beside other start events",
        ),
        (
            // Flowable starts it from every sub-process above it, and from a multi-instance root.
            is_event_sub_process
                && starts_on(|it| matches!(it, Trigger::Condition(_)))
                && node.parent.map(|parent| &definition[parent]).is_some_and(|around| {
                    around.parent.is_some() || around.activity.multi_instance.is_some() || in_event_sub_process
                }),
            "a conditional event sub-process in a nested or multi-instance sub-process",
        ),
        (is_event_sub_process && has_boundaries, "a boundary event on an event sub-process"),
        (is_event_sub_process && node.activity.multi_instance.is_some(), "a multi-instance event sub-process"),
        (
            in_event_sub_process && matches!(kind, NodeKind::Start(start) if start.trigger.is_none()),
            "a start event with no trigger in an event sub-process",
        ),
        (
            matches!(kind, NodeKind::Start(_)) && kind.trigger().is_some_and(is_named_by_expression),
            "a start event whose message or signal is named by an expression",
        ),
        (
            matches!((kind, kind.trigger(), node.parent), (NodeKind::Start(_), Some(Trigger::Timer(timer)), None)
                if is_computed(&timer.value) || timer.end_date.as_ref().is_some_and(is_computed)),
            "an expression in the timer that starts a process",
        ),
        (
            // Flowable throws the error and completes the iteration too, which may end the activity first.
            matches!(kind, NodeKind::HttpTask(task) if task.field("handleStatusCodes").is_some())
                && node.activity.multi_instance.is_some(),
            "handleStatusCodes on a multi-instance HTTP task",
        ),
        (
            matches!(kind, NodeKind::ServiceTask(task) if task.triggerable && matches!(task.handler, Handler::Java(_))),
            "a triggerable task that runs Java",
        ),
    ]
}

fn is_named_by_expression(trigger: &Trigger) -> bool {
    match trigger {
        Trigger::Message(name) => is_computed(name),
        Trigger::Signal(signal) => is_computed(&signal.name),
        _ => false,
    }
}

fn is_computed(expression: &Expression) -> bool {
    expression.as_literal().is_none()
}

/// Flowable takes whichever a `HashMap` gives first (`ErrorPropagation`), though it prefers one that names a code.
fn rival_error_handlers(definition: &Definition, scope: &Scope, findings: &mut Findings) {
    let mut codes = HashSet::new();
    for &start in scope.event_sub_processes.iter().flat_map(|&handler| &definition[handler].scope.starts) {
        let (kind, code) = match definition[start].kind.trigger() {
            Some(Trigger::Error(catch)) => ("errors", &catch.code),
            Some(Trigger::Escalation { code }) => ("escalations", code),
            _ => continue,
        };
        if !codes.insert((kind, code)) {
            let message = format!("another event sub-process of this scope catches the same {kind}");
            findings.add(Code::UnsupportedCombination, &definition[start], message);
        }
    }
}

/// Flowable can go round for ever on such an error inside a sub-process, and ends the instance on such an escalation.
fn is_caught_by_own_handler(definition: &Definition, node: &Node) -> bool {
    let catches = |handler: &Node, start: &Trigger| match (&node.kind, start) {
        (NodeKind::End(EndEvent::Error { code }), Trigger::Error(catch)) => {
            handler.parent.is_some() && codes_match(catch.code.as_deref(), definition.error_code(code))
        }
        (
            NodeKind::End(EndEvent::Escalation { code }) | NodeKind::Throw(Throw::Escalation { code }),
            Trigger::Escalation { code: wanted },
        ) => codes_match(wanted.as_deref(), code.as_deref()),
        _ => false,
    };
    let mut around = definition.scopes_from(node.parent).map(|owner| &definition[owner]);
    matches!(node.kind, NodeKind::End(_) | NodeKind::Throw(_))
        && around.any(|handler| {
            let mut starts = handler.scope.starts.iter().filter_map(|&start| definition[start].kind.trigger());
            starts.any(|start| catches(handler, start))
        })
}

/// Of rival events, the one wins whose subscription Flowable's database happens to give first.
fn repeats_signal(definition: &Definition, mut events: impl Iterator<Item = NodeIndex>) -> bool {
    let mut names = HashSet::new();
    events.any(|event| {
        matches!(definition[event].kind.trigger(), Some(Trigger::Signal(signal)) if !names.insert(signal.name.source()))
    })
}

/// When both hold at once, each cancels the other in Flowable, and the instance is left with no token.
fn races_conditions(definition: &Definition, node: &Node) -> bool {
    let triggers = node.outgoing.iter().filter_map(|&flow| definition[definition[flow].target].kind.trigger());
    let conditions = triggers.filter(|trigger| matches!(trigger, Trigger::Condition(_)));
    matches!(node.kind, NodeKind::EventGateway) && conditions.count() > 1
}

/// Flowable goes on to fire a conditional event that an earlier one has just cancelled, in a scope that is gone.
fn can_be_cancelled_by_condition(definition: &Definition, node: &Node) -> bool {
    let is_conditional = |event: &Node| matches!(event.kind.trigger(), Some(Trigger::Condition(_)));
    if !is_conditional(node) {
        return false;
    }
    let (host, scope) = match &node.kind {
        NodeKind::Boundary(boundary) => (Some(boundary.attached_to), node.parent),
        // The start events of one scope are fired in the model's order, and wait in no execution.
        NodeKind::Start(_) => match node.parent.and_then(|handler| definition[handler].parent) {
            Some(owner) => (Some(owner), definition[owner].parent),
            None => return false,
        },
        _ => (None, node.parent),
    };
    let around: Vec<_> = definition.scopes_from(scope).collect();
    let boundaries = host.iter().chain(&around).flat_map(|&activity| &definition[activity].boundaries);
    let scopes = around.iter().map(|&owner| &definition[owner].scope).chain([&definition.root]);
    let starts = scopes.flat_map(|scope| &scope.event_sub_processes).flat_map(|&it| &definition[it].scope.starts);
    boundaries.chain(starts).map(|&event| &definition[event]).any(|rival| {
        let interrupts = match &rival.kind {
            NodeKind::Boundary(boundary) => boundary.interrupting,
            kind => matches!(kind, NodeKind::Start(start) if start.interrupting),
        };
        interrupts && is_conditional(rival) && rival.id != node.id
    })
}
