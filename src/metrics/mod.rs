//! Prometheus metrics. Every label's values come from a fixed set or from deployed models, never from clients.

mod calls;
mod front;
mod store;
mod transitions;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use flowshift_runtime::{Runtime, Surroundings};
use http::header::CONTENT_TYPE;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use self::calls::{Calls, Timed};
use self::transitions::StepLabels;
use crate::gateway::{Engine, Front, Health};

type Histograms<Labels> = Family<Labels, Histogram, fn() -> Histogram>;

pub struct Metrics {
    registry: Registry,
    requests: Family<RequestLabels, Counter>,
    pub shed: Counter,
    latency: Histograms<RouteLabels>,
    instances: Family<InstanceLabels, Counter>,
    steps: Histograms<StepLabels>,
    calls: Calls,
    /// How often a step had no series yet.
    unknown_steps: AtomicU64,
    /// Calls of endpoints that only Flowable serves.
    unserved: Mutex<HashMap<(Method, &'static str), u64>>,
    /// By [`Engine`]: calls, failures and microseconds.
    tallies: [[AtomicU64; 3]; 3],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RouteLabels {
    engine: &'static str,
    route: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    engine: &'static str,
    route: &'static str,
    method: &'static str,
    status: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct InstanceLabels {
    engine: &'static str,
    status: &'static str,
}

/// What one engine has answered.
#[derive(Clone, Copy, Debug)]
pub struct Tally {
    pub calls: u64,
    pub failures: u64,
    pub micros: u64,
}

impl Default for Metrics {
    fn default() -> Self {
        let (requests, instances) = (Family::default(), Family::<_, Counter>::default());
        let latency = latencies();
        // From 10 ms to a month.
        let steps: Histograms<_> = Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 4.0, 15)));
        let mut registry = Registry::default();
        registry.register("flow_requests", "Requests, by the engine that answered", requests.clone());
        registry.register("flow_request_duration_seconds", "Time until an answer began", latency.clone());
        registry.register("flow_instance", "Instances that started, completed or were cancelled", instances.clone());
        registry.register("flow_step_duration_seconds", "Time that instances waited at an element", steps.clone());
        let shed = Counter::default();
        registry.register("flow_shed_requests", "Requests turned away under overload", shed.clone());
        // Prometheus sees no increase in a series that begins at 1.
        for engine in [Engine::Flowable, Engine::Light].map(Engine::name) {
            for status in ["started", "completed", "cancelled"] {
                instances.get_or_create(&InstanceLabels { engine, status }).inc_by(0);
            }
        }
        Self {
            calls: Calls::new(&mut registry),
            registry,
            shed,
            requests,
            latency,
            instances,
            steps,
            unknown_steps: 0.into(),
            unserved: Mutex::default(),
            tallies: Default::default(),
        }
    }
}

impl Metrics {
    /// Has the runtime that will be opened in these surroundings report here.
    pub fn watch(self: &Arc<Self>, surroundings: Surroundings) -> Surroundings {
        let outside = surroundings.outside.map(|outside| Arc::new(Timed { outside, metrics: self.clone() }) as _);
        Surroundings { observer: Some(self.clone()), outside, ..surroundings }
    }

    pub fn request(&self, engine: Engine, route: &'static str, method: &Method, status: StatusCode, took: Duration) {
        let [calls, failures, micros] = &self.tallies[engine as usize];
        calls.fetch_add(1, Relaxed);
        failures.fetch_add(status.is_server_error().into(), Relaxed);
        micros.fetch_add(took.as_micros() as u64, Relaxed);

        let method = ["GET", "POST", "PUT", "DELETE"].into_iter().find(|name| method == name).unwrap_or("other");
        let engine = engine.name();
        self.requests.get_or_create(&RequestLabels { engine, route, method, status: status.as_u16() }).inc();
        self.latency.get_or_create(&RouteLabels { engine, route }).observe(took.as_secs_f64());
    }

    pub fn instance(&self, engine: Engine, status: &'static str) {
        self.instances.get_or_create(&InstanceLabels { engine: engine.name(), status }).inc();
    }

    pub fn unserved(&self, method: &Method, route: &'static str) {
        *self.unserved.lock().entry((method.clone(), route)).or_default() += 1;
    }

    pub fn unserved_calls(&self) -> BTreeMap<String, u64> {
        self.unserved.lock().iter().map(|((method, route), calls)| (format!("{method} {route}"), *calls)).collect()
    }

    pub fn tally(&self, engine: Engine) -> Tally {
        let [calls, failures, micros] = self.tallies[engine as usize].each_ref().map(|count| count.load(Relaxed));
        Tally { calls, failures, micros }
    }

    /// The answer to a scrape.
    pub async fn page(&self, runtime: &Runtime, health: &Health, front: Option<&Front>) -> Response {
        let (mut page, mut now) = (String::new(), Registry::default());
        let errors = Family::<[(&str, &str); 1], Counter>::default();
        for engine in [Engine::Flowable, Engine::Light, Engine::Merged] {
            errors.get_or_create(&[("engine", engine.name())]).inc_by(self.tally(engine).failures);
        }
        now.register("flow_request_errors", "Requests that were answered with a 5xx", errors);
        store::register(&mut now, runtime, health).await;
        front.inspect(|front| front::register(&mut now, front));
        match text::encode_registry(&mut page, &self.registry).and_then(|()| text::encode(&mut page, &now)) {
            Ok(()) => {
                ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page).into_response()
            }
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

impl Tally {
    pub fn since(self, earlier: Self) -> Self {
        let (calls, failures) = (self.calls - earlier.calls, self.failures - earlier.failures);
        Self { calls, failures, micros: self.micros - earlier.micros }
    }

    pub fn error_rate(self) -> f64 {
        self.failures as f64 / self.calls.max(1) as f64
    }

    pub fn mean_seconds(self) -> f64 {
        self.micros as f64 / 1e6 / self.calls.max(1) as f64
    }
}

/// From 0.25 ms to 8 s.
fn latencies<Labels: Clone + Eq + std::hash::Hash>() -> Histograms<Labels> {
    Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.00025, 2.0, 16)))
}

/// A name as a label's value. The encoder writes values as they are.
fn label(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}
