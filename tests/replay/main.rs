//! Recording and replay by the real binary. Every recording and capture here is of a real Flowable.

mod captures;
mod files;
mod live;
mod recording;
mod sample;
#[path = "../shadow/support.rs"]
mod support;
#[path = "../shadow/workloads.rs"]
mod workloads;

use flowshift_harness::{flowshift, repository};

use self::support::Report;

fn sample() -> String {
    repository("replay/samples/approvals.jsonl").display().to_string()
}

async fn replay(arguments: &[&str], status: i32) -> Report {
    Report(flowshift(["replay", "--json"]).args(arguments).run().await.expect(status).json())
}
