//! Real clusters, replicas and sentinels.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use flowshift_harness::{Port, Process, Redis, Scratch, eventually, program};
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::store::{BackupError, Durability, FORMAT_VERSION, RedisStore, Store, StoreError};
use futures_util::future::join_all;

use crate::fixture::{Replicas, complete};
use crate::redis::open;
use crate::store::{commit, place};
use crate::transitions::two_tasks;

struct Cluster {
    nodes: Vec<Redis>,
    _buses: [Port; 3],
}

impl Cluster {
    async fn start() -> Self {
        let buses = [(); 3].map(|()| Port::reserve());
        let start =
            async |bus: &Port| Redis::start_with(&["cluster-enabled yes", &format!("cluster-port {bus}")]).await;
        let nodes = join_all(buses.iter().map(start)).await;
        for (node, [first, last]) in nodes.iter().zip([["0", "5460"], ["5461", "10922"], ["10923", "16383"]]) {
            node.cli(&["CLUSTER", "ADDSLOTSRANGE", first, last]).await;
            node.cli(&["CLUSTER", "MEET", "127.0.0.1", &nodes[0].port().to_string(), &buses[0].to_string()]).await;
        }
        for node in &nodes {
            let is_up = async || node.cli(&["CLUSTER", "INFO"]).await.contains("cluster_state:ok").then_some(());
            eventually("the cluster to form", is_up).await;
        }
        Self { nodes, _buses: buses }
    }

    fn url(&self) -> String {
        format!("{},127.0.0.1:{}", self.nodes[0].url(), self.nodes[1].port())
    }

