//! The flags of `serve`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use flowshift_engine::HistoryLevel;
use flowshift_flowable::upstream::ProfileSettings;
use flowshift_runtime::registry::Collation;
use http::HeaderName;

use crate::admin::{ConsoleArgs, TokenArgs};
use crate::commands::connect::{RedisArgs, UpstreamArgs, zone_name};
use crate::commands::engine::EngineArgs;
use crate::commands::flows::CallbackArgs;
use crate::commands::history::HistoryArgs;
use crate::commands::import::LazyArgs;
use crate::commands::shadow;
use crate::gateway::{BreakerSettings, CallerName, FrontSettings, NativeSettings, ServerSettings, tls_acceptor};

#[derive(clap::Args)]
pub struct Args {
    /// The base of Flowable's process API. Without one, the native engine answers everything
    #[arg(long, value_name = "URL")]
    pub upstream: Option<String>,
    #[command(flatten)]
    pub upstream_login: UpstreamArgs,

    /// The Redis that holds native instances. Without one, the gateway only passes through and shadows
    #[arg(long, value_name = "URL")]
    pub redis: Option<String>,
    #[command(flatten)]
    pub store: RedisArgs,

    /// Where clients connect
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    pub listen: String,

    /// Where health, metrics, the console and the admin API are served
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9090")]
    pub admin: String,
    #[command(flatten)]
    pub token: TokenArgs,
    #[command(flatten)]
    pub console: ConsoleArgs,

    /// How many threads answer requests [default: half of the cores]
    #[arg(long, value_name = "COUNT")]
    pub threads: Option<NonZeroUsize>,

    /// A folder of JSON flows to define at start-up. A sub-folder holds those of the tenant with its name
    #[arg(long, value_name = "FOLDER")]
    pub flows: Option<PathBuf>,

    /// Leave timers and other jobs to `flowshift worker`
    #[arg(long)]
    pub no_jobs: bool,

    #[command(flatten)]
    pub listener: ListenerArgs,
    #[command(flatten)]
    pub logins: LoginArgs,
    #[command(flatten)]
    pub profile: ProfileArgs,
    #[command(flatten)]
    pub split: SplitArgs,
    #[command(flatten)]
    pub lazy: LazyArgs,
    #[command(flatten)]
    pub shadow: shadow::Args,
    #[command(flatten)]
    pub engine: EngineArgs,
    #[command(flatten)]
    pub callbacks: CallbackArgs,
    #[command(flatten)]
    pub history: HistoryArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Listener")]
pub struct ListenerArgs {
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, value_name = "FILE")]
    tls_certificate: Option<PathBuf>,

    /// The certificate's PEM key
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,

    /// Build `url` fields from X-Forwarded-Proto, -Host and -Port, as Flowable does with a forward-headers-strategy
    #[arg(long)]
    trust_forwarded: bool,

    /// The largest request that is parsed. Larger ones still stream through to Flowable
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20)]
    max_request_bytes: usize,

    /// Requests under way at once. Further ones get 503
    #[arg(long, value_name = "COUNT", default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    max_requests: u32,

    /// Open connections of clients. At this many, idle and slow ones are closed, and new ones get 503
    #[arg(long, value_name = "COUNT", default_value_t = 8192, value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
}

impl ListenerArgs {
    pub fn server(&self) -> anyhow::Result<ServerSettings> {
        // Not left to clap, which does not count what the configuration file gives.
        let are_paired = self.tls_certificate.is_some() == self.tls_key.is_some();
        anyhow::ensure!(are_paired, "--tls-certificate and --tls-key go together");
        let tls = self.tls_certificate.as_deref().zip(self.tls_key.as_deref());
        let tls = tls.map(|(certificate, key)| tls_acceptor(certificate, key)).transpose()?;
        Ok(ServerSettings {
            tls,
            most_requests: self.max_requests as usize,
            most_connections: self.max_connections as usize,
        })
    }

