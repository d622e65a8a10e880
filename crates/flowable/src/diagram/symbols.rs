//! BPMN's small pictures, as path data within about eight pixels of the origin.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Symbol {
    pub path: &'static str,
    pub weight: f32,
}

const fn thin(path: &'static str) -> Symbol {
    Symbol { path, weight: 1.2 }
}

const fn bold(path: &'static str) -> Symbol {
    Symbol { path, weight: 2.6 }
}

pub const MESSAGE: Symbol = thin("M-7-5H7V5H-7ZM-7-5 0 1 7-5");
pub const TIMER: Symbol = thin("M-8 0a8 8 0 1 0 16 0 8 8 0 1 0-16 0M0-5V0L4 2");
pub const SIGNAL: Symbol = thin("M0-8 7 5H-7Z");
pub const ERROR: Symbol = thin("M-7 7-3-7 2 1 7-7 3 7-2-1Z");
pub const ESCALATION: Symbol = thin("M0-8 6 7 0 2-6 7Z");
pub const CONDITION: Symbol = thin("M-6-7H6V7H-6ZM-4-3H4M-4 0H4M-4 3H4");
pub const COMPENSATION: Symbol = thin("M-8 0-1-5V5ZM-1 0 6-5V5Z");
pub const LINK: Symbol = thin("M-6-3H1V-6L7 0 1 6V3H-6Z");
pub const CANCEL: Symbol = thin("M-6-4-4-6 0-2 4-6 6-4 2 0 6 4 4 6 0 2-4 6-6 4-2 0Z");
pub const TERMINATE: Symbol = thin("M-8 0a8 8 0 1 0 16 0 8 8 0 1 0-16 0");
pub const MULTIPLE: Symbol = thin("M0-8 8-2 5 7H-5L-8-2Z");

pub const EXCLUSIVE: Symbol = bold("M-6-6 6 6M6-6-6 6");
pub const PARALLEL: Symbol = bold("M0-8V8M-8 0H8");
pub const INCLUSIVE: Symbol = bold(TERMINATE.path);
pub const COMPLEX: Symbol = bold("M0-8V8M-8 0H8M-6-6 6 6M6-6-6 6");
pub const EVENT_BASED: Symbol = thin("M-10 0a10 10 0 1 0 20 0 10 10 0 1 0-20 0M0-6 6-2 4 5H-4L-6-2Z");

pub const USER: Symbol = thin("M-3-3.5a3 3 0 1 0 6 0 3 3 0 1 0-6 0M-6 6C-6-.5 6-.5 6 6Z");
pub const SERVICE: Symbol = thin(
    "M-1.5-6.5h3l.5 2 1 .6 2-.6 1.5 2.6L5-.6V.6l1.5 1.3L5 4.5 3 3.9l-1 .6-.5 2h-3l-.5-2-1-.6-2 .6-1.5-2.6\
     L-5 .6V-.6l-1.5-1.3L-5-4.5l2 .6 1-.6ZM-2 0a2 2 0 1 0 4 0 2 2 0 1 0-4 0",
);
pub const SCRIPT: Symbol = thin("M-3.5-4-7 0-3.5 4M3.5-4 7 0 3.5 4M1.5-6-1.5 6");
pub const RULE: Symbol = thin("M-7-5H7V5H-7ZM-7-2H7M-7 1.5H7M-3-2V5");
pub const MANUAL: Symbol = thin("M-7-2-3-6H2M-2-3H7M0 0H6M0 3H5M-7-2V4L-5 6H3");

pub const TOGETHER: Symbol = Symbol { path: "M-4-4V4M0-4V4M4-4V4", weight: 1.6 };
pub const IN_TURN: Symbol = Symbol { path: "M-4-4H4M-4 0H4M-4 4H4", weight: 1.6 };
pub const LOOP: Symbol = thin("M2 4A4.5 4.5 0 1 0-3 3.5M-3 0V4H-7");
pub const COLLAPSED: Symbol = thin("M-5-5H5V5H-5ZM0-3V3M-3 0H3");

/// These two fill their shape.
pub const DOCUMENT: Symbol = Symbol { path: "M-6-8H2L6-4V8H-6ZM2-8V-4H6", weight: 0.5 };
pub const STORE: Symbol = Symbol { path: "M-8-5C-8-9 8-9 8-5V5C8 9-8 9-8 5ZM-8-5C-8-1 8-1 8-5", weight: 0.5 };
