//! The load generator: concurrent clients on one thread, and what the servers spent on them.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use flowshift_harness::{Client, Reply};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hdrhistogram::Histogram;

use crate::usage;

/// A server under load.
#[derive(Clone)]
pub struct Target {
    pub client: Client,
    /// The process that answers.
    pub server: u32,
    /// The processes behind it.
    pub backends: Vec<u32>,
}

/// Makes requests, checks their status and records how long they took.
pub struct Session {
    pub client: Client,
    microseconds: RefCell<Histogram<u64>>,
}

impl Session {
    pub fn new(client: &Client) -> Self {
        Self { client: client.clone(), microseconds: RefCell::new(Histogram::new(3).expect("a valid precision")) }
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.timed(self.client.get(path)).await.expect(200)
    }

    pub async fn post(&self, path: &str, json: &str, status: u16) -> Reply {
        self.timed(self.client.post(path, json)).await.expect(status)
    }

    /// Sends again what Flowable refuses because one of its own jobs has just changed the instance.
    pub async fn post_until_unopposed(&self, path: &str, json: &str) -> Reply {
        loop {
            let reply = self.timed(self.client.post(path, json)).await;
            if reply.status != 500 || !reply.text().contains("updated by another transaction") {
                return reply.expect(200);
            }
        }
    }

    pub async fn timed<T>(&self, request: impl Future<Output = T>) -> T {
        let sent = Instant::now();
        let reply = request.await;
        self.microseconds.borrow_mut().record(sent.elapsed().as_micros() as u64).expect("the histogram grows");
        reply
    }

    pub fn milliseconds(&self, quantile: f64) -> f64 {
        self.microseconds.borrow().value_at_quantile(quantile) as f64 / 1000.0
    }
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// As many rounds as fit.
    Time(Duration),
    /// This many rounds a second, evenly spaced.
    Paced(Duration, f64),
    Rounds(usize),
}

/// Has each client repeat `round`, which is told its number, and returns how many rounds ran.
pub async fn drive(clients: usize, extent: Extent, round: impl AsyncFn(usize)) -> usize {
    let (began, rounds) = (Instant::now(), Cell::new(0));
    let goes_on = || match extent {
        Extent::Time(time) | Extent::Paced(time, _) => rounds.get() == 0 || began.elapsed() < time,
        Extent::Rounds(count) => rounds.get() < count,
    };
    let client = async || {
        while goes_on() {
            let number = rounds.replace(rounds.get() + 1);
            if let Extent::Paced(_, rate) = extent {
                tokio::time::sleep_until((began + Duration::from_secs_f64(number as f64 / rate)).into()).await;
            }
            round(number).await;
        }
    };
    (0..clients).map(|_| client()).collect::<FuturesUnordered<_>>().count().await;
    rounds.get()
}

/// What one measurement saw. CPU times are in seconds.
pub struct Sample {
    pub rounds: f64,
    pub seconds: f64,
    pub server_cpu: f64,
    pub backend_cpu: f64,
    pub generator_cpu: f64,
    pub server_mib: f64,
    pub backend_mib: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

impl Sample {
    /// Runs `load`, which returns its number of rounds, with a fresh session.
    pub async fn take(target: &Target, load: impl AsyncFnOnce(&Session) -> usize) -> Self {
        let backends = |read: fn(u32) -> f64| target.backends.iter().copied().map(read).sum::<f64>();
        let cpu = || [usage::cpu_seconds(target.server), backends(usage::cpu_seconds), usage::own_cpu_seconds()];
        let session = Session::new(&target.client);
        let (before, began) = (cpu(), Instant::now());
        let rounds = load(&session).await as f64;
        let (seconds, after) = (began.elapsed().as_secs_f64(), cpu());
        Self {
            rounds,
            seconds,
            server_cpu: after[0] - before[0],
            backend_cpu: after[1] - before[1],
            generator_cpu: after[2] - before[2],
            server_mib: usage::resident_mib(target.server),
            backend_mib: backends(usage::resident_mib),
            p50_ms: session.milliseconds(0.5),
            p99_ms: session.milliseconds(0.99),
        }
    }

    pub fn per_second(&self) -> f64 {
        self.rounds / self.seconds
    }

    pub fn per_cpu_second(&self) -> f64 {
        self.rounds / (self.server_cpu + self.backend_cpu)
    }

    pub fn milliseconds_a_round(&self, cpu: f64) -> f64 {
        1000.0 * cpu / self.rounds
    }
}