    /// Moves a slot a few keys at a time, as `redis-cli --cluster reshard` does.
    async fn move_slot(&self, slot: &str, from: &Redis, to: &Redis) {
        let (from_id, to_id) = (from.cli(&["CLUSTER", "MYID"]).await, to.cli(&["CLUSTER", "MYID"]).await);
        to.cli(&["CLUSTER", "SETSLOT", slot, "IMPORTING", &from_id]).await;
        from.cli(&["CLUSTER", "SETSLOT", slot, "MIGRATING", &to_id]).await;
        while let keys = from.cli(&["CLUSTER", "GETKEYSINSLOT", slot, "5"]).await
            && !keys.is_empty()
        {
            let port = to.port().to_string();
            let command = ["MIGRATE", "127.0.0.1", &port, "", "0", "5000", "KEYS"].into_iter().chain(keys.lines());
            from.cli(&command.collect::<Vec<_>>()).await;
        }
        for node in [to, from] {
            node.cli(&["CLUSTER", "SETSLOT", slot, "NODE", &to_id]).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_passes_the_whole_suite() {
    let cluster = Cluster::start().await;
    for test in [crate::store::SUITE, crate::transitions::SUITE, crate::indexes::SUITE, crate::jobs::SUITE].concat() {
        join_all(cluster.nodes.iter().map(|node| node.cli(&["FLUSHALL"]))).await;
        test(open(&cluster.url()).await).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_flow_fails_while_its_slot_moves() {
    let cluster = Cluster::start().await;
    let replicas = Replicas::on(open(&cluster.url()).await).await;
    let definition = replicas.deploy("moving", &two_tasks()).await;
    let run_flow = async || {
        let tree = replicas.start(&definition).await;
        for runtime in &replicas.both {
            runtime.execute(tree, complete(replicas.open_tasks(tree).await[0].0), None).await.unwrap();
        }
    };
    join_all((0..200).map(|_| run_flow())).await;

    let is_done = AtomicBool::new(false);
    let clients = join_all((0..8).map(async |_| {
        let mut flows = 0;
        while !is_done.load(SeqCst) {
            run_flow().await;
            flows += 1;
        }
        flows
    }));
    let reshard = async {
        let [from, to, _] = &cluster.nodes[..] else { unreachable!("the cluster has three nodes") };
        let indexes = from.cli(&["KEYS", "flow:*:history"]).await;
        assert!((5..=6).contains(&indexes.lines().count()), "a third of the partitions are not on a node: {indexes}");
        for key in indexes.lines().take(3) {
            cluster.move_slot(&from.cli(&["CLUSTER", "KEYSLOT", key]).await, from, to).await;
        }
        is_done.store(true, SeqCst);
    };
    let (flows, ()) = tokio::join!(clients, reshard);
    let count = async |term| replicas.both[0].count(&Selection::of(term)).await.unwrap();
    assert_eq!(
        (count(Term::Instances).await, count(Term::HistoricInstances).await),
        (0, 200 + flows.iter().sum::<u64>())
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_of_one_node_restores_into_a_cluster() {
    let (redis, cluster) = tokio::join!(Redis::start(), Cluster::start());
    let before = Replicas::on(open(&redis.url()).await).await;
    let definition = before.deploy("moved", &two_tasks()).await;
    let trees = join_all((0..3000).map(|_| before.start(&definition))).await;
    let source = RedisStore::existing(&redis.url(), Durability::Strict).await.unwrap();
    let mut file = Vec::new();
    let keep = |piece: &_| postcard::to_stdvec(piece).map(|bytes| file.push(bytes)).map_err(std::io::Error::other);
    source.back_up(keep).await.unwrap();

    let pieces = || file.iter().map(|bytes| Ok(postcard::from_bytes(bytes).unwrap()));
    let url = cluster.url();
    let cut_off = pieces().take(file.len() / 2).chain([Err(std::io::ErrorKind::UnexpectedEof.into())]);
    assert!(RedisStore::restore(&url, Durability::Strict, (FORMAT_VERSION, 16), cut_off).await.is_err());
    assert!(RedisStore::open(&url, Durability::Strict, None).await.is_err(), "half a store was opened");
    RedisStore::restore(&url, Durability::Strict, (FORMAT_VERSION, 16), pieces()).await.unwrap();
    assert!(matches!(
        RedisStore::restore(&url, Durability::Strict, (FORMAT_VERSION, 16), pieces()).await,
        Err(BackupError::NotEmpty)
    ));

    let after = Replicas::on(open(&url).await).await;
    assert_eq!(after.both[0].count(&Selection::of(Term::Tasks)).await, Ok(3000));
    after.both[0].execute(trees[0], complete(after.open_tasks(trees[0]).await[0].0), None).await.unwrap();
    assert_eq!(after.open_elements(trees[0]).await, ["b"]);
}

async fn primary_and_replica() -> (Redis, Redis) {
    let primary = Redis::start_with(&["repl-diskless-sync-delay 0"]).await;
    let replica = Redis::start_with(&[&format!("replicaof 127.0.0.1 {}", primary.port())]).await;
    let is_online = async || primary.cli(&["INFO", "replication"]).await.contains("state=online").then_some(());
    eventually("the replica to catch up", is_online).await;
    (primary, replica)
}

#[tokio::test]
async fn a_write_is_not_acknowledged_without_its_replica() {
    let (primary, mut replica) = primary_and_replica().await;
    let store = open(&primary.url()).await;
    assert_eq!(store.commit(&commit(0, "copied")).await, Ok(true));
    replica.kill();
    assert!(matches!(store.commit(&commit(1, "alone")).await, Err(StoreError::Unconfirmed(_))));
    store.fullness().await.unwrap();
    assert!(matches!(store.commit(&commit(2, "refused")).await, Err(StoreError::Unavailable(_))));
    assert_eq!(store.revision(&place()).await, Ok(2));
}

#[tokio::test]
async fn acknowledged_writes_survive_a_failover() {
    let (mut primary, _replica) = primary_and_replica().await;
    let (port, scratch) = (Port::reserve(), Scratch::new("sentinel"));
    let watch =
        format!("sentinel monitor main 127.0.0.1 {} 1\nsentinel down-after-milliseconds main 2000", primary.port());
    let config = scratch.write("sentinel.conf", format!("bind 127.0.0.1\nport {port}\n{watch}\n"));
    let log = scratch.join("log");
    let _sentinel = Process::spawn(Command::new(program("redis-server")).arg(config).arg("--sentinel"), &log, "KILL");
    eventually("the sentinel to see the replica", async || std::fs::read_to_string(&log).ok()?.find("+slave")).await;

    let store: Arc<dyn Store> =
        open(&format!("redis+sentinel://{},127.0.0.1:{port}/main", Port::reserve().address())).await;
    for revision in 0..100 {
        assert_eq!(store.commit(&commit(revision, &revision.to_string())).await, Ok(true));
    }
    primary.kill();
    assert_eq!(eventually("the failover", async || store.revision(&place()).await.ok()).await, 100);
    assert_eq!(store.commit(&commit(100, "after")).await, Ok(true));
}
