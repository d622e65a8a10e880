//! `flowshift rollback`.

use std::time::Duration;

use flowshift_import::{Engines, Rollback, Target};

use super::Verdict;
use super::calls::CallArgs;
use super::connect::{RedisArgs, UpstreamArgs};
use super::import::{Progress, Wording, conclude};

const WORDING: Wording = Wording {
    moved: Some(["Returned to Flowable", "Would return to Flowable"]),
    already: "Not running natively",
    left: "Staying on the native engine",
    plan: "An instance that has not changed since its import would be activated on Flowable, with nothing lost.\n\
           Any other would be built anew. The gateway goes on answering for its old ids and its history, but Flowable\n\
           itself will not have its ids, its start, create and claim times, its starter, the authors and times of its\n\
           comments, or its history so far.",
};

#[derive(clap::Args)]
pub struct Args {
    /// The base of Flowable's process API
    #[arg(long, value_name = "URL")]
    upstream: String,

    /// The Redis that the gateway uses
    #[arg(long, value_name = "URL")]
    redis: String,

    /// Every native instance of this process. May be repeated
    #[arg(long, value_name = "KEY", required_unless_present = "instance", conflicts_with = "instance")]
    definition: Vec<String>,

    /// One instance, with those that it called
    #[arg(long, value_name = "ID")]
    instance: Option<String>,

    /// Prints the plan, and moves nothing
    #[arg(long)]
    dry_run: bool,

    /// Prints the result as JSON
    #[arg(long)]
    json: bool,

    /// How long to wait for instances that are busy or have a job that is due
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    patience: u32,

    #[command(flatten)]
    upstream_args: UpstreamArgs,
    #[command(flatten)]
    redis_args: RedisArgs,
    #[command(flatten)]
    calls: CallArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let upstream = args.upstream_args.connect(&args.upstream)?;
    let runtime = args.redis_args.open(&args.redis, args.calls.surroundings()?).await?;
    let settings = Rollback {
        target: args.instance.map_or(Target::Definitions(args.definition), Target::Instance),
        dry_run: args.dry_run,
        patience: Duration::from_secs(args.patience.into()),
    };
    let engines = Engines { runtime: &runtime, upstream: &upstream };
    let report = flowshift_import::rollback(engines, &settings, &Progress::start()).await?;
    conclude(&report, &WORDING, args.json)
}
