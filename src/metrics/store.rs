//! Metrics of the whole store, read when Prometheus asks. Every gateway and worker reports the same.

use std::time::{Duration, Instant};

use flowshift_import::{RunRecord, RunState};
use flowshift_runtime::Runtime;
use flowshift_runtime::index::{Selection, Term};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use tokio::time::timeout;

use super::label;
use crate::gateway::Health;

/// A figure that takes longer is left out, so that the scrape still shows what is wrong.
const PATIENCE: Duration = Duration::from_secs(3);

pub async fn register(registry: &mut Registry, runtime: &Runtime, health: &Health) {
    let mut gauge = |name: &str, help: &str, value: f64| registry.register(name, help, ConstGauge::new(value));
    gauge("flow_store_up", "Whether the store answers", health.store_answers().into());
    gauge("flow_store_memory_ratio", "The share of its memory that Redis uses", health.fullness());

    let count = |selection: Selection| in_time(async move { runtime.count(&selection).await });
    let round_trip = in_time(async {
        let began = Instant::now();
        runtime.refresh().await.map(|_| began.elapsed())
    });
    let (round_trip, instances, tasks, jobs, dead_letters, callbacks, runs, archived) = tokio::join!(
        round_trip,
        count(Selection::of(Term::Instances)),
        count(Selection::of(Term::Tasks)),
        count(Selection { until: Some(runtime.now()), ..Selection::of(Term::Due) }),
        count(Selection::of(Term::DeadLetters)),
        in_time(runtime.callback_backlog()),
        in_time(flowshift_import::runs(runtime)),
        in_time(runtime.archived_instances()),
    );
    round_trip.inspect(|took| gauge("flow_store_round_trip_seconds", "Time that one read took", took.as_secs_f64()));
    let archive_is_up = runtime.registry().archive().map(|_| archived.is_some().into());
    for (name, help, count) in [
        ("flow_native_instances", "Running instances that the native engine owns", instances),
        ("flow_native_tasks", "Open tasks that the native engine owns", tasks),
        ("flow_job_backlog", "Jobs that are due and have not run", jobs),
        ("flow_dead_letters", "Jobs and callbacks that have run out of attempts", dead_letters),
        ("flow_callback_backlog", "Callbacks of JSON flows that are due and have not been sent", callbacks),
        ("flow_archive_up", "Whether the archive answers", archive_is_up),
        ("flow_archived_instances", "Instances in the archive", archived.flatten()),
    ] {
        count.inspect(|count| gauge(name, help, *count as f64));
    }
    register_runs(registry, &runs.unwrap_or_default());

    let split = Family::<[(&str, String); 2], Gauge>::default();
    for route in runtime.registry().routes() {
        split.get_or_create(&[("key", label(&route.key)), ("tenant", label(&route.tenant))]).set(route.percent.into());
    }
    registry.register("flow_split_percent", "The share of starts that is routed to the native engine", split);
}

async fn in_time<T, E>(read: impl Future<Output = Result<T, E>>) -> Option<T> {
    timeout(PATIENCE, read).await.ok()?.ok()
}

/// For each kind of run, those that are running together, or else the latest. `runs` is newest first.
fn register_runs(registry: &mut Registry, runs: &[RunRecord]) {
    let trees = Family::<[(&str, String); 2], Gauge>::default();
    let running = Family::<[(&str, String); 1], Gauge>::default();
    for run in runs {
        let of_its_kind = || runs.iter().filter(|other| other.kind == run.kind);
        let is_running = |run: &RunRecord| run.state == RunState::Running;
        if is_running(run) || !of_its_kind().any(is_running) && of_its_kind().next() == Some(run) {
            let kind = ("kind", format!("{:?}", run.kind).to_lowercase());
            running.get_or_create(std::array::from_ref(&kind)).inc_by(is_running(run).into());
            let counts = [("moved", run.moved), ("already_moved", run.already_moved), ("left", run.left)];
            for (state, count) in counts.into_iter().chain(run.expected.map(|count| ("expected", count))) {
                trees.get_or_create(&[kind.clone(), ("state", state.to_owned())]).inc_by(count as i64);
            }
        }
    }
    registry.register("flow_import_trees", "How far the current or latest import or rollback has come", trees);
    registry.register("flow_import_runs", "Imports and rollbacks that are running", running);
}
