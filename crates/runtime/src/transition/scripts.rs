//! Keeps scripts from holding a thread that serves requests.
//!
//! A transition first gives its scripts a few milliseconds. If they need more, it is undone and runs once more on a
//! thread of its own, with the same result as if it had never been stopped.

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::Error as EngineError;
use flowshift_engine::outside::{Answer, Call, Outside, Sealed};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::attempt::{Attempt, Verdict};
use crate::{Error, Snapshot};

/// Bounds the memory and the share of the processors that runaway scripts can take.
static THREADS: Semaphore = Semaphore::const_new(4);

/// [`Sealed`], on a thread that serves requests.
pub struct Hurried;

impl Outside for Hurried {
    fn call(&self, call: &Call) -> Result<Answer, EngineError> {
        Sealed.call(call)
    }

    fn script_allowance(&self) -> Option<Duration> {
        Some(Duration::from_millis(5))
    }
}

/// Nothing is stored here, so a client who hangs up leaves no trace.
pub async fn apply_aside(
    attempt: Attempt,
    mut snapshot: Arc<Snapshot>,
) -> Result<(Result<Verdict, EngineError>, Attempt, Arc<Snapshot>), Error> {
    let permit = THREADS.acquire().await;
    let applying = spawn_blocking(move || {
        let result = attempt.apply(&mut Arc::make_mut(&mut snapshot).tree, &Sealed);
        drop(permit);
        (result, attempt, snapshot)
    });
    Ok(applying.await.map_err(|error| EngineError::Failed(error.to_string()))?)
}
