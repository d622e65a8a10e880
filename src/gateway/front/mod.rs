//! The gateway in front of a live Flowable: decides which engine a request is for.

mod both;
mod breaker;
mod callback_tap;
mod merge;
mod owner;
mod proxy;
mod ramp;
mod repository;
mod split;
mod tap;
mod versions;

use std::sync::Arc;

use flowshift_flowable::{Api, Intent, Upstream};
use flowshift_runtime::registry::Stage;
use flowshift_shadow::Shadow;

use self::breaker::Breaker;
pub use self::breaker::{BreakerSettings, BreakerState};
pub use self::callback_tap::CallbackTap;
pub use self::ramp::RAMP_STEPS;
use self::versions::Versions;
use super::call::Call;
use super::reply::Handled;
use super::{Native, UpstreamGroups, returned};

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
        match self.native.intent(call).await? {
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

    async fn natively(&self, call: &mut Call<'_>) -> Handled {
        let reply = self.native.answer(call).await?;
        self.breaker.record(reply.response.status().is_server_error());
        Ok(reply)
    }
}
