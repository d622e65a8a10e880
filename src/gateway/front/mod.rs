//! The gateway in front of a live Flowable: decides which engine a request is for.

mod both;
mod breaker;
mod callback_tap;
mod merge;
mod owner;
mod proxy;
mod ramp;
mod repository;
mod returned;
mod split;
mod tap;
mod versions;

use std::sync::Arc;

use bytes::Bytes;
use flowshift_flowable::{Api, Intent, Unrouted, Upstream};
use flowshift_runtime::registry::Stage;
use flowshift_shadow::Shadow;
use http::StatusCode;

use self::breaker::Breaker;
pub use self::breaker::{BreakerSettings, BreakerState};
pub use self::callback_tap::CallbackTap;
pub use self::ramp::RAMP_STEPS;
use self::versions::Versions;
use super::auth::unauthorized;
use super::call::Call;
use super::reply::{Engine, Refusal, Reply};
use super::{Native, UpstreamGroups};

pub struct Front {
    native: Arc<Native>,
    /// Lists the originals of imported instances.
    frozen: Api,
    pub upstream: Upstream,
    pub shadow: Option<Shadow>,
    /// Set for a lazy import.
    pub toucher: Option<flowshift_import::Toucher>,
    pub breaker: Breaker,
    groups: Arc<UpstreamGroups>,
    versions: Versions,
    settings: FrontSettings,
}

pub struct FrontSettings {
    /// Logins who may ask for a native start.
    pub testers: Vec<String>,
    pub breaker: BreakerSettings,
    /// The furthest that a page of a merged list may begin.
    pub largest_offset: usize,
}

type Handled = Result<Reply, Refusal>;

impl Front {
    pub fn new(
        native: Arc<Native>,
        upstream: Upstream,
        groups: Arc<UpstreamGroups>,
        shadow: Option<Shadow>,
        settings: FrontSettings,
    ) -> Self {
        let frozen = Api::new(native.runtime.frozen()).with_groups(groups.clone()).without_start_events();
        Self {
            native,
            frozen,
            upstream,
            shadow,
            toucher: None,
            breaker: Breaker::new(settings.breaker),
            groups,
            versions: Versions::default(),
            settings,
        }
    }

    pub(super) async fn handle(&self, call: &mut Call<'_>) -> Handled {
        if call.registry.stage() == Stage::Watching {
            return self.forward(call).await;
        }
        match self.intent(call).await? {
            Some(Intent::Start(start)) => Box::pin(self.start(call, &start)).await,
            Some(Intent::Entity(_, id)) => self.follow_owner(call, &id).await,
            Some(Intent::List(listing)) => match &listing.pin {
                Some((_, id)) => self.follow_owner(call, id).await,
                None => Box::pin(self.merge(call, &listing)).await,
            },
            Some(Intent::Bulk(bulk)) => Box::pin(self.bulk(call, &bulk)).await,
            Some(Intent::Signal { .. } | Intent::Unacquire) => Box::pin(self.between_moves(call, None)).await,
            Some(Intent::Acquire { count }) => Box::pin(self.between_moves(call, Some(count))).await,
            Some(Intent::Repository) if call.is_write() => Box::pin(self.change_repository(call)).await,
            Some(Intent::Identity) if call.is_write() => {
                let reply = self.forward(call).await;
                self.groups.forget();
                reply
            }
            Some(Intent::Repository) => {
                returned::hide_landing_definitions(call);
                self.forward(call).await
            }
            Some(Intent::Identity | Intent::Other) | None => self.forward(call).await,
        }
    }

    /// `None` is a request that can touch no instance.
    async fn intent(&self, call: &mut Call<'_>) -> Result<Option<Intent>, Refusal> {
        let needs_body = match &call.route {
            Ok(route) => route.intent_needs_body(),
            Err(Unrouted::OddSpelling) => return Err(odd_spelling(call)),
            Err(Unrouted::UnknownPath | Unrouted::WrongMethod) => return Ok(None),
        };
        let limit = self.native.settings.largest_body;
        let request = match needs_body {
            false => call.with_body(Bytes::new()),
            // A start that is too large to parse is simply not split.
            true if call.is_start() && call.body.gather(limit).await?.is_none() => return Ok(None),
            true => call.whole(limit).await?,
        };
        let Ok(route) = &call.route else { return Ok(None) };
        match route.intent(&request, call.registry.profile().dialect) {
            Ok(intent) => Ok(Some(intent)),
            Err(_) if call.is_start() => Ok(None),
            // Not forwarded, since Flowable might read an owner's id where the gateway cannot.
            Err(malformed) => self.native.authenticate(call).await.and(Err(malformed.into())),
        }
    }

    async fn natively(&self, call: &mut Call<'_>) -> Handled {
        let response = self.native.answer(call).await?;
        self.breaker.record(response.status().is_server_error());
        Ok(Reply::whole(Engine::Light, response))
    }
}

/// Refused as Spring Security would, and never forwarded: a lenient server might resolve it to any instance.
fn odd_spelling(call: &Call<'_>) -> Refusal {
    match call.head.uri.path().to_ascii_lowercase().contains("%2f") {
        true => Refusal::gateway(StatusCode::BAD_REQUEST, "The path holds an encoded slash"),
        false => unauthorized(),
    }
}
