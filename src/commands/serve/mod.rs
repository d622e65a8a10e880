//! `flowshift serve`: the gateway, its admin port, and the work that goes on behind them.

mod args;
mod assemble;
mod upkeep;

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket, lookup_host};

pub use self::args::Args;
use super::shutdown::Shutdown;
use super::{Verdict, flows, worker};
use crate::{admin, config, gateway};

const BACKLOG: u32 = 4096;

pub async fn run(args: Args, file: config::File) -> anyhow::Result<Verdict> {
    let settings = args.listener.server()?;
    let callbacks = args.callbacks.settings()?;
    let listener = bind("--listen", &args.listen).await?;
    // The other commands take this same setting as a URL.
    let admin_listener = bind("--admin", args.admin.trim_start_matches("http://").trim_end_matches('/')).await?;
    let (gateway, shadowing) = assemble::gateway(&args, &file).await?;
    let gateway = Arc::new(gateway);
    let housekeeping = args.history.attach(&gateway.native.runtime).await?;
    if let Some(folder) = &args.flows {
        anyhow::ensure!(args.redis.is_some(), "--flows needs --redis URL");
        flows::load_folder(&gateway.native.runtime, folder).await?;
    }
    let token = args.token.find_or_create()?;
    let shutdown = Shutdown::listen()?;
    let stop = shutdown.begun.clone();

    let registry = gateway.native.runtime.registry();
    tracing::info!(
        listen = %listener.local_addr()?,
        admin = %admin_listener.local_addr()?,
        path = registry.profile().process_path,
        flowable = registry.profile().version,
        zone = registry.profile().zone.as_deref().unwrap_or("unknown, so UTC"),
        upstream = gateway.front.is_some(),
        "serving"
    );
    let admin = admin::router(gateway.clone(), &args.console, &token, stop.clone());
    tokio::spawn(axum::serve(admin_listener, admin.into_make_service_with_connect_info::<SocketAddr>()).into_future());
    upkeep::start(&gateway, &args);

    let runtime = gateway.native.runtime.clone();
    let runs_jobs = args.redis.is_some() && !args.no_jobs;
    let serving = tokio::spawn(gateway::serve(gateway.clone(), listener, settings, stop.clone()));
    let work = async {
        if runs_jobs {
            worker::work(&runtime, callbacks, housekeeping, stop).await;
        }
        _ = serving.await;
        if let Some(shadowing) = shadowing {
            shadowing.shutdown().await;
        }
    };
    shutdown.oversee(work).await;
    Ok(Verdict::AllWell)
}

async fn bind(flag: &str, address: &str) -> anyhow::Result<TcpListener> {
    let listen = async {
        let address = lookup_host(address).await?.next().context("it has no address")?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        anyhow::Ok(socket.listen(BACKLOG)?)
    };
    listen.await.with_context(|| format!("cannot listen on {flag} {address}"))
}
