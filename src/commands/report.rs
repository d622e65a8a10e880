//! `flowshift report`: what the shadow has found.

use std::io::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Context;
use flowshift_shadow::Report;

use super::Verdict;
use crate::admin::{AdminArgs, Retirement};

const POLL: Duration = Duration::from_millis(250);
/// A longer wait is explained.
const SILENT_WAIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    admin: AdminArgs,
    #[command(flatten)]
    output: OutputArgs,
    /// How long to wait for the traffic so far to be compared
    #[arg(long, value_name = "SECONDS", default_value_t = 90)]
    wait: u64,
    /// Show instead what still depends on Flowable
    #[arg(long, conflicts_with_all = ["html", "junit"])]
    retirement: bool,
}

/// The forms that a report can take.
#[derive(clap::Args)]
pub struct OutputArgs {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    if args.retirement {
        let retirement: Retirement = args.admin.get("/retirement").await?;
        let text =
            if args.output.json { serde_json::to_string_pretty(&retirement)? + "\n" } else { retirement.to_string() };
        super::print(|output| output.write_all(text.as_bytes()))?;
        return Ok(if retirement.is_clear() { Verdict::AllWell } else { Verdict::Findings });
    }
    let mut report: Report = args.admin.get("/report").await?;
    let (asked, began) = (report.at, Instant::now());
    let mut has_said = false;
    // Another replica may not have told of its latest writes yet.
    let is_behind = |report: &Report| report.compared_until.is_some_and(|until| Some(until) < asked);
    while is_behind(&report) && began.elapsed().as_secs() < args.wait {
        if began.elapsed() > SILENT_WAIT && !has_said {
            has_said = true;
            eprintln!("Waiting for the shadow to catch up; --wait 0 reports at once.");
        }
        tokio::time::sleep(POLL).await;
        report = args.admin.get("/report").await?;
    }
    if args.output.html.is_some() {
        report = args.admin.get("/report?diagrams=true").await?;
    }
    args.output.deliver(&report, "Shadow report")
}

impl OutputArgs {
    pub fn deliver(&self, report: &Report, title: &str) -> anyhow::Result<Verdict> {
        let json = || serde_json::to_string_pretty(&report.clone().without_diagrams());
        let text = if self.json { json()? + "\n" } else { report.to_string() };
        super::print(|output| output.write_all(text.as_bytes()))?;
        let files = [
            self.html.as_ref().map(|path| (path, report.html(title))),
            self.junit.as_ref().map(|path| (path, report.junit())),
        ];
        for (path, content) in files.into_iter().flatten() {
            std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(if report.has_findings() { Verdict::Findings } else { Verdict::AllWell })
    }
}
