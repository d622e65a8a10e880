//! Whether a transition costs more in a larger multi-instance activity, or after a longer past.

use flowshift_harness::models::{chain, process};
use flowshift_harness::unique;

use crate::engines::{Bench, Native};
use crate::load::{Extent, Sample, Session, drive};
use crate::table::{self, Better};
use crate::workload::{COMPLETE, Page, Row, parse};

const USUAL: usize = 10;
/// Enough for every client to run an instance of the largest size.
const COMPLETIONS_A_CLIENT: usize = 1000;

pub async fn compare(bench: &Bench) {
    table::heading("CPU a completion, µs", &format!("at {USUAL}"));
    for (name, is_parallel) in [("parallel signers", true), ("steps in one instance", false)] {
        let usual = microseconds(bench, USUAL, is_parallel).await;
        for size in [10 * USUAL, 100 * USUAL] {
            let larger = microseconds(bench, size, is_parallel).await;
            table::row(&format!("{size} {name}"), Better::Lower, Some(usual), Some(larger));
        }
    }
}

/// The start, the lists and the end are shared among an instance's completions.
async fn microseconds(bench: &Bench, size: usize, is_parallel: bool) -> f64 {
    let (native, key, clients) = (Native::start().await, unique("growth"), bench.options.clients);
    let elements = format!(
        r#"<startEvent id="start"/><userTask id="sign">
             <multiInstanceLoopCharacteristics isSequential="{}"><loopCardinality>{size}</loopCardinality></multiInstanceLoopCharacteristics>
           </userTask>{}"#,
        !is_parallel,
        chain(&["start", "sign"])
    );
    native.target.client.deploy("growth.bpmn20.xml", process(&key, &elements)).await.expect(201);
    let sample = Sample::take(&native.target, async |session| {
        let instances = Extent::Rounds(clients * COMPLETIONS_A_CLIENT / size);
        size * drive(clients, instances, async |_| assert_eq!(run_instance(session, &key).await, size)).await
    })
    .await;
    1e6 / sample.per_cpu_second()
}

/// Gives the number of tasks that it completed.
async fn run_instance(session: &Session, key: &str) -> usize {
    let started =
        session.post("runtime/process-instances", &format!(r#"{{"processDefinitionKey":"{key}"}}"#), 201).await;
    let open_tasks = format!("runtime/tasks?size=1000&processInstanceId={}", parse::<Row>(&started).id);
    let mut completed = 0;
    loop {
        let reply = session.get(&open_tasks).await;
        let tasks = parse::<Page>(&reply).data;
        if tasks.is_empty() {
            return completed;
        }
        completed += tasks.len();
        for task in tasks {
            session.post(&format!("runtime/tasks/{}", task.id), COMPLETE, 200).await;
        }
    }
}
