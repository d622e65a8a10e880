//! Changes to deployments and definitions. Flowable keeps the repository; native instances follow what it does.

use flowshift_engine::Name;
use flowshift_flowable::route::Resource;
use flowshift_flowable::{Label, List, Request};
use flowshift_runtime::Runtime;
use flowshift_runtime::index::Term;
use serde_json::Value;

use super::both::succeeded;
use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::reply::{Engine, Refusal, Reply};

impl Front {
    pub(super) async fn change_repository(&self, call: &mut Call<'_>) -> Handled {
        let reply = match affected_definitions(call) {
            definitions if definitions.is_empty() => self.forward(call).await,
            definitions => self.change_on_both(call, &definitions).await,
        };
        self.forget_versions();
        reply
    }

    async fn change_on_both(&self, call: &mut Call<'_>, definitions: &[Name]) -> Handled {
        let request = self.native.admit(call).await?;
        let runtime = &self.native.runtime;
        let effect = Effect::of(&request);
        if effect == Effect::Migrate
            && (has_running(runtime, definitions).await? || has_running(&runtime.frozen(), definitions).await?)
        {
            let cause = "This would miss the native instances, and move the originals of imported ones: migrate instances one by one";
            return Err(Label::NotImplemented.because(cause).into());
        }
        if effect.reaches_originals() && has_running(&runtime.frozen(), definitions).await? {
            let cause = "This would reactivate or delete the originals of imported instances: run `flowshift import finalize` first";
            return Err(Label::NotImplemented.because(cause).into());
        }
        if effect == Effect::Delete && has_running(runtime, definitions).await? {
            // Flowable's own database refuses this while it has instances.
            return Err(Label::Internal.because("The deployment still has running instances").into());
        }
        if effect == Effect::Scheduled && has_running(runtime, definitions).await? {
            let cause = "Suspending or activating instances at a later date would miss the native ones";
            return Err(Label::NotImplemented.because(cause).into());
        }

        let reply = self.forward(call).await?;
        if !reply.response.status().is_success()
            || matches!(effect, Effect::Scheduled | Effect::OnDefinition | Effect::Migrate)
        {
            if let [definition] = definitions {
                _ = self.upstream.sync_definition(runtime, definition).await;
            }
            return Ok(reply);
        }
        succeeded(Engine::Light, self.native.api.handle(&request).await)?;
        Ok(Reply { engine: Engine::Merged, ..reply })
    }
}

/// The known definitions that a request changes or deletes.
fn affected_definitions(call: &Call<'_>) -> Vec<Name> {
    let Ok(route) = &call.route else { return Vec::new() };
    let ids =
        call.registry.definitions().filter(|definition| match (route.endpoint.resource, route.arguments.first()) {
            (Resource::Item(List::Deployments), Some(id)) => *definition.deployment == **id,
            (Resource::Item(List::Definitions), Some(id)) => *definition.id == **id,
            (_, Some(id)) => route.template().ends_with("migrate") && *definition.id == **id,
            _ => false,
        });
    ids.map(|definition| definition.id.clone()).collect()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Effect {
    /// Touches no instance.
    OnDefinition,
    SuspendInstances,
    ActivateInstances,
    Scheduled,
    Migrate,
    Delete,
    DeleteWithInstances,
}

impl Effect {
    fn of(request: &Request) -> Self {
        if request.method == http::Method::POST {
            return Self::Migrate;
        }
        if request.method == http::Method::DELETE {
            // Spring reads `on`, `yes` and `1` as true too, so only a plain no is taken for one.
            let cascade = form_urlencoded::parse(request.query.as_bytes()).find(|(name, _)| name == "cascade");
            let is_plain = cascade.is_none_or(|(_, value)| value.is_empty() || value.eq_ignore_ascii_case("false"));
            return if is_plain { Self::Delete } else { Self::DeleteWithInstances };
        }
        let body = serde_json::Deserializer::from_slice(&request.body).into_iter::<Value>().next();
        let Some(Ok(body)) = body else { return Self::ActivateInstances };
        match &body["includeProcessInstances"] {
            Value::Null | Value::Bool(false) => Self::OnDefinition,
            _ if !body["date"].is_null() => Self::Scheduled,
            _ if body["action"] == "suspend" => Self::SuspendInstances,
            _ => Self::ActivateInstances,
        }
    }

    fn reaches_originals(self) -> bool {
        matches!(self, Self::ActivateInstances | Self::Scheduled | Self::DeleteWithInstances)
    }
}

async fn has_running(runtime: &Runtime, definitions: &[Name]) -> Result<bool, Refusal> {
    Ok(runtime.count_instances(Term::Definition, definitions).await? > 0)
}
