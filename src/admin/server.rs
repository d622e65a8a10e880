//! The admin port. Health, metrics and the console's files are open; all else needs the token.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use flowshift_import::RunRecord;
use http::header::{AUTHORIZATION, CACHE_CONTROL, REFERRER_POLICY, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderName, StatusCode};
use tokio_util::sync::CancellationToken;

use super::{
    ConsoleArgs, Failure, census, dead_letters, definitions, evidence, instances, models, overview, pages, retirement,
    routes,
};
use crate::gateway::Gateway;

/// Answers hold instances' data, and a browser must neither keep one nor guess its type.
const PRIVATE: [(HeaderName, &str); 3] =
    [(CACHE_CONTROL, "no-store"), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "no-referrer")];

/// `stopping` makes the gateway unready.
pub fn router(gateway: Arc<Gateway>, console: &ConsoleArgs, token: &str, stopping: CancellationToken) -> Router {
    let token = blake3::hash(format!("Bearer {token}").as_bytes());
    let guarded = Router::new()
        .route("/routes", get(routes::list).post(routes::set))
        .route("/report", get(evidence::report))
        .route("/evidence", post(evidence::decide))
        .route("/retirement", get(retirement::get))
        .route("/status", get(overview::status))
        .route("/census", post(census::take))
        .route("/definitions", get(overview::list).post(census::read_definitions))
        .route("/definitions/{id}", get(definitions::get))
        .route("/definitions/{id}/file", get(definitions::file))
        .route("/definitions/{id}/divergence", get(definitions::divergence))
        .route("/instances", get(instances::search))
        .route("/instances/{id}", get(instances::get))
        .route("/dead-letters", get(dead_letters::list))
        .route("/dead-letters/{id}/retry", post(dead_letters::retry))
        .route("/imports", get(imports))
        .route("/models/layout", post(models::lay_out))
        .route("/models/check", post(models::check))
        .route("/models/deploy", post(models::deploy))
        .layer(DefaultBodyLimit::max(gateway.native.settings.largest_body))
        .with_state(gateway.clone());
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async move |State(gateway): State<Arc<Gateway>>| readiness(&gateway, &stopping)))
        .route("/metrics", get(metrics))
        .with_state(gateway)
        .merge(guarded.route_layer(middleware::from_fn_with_state(token, require_token)))
        .merge(pages::router(console))
        .layer(middleware::map_response(async |response: Response| (PRIVATE, response)))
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

async fn imports(State(gateway): State<Arc<Gateway>>) -> Result<Json<Vec<RunRecord>>, Failure> {
    Ok(Json(flowshift_import::runs(&gateway.native.runtime).await?))
}

async fn metrics(State(gateway): State<Arc<Gateway>>) -> Response {
    gateway.metrics.page(&gateway.native.runtime, &gateway.native.health, gateway.front.as_ref()).await
}
