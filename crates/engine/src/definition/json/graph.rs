//! Makes the nodes and flows of checked steps. A step's node has the index of the step in its list.

use std::collections::HashMap;

use super::branches::Lanes;
use super::document::Document;
use super::steps::{Escalation, Role, Step, Target, Timeout};
use crate::Name;
use crate::definition::action::ADDED;
use crate::definition::{
    Action, Activity, BoundaryEvent, Definition, EndEvent, Fallback, Flow, FlowIndex, Node, NodeIndex, NodeKind, Scope,
    Timer, TimerKind, Trigger, Work,
};
use crate::expr::Expression;
use crate::flow::{END, REJECT};

struct Builder<'l> {
    nodes: Vec<Node>,
    flows: Vec<Flow>,
    lanes: &'l Lanes,
    roles: Vec<Role>,
    /// Where each lane gathers its paths before a join, which counts its incoming flows.
    funnels: HashMap<(usize, usize), NodeIndex>,
    end: NodeIndex,
    reject: NodeIndex,
}

pub fn build(document: &Document<'_>, steps: Vec<Step<'_>>, lanes: &Lanes) -> Definition {
    let (line, count) = (document.head.line, steps.len() as u32);
    let roles = steps.iter().map(|step| step.role).collect();
    let (nodes, flows, funnels) = Default::default();
    let mut builder =
        Builder { nodes, flows, lanes, roles, funnels, end: NodeIndex(count), reject: NodeIndex(count + 1) };
    let mut exits = Vec::with_capacity(steps.len());
    for Step { source, id, name, kind, condition, next, background, on_failure, timeout, .. } in steps {
        let node = builder.node(id, source.line, kind);
        builder.nodes[node.0 as usize].name = name;
        exits.push((node, condition, [next, background, Vec::from_iter(on_failure)].concat(), timeout));
    }
    builder.node(END.into(), line, NodeKind::End(EndEvent::Plain));
    builder.node(REJECT.into(), line, NodeKind::End(EndEvent::Terminate { all: true, multi_instance: false }));
    let start = builder.node(format!("{ADDED}start").into(), line, NodeKind::Start(Box::default()));
    builder.flow(start, NodeIndex(0));
    for (node, condition, targets, timeout) in exits {
        builder.connect(node, condition, &targets);
        if let Some(timeout) = timeout {
            builder.time_out(node, timeout);
        }
    }

    let mut definition = Definition {
        name: document.name.clone(),
        documentation: document.description.as_deref().map(String::from),
        ..Definition::empty(document.key.clone(), line)
    };
    definition.link(builder.nodes, builder.flows);
    definition
}

