//! Outlines a process from its XML. Unlike the engine's reader it refuses nothing, since blocked models are drawn too.

use std::collections::HashSet;

use super::outline::{Border, Figure, Link, LinkKind, Node, Ring, Scope};
use super::symbols::{self, Symbol};

pub type Element<'a> = roxmltree::Node<'a, 'a>;

/// Sub-processes that are nested deeper are drawn closed.
const DEEPEST: usize = 128;

pub fn children<'a>(parent: Element<'a>, name: &'a str) -> impl Iterator<Item = Element<'a>> {
    parent.children().filter(move |child| child.tag_name().name() == name)
}

/// Empty if it is absent.
pub fn attribute<'a>(element: Element<'a>, name: &str) -> &'a str {
    let plain = element.attributes().find(|it| it.name() == name && it.namespace().is_none());
    plain.map_or("", |attribute| attribute.value().trim())
}

pub fn outline(process: Element<'_>) -> Scope {
    scope(process, DEEPEST)
}

fn scope(parent: Element<'_>, levels: usize) -> Scope {
    let mut scope = Scope::default();
    let defaults: HashSet<_> = parent.children().map(|child| attribute(child, "default")).collect();
    for child in parent.children().filter(Element::is_element) {
        let (id, name) = (attribute(child, "id"), attribute(child, "name"));
        let data = |symbol| Node::new(id, name, Figure::Data(symbol));
        match child.tag_name().name() {
            "sequenceFlow" if !id.is_empty() && defaults.contains(id) => {
                scope.links.push(link(child, LinkKind::Default))
            }
            "sequenceFlow" => scope.links.push(link(child, LinkKind::Sequence)),
            "messageFlow" => scope.associations.push(link(child, LinkKind::Message)),
            "association" => scope.associations.push(link(child, LinkKind::Association)),
            "textAnnotation" => {
                let text = children(child, "text").find_map(|text| text.text());
                scope.artifacts.push(Node::new(id, text.unwrap_or_default(), Figure::Note));
            }
            "dataObjectReference" => scope.artifacts.push(data(symbols::DOCUMENT)),
            "dataStoreReference" => scope.artifacts.push(data(symbols::STORE)),
            "group" => scope.artifacts.push(Node::new(id, "", Figure::Group)),
            tag => {
                let Some(figure) = figure(tag, child) else { continue };
                // Eclipse's designer calls each gateway "Exclusive Gateway" or the like, and never shows that.
                let is_stock_name = figure.is_small() && name.replace(' ', "").eq_ignore_ascii_case(tag);
                let mut node = Node::new(id, if is_stock_name { "" } else { name }, figure);
                node.host = (tag == "boundaryEvent").then(|| attribute(child, "attachedToRef").to_owned());
                if levels > 0 && matches!(tag, "subProcess" | "transaction" | "adHocSubProcess") {
                    node.inner = self::scope(child, levels - 1);
                }
                let data = children(child, "dataInputAssociation").chain(children(child, "dataOutputAssociation"));
                scope.associations.extend(data.map(|association| link(association, LinkKind::Association)));
                scope.nodes.push(node);
            }
        }
    }
    scope
}

fn link(element: Element<'_>, kind: LinkKind) -> Link {
    let [id, name, source, target] = ["id", "name", "sourceRef", "targetRef"].map(|it| attribute(element, it).into());
    Link { id, name, source, target, kind }
}

fn figure(tag: &str, element: Element<'_>) -> Option<Figure> {
    let is_false = |name| attribute(element, name) == "false";
    let event = |ring, throws| {
        let interrupts = !is_false("cancelActivity") && !is_false("isInterrupting");
        Figure::Event { ring, symbol: trigger(element), throws, interrupts }
    };
    let activity = |symbol, border| Figure::Activity { symbol, border, repetition: repetition(element) };
    let task = |symbol| activity(Some(symbol), Border::Task);
    Some(match tag {
        "startEvent" => event(Ring::Start, false),
        "intermediateCatchEvent" | "boundaryEvent" => event(Ring::Intermediate, false),
        "intermediateThrowEvent" => event(Ring::Intermediate, true),
        "endEvent" => event(Ring::End, true),
        "exclusiveGateway" => Figure::Gateway(symbols::EXCLUSIVE),
        "parallelGateway" => Figure::Gateway(symbols::PARALLEL),
        "inclusiveGateway" => Figure::Gateway(symbols::INCLUSIVE),
        "eventBasedGateway" => Figure::Gateway(symbols::EVENT_BASED),
        "complexGateway" => Figure::Gateway(symbols::COMPLEX),
        "task" => activity(None, Border::Task),
        "userTask" => task(symbols::USER),
        "manualTask" => task(symbols::MANUAL),
        "scriptTask" => task(symbols::SCRIPT),
        "businessRuleTask" => task(symbols::RULE),
        "sendTask" | "receiveTask" => task(symbols::MESSAGE),
        "serviceTask" => task(match element.attributes().find(|it| it.name() == "type").map(|it| it.value()) {
            Some("mail") => symbols::MESSAGE,
            Some("dmn") => symbols::RULE,
            _ => symbols::SERVICE,
        }),
        "callActivity" => activity(None, Border::Call),
        "subProcess" if attribute(element, "triggeredByEvent") == "true" => activity(None, Border::EventSubProcess),
        "subProcess" | "transaction" | "adHocSubProcess" => activity(None, Border::SubProcess),
        _ => return None,
    })
}

fn trigger(event: Element<'_>) -> Option<Symbol> {
    let mut kinds = event.children().filter_map(|child| child.tag_name().name().strip_suffix("EventDefinition"));
    Some(match (kinds.next()?, kinds.next()) {
        ("message", None) => symbols::MESSAGE,
        ("timer", None) => symbols::TIMER,
        ("signal", None) => symbols::SIGNAL,
        ("error", None) => symbols::ERROR,
        ("escalation", None) => symbols::ESCALATION,
        ("conditional", None) => symbols::CONDITION,
        ("compensate", None) => symbols::COMPENSATION,
        ("link", None) => symbols::LINK,
        ("cancel", None) => symbols::CANCEL,
        ("terminate", None) => symbols::TERMINATE,
        _ => symbols::MULTIPLE,
    })
}

fn repetition(activity: Element<'_>) -> Option<Symbol> {
    activity.children().find_map(|child| match child.tag_name().name() {
        "multiInstanceLoopCharacteristics" if attribute(child, "isSequential") == "true" => Some(symbols::IN_TURN),
        "multiInstanceLoopCharacteristics" => Some(symbols::TOGETHER),
        "standardLoopCharacteristics" => Some(symbols::LOOP),
        _ => None,
    })
}
