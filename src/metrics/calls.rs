//! Counts the calls that the native engine makes to other systems.

use std::sync::Arc;
use std::time::{Duration, Instant};

use flowshift_engine::Error;
use flowshift_engine::outside::{Answer, Call, Outside, Request};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::{Histograms, Metrics, label, latencies};

const KINDS: [&str; 5] = ["flow", "alert", "java", "http", "mail"];

pub struct Calls {
    attempts: Family<[(&'static str, &'static str); 2], Counter>,
    latency: Histograms<[(&'static str, &'static str); 1]>,
    breakers: Family<[(&'static str, String); 1], Gauge>,
}

impl Calls {
    pub fn new(registry: &mut Registry) -> Self {
        let calls = Self { attempts: Family::default(), latency: latencies(), breakers: Family::default() };
        registry.register("flow_callbacks", "Attempts to call another system", calls.attempts.clone());
        registry.register("flow_callback_duration_seconds", "Time that an attempt took", calls.latency.clone());
        registry.register("flow_callback_breaker_open", "Whether a host is being spared", calls.breakers.clone());
        // Prometheus sees no increase in a series that begins at 1.
        for kind in KINDS {
            _ = [true, false].map(|succeeded| calls.count(kind, succeeded, 0));
        }
        calls
    }

    pub fn attempt(&self, kind: &'static str, succeeded: bool, took: Duration) {
        self.count(kind, succeeded, 1);
        self.latency.get_or_create(&[("kind", kind)]).observe(took.as_secs_f64());
    }

    pub fn breaker(&self, host: &str, is_open: bool) {
        self.breakers.get_or_create(&[("host", label(host))]).set(is_open.into());
    }

    fn count(&self, kind: &'static str, succeeded: bool, attempts: u64) -> u64 {
        let outcome = if succeeded { "succeeded" } else { "failed" };
        self.attempts.get_or_create(&[("kind", kind), ("outcome", outcome)]).inc_by(attempts)
    }
}

/// The calls that a transition makes, timed.
pub struct Timed {
    pub outside: Arc<dyn Outside + Send + Sync>,
    pub metrics: Arc<Metrics>,
}

impl Outside for Timed {
    fn call(&self, call: &Call) -> Result<Answer, Error> {
        let kind = match call.request {
            Request::Java(_) => "java",
            Request::Http(_) => "http",
            Request::Mail(_) => "mail",
        };
        let began = Instant::now();
        let answer = self.outside.call(call);
        let is_refused = matches!(&answer, Ok(Answer::Http(response)) if response.status >= 400);
        self.metrics.calls.attempt(kind, answer.is_ok() && !is_refused, began.elapsed());
        answer
    }
}
