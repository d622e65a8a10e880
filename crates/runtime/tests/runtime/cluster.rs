//! A real cluster.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use flowshift_harness::{Port, Redis, eventually};
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::store::{BackupError, Durability, FORMAT_VERSION, RedisStore, StoreError};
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
    for test in
        [crate::store::SUITE, crate::transitions::SUITE, crate::indexes::SUITE, crate::jobs::SUITE, crate::plans::SUITE]
            .concat()
    {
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
    join_all((0..400).map(|_| run_flow())).await;

    let mut shares = Vec::new();
    for node in &cluster.nodes {
        shares.push(node.cli(&["KEYS", "flow:*:history"]).await.lines().count());
    }
    assert!(shares.iter().all(|share| (5..=6).contains(share)), "16 partitions lie on three nodes as {shares:?}");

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
        for key in indexes.lines().take(3) {
            cluster.move_slot(&from.cli(&["CLUSTER", "KEYSLOT", key]).await, from, to).await;
        }
        is_done.store(true, SeqCst);
    };
    let (flows, ()) = tokio::join!(clients, reshard);
    let count = async |term| replicas.both[0].count(&Selection::of(term)).await.unwrap();
    assert_eq!(
        (count(Term::Instances).await, count(Term::HistoricInstances).await),
        (0, 400 + flows.iter().sum::<u64>())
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

#[tokio::test]
async fn a_node_that_comes_back_empty_is_noticed() {
    let cluster = Cluster::start().await;
    let store = open(&cluster.url()).await;
    assert_eq!(store.commit(&commit(0, "lost")).await, Ok(true));
    let drop_links =
        async || join_all(cluster.nodes.iter().map(|node| node.cli(&["CLIENT", "KILL", "TYPE", "normal"]))).await;
    drop_links().await;
    store.fullness().await.unwrap();
    // The first partition lies on the first node.
    cluster.nodes[0].cli(&["FLUSHALL"]).await;
    drop_links().await;
    assert!(matches!(store.revision(&place()).await, Err(StoreError::Unusable(cause)) if cause.contains("older")));
}
