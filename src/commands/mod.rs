//! The command line: a module for each command, and for each group of flags that commands share.

mod backup;
mod calls;
mod check;
mod completions;
mod connect;
mod dead_letters;
mod doctor;
mod engine;
mod evidence;
mod flows;
mod hash_password;
mod history;
mod import;
mod limits;
mod model_files;
mod replay;
mod report;
mod rollback;
mod route;
mod serve;
mod shadow;
mod shutdown;
mod worker;

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::num::NonZeroUsize;

use anyhow::Context;
use clap::{Parser, Subcommand};

use crate::{config, logging, threads};

#[derive(Parser)]
#[command(version, about, after_help = "Exit status: 0 all well, 1 findings, 2 could not run.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub logging: logging::Args,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find out which definitions can run natively, and what blocks the others
    Check(check::Args),
    /// Run the gateway: in front of Flowable, or alone once that is retired
    Serve(Box<serve::Args>),
    /// Show what the shadow has found, and which definitions are ready
    Report(report::Args),
    /// Make the declaration that readiness needs, accept outside changes, or start the evidence afresh
    Evidence(evidence::Args),
    /// Run recorded traffic against the native engine
    Replay(Box<replay::Args>),
    /// Send a share of new instances to the native engine
    Route(route::Args),
    /// Move running instances from Flowable's tables to Redis
    Import(Box<import::Args>),
    /// Give native instances back to Flowable
    Rollback(Box<rollback::Args>),
    /// Run timers and other jobs, apart from the gateways
    Worker(worker::Args),
    /// List or retry the steps of JSON flows that have run out of attempts
    DeadLetters(dead_letters::Args),
    /// Check Redis's settings, the upstream, and that the store agrees with itself
    Doctor(doctor::Args),
    /// Save a store that nothing is writing to
    Backup(backup::Args),
    /// Fill an empty Redis from a backup
    Restore(backup::Args),
    /// Hash the password on standard input, for a [[user]] table of the configuration file
    HashPassword,
    /// Print a script that completes commands and flags in a shell
    Completions(completions::Args),
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    AllWell,
    /// Blockers, divergences, or instances left behind.
    Findings,
}

impl Command {
    pub fn threads(&self) -> NonZeroUsize {
        match self {
            Self::Serve(args) => args.threads.unwrap_or_else(threads::half_of_the_cores),
            _ => threads::cores(),
        }
    }

    pub async fn run(self, file: config::File) -> anyhow::Result<Verdict> {
        match self {
            Self::Check(args) => check::run(args).await,
            Self::Serve(args) => serve::run(*args, file).await,
            Self::Route(args) => route::run(args).await,
            Self::Worker(args) => worker::run(args).await,
            Self::Doctor(args) => doctor::run(args).await,
            Self::Backup(args) => backup::back_up(args).await,
            Self::Restore(args) => backup::restore(args).await,
            Self::DeadLetters(args) => dead_letters::run(args).await,
            Self::HashPassword => hash_password::run(),
            Self::Completions(args) => completions::run(&args),
            Self::Report(args) => report::run(args).await,
            Self::Evidence(args) => evidence::run(args).await,
            Self::Replay(args) => replay::run(*args).await,
            Self::Import(args) => import::run(*args).await,
            Self::Rollback(args) => rollback::run(*args).await,
        }
    }
}

/// Writes to standard output. A reader that has gone, as `head` does, is no error.
fn print(write: impl FnOnce(&mut BufWriter<StdoutLock<'static>>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    match write(&mut output).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot print the result"),
        _ => Ok(()),
    }
}

/// In place of `println!`, which panics if the reader has gone.
fn print_line(line: impl Display) -> anyhow::Result<()> {
    print(|output| writeln!(output, "{line}"))
}
