//! The REST calls of a landing. Their bodies are small, so they are JSON trees.

use flowshift_flowable::{Request, Upstream, UpstreamError};
use http::Method;
use serde_json::Value as Json;

#[derive(Clone, Copy)]
pub struct Rest<'a>(pub &'a Upstream);

impl Rest<'_> {
    pub async fn get(self, target: &str) -> Result<Json, UpstreamError> {
        self.0.get(target).await
    }

    /// An answer that is a bare array.
    pub async fn array(self, target: &str) -> Result<Vec<Json>, UpstreamError> {
        self.0.get(target).await
    }

    pub async fn list(self, target: &str) -> Result<Vec<Json>, UpstreamError> {
        self.0.all(target).await
    }

    pub async fn post(self, target: &str, body: impl ToString) -> Result<Json, UpstreamError> {
        self.call(Request::new(Method::POST, target).with_json(body.to_string())).await
    }

    pub async fn put(self, target: &str, body: impl ToString) -> Result<Json, UpstreamError> {
        self.call(Request::new(Method::PUT, target).with_json(body.to_string())).await
    }

    pub async fn delete(self, target: &str) -> Result<Json, UpstreamError> {
        self.call(Request::new(Method::DELETE, target)).await
    }

    /// Sends a form with one file.
    pub async fn upload(
        self,
        (method, target): (Method, &str),
        fields: &[(&str, &str)],
        file: (&str, &[u8]),
    ) -> Result<Json, UpstreamError> {
        self.call(Request::new(method, target).with_upload(fields, file)).await
    }

    /// An empty answer is null.
    async fn call(self, request: Request) -> Result<Json, UpstreamError> {
        Ok(serde_json::from_slice(&self.0.call(&request).await?).unwrap_or_default())
    }
}

pub fn text<'j>(row: &'j Json, field: &str) -> &'j str {
    row[field].as_str().unwrap_or_default()
}
