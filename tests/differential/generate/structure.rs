//! Sequences, forks and loops. Each method adds to a scope, and gives the node at which the path goes on, if it does.

use super::Feature::{self, *};
use super::{Generator, MAX_DEPTH};
use crate::model::{Flow, Node};

impl Generator {
    pub fn fill_scope(&mut self, scope: &mut Node, start: Node, depth: usize) {
        if self.maybe(Data, 40) {
            let (kind, value) = self.pick(&[("int", "1"), ("long", "3"), ("string", "2"), ("double", "2.5")]);
            let mut data = Node::new("dataObject", self.id("data"));
            data.attributes.push(format!(r#"name="{}" itemSubjectRef="xsd:{kind}""#, self.pick(&["n", "data"])));
            data.extensions.push(format!("<flowable:value>{value}</flowable:value>"));
            scope.nodes.push(data);
        }
        let from = start.id.clone();
        scope.nodes.push(start);
        if let Some(last) = self.sequence(scope, from, depth) {
            self.end(scope, &last);
        }
        while depth < MAX_DEPTH && self.budget > 0 && self.maybe(EventSubProcess, 40) {
            self.budget -= 1;
            self.add_event_sub_process(scope, depth);
        }
    }

    pub fn sequence(&mut self, scope: &mut Node, mut last: String, depth: usize) -> Option<String> {
        for _ in 0..self.random.u32(1..4) {
            last = self.block(scope, &last, depth)?;
            if self.budget == 0 {
                break;
            }
        }
        Some(last)
    }

    fn block(&mut self, scope: &mut Node, from: &str, depth: usize) -> Option<String> {
        self.budget = self.budget.saturating_sub(1);
        if self.budget > 0 && self.chance(35) {
            match self.pick_feature(&[Exclusive, Parallel, Parallel, Inclusive, EventGateway, Unstructured, Loop]) {
                Some(Loop) => return Some(self.repeat(scope, from, depth)),
                Some(kind) => return self.fork(scope, from, kind, depth),
                None => {}
            }
        }
        if self.chance(20)
            && let Some(event) = self.intermediate_event()
        {
            return Some(self.append(scope, from, event));
        }
        let activity = self.activity(depth);
        let id = self.append(scope, from, activity);
        Some(self.add_boundaries(scope, id, depth))
    }

    fn fork(&mut self, scope: &mut Node, from: &str, kind: Feature, depth: usize) -> Option<String> {
        let (tag, mut join_tag) = match kind {
            Parallel => ("parallelGateway", "parallelGateway"),
            Inclusive => ("inclusiveGateway", "inclusiveGateway"),
            EventGateway if self.has_waits() => ("eventBasedGateway", "exclusiveGateway"),
            Unstructured => ("userTask", "inclusiveGateway"),
            _ => ("exclusiveGateway", "exclusiveGateway"),
        };
        if self.maybe(Unstructured, 25) {
            join_tag = self.pick(&["exclusiveGateway", "inclusiveGateway", "parallelGateway", "userTask"]);
        }
        let fork = self.node(tag);
        let fork = self.append(scope, from, fork);
        let join = self.node(join_tag);
        for branch in 0..self.random.u32(2..4) {
            let first_flow = scope.flows.len();
            let last = if tag == "eventBasedGateway" {
                let event = self.catch_event().unwrap();
                let event = self.append(scope, &fork, event);
                if self.chance(50) { self.block(scope, &event, depth) } else { Some(event) }
            } else if self.chance(15) {
                Some(fork.clone())
            } else {
                self.sequence(scope, fork.clone(), depth)
            };
            match last {
                Some(last) if self.chance(15) => self.end(scope, &last),
                Some(last) => self.connect(scope, &last, &join.id),
                None => {}
            }
            if !["parallelGateway", "eventBasedGateway"].contains(&tag)
                && let Some(flow) = scope.flows.get_mut(first_flow)
            {
                self.guard(flow, branch);
            }
        }
        let id = join.id.clone();
        scope.flows.iter().any(|flow| flow.to == id).then(|| scope.nodes.push(join))?;
        Some(id)
    }

    fn guard(&mut self, flow: &mut Flow, branch: u32) {
        if branch == 1 && self.chance(70) {
            flow.is_default = true;
        } else if self.chance(85) {
            flow.condition = Some(self.condition());
        }
        if self.maybe(Skip, 15) {
            flow.attributes.push(format!(r#"flowable:skipExpression="{}""#, self.condition()));
        }
    }

    /// Every round waits at a task, so that no loop can spin.
    fn repeat(&mut self, scope: &mut Node, from: &str, depth: usize) -> String {
        let (task, gateway) = (self.node("userTask"), self.node("exclusiveGateway"));
        let first = self.append(scope, from, task);
        let last = self.block(scope, &first, depth).unwrap_or_else(|| first.clone());
        let gateway = self.append(scope, &last, gateway);
        self.connect(scope, &gateway, &first);
        scope.flows.last_mut().unwrap().condition = Some("${c}".into());
        gateway
    }

    pub fn append(&mut self, scope: &mut Node, from: &str, node: Node) -> String {
        let id = node.id.clone();
        scope.nodes.push(node);
        self.connect(scope, from, &id);
        id
    }

    pub fn connect(&mut self, scope: &mut Node, from: &str, to: &str) {
        let id = self.id("flow");
        let event = self.pick(&["take", "take", "start", "end"]);
        let extensions =
            self.listener("executionListener", &id, event).filter(|_| self.chance(40)).into_iter().collect();
        scope.flows.push(Flow { id, from: from.into(), to: to.into(), extensions, ..Flow::default() });
    }
}
