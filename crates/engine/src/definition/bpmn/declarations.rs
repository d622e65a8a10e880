//! What a file declares outside its processes: messages, signals and errors.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::LONGEST_NAME;
use super::tag::{Tag, Text};
use crate::Name;
use crate::definition::{Code, Findings, SignalScope};

pub struct Declarations<'x> {
    root: Tag<'x>,
    /// Those of all processes.
    pub event_listeners: Vec<Tag<'x>>,
    pub category: Option<&'x str>,
    pub has_diagram: bool,
    /// Names by id.
    messages: HashMap<&'x str, Option<&'x str>>,
    pub signals: HashMap<&'x str, (&'x str, SignalScope)>,
    pub errors: Arc<HashMap<Name, Option<Name>>>,
    /// Codes by id.
    pub escalations: HashMap<&'x str, Option<&'x str>>,
}

impl<'x> Declarations<'x> {
    pub fn read(root: Tag<'x>, findings: &mut Findings) -> Self {
        let category = root.raw_attribute("targetNamespace");
        if let Some(Text { value, place }) = category {
            findings.check_length(place, "targetNamespace", value, LONGEST_NAME);
        }
        let category = category.map(|text| text.value);
        let mut diagrams = root.elements().filter(|tag| tag.name() == "BPMNDiagram");
        let processes = root.elements().filter(|tag| tag.name() == "process");
        Self {
            root,
            event_listeners: processes.flat_map(|process| process.extensions("eventListener")).collect(),
            category,
            has_diagram: diagrams.any(|tag| tag.node.descendants().any(|node| node.tag_name().name() == "BPMNShape")),
            messages: messages(root, category.unwrap_or_default(), findings),
            signals: signals(root, findings),
            errors: Arc::new(errors(root, findings)),
            escalations: root
                .elements()
                .filter(|tag| tag.name() == "escalation")
                .filter_map(|tag| Some((tag.node.attribute("id")?, tag.node.attribute("escalationCode"))))
                .collect(),
        }
    }

    /// The name, if it has one, of the message that a `messageRef` means (`MessageEventDefinitionParser`).
    pub fn message(&self, reference: &str) -> Option<Option<&'x str>> {
        let id = match reference.split_once(':') {
            Some((prefix, id)) if self.root.node.lookup_namespace_uri(Some(prefix)) == self.category => id,
            _ => reference,
        };
        self.messages.get(id).copied()
    }
}

fn messages<'x>(root: Tag<'x>, target: &str, findings: &mut Findings) -> HashMap<&'x str, Option<&'x str>> {
    let items = root.elements().filter(|tag| tag.name() == "itemDefinition" && tag.node.has_attribute("structureRef"));
    let items: HashSet<_> = items.filter_map(|tag| tag.node.attribute("id")).collect();
    let is_item = |reference: &str| {
        reference.split_once(':').is_some_and(|(prefix, id)| {
            root.node.lookup_namespace_uri(Some(prefix)) == Some(target) && items.contains(id)
        })
    };
    let mut messages = HashMap::new();
    for tag in root.children("message") {
        let Some(id) = tag.attribute("id") else { continue };
        if let Some(item) = tag.attribute("itemRef").filter(|item| !is_item(item.value)) {
            let message = format!("itemRef '{}' names no item in the target namespace", item.value);
            findings.add(Code::BadReference, item.place, message);
        }
        messages.insert(id.value, tag.attribute("name").map(|name| name.value));
    }
    messages
}

fn signals<'x>(root: Tag<'x>, findings: &mut Findings) -> HashMap<&'x str, (&'x str, SignalScope)> {
    let mut signals = HashMap::new();
    let mut names = HashSet::new();
    for tag in root.children("signal") {
        let scope = match tag.raw_extension("scope").map(|text| text.value) {
            None | Some("global") => SignalScope::Global,
            Some("processInstance") => SignalScope::ProcessInstance,
            Some(other) => {
                let message = format!("a signal's scope is global or processInstance, not '{other}'");
                findings.add(Code::BadEvent, tag.place(), message);
                SignalScope::Global
            }
        };
        let [id, name] = ["id", "name"].map(|name| tag.attribute(name).map_or("", |text| text.value));
        if id.is_empty() || name.is_empty() {
            findings.add(Code::BadEvent, tag.place(), "a signal needs an id and a name");
        } else if !names.insert(name) {
            findings.add(Code::BadEvent, tag.place(), format!("another signal is named '{name}' too"));
        }
        signals.insert(id, (name, scope));
    }
    signals
}

fn errors(root: Tag<'_>, findings: &mut Findings) -> HashMap<Name, Option<Name>> {
    let mut errors = HashMap::new();
    for tag in root.children("error") {
        let code = tag.raw_attribute("errorCode").map(|text| text.value);
        let Some(id) = tag.attribute("id") else { continue };
        if code == Some("") {
            findings.add(Code::BadEvent, tag.place(), "errorCode is empty");
        }
        errors.insert(id.value.into(), code.map(Name::from));
    }
    errors
}
