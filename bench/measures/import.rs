//! The import: a whole live one beside bare suspension, and its path from SQL to Redis alone.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Instant;

use flowshift_engine::time::TimeZone;
use flowshift_harness::{Client, Redis, flowshift, models, unique};
use flowshift_import::source::rows::ExecutionHead;
use flowshift_import::source::{Root, Source, Table, TreeRows};
use flowshift_import::{convert, differences, ids};
use flowshift_runtime::handover::{Handover, Rewrite};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Owner, Runtime, Surroundings};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;

use super::queries::copy_rows;
use crate::engines::{Bench, Native, Peer};
use crate::load::{Extent, drive};
use crate::table::{self, Better};
use crate::usage;

/// Instances of the live import, and of each rehearsal before it.
const LIVE: usize = 3000;
/// Instances that Flowable makes itself for the bulk run. The others are copies of their rows.
const SEEDS: usize = 1000;
const BATCH: usize = 256;
const BATCHES_AT_ONCE: usize = 3;

const TABLES: [(&str, &[&str]); 9] = [
    ("act_ru_execution", &["id_", "proc_inst_id_", "parent_id_", "root_proc_inst_id_"]),
    ("act_ru_actinst", &["id_", "proc_inst_id_", "execution_id_", "task_id_"]),
    ("act_ru_task", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_ru_variable", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_ru_identitylink", &["id_", "proc_inst_id_", "task_id_"]),
    ("act_hi_procinst", &["id_", "proc_inst_id_"]),
    ("act_hi_taskinst", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_hi_varinst", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_hi_identitylink", &["id_", "proc_inst_id_", "task_id_"]),
];

pub async fn compare(bench: &Bench) {
    live(bench).await;
    bulk(bench).await;
}

async fn live(bench: &Bench) {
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

/// Leaves out the fence and the check against REST, which go at Flowable's pace.
async fn bulk(bench: &Bench) {
    let count = bench.options.imported.next_multiple_of(SEEDS);
    let mut peer = Peer::start().await;
    let (key, seeds) = start(bench, &peer.target.client, SEEDS).await;
    suspend(bench, &peer.target.client, &seeds).await;
    peer.flowable.stop();
    eprintln!("Copying Flowable's rows up to {count} instances");
    peer.sql(&copy_rows(&TABLES, &key, count / SEEDS - 1)).await;
    peer.sql("VACUUM ANALYZE").await;

    let mut redis = Redis::start().await;
    let store = RedisStore::open(&redis.url(), Durability::Strict, None).await.expect("cannot open the store");
    let runtime = Runtime::open(Arc::new(store), Surroundings::default()).await.expect("cannot open the store");
    let source = Source::connect(peer.flowable.sql_url(), "").await.expect("cannot read the database");

    let servers = [peer.flowable.database().process().id(), redis.process().id()];
    let cpu = || [usage::own_cpu_seconds(), usage::cpu_seconds(servers[0]), usage::cpu_seconds(servers[1])];
    let (began, before, copied, memory) = (Instant::now(), cpu(), Cell::new(0), Cell::new(0.0_f64));
    let pages = source.scan(Table::Executions, |row: &ExecutionHead| &row.id).map(|page| page.expect("cannot scan"));
    let roots = pages.flat_map(|page| stream::iter(page.into_iter().filter(|row| row.root.as_ref() == Some(&row.id))));
    let batches = roots.map(|row| Root::Instance(row.id)).chunks(BATCH).map(async |roots| {
        copy(&runtime, &source.trees(&roots).await?).await?;
        copied.set(copied.get() + roots.len());
        memory.set(memory.get().max(usage::own_resident_mib()));
        Ok::<_, flowshift_import::Error>(())
    });
    batches.buffer_unordered(BATCHES_AT_ONCE).try_collect::<()>().await.expect("the copy failed");
    assert_eq!(copied.get(), count);

    table::heading(&format!("{count} suspended instances, SQL to Redis"), "");
    table::note("instances a second", None, Some(count as f64 / began.elapsed().as_secs_f64()));
    table::note("importer's resident MiB, at most", None, Some(memory.get()));
    for ((name, after), before) in ["importer", "PostgreSQL", "Redis"].into_iter().zip(cpu()).zip(before) {
        table::note(&format!("{name}: CPU µs an instance"), None, Some((after - before) * 1e6 / count as f64));
    }
}

/// Decodes, files the ids, writes each tree with its frozen copy, and reads it back.
async fn copy(runtime: &Runtime, trees: &[TreeRows]) -> Result<(), flowshift_import::Error> {
    let places = try_join_all(trees.iter().map(|rows| ids::place(runtime, rows))).await?;
    let entries = trees.iter().zip(&places).flat_map(|(rows, place)| {
        ids::writable(rows).into_iter().chain(ids::readable(rows)).map(|id| (id, place.id()))
    });
    runtime.file_ids(entries).await?;
    let writes = trees.iter().zip(&places).map(async |(rows, place)| {
        let tree = Box::new(convert::tree(rows, place.id(), &TimeZone::UTC).expect("every instance can move"));
        assert_eq!(tree.variables.len(), 10);
        let (live, frozen) = (Rewrite::Replace(tree.clone()), Rewrite::Replace(tree));
        let written =
            runtime.hand_over(place, Handover { owner: Owner::Native, note: Vec::new(), live, frozen }).await?;
        let stored = runtime.read(place.id()).await?;
        assert!(differences(&stored, &written.expect("nothing else writes")).is_empty());
        Ok::<_, flowshift_import::Error>(())
    });
    try_join_all(writes).await.map(drop)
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
