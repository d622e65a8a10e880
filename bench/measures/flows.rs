//! Whole flows through the REST API, on Flowable and natively.

use crate::engines::{Bench, Native};
use crate::load::{Extent, Sample};
use crate::options::Side;
use crate::table::{self, Better};
use crate::workload::{Kind, Workload};

pub async fn compare(bench: &Bench, title: &str, kind: Kind) {
    let peer = bench.on(Side::Peer, on_flowable(bench, kind)).await;
    let rate = peer.as_ref().map(Sample::per_second).filter(|_| kind == Kind::Approval);
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::start().await;
        let workload = Workload::deploy(kind, &native.target.client, &bench.options).await;
        let flat_out = warm_and_measure(bench, &workload, &native).await;
        match rate {
            Some(rate) => {
                (flat_out, Some(workload.measure(&native.target, Extent::Paced(bench.options.seconds, rate)).await))
            }
            None => (flat_out, None),
        }
    });
    let (ours, paced) = ours.await.unzip();
    print(title, peer.as_ref(), ours.as_ref());
    if let (Some(peer), Some(paced)) = (peer, paced.flatten()) {
        table::row("p99 at Flowable's load, ms", Better::Lower, Some(peer.p99_ms), Some(paced.p99_ms));
    }
}

/// The approval through a gateway in front of Flowable: all of it native, or all of it on Flowable and shadowed.
pub async fn through_gateway(bench: &Bench, title: &str, native_percent: u8) {
    let peer = bench.on(Side::Peer, on_flowable(bench, Kind::Approval)).await;
    let ours = bench.on(Side::Flowshift, async {
        let native = Native::before(bench.flowable().await).await;
        let workload = Workload::deploy(Kind::Approval, &native.target.client, &bench.options).await;
        native.gateway.route(&workload.key, native_percent).await;
        warm_and_measure(bench, &workload, &native).await
    });
    print(title, peer.as_ref(), ours.await.as_ref());
}

pub async fn on_flowable(bench: &Bench, kind: Kind) -> Sample {
    let peer = bench.flowable().await;
    let workload = Workload::deploy(kind, &peer.target.client, &bench.options).await;
    // Plans made for empty tables can be slow enough to stall the rehearsal.
    peer.analyze().await;
    workload.measure(&peer.target, Extent::Time(bench.options.rehearsal())).await;
    peer.analyze().await;
    workload.measure(&peer.target, Extent::Time(bench.options.seconds)).await
}

async fn warm_and_measure(bench: &Bench, workload: &Workload, native: &Native) -> Sample {
    workload.measure(&native.target, Extent::Time(bench.options.rehearsal())).await;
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
