//! Lays out, checks and deploys the designer's models.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_engine::definition::{Finding, Verdict};
use flowshift_flowable::diagram::Diagram;
use flowshift_flowable::{Request, Upstream};
use flowshift_runtime::registry::Deployment;
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::{Body, Failure};
use crate::gateway::Gateway;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    xml: String,
    #[serde(default)]
    tenant: Name,
    /// `USER:PASSWORD` on Flowable. A model can run code there, so the admin token alone must not deploy one.
    login: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checked {
    verdict: Verdict,
    findings: Vec<Finding>,
    /// They need `--allow-host`.
    forbidden_hosts: Vec<String>,
}

#[derive(Serialize)]
pub struct Deployed {
    id: Name,
    key: Name,
    version: u32,
}

#[derive(Deserialize)]
pub struct Process {
    xml: String,
    key: String,
}

/// A `BPMNDiagram` element for a process that has no complete one.
pub async fn lay_out(Body(process): Body<Process>) -> Result<Json<Option<String>>, Failure> {
    let diagram = Diagram::read(process.xml.as_bytes(), &process.key);
    Ok(Json(diagram.map_err(|error| Failure(StatusCode::BAD_REQUEST, error.to_string()))?.missing_interchange()))
}

pub async fn check(State(gateway): State<Arc<Gateway>>, Body(draft): Body<Draft>) -> Result<Json<Checked>, Failure> {
    let runtime = &gateway.native.runtime;
    let model = runtime.read_model(draft.xml.as_bytes());
    let keys: Vec<_> = model.processes.iter().map(|process| &*process.definition.key).collect();
    let (mut findings, mut forbidden_hosts) = (model.findings.clone(), Vec::new());
    for process in &model.processes {
        let own = runtime.findings(process, &draft.tenant, &keys).await?;
        findings.extend(own.into_iter().filter(|finding| Some(finding) != process.outer_cause.as_ref()));
        forbidden_hosts.extend(runtime.forbidden_hosts(process).into_iter().map(String::from));
    }
    Ok(Json(Checked { verdict: Verdict::of(&findings), findings, forbidden_hosts }))
}

/// To Flowable while there is one, which keeps the repository.
pub async fn deploy(
    State(gateway): State<Arc<Gateway>>,
    Body(draft): Body<Draft>,
) -> Result<Json<Vec<Deployed>>, Failure> {
    let runtime = &gateway.native.runtime;
    let model = runtime.read_model(draft.xml.as_bytes());
    let Some(key) = model.processes.first().map(|process| process.definition.key.clone()) else {
        let cause = model.findings.first().map(ToString::to_string);
        return Err(Failure(StatusCode::BAD_REQUEST, cause.unwrap_or_default()));
    };
    let file = format!("{}.bpmn20.xml", key.replace(|it: char| !it.is_ascii_alphanumeric() && it != '-', "_"));
    let deployment = match &gateway.front {
        Some(front) => {
            let deployment = upload(&front.upstream, &file, &draft).await?;
            front.forget_versions();
            front.upstream.sync_deployment(runtime, &deployment).await.map_err(|error| {
                let cause = format!("the model was deployed, but cannot be read back: {error}");
                Failure(StatusCode::SERVICE_UNAVAILABLE, cause)
            })?;
            deployment
        }
        None => {
            let deployment = Deployment { name: Some(key.clone()), tenant: draft.tenant, ..Deployment::default() };
            runtime.deploy(deployment, vec![(file.into(), draft.xml.into())]).await.map_err(Failure::refusal)?.id
        }
    };
    tracing::info!(key = &*key, deployment = &*deployment, "the operator deployed a model");
    let registry = runtime.registry();
    let deployed = registry.definitions().filter(|definition| definition.deployment == deployment);
    Ok(Json(deployed.map(|it| Deployed { id: it.id.clone(), key: it.key.clone(), version: it.version }).collect()))
}

/// Gives the deployment's id.
async fn upload(upstream: &Upstream, file: &str, Draft { xml, tenant, login }: &Draft) -> Result<Name, Failure> {
    let forbidden = |cause: &str| Failure(StatusCode::FORBIDDEN, cause.to_owned());
    let login = login.as_ref().ok_or_else(|| forbidden("deploying to Flowable needs a login of Flowable's"))?;
    let mut login = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login)))?;
    login.set_sensitive(true);

    // No text holds its own hash.
    let boundary = blake3::hash(format!("{tenant}{xml}").as_bytes()).to_hex();
    let part = |name: &str, content: &str| {
        format!("--{boundary}\r\nContent-Disposition: form-data; name={name}\r\n\r\n{content}\r\n")
    };
    let tenant = if tenant.is_empty() { String::new() } else { part("\"tenantId\"", tenant) };
    let model = part(&format!("\"file\"; filename=\"{file}\""), xml);
    let request = Request {
        content_type: Some(format!("multipart/form-data; boundary={boundary}")),
        body: Bytes::from(format!("{tenant}{model}--{boundary}--\r\n")),
        ..Request::new(Method::POST, "/repository/deployments")
    };
    let answer = upstream.send_with(&request, HeaderMap::from_iter([(AUTHORIZATION, login)])).await?;
    let body: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    match (answer.status(), body["id"].as_str()) {
        (StatusCode::CREATED, Some(id)) => Ok(id.into()),
        (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => Err(forbidden("Flowable refused this login")),
        (status, _) => {
            let cause = body["exception"].as_str().map_or_else(|| status.to_string(), String::from);
            Err(Failure(StatusCode::CONFLICT, format!("Flowable refused the model: {cause}")))
        }
    }
}
