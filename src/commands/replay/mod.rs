//! `flowshift replay`: recorded traffic as a test of the native engine, or of a changed model.

mod live;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use flowshift_engine::Dialect;
use flowshift_replay::{Filter, Inputs, Models, Progress, Staging};
use flowshift_shadow::{Platform, Report, Trial, counted};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::task::spawn_blocking;

use self::live::LiveArgs;
use super::connect::zone_name;
use super::report::OutputArgs;
use super::shadow::ComparisonArgs;
use super::{Verdict, model_files, print_line};

const REDRAW_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    traffic: TrafficArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    live: LiveArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Cut one flow out as a small recording: the one that --instance names, or else the first that diverges
    Extract {
        /// The new recording
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
        #[command(flatten)]
        traffic: TrafficArgs,
    },
}

#[derive(clap::Args)]
struct TrafficArgs {
    /// Recordings, HAR files or GoReplay files, plain or compressed
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,

    /// Model files, or folders of them. The native side runs them in place of the recorded ones; a capture needs them
    #[arg(long, value_name = "PATH")]
    definitions: Vec<PathBuf>,
    #[command(flatten)]
    comparison: ComparisonArgs,

    /// The version of the Flowable that a capture was made in front of
    #[arg(long, value_name = "VERSION", default_value_t = Platform::default().version, value_parser = version)]
    flowable_version: String,
    /// The zone of that Flowable's JVM [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = zone_name)]
    timezone: Option<String>,

    /// Only the flows of this definition
    #[arg(long, value_name = "KEY", help_heading = "Filters")]
    definition: Vec<String>,
    /// Only the flow of this root instance
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    instance: Vec<String>,
    /// Only flows with a request in this W3C trace
    #[arg(long, value_name = "ID", help_heading = "Filters")]
    trace: Vec<String>,
    /// Only flows that began at this time or later, such as 2030-01-02T08:00Z
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Filters")]
    since: Option<jiff::Timestamp>,
    /// Only flows that began before this time
    #[arg(long, value_name = "TIME", value_parser = time, help_heading = "Filters")]
    until: Option<jiff::Timestamp>,
}

fn version(text: &str) -> Result<String, &'static str> {
    Dialect::nearest(text).map(|_| text.to_owned()).ok_or("expected a version such as 6.8.0")
}

fn time(text: &str) -> Result<jiff::Timestamp, &'static str> {
    let midnight = |_| format!("{text}T00:00Z").parse();
    text.parse()
        .or_else(midnight)
        .map_err(|_| "expected a time with its zone, such as 2030-01-02T08:00Z, or a date in UTC")
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    match args.action {
        Some(Action::Extract { output, traffic }) => extract(Arc::new(traffic.open()?), output).await,
        None => {
            let job = Arc::new(args.traffic.open()?);
            let (staging, witness) = args.live.staging()?.unzip();
            let mut report = replay(job, staging).await?;
            report.notes.extend(args.live.credit(&witness.unwrap_or_default()).await);
            args.output.deliver(&report, "Replay report")
        }
    }
}

/// What to replay, and how.
struct Job {
    inputs: Inputs,
    models: Models,
    filter: Filter,
    comparison: ComparisonArgs,
}

impl TrafficArgs {
    fn open(self) -> anyhow::Result<Job> {
        let mut models = Models::default();
        models.platform = Platform { version: self.flowable_version, zone: self.timezone, ..Platform::default() };
        if !self.definitions.is_empty() {
            let files = model_files::find(&self.definitions, |label, xml| Trial { label, xml: xml.to_vec().into() })?;
            files.iter().try_for_each(|file| models.add_file(file))?;
        }
        self.comparison.trials()?.into_iter().try_for_each(|(key, trial)| models.add(key, trial))?;
        let (definitions, instances, traces) = (self.definition, self.instance, self.trace);
        let filter = Filter { definitions, instances, traces, since: self.since, until: self.until };
        Ok(Job { inputs: Inputs::open(&self.files)?, models, filter, comparison: self.comparison })
    }
}

async fn replay(job: Arc<Job>, staging: Option<Staging>) -> anyhow::Result<Report> {
    let (progress, is_filtered) = (job.inputs.progress(), job.filter != Filter::default());
    let catalog = job.models.catalog(job.comparison.ignore.clone());
    let work = async {
        anyhow::Ok(match staging {
            Some(staging) => {
                flowshift_replay::replay_live(&job.inputs, &job.models, catalog, &job.filter, staging).await?
            }
            None => {
                spawn_blocking(move || flowshift_replay::replay(&job.inputs, &job.models, catalog, &job.filter))
                    .await??
            }
        })
    };
    let report = with_progress_bar(&progress, work).await?;
    // A mistyped filter must not pass as a test that found nothing.
    ensure!(!is_filtered || !report.definitions.is_empty(), "no flow matches the filters");
    Ok(report)
}

async fn extract(job: Arc<Job>, output: PathBuf) -> anyhow::Result<Verdict> {
    let instance = match &job.filter.instances[..] {
        [only] => only.clone(),
        _ => {
            let report = replay(job.clone(), None).await?;
            let divergences = report.definitions.iter().flat_map(|definition| &definition.evidence.divergences);
            let first = divergences.flat_map(|divergence| &divergence.examples).min();
            first.context("no flow diverges; name the one to extract with --instance")?.instance.to_string()
        }
    };
    let steps = flowshift_replay::extract(&job.inputs, &job.models, &instance, &output)?;
    print_line(format!("Wrote {} of instance {instance} to {}.", counted(steps as u64, "step"), output.display()))?;
    Ok(Verdict::AllWell)
}

/// The bar is drawn only on a terminal.
async fn with_progress_bar<T>(progress: &Progress, work: impl Future<Output = T>) -> T {
    let style = ProgressStyle::with_template("{wide_bar} {percent}%, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style);
    let mut work = std::pin::pin!(work);
    loop {
        match tokio::time::timeout(REDRAW_EVERY, &mut work).await {
            Ok(result) => {
                bar.finish_and_clear();
                return result;
            }
            Err(_) => {
                let (done, total) = progress.get();
                bar.set_length(total);
                bar.set_position(done);
            }
        }
    }
}
