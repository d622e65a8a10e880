//! Clients work through two gateways while processes are killed and paused. Afterwards, what the clients were told is
//! checked against what the store holds.
//!
//! `FAULTS=200 FAULTS_SEED=7 scripts/test --test faults -- --nocapture` is a long run.

mod checker;
mod clients;
mod nemesis;

use std::cell::Cell;

use flowshift_harness::{Gateway, Redis};
use futures_util::future::join_all;

use clients::Clients;
use nemesis::Servers;

const CLIENTS: usize = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|error| panic!("{name}: {error}")))
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_and_nothing_happens_twice() {
    let (faults, seed) = (setting("FAULTS", 14), setting("FAULTS_SEED", 1));
    let redis = Redis::start().await;
    let gateways = [Gateway::standalone(&redis).await, Gateway::standalone(&redis).await];
    let clients = Clients::new([gateways[0].client(), gateways[1].client()]).await;
    let mut servers = Servers { gateways, redis };

    let is_over = Cell::new(false);
    let client = async || {
        while !is_over.get() {
            clients.run_flow().await;
        }
    };
    let nemesis = async {
        servers.suffer(faults, seed, &clients).await;
        is_over.set(true);
    };
    tokio::join!(join_all((0..CLIENTS).map(|_| client())), nemesis);

    let instances = checker::check(&servers.gateways[0].client(), &clients).await;
    let (requests, unknown) = (clients.requests.get(), clients.unknown_outcomes.get());
    println!(
        "seed {seed}: {faults} faults, {requests} requests ({unknown} with no sure answer), {instances} instances"
    );
}
