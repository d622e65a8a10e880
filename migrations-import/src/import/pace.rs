//! How many trees move at once, and how fast.

use std::num::NonZeroU32;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// A client waits for the whole batch that its instance is in.
const LONGEST_PAUSE: Duration = Duration::from_millis(400);
/// The share of that pause that a batch is sized to take.
const AIM: f64 = 0.75;
const SMALLEST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 256;

pub struct Pace {
    size: usize,
    /// Trees a second.
    limit: Option<NonZeroU32>,
    next: Instant,
}

impl Pace {
    pub fn new(limit: Option<NonZeroU32>) -> Self {
        Self { size: 2 * SMALLEST_BATCH, limit, next: Instant::now() }
    }

    pub fn batch_size(&self) -> usize {
        self.limit.map_or(self.size, |limit| self.size.min(limit.get() as usize))
    }

    /// Waits until a batch may begin.
    pub async fn admit(&mut self, trees: usize) {
        if let Some(limit) = self.limit {
            sleep_until(self.next).await;
            self.next = Instant::now() + Duration::from_secs(trees as u64) / limit.get();
        }
    }

    /// Sizes the next batch by how long this one was held.
    pub fn learn(&mut self, trees: usize, held: Duration) {
        let fitting = (trees as f64 * LONGEST_PAUSE.as_secs_f64() * AIM / held.as_secs_f64()) as usize;
        if held > LONGEST_PAUSE || fitting > self.size {
            self.size = fitting.clamp(SMALLEST_BATCH, LARGEST_BATCH.min(2 * self.size));
        }
    }
}
