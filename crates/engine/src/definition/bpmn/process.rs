//! Reads one `process`: numbers its nodes and flows, reads each, and links them.

use std::collections::{HashMap, HashSet};

use super::declarations::Declarations;
use super::tag::{BPMN, Tag, Text};
use super::user_tasks::{split_list, split_owners};
use super::{LONGEST_DOCUMENTATION, LONGEST_NAME, leftovers};
use crate::Name;
use crate::definition::{Code, Compiler, Definition, Flow, FlowIndex, NodeIndex, Parsed, Place, Process, Scope};
use crate::expr::{Expression, is_computed};
use crate::value::java_trim;

/// The state of reading one process. Its methods are spread over the files of this module, by topic.
pub struct Reader<'x, 'c> {
    pub key: &'x str,
    pub declarations: &'x Declarations<'x>,
    pub compiler: Compiler<'c>,
    /// Every flow node with the sub-process around it, by [`NodeIndex`].
    pub nodes: Vec<(Tag<'x>, Option<NodeIndex>)>,
    /// Each activity and kind of boundary event seen so far, of the kinds that an activity can have only once.
    pub sole_boundaries: HashSet<(Option<NodeIndex>, &'x str)>,
    node_ids: HashMap<&'x str, NodeIndex>,
    flow_ids: HashMap<&'x str, (FlowIndex, NodeIndex)>,
}

pub fn read<'x>(tag: Tag<'x>, key: &'x str, declarations: &'x Declarations<'x>, compiler: Compiler<'_>) -> Process {
    let (nodes, sole_boundaries, node_ids, flow_ids) = Default::default();
    let mut reader = Reader { key, declarations, compiler, nodes, sole_boundaries, node_ids, flow_ids };
    let mut flow_tags = Vec::new();
    reader.collect(tag, None, &mut flow_tags);
    let mut flows = Vec::with_capacity(flow_tags.len());
    for (tag, parent) in flow_tags {
        flows.extend(reader.flow(tag, parent, FlowIndex(flows.len() as u32)));
    }
    let nodes = (0..reader.nodes.len() as u32).map(|index| reader.node(NodeIndex(index))).collect();
    let mut definition = reader.header(tag);
    definition.link(nodes, flows);
    leftovers::report(tag, &mut reader.compiler.findings);
    reader.compiler.finish(definition)
}

impl<'x> Reader<'x, '_> {
    fn collect(&mut self, scope: Tag<'x>, parent: Option<NodeIndex>, flows: &mut Vec<(Tag<'x>, Option<NodeIndex>)>) {
        for tag in scope.elements().filter(|tag| tag.namespace() == BPMN) {
            if tag.name() == "sequenceFlow" {
                flows.push((tag.mark(), parent));
            } else if is_flow_node(tag) {
                let index = NodeIndex(self.nodes.len() as u32);
                self.nodes.push((tag.mark(), parent));
                self.node_ids.extend(tag.attribute("id").map(|id| (id.value, index)));
                self.collect(tag, Some(index), flows);
            }
        }
    }

    fn header(&mut self, tag: Tag<'x>) -> Definition {
        let name = tag.raw_attribute("name").map(|text| Name::from(text.value));
        let documentation = documentation(tag);
        let findings = &mut self.compiler.findings;
        findings.check_length(tag.place(), "the process's id", self.key, LONGEST_NAME);
        findings.check_length(tag.place(), "the process's name", name.as_deref().unwrap_or_default(), LONGEST_NAME);
        let described = documentation.as_deref().unwrap_or_default();
        findings.check_length(tag.place(), "its documentation", described, LONGEST_DOCUMENTATION);
        for level in tag.extensions("historyLevel") {
            // It counts only under an engine setting that REST does not show. The default level is safe either way.
            if level.content().is_none_or(|text| java_trim(&text) != "audit") {
                self.report(Code::UnsupportedValue, level.place(), "a history level other than audit is not supported");
            }
        }
        let (candidate_starter_users, candidate_starter_groups) = self.starters(tag);
        Definition {
            name,
            documentation,
            category: self.declarations.category.map(String::from),
            listeners: self.listeners(tag),
            event_listeners: self.event_listeners(),
            candidate_starter_users,
            candidate_starter_groups,
            has_diagram: self.declarations.has_diagram,
            errors: self.declarations.errors.clone(),
            root: Scope { data_objects: self.data_objects(tag), ..Scope::default() },
            ..Definition::empty(self.key.into(), tag.place().line)
        }
    }

    fn starters(&mut self, tag: Tag<'x>) -> (Vec<String>, Vec<String>) {
        let listed = |name| tag.extension(name).map_or_else(Vec::new, |text| split_list(text.value));
        let (mut users, mut groups) = (listed("candidateStarterUsers"), listed("candidateStarterGroups"));
        for text in tag.extensions("potentialStarter").filter_map(formal_expression) {
            split_owners(text.split(','), &mut users, &mut groups);
        }
        if users.iter().chain(&groups).any(|name| is_computed(name)) {
            self.report(
                Code::UnsupportedValue,
                tag.place(),
                "a candidate starter given by an expression is not supported",
            );
        }
        (users, groups)
    }

    fn flow(&mut self, tag: Tag<'x>, parent: Option<NodeIndex>, index: FlowIndex) -> Option<Flow> {
        let ends = ["sourceRef", "targetRef"].map(|name| tag.attribute(name));
        let found = ends.map(|end| end.and_then(|text| self.flow_end(text, parent)));
        let ([Some(source), Some(target)], [Some(from), Some(to)]) = (found, ends) else {
            tag.dismiss();
            return None;
        };
        let id = tag.attribute("id").map(|id| id.value);
        self.flow_ids.extend(id.map(|id| (id, (index, source))));
        Some(Flow {
            // History's name for a flow with no id (`ActivityInstanceEntityManagerImpl`).
            id: id.map_or_else(|| format!("_flow_{}__{}", from.value, to.value).into(), Name::from),
            name: self.name(tag),
            label: self.label(tag),
            line: tag.place().line,
            source,
            target,
            condition: tag.child("conditionExpression").and_then(|condition| self.condition(condition)),
            skip: tag.attribute("skipExpression").map(|text| self.expression(text)),
            listeners: self.listeners(tag),
        })
    }

    fn flow_end(&mut self, reference: Text<'_>, scope: Option<NodeIndex>) -> Option<NodeIndex> {
        let Some(&node) = self.node_ids.get(reference.value) else {
            self.report(
                Code::BadReference,
                reference.place,
                format!("'{}' is no node of this process", reference.value),
            );
            return None;
        };
        if self.parent_of(node) != scope {
            let message = format!("the flow crosses the border of a sub-process to reach '{}'", reference.value);
            self.report(Code::BadReference, reference.place, message);
        }
        Some(node)
    }

    fn condition(&mut self, tag: Tag<'x>) -> Option<Expression> {
        let language = tag.attribute("language").filter(|_| self.compiler.dialect.runs_condition_scripts());
        let text = tag.content().filter(|text| !java_trim(text).is_empty())?;
        if let Some(language) = language {
            let message = format!("a condition in the language '{}' is not supported", language.value);
            self.report(Code::UnsupportedScript, language.place, message);
            return Some(Expression::literal(&text));
        }
        Some(self.expression(tag.text(&text)))
    }

    pub fn default_flow(&mut self, tag: Tag<'x>, node: NodeIndex) -> Option<FlowIndex> {
        let reference = tag.attribute("default")?;
        let flow = self.flow_ids.get(reference.value).filter(|(_, source)| *source == node).map(|&(flow, _)| flow);
        if flow.is_none() {
            let message = format!("the default flow '{}' does not leave this node", reference.value);
            self.report(Code::UnsupportedValue, reference.place, message);
        }
        flow
    }

    pub fn tag_of(&self, node: NodeIndex) -> Tag<'x> {
        self.nodes[node.0 as usize].0
    }

    pub fn parent_of(&self, node: NodeIndex) -> Option<NodeIndex> {
        self.nodes[node.0 as usize].1
    }

    pub fn find_node(&self, id: &str) -> Option<NodeIndex> {
        self.node_ids.get(id).copied()
    }

    pub fn name(&self, tag: Tag<'x>) -> Option<Name> {
        let long = tag.extensions("element-name").filter_map(Tag::content).last();
        let long =
            long.filter(|_| self.compiler.dialect.reads_element_names()).map(|text| Name::from(java_trim(&text)));
        long.or(tag.raw_attribute("name").map(|text| text.value.into()))
    }

    pub fn label(&mut self, tag: Tag<'x>) -> Option<Expression> {
        let name =
            self.name(tag).filter(|name| is_computed(name) && self.compiler.dialect.evaluates_activity_names())?;
        if tag.name() == "userTask" && (name.contains("\\${") || name.contains("\\#{")) {
            let message =
                "an escaped expression in a task's name, which Flowable evaluates after all, is not supported";
            self.report(Code::UnsupportedExpression, tag.place(), message);
        }
        Some(self.expression(tag.text(&name)))
    }

    /// An expression that Flowable parses only when it comes to evaluate it.
    pub fn expression(&mut self, text: Text<'_>) -> Expression {
        self.compiler.expression(text.place, text.value, Parsed::WhenRun)
    }

    /// An expression whose syntax can fail the deployment.
    pub fn eager_expression(&mut self, text: Text<'_>) -> Expression {
        self.compiler.expression(text.place, text.value, Parsed::WhenDeployed)
    }

    /// The name of a variable to set. Flowable would evaluate `${…}` here as a target, and store an empty name.
    pub fn variable(&mut self, text: Text<'_>) -> Name {
        if text.value.is_empty() || is_computed(text.value) {
            let message = format!("'{}' is not supported as the name of a variable", text.value);
            self.report(Code::UnsupportedValue, text.place, message);
        }
        self.compiler.names.variables.insert(text.value.into());
        text.value.into()
    }

    /// Reads a switch that the engine supports only when it is off.
    pub fn refuse_if_true(&mut self, name: &str, switch: Option<Text<'_>>) {
        if let Some(text) = switch.filter(|text| text.is("true")) {
            self.report(Code::UnsupportedAttribute, text.place, format!("{name} is not supported"));
        }
    }

    pub fn report(&mut self, code: Code, place: Place<'_>, message: impl Into<String>) {
        self.compiler.findings.add(code, place, message);
    }
}

fn is_flow_node(tag: Tag<'_>) -> bool {
    let name = tag.name();
    ["Event", "Gateway", "Task", "Process"].iter().any(|end| name.ends_with(end))
        || ["task", "callActivity", "transaction"].contains(&name)
}

pub fn documentation(tag: Tag<'_>) -> Option<String> {
    tag.children("documentation").filter_map(Tag::content).last().map(|text| java_trim(&text).to_owned())
}

/// The text of a `humanPerformer`, a `potentialOwner` or the like.
pub fn formal_expression(role: Tag<'_>) -> Option<String> {
    role.child("resourceAssignmentExpression")?.child("formalExpression")?.content()
}
