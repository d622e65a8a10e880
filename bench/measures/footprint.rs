//! Time to the first answer, and what an instance takes in Redis.

use std::time::{Duration, Instant};

use flowshift_harness::Client;

use crate::engines::{Bench, Native, Peer};
use crate::load::{Extent, Session, drive};
use crate::options::Side;
use crate::table::{self, Better};
use crate::workload::{Kind, Workload};

pub async fn compare(bench: &Bench) {
    let peer = bench.on(Side::Peer, async {
        let mut peer = Peer::start().await;
        peer.flowable.stop();
        first_answer(&peer.target.client, Duration::from_millis(20), peer.flowable.restart()).await
    });
    let peer = peer.await;
    let ours = bench.on(Side::Flowshift, async {
        let mut native = Native::start().await;
        let bytes = bytes_an_instance(bench, &native).await;
        native.gateway.kill();
        (first_answer(&native.target.client, Duration::from_millis(1), native.gateway.restart()).await, bytes)
    });
    let (ours, bytes) = ours.await.unzip();
    table::heading("Footprint", "Flowable");
    table::row("restart to first answer, ms", Better::Lower, peer, ours);
    table::note("Redis bytes an open approval", None, bytes.map(|(open, _)| open));
    table::note("Redis bytes a finished approval", None, bytes.map(|(_, finished)| finished));
}

async fn first_answer(client: &Client, interval: Duration, start: impl Future<Output = ()>) -> f64 {
    let began = Instant::now();
    let poll = async {
        while !client.answers("repository/process-definitions").await {
            tokio::time::sleep(interval).await;
        }
        began.elapsed().as_secs_f64() * 1000.0
    };
    tokio::join!(start, poll).1
}

async fn bytes_an_instance(bench: &Bench, native: &Native) -> (f64, f64) {
    let workload = Workload::deploy(Kind::Approval, &native.target.client, &bench.options).await;
    let (count, session) = (bench.options.inbox, Session::new(&native.target.client));
    let empty = native.redis_info("used_memory").await;
    workload.measure(&native.target, Extent::Rounds(count)).await;
    let finished = native.redis_info("used_memory").await;
    drive(bench.options.clients, Extent::Rounds(count), async |_| drop(workload.start(&session).await)).await;
    ((native.redis_info("used_memory").await - finished) / count as f64, (finished - empty) / count as f64)
}
