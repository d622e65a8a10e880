//! Events of every kind, in every position.

use super::Feature::{self, *};
use super::Generator;
use crate::model::Node;

impl Generator {
    pub fn has_waits(&self) -> bool {
        [Timer, Message, Signal].into_iter().any(|feature| self.has(feature))
    }

    pub fn catch_event(&mut self) -> Option<Node> {
        let kind = self.pick_feature(&[Timer, Message, Signal, Conditional])?;
        Some(self.event("intermediateCatchEvent", kind))
    }

    pub fn intermediate_event(&mut self) -> Option<Node> {
        if self.maybe(Escalation, 40) {
            return Some(self.event("intermediateThrowEvent", Escalation));
        }
        if !self.maybe(Signal, 40) {
            return self.catch_event();
        }
        let mut event = self.node("intermediateThrowEvent");
        let mode = if self.maybe(Async, 30) { r#" flowable:async="true""# } else { "" };
        if self.chance(90) {
            event.children.push(format!(r#"<signalEventDefinition signalRef="s{}"{mode}/>"#, self.random.u32(1..4)));
        }
        Some(event)
    }

    pub fn end(&mut self, scope: &mut Node, from: &str) {
        let is_gateway = ["exclusive", "inclusive", "event"].iter().any(|stem| from.starts_with(stem));
        if !is_gateway && scope.flows.iter().all(|flow| flow.from != from) && self.maybe(Unstructured, 15) {
            return;
        }
        let mut end = self.node("endEvent");
        let is_nested = scope.tag != "process" || self.process > 0;
        if self.maybe(Error, if is_nested { 35 } else { 8 }) {
            end.children
                .push(format!(r#"<errorEventDefinition errorRef="{}"/>"#, self.pick(&["e1", "e1", "e2", "E1"])));
        } else if is_nested && self.maybe(Escalation, 35) {
            end.children.push(r#"<escalationEventDefinition escalationRef="x1"/>"#.into());
        } else if self.maybe(Terminate, 30) {
            let reach =
                self.pick(&["", "", r#" flowable:terminateAll="true""#, r#" flowable:terminateMultiInstance="true""#]);
            end.children.push(format!("<terminateEventDefinition{reach}/>"));
        }
        self.append(scope, from, end);
    }

    /// Gives the node at which the path goes on: the activity, or a gateway where its boundary paths come back.
    pub fn add_boundaries(&mut self, scope: &mut Node, host: String, depth: usize) -> String {
        let can_throw = ["sub", "call", "service"].iter().any(|stem| host.starts_with(stem));
        let mut kinds = Vec::new();
        if can_throw && self.maybe(Error, 70) {
            kinds.push(Error);
        }
        if can_throw && self.maybe(Escalation, 60) {
            kinds.push(Escalation);
        }
        while kinds.len() < 2 && self.maybe(Boundary, 35) {
            kinds.extend(self.pick_feature(&[Timer, Message, Signal, Error, Conditional]));
        }
        let mut last = host.clone();
        for kind in kinds {
            let mut event = self.event("boundaryEvent", kind);
            event.attached_to = Some(host.clone());
            if self.chance(40) {
                event.attributes.push(r#"cancelActivity="false""#.into());
            }
            let mut path = Some(event.id.clone());
            scope.nodes.push(event);
            if self.budget > 0 && self.chance(60) {
                path = self.sequence(scope, path.unwrap(), depth);
            }
            let Some(path) = path else { continue };
            if self.chance(50) {
                self.end(scope, &path);
                continue;
            }
            let merge = self.pick(&["exclusiveGateway", "exclusiveGateway", "inclusiveGateway"]);
            let merge = self.node(merge);
            last = self.append(scope, &last, merge);
            self.connect(scope, &path, &last);
        }
        last
    }

    pub fn add_event_sub_process(&mut self, scope: &mut Node, depth: usize) {
        let Some(kind) = self.pick_feature(&[Timer, Message, Signal, Error, Escalation, Conditional]) else { return };
        let mut start = self.event("startEvent", kind);
        if self.chance(50) {
            start.attributes.push(r#"isInterrupting="false""#.into());
        }
        let mut handler = Node::new("subProcess", self.id("handler"));
        handler.attributes.push(r#"triggeredByEvent="true""#.into());
        self.add_listeners(&mut handler);
        self.fill_scope(&mut handler, start, depth + 1);
        scope.nodes.push(handler);
    }

    /// A second way to start the process, which joins the first at its first node.
    pub fn add_triggered_start(&mut self, process: &mut Node) {
        let Some(kind) = self.pick_feature(&[Timer, Message, Signal]).filter(|_| self.chance(12)) else { return };
        let mut start = self.event("startEvent", kind);
        if kind == Signal {
            // A process that threw the signal that starts it would never stop starting itself.
            start.children = vec![r#"<signalEventDefinition signalRef="go"/>"#.into()];
        }
        let first = process.flows[0].to.clone();
        self.connect(process, &start.id, &first);
        process.nodes.push(start);
    }

    fn event(&mut self, tag: &'static str, kind: Feature) -> Node {
        let mut event = self.node(tag);
        event.children.push(match kind {
            Timer => format!("<timerEventDefinition>{}</timerEventDefinition>", self.timer()),
            Message => format!(r#"<messageEventDefinition messageRef="m{}"/>"#, self.random.u32(1..4)),
            Signal => format!(r#"<signalEventDefinition signalRef="s{}"/>"#, self.random.u32(1..4)),
            Escalation => format!(r#"<escalationEventDefinition escalationRef="x{}"/>"#, self.random.u32(1..3)),
            Conditional => {
                format!(
                    "<conditionalEventDefinition><condition>{}</condition></conditionalEventDefinition>",
                    self.condition()
                )
            }
            _ => {
                let variable = if self.chance(20) { r#" flowable:errorVariableName="code""# } else { "" };
                format!(
                    "<errorEventDefinition{}{variable}/>",
                    self.pick(&["", r#" errorRef="e1""#, r#" errorRef="e2""#])
                )
            }
        });
        event
    }

    fn timer(&mut self) -> &'static str {
        self.pick(&[
            "<timeDuration>PT1H</timeDuration>",
            "<timeDuration>P2D</timeDuration>",
            "<timeDate>2090-01-02T03:04:00Z</timeDate>",
            "<timeCycle>R2/PT3H</timeCycle>",
            "<timeCycle>R/PT5H</timeCycle>",
            "<timeCycle>0 0 6 1 1 ?</timeCycle>",
        ])
    }
}
