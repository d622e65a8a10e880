//! `flowshift check`: which definitions can run natively, and what keeps the others on Flowable.

mod callees;
mod files;
mod print;
mod report;
mod upstream;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use flowshift_engine::Dialect;
use flowshift_engine::definition::Bound;
use flowshift_runtime::calls::{Bindings, skeleton};

use self::report::Report;
use super::Verdict;
use super::connect::UpstreamArgs;
use super::limits::LimitArgs;

#[derive(clap::Args)]
pub struct Args {
    /// BPMN files, JSON flows, zip or bar archives, or folders to search for them
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Check the definitions deployed on this Flowable, when no PATH is given
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,

    #[command(flatten)]
    account: UpstreamArgs,

    /// With --upstream, check every version of each definition, not only the latest
    #[arg(long)]
    all_versions: bool,

    /// The version of Flowable that the files are meant for
    #[arg(long, value_name = "VERSION", default_value = "7.2", value_parser = dialect)]
    flowable_version: Dialect,

    /// The file that binds Java classes, delegates and beans to HTTP callbacks
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,

    /// Write a skeleton of the bindings that are still missing to this new file
    #[arg(long, value_name = "FILE")]
    write_bindings: Option<PathBuf>,

    #[command(flatten)]
    limits: LimitArgs,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let bindings = super::calls::read_bindings(args.bindings.as_deref())?;
    let limits = args.limits.limits();
    let files = match &args.upstream {
        _ if !args.paths.is_empty() => files::read(&args.paths, args.flowable_version, &bindings, limits)?,
        Some(url) => upstream::read(&args.account.connect(url)?, args.all_versions, &bindings, limits).await?,
        None => bail!("name the files or folders to check, or a Flowable with --upstream URL"),
    };
    let report = Report::new(files, &bindings);
    if let Some(path) = &args.write_bindings {
        write_skeleton(path, &report, &bindings).with_context(|| format!("cannot write {}", path.display()))?;
    }
    super::print(|output| if args.json { print::json(output, &report) } else { print::text(output, &report) })?;
    Ok(if report.summary.is_all_native() { Verdict::AllWell } else { Verdict::Findings })
}

fn dialect(version: &str) -> Result<Dialect, &'static str> {
    Dialect::nearest(version).ok_or("expected a version such as 6.8 or 7.2")
}

/// Never over an existing file, which may hold bindings that someone has filled in.
fn write_skeleton(path: &Path, report: &Report, bindings: &Bindings) -> io::Result<()> {
    let processes = report.files.iter().flat_map(|file| &file.processes);
    let calls = processes.flat_map(|process| process.needs.computed_calls.iter().map(|call| (&*process.key, &**call)));
    let undeclared = calls.filter(|(process, call)| bindings.callees(process, call).is_none());
    std::fs::File::create_new(path)?.write_all(skeleton(&report.summary.unbound, undeclared).as_bytes())
}
