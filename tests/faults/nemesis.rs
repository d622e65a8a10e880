//! The faults.

use std::time::Duration;

use flowshift_harness::{Process, Redis, eventually};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::clients::Clients;
use crate::servers::{Servers, Worker};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KillGateway,
    PauseGateway,
    KillWorker,
    PauseWorker,
    KillRedis,
    PauseRedis,
    Failover,
    DropReplies,
    ClientsHangUp,
    FlushScripts,
    OutOfMemory,
    PauseFlowable,
    KillFlowable,
}

use Fault::*;

const FAULTS: [Fault; 13] = [
    KillGateway,
    PauseGateway,
    KillWorker,
    PauseWorker,
    KillRedis,
    PauseRedis,
    Failover,
    DropReplies,
    ClientsHangUp,
    FlushScripts,
    OutOfMemory,
    PauseFlowable,
    KillFlowable,
];

pub const ROUND: u64 = FAULTS.len() as u64;
/// Longer than a call to Redis may take.
const LONG: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug)]
pub struct Blow {
    fault: Fault,
    /// Which gateway or worker.
    victim: usize,
    length: Duration,
}

/// Rounds of every fault, each in an order of its own. A JVM is slow to start, so Flowable is killed in one of four.
pub fn blows(seed: u64) -> impl Iterator<Item = Blow> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..).flat_map(move |round| {
        let faults = FAULTS.into_iter().filter(|fault| *fault != KillFlowable || round % 4 == 0);
        let blow = |fault| {
            let length =
                if round > 0 && random.u8(..6) == 0 { LONG } else { Duration::from_millis(random.u64(..1000)) };
            Blow { fault, victim: random.usize(..2), length }
        };
        let mut blows: Vec<_> = faults.map(blow).collect();
        random.shuffle(&mut blows);
        blows
    })
}

impl Servers {
    /// Returns once every server is running again.
    pub async fn suffer(&mut self, Blow { fault, victim, length }: Blow, clients: &Clients) {
        match fault {
            KillGateway => self.gateways[victim].restart().await,
            PauseGateway => pause(self.gateways[victim].process(), length).await,
            KillWorker => {
                self.workers[victim].process.signal("KILL");
                self.workers[victim] = Worker::start(&self.sentinel.url()).await;
            }
            PauseWorker => pause(&mut self.workers[victim].process, length).await,
            KillRedis => self.primary.restart().await,
            PauseRedis => pause(self.primary.process(), length).await,
            Failover => self.fail_over(length, clients).await,
            DropReplies => self.drop_replies().await,
            ClientsHangUp => clients.hang_up(20).await,
            FlushScripts => drop(self.primary.cli(&["SCRIPT", "FLUSH"]).await),
            OutOfMemory => {
                self.primary.cli(&["CONFIG", "SET", "maxmemory", "1"]).await;
                sleep(length).await;
                self.primary.cli(&["CONFIG", "SET", "maxmemory", "0"]).await;
            }
            PauseFlowable => pause(self.flowable.process(), length * 2).await,
            KillFlowable => self.flowable.restart().await,
        }
        self.replica.follow(&self.primary).await;
    }

    /// The primary takes writes that its replica never gets, and then dies.
    async fn fail_over(&mut self, length: Duration, clients: &Clients) {
        // A process hears of a new replica within a second, or at once when it connects.
        self.primary.cli(&["CLIENT", "KILL", "TYPE", "normal"]).await;
        let (offset, answered) = (replication_offset(&self.primary).await, clients.answered.get());
        let is_ready = async || replication_offset(&self.replica).await >= offset && clients.answered.get() > answered;
        eventually("the replica to have all that was not waited for", async || is_ready().await.then_some(())).await;

        self.replica.process().signal("STOP");
        self.primary.cli(&["CLIENT", "KILL", "TYPE", "replica"]).await;
        sleep(length.max(Duration::from_millis(300))).await;
        self.primary.kill();
        self.replica.process().signal("CONT");
        self.sentinel.promote(&self.replica).await;
        std::mem::swap(&mut self.primary, &mut self.replica);
        self.replica.restart().await;
    }

    /// Commands queue up while Redis is stopped. It then runs them, and closes their connections before it replies.
    async fn drop_replies(&mut self) {
        let resends = |servers: &Self| -> usize {
            servers.gateways.iter().map(|gateway| gateway.log().matches("sending a write again").count()).sum()
        };
        let before = resends(self);
        eventually("a write to lose its reply", async || {
            let mut killer = TcpStream::connect(("127.0.0.1", self.primary.port())).await.unwrap();
            killer.write_all(b"PING\r\n").await.unwrap();
            killer.read_exact(&mut [0; 7]).await.unwrap();
            self.primary.process().signal("STOP");
            sleep(Duration::from_millis(50)).await;
            killer.write_all(b"CLIENT KILL TYPE normal\r\n").await.unwrap();
            self.primary.process().signal("CONT");
            killer.read_u8().await.unwrap();
            (resends(self) > before).then_some(())
        })
        .await;
    }
}

async fn pause(process: &mut Process, length: Duration) {
    process.signal("STOP");
    sleep(length).await;
    process.signal("CONT");
}

async fn replication_offset(redis: &Redis) -> u64 {
    let info = redis.cli(&["INFO", "replication"]).await;
    info.lines().find_map(|line| line.strip_prefix("master_repl_offset:")?.parse().ok()).unwrap()
}
