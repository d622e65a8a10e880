//! What there is to draw, before any of it has a place.

use super::symbols::Symbol;

/// What lies directly in a process or sub-process.
#[derive(Debug, Default)]
pub struct Scope {
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
    /// Notes, data and groups. They appear only where the file places them.
    pub artifacts: Vec<Node>,
    pub associations: Vec<Link>,
}

#[derive(Debug)]
pub struct Node {
    pub id: String,
    pub name: String,
    pub figure: Figure,
    /// The activity that a boundary event is attached to.
    pub host: Option<String>,
    pub inner: Scope,
}

#[derive(Clone, Debug)]
pub struct Link {
    pub id: String,
    pub name: String,
    pub source: String,
    pub target: String,
    pub kind: LinkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Sequence,
    /// The sequence flow that is taken when no other is.
    Default,
    Message,
    Association,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    Event {
        ring: Ring,
        symbol: Option<Symbol>,
        throws: bool,
        interrupts: bool,
    },
    Gateway(Symbol),
    Activity {
        symbol: Option<Symbol>,
        border: Border,
        repetition: Option<Symbol>,
    },
    /// A pool or a lane.
    Band {
        is_level: bool,
    },
    Note,
    Data(Symbol),
    Group,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ring {
    Start,
    Intermediate,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    Task,
    Call,
    SubProcess,
    EventSubProcess,
}

impl Node {
    pub fn new(id: &str, name: &str, figure: Figure) -> Self {
        Self { id: id.to_owned(), name: name.trim().to_owned(), figure, host: None, inner: Scope::default() }
    }
}

impl Figure {
    pub fn event(ring: Ring, symbol: Option<Symbol>) -> Self {
        Self::Event { ring, symbol, throws: ring == Ring::End, interrupts: true }
    }

    pub fn task(symbol: Symbol) -> Self {
        Self::Activity { symbol: Some(symbol), border: Border::Task, repetition: None }
    }

    /// Whether its name is written beside it, and not inside.
    pub fn is_small(self) -> bool {
        matches!(self, Self::Event { .. } | Self::Gateway(_) | Self::Data(_))
    }
}
