//! How often probes may read from Flowable.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

const BASE_RATE: f64 = 100.0;
const REQUESTS_PER_READ: f64 = 10.0;
/// How much faster the backlog is worked off once the gateway's clients have gone.
const DRAIN_FACTOR: f64 = 5.0;
/// About the reads of one probe. They are granted together, so that few writes can fall between them.
pub const READS_PER_PROBE: u32 = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ProbeRate {
    /// One read for ten client requests, or 100 a second if that is more.
    #[default]
    Default,
    /// Reads a second.
    AtMost(u32),
    Unlimited,
}

pub struct Budget {
    limit: ProbeRate,
    requests: AtomicU64,
    reads: AtomicU64,
    state: Mutex<State>,
}

struct State {
    /// When the reads granted so far will have been earned.
    paid_until: Instant,
    measured: Measurement,
    is_draining: bool,
}

/// The clients' requests until some time, and how many a second they were making by then.
#[derive(Clone, Copy)]
struct Measurement {
    at: Instant,
    requests: u64,
    rate: f64,
}

/// Reads that have been granted. Those that go unused are given back.
pub struct Allowance<'a> {
    budget: &'a Budget,
    left: u32,
}

impl Budget {
    pub fn new(limit: ProbeRate) -> Self {
        let now = Instant::now();
        let measured = Measurement { at: now, requests: 0, rate: 0.0 };
        let state = Mutex::new(State { paid_until: now, measured, is_draining: false });
        Self { limit, requests: AtomicU64::new(0), reads: AtomicU64::new(0), state }
    }

    pub fn count_request(&self) {
        self.requests.fetch_add(1, Ordering::Relaxed);
    }

    pub fn reads(&self) -> u64 {
        self.reads.load(Ordering::Relaxed)
    }

    pub fn drain(&self) {
        self.state.lock().is_draining = true;
    }

    /// Reads a second, as of now.
    pub fn rate(&self) -> f64 {
        let mut state = self.state.lock();
        let Measurement { at: since, requests: before, .. } = state.measured;
        if since.elapsed() >= Duration::from_secs(1) {
            let requests = self.requests.load(Ordering::Relaxed);
            let rate = (requests - before) as f64 / since.elapsed().as_secs_f64();
            state.measured = Measurement { at: Instant::now(), requests, rate };
        }
        match self.limit {
            ProbeRate::Default if state.is_draining => BASE_RATE * DRAIN_FACTOR,
            ProbeRate::Default => BASE_RATE.max(state.measured.rate / REQUESTS_PER_READ),
            ProbeRate::AtMost(rate) => f64::from(rate.max(1)),
            ProbeRate::Unlimited => f64::INFINITY,
        }
    }

    /// Waits until one probe's reads have been earned.
    pub async fn earn(&self) {
        let cost = self.cost(READS_PER_PROBE);
        let paid_until = {
            let mut state = self.state.lock();
            let now = Instant::now();
            // Idle time earns one probe, not a burst.
            state.paid_until = state.paid_until.max(now.checked_sub(cost).unwrap_or(now)) + cost;
            state.paid_until
        };
        if paid_until > Instant::now() {
            sleep_until(paid_until).await;
        }
    }

    /// The reads that [`Budget::earn`] has waited for.
    pub fn earned(&self) -> Allowance<'_> {
        Allowance { budget: self, left: READS_PER_PROBE }
    }

    fn cost(&self, reads: u32) -> Duration {
        Duration::from_secs_f64(f64::from(reads) / self.rate())
    }
}

impl Allowance<'_> {
    pub async fn take(&mut self) {
        if self.left == 0 {
            self.budget.earn().await;
            self.left = READS_PER_PROBE;
        }
        self.left -= 1;
        self.budget.reads.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Allowance<'_> {
    fn drop(&mut self) {
        let refund = self.budget.cost(self.left);
        let mut state = self.budget.state.lock();
        state.paid_until = state.paid_until.checked_sub(refund).unwrap_or(state.paid_until);
    }
}
