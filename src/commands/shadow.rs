//! The flags of the shadow, its recording and its callback tap.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
use flowshift_engine::definition::Bound;
use flowshift_flowable::Upstream;
use flowshift_replay::{RecordSettings, Recording};
use flowshift_runtime::Runtime;
use flowshift_shadow::{Catalog, IgnoreRule, Outcomes, Policy, ProbeRate, Settings, Shadow, Trial, Witness};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::gateway::CallbackTap;

const SIGXFSZ: i32 = 25;

#[derive(clap::Args)]
#[group(id = "shadow")]
#[command(next_help_heading = "Shadow")]
pub struct Args {
    /// Follow no instance, and never probe Flowable
    #[arg(long, conflicts_with_all = ["record", "native_model", "shadow_all", "tap"])]
    no_shadow: bool,

    /// Follow every instance, however many probes that takes. It can double Flowable's load
    #[arg(long, conflicts_with = "shadow_probe_rate")]
    shadow_all: bool,

    /// The most reads a second that probes make [default: one for ten client requests, or 100 if that is more]
    #[arg(long, value_name = "READS")]
    shadow_probe_rate: Option<NonZero<u32>>,

    /// The most that is followed of all instances
    #[arg(long, value_name = "PERCENT", default_value_t = 100, value_parser = clap::value_parser!(u8).range(1..=100))]
    shadow_sample: u8,

    /// How many running instances are followed. Past it, the one that has been idle longest is dropped
    #[arg(long, value_name = "COUNT", default_value = "20000")]
    shadow_twins: NonZero<usize>,

    #[command(flatten)]
    comparison: ComparisonArgs,

    /// Where to serve the callback tap: an HTTP proxy for Flowable's HTTP tasks, whose calls are then compared
    #[arg(long, value_name = "ADDRESS", requires_all = ["tap_auth", "upstream"])]
    tap: Option<String>,

    /// The login that Flowable gives the tap. Prefer the variable
    #[arg(long, value_name = "USER:PASSWORD")]
    tap_auth: Option<String>,

    /// How many flows must match from start to end before a version is ready
    #[arg(long, value_name = "COUNT", default_value_t = Policy::default().flows)]
    ready_flows: u64,

    /// How much of its elements and sequence flows must have matched
    #[arg(long, value_name = "PERCENT", default_value_t = Policy::default().coverage)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=100))]
    ready_coverage: u8,

    /// Record the flows that are followed, for `flowshift replay`. A name that ends in .zst or .gz is compressed
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,

    /// The size at which the recording gets a numbered name, and a new file is begun
    #[arg(long, value_name = "BYTES", default_value_t = 256 << 20, value_parser = clap::value_parser!(u64).range(4096..))]
    record_rotate: u64,

    /// A variable whose values are kept out of the recording. The name may end in *
    #[arg(long, value_name = "NAME")]
    record_mask: Vec<String>,
}

/// The flags that the shadow shares with `replay`.
#[derive(clap::Args)]
pub struct ComparisonArgs {
    /// Give the twins of a key this model in place of the deployed one. It is only compared, and never serves a client
    #[arg(long, value_name = "KEY=FILE", value_parser = key_and_file)]
    native_model: Vec<(String, PathBuf)>,

    /// A difference that does not count, such as `variable.requestId`, `review:dueDate` or `response.name`
    #[arg(long, value_name = "[ELEMENT:]FIELD")]
    pub ignore: Vec<IgnoreRule>,
}

fn key_and_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (key, file) =
        text.split_once('=').filter(|(key, file)| !key.is_empty() && !file.is_empty()).ok_or("expected KEY=FILE")?;
    Ok((key.to_owned(), file.into()))
}

impl ComparisonArgs {
    pub fn trials(&self) -> anyhow::Result<BTreeMap<String, Trial>> {
        let mut trials = BTreeMap::new();
        for (key, path) in &self.native_model {
            let xml = std::fs::read(path).with_context(|| format!("cannot read --native-model {}", path.display()))?;
            let trial = Trial { label: path.display().to_string(), xml: xml.into() };
            trial.check(key)?;
            ensure!(trials.insert(key.clone(), trial).is_none(), "--native-model names '{key}' twice");
        }
        Ok(trials)
    }
}

/// A running shadow with its recording.
pub struct Shadowing {
    pub shadow: Shadow,
    recording: Option<Arc<Recording>>,
}

impl Args {
    /// `None` if there is no upstream to shadow, or the shadow is turned off.
    pub fn start(
        &self,
        upstream: Option<Upstream>,
        runtime: Runtime,
        witness: Witness,
        outcomes: Arc<dyn Outcomes>,
    ) -> anyhow::Result<Option<Shadowing>> {
        let catalog =
            Catalog::new(self.comparison.trials()?, self.comparison.ignore.clone()).with_bindings(runtime.bound());
        let Some(upstream) = upstream.filter(|_| !self.no_shadow) else {
            ensure!(self.record.is_none(), "--record needs --upstream: it records what Flowable does");
            ensure!(self.comparison.native_model.is_empty(), "--native-model needs --upstream to compare it with");
            return Ok(None);
        };
        if self.record.is_some() {
            // With a handler in place, a write past `ulimit -f` fails like any other instead of ending the process.
            drop(signal(SignalKind::from_raw(SIGXFSZ))?);
        }
        let settings =
            |path| RecordSettings { path, rotate_bytes: self.record_rotate, masked: self.record_mask.clone() };
        let recording =
            self.record.clone().map(settings).map(Recording::begin).transpose().context("cannot record")?.map(Arc::new);
        let settings = Settings {
            probe_rate: match self.shadow_probe_rate {
                _ if self.shadow_all => ProbeRate::Unlimited,
                Some(rate) => ProbeRate::AtMost(rate.get()),
                None => ProbeRate::Default,
            },
            sample_percent: self.shadow_sample,
            max_flows: self.shadow_twins.get(),
            policy: Policy { flows: self.ready_flows, coverage: self.ready_coverage },
            catalog,
            witness,
            recorder: recording.clone().map(|recording| recording as _),
            outcomes: Some(outcomes),
        };
        Ok(Some(Shadowing { shadow: Shadow::start(settings, upstream, runtime), recording }))
    }

    /// `allowed` knows the hosts that calls may reach.
    pub async fn open_tap(&self, shadow: Option<Shadow>, allowed: Arc<dyn Bound + Send + Sync>) -> anyhow::Result<()> {
        if let (Some(address), Some(login), Some(shadow)) = (&self.tap, &self.tap_auth, shadow) {
            let has_password = login.split_once(':').is_some_and(|(_, password)| !password.is_empty());
            ensure!(has_password, "FLOWSHIFT_TAP_AUTH must be USER:PASSWORD");
            let listener =
                TcpListener::bind(address).await.with_context(|| format!("cannot listen on --tap {address}"))?;
            tokio::spawn(CallbackTap::new(shadow, login, allowed).serve(listener));
        }
        Ok(())
    }
}

impl Shadowing {
    /// For when the last client has been answered.
    pub async fn shutdown(self) {
        self.shadow.shutdown().await;
        if let Some(recording) = self.recording {
            _ = tokio::task::spawn_blocking(move || recording.close()).await;
        }
    }
}
