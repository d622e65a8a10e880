//! The request of an HTTP task, sent as Apache HttpClient sends it: version 5 for Flowable 7, version 4 before.

use std::time::Duration;

use bytes::Bytes;
use flowshift_engine::Error;
use flowshift_engine::outside::{HttpRequest, HttpResponse};
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HOST, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, StatusCode};
use hyper::ext::ReasonPhrase;
use url::Url;

use super::charset::Charset;
use super::client::{Client, Failure, Outgoing};

pub(super) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");

/// The defaults of Flowable's `HttpClientConfig`, and of HttpClient.
const PATIENCE: Duration = Duration::from_secs(5);
const RETRIES: usize = 3;
const REDIRECTS: usize = 50;

pub(super) async fn send(client: &Client, request: &HttpRequest, key: &str) -> Result<HttpResponse, Error> {
    let modern = request.dialect.uses_http_client_5();
    let mut outgoing = prepare(request, key, modern)?;
    for _ in 0..=REDIRECTS {
        let response = exchange_with_retries(client, &outgoing, modern).await?;
        if !(request.follow_redirects && redirect(&mut outgoing, &response, request, modern)?) {
            return read(&response, &outgoing.method, modern);
        }
    }
    Err(Error::Failed(format!("Maximum redirects ({REDIRECTS}) exceeded")))
}

fn prepare(request: &HttpRequest, key: &str, modern: bool) -> Result<Outgoing, Error> {
    let method: Method = request.method.parse().map_err(|_| Error::Failed("requestMethod is invalid".into()))?;
    let mut headers = HeaderMap::new();
    for (name, value) in request.headers.iter().chain(&request.secure_headers) {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::from_bytes(&Charset::Latin1.encode(value)?).ok());
        let (name, value) = header.ok_or_else(|| Error::Failed("requestHeaders are invalid".into()))?;
        headers.try_append(name, value).map_err(|_| Error::Failed("requestHeaders are too many".into()))?;
    }
    if headers.contains_key(CONTENT_LENGTH) || headers.contains_key(http::header::TRANSFER_ENCODING) {
        return Err(Error::Failed("requestHeaders may not set the length of the body".into()));
    }
    let mut body = Vec::new();
    if let Some(text) = request.body.as_deref().filter(|_| method != Method::GET) {
        let charset = match request.body_encoding.as_deref() {
            Some(name) if !name.is_empty() => Charset::named(name)?,
            _ if modern => Charset::UTF_8,
            _ => Charset::Latin1,
        };
        body = charset.encode(text)?;
        set_default(&mut headers, CONTENT_TYPE, &format!("text/plain; charset={}", charset.name()));
    }
    if body.is_empty() && method != Method::GET && method != Method::DELETE {
        set_default(&mut headers, CONTENT_LENGTH, "0");
    }
    set_default(&mut headers, IDEMPOTENCY_KEY, key);
    let patience = request.timeout_millis.map_or(PATIENCE, Duration::from_millis);
    Ok(Outgoing { method, url: address(&request.url)?, headers, body: body.into(), patience })
}

pub(super) fn set_default(headers: &mut HeaderMap, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        headers.entry(name).or_insert(value);
    }
}

/// Flowable escapes spaces and plus signs. `java.net.URI` refuses the characters that a browser would escape.
fn address(url: &str) -> Result<Url, Error> {
    let has_broken_escape =
        url.split('%').skip(1).any(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() < 2);
    let is_legal = !has_broken_escape && !url.contains(|next: char| next.is_control() || "\"<>\\^`{|}".contains(next));
    let parsed = Url::parse(&url.replace(' ', "%20").replace('+', "%2B")).ok();
    parsed
        .filter(|_| is_legal && url.contains("://"))
        .ok_or_else(|| Error::Failed("Invalid URL exception occurred".into()))
}

