//! Keeps requests that name no instance, but may reach any, apart from moves: signals and workers' acquires.
//!
//! Flowable skips a suspended instance when it broadcasts a signal, and a job that is suspended loses its lock. So
//! such a request waits for a moment when nothing is held, and a mover lets those that wait go first.

use std::collections::HashSet;
use std::time::Duration;

use flowshift_runtime::Runtime;
use flowshift_runtime::handover::WriteMark;
use tokio::time::{Instant, sleep};

use crate::{Error, hold};

/// What the marks name in place of an id.
pub(crate) const UNDER_WAY: &str = "any instance";
const WAITING: &str = "any instance, once none is held";

const POLL: Duration = Duration::from_millis(10);
/// Longer than the holds of a killed run last.
const PATIENCE: Duration = Duration::from_secs(30);
/// The longest that a mover waits for these requests.
const COURTESY: Duration = Duration::from_secs(1);

/// Waits until nothing is held. No move begins until the mark is cleared.
pub async fn mark_broadcast(runtime: &Runtime) -> Result<WriteMark, flowshift_runtime::Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut waiting = None;
    let marked = loop {
        let mark = runtime.mark_write(UNDER_WAY).await?;
        if !hold::any_held(runtime).await? {
            break Ok(mark);
        }
        runtime.clear_mark(mark).await?;
        if Instant::now() >= deadline {
            break Err(flowshift_runtime::Error::Busy);
        } else if waiting.is_none() {
            waiting = Some(runtime.mark_write(WAITING).await?);
        }
        sleep(POLL).await;
    };
    if let Some(mark) = waiting {
        runtime.clear_mark(mark).await?;
    }
    marked
}

/// Before holds are taken.
pub(crate) async fn give_way(runtime: &Runtime) -> Result<(), Error> {
    Ok(runtime.drain(&HashSet::from([WAITING]), COURTESY).await.map(drop)?)
}

/// After a hold is taken: whether the requests that came before it have ended.
pub(crate) async fn have_ended(runtime: &Runtime) -> Result<bool, Error> {
    Ok(runtime.drain(&HashSet::from([UNDER_WAY]), COURTESY).await?.is_empty())
}
