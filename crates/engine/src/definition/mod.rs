//! Process definitions: the graph that the engine walks, the reader that compiles BPMN to it, and the checks on both.

mod action;
mod activity;
mod beans;
mod bpmn;
mod code;
mod compiler;
mod event;
mod finding;
mod graph;
mod json;
mod kind;
mod link;
mod lint;
mod needs;
mod observer;
mod rules;
mod support;
mod task;

pub use action::{Action, Callback, Fallback, Work};
pub use activity::*;
pub use bpmn::{MAX_MODEL_BYTES, read, read_within};
pub use code::Code;
use compiler::{Compiler, Parsed};
pub use event::*;
pub use finding::{Finding, FindingKind, Model, Process, Verdict};
use finding::{Findings, Place};
pub use graph::*;
pub use json::{is_json_object, read_any, read_flow, removals};
pub use kind::*;
pub use needs::{Binding, Bound, Needs, NothingBound};
pub use observer::*;
pub use task::*;
