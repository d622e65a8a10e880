//! flowshift moves a live Flowable deployment onto a native Redis engine, one process definition at a time.

mod admin;
mod commands;
mod config;
mod flow_api;
mod gateway;
mod logging;
mod metrics;
mod random;
mod secret_file;
mod threads;

use std::process::ExitCode;

use crate::commands::Verdict;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match run() {
        Ok(Verdict::AllWell) => ExitCode::SUCCESS,
        Ok(Verdict::Findings) => ExitCode::from(1),
        Err(error) => {
            eprintln!("flowshift: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run() -> anyhow::Result<Verdict> {
    let (cli, file) = config::parse::<commands::Cli>()?;
    logging::start(&cli.logging)?;
    // The Redis and SQL clients look for a process-wide provider. Installing fails only if there is one already.
    _ = std::sync::Arc::unwrap_or_clone(flowshift_flowable::upstream::crypto()).install_default();
    threads::runtime(cli.command.threads())?.block_on(cli.command.run(file))
}
