//! `flowshift completions`: a script that completes commands and flags in a shell.

use std::io::Write;

use clap_complete::Shell;

use super::{Cli, Verdict, print};
use crate::config;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: &Args) -> anyhow::Result<Verdict> {
    // The generator panics if its reader has gone.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut config::command::<Cli>(), "flowshift", &mut script);
    print(|out| out.write_all(&script))?;
    Ok(Verdict::AllWell)
}
