//! Traffic that other tools have captured. It holds requests and responses, but no states and no models.

mod assemble;
mod gor;
mod har;
mod message;
mod sorter;
mod steps;

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use flowshift_flowable::{Request, Route, Service};
use flowshift_shadow::{Exchange, counted};
use http::Method;

use self::sorter::Sorter;
use crate::Error;
use crate::input::Content;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Har,
    Gor,
}

impl Kind {
    pub fn of(start: &[u8]) -> Option<Self> {
        match start {
            [b'{', ..] if start.windows(5).any(|word| word == b"\"log\"") => Some(Self::Har),
            [b'1'..=b'3', b' ', ..] => Some(Self::Gor),
            _ => None,
        }
    }
}

/// The requests to Flowable's APIs in some captures.
#[derive(Default)]
pub struct Traffic {
    /// By time, since neither format promises an order.
    exchanges: Sorter<Exchange>,
    notes: Vec<String>,
}

/// A request and its response, in the terms that the formats share.
#[derive(Default)]
struct Captured {
    /// Microseconds since 1970, and until the response.
    at: i64,
    took: u32,
    method: Method,
    /// Absolute, or a path with its query.
    url: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    /// 0 if there is no response.
    status: u16,
    response: Bytes,
}

type Take<'a> = dyn FnMut(Captured) -> Result<(), Error> + 'a;

impl Traffic {
    pub fn read(&mut self, path: &Path, kind: Kind, content: Content) -> Result<(), Error> {
        let (mut kept, mut answered, mut other) = (0_u64, 0_u64, 0);
        let mut take = |captured: Captured| {
            let Some(exchange) = captured.into_exchange() else {
                other += 1;
                return Ok(());
            };
            (kept, answered) = (kept + 1, answered + u64::from(exchange.status != 0));
            self.exchanges.push(exchange.at, &exchange)
        };
        let name = path.file_name().unwrap_or_default().display();
        match kind {
            Kind::Har => har::read(path, content, &mut take)?,
            Kind::Gor if gor::read(path, content, &mut take)? => {}
            Kind::Gor if kept + other == 0 => {
                return Err(Error::file(path, "it holds no whole exchange; a record ends with the line 🐵🙈🙉"));
            }
            Kind::Gor => self.notes.push(format!("the last record of {name} is cut off")),
        }
        if kept == 0 {
            return Err(Error::file(
                path,
                format!("of its {}, none goes to Flowable's REST API", counted(other, "request")),
            ));
        }
        if answered == 0 {
            return Err(Error::file(
                path,
                "it holds no responses to compare; GoReplay needs --input-raw-track-response",
            ));
        }
        if other > 0 {
            self.notes.push(format!(
                "{name} also has {} to other addresses than Flowable's REST API",
                counted(other, "request")
            ));
        }
        Ok(())
    }
}

impl Captured {
    fn header(&self, name: &str) -> Option<&str> {
        message::header(&self.headers, name)
    }

    /// `None` unless it addresses one of Flowable's APIs, under whatever base path.
    fn into_exchange(self) -> Option<Exchange> {
        let target = self.url.split('#').next()?;
        let target = target
            .split_once("://")
            .filter(|_| !target.starts_with('/'))
            .map_or(target, |(_, rest)| &rest[rest.find('/').unwrap_or(rest.len())..]);
        let mut request = Request::new(self.method.clone(), target);
        let (service, start) = request.path.match_indices('/').find_map(|(start, _)| {
            let (base, below) = request.path.split_at(start);
            let service = if base.ends_with("external-job-api") { Service::ExternalJobs } else { Service::Process };
            Route::parse(service, &self.method, below).is_ok().then_some((service, start))
        })?;
        request.path.drain(..start);
        request.service = service;
        request.content_type = self.header("content-type").map(str::to_owned);
        request.body = self.body.clone();
        request.user = self.user();
        let trace = self.header("traceparent").and_then(Exchange::trace_id);
        Some(Exchange {
            took: self.took,
            status: self.status,
            response: self.response,
            trace,
            ..Exchange::asking(&request, self.at)
        })
    }

    fn user(&self) -> Option<String> {
        let (_, encoded) =
            self.header("authorization")?.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
        let login = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
        Some(login.split_once(':')?.0.to_owned())
    }
}
