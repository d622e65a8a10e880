//! Lets a request in to the native engine.

use std::collections::HashMap;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_flowable::{Api, Intent, Label, Request, Unrouted};
use flowshift_runtime::Runtime;
use http::StatusCode;

use super::auth::{Caller, Logins, unauthorized};
use super::call::Call;
use super::health::Health;
use super::reply::{Engine, Handled, Refusal, Reply};

pub struct Native {
    pub runtime: Runtime,
    pub api: Api,
    /// For each configured login, the API that is confined to what it may do.
    pub own_apis: HashMap<Name, Api>,
    pub logins: Logins,
    pub health: Health,
    pub settings: NativeSettings,
}

pub struct NativeSettings {
    /// The largest body that is parsed, in bytes.
    pub largest_body: usize,
    /// Whether `X-Forwarded-*` headers decide the `url` fields.
    pub trust_forwarded: bool,
    /// Whether the store outlasts the process.
    pub may_own: bool,
}

impl Native {
    pub async fn answer(&self, call: &mut Call<'_>) -> Handled {
        let request = self.admit(call).await?;
        let api = self.api_for(request.user.as_deref());
        if call.is_start() {
            self.require_room()?;
        }
        let response = match &call.route {
            Ok(route) => api.handle_routed(route, &request).await,
            Err(_) => api.handle(&request).await,
        };
        Ok(Reply::whole(Engine::Light, response))
    }

    pub fn api_for(&self, user: Option<&str>) -> &Api {
        user.and_then(|user| self.own_apis.get(user)).unwrap_or(&self.api)
    }

    /// `None` is a request that can touch no instance.
    pub async fn intent(&self, call: &mut Call<'_>) -> Result<Option<Intent>, Refusal> {
        let needs_body = match &call.route {
            Ok(route) => route.intent_needs_body(),
            Err(Unrouted::OddSpelling) => return Err(odd_spelling(call)),
            Err(Unrouted::UnknownPath | Unrouted::WrongMethod) => return Ok(None),
        };
        let limit = self.settings.largest_body;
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
            Err(malformed) => self.authenticate(call).await.and(Err(malformed.into())),
        }
    }

    pub fn require_room(&self) -> Result<(), Refusal> {
        if self.health.is_nearly_full() {
            return Err(Refusal::unavailable("Redis is nearly full, so no instance can start until others have ended"));
        }
        Ok(())
    }

    /// Authenticates the caller, and only then reads the body.
    pub async fn admit(&self, call: &mut Call<'_>) -> Result<Request, Refusal> {
        let user = match self.authenticate(call).await? {
            Caller::Named(name) => Some(name.to_string()),
            Caller::Unnamed if call.is_write() => {
                let cause = "The native engine records who acts, and this login shows no name: set --caller-name";
                return Err(Label::NotImplemented.because(cause).into());
            }
            Caller::Unnamed | Caller::Anonymous => None,
        };
        if call.base.is_none() {
            return Err(Label::NotFound.because(format!("No API is served at {}", call.head.uri.path())).into());
        }
        if !self.health.store_answers() {
            // The store may be back since the last poll; or it may be back and not be the same.
            self.runtime.refresh().await?;
        }
        let request = call.whole(self.settings.largest_body).await?;
        let accept = call.head.headers.get_all(http::header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let request = request.accepting(accept);
        Ok(Request { user, base_url: call.base_url(self.settings.trust_forwarded), ..request })
    }

    pub async fn authenticate(&self, call: &mut Call<'_>) -> Result<Caller, Refusal> {
        if let Some(caller) = &call.caller {
            return Ok(caller.clone());
        }
        let caller = self.logins.admit(&call.head, call.route.as_ref().ok()).await?;
        Ok(call.caller.insert(caller).clone())
    }
}

/// Refused as Spring Security would, and never forwarded: a lenient server might resolve it to any instance.
fn odd_spelling(call: &Call<'_>) -> Refusal {
    match call.head.uri.path().to_ascii_lowercase().contains("%2f") {
        true => Refusal::gateway(StatusCode::BAD_REQUEST, "The path holds an encoded slash"),
        false => unauthorized(),
    }
}