impl Builder<'_> {
    fn connect(&mut self, step: NodeIndex, condition: Option<Expression>, targets: &[Target]) {
        let flows: Vec<_> = targets.iter().filter_map(|&target| self.lead(step, step, target)).collect();
        if let (Some(condition), [first, second, ..]) = (condition, &flows[..]) {
            self.flows[first.0 as usize].condition = Some(condition);
            self.nodes[step.0 as usize].default_flow = Some(*second);
        }
    }

    fn time_out(&mut self, step: NodeIndex, Timeout { after, then }: Timeout) {
        let (id, line) = (self.nodes[step.0 as usize].id.clone(), self.nodes[step.0 as usize].line);
        // As in Flowable, a duration drops the fraction of a second, and a period given for a date keeps it.
        let kind = if after.ends_with('S') && after.contains('.') { TimerKind::Date } else { TimerKind::Duration };
        let trigger = Trigger::Timer(Timer { kind, value: Expression::literal(&after), end_date: None });
        let event = BoundaryEvent { attached_to: step, interrupting: matches!(then, Escalation::Next(_)), trigger };
        let timer = self.node(format!("{id}{ADDED}timeout").into(), line, NodeKind::Boundary(event));
        match then {
            Escalation::Next(target) => drop(self.lead(timer, step, target)),
            Escalation::Assignee(assignee) => {
                let action =
                    Action { work: Work::Reassign(assignee), waits: Vec::new(), fallback: Fallback::DeadLetter };
                let reassign = self.node(format!("{id}{ADDED}reassign").into(), line, NodeKind::Action(action.into()));
                self.flow(timer, reassign);
            }
        }
    }

    /// A flow from `source`, which is `step` or its timer. A step that no token reaches must not be awaited by a join,
    /// so it gets no flow there.
    fn lead(&mut self, source: NodeIndex, step: NodeIndex, target: Target) -> Option<FlowIndex> {
        let target = match target {
            Target::End => self.end,
            Target::Reject => self.reject,
            Target::Step(join) if self.roles[join] == Role::Join => self.funnel(self.lanes[step.0 as usize]?, join),
            Target::Step(position) => NodeIndex(position as u32),
        };
        Some(self.flow(source, target))
    }

    /// An empty branch leads from the fork itself, which is in a lane that no branch shares.
    fn funnel(&mut self, lane: usize, join: usize) -> NodeIndex {
        if let Some(funnel) = self.funnels.get(&(lane, join)) {
            return *funnel;
        }
        let id = format!("{}{ADDED}lane{lane}", self.nodes[join].id);
        let funnel = self.node(id.into(), self.nodes[join].line, NodeKind::ExclusiveGateway);
        self.flow(funnel, NodeIndex(join as u32));
        *self.funnels.entry((lane, join)).or_insert(funnel)
    }

    fn node(&mut self, id: Name, line: u32, kind: NodeKind) -> NodeIndex {
        let single_exit = match &kind {
            NodeKind::Boundary(timer) => timer.interrupting,
            kind => matches!(kind, NodeKind::UserTask(_)),
        };
        self.nodes.push(Node {
            id,
            name: None,
            label: None,
            documentation: None,
            line,
            kind,
            parent: None,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            default_flow: None,
            boundaries: Vec::new(),
            scope: Scope::default(),
            listeners: Vec::new(),
            activity: Activity { single_exit, concurrent: true, ..Activity::default() },
        });
        NodeIndex(self.nodes.len() as u32 - 1)
    }

    fn flow(&mut self, source: NodeIndex, target: NodeIndex) -> FlowIndex {
        let (index, line) = (self.flows.len() as u32, self.nodes[source.0 as usize].line);
        let (id, listeners) = (format!("{ADDED}{index}").into(), Vec::new());
        self.flows.push(Flow {
            id,
            name: None,
            label: None,
            line,
            source,
            target,
            condition: None,
            skip: None,
            listeners,
        });
        FlowIndex(index)
    }
}

#[cfg(test)]
mod tests {
    use crate::definition::{Trigger, read_flow};
    use crate::time::{Calendar, TimeZone, Timestamp};
    use crate::{Dialect, Limits};

    #[test]
    fn a_timeout_keeps_its_milliseconds() {
        for (timeout, millis) in [("900", 900), ("1500", 1500), (r#""PT1M0.25S""#, 60_250), (r#""PT2H""#, 7_200_000)] {
            let members = format!(r#""timeout":{timeout},"onTimeout":{{"next":"reject"}},"next":["end"]"#);
            let flow = format!(r#"{{"id":"f","steps":[{{"id":"a","type":"manual",{members}}}]}}"#);
            for dialect in [Dialect::V6, Dialect::V7] {
                let model = read_flow(flow.as_bytes(), dialect, Limits::default());
                let trigger = model.processes[0].definition.nodes().find_map(|(_, node)| node.kind.trigger());
                let Some(Trigger::Timer(timer)) = trigger else { panic!("{timeout} sets no timer") };
                let calendar = Calendar { now: Timestamp(0), zone: &TimeZone::UTC, dialect };
                let firing = calendar.first_firing(timer.kind, &timer.value.source().into(), false);
                assert_eq!(firing.unwrap().due, Timestamp(millis), "{timeout}");
            }
        }
    }
}
