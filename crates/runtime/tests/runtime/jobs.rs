//! Work that no request waits for, shared by two workers.

use std::sync::Arc;

use flowshift_engine::TreeId;
use flowshift_harness::models::chain;
use flowshift_harness::{Redis, eventually};
use flowshift_runtime::Error;
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::store::{Commit, Durability, Place, RedisStore, Shard, Space, Store};
use tokio_util::sync::CancellationToken;

use crate::fixture::{HOUR, Replicas, payment};

crate::on_both_stores!(
    each_due_timer_calls_once,
    a_start_timer_starts_one_instance_each_time,
    a_start_timer_that_is_fired_early_keeps_its_beat,
    a_thrown_signal_reaches_other_trees,
    a_signal_starts_each_definition_although_one_fails,
    a_signal_that_misses_a_tree_stays_in_the_outbox_and_starts_nothing_yet,
);

async fn each_due_timer_calls_once(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let model = format!(
        r#"<startEvent id="start"/><intermediateCatchEvent id="wait">
             <timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition>
           </intermediateCatchEvent>{}{}"#,
        payment("pay"),
        chain(&["start", "wait", "pay"]),
    );
    let definition = replicas.deploy("later", &model).await;
    for _ in 0..100 {
        replicas.start(&definition).await;
    }
    replicas.world.advance(HOUR - 1);
    replicas.both[0].run_due().await.unwrap();
    assert_eq!(replicas.world.calls.lock().len(), 0);

    replicas.world.advance(1);
    let stop = CancellationToken::new();
    let workers = replicas.both.clone().map(|runtime| {
        let stop = stop.clone();
        tokio::spawn(async move { runtime.work(stop).await })
    });
    let running = Selection::of(Term::Instances);
    eventually("the timers to fire", async || (replicas.both[0].count(&running).await == Ok(0)).then_some(())).await;
    stop.cancel();
    futures_util::future::try_join_all(workers).await.unwrap();
    assert_eq!(replicas.world.calls.lock().len(), 100);
}

