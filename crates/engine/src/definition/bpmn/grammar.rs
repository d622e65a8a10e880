//! The table in `schema.txt`, read into types.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::tag::{BPMN, Tag};

const PREFIXES: [(&str, &str); 4] = [
    (BPMN, ""),
    ("http://www.omg.org/spec/BPMN/20100524/DI", "bpmndi"),
    ("http://www.omg.org/spec/DD/20100524/DI", "di"),
    ("http://www.omg.org/spec/DD/20100524/DC", "dc"),
];

/// By prefix and local name.
static TYPES: LazyLock<HashMap<(&str, &str), Type>> = LazyLock::new(|| {
    let mut types = HashMap::new();
    for line in include_str!("schema.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let parsed = Type::parse(line, &types);
        types.insert(key(parsed.name), parsed);
    }
    types
});

#[derive(Clone, Default)]
pub struct Type {
    name: &'static str,
    groups: Vec<&'static str>,
    /// What the element holds in place of children: `any`, `text`, or a type of value.
    pub content: Option<&'static str>,
    pub children: Vec<Child>,
    pub attributes: Vec<AttributeRule>,
    /// Whether `xsi:type` can make it a formal expression.
    pub is_expression: bool,
}

/// One position in a type's sequence of children.
#[derive(Clone, Copy)]
pub struct Child {
    pub choices: &'static str,
    pub required: bool,
    pub repeats: bool,
}

#[derive(Clone, Copy)]
pub struct AttributeRule {
    pub name: &'static str,
    pub kind: &'static str,
    pub required: bool,
}

impl Type {
    pub fn of<'x>(tag: Tag<'x>) -> Option<&'x Self> {
        let (_, prefix) = PREFIXES.iter().find(|(namespace, _)| *namespace == tag.namespace())?;
        let types: &'x HashMap<(&'x str, &'x str), Type> = &TYPES;
        let is_element = !prefix.is_empty() || tag.name().starts_with(char::is_lowercase);
        types.get(&(*prefix, tag.name())).filter(|_| is_element)
    }

    pub fn fits(&self, position: &Child) -> bool {
        position.choices.split('|').any(|choice| choice == self.name || self.groups.contains(&choice))
    }

    fn parse(line: &'static str, earlier: &HashMap<(&str, &str), Type>) -> Self {
        let mut words = line.split(' ');
        let name = words.next().unwrap_or_default();
        let mut parsed = Self::default();
        let mut section = "";
        for word in words {
            match (section, word) {
                (_, "<" | "=" | ":" | "@") => section = word,
                ("<", base) => parsed = earlier[&key(base)].clone(),
                ("=", group) => parsed.groups.push(group),
                (":", _) if word.starts_with('#') => parsed.content = Some(&word[1..]),
                (":", _) => parsed.children.push(Child {
                    choices: word.trim_end_matches(['?', '*', '+']),
                    required: !word.ends_with(['?', '*']),
                    repeats: word.ends_with(['*', '+']),
                }),
                _ => {
                    let rule = word.trim_end_matches('!');
                    let (name, kind) = rule.split_once('/').unwrap_or((rule, "text"));
                    parsed.attributes.push(AttributeRule { name, kind, required: word.ends_with('!') });
                }
            }
        }
        Self { name, is_expression: parsed.is_expression || name == "Expression", ..parsed }
    }
}

fn key(name: &str) -> (&str, &str) {
    name.split_once(':').unwrap_or(("", name))
}
