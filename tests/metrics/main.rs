//! What operators see and deploy: metrics in a real Prometheus, alert rules, logs, traces, and the shipped files.

mod dashboards;
mod labels;
mod logs;
mod shipping;

use flowshift_harness::repository;

fn shipped(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}
