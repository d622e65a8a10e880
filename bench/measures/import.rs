//! The import: a whole live one beside bare suspension, and its path from SQL to Redis alone.

mod copy;

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Instant;

use flowshift_harness::{Client, Redis, flowshift, models, unique};
use flowshift_import::source::Source;
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use serde_json::json;

use crate::engines::{Bench, Native, Peer, TUNED_REDIS};
use crate::load::{Extent, drive};
use crate::table::{self, Better};
use crate::usage;

/// Instances of the live import, and of each rehearsal before it.
const LIVE: usize = 3000;
/// Instances that Flowable makes itself for the bulk run. The others are copies of their rows.
const SEEDS: usize = 1000;

pub async fn live(bench: &Bench) {
    let peer = bench.flowable().await;
    let (client, native) = (&peer.target.client, Native::before(peer).await);
    let mut figures = (0.0, 0.0, 0.0);
    // The first round warms up Flowable's suspension and queries.
    for _ in 0..2 {
        let (_, suspended) = start(bench, client, LIVE).await;
        let (key, _) = start(bench, client, LIVE).await;
        peer.analyze().await;
        let suspensions = suspend(bench, client, &suspended).await;

        let addresses =
            ["--from", peer.flowable.sql_url(), "--upstream", peer.flowable.url(), "--redis", &native.redis.url()];
        let import =
            flowshift(["import", "--timezone", "UTC", "--force", "--json", "--definition", &key]).args(addresses);
        let began = Instant::now();
        let report = import.with_upstream_login().run().await.expect(0).json();
        assert_eq!(report["moved"], LIVE);
        let pause = report["longestPauseMillis"].as_f64().expect("the report has the longest pause");
        figures = (suspensions, LIVE as f64 / began.elapsed().as_secs_f64(), pause);
    }
    table::heading(&format!("Live import of {LIVE}"), "suspending");
    table::row("instances a second", Better::Higher, Some(figures.0), Some(figures.1));
    table::note("longest pause, ms", None, Some(figures.2));
}

pub async fn bulk(bench: &Bench) {
    let count = bench.options.imported.next_multiple_of(SEEDS);
    let mut peer = Peer::start().await;
    let (_, seeds) = start(bench, &peer.target.client, SEEDS).await;
    suspend(bench, &peer.target.client, &seeds).await;
    peer.flowable.stop();
    eprintln!("Copying Flowable's rows up to {count} instances");
    peer.sql(&include_str!("import/multiply.sql").replace(":copies", &(count / SEEDS).to_string())).await;
    peer.sql("VACUUM ANALYZE").await;

    let mut redis = Redis::start_with(TUNED_REDIS).await;
    let store = RedisStore::open(&redis.url(), Durability::Strict, None).await.expect("cannot open the store");
    let runtime = Runtime::open(Arc::new(store), Surroundings::default()).await.expect("cannot open the store");
    let source = Source::connect(peer.flowable.sql_url(), "").await.expect("cannot read the database");

    let servers = [peer.flowable.database().process().id(), redis.process().id()];
    let cpu = || [usage::own_cpu_seconds(), usage::cpu_seconds(servers[0]), usage::cpu_seconds(servers[1])];
    let (began, before, copied, memory) = (Instant::now(), cpu(), Cell::new(0), Cell::new(0.0_f64));
    let note = |batch| {
        copied.set(copied.get() + batch);
        memory.set(memory.get().max(usage::own_resident_mib()));
    };
    copy::copy_all(&runtime, &source, note).await.expect("the copy failed");
    assert_eq!(copied.get(), count);

    table::heading(&format!("{count} suspended instances, SQL to Redis"), "");
    table::note("instances a second", None, Some(count as f64 / began.elapsed().as_secs_f64()));
    table::note("importer's resident MiB, at most", None, Some(memory.get()));
    for ((name, after), before) in ["importer", "PostgreSQL", "Redis"].into_iter().zip(cpu()).zip(before) {
        table::note(&format!("{name}: CPU µs an instance"), None, Some((after - before) * 1e6 / count as f64));
    }
}

/// Instances of a new definition, at a task, with ten variables of which three are decimals.
async fn start(bench: &Bench, client: &Client, count: usize) -> (String, Vec<String>) {
    let key = unique("claim");
    let task = r#"<startEvent id="start"/><userTask id="review" flowable:candidateGroups="accounting"/>"#;
    client
        .deploy("claim.bpmn20.xml", models::process(&key, &(task.to_owned() + &models::chain(&["start", "review"]))))
        .await
        .expect(201);
    let ids = RefCell::new(Vec::new());
    let start = async |round: usize| {
        let decimal = |name| json!({"name": name, "type": "bigDecimal", "value": format!("{round}.10")});
        let plain =
            [json!("ann"), json!("Travel to the fair"), json!("EUR"), json!(round), json!(7), json!(true), json!(0.5)];
        let plain = plain.iter().enumerate().map(|(n, value)| json!({"name": format!("field{n}"), "value": value}));
        let variables: Vec<_> = plain.chain(["net", "tax", "gross"].map(decimal)).collect();
        let started = client
            .post("runtime/process-instances", json!({"processDefinitionKey": key, "variables": variables}))
            .await;
        ids.borrow_mut().push(started.expect(201).id());
    };
    drive(bench.options.clients, Extent::Rounds(count), start).await;
    (key, ids.into_inner())
}

/// Gives the instances suspended in a second.
async fn suspend(bench: &Bench, client: &Client, ids: &[String]) -> f64 {
    let began = Instant::now();
    let suspend = async |round: usize| {
        client.put(&format!("runtime/process-instances/{}", ids[round]), r#"{"action":"suspend"}"#).await.expect(200);
    };
    drive(bench.options.clients, Extent::Rounds(ids.len()), suspend).await;
    ids.len() as f64 / began.elapsed().as_secs_f64()
}
