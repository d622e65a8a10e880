//! `flowshift worker`: runs timers, asynchronous steps, callbacks, thrown signals and the archive, apart from the gateways.

use std::sync::Arc;

use anyhow::Context;
use axum::Router;
use axum::routing::get;
use flowshift_runtime::Runtime;
use flowshift_runtime::archive::Housekeeping;
use flowshift_runtime::callbacks::CallbackSettings;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Verdict;
use super::connect::RedisArgs;
use super::engine::EngineArgs;
use super::flows::CallbackArgs;
use super::history::HistoryArgs;
use super::shutdown::Shutdown;
use crate::gateway::Health;
use crate::metrics::Metrics;

#[derive(clap::Args)]
pub struct Args {
    /// The Redis that holds the instances
    #[arg(long, value_name = "URL")]
    redis: String,
    #[command(flatten)]
    store: RedisArgs,
    /// Where to serve /metrics and /healthz
    #[arg(long, value_name = "ADDRESS")]
    metrics: Option<String>,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    callbacks: CallbackArgs,
    #[command(flatten)]
    history: HistoryArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Verdict> {
    let callbacks = args.callbacks.settings()?;
    let shutdown = Shutdown::listen()?;
    let (metrics, health) = (Arc::new(Metrics::default()), Arc::new(Health::default()));
    let surroundings = metrics.watch(args.history.archive.added_to(args.engine.surroundings()?)?);
    let runtime = args.store.open(&args.redis, surroundings).await?;
    let housekeeping = args.history.attach(&runtime).await?;
    if let Some(address) = &args.metrics {
        let listener =
            TcpListener::bind(address).await.with_context(|| format!("cannot listen on --metrics {address}"))?;
        let (runtime, health) = (runtime.clone(), health.clone());
        let page = async move || metrics.page(&runtime, &health, None).await;
        let routes = Router::new().route("/healthz", get(async || "ok\n")).route("/metrics", get(page));
        tokio::spawn(axum::serve(listener, routes).into_future());
    }
    let watched = runtime.clone();
    tokio::spawn(async move { health.watch(&watched).await });
    tracing::info!("working");
    let stop = shutdown.begun.clone();
    shutdown.oversee(work(&runtime, callbacks, housekeeping, stop)).await;
    Ok(Verdict::AllWell)
}

/// What a gateway does too, unless it has `--no-jobs`.
pub async fn work(runtime: &Runtime, callbacks: CallbackSettings, housekeeping: Housekeeping, stop: CancellationToken) {
    tokio::join!(
        runtime.work(stop.clone()),
        runtime.deliver_callbacks(callbacks, stop.clone()),
        runtime.keep_house(housekeeping, stop),
    );
}
