//! How commands talk to a running gateway.

use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Problem, TokenArgs};

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct AdminArgs {
    /// The admin port of a running gateway
    #[arg(long, global = true, value_name = "URL", default_value = "http://127.0.0.1:9090")]
    admin: String,
    #[command(flatten)]
    token: TokenArgs,
}

/// The gateway understood, and said no.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl AdminArgs {
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Method::GET, path, Vec::new()).await
    }

    /// A 409 fails with a [`Refusal`].
    pub async fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> anyhow::Result<T> {
        self.call(Method::POST, path, serde_json::to_vec(body)?).await
    }

    async fn call<T: DeserializeOwned>(&self, method: Method, path: &str, body: Vec<u8>) -> anyhow::Result<T> {
        // `serve` takes the same setting as a bare address.
        let scheme = if self.admin.contains("://") { "" } else { "http://" };
        let base = format!("{scheme}{}", self.admin.trim_end_matches('/'));
        let request = Request::builder().method(method).uri(format!("{base}{path}"));
        let request = request.header(AUTHORIZATION, format!("Bearer {}", self.token.find()?));
        let request = request.header(CONTENT_TYPE, "application/json").body(Full::new(Bytes::from(body)));
        let request = request.with_context(|| format!("cannot make a request of --admin {base} and its token"))?;
        let exchange = async {
            let response = Client::builder(TokioExecutor::new()).build_http().request(request).await?;
            anyhow::Ok((response.status(), response.collect().await?.to_bytes()))
        };
        let answer = tokio::time::timeout(TIMEOUT, exchange).await.map_err(anyhow::Error::from).flatten();
        let (status, body) = answer.with_context(|| format!("no gateway answers at {base}"))?;
        let not_a_gateway = || format!("{base} answered {status}, and not as a gateway's admin port does");
        if status.is_success() {
            return serde_json::from_slice(&body).with_context(not_a_gateway);
        }
        let Problem { error } = serde_json::from_slice(&body).with_context(not_a_gateway)?;
        if status == StatusCode::CONFLICT {
            bail!(Refusal(error));
        }
        bail!(error)
    }
}
