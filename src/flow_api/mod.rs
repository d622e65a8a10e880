//! `/api/flow`: JSON flows over HTTP. `openapi.json` beside this file is the contract.

mod handlers;
mod logins;
mod render;
mod request;

use bytes::Bytes;
use flowshift_engine::Error as EngineError;
use flowshift_runtime::Error;
use http::header::ALLOW;
use http::request::Parts;
use http::{HeaderValue, Method, Response, StatusCode};

pub use self::logins::{Login, Roles};
use self::request::Request;
use crate::gateway::{json_response, problem};

pub const BASE: &str = "/api/flow/";

const OPENAPI: &str = include_str!("openapi.json");
const SCHEMA: &str = include_str!("flow.schema.json");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Define,
    Definitions,
    Definition,
    Split,
    Start,
    Complete,
    Claim,
    Cancel,
    State,
    Tasks,
    OpenApi,
    Schema,
}

/// Each operation with its method, its path, and the parameters that it takes besides `tenant`.
static OPERATIONS: [(Operation, Method, &str, &[&str]); 12] = [
    (Operation::Define, Method::POST, "/api/flow/define", &["percent"]),
    (Operation::Definitions, Method::GET, "/api/flow/definitions", &[]),
    (Operation::Definition, Method::GET, "/api/flow/definition", &["template", "version"]),
    (Operation::Split, Method::POST, "/api/flow/split", &["template", "version", "percent", "otherwise"]),
    (Operation::Start, Method::POST, "/api/flow/start", &["template", "version", "flowId"]),
    (Operation::Complete, Method::POST, "/api/flow/complete", &["flowId", "step", "nextStep"]),
    (Operation::Claim, Method::POST, "/api/flow/claim", &["flowId", "step", "assignee"]),
    (Operation::Cancel, Method::POST, "/api/flow/cancel", &["flowId", "reason"]),
    (Operation::State, Method::GET, "/api/flow/state", &["flowId"]),
    (Operation::Tasks, Method::GET, "/api/flow/tasks", &["assignee", "candidateGroup", "start", "size"]),
    (Operation::OpenApi, Method::GET, "/api/flow/openapi.json", &[]),
    (Operation::Schema, Method::GET, "/api/flow/schema.json", &[]),
];

/// A status and a JSON body.
type Answer = Result<(StatusCode, Bytes), Error>;

/// The operation at a path, and that path as a label for metrics.
pub fn find(path: &str) -> Option<(Operation, &'static str)> {
    OPERATIONS.iter().find(|(_, _, known, _)| *known == path).map(|(operation, _, path, _)| (*operation, *path))
}

pub async fn handle(login: &Login, head: &Parts, body: Bytes) -> Response<Bytes> {
    let Some((operation, method, _, parameters)) = OPERATIONS.iter().find(|(_, _, path, _)| *path == head.uri.path())
    else {
        return problem(StatusCode::NOT_FOUND, &format!("There is no such operation: see {BASE}openapi.json"));
    };
    if head.method != method {
        let mut response = problem(StatusCode::METHOD_NOT_ALLOWED, &format!("This operation takes {method}"));
        response.headers_mut().insert(ALLOW, HeaderValue::from_static(method.as_str()));
        return response;
    }
    let answer = async { dispatch(*operation, &Request::new(login, head, parameters, body)?).await };
    match answer.await {
        Ok((status, body)) => json_response(status, body),
        Err(error) => problem(status_of(&error), &error.to_string()),
    }
}

async fn dispatch(operation: Operation, request: &Request<'_>) -> Answer {
    match operation {
        Operation::Define => handlers::define(request).await,
        Operation::Definitions => handlers::definitions(request).await,
        Operation::Definition => handlers::definition(request).await,
        Operation::Split => handlers::split(request).await,
        Operation::Start => handlers::start(request).await,
        Operation::Complete => handlers::complete(request).await,
        Operation::Claim => handlers::claim(request).await,
        Operation::Cancel => handlers::cancel(request).await,
        Operation::State => handlers::state(request).await,
        Operation::Tasks => handlers::tasks(request).await,
        Operation::OpenApi => Ok((StatusCode::OK, OPENAPI.into())),
        Operation::Schema => Ok((StatusCode::OK, SCHEMA.into())),
    }
}

fn status_of(error: &Error) -> StatusCode {
    match error {
        Error::Engine(EngineError::Forbidden(_)) => StatusCode::FORBIDDEN,
        Error::Engine(EngineError::NotFound(_)) => StatusCode::NOT_FOUND,
        Error::Engine(EngineError::Conflict(_) | EngineError::AlreadyClaimed { .. }) => StatusCode::CONFLICT,
        // A flow calls nothing while it moves, so a transition can fail only on what it was given.
        Error::Engine(_) => StatusCode::BAD_REQUEST,
        error if error.left_no_trace() => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn the_openapi_document_has_every_operation_and_parameter() {
        let document: Value = serde_json::from_str(OPENAPI).unwrap();
        assert_eq!(document["paths"].as_object().unwrap().len(), OPERATIONS.len());
        for (_, method, path, parameters) in &OPERATIONS {
            let described = &document["paths"][path][method.as_str().to_lowercase()];
            let resolve = |parameter: &'_ Value| match parameter["$ref"].as_str() {
                Some(reference) => document.pointer(&reference[1..]).unwrap().clone(),
                None => parameter.clone(),
            };
            let listed = described["parameters"].as_array().unwrap_or_else(|| panic!("{path}")).iter().map(resolve);
            let names: Vec<_> = listed.filter(|it| it["in"] == "query" && it["name"] != "tenant").collect();
            assert_eq!(names.iter().map(|it| it["name"].as_str().unwrap()).collect::<Vec<_>>(), *parameters, "{path}");
        }
    }
}
