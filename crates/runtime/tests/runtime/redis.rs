//! What only Redis can do wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flowshift_harness::Redis;
use flowshift_runtime::registry::{Change, Stage};
use flowshift_runtime::store::{Commit, Durability, RedisStore, Store, StoreError, Sweep};
use flowshift_runtime::{Runtime, Surroundings};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy};
use tokio::net::{TcpListener, TcpStream};

use crate::fixture::Replicas;
use crate::store::{commit, place};
use crate::transitions::two_tasks;

pub async fn open(url: &str) -> Arc<dyn Store> {
    Arc::new(RedisStore::open(url, Durability::Strict, None).await.unwrap())
}

async fn objection(redis: &Redis, durability: Durability, partitions: Option<u16>) -> Option<String> {
    RedisStore::open(&redis.url(), durability, partitions).await.err().map(|error| error.to_string())
}

#[tokio::test]
async fn a_server_that_can_lose_writes_is_refused_with_the_setting_to_change() {
    for (setting, advice, can_be_accepted) in [
        ("appendfsync everysec", "`appendfsync always`", true),
        ("appendonly no", "`appendonly yes`", true),
        ("no-appendfsync-on-rewrite yes", "`no-appendfsync-on-rewrite no`", true),
        ("rename-command CONFIG \"\"", "allow CONFIG GET", true),
        ("maxmemory-policy volatile-lru", "`maxmemory-policy noeviction`", false),
    ] {
        let redis = Redis::start_with(&[setting]).await;
        let refusal = objection(&redis, Durability::Strict, None).await.expect(setting);
        assert!(refusal.contains(advice), "{refusal}");
        assert_eq!(redis.cli(&["DBSIZE"]).await, "0", "a refused server was written to");
        assert_eq!(objection(&redis, Durability::Relaxed, None).await.is_none(), can_be_accepted, "{setting}");
    }
}

#[tokio::test]
async fn a_store_keeps_its_partitions_and_its_format() {
    let redis = Redis::start().await;
    assert_eq!(objection(&redis, Durability::Strict, Some(4)).await, None);
    assert_eq!(open(&redis.url()).await.partitions(), 4);
    assert!(objection(&redis, Durability::Strict, Some(8)).await.unwrap().contains("created with 4 partitions"));
    redis.cli(&["HSET", "flow:@:store", "format", "99"]).await;
    assert!(objection(&redis, Durability::Strict, None).await.unwrap().contains("format is version 99"));
}

#[tokio::test]
async fn commits_survive_a_crash_and_a_flushed_script() {
    let mut redis = Redis::start().await;
    let store = open(&redis.url()).await;
    assert_eq!(store.commit(&commit(0, "before")).await, Ok(true));
    redis.kill();
    assert!(matches!(store.revision(&place()).await, Err(StoreError::Unavailable(_))));
    assert!(matches!(store.commit(&commit(1, "while down")).await, Err(StoreError::Unavailable(_))));

    redis.restart().await;
    assert_eq!(store.commit(&commit(1, "after")).await, Ok(true));
    redis.cli(&["SCRIPT", "FLUSH"]).await;
    assert_eq!(store.commit(&commit(2, "flushed")).await, Ok(true));
    assert_eq!(store.journal(&place(), 3).await.unwrap().concat(), b"beforeafterflushed");
}

#[tokio::test]
async fn a_full_server_takes_no_part_of_a_commit() {
    let redis = Redis::start().await;
    let store = open(&redis.url()).await;
    redis.cli(&["CONFIG", "SET", "maxmemory", "1"]).await;
    assert!(
        matches!(store.commit(&commit(0, "first")).await, Err(StoreError::Unavailable(cause)) if cause.contains("OOM"))
    );
    assert_eq!(store.revision(&place()).await, Ok(0));
    assert!(store.fullness().await.unwrap() > 1.0);
}

#[tokio::test]
async fn a_commit_whose_reply_is_lost_is_stored_once() {
    let redis = Redis::start().await;
    let lose_next_reply = Arc::new(AtomicBool::new(false));
    let store = open(&lossy_relay(redis.port(), lose_next_reply.clone()).await).await;
    assert_eq!(store.commit(&commit(0, "first")).await, Ok(true));
    lose_next_reply.store(true, Ordering::SeqCst);
    assert_eq!(store.commit(&commit(1, "second")).await, Ok(true));
    assert!(!lose_next_reply.load(Ordering::SeqCst), "no reply was lost");
    assert_eq!(store.revision(&place()).await, Ok(2));
}

#[tokio::test]
async fn a_server_that_comes_back_empty_is_noticed() {
    let redis = Redis::start().await;
    let runtime = Runtime::open(open(&redis.url()).await, Surroundings::default()).await.unwrap();
    runtime.amend(|_| Ok(vec![Change::Reached(Stage::Owning)])).await.unwrap();
    redis.cli(&["FLUSHALL"]).await;
    assert!(runtime.refresh().await.unwrap_err().to_string().contains("empty or older"));
}

#[tokio::test]
async fn a_tree_that_another_process_erased_is_not_taken_for_a_loss() {
    let mut redis = Redis::start().await;
    let (ours, theirs) = (open(&redis.url()).await, open(&redis.url()).await);
    assert_eq!(ours.commit(&commit(0, "first")).await, Ok(true));
    let erasure = Commit { sweep: Sweep::Everything, entry: Vec::new(), put: Vec::new(), ..commit(1, "") };
    assert_eq!(theirs.commit(&erasure).await, Ok(true));
    redis.restart().await;
    assert_eq!(ours.revision(&place()).await, Ok(0));
}

#[tokio::test]
async fn an_audit_finds_what_either_index_lists_of_a_tree_that_is_gone() {
    let redis = Redis::start().await;
    let replicas = Replicas::on(open(&redis.url()).await).await;
    let definition = replicas.deploy("audited", &two_tasks()).await;
    let lost = replicas.start(&definition).await;
    let mut entries = 0;
    for index in ["flow:*:open", "flow:*:history"] {
        entries += redis.cli(&["ZCARD", &redis.cli(&["KEYS", index]).await]).await.parse::<usize>().unwrap();
    }
    replicas.start(&definition).await;
    for key in redis.cli(&["KEYS", &format!("*{lost}")]).await.lines() {
        redis.cli(&["DEL", key]).await;
    }
    let mut faults = Vec::new();
    replicas.both[0].audit_indexes(|fault| faults.push(fault)).await.unwrap();
    assert!(faults.len() == entries && faults.iter().all(|fault| fault.starts_with(&lost.to_string())), "{faults:?}");
}

/// The URL of a relay that hangs up in place of one reply, when told to.
pub async fn lossy_relay(port: u16, lose_next_reply: Arc<AtomicBool>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let mut server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            let lose_next_reply = lose_next_reply.clone();
            tokio::spawn(async move {
                let ((mut requests, mut to_client), (mut replies, mut to_server)) = (client.split(), server.split());
                let relay_replies = async {
                    let mut buffer = [0; 4096];
                    while let Ok(length @ 1..) = replies.read(&mut buffer).await
                        && !lose_next_reply.swap(false, Ordering::SeqCst)
                    {
                        to_client.write_all(&buffer[..length]).await.unwrap();
                    }
                };
                tokio::select! {
                    _ = copy(&mut requests, &mut to_server) => {}
                    () = relay_replies => {}
                }
            });
        }
    });
    url
}
