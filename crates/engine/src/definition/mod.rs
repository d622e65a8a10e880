//! Process definitions: the graph that the engine walks, and the reader that compiles BPMN to it.

mod activity;
mod event;
mod finding;
mod graph;
mod kind;
mod task;

pub use activity::*;
pub use event::*;
pub use finding::*;
pub use graph::*;
pub use kind::*;
pub use task::*;

mod unread;
pub use unread::read;
