//! What recording costs a gateway, and how fast and in how much memory the recording replays.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use flowshift_harness::{Gateway, Process, Scratch, flowshift};
use serde_json::Value;

use super::flows::on_flowable;
use super::side_by_side;
use crate::engines::Bench;
use crate::load::{Extent, Target};
use crate::table::{self, Better};
use crate::usage;
use crate::workload::{Kind, Workload};

const REQUESTS_A_FLOW: f64 = 10.0;

/// Flowable sets the pace, so what limits a gateway is the CPU that it spends on a request.
pub async fn recording(bench: &Bench) {
    let (scratch, upstream) = (Scratch::new("recording"), bench.flowable().await.flowable.url());
    let gateway = |settings: &[&str]| Gateway::builder().upstream(upstream).args(settings).start();
    let [sampled, all] = ["sampled", "all"].map(|name| scratch.file(&format!("{name}.jsonl.zst")));
    let mut gateways = [
        gateway(&["--no-shadow"]).await,
        gateway(&[]).await,
        gateway(&["--record", &sampled]).await,
        gateway(&["--shadow-all"]).await,
        gateway(&["--shadow-all", "--record", &all]).await,
    ];
    // Few enough for the shadows to keep up, or work that is put off would not be counted.
    let samples = side_by_side::measure(bench, gateways.len(), &mut gateways).await;
    for (title, without, with) in [("The shadow", 0, 1), ("Recording", 1, 2), ("Recording every flow", 3, 4)] {
        let figure = |lane: usize| Some(REQUESTS_A_FLOW * samples[lane].per_cpu_second());
        table::heading(title, "without it");
        table::row("requests per CPU second of the gateway", Better::Higher, figure(without), figure(with));
    }
}

pub async fn compare(bench: &Bench) {
    let scratch = Scratch::new("replay");
    let recording = scratch.file("recorded.jsonl");
    let flowable = on_flowable(bench, &bench.options, Kind::Approval).await;
    record(bench, &recording).await;
    let recorded = fs::read_to_string(recording).expect("the gateway has written it");
    for wanted in [bench.options.replayed, 10 * bench.options.replayed] {
        let copies = scratch.file("copies.jsonl.zst");
        let flows = multiply(&recorded, wanted, &copies);
        let (seconds, mib) = replay(&copies, flows, &scratch).await;
        table::heading(&format!("Replay of {flows} flows"), "Flowable");
        table::row("seconds", Better::Lower, Some(flows as f64 / flowable.per_second()), Some(seconds));
        table::note("resident at its peak, MiB", None, Some(mib));
    }
}

async fn record(bench: &Bench, path: &str) {
    let peer = bench.flowable().await;
    let mut gateway = Gateway::builder().upstream(peer.flowable.url()).args(["--record", path]).start().await;
    let target = Target { client: gateway.client(), server: gateway.process().id(), backends: Vec::new() };
    let workload = Workload::deploy(Kind::Approval, &target.client, &bench.options).await;
    workload.measure(&target, Extent::Time(bench.options.seconds)).await;
    gateway.command(["report"]).run().await.expect(0);
    gateway.stop().await;
}

/// Writes the recorded flows again and again under new ids, and says how many that makes.
fn multiply(recording: &str, wanted: usize, path: &str) -> usize {
    let (steps, others): (Vec<_>, Vec<_>) = recording.lines().partition(|line| line.starts_with(r#"{"step""#));
    let flows = steps.iter().filter(|step| step.ends_with(r#""last":true}}"#)).count();
    let first: Value = serde_json::from_str(steps[0]).expect("a step");
    let (instance, definition) =
        (first["step"]["instance"].as_str().unwrap(), first["step"]["definition"].as_str().unwrap());
    // All of one JVM's UUIDs end alike.
    let node = &instance[instance.len() - 12..];
    let steps = steps.join("\n").replace(definition, "\0") + "\n";

    let mut file = zstd::Encoder::new(File::create(path).expect("cannot write the copies"), 1).unwrap().auto_finish();
    let head = others.iter().filter(|line| line.starts_with(r#"{"flowshift""#) || line.starts_with(r#"{"definition""#));
    head.for_each(|line| writeln!(file, "{line}").unwrap());
    let copies = wanted.div_ceil(flows);
    for copy in 0..copies {
        file.write_all(steps.replace(node, &format!("{copy:012x}")).replace('\0', definition).as_bytes()).unwrap();
    }
    copies * flows
}

/// Its seconds and its peak MiB. Every flow must match.
async fn replay(path: &str, flows: usize, scratch: &Scratch) -> (f64, f64) {
    let log = scratch.join(&format!("report-{flows}.json"));
    let began = Instant::now();
    let mut process = Process::spawn(&mut flowshift(["replay", path, "--json"]).command(scratch.path()), &log, "KILL");
    let mut peak = 0.0_f64;
    while process.status().is_none() {
        peak = peak.max(usage::resident_mib(process.id()));
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let seconds = began.elapsed().as_secs_f64();
    let report: Value = serde_json::from_str(&process.log()).unwrap_or_else(|_| panic!("{}", process.log()));
    assert_eq!(report["flows"]["matched"], flows, "{report:#}");
    (seconds, peak)
}
