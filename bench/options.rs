//! The benchmark's command line.

use std::time::Duration;

use clap::{Parser, ValueEnum};

/// Measures flowshift beside its peers. The defaults take about twenty minutes.
#[derive(Clone, Parser)]
#[command(bin_name = "scripts/bench")]
pub struct Options {
    /// What to measure
    #[arg(default_values = ["approval", "inbox"])]
    measures: Vec<Measure>,
    /// Run every measure
    #[arg(long)]
    all: bool,
    /// Run one side alone, as for profiling
    #[arg(long)]
    side: Option<Side>,
    /// Concurrent clients, on either side
    #[arg(long, default_value_t = 64, value_parser = positive)]
    pub clients: usize,
    /// Seconds that each measurement lasts
    #[arg(long, default_value = "30", value_parser = seconds)]
    pub seconds: Duration,
    /// Seconds that the JVM runs the approval workload first. Flowable then warms up each workload for a tenth of this
    #[arg(long, default_value = "600", value_parser = seconds)]
    pub warm_up: Duration,
    /// Open tasks in the inbox workload, and in the small run of the queries
    #[arg(long, default_value_t = 10_000, value_parser = positive)]
    pub inbox: usize,
    /// Open tasks in the large run of the queries
    #[arg(long, default_value_t = 1_000_000, value_parser = positive)]
    pub large: usize,
    /// Flows in the smaller replay. The larger has ten times as many
    #[arg(long, default_value_t = 100_000, value_parser = positive)]
    pub replayed: usize,
    /// Instances in the bulk import
    #[arg(long, default_value_t = 100_000, value_parser = positive)]
    pub imported: usize,
    /// Cargo passes this to every benchmark.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Measure {
    /// Start, then list, claim and complete three tasks
    Approval,
    /// The approval with eight clients, also at the rate that Flowable reaches
    Latency,
    /// Take each task from a sorted candidate inbox
    Inbox,
    /// A fork, two approvals and a join
    Parallel,
    /// Five signatures in parallel
    MultiInstance,
    /// One timer that is cancelled and one that fires
    Timer,
    /// Start, acquire and complete an external job
    ExternalWorker,
    /// The approval with 100 variables, read back once
    Variables,
    /// The approval as a JSON flow through /api/flow, beside Flowable's
    FlowApi,
    /// A completion in instances of 10, 100 and 1,000 tasks
    Growth,
    /// The approval, routed natively by a gateway that still has its upstream
    Split,
    /// The approval on Flowable, through a gateway that shadows it
    Shadow,
    /// Client latency while probes get no answer and Redis is down
    StalledShadow,
    /// What the shadow and recording cost a gateway
    Recording,
    /// An offline replay
    Replay,
    /// Proxying to a trivial backend, beside nginx and HAProxy
    PassThrough,
    /// Commits a second, beside a bare Lua script
    Transitions,
    /// Time to the first answer, and Redis's bytes an instance
    Footprint,
    /// A live import beside bare suspension
    Import,
    /// The import's path from SQL to Redis alone
    BulkImport,
    /// A step of an in-process flow of closures, at 1,000 and 100,000 steps
    Library,
    /// Inbox and history queries over very many open tasks
    Queries,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Side {
    Peer,
    Flowshift,
}

impl Options {
    pub fn wants(&self, measure: Measure) -> bool {
        self.all || self.measures.contains(&measure)
    }

    pub fn runs(&self, side: Side) -> bool {
        self.side.is_none_or(|only| only == side)
    }

    pub fn with_clients(&self, clients: usize) -> Self {
        Self { clients, ..self.clone() }
    }

    /// The warm-up of one workload on Flowable.
    pub fn rehearsal(&self) -> Duration {
        self.warm_up / 10
    }
}

fn seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

fn positive(text: &str) -> anyhow::Result<usize> {
    Ok(text.parse::<std::num::NonZero<usize>>()?.get())
}
