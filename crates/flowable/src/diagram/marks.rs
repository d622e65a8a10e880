//! What a drawing says about each element. Every mark has a sign of its own as well as a colour.

use std::collections::HashMap;

/// An element with several marks shows the last in this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// An instance has been here.
    Passed,
    Matched,
    NeverSeen,
    /// A token is here.
    Active,
    Diverging,
    Blocked,
}

/// By the ids of elements and sequence flows. An id that the drawing lacks is passed over.
#[derive(Clone, Debug, Default)]
pub struct Marks(HashMap<String, (Mark, Vec<String>)>);

pub(super) struct Look {
    pub name: &'static str,
    pub ink: &'static str,
    pub tint: &'static str,
    pub weight: f64,
    /// Path data for its badge.
    pub sign: &'static str,
}

impl Marks {
    pub fn add(&mut self, element: &str, mark: Mark) {
        self.entry(element, mark);
    }

    /// The note shows when the pointer rests on the element.
    pub fn explain(&mut self, element: &str, mark: Mark, note: String) {
        self.entry(element, mark).push(note);
    }

    pub fn of(&self, element: &str) -> Option<Mark> {
        self.0.get(element).map(|(mark, _)| *mark)
    }

    pub(super) fn notes(&self, element: &str) -> &[String] {
        self.0.get(element).map_or(&[], |(_, notes)| notes)
    }

    fn entry(&mut self, element: &str, mark: Mark) -> &mut Vec<String> {
        let (shown, notes) = self.0.entry(element.to_owned()).or_insert((mark, Vec::new()));
        *shown = mark.max(*shown);
        notes
    }
}

impl Mark {
    pub(super) fn look(self) -> Look {
        let (name, ink, tint, weight, sign) = match self {
            Self::Passed => ("passed", "#3f5f8f", "#e9eff8", 1.8, "M-1.5-3 1.5 0-1.5 3"),
            Self::Matched => ("matched", "#1f7a4d", "#e9f6ee", 1.6, "M-3.2 0-1 2.4 3.2-2.4"),
            Self::NeverSeen => ("never seen", "#9a6700", "#fff9e8", 1.4, "M-2-1.8C-2-4.6 4-3.6 .9-.6L0 .6M0 3.3v.1"),
            Self::Active => ("active", "#1560d4", "#dceaff", 2.6, "M-1.2-2.2 2.2 0-1.2 2.2ZM0 0h.1"),
            Self::Diverging => ("diverging", "#c62828", "#fde9e7", 2.6, "M-3.2-1.5h6.4M-3.2 1.5h6.4M1.7-4-1.7 4"),
            Self::Blocked => ("blocked", "#6b3fa0", "#f1eafa", 2.6, "M-3.5-.4h7M-3.5 .4h7"),
        };
        Look { name, ink, tint, weight, sign }
    }
}
