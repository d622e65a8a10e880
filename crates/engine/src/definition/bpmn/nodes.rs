//! What every node has: its kind, jobs, listeners and multi-instance loop.

use super::LONGEST_NAME;
use super::process::{Reader, documentation};
use super::tag::Tag;
use crate::definition::{Activity, Code, MultiInstance, Node, NodeIndex, NodeKind, Scope};
use crate::expr::Expression;

impl<'x> Reader<'x, '_> {
    pub fn node(&mut self, index: NodeIndex) -> Node {
        let (tag, parent) = self.nodes[index.0 as usize];
        let id = tag.attribute("id").map_or("", |id| id.value);
        if id.is_empty() {
            self.report(Code::UnsupportedValue, tag.place(), format!("{} has no id", tag.written_name()));
        }
        self.compiler.findings.check_length(tag.place(), "the id", id, LONGEST_NAME);
        let kind = self.kind(tag, parent).unwrap_or(NodeKind::Unsupported);
        let node = Node {
            id: id.into(),
            name: self.name(tag),
            label: self.label(tag),
            documentation: documentation(tag),
            line: tag.place().line,
            parent,
            incoming: Vec::new(),
            outgoing: Vec::new(),
            default_flow: self.default_flow(tag, index),
            boundaries: Vec::new(),
            scope: Scope { data_objects: self.data_objects(tag), ..Scope::default() },
            listeners: self.listeners(tag),
            activity: self.activity(tag, &kind),
            kind,
        };
        let holds_nodes = self.nodes.get(index.0 as usize + 1).is_some_and(|&(_, parent)| parent == Some(index));
        if matches!(node.kind, NodeKind::Unsupported) {
            // The nodes inside still have their say.
            if holds_nodes { tag.dismiss_attributes() } else { tag.dismiss() }
        }
        node
    }

    /// `None` once a finding says why the node cannot run.
    fn kind(&mut self, tag: Tag<'x>, parent: Option<NodeIndex>) -> Option<NodeKind> {
        Some(match tag.name() {
            "startEvent" => self.start_event(tag, parent)?,
            "endEvent" => self.end_event(tag, parent)?,
            "intermediateCatchEvent" => self.catch_event(tag)?,
            "intermediateThrowEvent" => self.throw_event(tag)?,
            "boundaryEvent" => self.boundary_event(tag, parent)?,
            "exclusiveGateway" => NodeKind::ExclusiveGateway,
            "parallelGateway" => NodeKind::ParallelGateway,
            "inclusiveGateway" => NodeKind::InclusiveGateway,
            "eventBasedGateway" => NodeKind::EventGateway,
            "task" => NodeKind::Task,
            "manualTask" => NodeKind::ManualTask,
            "receiveTask" => NodeKind::ReceiveTask,
            "userTask" => NodeKind::UserTask(Box::new(self.user_task(tag))),
            "serviceTask" => self.service_task(tag)?,
            "sendTask" => self.send_task(tag)?,
            "scriptTask" => self.script_task(tag)?,
            "callActivity" => self.call_activity(tag)?,
            "subProcess" if is_event_sub_process(tag) => NodeKind::EventSubProcess,
            "subProcess" => NodeKind::SubProcess,
            _ => return self.refuse(Code::UnsupportedElement, tag, format!("{} is not supported", tag.name())),
        })
    }

    fn activity(&mut self, tag: Tag<'x>, kind: &NodeKind) -> Activity {
        self.refuse_if_true("isForCompensation", tag.attribute("isForCompensation"));
        let is_off = |name| tag.extension(name).is_some_and(|text| text.is("false"));
        let (concurrent, leaves_concurrently) = (is_off("exclusive"), is_off("asyncLeaveExclusive"));
        let asynchronous_leave = tag.flag("asyncLeave");
        if asynchronous_leave && concurrent != leaves_concurrently {
            let message = "flowable:exclusive and flowable:asyncLeaveExclusive must agree";
            self.report(Code::UnsupportedCombination, tag.place(), message);
        }
        let retry_cycle = tag.extensions("failedJobRetryTimeCycle").filter_map(|cycle| self.text_expression(cycle));
        Activity {
            single_exit: false,
            retry_cycle: retry_cycle.last().filter(|_| tag.name() == "serviceTask"),
            asynchronous: tag.flag("async"),
            asynchronous_leave,
            concurrent,
            job_category: tag.extensions("jobCategory").next().and_then(|category| self.text_expression(category)),
            skip: self.skip(tag, kind),
            multi_instance: tag.child("multiInstanceLoopCharacteristics").map(|tag| Box::new(self.multi_instance(tag))),
        }
    }

    fn skip(&mut self, tag: Tag<'x>, kind: &NodeKind) -> Option<Expression> {
        match kind {
            NodeKind::UserTask(_) | NodeKind::ScriptTask(_) => Some(self.expression(tag.extension("skipExpression")?)),
            NodeKind::ReceiveTask if self.compiler.dialect.skips_receive_tasks() => {
                Some(self.expression(tag.extension("skipExpression")?))
            }
            // Flowable never skips a decision.
            _ if tag.extension("type").is_some_and(|kind| kind.value == "dmn") => None,
            _ if tag.name() == "serviceTask" => Some(self.eager_expression(tag.extension("skipExpression")?)),
            _ => None,
        }
    }

    /// `MultiInstanceParser`: the standard's elements override Flowable's attributes.
    fn multi_instance(&mut self, tag: Tag<'x>) -> MultiInstance {
        self.refuse_if_true("flowable:noWaitStatesAsyncLeave", tag.extension("noWaitStatesAsyncLeave"));
        // Flowable ignores `behavior`, which is about events that it never throws.
        tag.attribute("behavior");
        let mut eager = |name| {
            let child = tag.child(name)?;
            Some(self.eager_expression(child.text(&child.content()?)))
        };
        let cardinality = eager("loopCardinality");
        let (input, attribute) = (eager("loopDataInputRef"), tag.extension("collection"));
        let collection = input.or_else(|| Some(self.eager_expression(attribute?)));
        let has_handler = tag.node.descendants().any(|node| node.tag_name().name() == "collection");
        if cardinality.is_none() && collection.is_none() && !has_handler {
            // Flowable's validator does not look inside sub-processes, where the loop fails when it is reached.
            let is_top_level = tag.node.ancestors().nth(2).is_some_and(|node| node.tag_name().name() == "process");
            let code = if is_top_level { Code::BadLoop } else { Code::UnsupportedValue };
            self.report(code, tag.place(), "a multi-instance loop needs a cardinality or a collection");
        }
        let item = tag.child("inputDataItem").and_then(|item| item.attribute("name"));
        MultiInstance {
            sequential: tag.attribute("isSequential").is_some_and(|text| text.is("true")),
            cardinality,
            collection,
            element_variable: item.or(tag.extension("elementVariable")).map(|text| self.variable(text)),
            index_variable: tag
                .extension("elementIndexVariable")
                .map_or("loopCounter".into(), |text| self.variable(text)),
            completion_condition: tag.child("completionCondition").and_then(|child| self.text_expression(child)),
        }
    }

    /// The text inside an element, as an expression that is parsed when it runs.
    pub fn text_expression(&mut self, tag: Tag<'x>) -> Option<Expression> {
        Some(self.expression(tag.text(&tag.content()?)))
    }

    /// Reports why something cannot be read, and gives it up.
    pub fn refuse<T>(&mut self, code: Code, tag: Tag<'x>, message: impl Into<String>) -> Option<T> {
        self.report(code, tag.place(), message);
        None
    }
}

pub fn is_event_sub_process(tag: Tag<'_>) -> bool {
    tag.name() == "subProcess" && tag.attribute("triggeredByEvent").is_some_and(|text| text.is("true"))
}
