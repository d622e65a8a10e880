//! The gateway: each request goes to the one engine that owns what it asks about, or to both for a list.

mod auth;
mod buffers;
mod call;
mod flows;
mod front;
mod groups;
mod health;
mod native;
mod pages;
mod reply;
mod returned;
mod server;

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use flowshift_flowable::route::Resource;
use flowshift_flowable::upstream::Body;
use flowshift_runtime::Trace;
use flowshift_shadow::Shadow;
use http::{Method, Request, Response};
use hyper::body::Incoming;

pub use self::auth::{CallerName, LocalLogins, Logins, UpstreamLogins, hash_password};
use self::call::{Call, Peer};
pub use self::flows::{BesideFlowable, FlowDoor};
pub use self::front::{BreakerSettings, BreakerState, CallbackTap, Front, FrontSettings, RAMP_STEPS};
pub use self::groups::{LocalGroups, UpstreamGroups};
pub use self::health::{Health, NEARLY_FULL};
pub use self::native::{Native, NativeSettings};
use self::reply::Reply;
pub use self::reply::{Engine, json_response, problem};
use self::returned::Returned;
pub use self::server::{ServerSettings, serve, tls_acceptor};
use crate::flow_api;
use crate::metrics::Metrics;

pub struct Gateway {
    pub native: Arc<Native>,
    /// Absent once Flowable is retired.
    pub front: Option<Front>,
    pub flows: FlowDoor,
    pub metrics: Arc<Metrics>,
}

impl Gateway {
    pub fn shadow(&self) -> Option<&Shadow> {
        self.front.as_ref()?.shadow.as_ref()
    }

    async fn handle(&self, request: Request<Incoming>, peer: &Peer) -> Response<Body> {
        let began = Instant::now();
        let mut call = Call::new(request, peer, self.native.runtime.registry());
        let is_start = call.is_start();
        let is_flow = call.head.uri.path().starts_with(flow_api::BASE);
        let operation = is_flow.then(|| flow_api::find(call.head.uri.path())).flatten();
        let (method, route) = (call.head.method.clone(), operation.map_or(call.template(), |(_, path)| path));
        let light = |response| Reply::whole(Engine::Light, response);
        let trace = Trace::of(&call.head.headers);
        let handled = {
            let handling = pin!(async {
                match &self.front {
                    _ if is_flow => Box::pin(self.flows.answer(&self.native, &mut call)).await.map(light),
                    Some(front) => front.handle(&mut call).await,
                    None if call.registry.rollbacks_begun() => {
                        Returned { native: &self.native, front: None }.handle(&mut call).await
                    }
                    None => self.native.answer(&mut call).await,
                }
            });
            Trace::around(trace.clone(), handling).await
        };
        let is_read = || method == Method::GET || call.route.is_ok() && !call.is_write();
        let reply = handled.unwrap_or_else(Reply::from).within_budget(is_read, self.native.settings.largest_body);
        let (engine, status, took) = (reply.engine, reply.response.status(), began.elapsed());
        self.metrics.request(engine, route, &method, status, took);
        if status.is_success()
            && call.route.as_ref().is_ok_and(|route| matches!(route.endpoint.resource, Resource::Missing(_)))
        {
            self.metrics.unserved(&method, route);
        }
        if is_start && engine == Engine::Flowable && status.is_success() {
            self.metrics.instance(engine, "started");
        }
        let trace = trace.as_ref().map(Trace::id);
        tracing::debug!(engine = engine.name(), %method, route, status = status.as_u16(), ?took, trace, "request");
        reply.into_response()
    }
}