    /// A Flowable that hangs must leave room for native requests. The gateway's own few calls count too.
    pub fn most_waiting_for_flowable(&self) -> usize {
        (self.max_requests as usize * 3 / 4).max(32)
    }

    pub fn native(&self, may_own: bool) -> NativeSettings {
        NativeSettings { largest_body: self.max_request_bytes, trust_forwarded: self.trust_forwarded, may_own }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logins")]
pub struct LoginArgs {
    /// The logins, when there is no upstream. Prefer the variable, or [[user]] tables in the file
    #[arg(long, value_name = "USER:PASSWORD,…")]
    pub users: Option<String>,

    /// Where the name of a caller with a token or cookie is found: `claim:NAME` or `header:NAME`
    #[arg(long, value_name = "SOURCE")]
    pub caller_name: Option<CallerName>,

    /// A header besides Authorization and Cookie that logs callers in to Flowable
    #[arg(long, value_name = "NAME")]
    pub login_header: Vec<HeaderName>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What Flowable is like (kept in Redis)")]
pub struct ProfileArgs {
    /// The zone of Flowable's JVM [default: as stored, else detected, else UTC]
    #[arg(long, value_name = "ZONE", value_parser = zone_name)]
    timezone: Option<String>,

    /// none, instance, task, activity, audit or full [default: detected]
    #[arg(long, value_name = "LEVEL", value_parser = history_level)]
    history_level: Option<HistoryLevel>,

    /// How its database sorts text: `bytes` or `linguistic` [default: detected]
    #[arg(long, value_name = "ORDER", value_parser = collation)]
    collation: Option<Collation>,
}

impl ProfileArgs {
    pub fn settings(&self) -> ProfileSettings {
        ProfileSettings { zone: self.timezone.clone(), history: self.history_level, collation: self.collation }
    }
}

fn history_level(text: &str) -> Result<HistoryLevel, &'static str> {
    Ok(match text {
        "none" => HistoryLevel::None,
        "instance" => HistoryLevel::Instance,
        "task" => HistoryLevel::Task,
        "activity" => HistoryLevel::Activity,
        "audit" => HistoryLevel::Audit,
        "full" => HistoryLevel::Full,
        _ => return Err("expected none, instance, task, activity, audit or full"),
    })
}

fn collation(text: &str) -> Result<Collation, &'static str> {
    match text {
        "bytes" => Ok(Collation::Bytes),
        "linguistic" => Ok(Collation::Linguistic),
        _ => Err("expected bytes or linguistic"),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Split")]
pub struct SplitArgs {
    /// A login whose starts run natively when they carry `lightflow=true` or `X-Flow-Engine: light`
    #[arg(long, value_name = "USER")]
    tester: Vec<String>,

    /// The share of failing native calls at which new instances go back to Flowable
    #[arg(long, value_name = "PERCENT", default_value_t = 60, value_parser = clap::value_parser!(u8).range(1..=100))]
    breaker_percent: u8,

    /// How many of the latest native calls the breaker judges
    #[arg(long, value_name = "COUNT", default_value = "100")]
    breaker_calls: NonZeroUsize,

    /// How long the breaker stays open before it tries again
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    breaker_pause: u64,

    /// The least time that a ramp stays at one step
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    pub ramp_hold: u64,

    /// The furthest row at which a page of a list that spans both engines may begin
    #[arg(long, value_name = "ROW", default_value_t = 100_000)]
    max_merged_offset: usize,
}

impl SplitArgs {
    pub fn settings(&self) -> FrontSettings {
        let (failure_percent, calls) = (self.breaker_percent.into(), self.breaker_calls.get());
        let breaker = BreakerSettings { failure_percent, calls, pause: Duration::from_secs(self.breaker_pause) };
        FrontSettings { testers: self.tester.clone(), breaker, largest_offset: self.max_merged_offset }
    }
}
