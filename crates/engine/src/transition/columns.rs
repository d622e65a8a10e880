//! Text that Flowable's columns would refuse. Refusing it too keeps every instance fit to be handed back.
//! Values that nest too deep are refused here as well, since all that is stored passes by.

use super::{Result, failed};
use crate::state::{Party, Row, Table};
use crate::{Error, Tree};

const SHORT: usize = 255;
const LONG: usize = 4000;

pub fn check(tree: &Tree, nesting: usize) -> Result {
    for instance in written(&tree.instances) {
        fits("name of a process instance", instance.name.as_deref(), SHORT)?;
        fits("business key", instance.business_key.as_deref(), SHORT)?;
    }
    for task in written(&tree.tasks) {
        fits("name of a task", task.name.as_deref(), SHORT)?;
        fits("description of a task", task.description.as_deref(), LONG)?;
        fits("category of a task", task.category.as_deref(), SHORT)?;
        fits("form key of a task", task.form_key.as_deref(), SHORT)?;
        fits("assignee of a task", task.assignee.as_deref(), SHORT)?;
        fits("owner of a task", task.owner.as_deref(), SHORT)?;
    }
    for link in written(&tree.links) {
        fits("type of an identity link", Some(&link.kind), SHORT)?;
        if let Party::User(id) | Party::Group(id) = &link.party {
            fits("user or group of an identity link", Some(id), SHORT)?;
        }
    }
    for variable in written(&tree.variables) {
        fits("name of a variable", Some(&variable.name), SHORT)?;
        // Longer text is stored as bytes, which may hold anything.
        let inline = variable.value.as_str().filter(|_| variable.value.stored_type(true) == "string");
        fits("value of a variable", inline, LONG)?;
        if !variable.value.nests_within(nesting) {
            let problem = format!("is nested more than {nesting} levels deep (--max-nesting)");
            return Err(Error::IllegalArgument(format!("The variable '{}' {problem}", variable.name)));
        }
    }
    Ok(())
}

fn written<R: Row>(table: &Table<R>) -> impl Iterator<Item = &R> {
    table.changes().filter_map(|change| change.after)
}

fn fits(what: &str, text: Option<&str>, limit: usize) -> Result {
    match text {
        Some(text) if text.contains('\0') => failed(format!("The {what} cannot hold a NUL character")),
        Some(text) if text.len() > limit && text.chars().nth(limit).is_some() => {
            failed(format!("The {what} cannot be longer than {limit} characters"))
        }
        _ => Ok(()),
    }
}
