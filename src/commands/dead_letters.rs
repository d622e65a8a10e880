//! `flowshift dead-letters`: the steps of JSON flows that have run out of attempts.

use std::io::Write;

use anyhow::ensure;
use flowshift_engine::RowId;
use flowshift_runtime::flows::DeadLetter;
use flowshift_runtime::{Error, Runtime};

use super::connect::RedisArgs;
use super::engine::StreamArgs;
use super::{Verdict, print};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show them, oldest first. The exit status is 1 if there are any
    List(Common),
    /// Give steps all of their attempts again, under the same idempotency keys
    Retry {
        /// The id of a dead letter, or of its flow
        #[arg(value_name = "ID", required_unless_present = "all")]
        ids: Vec<String>,
        /// Retry every one
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Common {
    /// The Redis that holds the flows
    #[arg(long, value_name = "URL")]
    redis: String,
    #[command(flatten)]
    store: RedisArgs,
    /// Only those of this tenant
    #[arg(long)]
    tenant: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    stream: StreamArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let (Action::List(common) | Action::Retry { common, .. }) = &args.action;
    let runtime = common.store.open(&common.redis, common.stream.surroundings()).await?;
    let runtime = common.tenant.as_deref().map_or(runtime.clone(), |tenant| runtime.for_tenant(tenant.into()));
    let mut letters = runtime.dead_letters().await?;
    let Action::Retry { ids, all, .. } = &args.action else {
        show(&letters, common.json, "No dead letters.")?;
        return Ok(if letters.is_empty() { Verdict::AllWell } else { Verdict::Findings });
    };
    let is_named = |letter: &DeadLetter, id: &String| *id == letter.id || *id == letter.flow_id;
    for id in ids {
        ensure!(
            letters.iter().any(|letter| is_named(letter, id)),
            "no dead letter has the id {id}, so none was retried"
        );
    }
    letters.retain(|letter| *all || ids.iter().any(|id| is_named(letter, id)));
    let (retried, verdict) = retry(&runtime, letters).await?;
    show(&retried, common.json, "Nothing was retried.")?;
    Ok(verdict)
}

async fn retry(runtime: &Runtime, letters: Vec<DeadLetter>) -> anyhow::Result<(Vec<DeadLetter>, Verdict)> {
    let (mut retried, mut verdict) = (Vec::new(), Verdict::AllWell);
    for (row, letter) in letters.into_iter().filter_map(|letter| Some((RowId::parse(&letter.id)?, letter))) {
        match runtime.retry_dead_letter(row, None).await {
            Ok(()) => retried.push(letter),
            Err(Error::Engine(refusal)) => {
                eprintln!("{} was not retried: {refusal}", letter.id);
                verdict = Verdict::Findings;
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok((retried, verdict))
}

fn show(letters: &[DeadLetter], as_json: bool, if_none: &str) -> anyhow::Result<()> {
    print(|out| match letters {
        _ if as_json => writeln!(out, "{}", serde_json::to_string_pretty(letters)?),
        [] => writeln!(out, "{if_none}"),
        _ => letters.iter().try_for_each(|DeadLetter { id, flow_id, template, step, error, since, .. }| {
            writeln!(out, "{id}  {since}  {template} {flow_id} at {step}: {error:?}")
        }),
    })
}
