//! `flowshift doctor`: checks Redis's settings, the upstream and the store, and changes nothing.

use std::io::Write;
use std::pin::pin;
use std::sync::Arc;

use flowshift_flowable::Upstream;
use flowshift_runtime::store::{Durability, FORMAT_VERSION, RedisStore, Store, StoreError};
use flowshift_runtime::{Error, Runtime, Surroundings};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;
use serde::Serialize;

use super::connect::{RedisArgs, UpstreamArgs};
use super::history::ArchiveArgs;
use super::{Verdict, print};
use crate::gateway::NEARLY_FULL;

/// Past this many, faults are only counted.
const LISTED_FAULTS: usize = 100;

#[derive(clap::Args)]
pub struct Args {
    /// The Redis that holds the store
    #[arg(long, value_name = "URL")]
    redis: String,
    #[command(flatten)]
    store: RedisArgs,
    /// The base of Flowable's process API
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    #[command(flatten)]
    upstream_login: UpstreamArgs,
    #[command(flatten)]
    archive: ArchiveArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Diagnosis {
    call_trees: usize,
    /// `None` if there is no archive, or it could not be read.
    archived_trees: Option<usize>,
    memory_used: f64,
    fault_count: usize,
    faults: Vec<String>,
}

impl Diagnosis {
    fn fault(&mut self, fault: impl ToString) {
        self.fault_count += 1;
        if self.faults.len() < LISTED_FAULTS {
            self.faults.push(fault.to_string());
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let mut diagnosis = Diagnosis::default();
    let upstream = args.upstream.as_deref().map(|url| args.upstream_login.connect(url)).transpose()?;
    let store = Arc::new(match RedisStore::existing(&args.redis, args.store.durability).await {
        Err(objection @ StoreError::Unusable(_)) => {
            diagnosis.fault(objection);
            RedisStore::existing(&args.redis, Durability::Relaxed).await?
        }
        store => store?,
    });
    anyhow::ensure!(
        store.format().await? == FORMAT_VERSION,
        "the store has an older format: `flowshift serve` upgrades it when it starts"
    );
    let runtime = Runtime::open(store.clone(), args.archive.added_to(Surroundings::default())?).await?;
    diagnosis.memory_used = store.fullness().await?;
    if diagnosis.memory_used >= NEARLY_FULL {
        diagnosis.fault("Redis is nearly full, so no instance starts natively");
    }
    if let Some(upstream) = upstream {
        examine_upstream(&upstream, &runtime, &mut diagnosis).await;
    }
    let mut batches = pin!(store.places());
    while let Some(places) = batches.try_next().await? {
        diagnosis.call_trees += places.len();
        let faults = try_join_all(places.iter().map(|place| runtime.audit_tree(place))).await?;
        faults.into_iter().flatten().for_each(|fault| diagnosis.fault(fault));
    }
    runtime.audit_indexes(|fault| diagnosis.fault(fault)).await?;
    match runtime.audit_archive(|fault| diagnosis.fault(fault)).await {
        Err(fault @ Error::Archive(_)) => diagnosis.fault(fault),
        count => diagnosis.archived_trees = count?,
    }

    print(|out| {
        if args.json {
            return writeln!(out, "{:#}", serde_json::json!(diagnosis));
        }
        diagnosis.faults.iter().try_for_each(|fault| writeln!(out, "{fault}"))?;
        let Diagnosis { call_trees, archived_trees, memory_used, fault_count, .. } = diagnosis;
        let archived = archived_trees.map(|count| format!(", and {count} in the archive")).unwrap_or_default();
        writeln!(
            out,
            "Call trees checked: {call_trees}{archived}. Memory used: {:.0}%. Faults: {fault_count}.",
            memory_used * 100.0
        )
    })?;
    Ok(if diagnosis.fault_count == 0 { Verdict::AllWell } else { Verdict::Findings })
}

async fn examine_upstream(upstream: &Upstream, runtime: &Runtime, diagnosis: &mut Diagnosis) {
    let stored = runtime.registry().profile().version.clone();
    match upstream.version().await {
        Ok((version, _)) if version == stored => {}
        Ok((version, _)) => diagnosis.fault(format!("Flowable is {version}, and the store answers as {stored}")),
        Err(error) => diagnosis.fault(error),
    }
}
