//! JSON flows on the runtime: their versions, their instances, and who may do what with a step.

mod dead_letters;
mod inbox;
mod input;
mod start;
mod state;
mod steps;
mod versions;

use flowshift_engine::{Error as EngineError, Name};

pub use self::dead_letters::DeadLetter;
pub use self::inbox::Inbox;
pub use self::input::Input;
pub(crate) use self::input::{TRACE, variables_of};
pub use self::start::FlowStart;
pub use self::state::{Flow, Status, Waiting};
pub use self::steps::Actor;
pub use self::versions::Defined;
use crate::Error;

/// Stands between the key and the version in the id of a flow's definition.
pub(crate) const ID_MARK: &str = ":flow-";

/// A hash of several texts, none of which can run into the next.
fn digest(parts: &[&str]) -> u128 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    let mut bytes = [0; 16];
    hasher.finalize_xof().fill(&mut bytes);
    u128::from_le_bytes(bytes)
}

fn digest_text(parts: &[&str]) -> Name {
    format!("{:032x}", digest(parts)).into()
}

fn refuse<T>(kind: fn(String) -> EngineError, message: impl Into<String>) -> Result<T, Error> {
    Err(kind(message.into()).into())
}
