//! A client's request. Its body stays a stream until something has to read it.

use std::borrow::Cow;
use std::fmt::Display;
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use flowshift_flowable::route::{Resource, is_oddly_spelled};
use flowshift_flowable::upstream::{Body, full};
use flowshift_flowable::{Label, List, Request, Route, Service, Unrouted};
use flowshift_runtime::registry::Registry;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_TYPE, HOST};
use http::request::Parts;
use http::{HeaderName, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use tokio::time::timeout;

use super::auth::Caller;
use super::buffers::Share;
use super::reply::Refusal;

const BODY_TIMEOUT: Duration = Duration::from_secs(60);

/// What a connection says of its client.
pub struct Peer {
    pub address: HeaderValue,
    pub uses_tls: bool,
}

pub struct Call<'a> {
    pub head: Parts,
    pub body: Payload,
    pub peer: &'a Peer,
    /// As it stood when the request arrived.
    pub registry: Arc<Registry>,
    /// The API that the path lies in, and the length of its base. `None` for the rest of Flowable's server.
    pub base: Option<(Service, usize)>,
    pub route: Result<Route, Unrouted>,
    /// Set once the caller is authenticated.
    pub caller: Option<Caller>,
}

impl<'a> Call<'a> {
    pub fn new(request: http::Request<Incoming>, peer: &'a Peer, registry: Arc<Registry>) -> Self {
        let (head, body) = request.into_parts();
        let (path, profile) = (head.uri.path(), registry.profile());
        // The longer base wins where one lies inside the other.
        let bases = [(Service::Process, &profile.process_path), (Service::ExternalJobs, &profile.external_job_path)];
        let base = bases.into_iter().filter_map(|(service, base)| Some((service, base_length(path, base)?)));
        let base = base.max_by_key(|(_, length)| *length);
        let route = match base {
            _ if is_oddly_spelled(path) => Err(Unrouted::OddSpelling),
            Some((_, length)) if escapes_servlet_path(&path[..length]) && !profile.dialect.has_spring_5_routing() => {
                Err(Unrouted::OddSpelling)
            }
            Some((service, length)) => Route::parse(service, &head.method, &path[length..]),
            None => Err(Unrouted::UnknownPath),
        };
        Self { head, body: Payload::of(body), peer, registry, base, route, caller: None }
    }

    /// One of a fixed set of names, whatever clients send.
    pub fn template(&self) -> &'static str {
        self.route.as_ref().map_or("other", Route::template)
    }

    pub fn is_write(&self) -> bool {
        self.route.as_ref().is_ok_and(Route::is_write)
    }

    pub fn is_start(&self) -> bool {
        self.is_route(Method::POST, Resource::Collection(List::Instances))
    }

    pub fn is_route(&self, method: Method, resource: Resource) -> bool {
        self.route.as_ref().is_ok_and(|route| route.method == method && route.endpoint.resource == resource)
    }

    pub fn header(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The request with its whole body, or a refusal if that is over `limit`.
    pub async fn whole(&mut self, limit: usize) -> Result<Request, Refusal> {
        match self.body.gather(limit).await? {
            Some(body) => Ok(self.with_body(body)),
            None => Err(Refusal::gateway(
                StatusCode::PAYLOAD_TOO_LARGE,
                &format!("The request's body is over the limit of {limit} bytes"),
            )),
        }
    }

    pub fn with_body(&self, body: Bytes) -> Request {
        let (service, length) = self.base.unwrap_or_default();
        Request {
            method: self.head.method.clone(),
            service,
            path: self.head.uri.path()[length..].to_owned(),
            query: self.head.uri.query().unwrap_or_default().to_owned(),
            content_type: self.header(CONTENT_TYPE).map(str::to_owned),
            body,
            ..Request::default()
        }
    }

    /// What `url` fields begin with. As in Flowable, the `Host` header decides.
    pub fn base_url(&self, trust_forwarded: bool) -> String {
        let forwarded = |name: &'static str| {
            let values = self.header(HeaderName::from_static(name)).filter(|_| trust_forwarded)?;
            values.split(',').next().map(str::trim)
        };
        let scheme = forwarded("x-forwarded-proto").unwrap_or(if self.peer.uses_tls { "https" } else { "http" });
        let host = forwarded("x-forwarded-host").or(self.header(HOST)).unwrap_or("localhost");
        let host = match forwarded("x-forwarded-port") {
            Some(port) => {
                let name =
                    host.rsplit_once(':').filter(|(_, rest)| !rest.ends_with(']')).map_or(host, |(name, _)| name);
                Cow::Owned(format!("{name}:{port}"))
            }
            None => Cow::Borrowed(host),
        };
        let host = host.strip_suffix(if scheme == "https" { ":443" } else { ":80" }).unwrap_or(&host);
        let profile = self.registry.profile();
        let base = match self.base {
            Some((Service::ExternalJobs, _)) => &profile.external_job_path,
            _ => &profile.process_path,
        };
        [scheme, "://", host, base].concat()
    }
}

