//! What a new version of a flow has lost. Clients may still name a removed step.

use std::collections::HashMap;

use super::document::{Document, Object};
use crate::definition::{Code, Finding, Findings};

/// A warning for each step or field that `old` has and `new` has not, at the lines of `new`.
pub fn removals(old: &[u8], new: &[u8]) -> Vec<Finding> {
    let mut findings = Findings::default();
    let read = |bytes| Document::read(bytes, &mut Findings::default());
    let (Some(old), Some(new)) = (read(old), read(new)) else { return Vec::new() };
    removed_fields(&old.head, &new.head, &mut findings);
    let kept: HashMap<_, _> = new.steps.iter().map(|step| (&step.id, step)).collect();
    let list = new.head.place("steps");
    for step in &old.steps {
        match kept.get(&step.id) {
            Some(successor) => removed_fields(step, successor, &mut findings),
            None => {
                let id = step.id.as_deref().unwrap_or_default();
                findings.add(Code::Removed, list, format!("the step '{id}' of the previous version is removed"));
            }
        }
    }
    findings.into_sorted()
}

fn removed_fields(old: &Object<'_>, new: &Object<'_>, findings: &mut Findings) {
    for field in old.names().filter(|field| !new.has(field)) {
        findings.add(Code::Removed, new.place("id"), format!("the field '{field}' of the previous version is removed"));
    }
}
