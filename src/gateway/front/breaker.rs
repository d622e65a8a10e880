//! Sends new starts to Flowable while the native engine is failing.
//!
//! Closed → open when too many of the latest calls failed; open → half-open after a pause, which lets a few starts
//! through; half-open → closed when those all succeed, and → open at their first failure.

use std::collections::VecDeque;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const TRIAL_CALLS: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct BreakerSettings {
    pub failure_percent: usize,
    /// How many of the latest calls are judged.
    pub calls: usize,
    pub pause: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BreakerState {
    Closed,
    HalfOpen,
    Open,
}

pub struct Breaker {
    settings: BreakerSettings,
    phase: Mutex<Phase>,
}

enum Phase {
    Closed { latest: VecDeque<bool>, failures: usize },
    Open { since: Instant },
    HalfOpen { since: Instant, admitted: usize, succeeded: usize },
}

const CLOSED: Phase = Phase::Closed { latest: VecDeque::new(), failures: 0 };

impl Breaker {
    pub fn new(settings: BreakerSettings) -> Self {
        Self { settings, phase: Mutex::new(CLOSED) }
    }

    pub fn state(&self) -> BreakerState {
        match *self.phase.lock() {
            Phase::Closed { .. } => BreakerState::Closed,
            Phase::Open { since } if since.elapsed() < self.settings.pause => BreakerState::Open,
            _ => BreakerState::HalfOpen,
        }
    }

    pub fn admits_start(&self) -> bool {
        let mut phase = self.phase.lock();
        match &mut *phase {
            Phase::Closed { .. } => true,
            // Trials that never reported back do not keep it half-open for ever.
            Phase::Open { since } | Phase::HalfOpen { since, .. } if since.elapsed() >= self.settings.pause => {
                let succeeded = if let Phase::HalfOpen { succeeded, .. } = *phase { succeeded } else { 0 };
                *phase = Phase::HalfOpen { since: Instant::now(), admitted: 1, succeeded };
                true
            }
            Phase::Open { .. } => false,
            Phase::HalfOpen { admitted, .. } => {
                *admitted += 1;
                *admitted <= TRIAL_CALLS
            }
        }
    }

    pub fn record(&self, failed: bool) {
        let mut phase = self.phase.lock();
        let must_open = match &mut *phase {
            Phase::Closed { latest, failures } => {
                if latest.len() == self.settings.calls {
                    *failures -= usize::from(latest.pop_front() == Some(true));
                }
                latest.push_back(failed);
                *failures += usize::from(failed);
                latest.len() == self.settings.calls && *failures * 100 >= self.settings.failure_percent * latest.len()
            }
            Phase::HalfOpen { succeeded, .. } if !failed => {
                *succeeded += 1;
                if *succeeded >= TRIAL_CALLS {
                    tracing::info!("the breaker closed");
                    *phase = CLOSED;
                }
                false
            }
            Phase::HalfOpen { .. } => true,
            Phase::Open { .. } => false,
        };
        if must_open {
            tracing::warn!("the breaker opened: new instances start on Flowable");
            *phase = Phase::Open { since: Instant::now() };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn breaker_after(pause: Duration, successes: usize, failures: usize) -> Breaker {
        let breaker = Breaker::new(BreakerSettings { failure_percent: 60, calls: 100, pause });
        (0..successes + failures).for_each(|call| breaker.record(call >= successes));
        breaker
    }

    #[test]
    fn it_opens_at_sixty_of_a_hundred() {
        let admits = |successes, failures| breaker_after(Duration::MAX, successes, failures).admits_start();
        assert!(admits(0, 99));
        assert!(admits(1000, 59));
        assert!(!admits(1000, 60));
        assert!(!admits(40, 60));
    }

    #[test]
    fn trials_close_it_or_open_it_again() {
        let breaker = breaker_after(Duration::ZERO, 0, 100);
        assert!(breaker.admits_start());
        breaker.record(true);
        assert!(matches!(*breaker.phase.lock(), Phase::Open { .. }));
        for _ in 0..TRIAL_CALLS {
            assert_ne!(breaker.state(), BreakerState::Closed);
            assert!(breaker.admits_start());
            breaker.record(false);
        }
        assert_eq!(breaker.state(), BreakerState::Closed);
    }
}
