//! Values, expressions, definitions and transitions, with no I/O, clock or randomness.

pub mod command;
mod context;
pub mod definition;
mod dialect;
mod error;
pub mod expr;
pub mod flow;
mod id;
pub mod java;
mod limits;
pub mod outside;
pub mod script;
pub mod state;
pub mod time;
mod transition;
pub mod value;

pub use command::{Command, Outcome};
pub use context::{Context, Definitions, Deployed};
pub use dialect::{Dialect, HistoryLevel};
pub use error::{Error, Need};
pub use id::{Name, PublicId, RowId, Serial, TreeId};
pub use limits::Limits;
pub use state::Tree;
pub use transition::{apply, form};
