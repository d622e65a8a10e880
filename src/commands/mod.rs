//! The command line: one module for each command.

mod calls;
mod check;
mod connect;
mod engine;
mod hash_password;
mod route;
mod serve;
mod shutdown;
mod worker;

use clap::{Parser, Subcommand};

use crate::{config, logging};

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
    /// Send a share of new instances to the native engine
    Route(route::Args),
    /// Run timers and other jobs, apart from the gateways
    Worker(worker::Args),
    /// Hash the password on standard input, for a [[user]] table of the configuration file
    HashPassword,
}

/// How a command that could run has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    AllWell,
    /// Blockers, divergences, or instances left behind.
    Findings,
}

impl Command {
    pub async fn run(self, file: config::File) -> anyhow::Result<Verdict> {
        match self {
            Self::Check(args) => check::run(args).await,
            Self::Serve(args) => serve::run(*args, file).await,
            Self::Route(args) => route::run(args).await,
            Self::Worker(args) => worker::run(args).await,
            Self::HashPassword => hash_password::run(),
        }
    }
}
