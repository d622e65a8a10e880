//! The admin port. Health and metrics are open, for probes and scrapers; all else needs the token.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use tokio_util::sync::CancellationToken;

use super::{Failure, retirement, routes};
use crate::gateway::Gateway;

/// `more` is guarded by the token too. `stopping` makes the gateway unready.
pub fn router(gateway: Arc<Gateway>, more: Router, token: &str, stopping: CancellationToken) -> Router {
    let token = blake3::hash(format!("Bearer {token}").as_bytes());
    let guarded = Router::new()
        .route("/routes", get(routes::list).post(routes::set))
        .route("/retirement", get(retirement::get))
        .with_state(gateway.clone())
        .merge(more);
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async move |State(gateway): State<Arc<Gateway>>| readiness(&gateway, &stopping)))
        .route("/metrics", get(metrics))
        .with_state(gateway)
        .merge(guarded.route_layer(middleware::from_fn_with_state(token, require_token)))
}

async fn require_token(State(token): State<blake3::Hash>, request: Request, next: Next) -> Response {
    // Hashes compare in constant time.
    if request.headers().get(AUTHORIZATION).is_some_and(|given| blake3::hash(given.as_bytes()) == token) {
        return next.run(request).await;
    }
    let refusal =
        Failure(StatusCode::UNAUTHORIZED, "the admin token is missing or wrong: set FLOWSHIFT_ADMIN_TOKEN".into());
    ([(WWW_AUTHENTICATE, "Bearer")], refusal).into_response()
}

/// In front of Flowable the gateway stays ready without Redis, since Flowable's instances still need it.
fn readiness(gateway: &Gateway, stopping: &CancellationToken) -> (StatusCode, &'static str) {
    match (gateway.native.health.store_answers(), gateway.front.is_some()) {
        _ if stopping.is_cancelled() => (StatusCode::SERVICE_UNAVAILABLE, "shutting down\n"),
        (true, _) => (StatusCode::OK, "ready\n"),
        (false, true) => (StatusCode::OK, "ready for Flowable's instances only: Redis is unavailable\n"),
        (false, false) => (StatusCode::SERVICE_UNAVAILABLE, "Redis is unavailable\n"),
    }
}

async fn metrics(State(gateway): State<Arc<Gateway>>) -> Response {
    gateway.metrics.page(&gateway.native.runtime, &gateway.native.health, gateway.front.as_ref()).await
}
