//! Works off the queue of one host, with that host's own cap, breaker and connections.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::{Error as EngineError, Name, RowId};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::CallbackSettings;
use super::breaker::Breaker;
use crate::calls::Host;
use crate::calls::client::Client;
use crate::index::{Selection, Term};
use crate::{Error, Observer, Runtime};

/// How often to look for retries that have come due, and for jobs that other processes committed.
const POLL: Duration = Duration::from_millis(100);
/// Looking reads every partition, so a burst of commits leads to one look.
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
/// How long a job that could not even be taken is left alone.
const SETBACK: Duration = Duration::from_secs(1);

pub struct Lane {
    pub runtime: Runtime,
    pub settings: Arc<CallbackSettings>,
    pub topic: Name,
    pub host: Host,
    pub client: Client,
}

impl Lane {
    pub fn new(runtime: Runtime, settings: Arc<CallbackSettings>, topic: Name, host: Host) -> Arc<Self> {
        Arc::new(Self { runtime, settings, topic, client: Client::new([host.clone()].into()), host })
    }

    pub async fn work(self: Arc<Self>, stop: CancellationToken) {
        let (mut calls, mut busy, mut breaker) = (JoinSet::new(), HashSet::new(), Breaker::default());
        self.observe(|observer| observer.breaker_moved(&self.host, false));
        while !stop.is_cancelled() {
            let mut arrived = pin!(self.runtime.shared().offer_arrived.notified());
            arrived.as_mut().enable();
            let allowance = breaker.allowance(self.settings.calls_per_host.get(), Instant::now());
            match self.due(allowance.saturating_sub(calls.len()), &busy).await {
                Ok(due) => {
                    busy.extend(&due);
                    due.into_iter().for_each(|job| _ = calls.spawn(self.clone().call(job)));
                }
                Err(error) => tracing::debug!(%error, "cannot look for due callbacks"),
            }
            let mut done = tokio::select! {
                Some(done) = calls.join_next() => Some(done),
                () = arrived => None,
                () = sleep(POLL) => None,
            };
            sleep(SHORTEST_PAUSE).await;
            while let Some(result) = done.take().or_else(|| calls.try_join_next()) {
                let Ok((job, health)) = result else { continue };
                busy.remove(&job);
                if health.is_some_and(|is_healthy| breaker.record(is_healthy, Instant::now())) {
                    self.observe(|observer| observer.breaker_moved(&self.host, breaker.is_open()));
                    let state = if breaker.is_open() { "opened" } else { "closed" };
                    tracing::warn!(host = %self.host, "the breaker of a callback host has {state}");
                }
            }
        }
        while calls.join_next().await.is_some() {}
    }

    pub fn observe(&self, tell: impl FnOnce(&dyn Observer)) {
        self.runtime.shared().surroundings.observer.as_deref().inspect(|observer| tell(*observer));
    }

    /// Some of the oldest due jobs. Workers choose among them at random, so that they seldom want the same.
    async fn due(&self, room: usize, busy: &HashSet<RowId>) -> Result<Vec<RowId>, Error> {
        if room == 0 {
            return Ok(Vec::new());
        }
        let selection = Selection { until: Some(self.runtime.now()), ..Selection::of(Term::Topic(self.topic.clone())) };
        let wanted = room * 2 + busy.len();
        let mut due = self.runtime.scan(&selection, wanted).take(wanted).await?;
        due.retain(|job| !busy.contains(job));
        fastrand::shuffle(&mut due);
        due.truncate(room);
        Ok(due)
    }

    /// Also says whether the host seemed healthy, if it was called.
    async fn call(self: Arc<Self>, job: RowId) -> (RowId, Option<bool>) {
        match self.attempt(job).await {
            Ok(health) => (job, health),
            // Another worker was quicker, or the flow has moved on.
            Err(Error::Engine(EngineError::Conflict(_) | EngineError::NotFound(_))) => (job, None),
            Err(error) => {
                tracing::warn!(instance = %job.tree, %job, %error, "cannot run a callback");
                sleep(SETBACK).await;
                (job, None)
            }
        }
    }
}
