//! Shows how far a run has come, and lets a signal end it between two batches.

use std::cell::Cell;
use std::time::{Duration, Instant};

use flowshift_import::{Observer, Report};
use indicatif::ProgressBar;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// Off a terminal, how often progress is logged.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

pub struct Progress {
    spinner: ProgressBar,
    logged: Cell<Instant>,
    stop: CancellationToken,
}

impl Progress {
    pub fn start() -> Self {
        let stop = CancellationToken::new();
        for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
            // Without a handler the signal kills the run, which is as safe and only slower to recover from.
            let (Ok(mut signals), stop) = (signal(kind), stop.clone()) else { continue };
            tokio::spawn(async move {
                signals.recv().await;
                tracing::info!("stopping after the batch under way; signal again to stop at once");
                stop.cancel();
                signals.recv().await;
                std::process::exit(2);
            });
        }
        Self { spinner: ProgressBar::new_spinner(), logged: Cell::new(Instant::now()), stop }
    }
}

impl Observer for Progress {
    fn progress(&self, report: &Report) {
        let (done, left) = (report.moved + report.already_moved, report.left.len());
        let per_second = (done as f64 / self.spinner.elapsed().as_secs_f64()) as u64;
        let total = report.expected.map_or(String::new(), |total| format!(" of {}", total.max(done)));
        self.spinner.set_message(format!("{done}{total} done ({per_second} a second), {left} left behind"));
        if self.spinner.is_hidden() && self.logged.get().elapsed() >= LOG_INTERVAL {
            self.logged.set(Instant::now());
            tracing::info!(done, expected = report.expected, left, per_second, "under way");
        }
    }

    fn wants_to_stop(&self) -> bool {
        self.stop.is_cancelled()
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.spinner.finish_and_clear();
    }
}
