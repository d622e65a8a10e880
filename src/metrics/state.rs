//! Metrics that are read from the gateway's state when Prometheus asks.

use flowshift_runtime::index::{Selection, Term};
use flowshift_shadow::Counters;
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;

use super::label;
use crate::gateway::{BreakerState, Gateway};

pub async fn render_state(gateway: &Gateway, out: &mut String) -> std::fmt::Result {
    let (runtime, health) = (&gateway.native.runtime, &gateway.native.health);
    let mut registry = Registry::default();
    registry.register("flow_store_up", "Whether the store answers", ConstGauge::new(i64::from(health.store_answers())));
    registry.register(
        "flow_store_memory_ratio",
        "The share of its memory that Redis uses",
        ConstGauge::new(health.fullness()),
    );

    let overdue = Selection { until: Some(runtime.now()), ..Selection::of(Term::Due) };
    for (name, help, selection) in [
        ("flow_native_instances", "Running instances that the native engine owns", Selection::of(Term::Instances)),
        ("flow_native_tasks", "Open tasks that the native engine owns", Selection::of(Term::Tasks)),
        ("flow_job_backlog", "Jobs that are due and have not run", overdue),
    ] {
        if health.store_answers()
            && let Ok(count) = runtime.count(&selection).await
        {
            registry.register(name, help, ConstGauge::new(count as i64));
        }
    }

    let split = Family::<[(&str, String); 2], Gauge>::default();
    for route in runtime.registry().routes() {
        split.get_or_create(&[("key", label(&route.key)), ("tenant", label(&route.tenant))]).set(route.percent.into());
    }
    registry.register("flow_split_percent", "The share of starts that is routed to the native engine", split);

    if let Some(front) = &gateway.front {
        let state: i64 = match front.breaker.state() {
            BreakerState::Closed => 0,
            BreakerState::HalfOpen => 1,
            BreakerState::Open => 2,
        };
        registry.register("flow_breaker_state", "0 closed, 1 half-open, 2 open", ConstGauge::new(state));
    }
    if let Some(shadow) = gateway.front.as_ref().and_then(|front| front.shadow.as_ref()) {
        register_shadow(&mut registry, shadow.counters());
    }
    text::encode(out, &registry)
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
