//! Reads either engine through the REST dialect that both speak, so that each view is written once.

use flowshift_flowable::upstream::Page;
use flowshift_flowable::{Api, Request, Upstream};
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;

use crate::admin::Failure;
use crate::gateway::Gateway;

pub enum Reader<'a> {
    Native(Api),
    /// Read with the gateway's own account.
    Flowable(&'a Upstream),
}

impl<'a> Reader<'a> {
    /// The native engine first, since Flowable keeps the originals of the instances that it gave up.
    pub fn all(gateway: &'a Gateway) -> Vec<Self> {
        let flowable = gateway.front.as_ref().map(|front| Self::Flowable(&front.upstream));
        [Self::Native(Api::new(gateway.native.runtime.clone()))].into_iter().chain(flowable).collect()
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Native(_) => "native",
            Self::Flowable(_) => "flowable",
        }
    }

    pub async fn page<T: DeserializeOwned>(&self, target: &str) -> Result<Page<T>, Failure> {
        match self {
            Self::Flowable(upstream) => Ok(upstream.get(target).await?),
            Self::Native(api) => {
                let (head, body) = api.handle(&Request::new(Method::GET, target)).await.into_parts();
                if head.status.is_success() {
                    return Ok(serde_json::from_slice(&body)?);
                }
                let error: serde_json::Value = serde_json::from_slice(&body)?;
                Err(Failure(StatusCode::SERVICE_UNAVAILABLE, error["exception"].as_str().unwrap_or_default().into()))
            }
        }
    }
}
