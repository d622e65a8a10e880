//! Spares a host that is down. While the breaker is open, jobs wait and keep their attempts.

use std::time::Duration;

use tokio::time::Instant;

/// High enough that neither one step's own retries nor a host that fails every other call opens it.
const FAILURES_IN_A_ROW: u32 = 20;
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Breaker {
    failures: u32,
    paused_until: Option<Instant>,
}

impl Breaker {
    /// How many calls may be under way: all that the cap allows, none, or one probe after the pause.
    pub fn allowance(&self, cap: usize, now: Instant) -> usize {
        self.paused_until.map_or(cap, |until| usize::from(now >= until))
    }

    /// Answers whether that has opened or closed the breaker.
    pub fn record(&mut self, is_healthy: bool, now: Instant) -> bool {
        let was_open = self.is_open();
        self.failures = if is_healthy { 0 } else { self.failures.saturating_add(1) };
        self.paused_until = (self.failures >= FAILURES_IN_A_ROW).then(|| now + PAUSE);
        was_open != self.is_open()
    }

    pub fn is_open(&self) -> bool {
        self.paused_until.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_opens_probes_and_closes() {
        let (mut breaker, now) = (Breaker::default(), Instant::now());
        let changes: Vec<_> = (1..=FAILURES_IN_A_ROW).filter(|_| breaker.record(false, now)).collect();
        assert_eq!(changes, [FAILURES_IN_A_ROW]);
        assert_eq!([breaker.allowance(8, now), breaker.allowance(8, now + PAUSE)], [0, 1]);

        breaker.record(false, now + PAUSE);
        assert_eq!(breaker.allowance(8, now + PAUSE), 0);
        assert!(breaker.record(true, now + PAUSE * 2));
        assert_eq!(breaker.allowance(8, now + PAUSE * 2), 8);
    }
}
