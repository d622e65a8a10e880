//! A client's request with Flowable's answer, and what can be read from the two.

use bytes::Bytes;
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Json;
use flowshift_engine::{Dialect, Name};
use flowshift_flowable::route::{Area, Resource};
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Entity, Intent, List, Request, Route, Service, Start};
use http::Method;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::credentials::without_credentials;
use super::wire;

const JSON: &str = "application/json";

/// It has no headers, and so cannot hold a password or a cookie.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    /// When the request arrived, in microseconds since 1970.
    #[serde(with = "wire::micros")]
    pub at: i64,
    /// Microseconds until the answer.
    pub took: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The trace id of a W3C `traceparent` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    #[serde(with = "wire::method")]
    pub method: Method,
    /// It went to the external job API, not to the process API.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub external_jobs: bool,
    /// The path below the API's base, with its query.
    pub target: String,
    /// Left out for JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_type: Option<String>,
    #[serde(default, with = "wire::bytes", skip_serializing_if = "Bytes::is_empty")]
    pub body: Bytes,
    /// 0 if no answer was seen.
    pub status: u16,
    #[serde(default, with = "wire::bytes", skip_serializing_if = "Bytes::is_empty")]
    pub response: Bytes,
}

/// Which flows an exchange concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Start(Start),
    /// One row, or a list that is filtered down to one row's instance.
    Row(Entity, String),
    /// One write to several rows.
    Rows(Vec<String>),
    /// Every flow that waits for a signal.
    Broadcast,
    /// None in particular, but the answer may reveal the ids of some.
    Survey,
    Nothing,
}

/// A row that an answer showed, which tells where in which instance an id belongs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sighting {
    pub kind: SightingKind,
    pub id: Name,
    pub instance: Name,
    pub element: Name,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assignee: Option<Name>,
    /// The topic under which a worker acquired the job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub topic: Option<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SightingKind {
    Task,
    Execution,
    Job,
}

impl Exchange {
    /// An exchange that has no answer yet.
    pub fn asking(request: &Request, at: i64) -> Self {
        let content_type = request.content_type.as_deref().unwrap_or_default();
        Self {
            at,
            user: request.user.clone(),
            method: request.method.clone(),
            external_jobs: request.service == Service::ExternalJobs,
            target: without_credentials(&request.target()),
            content_type: (content_type != JSON && !request.body.is_empty()).then(|| content_type.to_owned()),
            // A body may be a slice of a connection's buffer, all of which it would keep alive.
            body: Bytes::copy_from_slice(&request.body),
            ..Self::default()
        }
    }

    /// The trace id in the value of a `traceparent` header.
    pub fn trace_id(traceparent: &str) -> Option<String> {
        let id = traceparent.split('-').nth(1)?;
        (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| id.to_owned())
    }

    pub fn request(&self) -> Request {
        let content_type = self.content_type.as_deref().unwrap_or(JSON);
        Request {
            service: self.service(),
            content_type: (!content_type.is_empty()).then(|| content_type.to_owned()),
            body: self.body.clone(),
            user: self.user.clone(),
            ..Request::new(self.method.clone(), &self.target)
        }
    }

    pub fn route(&self) -> Option<Route> {
        Route::parse(self.service(), &self.method, self.path()).ok()
    }

    pub fn subject(&self, route: &Route) -> Subject {
        Subject::of(route, &self.request())
    }

    pub fn path(&self) -> &str {
        self.target.split_once('?').map_or(&self.target, |(path, _)| path)
    }

    /// Rewrites the free text in the target: the values in its query, and the user or group of an identity link.
    pub fn rewrite_target(&mut self, rewrite: impl Fn(&str) -> Name) {
        let respell = |spelling: &str, space: char| {
            let spaced = spelling.replace(space, " ");
            let text = percent_decode_str(&spaced).decode_utf8_lossy();
            match rewrite(&text) {
                new if *new != *text => escape(&new).to_string(),
                // A client may have left a `+` or a `%` unescaped.
                _ => rewrite(spelling).to_string(),
            }
        };
        let mut segments: Vec<_> = self.path().split('/').map(str::to_owned).collect();
        let family = segments.iter().position(|segment| segment == "identitylinks").map(|links| links + 1);
        if let Some(party) = family.and_then(|family| segments.get_mut(family + 1)) {
            *party = respell(party, ' ');
        }
        let pair = |pair: &str| match pair.split_once('=') {
            Some((name, value)) => format!("{name}={}", respell(value, '+')),
            None => pair.to_owned(),
        };
        let path = segments.join("/");
        self.target = match self.target.split_once('?') {
            Some((_, query)) => format!("{path}?{}", query.split('&').map(pair).collect::<Vec<_>>().join("&")),
            None => path,
        };
    }

    pub fn is_write(&self) -> bool {
        !matches!(self.method, Method::GET | Method::HEAD) && !self.target.starts_with("/query/")
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the request may or may not have taken effect: the answer, if any, is not Flowable's.
    pub fn is_unanswered(&self) -> bool {
        matches!(self.status, 0 | 502..=504)
    }

    /// Whether it was turned away before it reached the engine.
    pub fn was_not_admitted(&self) -> bool {
        match self.status {
            401 | 405..=408 | 413 | 429 | 300..=399 => true,
            403 => self.answer().is_none_or(|error| error.get("exception").is_none()),
            _ => false,
        }
    }

    pub fn began(&self) -> Timestamp {
        Timestamp(self.at.div_euclid(1000))
    }

    pub fn ended_at(&self) -> i64 {
        self.at + i64::from(self.took)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.at < other.ended_at() && other.at < self.ended_at()
    }

    /// About the memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + 64 + self.target.len() + self.body.len() + self.response.len()
    }