async fn a_start_timer_starts_one_instance_each_time(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let start = r#"<startEvent id="start"><timerEventDefinition><timeCycle>R3/PT1H</timeCycle></timerEventDefinition></startEvent>"#;
    replicas.deploy("hourly", &format!(r#"{start}<userTask id="task"/>{}"#, chain(&["start", "task"]))).await;
    replicas.world.advance(1);
    for expected in [0, 1, 2, 3, 3] {
        let [first, second] = &replicas.both;
        tokio::try_join!(first.run_due(), second.run_due()).unwrap();
        assert_eq!(first.count(&Selection::of(Term::Instances)).await, Ok(expected));
        replicas.world.advance(HOUR);
    }
    assert!(replicas.both[0].start_timers().await.unwrap().is_empty());
}

async fn a_start_timer_that_is_fired_early_keeps_its_beat(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let start = r#"<startEvent id="start"><timerEventDefinition><timeCycle>R/PT5H</timeCycle></timerEventDefinition></startEvent>"#;
    replicas.deploy("early", start).await;
    let runtime = &replicas.both[0];
    let due = runtime.now().plus_millis(5 * HOUR);
    for started in 1..=2 {
        let timer = runtime.start_timers().await.unwrap().remove(0);
        assert_eq!(timer.next.due, due);
        runtime.fire_start_timer(&timer).await.unwrap();
        assert_eq!(runtime.count(&Selection::of(Term::HistoricInstances)).await, Ok(started));
    }
}

const SIGNAL: &str = r#"<signalEventDefinition signalRef="go"/>"#;
const WAITS: &str = r#"<userTask id="after"/>"#;
const FAILS: &str = r#"<userTask id="after" flowable:assignee="${missing}"/>"#;

/// An intermediate `event` of the signal, and then `after`.
fn passing(event: &str, after: &str) -> String {
    format!(r#"<startEvent id="start"/><{event} id="it">{SIGNAL}</{event}>{after}{}"#, chain(&["start", "it", "after"]))
}

fn started_by_signal(after: &str) -> String {
    format!(r#"<startEvent id="start">{SIGNAL}</startEvent>{after}{}"#, chain(&["start", "after"]))
}

async fn throw(replicas: &Replicas) -> TreeId {
    replicas.start(&replicas.deploy("thrower", &passing("intermediateThrowEvent", WAITS)).await).await
}

fn place(store: &dyn Store, tree: TreeId) -> Place {
    let shard = Shard { tenant: "".into(), partition: (tree.random % u32::from(store.partitions())) as u16 };
    Place { shard, space: Space::Live, tree }
}

async fn a_thrown_signal_reaches_other_trees(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    let catcher = replicas.deploy("catcher", &passing("intermediateCatchEvent", WAITS)).await;
    let waiting = [replicas.start(&catcher).await, replicas.start(&catcher).await];
    throw(&replicas).await;
    replicas.both[1].run_due().await.unwrap();
    for tree in waiting {
        assert_eq!(replicas.open_elements(tree).await, ["after"]);
    }
    assert_eq!(replicas.both[0].count(&Selection::of(Term::Due)).await, Ok(0));
}

async fn a_signal_starts_each_definition_although_one_fails(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store).await;
    replicas.deploy("first", &started_by_signal(FAILS)).await;
    let second = replicas.deploy("second", &started_by_signal(WAITS)).await;
    throw(&replicas).await;
    let runtime = &replicas.both[1];
    runtime.run_due().await.unwrap();
    assert_eq!(runtime.count(&Selection::of(Term::Definition(second))).await, Ok(1));
    assert_eq!(runtime.count(&Selection::of(Term::Due)).await, Ok(0));
}

async fn a_signal_that_misses_a_tree_stays_in_the_outbox_and_starts_nothing_yet(store: Arc<dyn Store>) {
    let replicas = Replicas::on(store.clone()).await;
    let started = replicas.deploy("started", &started_by_signal(WAITS)).await;
    let catcher = replicas.deploy("catcher", &passing("intermediateCatchEvent", FAILS)).await;
    replicas.start(&catcher).await;
    replicas.world.advance(1);
    let tree = replicas.start(&catcher).await;
    let idle = Commit::of_indexes(place(&*store, tree), 1, Vec::new(), Vec::new());
    let without_its_head = Commit { put: vec![("H".into(), Vec::new())], ..idle };
    assert_eq!(store.commit(&without_its_head).await, Ok(true));

    throw(&replicas).await;
    let runtime = &replicas.both[1];
    assert!(matches!(runtime.run_due().await, Err(Error::Store(_))));
    assert_eq!(runtime.count(&Selection::of(Term::Due)).await, Ok(1));
    assert_eq!(runtime.count(&Selection::of(Term::Definition(started))).await, Ok(0));
}

#[tokio::test]
async fn a_signal_that_is_delivered_again_starts_and_pays_once() {
    let redis = Redis::start().await;
    let store = Arc::new(RedisStore::open(&redis.url(), Durability::Strict, None).await.unwrap());
    let replicas = Replicas::on(store.clone()).await;
    replicas.deploy("paying", &started_by_signal(&payment("after"))).await;
    let thrower = throw(&replicas).await;
    let place = place(&*store, thrower);
    let mut undelivered = store.rows(&place).await.unwrap();
    undelivered.retain(|(field, _)| field != b"H");
    replicas.both[1].run_due().await.unwrap();

    // As if the worker had died before it noted the delivery, and its claim had lapsed.
    let undo = Commit { put: undelivered, ..Commit::of_indexes(place, 2, Vec::new(), Vec::new()) };
    assert_eq!(store.commit(&undo).await, Ok(true));
    assert_eq!(redis.cli(&["DEL", &redis.cli(&["KEYS", "*:claim:signal:*"]).await]).await, "1");
    let successor = &replicas.both[0];
    successor.flush_outbox(thrower).await.unwrap();

    assert_eq!(successor.read(thrower).await.unwrap().revision, 3);
    assert_eq!(successor.count(&Selection::of(Term::FinishedInstances)).await, Ok(1));
    assert_eq!(replicas.world.calls.lock().len(), 1);
}