/// HttpClient 5 repeats any request that the server turned away as too busy. HttpClient 4 repeats a GET whose
/// connection dropped. Neither repeats after a timeout, when the server may still be at work.
async fn exchange_with_retries(client: &Client, outgoing: &Outgoing, modern: bool) -> Result<Response<Bytes>, Failure> {
    for _ in 0..RETRIES {
        match client.exchange(outgoing).await {
            Ok(busy) if modern && matches!(busy.status().as_u16(), 429 | 503) => {
                let asked = busy.headers().get(RETRY_AFTER).and_then(|seconds| seconds.to_str().ok()?.parse().ok());
                match Duration::from_secs(asked.unwrap_or(0)) {
                    // Flowable would keep the instance, and its caller, waiting for any length of time.
                    wait if wait > outgoing.patience => return Ok(busy),
                    wait => tokio::time::sleep(wait).await,
                }
            }
            Err(Failure::Dropped(..)) if !modern && outgoing.method == Method::GET => {}
            outcome => return outcome,
        }
    }
    client.exchange(outgoing).await
}

/// Turns the request into the one that the answer redirects to, if it does.
fn redirect(
    outgoing: &mut Outgoing,
    response: &Response<Bytes>,
    request: &HttpRequest,
    modern: bool,
) -> Result<bool, Error> {
    let Some(location) = response.headers().get(LOCATION) else { return Ok(false) };
    let becomes_get = match response.status().as_u16() {
        303 => true,
        301 | 302 | 307 | 308 if !modern && outgoing.method != Method::GET => return Ok(false),
        301 | 302 => outgoing.method == Method::POST,
        307 | 308 => false,
        _ => return Ok(false),
    };
    let target = location.to_str().ok().and_then(|location| outgoing.url.join(location).ok());
    let target = target.ok_or_else(|| Error::Failed("Invalid redirect URI".into()))?;
    if target.origin() != outgoing.url.origin() {
        let secure = request.secure_headers.iter().map(|(name, _)| name.as_str());
        for name in secure.chain([AUTHORIZATION.as_str(), COOKIE.as_str(), HOST.as_str()]) {
            outgoing.headers.remove(name);
        }
    }
    if becomes_get {
        (outgoing.method, outgoing.body) = (Method::GET, Bytes::new());
        outgoing.headers.remove(CONTENT_LENGTH);
        outgoing.headers.remove(CONTENT_TYPE);
    }
    outgoing.url = target;
    Ok(true)
}

fn read(response: &Response<Bytes>, method: &Method, modern: bool) -> Result<HttpResponse, Error> {
    let status = response.status();
    let has_body = !matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED) && method != Method::HEAD;
    let header = |(name, value): (&HeaderName, &HeaderValue)| {
        (title_case(name.as_str()), Charset::Latin1.decode(value.as_bytes()))
    };
    Ok(HttpResponse {
        protocol: format!("{:?}", response.version()),
        status: status.as_u16(),
        reason: reason(response, modern),
        headers: response.headers().iter().map(header).collect(),
        body: has_body
            .then(|| charset_of(response.headers(), modern))
            .transpose()?
            .map(|charset| charset.decode(response.body())),
    })
}

/// HttpClient 5 ignores the server's phrase, and has a few of its own.
fn reason(response: &Response<Bytes>, modern: bool) -> String {
    let usual = response.status().canonical_reason().unwrap_or_default();
    if !modern {
        let sent = response.extensions().get::<ReasonPhrase>();
        return Charset::Latin1.decode(sent.map_or(usual.as_bytes(), ReasonPhrase::as_bytes));
    }
    let phrase = match response.status().as_u16() {
        302 => "Moved Temporarily",
        413 => "Request Too Long",
        414 => "Request-URI Too Long",
        416 => "Requested Range Not Satisfiable",
        422 => "Unprocessable Content",
        _ => usual,
    };
    phrase.to_owned()
}

fn charset_of(headers: &HeaderMap, modern: bool) -> Result<Charset, Error> {
    let content_type =
        headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default().to_ascii_lowercase();
    let mut parts = content_type.split(';').map(str::trim);
    let is_json = parts.next() == Some("application/json");
    match parts.find_map(|parameter| parameter.strip_prefix("charset=")) {
        Some(name) => Charset::named(name.trim_matches('"')),
        None if is_json || modern => Ok(Charset::UTF_8),
        None => Ok(Charset::Latin1),
    }
}

/// hyper does not keep the server's spelling of a header's name. This is the usual one.
fn title_case(name: &str) -> String {
    let capitalized =
        |word: &str| word.get(..1).unwrap_or_default().to_ascii_uppercase() + word.get(1..).unwrap_or_default();
    name.split('-').map(capitalized).collect::<Vec<_>>().join("-")
}
