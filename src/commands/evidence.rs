//! `flowshift evidence`: the operator's say in a verdict.

use super::{Verdict, print_line};
use crate::admin::{AdminArgs, Decided, Decision};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    decision: Decision,
    #[command(flatten)]
    admin: AdminArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let Decided { done } = args.admin.post("/evidence", &args.decision).await?;
    print_line(done)?;
    Ok(Verdict::AllWell)
}
