//! What a step of an in-process flow costs beyond its own work, in a short flow and a very long one.

use std::hint::black_box;
use std::time::{Duration, Instant};

use flowshift_runtime::library::{Flow, StepError, Steps};
use serde::{Deserialize, Serialize};

use crate::table;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Tally {
    steps: usize,
}

async fn count(tally: Tally) -> Result<Tally, StepError> {
    Ok(Tally { steps: black_box(tally.steps) + 1 })
}

pub async fn compare(seconds: Duration) {
    table::heading("A step of the library in memory, ns", "bare loop");
    for steps in [1000, 100_000] {
        let flow = (0..steps).fold(Steps::default(), |flow, step| flow.then(format!("s{step}"), count));
        let flow: Flow<Tally> = flow.build("line").expect("a valid flow");
        let bare = async || {
            let mut tally = Tally::default();
            for _ in 0..steps {
                tally = count(tally).await.expect("counting cannot fail");
            }
            tally
        };
        let run = async || flow.run(Tally::default()).await.expect("the flow failed");
        let (bare, ours) = (nanoseconds(steps, seconds / 10, bare).await, nanoseconds(steps, seconds, run).await);
        table::note(&format!("in a flow of {steps} steps"), Some(bare), Some(ours));
    }

    let forks = 100;
    let idle = |name: String| Steps::<Tally>::default().then(name, async |tally| Ok(tally));
    let fork = |flow: Steps<Tally>, n| {
        flow.parallel([idle(format!("a{n}")), idle(format!("b{n}")).then(format!("c{n}"), count)])
    };
    let flow = (0..forks).fold(Steps::default(), fork).build("forks").expect("a valid flow");
    let run = async || flow.run(Tally::default()).await.expect("the flow failed");
    table::note("a fork into two branches, with its join", None, Some(nanoseconds(forks, seconds, run).await));
}

/// A counted step's share of whole runs, with their starts and ends. The first run, which defines the flow, is left out.
async fn nanoseconds(steps: usize, extent: Duration, run: impl AsyncFn() -> Tally) -> f64 {
    run().await;
    let (began, mut runs) = (Instant::now(), 0);
    while runs == 0 || began.elapsed() < extent {
        assert_eq!(run().await.steps, steps);
        runs += 1;
    }
    began.elapsed().as_nanos() as f64 / (runs * steps) as f64
}
