//! `flowshift worker`: runs timers, asynchronous steps, callbacks and thrown signals, apart from the gateways.

use super::Verdict;
use super::connect::RedisArgs;
use super::engine::EngineArgs;
use super::flows::CallbackArgs;
use super::shutdown::Shutdown;
use crate::gateway::Health;

#[derive(clap::Args)]
pub struct Args {
    /// The Redis that holds the instances
    #[arg(long, value_name = "URL")]
    redis: String,
    #[command(flatten)]
    store: RedisArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    callbacks: CallbackArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let callbacks = args.callbacks.settings()?;
    let shutdown = Shutdown::listen()?;
    let runtime = args.store.open(&args.redis, args.engine.surroundings()?).await?;
    let watched = runtime.clone();
    tokio::spawn(async move { Health::default().watch(&watched).await });
    tracing::info!("working");
    let stop = shutdown.begun.clone();
    let work =
        async { _ = tokio::join!(runtime.work(stop.clone()), runtime.deliver_callbacks(callbacks, stop.clone())) };
    shutdown.oversee(work).await;
    Ok(Verdict::AllWell)
}
