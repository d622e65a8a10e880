//! Transitions a second, beside the most that Redis could commit: a bare script that writes as many bytes.

use std::sync::Arc;

use flowshift_engine::command::{Completion, Start, TaskCommand};
use flowshift_engine::value::Value;
use flowshift_engine::{Command, Name};
use flowshift_runtime::store::{Durability, RedisStore};
use flowshift_runtime::{Runtime, Surroundings};
use futures_util::future::try_join_all;

use crate::engines::{Bench, Native};
use crate::load::{Extent, Sample, drive};
use crate::table::{self, Better};
use crate::workload::{Kind, Workload};

/// A revision check, a state write, a history entry and an index update.
const BARE_COMMIT: &str = "
    local revision = tonumber(redis.call('HGET', KEYS[1], 'revision') or 0)
    redis.call('HSET', KEYS[1], 'revision', revision + 1, 'state', ARGV[1])
    redis.call('RPUSH', KEYS[2], ARGV[2])
    redis.call('ZREM', KEYS[3], ARGV[3] .. revision)
    redis.call('ZADD', KEYS[3], revision, ARGV[3] .. (revision + 1))
    return revision + 1";
/// As many as the store uses.
const BARE_CONNECTIONS: usize = 4;

/// A start, three claims and three completions.
const WRITES_A_FLOW: usize = 7;
/// The default of `serve`.
const STREAM_LENGTH: u32 = 1000;

pub async fn compare(bench: &Bench) {
    let native = Native::start().await;
    let workload = Workload::deploy(Kind::Approval, &native.target.client, &bench.options).await;
    let before = native.redis_info("total_net_input_bytes").await;
    let ours = through_runtime(bench, &native, &workload.key).await;
    let size = (native.redis_info("total_net_input_bytes").await - before) / ours.rounds;
    drop(native);
    let bare = bare_commits(bench, size as usize).await;

    let row = |name, better, read: fn(&Sample) -> f64| table::row(name, better, Some(read(&bare)), Some(read(&ours)));
    table::heading("Transitions of the approval", "bare script");
    row("commits a second", Better::Higher, Sample::per_second);
    row("Redis CPU a commit, ms", Better::Lower, |it| it.milliseconds_a_round(it.backend_cpu));
    table::note("bytes sent to Redis a commit", None, Some(size));
}

/// Like the bare script, the runtime is called from this process, with no HTTP in between.
async fn through_runtime(bench: &Bench, native: &Native, key: &str) -> Sample {
    let store = RedisStore::open(&native.redis.url(), Durability::Strict, None).await.expect("cannot reach Redis");
    let surroundings = Surroundings { stream_length: STREAM_LENGTH, ..Surroundings::default() };
    let runtime = Runtime::open(Arc::new(store), surroundings).await.expect("cannot read the store");
    let (user, definition) =
        (Name::from("ann"), runtime.registry().latest(key, "").expect("it was deployed").id.clone());
    let texts = [("employee", "ann"), ("reason", "A week by the sea"), ("amount", "100.00")];
    let mut variables = texts.map(|(name, text)| (name.into(), Value::from(text))).to_vec();
    variables.push(("days".into(), 5.into()));
    let start = Start { definition, variables, ..Start::default() };

    let flow = async |_| {
        let mut snapshot = runtime.start(start.clone(), Some(&user)).await.expect("the start failed").snapshot;
        let (tree, mut writes) = (snapshot.id(), 1);
        while let Some(task) = snapshot.tasks.iter().map(|(serial, _)| serial).min() {
            for action in
                [TaskCommand::Claim { assignee: Some(user.clone()) }, TaskCommand::Complete(Completion::default())]
            {
                // A tree that is still held would be copied.
                drop(snapshot);
                snapshot =
                    runtime.execute(tree, Command::Task(task, action), Some(&user)).await.expect("refused").snapshot;
                writes += 1;
            }
        }
        assert!(snapshot.is_finished() && writes == WRITES_A_FLOW);
    };
    let extent = Extent::Time(bench.options.seconds);
    Sample::take(&native.target, async |_| WRITES_A_FLOW * drive(bench.options.clients, extent, flow).await).await
}

async fn bare_commits(bench: &Bench, size: usize) -> Sample {
    let native = Native::start().await;
    let client = redis::Client::open(native.redis.url()).expect("a valid URL");
    let patient = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let connections = (0..BARE_CONNECTIONS).map(|_| client.get_multiplexed_async_connection_with_config(&patient));
    let connections = try_join_all(connections).await.expect("cannot reach Redis");
    let (script, half) = (redis::Script::new(BARE_COMMIT), vec![b'x'; size / 2]);
    let commit = async |round: usize| {
        let instance = round / WRITES_A_FLOW;
        let mut call = script.key(format!("bare:state:{instance}"));
        call.key(format!("bare:history:{instance}")).key("bare:index").arg(&half).arg(&half).arg(instance);
        let mut connection = connections[instance % BARE_CONNECTIONS].clone();
        call.invoke_async::<u64>(&mut connection).await.expect("the bare commit failed");
    };
    let extent = Extent::Time(bench.options.seconds);
    Sample::take(&native.target, async |_| drive(bench.options.clients, extent, commit).await).await
}
