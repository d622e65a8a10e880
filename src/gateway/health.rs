//! Keeps the registry fresh, and knows how Redis is doing.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use flowshift_runtime::{REGISTRY_POLL, Runtime};
use parking_lot::Mutex;
use tokio::time::sleep;

/// From here on new instances are turned away, so that running ones have room to finish.
pub const NEARLY_FULL: f64 = 0.8;
const MEMORY_POLL: Duration = Duration::from_secs(1);

pub struct Health {
    polled: Mutex<Instant>,
    store_answers: AtomicBool,
    /// The bits of an `f64`.
    fullness: AtomicU64,
}

impl Default for Health {
    fn default() -> Self {
        Self { polled: Instant::now().into(), store_answers: true.into(), fullness: 0.into() }
    }
}

impl Health {
    pub fn store_answers(&self) -> bool {
        self.store_answers.load(Relaxed)
    }

    /// How far work has queued up. The poll waits in the same lines as a request: for a thread, and then for Redis.
    pub fn lag(&self) -> Duration {
        if self.store_answers() { self.polled.lock().elapsed() } else { Duration::ZERO }
    }

    pub fn fullness(&self) -> f64 {
        f64::from_bits(self.fullness.load(Relaxed))
    }

    pub fn is_nearly_full(&self) -> bool {
        self.fullness() >= NEARLY_FULL
    }

    /// Runs for ever.
    pub async fn watch(&self, runtime: &Runtime) {
        let mut measured: Option<Instant> = None;
        loop {
            let refreshed = runtime.refresh().await;
            *self.polled.lock() = Instant::now();
            match (self.store_answers.swap(refreshed.is_ok(), Relaxed), &refreshed) {
                (true, Err(error)) => tracing::error!(%error, "lost the store"),
                (false, Ok(_)) => tracing::info!("the store is back"),
                _ => {}
            }
            if measured.is_none_or(|at| at.elapsed() >= MEMORY_POLL)
                && let Ok(fullness) = runtime.store().fullness().await
            {
                if fullness >= NEARLY_FULL && !self.is_nearly_full() {
                    tracing::warn!(fullness, "Redis is nearly full, so no instance starts natively");
                }
                self.fullness.store(fullness.to_bits(), Relaxed);
                measured = Some(Instant::now());
            }
            sleep(REGISTRY_POLL).await;
        }
    }
}
