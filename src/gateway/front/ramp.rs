//! Raises a route step by step while the native engine does as well as Flowable, and drops it to 0 when it does not.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use flowshift_runtime::registry::{Change, Route};
use tokio::time::sleep;

use super::Front;
use crate::gateway::Engine;
use crate::metrics::{Metrics, Tally};

pub const RAMP_STEPS: [u8; 5] = [1, 5, 25, 50, 100];

/// Fewer native requests than this say nothing either way.
const ENOUGH_CALLS: u64 = 100;
const ERROR_RATE_MARGIN: f64 = 0.05;
const LATENCY_FACTOR: f64 = 1.5;
const LATENCY_MARGIN_SECONDS: f64 = 0.01;
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// What this gateway had served when it first saw a step.
struct Step {
    seen: Instant,
    native: Tally,
    flowable: Tally,
}

#[derive(Debug, PartialEq, Eq)]
enum Judgement {
    TooEarly,
    Holds,
    Fails(&'static str),
}

impl Front {
    /// Runs for ever. A step lasts at least `hold`.
    pub async fn ramp(&self, metrics: &Metrics, hold: Duration) {
        let mut steps: HashMap<(Name, Name, Timestamp), Step> = HashMap::new();
        loop {
            sleep(LOOK_EVERY).await;
            let (native, flowable) = (metrics.tally(Engine::Light), metrics.tally(Engine::Flowable));
            let registry = self.native.runtime.registry();
            let mut earlier = std::mem::take(&mut steps);
            for route in registry.routes().filter(|route| route.ramping) {
                let key = (route.key.clone(), route.tenant.clone(), route.changed);
                let step = earlier.remove(&key).unwrap_or(Step { seen: Instant::now(), native, flowable });
                let next = RAMP_STEPS.into_iter().find(|step| *step > route.percent).unwrap_or(100);
                match judge(native.since(step.native), flowable.since(step.flowable)) {
                    Judgement::Fails(why) => self.move_route(route, 0, why).await,
                    Judgement::Holds if step.seen.elapsed() >= hold => {
                        self.move_route(route, next, "errors and latency held").await
                    }
                    _ => {}
                }
                steps.insert(key, step);
            }
        }
    }

    async fn move_route(&self, from: &Route, percent: u8, why: &str) {
        let runtime = &self.native.runtime;
        let ramping = percent != 0 && percent != 100;
        let to = Route { percent, ramping, changed: runtime.now(), origin: format!("the ramp: {why}"), ..from.clone() };
        // An operator or another replica may have moved it first.
        let amended = runtime.amend(|registry| {
            Ok((registry.route(&from.key, &from.tenant) == Some(from))
                .then(|| Change::Route(to.clone()))
                .into_iter()
                .collect())
        });
        match amended.await {
            Ok(registry) if registry.route(&to.key, &to.tenant) == Some(&to) => self.route_changed(&to),
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, key = &*from.key, "the ramp cannot move a route"),
        }
    }
}

fn judge(native: Tally, flowable: Tally) -> Judgement {
    if native.calls < ENOUGH_CALLS {
        Judgement::TooEarly
    } else if native.error_rate() > flowable.error_rate() + ERROR_RATE_MARGIN {
        Judgement::Fails("the native engine failed more often than Flowable")
    } else if flowable.calls > 0
        && native.mean_seconds() > flowable.mean_seconds() * LATENCY_FACTOR + LATENCY_MARGIN_SECONDS
    {
        Judgement::Fails("the native engine was slower than Flowable")
    } else {
        Judgement::Holds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(calls: u64, failures: u64, mean_millis: u64) -> Tally {
        Tally { calls, failures, micros: calls * mean_millis * 1000 }
    }

    #[test]
    fn the_native_engine_is_held_to_flowables_record() {
        let flowable = tally(1000, 20, 20);
        assert_eq!(judge(tally(99, 99, 1), flowable), Judgement::TooEarly);
        assert_eq!(judge(tally(100, 6, 39), flowable), Judgement::Holds);
        assert!(matches!(judge(tally(100, 8, 1), flowable), Judgement::Fails(why) if why.contains("failed")));
        assert!(matches!(judge(tally(100, 0, 41), flowable), Judgement::Fails(why) if why.contains("slower")));
    }
}
