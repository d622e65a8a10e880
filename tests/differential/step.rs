//! One step of a walk: a request that names its row in a way that holds on both engines and in a shrunk model.

use std::fmt;

use serde_json::Value;

use crate::state::{Kind, Row, State};

#[derive(Clone)]
pub enum Step {
    One(Call),
    /// The previous request again, with the same id. Its row is usually gone by now.
    Again,
    /// Completions that the native engine gets at once. Flowable then gets them in the order in which they took effect.
    Together(Vec<Call>),
}

#[derive(Clone)]
pub struct Call {
    pub method: &'static str,
    /// `{FIELD}` stands for that field of the target.
    pub path: String,
    pub target: Option<Target>,
    pub body: Value,
}

/// The `nth` row of this kind at this element.
#[derive(Clone)]
pub struct Target {
    kind: Kind,
    element: String,
    nth: usize,
}

impl Target {
    pub fn of(row: &Row, state: &State) -> Self {
        let alike = state.of_kind(row.kind).filter(|other| other.element() == row.element());
        let nth = alike.take_while(|other| !std::ptr::eq(*other, row)).count();
        Self { kind: row.kind, element: row.element().into(), nth }
    }
}

impl Call {
    /// The path on the engine that is in `state`, or `None` if the target does not exist.
    pub fn path_in(&self, state: &State) -> Option<String> {
        let Some(Target { kind, element, nth }) = &self.target else { return Some(self.path.clone()) };
        let row = state.of_kind(*kind).filter(|row| row.element() == element).nth(*nth)?;
        let (before, rest) = self.path.split_once('{')?;
        let (field, after) = rest.split_once('}')?;
        Some(format!("{before}{}{after}", row.field(field)))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)?;
        if let Some(Target { kind, element, nth }) = &self.target {
            write!(f, " [{kind:?} {element} #{nth}]")?;
        }
        if self.body.is_null() { Ok(()) } else { write!(f, " {}", self.body) }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::One(call) => call.fmt(f),
            Self::Again => f.write_str("the same request again"),
            Self::Together(calls) => {
                f.write_str("at once:")?;
                calls.iter().try_for_each(|call| write!(f, "\n       {call}"))
            }
        }
    }
}
