//! A keep-alive REST client, lean enough to generate load.

use std::error::Error;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::{self, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{PATIENCE, unique};

/// Clones share their connections. Paths are relative to the base, unless they start with `/`.
#[derive(Clone)]
pub struct Client {
    connections: legacy::Client<HttpConnector, Full<Bytes>>,
    base: Arc<str>,
    authorization: Option<HeaderValue>,
}

impl Client {
    pub fn new(base: &str) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let connections = legacy::Client::builder(TokioExecutor::new()).build(connector);
        Self { connections, base: base.trim_end_matches('/').into(), authorization: None }
    }

    /// The same client with Basic authentication as `user:password`.
    pub fn login(&self, login: &str) -> Self {
        self.authorized(&format!("Basic {}", BASE64_STANDARD.encode(login)))
    }

    /// The same client with this `Authorization` header.
    pub fn authorized(&self, header: &str) -> Self {
        Self { authorization: Some(header.parse().expect("not a header value")), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { authorization: None, ..self.clone() }
    }

    /// The same client for the external job API beside this process API.
    pub fn external_jobs(&self) -> Self {
        let (context, _) = self.base.rsplit_once('/').expect("the base has a path");
        Self { base: format!("{context}/external-job-api").into(), ..self.clone() }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// The base without its path.
    pub fn origin(&self) -> &str {
        self.base.match_indices('/').nth(2).map_or(&self.base, |(end, _)| &self.base[..end])
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.request("GET", path).send().await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.request("DELETE", path).send().await
    }

    /// `json` is a `json!` value, or text where the spelling of a number matters.
    pub async fn post(&self, path: &str, json: impl ToString) -> Reply {
        self.request("POST", path).json(json).send().await
    }

    pub async fn put(&self, path: &str, json: impl ToString) -> Reply {
        self.request("PUT", path).json(json).send().await
    }

    /// Deploys one file, whose name must end in `.bpmn20.xml`, `.bpmn`, `.bar` or `.zip`.
    pub async fn deploy(&self, file_name: &str, content: impl AsRef<[u8]>) -> Reply {
        self.request("POST", "repository/deployments").multipart(&[], file_name, content.as_ref()).send().await
    }

    /// Whether a GET is answered with 200.
    pub async fn answers(&self, path: &str) -> bool {
        self.request("GET", path).try_send().await.is_ok_and(|reply| reply.status == 200)
    }

    pub fn request(&self, method: &str, path: &str) -> Request<'_> {
        let url =
            if path.starts_with('/') { format!("{}{path}", self.origin()) } else { format!("{}/{path}", self.base) };
        let mut request = http::Request::new(Full::default());
        *request.method_mut() = method.parse().expect("not a method");
        *request.uri_mut() = url.parse().unwrap_or_else(|error| panic!("{url}: {error}"));
        if let Some(authorization) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, authorization.clone());
        }
        Request { client: self, request }
    }
}

/// Text as one path segment or query value.
pub fn encode(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

#[must_use]
pub struct Request<'a> {
    client: &'a Client,
    request: http::Request<Full<Bytes>>,
}

impl Request<'_> {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        let name: http::HeaderName = name.parse().expect("not a header name");
        self.request.headers_mut().insert(name, value.as_bytes().try_into().expect("not a header value"));
        self
    }

    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        *self.request.body_mut() = Full::new(body.into());
        self
    }

    pub fn json(mut self, json: impl ToString) -> Self {
        self.request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        self.body(json.to_string())
    }

    /// A form with these fields and one file.
    pub fn multipart(self, fields: &[(&str, &str)], file_name: &str, content: &[u8]) -> Self {
        let boundary = unique("boundary");
        let part = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
        let mut head: String =
            fields.iter().map(|(name, value)| format!("{part}\"{name}\"\r\n\r\n{value}\r\n")).collect();
        head += &format!("{part}\"file\"; filename=\"{file_name}\"\r\nContent-Type: application/octet-stream\r\n\r\n");
        let body = [head.as_bytes(), content, format!("\r\n--{boundary}--\r\n").as_bytes()].concat();
        self.header("content-type", &format!("multipart/form-data; boundary={boundary}")).body(body)
    }

    pub async fn send(self) -> Reply {
        let (method, uri) = (self.request.method().clone(), self.request.uri().clone());
        self.try_send().await.unwrap_or_else(|error| panic!("{method} {uri} got no answer: {error:?}"))
    }

    /// For a server that may be down.
    pub async fn try_send(self) -> Result<Reply, Box<dyn Error + Send + Sync>> {
        let (method, uri) = (self.request.method().clone(), self.request.uri().clone());
        let exchange = async {
            let (head, body) = self.client.connections.request(self.request).await?.into_parts();
            let body = body.collect().await?.to_bytes();
            Ok(Reply { status: head.status.as_u16(), headers: head.headers, body, method, uri })
        };
        tokio::time::timeout(PATIENCE, exchange).await?
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
    method: Method,
    uri: http::Uri,
}

impl Reply {
    /// Asserts the status, and shows the request and the body if it differs.
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{} {} answered: {}", self.method, self.uri, self.text());
        self
    }

    /// The body as a tree. Decimals become doubles: use [`text`](Self::text) to see their digits.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_slice(&self.body) {
            Ok(value) => value,
            Err(error) => panic!("{} {} answered {}, {error}: {}", self.method, self.uri, self.status, self.text()),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The `id` of the resource in the body.
    #[track_caller]
    pub fn id(&self) -> String {
        match self.json()["id"].take() {
            Value::String(id) => id,
            _ => panic!("{} {} answered {} with no id: {}", self.method, self.uri, self.status, self.text()),
        }
    }

    /// The rows of a page of a list.
    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        match self.json()["data"].take() {
            Value::Array(rows) => rows,
            _ => panic!("{} {} answered {} with no list: {}", self.method, self.uri, self.status, self.text()),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Who answered through a gateway: `flowable`, `light` or `merged`. Empty if the header is absent.
    pub fn engine(&self) -> &str {
        self.header("x-flow-engine").unwrap_or_default()
    }
}
