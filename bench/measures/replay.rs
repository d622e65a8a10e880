//! What recording costs a gateway, and how fast and in how much memory the recording replays.

use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, Instant};

use flowshift_harness::{Gateway, Process, Scratch, flowshift};
use serde_json::Value;

use super::flows::on_flowable;
use crate::engines::Bench;
use crate::load::{Extent, Sample, Target};
use crate::table::{self, Better};
use crate::usage;
use crate::workload::{Kind, Workload};

pub async fn compare(bench: &Bench) {
    let scratch = Scratch::new("replay");
    let recording = scratch.file("recorded.jsonl");
    let flowable = on_flowable(bench, &bench.options, Kind::Approval).await;
    let [bare, shadowing, recorded] = [
        through_gateway(bench, &["--no-shadow"]).await,
        through_gateway(bench, &[]).await,
        through_gateway(bench, &["--record", &recording]).await,
    ];
    for (title, without, with) in [("The shadow", &bare, &shadowing), ("Recording", &shadowing, &recorded)] {
        table::heading(title, "without it");
        table::row("flows a second", Better::Higher, Some(without.per_second()), Some(with.per_second()));
        table::row("p50 of a request, ms", Better::Lower, Some(without.p50_ms), Some(with.p50_ms));
        let cpu = |sample: &Sample| Some(sample.milliseconds_a_round(sample.server_cpu));
        table::row("CPU a flow, gateway, ms", Better::Lower, cpu(without), cpu(with));
    }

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

async fn through_gateway(bench: &Bench, settings: &[&str]) -> Sample {
    let peer = bench.flowable().await;
    let mut gateway = Gateway::builder().upstream(peer.flowable.url()).args(settings).start().await;
    let target = Target { client: gateway.client(), server: gateway.process().id(), backends: Vec::new() };
    let workload = Workload::deploy(Kind::Approval, &target.client, &bench.options).await;
    let sample = workload.measure(&target, Extent::Time(bench.options.seconds)).await;
    if settings.contains(&"--record") {
        gateway.command(["report"]).run().await.expect(0);
    }
    gateway.stop().await;
    sample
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
