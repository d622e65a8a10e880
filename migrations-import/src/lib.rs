//! Moves running instances from Flowable's `ACT_RU_*` tables to Redis, and back.
//!
//! The database is only ever read. Flowable is changed through its REST API alone.

mod broadcast;
pub mod convert;
mod engines;
mod error;
mod hold;
mod identities;
mod import;
mod note;
mod obstacle;
mod originals;
mod remaining;
mod report;
mod rollback;
mod runs;
pub mod source;
mod verify;
mod zone;

pub use broadcast::mark_broadcast;
pub use engines::Engines;
pub use error::Error;
pub use hold::{any_held, recover, recover_lapsed};
pub use identities::{Identities, import_identities};
pub use import::{Scope, Settings, Toucher, Touches, ids, import, import_touched};
pub use obstacle::{Obstacle, ValueProblem};
pub use originals::{audit, finalize};
pub use remaining::{Remaining, remaining};
pub use report::{Finding, Observer, Report};
pub use rollback::{LANDING_PREFIX, Rollback, Target, rollback};
pub use runs::{RunKind, RunRecord, RunState, runs};
