//! Whole flows through the REST API, on Flowable and natively.

use flowshift_harness::Redis;

use crate::engines::{Bench, Native};
use crate::load::{Extent, Sample};
use crate::options::{Options, Side};
use crate::table::{self, Better};
use crate::workload::{Kind, Workload};

/// Enough to keep Flowable busy. More only queue for its database connections, and lengthen its latency.
const FEW_CLIENTS: usize = 8;

pub async fn compare(bench: &Bench, title: &str, kind: Kind) {
    let (options, peers_kind) = (&bench.options, if kind == Kind::FlowApi { Kind::Approval } else { kind });
    let peer = bench.on(Side::Peer, on_flowable(bench, options, peers_kind)).await;
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::start().await;
        warm_and_measure(bench, &Workload::deploy(kind, &native.target.client, options).await, &native).await
    });
    print(title, peer.as_ref(), ours.await.as_ref());
    if kind == Kind::Approval {
        let untuned = bench.on(Side::Flowshift, async {
            let native = Native::on(Redis::start().await).await;
            warm_and_measure(bench, &Workload::deploy(kind, &native.target.client, options).await, &native).await
        });
        let [peer, untuned] = [peer, untuned.await].map(|sample| sample.as_ref().map(Sample::per_cpu_second));
        table::row("flows per CPU second, Redis not tuned", Better::Higher, peer, untuned);
    }
}

/// The approval with few clients: flat out, and then natively at the rate that Flowable reached.
pub async fn latency(bench: &Bench) {
    let options = &bench.options.with_clients(FEW_CLIENTS);
    let peer = bench.on(Side::Peer, on_flowable(bench, options, Kind::Approval)).await;
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::start().await;
        let workload = Workload::deploy(Kind::Approval, &native.target.client, options).await;
        let flat_out = warm_and_measure(bench, &workload, &native).await;
        let Some(peer) = &peer else { return (flat_out, None) };
        (flat_out, Some(workload.measure(&native.target, Extent::Paced(options.seconds, peer.per_second())).await))
    });
    let (ours, paced) = ours.await.unzip();
    print(&format!("Approval, {FEW_CLIENTS} clients"), peer.as_ref(), ours.as_ref());
    let [peer, paced] = [peer, paced.flatten()].map(|sample| sample.map(|it| it.p99_ms));
    table::row("p99 at Flowable's load, ms", Better::Lower, peer, paced);
}

/// The approval through a gateway in front of Flowable: all of it native, or all of it on Flowable and shadowed.
pub async fn through_gateway(bench: &Bench, title: &str, native_percent: u8) {
    let peer = bench.on(Side::Peer, on_flowable(bench, &bench.options, Kind::Approval)).await;
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::before(bench.flowable().await).await;
        let workload = Workload::deploy(Kind::Approval, &native.target.client, &bench.options).await;
        native.gateway.route(&workload.key, native_percent).await;
        warm_and_measure(bench, &workload, &native).await
    });
    print(title, peer.as_ref(), ours.await.as_ref());
}

pub async fn on_flowable(bench: &Bench, options: &Options, kind: Kind) -> Sample {
    let peer = bench.flowable().await;
    let workload = Workload::deploy(kind, &peer.target.client, options).await;
    // Plans made for empty tables can be slow enough to stall the rehearsal.
    peer.analyze().await;
    workload.measure(&peer.target, Extent::Time(bench.options.rehearsal())).await;
    peer.analyze().await;
    workload.measure(&peer.target, Extent::Time(bench.options.seconds)).await
}

/// Nothing here has to be compiled, so the rehearsal only fills the store.
async fn warm_and_measure(bench: &Bench, workload: &Workload, native: &Native) -> Sample {
    workload.measure(&native.target, Extent::Time(bench.options.seconds)).await;
    workload.measure(&native.target, Extent::Time(bench.options.seconds)).await
}

fn print(title: &str, peer: Option<&Sample>, ours: Option<&Sample>) {
    let row = |name, better, read: fn(&Sample) -> f64| table::row(name, better, peer.map(read), ours.map(read));
    let note = |name, read: fn(&Sample) -> f64| table::note(name, peer.map(read), ours.map(read));
    table::heading(title, "Flowable");
    row("flows per CPU second of the servers", Better::Higher, Sample::per_cpu_second);
    row("flows a second", Better::Higher, Sample::per_second);
    row("CPU a flow, JVM or gateway, ms", Better::Lower, |it| it.milliseconds_a_round(it.server_cpu));
    row("CPU a flow, servers behind it, ms", Better::Lower, |it| it.milliseconds_a_round(it.backend_cpu));
    row("p50 of a request, ms", Better::Lower, |it| it.p50_ms);
    row("p99 of a request, ms", Better::Lower, |it| it.p99_ms);
    row("resident, JVM or gateway, MiB", Better::Lower, |it| it.server_mib);
    note("resident, servers behind it, MiB", |it| it.backend_mib);
    note("CPU a flow, load generator, ms", |it| it.milliseconds_a_round(it.generator_cpu));
    note("flows completed and confirmed", |it| it.rounds);
}
