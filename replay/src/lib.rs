//! Recording formats, the recorder and the replayer.

mod capture;
mod error;
mod extract;
mod filter;
mod format;
mod input;
mod live;
mod models;
mod offline;
mod record;
mod recording;

pub use error::Error;
pub use extract::extract;
pub use filter::Filter;
pub use input::{Inputs, Progress};
pub use live::{Staging, replay_live};
pub use models::Models;
pub use offline::replay;
pub use record::{RecordSettings, Recording};
