//! Graceful shutdown, for the commands that run until they are told to stop.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Just under the 30 s after which Kubernetes kills a pod.
const GRACE: Duration = Duration::from_secs(25);

pub struct Shutdown {
    /// Cancelled at the first signal.
    pub begun: CancellationToken,
    signals: [Signal; 2],
}

impl Shutdown {
    pub fn listen() -> anyhow::Result<Self> {
        let signals = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        Ok(Self { begun: CancellationToken::new(), signals })
    }

    /// Runs `work`, which ends by itself once shutdown has begun. It is cut off by a second signal, or when time is up.
    pub async fn oversee(mut self, work: impl Future<Output = ()>) {
        let overseer = async {
            self.signal().await;
            tracing::info!("shutting down once the work under way is done");
            self.begun.cancel();
            _ = tokio::time::timeout(GRACE, self.signal()).await;
        };
        tokio::select! {
            () = work => {}
            () = overseer => tracing::warn!("stopping with work still under way"),
        }
    }

    async fn signal(&mut self) {
        let [terminate, interrupt] = &mut self.signals;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}
