//! Which of the twin's rows stands for which of Flowable's.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, RowId};

const ID_LENGTH: usize = 36;
/// What every native id has, and where.
const VERSION_MARK: &str = "-8";
const VERSION_MARK_AT: usize = 13;

#[derive(Debug, Default)]
pub struct Ids {
    to_native: HashMap<Name, RowId>,
    to_flowable: HashMap<RowId, Name>,
}

/// One of Flowable's rows that may not have a counterpart yet.
pub struct Candidate<'a> {
    pub id: &'a Name,
    pub instance: &'a str,
    pub element: &'a str,
    /// Those who are known to have been a task's assignee.
    pub assignees: Vec<&'a Name>,
    pub name: Option<&'a Name>,
    pub created: Option<Timestamp>,
    pub ended: Option<Timestamp>,
}

impl<'a> Candidate<'a> {
    pub fn new(id: &'a Name, instance: &'a str, element: &'a str) -> Self {
        Self { id, instance, element, assignees: Vec::new(), name: None, created: None, ended: None }
    }
}

/// One of the twin's rows.
pub struct Row<'a> {
    pub id: RowId,
    pub instance: RowId,
    pub element: &'a str,
    pub assignee: Option<&'a Name>,
    pub name: Option<&'a Name>,
}

impl Ids {
    pub fn link(&mut self, flowable: Name, native: RowId) {
        self.to_native.insert(flowable.clone(), native);
        self.to_flowable.insert(native, flowable);
    }

    pub fn native(&self, flowable: &str) -> Option<RowId> {
        self.to_native.get(flowable).copied()
    }

    pub fn flowable(&self, native: RowId) -> Option<&Name> {
        self.to_flowable.get(&native)
    }

    /// Flowable's id for a row that both engines have, given the id in either.
    pub fn shared(&self, id: &str) -> Option<Name> {
        match RowId::parse(id) {
            Some(native) => self.flowable(native).cloned(),
            None => self.to_native.get_key_value(id).map(|(id, _)| id.clone()),
        }
    }

    /// Flowable's id for a row, or its own if it has no counterpart.
    pub fn public(&self, native: RowId) -> Name {
        self.flowable(native).cloned().unwrap_or_else(|| native.to_string().into())
    }

    /// The text with Flowable's ids in place of the twin's, if it holds any. A model can put ids in any text.
    pub fn translate_text(&self, text: &str) -> Option<String> {
        if !text.contains(VERSION_MARK) {
            return None;
        }
        let pieces = around_native_ids(text);
        let translated =
            pieces.iter().map(|(text, id)| format!("{text}{}", id.map(|id| self.public(id)).unwrap_or_default()));
        pieces.iter().any(|(_, id)| id.is_some_and(|id| self.flowable(id).is_some())).then(|| translated.collect())
    }

    /// Pairs the rows at each element of each instance, oldest with oldest. Siblings that were made at once may be
    /// listed in any order, so among the next few a candidate that looks like the row is preferred.
    pub fn pair<'a>(&mut self, candidates: impl Iterator<Item = Candidate<'a>>, rows: impl Iterator<Item = Row<'a>>) {
        const LOOK_AHEAD: usize = 64;
        let mut waiting: HashMap<(&str, &str), VecDeque<Candidate<'a>>> = HashMap::new();
        for candidate in candidates.filter(|candidate| !self.to_native.contains_key(candidate.id)) {
            waiting.entry((candidate.instance, candidate.element)).or_default().push_back(candidate);
        }
        for row in rows {
            let Some(instance) = self.flowable(row.instance).filter(|_| self.flowable(row.id).is_none()).cloned()
            else {
                continue;
            };
            let Some((_, queue)) = waiting.iter_mut().find(|(place, _)| **place == (&*instance, row.element)) else {
                continue;
            };
            // One id can be a candidate several times over, from the state and from sightings.
            queue.retain(|candidate| !self.to_native.contains_key(candidate.id));
            // A client may have renamed a task, but history keeps every assignee.
            let likeness = |candidate: &Candidate<'_>| {
                let by_assignee = row.assignee.is_none_or(|assignee| candidate.assignees.contains(&assignee));
                (by_assignee, candidate.name.is_none_or(|name| row.name == Some(name)))
            };
            let oldest_ended = queue.front().and_then(|oldest| oldest.ended);
            let is_sibling =
                |it: &&Candidate<'_>| it.created.zip(oldest_ended).is_none_or(|(made, ended)| made < ended);
            let siblings = queue.iter().take(LOOK_AHEAD).take_while(is_sibling).enumerate();
            let best = siblings.min_by_key(|(_, candidate)| Reverse(likeness(candidate))).map_or(0, |(at, _)| at);
            if let Some(candidate) = queue.remove(best) {
                self.link(candidate.id.clone(), row.id);
            }
        }
    }
}

/// Cuts text into pieces, each with the native id that follows it. The last has none.
pub fn around_native_ids(text: &str) -> Vec<(&str, Option<RowId>)> {
    let (mut pieces, mut taken) = (Vec::new(), 0);
    for (mark, _) in text.match_indices(VERSION_MARK) {
        if let Some(start) = mark.checked_sub(VERSION_MARK_AT).filter(|start| *start >= taken)
            && let Some(id) = text.get(start..start + ID_LENGTH).and_then(RowId::parse)
        {
            pieces.push((&text[taken..start], Some(id)));
            taken = start + ID_LENGTH;
        }
    }
    pieces.push((&text[taken..], None));
    pieces
}

#[cfg(test)]
mod tests {
    use flowshift_engine::{Serial, TreeId};

    use super::*;

    #[test]
    fn ids_are_translated_inside_text() {
        let (mut ids, tree) = (Ids::default(), TreeId::new(1_798_885_451_258, 0, 0x8888_8888));
        ids.link("2501".into(), tree.row(Serial(0)));
        let (known, unknown) = (tree.row(Serial(0)), tree.row(Serial(1)));
        let translated = ids.translate_text(&format!("é-8 {known}/{unknown}{known}."));
        assert_eq!(translated, Some(format!("é-8 2501/{unknown}2501.")));
        assert_eq!(ids.translate_text("UTF-8"), None);
    }
}
