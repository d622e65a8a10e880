//! User tasks, and the lists of people that they name (`UserTaskXMLConverter`).

use super::process::{Reader, documentation, formal_expression};
use super::tag::Tag;
use crate::definition::UserTask;
use crate::expr::{self, Expression};
use crate::value::java_trim;

impl<'x> Reader<'x, '_> {
    pub fn user_task(&mut self, tag: Tag<'x>) -> UserTask {
        // It chooses among deployed forms, which need a form engine.
        tag.extension("sameDeployment");
        let performer = tag.children("humanPerformer").filter_map(formal_expression).last();
        let assignee = performer.as_deref().map(|text| tag.text(text)).or(tag.extension("assignee"));
        let completer = tag.extension("taskCompleterVariableName");
        let (candidate_users, candidate_groups) = self.candidates(tag);
        let name = self.name(tag).filter(|name| !name.is_empty());
        let description = documentation(tag).filter(|text| !text.is_empty());
        UserTask {
            name: name.map(|name| self.expression(tag.text(&name))),
            description: description.map(|text| self.expression(tag.text(&text))),
            assignee: assignee.map(|text| self.expression(text)),
            owner: self.setting(tag, "owner"),
            candidate_users,
            candidate_groups,
            due_date: self.setting(tag, "dueDate"),
            priority: self.setting(tag, "priority"),
            category: self.setting(tag, "category"),
            form_key: self.setting(tag, "formKey"),
            form_properties: self.form_properties(tag),
            id_variable: self.setting(tag, "taskIdVariableName"),
            completer_variable: completer
                .filter(|_| self.compiler.dialect.records_task_completer())
                .map(|text| self.expression(text)),
            listeners: self.task_listeners(tag),
        }
    }

    /// A `flowable:` attribute, as an expression that is parsed when it runs.
    pub fn setting(&mut self, tag: Tag<'x>, name: &str) -> Option<Expression> {
        tag.extension(name).map(|text| self.expression(text))
    }

    fn candidates(&mut self, tag: Tag<'x>) -> (Vec<Expression>, Vec<Expression>) {
        let listed = |name| tag.extension(name).map_or_else(Vec::new, |text| split_list(text.value));
        let (mut users, mut groups) = (listed("candidateUsers"), listed("candidateGroups"));
        for text in tag.children("potentialOwner").filter_map(formal_expression) {
            // `CommaSplitter` drops entries of one character.
            let entries = split_outside(&text, expr::opens);
            split_owners(entries.into_iter().filter(|entry| entry.encode_utf16().count() > 1), &mut users, &mut groups);
        }
        let mut compile = |names: Vec<String>| names.iter().map(|name| self.expression(tag.text(name))).collect();
        (compile(users), compile(groups))
    }
}

/// `BpmnXMLUtil.parseDelimitedList`, less the empty entries, which name nobody.
pub fn split_list(text: &str) -> Vec<String> {
    let entries = split_outside(text, |rest| rest.starts_with(['$', '{']));
    entries.into_iter().map(java_trim).filter(|entry| !entry.is_empty()).map(String::from).collect()
}

/// Sorts `user(a)`, `group(b)` and plain group names.
pub fn split_owners<'t>(entries: impl Iterator<Item = &'t str>, users: &mut Vec<String>, groups: &mut Vec<String>) {
    let inside = |rest: &str| {
        let mut characters = rest.chars();
        characters.next_back();
        java_trim(characters.as_str()).to_owned()
    };
    for entry in entries.map(java_trim).filter(|entry| !entry.is_empty()) {
        match entry.strip_prefix("user(") {
            Some(rest) => users.push(inside(rest)),
            None => groups.push(entry.strip_prefix("group(").map_or_else(|| entry.to_owned(), inside)),
        }
    }
}

/// Splits on the commas that are not between an opening and the next `}`.
fn split_outside(text: &str, opens: impl Fn(&str) -> bool) -> Vec<&str> {
    let mut entries = Vec::new();
    let (mut start, mut is_inside) = (0, false);
    for (at, character) in text.char_indices() {
        match character {
            ',' if !is_inside => {
                entries.push(&text[start..at]);
                start = at + 1;
            }
            '}' => is_inside = false,
            _ => is_inside |= opens(&text[at..]),
        }
    }
    entries.push(&text[start..]);
    entries
}
