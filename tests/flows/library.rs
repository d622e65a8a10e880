//! Flows of closures, in memory and on Redis.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use flowshift_harness::{PATIENCE, Redis};
use flowshift_runtime::library::{Backoff, Error, Event, Flow, Runner, Steps, start, when};
use parking_lot::Mutex;
use tokio::sync::{Barrier, Notify};

type Counts = BTreeMap<String, u32>;

fn count(steps: Steps<Counts>, name: &str, field: &str) -> Steps<Counts> {
    let field = field.to_owned();
    steps.then(name, move |mut counts: Counts| {
        *counts.entry(field.clone()).or_default() += 1;
        async { Ok(counts) }
    })
}

fn mark(name: &str) -> Steps<Counts> {
    count(Steps::default(), name, name)
}

fn heard(flow: Flow<Counts>) -> (Flow<Counts>, Arc<Mutex<Vec<String>>>) {
    let log = Arc::new(Mutex::new(Vec::new()));
    let events = log.clone();
    let flow = flow.listen(move |_, event| {
        events.lock().push(match event {
            Event::Enter { step, .. } => format!("enter {step}"),
            Event::Success { step, .. } => format!("success {step}"),
            Event::Failure { step, .. } => format!("failure {step}"),
            Event::End(result) => format!("end {}", result.is_ok()),
        });
    });
    (flow, log)
}

async fn runners(redis: &Redis) -> [Runner; 2] {
    [Runner::in_memory(), Runner::on_redis(&redis.url()).await.unwrap()]
}

/// Any nesting, in which each step that is meant to run is noted in `expected`.
fn random_steps(rng: &mut fastrand::Rng, depth: u8, runs: bool, expected: &mut Counts) -> Steps<Counts> {
    (0..rng.u8(..4)).fold(Steps::default(), |steps, _| {
        let (kind, holds, name) = (if depth == 0 { 0 } else { rng.u8(..5) }, rng.bool(), format!("s{}", rng.u64(..)));
        let mut inner = |runs| random_steps(rng, depth.saturating_sub(1), runs, expected);
        match kind {
            2 => steps.parallel([inner(runs), inner(runs), inner(runs)]),
            3 => steps.choice(when(move |_| holds, inner(runs && holds)).otherwise(inner(runs && !holds))),
            4 => steps.background(inner(runs)),
            _ => {
                expected.extend(runs.then(|| (name.clone(), 1)));
                count(steps, &name, &name)
            }
        }
    })
}

#[tokio::test]
async fn every_step_of_any_nesting_runs_once() {
    let redis = Redis::start().await;
    let (runners, mut rng) = (runners(&redis).await, fastrand::Rng::with_seed(1));
    for round in 0..60 {
        let mut expected = Counts::from([("last".to_owned(), 1)]);
        let flow = count(random_steps(&mut rng, 3, true, &mut expected), "last", "last").build("random").unwrap();
        assert_eq!(flow.run(Counts::new()).await.as_ref(), Ok(&expected), "round {round}");
        assert_eq!(runners[round % 2].run(&flow, &round.to_string(), Counts::new()).await, Ok(expected));
    }
}

#[tokio::test]
async fn parallel_steps_overlap_and_may_not_write_one_variable() {
    let redis = Redis::start().await;
    for runner in runners(&redis).await {
        let barrier = Arc::new(Barrier::new(3));
        let meet = |name: &str| {
            let barrier = barrier.clone();
            mark(name).then(format!("{name}-meets"), move |counts| {
                let barrier = barrier.clone();
                async move { Ok((barrier.wait().await, counts).1) }
            })
        };
        let flow = Steps::default().background(meet("c")).parallel([meet("a"), meet("b")]).build("meet").unwrap();
        assert_eq!(
            tokio::time::timeout(PATIENCE, runner.run(&flow, "meet", Counts::new())).await.unwrap().unwrap().len(),
            3
        );

        let branches = |field| [count(mark("a"), "a2", "total"), count(Steps::default(), "b", field)];
        let flow = count(count(Steps::default(), "before", "total").parallel(branches("other")), "after", "total");
        assert_eq!(runner.run(&flow.build("apart").unwrap(), "apart", Counts::new()).await.unwrap()["total"], 3);
        let flow = Steps::default().parallel(branches("total")).build("clash").unwrap();
        let error = runner.run(&flow, "clash", Counts::new()).await.unwrap_err().to_string();
        assert!(error.contains("'total' is also written by the parallel branch"), "{error}");
    }
}

#[tokio::test]
async fn a_step_is_retried_and_then_compensated() {
    let redis = Redis::start().await;
    for runner in runners(&redis).await {
        let steps = mark("reserve")
            .then("pay", async |_| Err("declined".into()))
            .retry(Backoff::fixed(1, Duration::from_millis(5)));
        let steps = steps.on_failure("release", async |counts: Counts, failure| {
            assert_eq!((counts["reserve"], &*failure.step), (1, "pay"));
            Ok(counts)
        });
        let (flow, log) = heard(count(steps, "ship", "ship").build("order").unwrap());
        for _ in 0..2 {
            let error = runner.run(&flow, "order-1", Counts::new()).await.unwrap_err();
            assert_eq!(error.to_string(), "the step 'pay' failed: declined");
        }
        let expected = "enter reserve, success reserve, enter pay, failure pay, enter pay, failure pay, enter release, success release, end false";
        assert_eq!(log.lock().join(", "), expected);
        runner.forget("order-1").await.unwrap();
        assert!(matches!(runner.resume(&flow, "order-1").await, Err(Error::Runtime(_))));
    }
    let panics = start("a", async |()| panic!("on purpose")).build("panics").unwrap();
    assert_eq!(panics.run(()).await.unwrap_err().to_string(), "the step 'a' failed: the closure panicked");
    let twice = count(mark("a"), "a", "b").build("twice").err().unwrap();
    assert_eq!(twice, Error::Build("a: another step has this id".into()));
}

#[tokio::test]
async fn another_process_goes_on_where_one_stopped() {
    let (redis, stuck, attempts) = (Redis::start().await, Arc::new(Notify::new()), Arc::new(AtomicUsize::new(0)));
    let reached = stuck.clone();
    let steps = mark("first").then("second", move |counts| {
        let (reached, is_first) = (reached.clone(), attempts.fetch_add(1, Ordering::Relaxed) == 0);
        async move {
            if is_first {
                reached.notify_one();
                std::future::pending::<()>().await;
            }
            Ok(counts)
        }
    });
    let (flow, log) = heard(steps.build("long").unwrap());
    let dying = Runner::on_redis(&redis.url()).await.unwrap().with_lease(Duration::from_millis(300));
    tokio::select! {
        ended = dying.run(&flow, "run-1", Counts::new()) => panic!("{ended:?}"),
        () = stuck.notified() => {}
    }

    let heir = Runner::on_redis(&redis.url()).await.unwrap();
    let changed = heir.resume(&mark("first").build("long").unwrap(), "run-1").await;
    assert_eq!(changed, Err(Error::Changed { id: "run-1".into(), version: 1 }));
    assert_eq!(heir.unfinished(&flow).await.unwrap(), ["run-1"]);
    assert_eq!(heir.resume(&flow, "run-1").await.unwrap()["first"], 1);
    assert_eq!(
        log.lock().join(", "),
        "enter first, success first, enter second, enter second, success second, end true"
    );
}
