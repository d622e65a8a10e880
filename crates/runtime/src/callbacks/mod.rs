//! Delivers the callbacks of system steps, at least once each.
//!
//! The commit that reaches a step also stores its job. A worker leases the job, calls, and commits the result, holding
//! nothing else meanwhile. If it dies, the lease lapses and another worker calls again under the same key.

mod attempt;
mod breaker;
mod lane;
mod message;

use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_engine::flow::{ALERT_TOPIC, CALLBACK_TOPIC};
use ring::hmac;
use tokio::task::JoinSet;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::lane::Lane;
use crate::calls::Host;
use crate::calls::client::has_login;
use crate::index::{Order, Selection, Term};
use crate::registry::Origin;
use crate::{Error, REGISTRY_POLL, Runtime};

pub struct CallbackSettings {
    signer: hmac::Key,
    alerts: Option<Webhook>,
    calls_per_host: NonZeroUsize,
}

/// Where dead letters are announced.
#[derive(Clone)]
pub struct Webhook(Url, Host);

impl CallbackSettings {
    pub fn new(secret: &str, alerts: Option<Webhook>, calls_per_host: NonZeroUsize) -> Self {
        Self { signer: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), alerts, calls_per_host }
    }
}

impl Webhook {
    pub fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok().filter(|url| !has_login(url))?;
        Host::of(&url).map(|host| Self(url, host))
    }
}

impl Runtime {
    /// Works until `stop` is cancelled, and then finishes the calls that it has begun.
    pub async fn deliver_callbacks(&self, settings: CallbackSettings, stop: CancellationToken) {
        let settings = Arc::new(settings);
        let mut lanes = JoinSet::new();
        let mut open = |topic: Name, host| {
            lanes.spawn(Lane::new(self.clone(), settings.clone(), topic, host).work(stop.clone()));
        };
        if let Some(Webhook(_, host)) = &settings.alerts {
            open(ALERT_TOPIC.into(), host.clone());
        }
        let (mut versions, mut hosts) = Default::default();
        while !stop.is_cancelled() {
            match self.new_host(&mut versions, &mut hosts).await {
                Ok(None) => _ = stop.run_until_cancelled(sleep(REGISTRY_POLL)).await,
                Ok(Some(name)) => match name.parse().ok().filter(|_| self.catalog().bound.reaches(&name)) {
                    Some(host) => open(format!("{CALLBACK_TOPIC}{name}").into(), host),
                    None => {
                        tracing::warn!(host = name, "a flow's callbacks wait for a worker with --allow-host {name}")
                    }
                },
                Err(error) => {
                    tracing::debug!(%error, "cannot read the flows");
                    stop.run_until_cancelled(sleep(REGISTRY_POLL)).await;
                }
            }
        }
        while lanes.join_next().await.is_some() {}
    }

    /// How many callbacks are due and not under way, whether or not any process delivers them.
    pub async fn callback_backlog(&self) -> Result<u64, Error> {
        let mut hosts = HashSet::new();
        for version in self.registry().flows().filter(|version| !version.is_from(Origin::Library)) {
            hosts.extend(self.model(&version.id).await?.needs.hosts.iter().cloned());
        }
        let terms = hosts.iter().map(|host| Term::Topic(format!("{CALLBACK_TOPIC}{host}").into())).collect();
        self.count(&Selection { terms, order: Order::Time, until: Some(self.now()), ..Selection::default() }).await
    }

    /// A host that some flow calls and that is not yet among `hosts`.
    async fn new_host(
        &self,
        versions: &mut HashSet<Name>,
        hosts: &mut HashSet<String>,
    ) -> Result<Option<String>, Error> {
        for version in self.registry().flows().filter(|version| !version.is_from(Origin::Library)) {
            if !versions.contains(&version.id) {
                let model = self.model(&version.id).await?;
                if let Some(host) = model.needs.hosts.iter().find(|host| hosts.insert((*host).clone())) {
                    return Ok(Some(host.clone()));
                }
                versions.insert(version.id.clone());
            }
        }
        Ok(None)
    }
}
