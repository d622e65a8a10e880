//! Flowable validates every deployment against BPMN's XML schema. This finds what that would refuse.

use std::collections::HashMap;

use super::grammar::{Child, Type};
use super::tag::{BPMN, Tag, XSI};
use crate::definition::{Code, Findings, Place};

pub fn validate(definitions: Tag<'_>, findings: &mut Findings) {
    let mut validator = Validator { findings, ids: HashMap::new(), references: Vec::new() };
    if let Some(kind) = Type::of(definitions) {
        validator.element(definitions, kind);
    }
    for (id, place) in std::mem::take(&mut validator.references) {
        if !validator.ids.contains_key(id) {
            validator.findings.add(Code::BadReference, place, format!("no element has the id '{id}'"));
        }
    }
}

struct Validator<'x, 'f> {
    findings: &'f mut Findings,
    /// With the line of each.
    ids: HashMap<&'x str, u32>,
    references: Vec<(&'x str, Place<'x>)>,
}

impl<'x> Validator<'x, '_> {
    fn element(&mut self, tag: Tag<'x>, kind: &Type) {
        match kind.content {
            Some("any") => return self.unchecked(tag),
            Some(content) => self.text(tag, content),
            None => self.children(tag, &kind.children),
        }
        self.attributes(tag, kind);
    }

    /// Rare elements are taken on trust, apart from their ids, which others may refer to.
    fn unchecked(&mut self, tag: Tag<'x>) {
        if let Some(id) = tag.node.attribute("id") {
            self.value(tag, tag.place(), "id", "id", id);
        }
        for child in tag.elements() {
            if tag.name() == "extensionElements" && [BPMN, ""].contains(&child.namespace()) {
                let message = format!("{} under extensionElements needs a prefix such as flowable:", child.name());
                self.refuse(child.place(), message);
            } else if child.namespace() == BPMN {
                self.unchecked(child);
            }
        }
    }

    fn text(&mut self, tag: Tag<'x>, kind: &str) {
        if let Some(child) = tag.elements().next() {
            self.refuse(child.place(), format!("{} holds only text: write < as &lt;", tag.written_name()));
        }
        self.value(tag, tag.place(), "its text", kind, tag.node.text().unwrap_or_default());
    }

    fn children(&mut self, tag: Tag<'x>, sequence: &[Child]) {
        if tag.content().is_some_and(|text| !text.trim_ascii().is_empty()) {
            self.refuse(tag.place(), format!("{} cannot hold text", tag.written_name()));
        }
        let mut filled = vec![false; sequence.len()];
        let mut position = 0;
        for child in tag.elements() {
            let kind = Type::of(child).filter(|kind| sequence.iter().any(|position| kind.fits(position)));
            let Some(kind) = kind else {
                self.refuse(
                    child.place(),
                    format!("{} is not allowed in {}", child.written_name(), tag.written_name()),
                );
                continue;
            };
            let is_open = |&at: &usize| kind.fits(&sequence[at]) && (sequence[at].repeats || !filled[at]);
            match (position..sequence.len()).find(is_open) {
                Some(at) => (position, filled[at]) = (at, true),
                None => self.refuse(child.place(), misplaced(child, tag, kind.fits(&sequence[position]))),
            }
            self.element(child, kind);
        }
        for (missing, _) in sequence.iter().zip(filled).filter(|(child, filled)| child.required && !filled) {
            self.refuse(tag.place(), format!("{} lacks a {}", tag.written_name(), missing.choices));
        }
    }

    fn attributes(&mut self, tag: Tag<'x>, kind: &Type) {
        let is_formal = kind.is_expression && self.is_formal(tag);
        for attribute in tag.node.attributes().filter(|attribute| [None, Some(BPMN)].contains(&attribute.namespace())) {
            let (name, place) = (tag.written_name_of(attribute), tag.place_of(attribute));
            match kind.attributes.iter().find(|rule| rule.name == name) {
                Some(rule) => self.value(tag, place, name, rule.kind, attribute.value()),
                None if is_formal && ["language", "evaluatesToTypeRef"].contains(&name) => {}
                None => self.refuse(place, format!("{name} is not an attribute of {}", tag.written_name())),
            }
        }
        for rule in kind.attributes.iter().filter(|rule| rule.required && !tag.node.has_attribute(rule.name)) {
            self.refuse(tag.place(), format!("{} lacks the attribute {}", tag.written_name(), rule.name));
        }
    }

    fn is_formal(&mut self, tag: Tag<'x>) -> bool {
        let Some(written) = tag.node.attribute((XSI, "type")) else { return false };
        let (prefix, name) = split_qname(written.trim_ascii());
        if tag.node.lookup_namespace_uri(prefix) != Some(BPMN) || !["tFormalExpression", "tExpression"].contains(&name)
        {
            self.refuse(tag.place(), format!("xsi:type '{written}' is not BPMN's tFormalExpression: check its prefix"));
        }
        name == "tFormalExpression"
    }

    fn value(&mut self, tag: Tag<'x>, place: Place<'x>, name: &str, kind: &str, value: &'x str) {
        let value = value.trim_ascii();
        let (is_valid, expected) = match kind {
            "text" => return,
            "boolean" => (["true", "false", "1", "0"].contains(&value), "true or false"),
            "integer" => (value.parse::<i128>().is_ok(), "a whole number"),
            "double" => (value.parse::<f64>().is_ok(), "a number"),
            "id" | "idref" => (is_name(value), "an XML name, which starts with a letter and has no spaces"),
            "qname" => (is_qname(tag, value), "an XML name whose prefix, if it has one, is declared"),
            choices => (choices.split('|').any(|choice| choice == value), choices),
        };
        if !is_valid {
            self.refuse(place, format!("{}: {name} is '{value}', but must be {expected}", tag.written_name()));
        } else if kind == "idref" {
            self.references.push((value, place));
        } else if kind == "id"
            && let Some(line) = self.ids.insert(value, place.line)
        {
            self.refuse(place, format!("the id '{value}' is already used on line {line}"));
        }
    }

    fn refuse(&mut self, place: Place<'_>, message: String) {
        self.findings.add(Code::Schema, place, message);
    }
}

fn misplaced(child: Tag<'_>, parent: Tag<'_>, is_repeated: bool) -> String {
    let (child, parent) = (child.written_name(), parent.written_name());
    if is_repeated {
        format!("{child} is one too many in {parent}")
    } else {
        format!("{child} is out of order: it must come earlier in {parent}")
    }
}

fn split_qname(text: &str) -> (Option<&str>, &str) {
    text.split_once(':').map_or((None, text), |(prefix, name)| (Some(prefix), name))
}

fn is_qname(tag: Tag<'_>, text: &str) -> bool {
    let (prefix, name) = split_qname(text);
    is_name(name) && (prefix.is_none() || tag.node.lookup_namespace_uri(prefix).is_some())
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | '·' | '\u{300}'..='\u{345}'))
}
