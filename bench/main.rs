//! Measures flowshift beside its peers, in one run on one machine. `docs/benchmarks.md` has the method.

mod engines;
mod flow_api;
mod load;
mod measures;
mod options;
mod table;
mod usage;
mod workload;

use clap::{Parser, ValueEnum};

use engines::Bench;
use options::{Measure, Options};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let bench = Bench::new(Options::parse());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("{} clients, {:?} a measurement, {cores} cores", bench.options.clients, bench.options.seconds);
    for &measure in Measure::value_variants().iter().filter(|&&measure| bench.options.wants(measure)) {
        measures::run(&bench, measure).await;
    }
}
