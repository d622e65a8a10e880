//! The console's files. They hold no data, and so need no token: a page asks for one, and sends it to the admin API.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::StatusCode;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};

use super::Failure;

/// Only the console's own files run or load, and no text becomes markup except through its one policy.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types svg";
/// bpmn-js writes markup with styles of its own, and its icons are a font.
const DESIGNER_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    img-src 'self' data:; font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'";

const PAGE: &str = include_str!("console/index.html");

macro_rules! built_in {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("console/", $name)))),+] };
}

const FILES: &[(&str, &str)] = built_in![
    "api.js",
    "designer/designer.css",
    "designer/file.js",
    "designer/findings.js",
    "designer/library.js",
    "designer/page.js",
    "designer/panel.js",
    "designer/properties.js",
    "designer/publish.js",
    "dial.js",
    "dom.js",
    "format.js",
    "icon.svg",
    "main.js",
    "pages/dead-letters.js",
    "pages/definition.js",
    "pages/divergence.js",
    "pages/imports.js",
    "pages/instance.js",
    "pages/instances.js",
    "pages/overview-table.js",
    "pages/overview.js",
    "pages/sign-in.js",
    "sheet.js",
    "styles/base.css",
    "styles/frame.css",
    "styles/pages.css",
    "widgets.js",
];

/// All that is served of bpmn-js, below its `dist`.
const LIBRARY: [&str; 5] = [
    "bpmn-modeler.production.min.js",
    "assets/diagram-js.css",
    "assets/bpmn-js.css",
    "assets/bpmn-font/css/bpmn.css",
    "assets/bpmn-font/font/bpmn.woff2",
];

#[derive(clap::Args)]
pub struct ConsoleArgs {
    /// The folder in which npm has installed bpmn-js, for the console's designer [default: ~/.local/state/flowshift/designer]
    #[arg(long, value_name = "FOLDER")]
    designer: Option<PathBuf>,
}

pub fn router(args: &ConsoleArgs) -> Router {
    let page = |policy| async move || ([(CONTENT_SECURITY_POLICY, policy)], typed("index.html", PAGE));
    let folder = args.designer.clone().or_else(|| Some(crate::config::state_folder()?.join("designer")));
    Router::new()
        .route("/", get(page(POLICY)))
        .route("/designer", get(page(DESIGNER_POLICY)))
        .route("/console/{*name}", get(built_in))
        .route("/bpmn-js/{*name}", get(library))
        .with_state(Arc::new(folder))
}

async fn built_in(Path(name): Path<String>) -> Result<Response, Failure> {
    let (_, content) = FILES.iter().find(|(known, _)| *known == name).ok_or_else(|| missing(&name))?;
    Ok(typed(&name, *content))
}

/// Read when asked for, so that installing it needs no restart.
async fn library(State(folder): State<Arc<Option<PathBuf>>>, Path(name): Path<String>) -> Result<Response, Failure> {
    let folder = folder.as_deref().filter(|_| LIBRARY.contains(&&*name)).ok_or_else(|| missing(&name))?;
    let content = tokio::fs::read(folder.join("node_modules/bpmn-js/dist").join(&name)).await;
    Ok(typed(&name, content.map_err(|_| missing(&name))?))
}

fn missing(name: &str) -> Failure {
    Failure(StatusCode::NOT_FOUND, format!("the console has no file '{name}'"))
}

fn typed(name: &str, content: impl IntoResponse) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("woff2") => "font/woff2",
        _ => "text/javascript; charset=utf-8",
    };
    ([(CONTENT_TYPE, media_type)], content).into_response()
}
