//! What Spring makes of a request's `Accept` header, and of a path that looks like a file's name.

use bytes::Bytes;
use flowshift_engine::Dialect;
use http::header::{ACCEPT, CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{HeaderValue, Method, Response, StatusCode};

use crate::route::Resource::*;
use crate::{List, Route};

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// `AbstractMessageConverterMethodProcessor.SAFE_EXTENSIONS`.
const SAFE_EXTENSIONS: &str = "txt text yml properties csv json xml atom rss png jpe jpeg jpg gif wbmp bmp";

/// Whether Flowable maps the endpoint with `produces = "application/json"`, so that it never runs for another type.
pub fn promises_json(route: &Route) -> bool {
    let is_read = route.method == Method::GET;
    match route.endpoint.resource {
        Item(List::Deployments) => true,
        _ if route.method == Method::DELETE => false,
        VariableData => route.template().starts_with("runtime/tasks"),
        VariablesAsync => route.template().starts_with("runtime/executions"),
        Item(List::Tasks) => route.method != Method::POST,
        Item(List::Jobs | List::TimerJobs | List::DeadLetterJobs) | HistoryJob => is_read,
        Collection(List::Executions | List::DeadLetterJobs) => is_read,
        RowData(_) | Stacktrace(_) | HistoricVariableData | AttachmentContent | FileData | DefinitionFile => false,
        BulkDelete | BulkErase | Signals | VariableAsync | InstanceDiagram | DefinitionImage | Missing(_) => false,
        _ => true,
    }
}

pub fn not_acceptable(dialect: Dialect) -> Response<Bytes> {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = StatusCode::NOT_ACCEPTABLE;
    response.headers_mut().extend(dialect.names_acceptable_types().then_some((ACCEPT, JSON)));
    response
}

/// Keeps a browser from saving JSON under a name that the path chose, such as `variables/run.bat`.
pub fn guard_file_name(path: &str, response: &mut Response<Bytes>) {
    let Some((_, extension)) = path.rsplit_once('.').filter(|(_, rest)| !rest.is_empty() && !rest.contains('/')) else {
        return;
    };
    let is_safe = SAFE_EXTENSIONS.split(' ').any(|safe| safe.eq_ignore_ascii_case(extension));
    if !is_safe && response.headers().get(CONTENT_TYPE) == Some(&JSON) {
        response.headers_mut().insert(CONTENT_DISPOSITION, HeaderValue::from_static("inline;filename=f.txt"));
    }
}
