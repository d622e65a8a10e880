//! The faults.

use std::time::Duration;

use flowshift_harness::{Gateway, Process, Redis, eventually};

use crate::clients::Clients;

#[derive(Clone, Copy, Debug)]
enum Fault {
    KillGateway,
    PauseGateway,
    KillRedis,
    PauseRedis,
    /// Loses the replies to commands that Redis has run.
    CutConnections,
    FlushScripts,
    OutOfMemory,
}

use Fault::*;

const FAULTS: [Fault; 7] =
    [KillGateway, PauseGateway, KillRedis, PauseRedis, CutConnections, FlushScripts, OutOfMemory];

pub struct Servers {
    pub gateways: [Gateway; 2],
    pub redis: Redis,
}

impl Servers {
    /// Every kind of fault comes once in seven, and clients must make progress after each.
    pub async fn suffer(&mut self, count: u64, seed: u64, clients: &Clients) {
        let (mut random, mut faults) = (fastrand::Rng::with_seed(seed), FAULTS);
        for turn in (0..FAULTS.len()).cycle().take(count as usize) {
            if turn == 0 {
                random.shuffle(&mut faults);
            }
            let (fault, length) = (faults[turn], Duration::from_millis(random.u64(..1000)));
            self.inflict(fault, random.usize(..2), length).await;
            let goal = clients.finished.get() + 10;
            let progress = async || (clients.finished.get() >= goal).then_some(());
            eventually(&format!("flows to finish after {fault:?}"), progress).await;
        }
    }

    async fn inflict(&mut self, fault: Fault, gateway: usize, length: Duration) {
        match fault {
            KillGateway => self.gateways[gateway].restart().await,
            PauseGateway => pause(self.gateways[gateway].process(), length).await,
            KillRedis => self.redis.restart().await,
            PauseRedis => pause(self.redis.process(), length).await,
            CutConnections => drop(self.redis.cli(&["CLIENT", "KILL", "TYPE", "normal"]).await),
            FlushScripts => drop(self.redis.cli(&["SCRIPT", "FLUSH"]).await),
            OutOfMemory => {
                self.redis.cli(&["CONFIG", "SET", "maxmemory", "1"]).await;
                tokio::time::sleep(length).await;
                self.redis.cli(&["CONFIG", "SET", "maxmemory", "0"]).await;
            }
        }
    }
}

async fn pause(process: &mut Process, length: Duration) {
    process.signal("STOP");
    tokio::time::sleep(length).await;
    process.signal("CONT");
}
