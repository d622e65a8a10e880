//! Asks Flowable whether it would let a caller in.
//!
//! An application may guard each path and method differently, so the question is the caller's own request, made
//! harmless: no body, an id that names nothing, and a sort key that no list has. Flowable's own complaint about
//! that shows that the request got past the door.

use std::str::FromStr;
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_flowable::{Request, Route, Upstream, UpstreamError};
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, Method, Response, StatusCode};
use quick_cache::sync::Cache;
use serde::Deserialize;

use super::{Caller, Fingerprint, Fingerprinter, basic_login, credentials};
use crate::gateway::reply::{Engine, Refusal};

/// How long a revoked login keeps working.
const TRUSTED_FOR: Duration = Duration::from_secs(5);
/// The same, while Flowable is down.
const TRUSTED_IN_OUTAGE: Duration = Duration::from_secs(15 * 60);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
const CACHED_ANSWERS: usize = 65_536;
const NOTHING: &str = "flowshift-login-check";

/// Where the name of a caller who does not use Basic authentication comes from.
#[derive(Clone, Debug)]
pub enum CallerName {
    /// A claim of the bearer token. Flowable has checked its signature by the time it is read.
    Claim(String),
    /// A header that a trusted proxy in front of the gateway sets.
    Header(HeaderName),
}

impl FromStr for CallerName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("claim", claim)) => Ok(Self::Claim(claim.to_owned())),
            Some(("header", name)) => name.parse().map(Self::Header).map_err(|error| format!("{name}: {error}")),
            _ => Err("expected claim:NAME or header:NAME".into()),
        }
    }
}

pub struct UpstreamLogins {
    upstream: Upstream,
    /// Flowable is shown these headers and no others, so its answer holds for every request that has the same ones.
    login_headers: Vec<HeaderName>,
    caller_name: Option<CallerName>,
    fingerprinter: Fingerprinter,
    /// When a login was last admitted anywhere.
    logins: Cache<Fingerprint, (Instant, Caller)>,
    /// When it was last judged at one endpoint, and whether it was admitted.
    doors: Cache<(Fingerprint, Method, &'static str), (Instant, bool)>,
}

impl UpstreamLogins {
    pub fn new(
        upstream: Upstream,
        more_headers: &[HeaderName],
        caller_name: Option<CallerName>,
    ) -> anyhow::Result<Self> {
        let csrf = ["x-csrf-token", "x-xsrf-token"].map(HeaderName::from_static);
        let mut login_headers = [&[AUTHORIZATION, COOKIE], &csrf, more_headers].concat();
        if let Some(CallerName::Header(name)) = &caller_name {
            login_headers.push(name.clone());
        }
        let (logins, doors) = (Cache::new(CACHED_ANSWERS), Cache::new(CACHED_ANSWERS));
        Ok(Self { upstream, login_headers, caller_name, fingerprinter: Fingerprinter::new()?, logins, doors })
    }

    pub async fn admit(&self, headers: &HeaderMap, route: &Route) -> Result<Caller, Refusal> {
        let mut shown = Vec::with_capacity(128);
        for (name, value) in self.login(headers) {
            shown.extend([name.as_str().as_bytes(), b":", value.as_bytes(), b"\n"].into_iter().flatten());
        }
        let fingerprint = self.fingerprinter.of(&shown);
        let door = (fingerprint, route.method.clone(), route.template());
        let (known, judged) = (self.logins.get(&fingerprint), self.doors.get(&door));
        if let (Some((_, caller)), Some((at, true))) = (&known, judged)
            && at.elapsed() < TRUSTED_FOR
        {
            return Ok(caller.clone());
        }

        let asked = Instant::now();
        match Box::pin(self.ask(headers, route)).await {
            Ok(answer) if got_past_the_door(&answer) => {
                let caller = self.caller(headers);
                self.logins.insert(fingerprint, (asked, caller.clone()));
                self.doors.insert(door, (asked, true));
                Ok(caller)
            }
            Ok(answer) => {
                if answer.status() == StatusCode::UNAUTHORIZED {
                    self.logins.remove(&fingerprint);
                } else if known.is_some() {
                    self.doors.insert(door, (asked, false));
                }
                Err(relayed(answer))
            }
            Err(outage) => match known {
                Some((at, caller))
                    if at.elapsed() < TRUSTED_IN_OUTAGE && judged.is_none_or(|(_, admitted)| admitted) =>
                {
                    self.doors.insert(door, (asked, true));
                    Ok(caller)
                }
                _ => {
                    tracing::warn!(error = %outage, "cannot check a login");
                    Err(Refusal::unavailable("The login cannot be checked while Flowable is down"))
                }
            },
        }
    }

