//! `flowshift import`.

mod lazy;
mod output;
mod progress;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use flowshift_import::source::Source;
use flowshift_import::{Engines, Scope, Settings};
use jiff::tz::TimeZone;

pub(super) use self::lazy::LazyArgs;
pub(super) use self::output::{Wording, conclude};
pub(super) use self::progress::Progress;
use super::Verdict;
use super::calls::CallArgs;
use super::connect::{RedisArgs, UpstreamArgs, zone_name};

#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "instances")]
    step: Step,

    /// Flowable's database, such as postgres://reader@host/flowable or mysql://reader@host/flowable. It is only read
    #[arg(long, value_name = "SQL_URL")]
    from: String,

    /// The base of Flowable's process API
    #[arg(long, value_name = "URL")]
    upstream: String,

    /// The Redis that the gateway uses
    #[arg(long, value_name = "URL")]
    redis: String,

    /// The IANA zone of Flowable's JVM, in which its tables hold their times
    #[arg(long, value_name = "ZONE", value_parser = zone_name)]
    timezone: String,

    /// Every version of this process. May be repeated
    #[arg(long, value_name = "KEY", conflicts_with = "all")]
    definition: Vec<String>,

    /// Every process, and the stand-alone tasks
    #[arg(long)]
    all: bool,

    /// Moves definitions that the shadow has not found ready. With `finalize`, accepts listeners and changed originals
    #[arg(long)]
    force: bool,

    /// Prints the plan, and moves nothing
    #[arg(long)]
    dry_run: bool,

    /// Prints the result as JSON
    #[arg(long)]
    json: bool,

    /// Flowable's `databaseTablePrefix`. End it with a dot to name a schema
    #[arg(long, value_name = "PREFIX", default_value = "", hide_default_value = true)]
    table_prefix: String,

    /// A new file for the source rows [default: ~/.local/state/flowshift/backup-TIME.jsonl.zst]
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,

    /// The most instances to move in a second [default: as many as Flowable takes]
    #[arg(long, value_name = "COUNT")]
    rate: Option<NonZeroU32>,

    /// How long to wait for instances that are busy or have a locked job
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    patience: u32,

    #[command(flatten)]
    upstream_args: UpstreamArgs,
    #[command(flatten)]
    redis_args: RedisArgs,
    #[command(flatten)]
    calls: CallArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Step {
    /// Moves running instances, with their history so far
    Instances,
    /// Copies finished instances
    History,
    /// Copies users, groups and memberships, without passwords
    Users,
    /// Finds originals that were changed on Flowable after they moved
    Verify,
    /// Deletes the originals from Flowable
    Finalize,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let is_selective = args.step != Step::Users;
    anyhow::ensure!(!is_selective || args.all || !args.definition.is_empty(), "give --definition KEY or --all");
    let upstream = args.upstream_args.connect(&args.upstream)?;
    let source = Source::connect(&args.from, &args.table_prefix).await?;
    let runtime = args.redis_args.open(&args.redis, args.calls.surroundings()?).await?;
    let engines = Engines { runtime: &runtime, upstream: &upstream };
    let settings = args.settings()?;

    let progress = Progress::start();
    let (report, wording) = match args.step {
        Step::Instances | Step::History => {
            (flowshift_import::import(engines, &source, &settings, &progress).await?, Wording::IMPORT)
        }
        Step::Verify => (flowshift_import::audit(engines, &source, &settings, &progress).await?, Wording::VERIFY),
        Step::Finalize => {
            (flowshift_import::finalize(engines, &source, &settings, &progress).await?, Wording::FINALIZE)
        }
        Step::Users => {
            let copied = flowshift_import::import_identities(engines, args.dry_run).await?;
            drop(progress);
            return output::conclude_identities(&copied, args.dry_run, args.json);
        }
    };
    drop(progress);
    conclude(&report, &wording, args.json)
}

impl Args {
    fn settings(&self) -> anyhow::Result<Settings> {
        Ok(Settings {
            scope: if self.all { Scope::All } else { Scope::Definitions(self.definition.clone()) },
            finished: self.step == Step::History,
            zone: TimeZone::get(&self.timezone)?,
            force: self.force,
            dry_run: self.dry_run,
            backup: self.backup.clone().map_or_else(default_backup, Ok)?,
            rate: self.rate,
            patience: Duration::from_secs(self.patience.into()),
        })
    }
}

fn default_backup() -> anyhow::Result<PathBuf> {
    let folder = crate::config::state_folder().context("there is no home folder for the backup: set XDG_STATE_HOME")?;
    Ok(folder.join(format!("backup-{}.jsonl.zst", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"))))
}