/// How much of `path` spells `base`. A servlet container decodes escapes before it looks for the servlet.
fn base_length(path: &str, base: &str) -> Option<usize> {
    if path.strip_prefix(base).is_some_and(|rest| rest.starts_with('/')) {
        return Some(base.len());
    }
    let mut segments = path.split('/');
    let mut length = 0;
    for wanted in base.split('/') {
        let segment =
            segments.next().filter(|found| *found == wanted || percent_decode_str(found).eq(wanted.bytes()))?;
        length += segment.len() + 1;
    }
    Some(length - 1)
}

/// Spring 6 takes an escape in the context path, but not in the servlet's own.
fn escapes_servlet_path(base: &str) -> bool {
    base.rsplit('/').next().is_some_and(|servlet| servlet.contains('%'))
}

pub enum Payload {
    Whole(Bytes),
    /// Never locked: the mutex only lets a call be shared across an await.
    Stream(Mutex<Body>),
}

impl Payload {
    fn of(body: Incoming) -> Self {
        match body.is_end_stream() {
            true => Self::Whole(Bytes::new()),
            false => Self::Stream(body.boxed_unsync().into()),
        }
    }

    /// All of the bytes. Past `limit` it gives `None`, and the body can still be streamed from its beginning.
    pub async fn gather(&mut self, limit: usize) -> Result<Option<Bytes>, Refusal> {
        let stream = match self {
            Self::Whole(bytes) => return Ok(Some(bytes.clone())),
            Self::Stream(stream) => stream.get_mut(),
        };
        if stream.size_hint().lower() > limit as u64 {
            return Ok(None);
        }
        let (mut read, mut share) = (BytesMut::new(), Share::default());
        let cut_off =
            |cause: &dyn Display| Label::BadRequest.because(format!("The body did not arrive whole: {cause}"));
        let reading = async {
            while read.len() <= limit
                && let Some(frame) = stream.frame().await
            {
                read.extend_from_slice(&frame.map_err(|broken| cut_off(&broken))?.into_data().unwrap_or_default());
                share.grow(read.len(), limit)?;
            }
            Ok::<_, Refusal>(())
        };
        timeout(BODY_TIMEOUT, reading).await.map_err(|late| cut_off(&late))??;

        let read = share.cover(read.freeze());
        if read.len() <= limit {
            *self = Self::Whole(read.clone());
            return Ok(Some(read));
        }
        let frames = stream::iter([Ok(Frame::data(read))]).chain(BodyStream::new(self.take()));
        *self = Self::Stream(StreamBody::new(frames).boxed_unsync().into());
        Ok(None)
    }

    /// The body to send on. One that was gathered can be sent again.
    pub fn take(&mut self) -> Body {
        match self {
            Self::Whole(bytes) => full(bytes.clone()),
            Self::Stream(stream) => mem::take(stream.get_mut()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_found_however_it_is_escaped() {
        let below = |path: &'static str, base| base_length(path, base).map(|length| &path[length..]);
        assert_eq!(below("/rest/service/runtime/tasks", "/rest/service"), Some("/runtime/tasks"));
        assert_eq!(below("/rest/%73ervice/runtime", "/rest/service"), Some("/runtime"));
        assert_eq!(below("/rest/services/runtime", "/rest/service"), None);
        assert_eq!(below("/rest", "/rest/service"), None);
        assert_eq!(below("/runtime/tasks", ""), Some("/runtime/tasks"));
    }
}
