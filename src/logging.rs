//! Structured logs, on standard error.

use std::io::{IsTerminal, stderr};

use anyhow::Context;
use flowshift_engine::state::Past;
use flowshift_engine::{Error, Name, Serial, Tree};
use flowshift_runtime::Trace;
use tracing::Level;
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

/// One line for each element that a transition left, or stopped at.
pub fn transition(tree: &Tree) {
    if !tracing::enabled!(Level::DEBUG) {
        return;
    }
    let left = tree.past.iter().filter_map(|past| match past {
        Past::Activity { row, .. } if &*row.kind != "sequenceFlow" => Some((row, "left")),
        _ => None,
    });
    let entered = tree.activities.changes().filter(|change| change.before.is_none()).filter_map(|change| change.after);
    let trace = Trace::current();
    for (row, what) in left.chain(entered.map(|row| (row, "entered"))) {
        let (instance, trace) = (tree.public_id(row.instance), trace.as_ref().map(Trace::id));
        tracing::debug!(%instance, element = &*row.element, trace, "{what}");
    }
}

pub fn failed_transition(tree: &Tree, element: Option<&Name>, error: &Error) {
    // A start that failed has left no instance.
    let instance = (!tree.is_finished()).then(|| tree.public_id(Serial::ROOT));
    tracing::warn!(
        instance = instance.as_ref().map(|id| id.as_str()),
        element = element.map(|element| &**element),
        trace = Trace::current().as_ref().map(Trace::id),
        %error,
        "a transition failed"
    );
}
