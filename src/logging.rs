//! Structured logs, on standard error.

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use tracing_subscriber::EnvFilter;

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Args {
    /// What to log: a level, or filters such as `info,flowshift=debug`
    #[arg(long, global = true, value_name = "FILTER", default_value = "info,sqlx=warn")]
    log: String,

    /// [default: text on a terminal, else json]
    #[arg(long, global = true, value_name = "FORMAT")]
    log_format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn start(args: &Args) -> anyhow::Result<()> {
    let filter = EnvFilter::try_new(&args.log).with_context(|| format!("--log {} is not a filter", args.log))?;
    let on_terminal = stderr().is_terminal();
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr).with_ansi(on_terminal);
    // It would report a log that cannot be written on the same stream, and panic when that fails too.
    let logs = logs.log_internal_errors(false);
    match args.log_format.unwrap_or(if on_terminal { Format::Text } else { Format::Json }) {
        Format::Text => logs.with_target(false).init(),
        Format::Json => logs.json().flatten_event(true).init(),
    }
    Ok(())
}
