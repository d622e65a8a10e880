//! Gateways that serve one Flowable at the same time, so that its ups and downs are the same for each.

use flowshift_harness::{Gateway, ProbeTrap, Redis};
use futures_util::future::join_all;

use crate::engines::Bench;
use crate::load::{Extent, Sample, Target};
use crate::table::{self, Better};
use crate::workload::{Kind, Workload};

/// The approval through each gateway at once, after a rehearsal. Together they have `clients`.
pub async fn measure<const N: usize>(bench: &Bench, clients: usize, gateways: &mut [Gateway; N]) -> [Sample; N] {
    let options = bench.options.with_clients(clients.div_ceil(N));
    let direct = &bench.flowable().await.target.client;
    let mut lanes = Vec::new();
    for gateway in gateways {
        let target = Target { client: gateway.client(), server: gateway.process().id(), backends: Vec::new() };
        lanes.push((Workload::deploy(Kind::Approval, direct, &options).await, target));
    }
    let run = |time| join_all(lanes.iter().map(move |(workload, target)| workload.measure(target, Extent::Time(time))));
    run(options.seconds / 5).await;
    run(options.seconds).await.try_into().unwrap_or_else(|_| unreachable!("a sample for each gateway"))
}

/// What clients notice of a shadow that cannot work. Every status is checked, so no request has failed.
pub async fn stalled_shadow(bench: &Bench) {
    let trap = ProbeTrap::before(&bench.flowable().await.flowable).await;
    let gateway = |redis: &Redis| Gateway::builder().upstream(&trap.url()).redis(redis);
    let [sound, mut hanging, mut gone] = [Redis::start().await, Redis::start().await, Redis::start().await];
    let mut gateways = [
        gateway(&sound).args(["--no-shadow"]).start().await,
        gateway(&sound).start().await,
        gateway(&hanging).start().await,
        gateway(&gone).start().await,
    ];
    trap.set();
    hanging.process().signal("STOP");
    gone.kill();
    // One client each: with more, time in Flowable's queue would hide a delay.
    let [without, troubled @ ..] = measure(bench, gateways.len(), &mut gateways).await;
    for (title, with) in ["Probes get no answer", "Redis hangs too", "Redis is gone"].iter().zip(troubled) {
        table::heading(title, "no shadow");
        table::row("p50 of a request, ms", Better::Lower, Some(without.p50_ms), Some(with.p50_ms));
        table::row("p99 of a request, ms", Better::Lower, Some(without.p99_ms), Some(with.p99_ms));
        table::row("flows a second", Better::Higher, Some(without.per_second()), Some(with.per_second()));
    }
}
