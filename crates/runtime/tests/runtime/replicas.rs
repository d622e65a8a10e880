//! Real replicas and sentinels.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use flowshift_harness::{Port, Redis, Sentinel, eventually};
use flowshift_runtime::store::StoreError;
use flowshift_runtime::{Error, Runtime, Surroundings};

use crate::fixture::{Replicas, complete, tasks};
use crate::redis::{lossy_relay, open};
use crate::store::{commit, place};

async fn primary_and_replica() -> (Redis, Redis) {
    let (primary, replica) = tokio::join!(Redis::start(), Redis::start());
    replica.follow(&primary).await;
    (primary, replica)
}

#[tokio::test]
async fn a_write_is_not_acknowledged_without_its_replica() {
    let (mut primary, mut replica) = primary_and_replica().await;
    let store = open(&primary.url()).await;
    assert_eq!(store.commit(&commit(0, "copied")).await, Ok(true));
    replica.kill();
    assert!(matches!(store.commit(&commit(1, "alone")).await, Err(StoreError::Unconfirmed(_))));
    store.fullness().await.unwrap();
    assert!(matches!(store.commit(&commit(2, "refused")).await, Err(StoreError::Unavailable(_))));

    primary.restart().await;
    assert_eq!(store.revision(&place()).await, Ok(2));
    assert!(matches!(store.commit(&commit(2, "still refused")).await, Err(StoreError::Unavailable(_))));
}

#[tokio::test]
async fn a_write_that_is_sent_again_waits_for_its_replica_too() {
    let (primary, mut replica) = primary_and_replica().await;
    let lose_next_reply = Arc::new(AtomicBool::new(false));
    let store = open(&lossy_relay(primary.port(), lose_next_reply.clone()).await).await;
    assert_eq!(store.commit(&commit(0, "copied")).await, Ok(true));
    replica.process().signal("STOP");
    lose_next_reply.store(true, SeqCst);
    let unconfirmed = StoreError::Unconfirmed("no replica answered in time".into());
    assert_eq!(store.commit(&commit(1, "alone")).await, Err(unconfirmed));
}

#[tokio::test]
async fn acknowledged_writes_survive_a_failover() {
    let (mut primary, _replica) = primary_and_replica().await;
    let sentinel = Sentinel::watch(&primary, 2000).await;
    let store = open(&sentinel.url().replace("://", &format!("://{},", Port::reserve().address()))).await;
    for revision in 0..100 {
        assert_eq!(store.commit(&commit(revision, &revision.to_string())).await, Ok(true));
    }
    primary.kill();
    assert_eq!(eventually("the failover", async || store.revision(&place()).await.ok()).await, 100);
    assert_eq!(store.commit(&commit(100, "after")).await, Ok(true));
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_builds_on_an_unconfirmed_write_that_a_failover_loses() {
    let (mut primary, mut replica) = primary_and_replica().await;
    let sentinel = Sentinel::watch(&primary, 600_000).await;
    let world = Replicas::on(open(&sentinel.url()).await).await;
    let elements = r#"<startEvent id="start"/><userTask id="a"/><userTask id="b"/>
        <sequenceFlow sourceRef="start" targetRef="a"/><sequenceFlow sourceRef="start" targetRef="b"/>"#;
    let tree = world.start(&world.deploy("fork", elements).await).await;
    let [(a, _), (b, _)] = world.open_tasks(tree).await[..] else { panic!("two tasks are open") };
    let bystander = async || Runtime::open(open(&sentinel.url()).await, Surroundings::default()).await.unwrap();
    let (reader, writer) = (bystander().await, bystander().await);

    replica.process().signal("STOP");
    primary.cli(&["CLIENT", "KILL", "TYPE", "replica"]).await;
    let unconfirmed = world.both[0].execute(tree, complete(a), None).await;
    assert!(matches!(unconfirmed, Err(Error::Store(StoreError::Unconfirmed(_)))));
    for runtime in [&reader, &writer] {
        assert_eq!(tasks(&runtime.read(tree).await.unwrap()), [(b, "b".into())]);
    }
    primary.kill();
    replica.process().signal("CONT");
    sentinel.promote(&replica).await;

    // The tree gets the same revision again, with other contents.
    eventually("the new primary", async || world.both[0].execute(tree, complete(b), None).await.ok()).await;
    assert_eq!(tasks(&reader.read(tree).await.unwrap()), [(a, "a".into())]);
    assert!(matches!(writer.execute(tree, complete(b), None).await, Err(Error::Engine(_))), "completed twice");
}
