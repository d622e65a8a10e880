//! Metrics of a gateway in front of Flowable, read when Prometheus asks.

use flowshift_shadow::Counters;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

use crate::gateway::{BreakerState, Front};

pub fn register(registry: &mut Registry, front: &Front) {
    let state: i64 = match front.breaker.state() {
        BreakerState::Closed => 0,
        BreakerState::HalfOpen => 1,
        BreakerState::Open => 2,
    };
    registry.register("flow_breaker_state", "0 closed, 1 half-open, 2 open", ConstGauge::new(state));
    if let Some(shadow) = &front.shadow {
        register_shadow(registry, shadow.counters());
    }
}

fn register_shadow(registry: &mut Registry, counters: Counters) {
    let counts = counters.counts;
    let comparisons = Family::<[(&str, &str); 2], Counter>::default();
    for (kind, tally) in [("flow", counts.flows), ("transition", counts.transitions), ("read", counts.reads)] {
        for (outcome, count) in
            [("match", tally.matched), ("divergence", tally.diverged), ("unverified", tally.unverified)]
        {
            comparisons.get_or_create(&[("kind", kind), ("outcome", outcome)]).inc_by(count);
        }
    }
    registry.register("flow_shadow_comparisons", "What the shadow compared, by outcome", comparisons);
    for (name, help, count) in [
        ("flow_shadow_not_sampled", "Flows left out to stay within the probe budget", counts.not_sampled),
        ("flow_shadow_dropped", "Transitions and flows given up to stay within the shadow's limits", counters.dropped),
        ("flow_shadow_outside_changes", "Changes that did not come through a gateway", counts.outside_changes),
        ("flow_shadow_probe_reads", "Reads that the shadow made on Flowable", counters.probe_reads),
    ] {
        registry.register(name, help, ConstCounter::new(count));
    }
    if let Some(recorded) = counters.recorded {
        let steps = Family::<[(&str, &str); 1], Counter>::default();
        for (outcome, count) in [("written", recorded.written), ("dropped", recorded.dropped)] {
            steps.get_or_create(&[("outcome", outcome)]).inc_by(count);
        }
        registry.register("flow_recording_steps", "Steps that reached the recording, or were dropped", steps);
    }
    registry.register("flow_shadow_twins", "Flows that are being followed", ConstGauge::new(counters.twins as i64));
    registry.register(
        "flow_shadow_backlog",
        "Flows with writes still to compare",
        ConstGauge::new(counters.waiting as i64),
    );
}
