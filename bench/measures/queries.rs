//! Inbox and history queries over very many open tasks, beside Flowable and beside a small store.

use flowshift_harness::{Client, models, unique};
use serde_json::json;

use crate::engines::{Bench, Native};
use crate::load::{Extent, Session, drive};
use crate::options::Side;
use crate::table::{self, Better};
use crate::workload::{Page, parse};

/// Half of the tasks are assigned to one of this many users. The others are offered to one of as many groups.
const INBOXES: usize = 50;

/// A query finds one inbox, or all rows if it ends in the key of the definition.
const QUERIES: [(&str, &str); 8] = [
    ("assignee", "runtime/tasks?assignee=user0"),
    ("candidate group", "runtime/tasks?candidateGroup=group0"),
    ("assignee, newest first", "runtime/tasks?assignee=user0&sort=createTime&order=desc"),
    ("candidate group, oldest first", "runtime/tasks?candidateGroup=group0&sort=createTime"),
    ("candidate group, with variables", "runtime/tasks?candidateGroup=group0&includeProcessVariables=true"),
    ("task history of an assignee", "history/historic-task-instances?taskAssignee=user0"),
    ("tasks of a definition, newest first", "runtime/tasks?sort=createTime&order=desc&processDefinitionKey="),
    (
        "history of a definition, newest first",
        "history/historic-process-instances?sort=startTime&order=desc&processDefinitionKey=",
    ),
];

/// The rows that the queries read, each with the columns that must differ in a copy.
const TABLES: [(&str, &[&str]); 7] = [
    ("act_ru_execution", &["id_", "proc_inst_id_", "parent_id_", "root_proc_inst_id_"]),
    ("act_ru_task", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_ru_variable", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_ru_identitylink", &["id_", "proc_inst_id_", "task_id_"]),
    ("act_hi_procinst", &["id_", "proc_inst_id_"]),
    ("act_hi_taskinst", &["id_", "proc_inst_id_", "execution_id_"]),
    ("act_hi_identitylink", &["id_", "proc_inst_id_", "task_id_"]),
];

pub async fn compare(bench: &Bench) {
    let small = bench.options.inbox.next_multiple_of(2 * INBOXES);
    let large = bench.options.large.next_multiple_of(small);
    let peer = bench.on(Side::Peer, async {
        let peer = bench.flowable().await;
        let key = deploy(&peer.target.client).await;
        open_tasks(bench, &peer.target.client, &key, small).await;
        eprintln!("Copying Flowable's rows up to {large} tasks");
        peer.sql(&copy_rows(&TABLES, &key, large / small - 1)).await;
        peer.sql("VACUUM ANALYZE").await;
        time_queries(bench, &peer.target.client, &key, large).await
    });
    let peer = peer.await;
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::start().await;
        let (client, key) = (&native.target.client, deploy(&native.target.client).await);
        open_tasks(bench, client, &key, small).await;
        let at_small = time_queries(bench, client, &key, small).await;
        eprintln!("Starting native instances up to {large} tasks");
        open_tasks(bench, client, &key, large - small).await;
        (at_small, time_queries(bench, client, &key, large).await)
    });
    let (at_small, ours) = ours.await.unzip();

    for (name, other) in [("Flowable".to_owned(), peer), (format!("at {small}"), at_small)] {
        table::heading(&format!("Queries at {large} open tasks, median ms"), &name);
        for (index, (query, _)) in QUERIES.iter().enumerate() {
            table::row(query, Better::Lower, other.as_ref().map(|it| it[index]), ours.as_ref().map(|it| it[index]));
        }
    }
}

async fn deploy(client: &Client) -> String {
    let key = unique("inbox");
    let task = r#"<userTask id="review" flowable:assignee="${user}" flowable:candidateGroups="${group}"/>"#;
    let elements = format!(r#"<startEvent id="start"/>{task}{}"#, models::chain(&["start", "review"]));
    client.deploy("inbox.bpmn20.xml", models::process(&key, &elements)).await.expect(201);
    key
}

async fn open_tasks(bench: &Bench, client: &Client, key: &str, count: usize) {
    let start = async |round: usize| {
        let inbox = round / 2 % INBOXES;
        let user = if round.is_multiple_of(2) { format!("user{inbox}") } else { String::new() };
        let group = if user.is_empty() { format!("group{inbox}") } else { String::new() };
        let variables = json!([{"name": "user", "value": user}, {"name": "group", "value": group}]);
        let body = json!({"processDefinitionKey": key, "variables": variables});
        client.post("runtime/process-instances", body).await.expect(201);
    };
    drive(bench.options.clients, Extent::Rounds(count), start).await;
}

/// Starting a million instances would take Flowable most of an hour.
pub(super) fn copy_rows(tables: &[(&str, &[&str])], key: &str, copies: usize) -> String {
    let instances = format!("SELECT id_ FROM act_hi_procinst WHERE proc_def_id_ LIKE '{key}:%'");
    let tasks = format!("SELECT id_ FROM act_ru_task WHERE proc_def_id_ LIKE '{key}:%'");
    let copy = |&(table, ids): &(&str, &[&str])| {
        let of_task = if ids.contains(&"task_id_") { format!("OR task_id_ IN ({tasks})") } else { String::new() };
        let renamed: Vec<_> = ids.iter().map(|id| format!("{id} = {id} || '.' || copy")).collect();
        format!(
            "CREATE TEMP TABLE new_{table} AS SELECT {table}.*, copy FROM {table}, generate_series(1, {copies}) copy
                 WHERE proc_inst_id_ IN ({instances}) {of_task};
             UPDATE new_{table} SET {};
             ALTER TABLE new_{table} DROP copy;",
            renamed.join(", ")
        )
    };
    let insert = |(table, _): &(&str, _)| format!("INSERT INTO {table} SELECT * FROM new_{table};");
    // The replica role skips the checks of foreign keys, which the copies satisfy as their originals do.
    let settings = "SET enable_seqscan = on; SET work_mem = '64MB'; SET session_replication_role = replica;";
    format!(
        "{settings}{}{}",
        tables.iter().map(copy).collect::<String>(),
        tables.iter().map(insert).collect::<String>()
    )
}

/// One client, so that the figure is a query's own time.
async fn time_queries(bench: &Bench, client: &Client, key: &str, tasks: usize) -> Vec<f64> {
    let mut medians = Vec::new();
    for (name, path) in QUERIES {
        let (path, total) = match path.ends_with('=') {
            true => (format!("{path}{key}"), tasks),
            false => (path.to_owned(), tasks / (2 * INBOXES)),
        };
        let run = async |time| {
            let session = Session::new(client);
            let query = async |_| {
                let reply = session.get(&path).await;
                let page = parse::<Page>(&reply);
                assert_eq!((page.total, page.data.len()), (total, total.min(10)), "{name}");
            };
            drive(1, Extent::Time(time), query).await;
            session.milliseconds(0.5)
        };
        run(bench.options.seconds / 6).await;
        medians.push(run(bench.options.seconds / 6).await);
    }
    medians
}