    /// The request's body, read as leniently as Flowable reads it.
    pub fn question(&self) -> Option<Json> {
        Json::parse_prefix(self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body)).ok()
    }

    pub fn answer(&self) -> Option<Json> {
        Json::parse(&self.response).ok()
    }

    /// Whether Flowable failed with one of these phrases.
    pub fn failed_with(&self, phrases: &[&str]) -> bool {
        let text = || str::from_utf8(&self.response).unwrap_or_default();
        self.status >= 400 && phrases.iter().any(|phrase| text().contains(phrase))
    }

    /// The instance that a successful start made, and its definition.
    pub fn started(&self) -> Option<(Name, Name)> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Started {
            id: Name,
            process_definition_id: Name,
        }
        let started: Started = serde_json::from_slice(&self.response).ok()?;
        Some((started.id, started.process_definition_id))
    }

    /// The tasks, executions and jobs that the answer shows.
    pub fn sightings(&self, route: &Route) -> Vec<Sighting> {
        let (kind, element) = match route.endpoint.resource {
            Resource::Collection(list) | Resource::Query(list) | Resource::Item(list) => match list {
                List::Tasks | List::HistoricTasks => (SightingKind::Task, "taskDefinitionKey"),
                List::Executions => (SightingKind::Execution, "activityId"),
                List::Jobs | List::TimerJobs | List::DeadLetterJobs | List::ExternalJobs => {
                    (SightingKind::Job, "elementId")
                }
                _ => return Vec::new(),
            },
            Resource::Acquire => (SightingKind::Job, "elementId"),
            _ => return Vec::new(),
        };
        let answer = self.answer().filter(|_| self.succeeded()).unwrap_or_default();
        let rows = answer.get("data").unwrap_or(&answer).as_array().unwrap_or(std::slice::from_ref(&answer));
        let acquire = (route.endpoint.resource == Resource::Acquire).then(|| self.question()).flatten();
        let topic = acquire.and_then(|acquire| acquire.get("topic")?.as_str().map(Name::from));
        let sighting = |row: &Json| {
            let text = |field| row.get(field).and_then(Json::as_str).map(Name::from);
            let (id, instance) = (text("id")?, text("processInstanceId")?);
            Some(Sighting {
                kind,
                id,
                instance,
                element: text(element)?,
                assignee: text("assignee"),
                topic: topic.clone(),
            })
        };
        rows.iter().filter_map(sighting).collect()
    }

    /// Such as `POST /runtime/tasks/7 (complete)`.
    pub fn summary(&self) -> String {
        match self.question().as_ref().and_then(|body| body.get("action")?.as_str()) {
            Some(action) => format!("{} {} ({action})", self.method, self.target),
            None => format!("{} {}", self.method, self.target),
        }
    }

    fn service(&self) -> Service {
        if self.external_jobs { Service::ExternalJobs } else { Service::Process }
    }
}

impl Subject {
    /// `request` needs its body only if [`Route::intent_needs_body`].
    pub fn of(route: &Route, request: &Request) -> Self {
        if matches!(route.endpoint.area(), Area::Repository | Area::Identity) {
            return Self::Nothing;
        }
        // The newest dialect knows every sort key and filter.
        match route.intent(request, Dialect::V8) {
            Ok(Intent::Start(start)) => Self::Start(start),
            Ok(Intent::Entity(entity, id)) => Self::Row(entity, id),
            Ok(Intent::Bulk(bulk)) => Self::Rows(bulk.ids),
            Ok(Intent::Signal { .. }) => Self::Broadcast,
            Ok(Intent::List(listing)) => listing.pin.map_or(Self::Survey, |(entity, id)| Self::Row(entity, id)),
            Ok(Intent::Acquire { .. }) => Self::Survey,
            _ => Self::Nothing,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_in_a_query_are_left_out() {
        let request = Request::new(Method::GET, "/runtime/tasks?access_token=s&taskDefinitionKey=a&X-API-Key=s");
        assert_eq!(Exchange::asking(&request, 0).target, "/runtime/tasks?taskDefinitionKey=a");
    }

    #[test]
    fn text_in_a_target_is_rewritten_however_it_is_escaped() {
        for (target, expected) in [
            (
                "/runtime/tasks?assignee=Ann%20Lee&owner=Ann+Lee&name=a%2Cb&x",
                "/runtime/tasks?assignee=N&owner=N&name=a%2Cb&x",
            ),
            ("/runtime/tasks?assignee=%2B4930&owner=+4930", "/runtime/tasks?assignee=N&owner=N"),
            (
                "/runtime/tasks/7/identitylinks/users/Ann%20Lee/candidate",
                "/runtime/tasks/7/identitylinks/users/N/candidate",
            ),
            ("/runtime/tasks/7/identitylinks", "/runtime/tasks/7/identitylinks"),
        ] {
            let mut exchange = Exchange { target: target.to_owned(), ..Exchange::default() };
            exchange.rewrite_target(|text| text.replace("Ann Lee", "N").replace("+4930", "N").into());
            assert_eq!(exchange.target, expected);
        }
    }

    #[test]
    fn any_body_survives_a_recording() {
        for body in [&b"{\"amount\":\n100.00}"[..], b"\xff\x00"] {
            let request = Request::new(Method::POST, "/runtime/tasks/1").with_json(body);
            let exchange = Exchange::asking(&request, 1_798_885_451_258_123);
            let line = serde_json::to_string(&exchange).unwrap();
            assert_eq!(serde_json::from_str::<Exchange>(&line).unwrap(), exchange);
            assert_eq!(exchange.request().body, body);
        }
    }
}
