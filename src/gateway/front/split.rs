//! Chooses the engine of a new instance. This is the only request that is ever split.

use flowshift_engine::state::SubscriptionKind;
use flowshift_flowable::{Start, StartBy};
use flowshift_runtime::registry::{DefinitionRecord, Registry, Route};
use flowshift_runtime::stable_hash;
use http::StatusCode;

use super::versions::Wanted;
use super::{Front, Handled};
use crate::gateway::auth::Caller;
use crate::gateway::call::Call;
use crate::gateway::reply::{ENGINE_HEADER, Engine, Reply};

impl Front {
    /// For the gateway that made the change.
    pub fn route_changed(&self, route: &Route) {
        let Route { key, tenant, percent, changed, origin, .. } = route;
        tracing::info!(key = &**key, tenant = &**tenant, percent, %changed, origin, "route changed");
        self.forget_versions();
    }

    pub(super) async fn start(&self, call: &mut Call<'_>, start: &Start) -> Handled {
        if self.starts_natively(call, start).await {
            let reply = self.natively(call).await.unwrap_or_else(Reply::from);
            // These two mean that nothing was stored and nothing was called.
            if ![StatusCode::SERVICE_UNAVAILABLE, StatusCode::NOT_IMPLEMENTED].contains(&reply.response.status()) {
                return Ok(reply);
            }
        }
        self.forward(call).await
    }

    async fn starts_natively(&self, call: &mut Call<'_>, start: &Start) -> bool {
        let is_test = !self.settings.testers.is_empty() && asks_for_native(call) && self.is_tester(call).await;
        if is_test {
            self.learn_of(start).await;
        }
        let registry = self.native.runtime.registry();
        let Some(meant) = meant_by(&registry, start) else { return false };
        let route = registry.route(&meant.key, &meant.tenant);
        let is_in_share =
            route.is_some_and(|route| bucket(&meant.tenant, start.business_key.as_deref()) < route.percent);
        let health = &self.native.health;
        if !(is_in_share || is_test) || !health.store_answers() || health.is_nearly_full() {
            return false;
        }
        // A caller who is refused gets Flowable's own refusal.
        if self.native.authenticate(call).await.is_err() {
            return false;
        }

        let wanted = match start.by {
            StartBy::DefinitionId(_) => Wanted::Id(meant.id.clone()),
            _ => Wanted::Latest { key: meant.key.clone(), tenant: meant.tenant.clone() },
        };
        let Some(confirmed) = self.confirm(wanted).await else { return false };
        let is_still_meant =
            meant_by(&self.native.runtime.registry(), start).is_some_and(|now| now.id == confirmed.definition.id);
        let is_approved = confirmed.is_ready || route.is_some_and(|route| route.approved == confirmed.definition.id);
        is_still_meant && (is_test || (is_in_share && is_approved)) && self.breaker.admits_start()
    }

    async fn is_tester(&self, call: &mut Call<'_>) -> bool {
        let caller = self.native.authenticate(call).await;
        matches!(caller, Ok(Caller::Named(name)) if self.settings.testers.iter().any(|tester| **tester == *name))
    }

    /// A tester may start a definition that no route has made the gateway copy yet. If this fails, Flowable starts it.
    async fn learn_of(&self, start: &Start) {
        let runtime = &self.native.runtime;
        match &start.by {
            _ if meant_by(&runtime.registry(), start).is_some() => {}
            StartBy::Key(key) => _ = self.upstream.sync_latest(runtime, key, &start.tenant).await,
            StartBy::DefinitionId(id) => _ = self.upstream.definition(runtime, id).await,
            StartBy::Message(_) => {}
        }
    }
}

/// The definition that the native engine would start.
fn meant_by<'a>(registry: &'a Registry, start: &'a Start) -> Option<&'a DefinitionRecord> {
    let definition = match &start.by {
        StartBy::Key(key) => registry.latest(key, &start.tenant)?,
        StartBy::DefinitionId(id) => registry.definition(id)?,
        StartBy::Message(name) => registry.started_by(SubscriptionKind::Message, name, &start.tenant).next()?.0,
    };
    Some(definition)
}

/// From 0 to 99. A business key always gets the same one, so raising the percentage only ever moves keys one way.
fn bucket(tenant: &str, business_key: Option<&str>) -> u8 {
    match business_key.filter(|key| !key.is_empty()) {
        Some(key) => (stable_hash(&format!("{tenant}\0{key}")) % 100) as u8,
        None => fastrand::u8(..100),
    }
}

fn asks_for_native(call: &Call<'_>) -> bool {
    call.header(ENGINE_HEADER).is_some_and(|engine| engine.eq_ignore_ascii_case(Engine::Light.name()))
        || call.head.uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "lightflow=true"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn similar_business_keys_spread_evenly() {
        let below = (0..10_000).filter(|order| bucket("", Some(&format!("order-{order}"))) < 25).count();
        assert!((2350..2650).contains(&below), "{below}");
    }
}
