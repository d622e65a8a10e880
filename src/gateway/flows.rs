//! Lets a request in to `/api/flow`.

use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_flowable::{Groups, Label, Route, Service};
use http::request::Parts;
use http::{Method, Response};

use super::auth::{Caller, basic_login, unauthorized};
use super::call::Call;
use super::reply::Refusal;
use super::{LocalLogins, Native, UpstreamGroups};
use crate::flow_api::{self, Login, Operation, Roles};

pub struct FlowDoor {
    pub roles: Roles,
    pub beside_flowable: Option<BesideFlowable>,
}

/// In front of Flowable, the configured logins count for this API only, and Flowable's own users count as people.
pub struct BesideFlowable {
    pub configured: Option<LocalLogins>,
    pub groups: Arc<UpstreamGroups>,
    /// The gateway's account on Flowable, which is a service.
    pub account: Option<Name>,
}

impl FlowDoor {
    pub(super) async fn answer(&self, native: &Native, call: &mut Call<'_>) -> Result<Response<Bytes>, Refusal> {
        let login = self.admit(native, &call.head).await?;
        if !native.settings.may_own {
            return Err(Label::NotImplemented.because("Flows need Redis: restart the gateway with --redis URL").into());
        }
        let is_start = flow_api::find(call.head.uri.path()).is_some_and(|(operation, _)| operation == Operation::Start);
        if is_start {
            native.require_room()?;
        }
        let body = call.whole(native.settings.largest_body).await?.body;
        Ok(flow_api::handle(&login, &call.head, body).await)
    }

    async fn admit(&self, native: &Native, head: &Parts) -> Result<Login, Refusal> {
        let is_configured = || basic_login(&head.headers).is_some_and(|(name, _)| self.roles.get(&name).is_some());
        let caller = match &self.beside_flowable {
            None => Some(native.logins.admit(head, None).await?),
            Some(BesideFlowable { configured: Some(logins), .. }) if is_configured() => {
                logins.admit(&head.headers).await
            }
            Some(flowable) => return flowable.admit(native, head).await,
        };
        let Some(Caller::Named(name)) = caller else { return Err(unauthorized()) };
        self.roles.get(&name).map(Login::with_stored_groups).ok_or_else(unauthorized)
    }
}

impl BesideFlowable {
    /// Whoever Flowable lets list tasks, if the login has a name.
    async fn admit(&self, native: &Native, head: &Parts) -> Result<Login, Refusal> {
        let route = Route::parse(Service::Process, &Method::GET, "/runtime/tasks").ok();
        let Caller::Named(name) = native.logins.admit(head, route.as_ref()).await? else { return Err(unauthorized()) };
        let is_service = self.account.as_ref() == Some(&name);
        let groups = if is_service { Vec::new() } else { self.groups.of(&name).await? };
        Ok(Login::unconfined(&native.runtime, name, groups, is_service))
    }
}
