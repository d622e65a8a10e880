//! The loops that keep a gateway's knowledge fresh. They end with the process.

use std::sync::Arc;
use std::time::Duration;

use flowshift_flowable::Upstream;
use flowshift_flowable::upstream::ProfileSettings;
use flowshift_runtime::Runtime;
use tokio::spawn;
use tokio::time::sleep;

use super::Args;
use crate::gateway::Gateway;

const MIRROR_EVERY: Duration = Duration::from_secs(60);
const RECOVERY_EVERY: Duration = Duration::from_secs(2);
/// Keeps the first copy of a large repository to a few dozen reads a second.
const PAUSE_BETWEEN_DEPLOYMENTS: Duration = Duration::from_millis(100);

pub fn start(gateway: &Arc<Gateway>, args: &Args) {
    let native = gateway.native.clone();
    if let Some(front) = gateway.front.as_ref().filter(|_| native.settings.may_own) {
        spawn(mirror(front.upstream.clone(), native.runtime.clone(), args.profile.settings()));
        spawn(undo_lapsed_moves(front.upstream.clone(), native.runtime.clone()));
        let (gateway, hold) = (gateway.clone(), Duration::from_secs(args.split.ramp_hold));
        spawn(async move {
            if let Some(front) = &gateway.front {
                front.ramp(&gateway.metrics, hold).await;
            }
        });
    }
    spawn(async move { native.health.watch(&native.runtime).await });
}

/// Copies what the native engine will need when Flowable is gone.
async fn mirror(upstream: Upstream, runtime: Runtime, settings: ProfileSettings) {
    loop {
        if let Err(error) = upstream.sync_all(&runtime, PAUSE_BETWEEN_DEPLOYMENTS).await {
            tracing::warn!(%error, "cannot copy Flowable's definitions");
        }
        sleep(MIRROR_EVERY).await;
        if let Err(error) = upstream.sync_profile(&runtime, &settings).await {
            tracing::warn!(%error, "cannot read Flowable's profile");
        }
    }
}

/// An importer that was killed leaves instances suspended, where no request may come upon them.
async fn undo_lapsed_moves(upstream: Upstream, runtime: Runtime) {
    loop {
        sleep(RECOVERY_EVERY).await;
        if runtime.registry().imports_begun()
            && let Err(error) = flowshift_import::recover_lapsed(&runtime, &upstream).await
        {
            tracing::warn!(%error, "cannot undo a move that was cut short");
        }
    }
}
