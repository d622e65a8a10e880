//! `flowshift evidence`: the operator's say in a verdict.

use super::Verdict;
use super::serve_shadow::{Decided, Decision};
use crate::admin::AdminArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    decision: Decision,
    #[command(flatten)]
    admin: AdminArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let Decided { done } = args.admin.post("/evidence", &args.decision).await?;
    println!("{done}");
    Ok(Verdict::AllWell)
}
