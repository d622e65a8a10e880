//! Clients work through two gateways while processes are killed and paused. Afterwards, what the clients were told is
//! checked against what Redis and Flowable hold. docs/testing.md has the command for a long run.

mod checker;
mod clients;
mod nemesis;
mod older;
mod servers;

use std::cell::Cell;

use flowshift_harness::{eventually, setting};
use futures_util::future::join_all;

use clients::Clients;
use servers::Servers;

/// The share of all requests that must get a sure answer, although every client retries throughout every fault.
const FLOOR: f64 = 0.75;
/// After any fault, at least this many must.
const RECOVERY: u64 = 200;

#[tokio::test]
async fn nothing_acknowledged_is_lost_and_nothing_happens_twice() {
    let (faults, seed) = (setting("FAULTS", nemesis::ROUND), setting("FAULTS_SEED", 1));
    let operations = setting("FAULTS_OPERATIONS", 4000);
    let mut servers = Servers::start().await;
    let clients = Clients::new(&servers.gateways).await;

    let is_over = Cell::new(false);
    let client = async || {
        while !is_over.get() {
            clients.run_flow().await;
        }
    };
    let nemesis = async {
        for (number, blow) in (1..=faults).zip(nemesis::blows(seed)) {
            println!("{number}: {blow:?}, after {} operations", clients.answered.get());
            servers.suffer(blow, &clients).await;
            let goal = (operations * number / faults).max(clients.answered.get() + RECOVERY);
            let progress = async || (clients.answered.get() >= goal).then_some(());
            eventually(&format!("the clients to get on after {blow:?}"), progress).await;
        }
        is_over.set(true);
    };
    tokio::join!(join_all((0..setting("FAULTS_CLIENTS", 4)).map(|_| client())), nemesis);

    let (answered, failed) = (clients.answered.get(), clients.failed.get());
    let share = answered as f64 / (answered + failed) as f64;
    println!("seed {seed}: {faults} faults, {answered} operations, {failed} failed requests ({share:.3} answered)");
    checker::check(&mut servers, &clients).await;
    assert!(share >= FLOOR);
}
