//! Waiting for a condition, so that no test depends on the machine being quick.

use std::time::{Duration, Instant};

/// How long anything may take. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Polls until `probe` gives a value. `what` completes the sentence "timed out waiting for …".
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let mut backoff = Backoff::new();
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(backoff.pause().await, "timed out waiting for {what}");
    }
}

/// Growing pauses up to a deadline.
pub(crate) struct Backoff {
    deadline: Instant,
    pause: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self { deadline: Instant::now() + PATIENCE, pause: Duration::from_millis(5) }
    }

    /// False once patience has run out.
    pub async fn pause(&mut self) -> bool {
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 3 / 2).min(Duration::from_millis(250));
        Instant::now() < self.deadline
    }
}