    fn login<'a>(&'a self, headers: &'a HeaderMap) -> impl Iterator<Item = (&'a HeaderName, &'a http::HeaderValue)> {
        // The name of a Basic login is believed, so no session cookie may be what gets it in.
        let is_basic = credentials(headers, "Basic").is_some();
        let names = self.login_headers.iter().filter(move |name| !(is_basic && **name == COOKIE));
        names.flat_map(|name| headers.get_all(name).iter().map(move |value| (name, value)))
    }

    async fn ask(&self, headers: &HeaderMap, route: &Route) -> Result<Response<Bytes>, UpstreamError> {
        let segments =
            route.template().split('/').map(|part| if part.starts_with(['{', '*']) { NOTHING } else { part });
        let target = format!("/{}?sort={NOTHING}", segments.collect::<Vec<_>>().join("/"));
        let request =
            Request { service: route.endpoint.service(), ..Request::new(route.method.clone(), &target).with_json("") };
        let login = self.login(headers).map(|(name, value)| (name.clone(), value.clone())).collect();
        let answer = tokio::time::timeout(ANSWER_TIMEOUT, self.upstream.send_with(&request, login)).await;
        let answer = answer.map_err(|elapsed| UpstreamError::Interrupted(elapsed.to_string()))??;
        match answer.status().is_server_error() && !got_past_the_door(&answer) {
            true => Err(UpstreamError::Interrupted(answer.status().to_string())),
            false => Ok(answer),
        }
    }

    pub fn caller(&self, headers: &HeaderMap) -> Caller {
        let configured = || match self.caller_name.as_ref()? {
            CallerName::Header(name) => str::from_utf8(headers.get(name)?.as_bytes()).ok().map(Name::from),
            CallerName::Claim(claim) => {
                let payload = BASE64_URL_SAFE_NO_PAD.decode(credentials(headers, "Bearer")?.split('.').nth(1)?).ok()?;
                serde_json::from_slice::<serde_json::Value>(&payload).ok()?.get(claim)?.as_str().map(Name::from)
            }
        };
        match basic_login(headers).map(|(name, _)| name.into()).or_else(configured) {
            Some(name) => Caller::Named(name),
            None if self.login(headers).next().is_some() => Caller::Unnamed,
            None => Caller::Anonymous,
        }
    }
}

/// Only Flowable's own answers count: a login page or a proxy's error is no admission.
fn got_past_the_door(answer: &Response<Bytes>) -> bool {
    #[derive(Deserialize)]
    struct ErrorInfo<'a> {
        message: &'a str,
    }
    let label = serde_json::from_slice::<ErrorInfo>(answer.body()).map(|error| error.message).ok();
    let is_json =
        answer.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    match (answer.status().as_u16(), label) {
        (200, _) => is_json,
        (400, Some("Bad request")) | (404, Some("Not found")) | (415, Some("Content is not supported")) => true,
        // `ErrorInfo` also wraps an access denial that was thrown inside a controller.
        _ => false,
    }
}

fn relayed(answer: Response<Bytes>) -> Refusal {
    let (mut head, body) = answer.into_parts();
    let kept = [WWW_AUTHENTICATE, CONTENT_TYPE, LOCATION].map(|name| Some((name.clone(), head.headers.remove(name)?)));
    head.headers = kept.into_iter().flatten().collect();
    if head.status.is_success() {
        return super::unauthorized();
    }
    Refusal::new(Engine::Flowable, Response::from_parts(head, body))
}
