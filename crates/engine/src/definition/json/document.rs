//! Takes a flow's text apart into objects whose members know their lines.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::without_mark;
use crate::Name;
use crate::definition::{Code, Findings, Place};

const LONGEST_ID: usize = 128;
const LONGEST_NAME: usize = 255;
const FLOW_MEMBERS: [&str; 5] = ["$schema", "id", "name", "description", "steps"];

pub struct Document<'t> {
    pub head: Object<'t>,
    pub key: Name,
    pub name: Option<Name>,
    pub description: Option<Name>,
    pub steps: Vec<Object<'t>>,
}

/// A JSON object whose members are read on demand.
pub struct Object<'t> {
    pub line: u32,
    /// Names the step in findings.
    pub id: Option<Name>,
    text: &'t str,
    members: Vec<(String, &'t RawValue)>,
}

impl<'t> Document<'t> {
    pub fn read(bytes: &'t [u8], findings: &mut Findings) -> Option<Self> {
        let bytes = without_mark(bytes);
        let text = str::from_utf8(bytes).map_err(|error| {
            let line = 1 + lines_in(&bytes[..error.valid_up_to()]);
            findings.add(Code::BadFlow, Place::line(line), "the file is not UTF-8: save it in that encoding");
        });
        let head = Object::read(text.ok()?, 1, "a flow", findings)?;
        head.allow_only(&FLOW_MEMBERS, "a flow", findings);
        let key = head.identifier(findings);
        let (name, description) = (head.name(findings), head.get("description", "text", findings));

        let listed = head.raw("steps").and_then(|raw| serde_json::from_str::<Vec<&RawValue>>(raw.get()).ok());
        let Some(listed) = listed.filter(|listed| !listed.is_empty()) else {
            head.refuse("steps", "a flow needs steps: a list of at least one", findings);
            return None;
        };
        let (mut steps, mut counted, mut line) = (Vec::with_capacity(listed.len()), 0, head.line);
        for raw in &listed {
            let offset = head.offset_of(raw);
            line += lines_in(&head.text.as_bytes()[std::mem::replace(&mut counted, offset)..offset]);
            let step = Object::read(raw.get(), line, "a step", findings);
            steps.extend(step.map(|step| Object { id: step.identifier(findings), ..step }));
        }
        Some(Self { key: key.unwrap_or_default(), name, description, head, steps })
    }
}

impl<'t> Object<'t> {
    fn read(text: &'t str, line: u32, what: &str, findings: &mut Findings) -> Option<Self> {
        match serde_json::from_str::<Members<'t>>(text) {
            Ok(Members(members)) => Some(Self { line, id: None, text, members }),
            Err(error) => {
                let message = error.to_string();
                let problem = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
                let message = match error.is_data() {
                    true => format!("{what} must be a JSON object"),
                    false => format!("this is not JSON: {problem}, in column {}", error.column()),
                };
                findings.add(Code::BadFlow, Place::line(line + (error.line() as u32).saturating_sub(1)), message);
                None
            }
        }
    }

    /// The members that have a value. Null counts as absent.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.iter().filter(|(_, raw)| raw.get() != "null").map(|(name, _)| name.as_str())
    }

    pub fn has(&self, name: &str) -> bool {
        self.raw(name).is_some()
    }

    /// `expected` says what the member must be, should it be something else.
    pub fn get<T: DeserializeOwned>(&self, name: &str, expected: &str, findings: &mut Findings) -> Option<T> {
        let value = serde_json::from_str(self.raw(name)?.get());
        value.map_err(|_| self.refuse(name, format!("{name} must be {expected}"), findings)).ok()
    }

    pub fn require<T: DeserializeOwned>(&self, name: &str, expected: &str, findings: &mut Findings) -> Option<T> {
        if !self.has(name) {
            self.refuse(name, format!("{name} is missing: it must be {expected}"), findings);
        }
        self.get(name, expected, findings)
    }

    /// A misspelt or repeated member must not pass for one that is absent.
    pub fn allow_only(&self, allowed: &[&str], what: &str, findings: &mut Findings) {
        let mut seen = BTreeSet::new();
        let problems = self.members.iter().filter_map(|(name, raw)| match allowed.contains(&name.as_str()) {
            true if seen.insert(name) => None,
            true => Some((raw, format!("{name} is given twice"))),
            false => Some((raw, format!("{what} has no member '{name}', only: {}", allowed.join(", ")))),
        });
        for (raw, message) in problems.take(allowed.len()) {
            findings.add(Code::BadFlow, self.place_at(Some(raw)), message);
        }
    }

    pub fn name(&self, findings: &mut Findings) -> Option<Name> {
        let name: Name = self.get("name", "text", findings)?;
        if name.chars().count() > LONGEST_NAME || name.contains('\0') {
            self.refuse("name", format!("name must have at most {LONGEST_NAME} characters, and no NUL"), findings);
        }
        Some(name)
    }

    pub fn refuse(&self, member: &str, message: impl Into<String>, findings: &mut Findings) {
        findings.add(Code::BadFlow, self.place(member), message);
    }

    /// The line of a member, or of the object if it has none of that name.
    pub fn place(&self, member: &str) -> Place<'_> {
        self.place_at(self.raw(member))
    }

    fn place_at(&self, raw: Option<&RawValue>) -> Place<'_> {
        let offset = raw.map_or(self.text.len() - self.text.trim_start().len(), |raw| self.offset_of(raw));
        Place { line: self.line + lines_in(&self.text.as_bytes()[..offset]), element: self.id.as_deref() }
    }

    fn identifier(&self, findings: &mut Findings) -> Option<Name> {
        let id: Name = self.require("id", "text", findings)?;
        let is_plain = id.chars().all(|letter| letter.is_alphanumeric() || "-_.".contains(letter));
        if !is_plain || !(1..=LONGEST_ID).contains(&id.chars().count()) {
            self.refuse(
                "id",
                format!("the id {id:?} must be 1 to {LONGEST_ID} letters, digits, '-', '_' or '.'"),
                findings,
            );
        }
        Some(id)
    }

    fn raw(&self, wanted: &str) -> Option<&'t RawValue> {
        self.members.iter().find(|(name, raw)| name == wanted && raw.get() != "null").map(|(_, raw)| *raw)
    }

    fn offset_of(&self, raw: &RawValue) -> usize {
        raw.get().as_ptr().addr() - self.text.as_ptr().addr()
    }
}

fn lines_in(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u32
}

/// Unlike a map, this keeps repeated names.
struct Members<'t>(Vec<(String, &'t RawValue)>);

impl<'t> Deserialize<'t> for Members<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Members<'t> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
