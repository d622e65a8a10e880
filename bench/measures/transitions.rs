//! Transitions a second, beside the most that Redis could commit: a bare script that writes as many bytes.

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

/// A start, three claims and three completions.
const WRITES_A_FLOW: usize = 7;

pub async fn compare(bench: &Bench) {
    let (options, native) = (&bench.options, Native::start().await);
    let workload = Workload::deploy(Kind::Approval, &native.target.client, options).await;
    let before = native.redis_info("total_net_input_bytes").await;
    let mut ours = workload.measure(&native.target, Extent::Time(options.seconds)).await;
    ours.rounds *= WRITES_A_FLOW as f64;
    let size = (native.redis_info("total_net_input_bytes").await - before) / ours.rounds;

    let client = redis::Client::open(native.redis.url()).expect("a valid URL");
    let patient = redis::AsyncConnectionConfig::new().set_response_timeout(None);
    let connection = client.get_multiplexed_async_connection_with_config(&patient).await.expect("cannot reach Redis");
    let (script, half) = (redis::Script::new(BARE_COMMIT), vec![b'x'; size as usize / 2]);
    let bare = Sample::take(&native.target, async |_| {
        let commit = async |round: usize| {
            let instance = round / WRITES_A_FLOW;
            let mut call = script.key(format!("bare:state:{instance}"));
            call.key(format!("bare:history:{instance}")).key("bare:index").arg(&half).arg(&half).arg(instance);
            call.invoke_async::<u64>(&mut connection.clone()).await.expect("the bare commit failed");
        };
        drive(options.clients, Extent::Time(options.seconds), commit).await
    })
    .await;

    let row = |name, better, read: fn(&Sample) -> f64| table::row(name, better, Some(read(&bare)), Some(read(&ours)));
    table::heading("Transitions of the approval", "bare script");
    row("commits a second", Better::Higher, Sample::per_second);
    row("Redis CPU a commit, ms", Better::Lower, |it| it.milliseconds_a_round(it.backend_cpu));
    table::note("bytes sent to Redis a commit", None, Some(size));
}
