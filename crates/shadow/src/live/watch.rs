//! The shadow's part in a client's request. It never waits, and it cannot fail the request.

use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_flowable::route::{Area, Resource};
use flowshift_flowable::{Entity, List, Request, Route, Start};
use flowshift_runtime::stable_hash;
use http::{HeaderMap, Method, StatusCode};

use super::budget::READS_PER_PROBE;
use super::follower::{Follower, Origin};
use super::peers::News;
use super::{Shadow, Shared, now};
use crate::Evidence;
use crate::step::{Exchange, Subject};

/// New flows are followed while the probes that are owed can be made within this time.
const BACKLOG_SECONDS: f64 = 45.0;
/// A read with a longer answer is not compared.
const MAX_READ_BYTES: usize = 256 << 10;

/// A request on its way to Flowable that the shadow wants to hear the answer to. If it is dropped instead,
/// the request counts as one that may or may not have taken effect.
pub struct Ticket {
    shared: Arc<Shared>,
    route: Route,
    at: i64,
    /// Its key among the writes in flight.
    write: Option<(i64, u64)>,
}

impl Shadow {
    /// Announces a request that is going to Flowable. With no ticket, both bodies can stream through.
    pub fn watch(&self, route: &Route, query: &str) -> Option<Ticket> {
        let shared = &self.shared;
        shared.budget.count_request();
        if matches!(route.endpoint.area(), Area::Repository | Area::Identity) {
            return None;
        }
        let id = route.endpoint.entity().and(route.arguments.first());
        let ticket = |write| Some(Ticket { shared: shared.clone(), route: route.clone(), at: now(), write });
        match route.endpoint.resource {
            Resource::Collection(List::Instances) if route.is_write() => ticket(None),
            // Only these answers tell which instance an execution or an external job belongs to.
            Resource::Acquire => ticket(None),
            Resource::Collection(List::Executions) | Resource::Query(List::Executions) if !route.is_write() => {
                ticket(None)
            }
            _ if route.is_write() => {
                let write = shared.tracker.lock().begin_write(id.map(|id| id.as_str().into()), now());
                ticket(Some(write))
            }
            Resource::Query(_) => None,
            _ => {
                let filtered = || query.split('&').find_map(|pair| pair.strip_prefix("processInstanceId="));
                let id = id.map(String::as_str).or_else(filtered)?;
                shared.tracker.lock().owns(id).then(|| ticket(None))?
            }
        }
    }

    /// Says that an instance has been imported, so that what becomes of it on Flowable is no longer compared.
    pub fn left(&self, instance: &str) {
        self.shared.let_go(instance);
    }
}

impl Ticket {
    /// `request` has its body and its caller's name. Of `headers`, the request's, only the trace id is kept.
    pub fn answered(mut self, request: &Request, headers: &HeaderMap, status: StatusCode, response: &[u8]) {
        let mut exchange = Exchange::asking(request, self.at);
        exchange.trace = headers.get("traceparent").and_then(|value| Exchange::trace_id(value.to_str().ok()?));
        exchange.status = status.as_u16();
        exchange.response = Bytes::copy_from_slice(response);
        let subject = Subject::of(&self.route, request);
        self.close(exchange, subject);
    }

    fn close(&mut self, mut exchange: Exchange, subject: Subject) {
        exchange.took = u32::try_from(now() - self.at).unwrap_or(u32::MAX);
        let sightings = exchange.sightings(&self.route);
        let is_wanted = match &subject {
            Subject::Start(start) => return self.shared.consider(start, exchange),
            Subject::Row(..) | Subject::Rows(_) | Subject::Broadcast if exchange.is_write() => {
                !exchange.was_not_admitted()
            }
            Subject::Row(..) => exchange.response.len() <= MAX_READ_BYTES && exchange.method != Method::HEAD,
            _ => false,
        };
        let news = News { sightings, exchange: is_wanted.then_some(exchange), call: None };
        let mut tracker = self.shared.tracker.lock();
        let unclaimed = news.file(&subject, &mut tracker);
        // Peers hear of it before it stops counting as in flight, or they could take silence for "no write".
        self.shared.peers.tell(unclaimed);
        self.write.take().into_iter().for_each(|write| tracker.end_write(write));
        if let Subject::Row(entity @ (Entity::Task | Entity::Instance), id) = subject
            && self.route.is_write()
            && !tracker.owns(&id)
        {
            self.shared.orphans.add(entity, id);
        }
        drop(tracker);
        self.shared.wake.notify_one();
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.write.is_none() {
            return;
        }
        let row = self.route.endpoint.entity().zip(self.route.arguments.first().cloned());
        let path = self.route.template().replacen("{id}", row.as_ref().map_or("", |(_, id)| id), 1);
        let mut request = Request::new(self.route.method.clone(), &format!("/{path}"));
        request.service = self.route.endpoint.service();
        let subject = row.map_or(Subject::Nothing, |(entity, id)| Subject::Row(entity, id));
        self.close(Exchange::asking(&request, self.at), subject);
    }
}

impl Shared {
    /// Decides whether to follow the flow that a start has made, or to compare its refusal.
    fn consider(&self, start: &Start, exchange: Exchange) {
        let (instance, origin) = match exchange.status {
            200..300 => match exchange.started() {
                Some((instance, definition)) => (instance, Origin::Running(definition)),
                None => return,
            },
            400 | 500 => (Name::from(format!("refused-start-{}", exchange.at)), Origin::Refused(start.clone())),
            _ => return,
        };
        let definition = if let Origin::Running(definition) = &origin { Some(definition.clone()) } else { None };
        if definition.as_ref().is_some_and(|definition| self.blocked.lock().contains(definition)) {
            return;
        }
        let allowed = self.budget.rate() * BACKLOG_SECONDS / f64::from(READS_PER_PROBE);
        let mut tracker = self.tracker.lock();
        if self.is_sampled(&instance) && tracker.backlog().0 < self.max_flows.min(allowed as usize) {
            tracker.admit(Follower::new(instance.clone(), origin), exchange.ended_at(), self.max_flows);
            tracker.file(&instance, exchange);
            drop(tracker);
            self.wake.notify_one();
        } else if let Some(definition) = definition {
            drop(tracker);
            let mut evidence = Evidence::default();
            evidence.counts.not_sampled = 1;
            self.book.add(&definition, evidence);
            self.recorder.iter().for_each(|recorder| recorder.skip(&definition));
        }
    }

    pub(super) fn is_sampled(&self, instance: &str) -> bool {
        stable_hash(instance) % 100 < u32::from(self.sample_percent)
    }
}
