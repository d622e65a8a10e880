//! Finds the call of Flowable's that a twin's HTTP request stands for.
//!
//! The tap cannot tell which instance made a call, so every call of about that time is a candidate.

use flowshift_engine::outside::HttpRequest;
use flowshift_engine::time::Timestamp;
use percent_encoding::percent_decode_str;

use super::fields::is_same_but_for_ids;
use super::{Difference, IgnoreRule};
use crate::step::Tapped;
use crate::step::credentials::without_credentials;

pub enum Counterpart {
    /// Flowable made the same request. The answer is certain unless another instance made it too, and got another.
    Same { index: usize, is_certain: bool },
    /// Flowable called that host, and never in this way.
    Other { index: usize, difference: Difference },
    /// Flowable's calls to that host did not pass the tap.
    Unseen,
}

/// One request of a twin's.
pub struct Asked<'a> {
    pub request: &'a HttpRequest,
    pub element: &'a str,
    /// Flowable's id of the root instance.
    pub instance: &'a str,
    pub ignored: &'a [IgnoreRule],
}

impl Asked<'_> {
    /// `candidates` are the calls that no other request has been matched with, by their index in the step.
    pub fn counterpart<'c>(&self, candidates: impl Iterator<Item = (usize, &'c Tapped)>) -> Counterpart {
        let url = without_credentials(&self.request.url);
        let compared = candidates.filter(|(_, call)| host(&call.url).eq_ignore_ascii_case(host(&url)));
        let mut compared: Vec<_> = compared.map(|(index, call)| (index, call, self.differences(&url, call))).collect();
        let is_foreign = |call: &Tapped| {
            !call.url.contains(self.instance) && !String::from_utf8_lossy(&call.body).contains(self.instance)
        };
        compared.sort_by_cached_key(|(index, call, differences)| (differences.len(), is_foreign(call), *index));
        let mut compared = compared.into_iter();
        let Some((index, best, differences)) = compared.next() else { return Counterpart::Unseen };
        let mut rivals =
            compared.filter(|(_, call, differences)| differences.is_empty() && is_foreign(call) == is_foreign(best));
        match differences.into_iter().next() {
            Some(difference) => Counterpart::Other { index, difference },
            None => {
                let is_certain =
                    rivals.all(|(_, call, _)| (call.status, &call.response) == (best.status, &best.response));
                Counterpart::Same { index, is_certain }
            }
        }
    }

    fn differences(&self, url: &str, call: &Tapped) -> Vec<Difference> {
        let request = self.request;
        let mut found = Vec::new();
        let mut compare = |field: &str, flowable: &str, native: &str| {
            if !is_same_but_for_ids(flowable, native)
                && !self.ignored.iter().any(|rule| rule.covers(Some(self.element), field))
            {
                let (element, field) = (Some(self.element.into()), field.to_owned());
                found.push(Difference {
                    at: Timestamp::default(),
                    element,
                    field,
                    flowable: flowable.to_owned(),
                    native: native.to_owned(),
                });
            }
        };
        compare("call.method", call.method.as_str(), &request.method);
        let ((their_path, their_query), (our_path, our_query)) = (parts(&call.url), parts(url));
        compare("call.url", &their_path, &our_path);
        compare("call.query", &their_query, &our_query);

        let ours = |name: &str| {
            request
                .headers
                .iter()
                .filter(|(ours, _)| ours.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.trim())
                .collect::<Vec<_>>()
        };
        for (name, value) in &call.headers {
            let ours = ours(name);
            // The HTTP client supplies a content type if the model does not.
            if let Some(value) = value.as_deref().filter(|_| !ours.is_empty() || name != "content-type") {
                let closest = ours.iter().find(|ours| is_same_but_for_ids(value, ours)).or(ours.first());
                compare(&format!("call.header.{name}"), value, closest.unwrap_or(&"not sent"));
            }
        }
        for (name, _) in request.headers.iter().chain(&request.secure_headers) {
            if !call.headers.iter().any(|(theirs, _)| theirs.eq_ignore_ascii_case(name)) {
                compare(&format!("call.header.{}", name.to_ascii_lowercase()), "not sent", "sent");
            }
        }
        let body = request.body.as_deref().filter(|_| request.method != "GET").unwrap_or_default();
        // A body in another encoding is compared as far as it is ASCII.
        if str::from_utf8(&call.body).is_ok() && request.body_encoding.is_none() || body.is_ascii() {
            compare("call.body", &String::from_utf8_lossy(&call.body), body);
        }
        found
    }
}

/// Only plain HTTP passes the tap, so any other URL has no host here.
fn host(url: &str) -> &str {
    let rest = url.strip_prefix("http://").unwrap_or_default();
    let host = rest.split(['/', '?', '#']).next().unwrap_or_default();
    host.strip_suffix(":80").unwrap_or(host)
}

/// The path and the query, without their escapes.
fn parts(url: &str) -> (String, String) {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest).split('#').next().unwrap_or_default();
    let target = &rest[rest.find(['/', '?']).unwrap_or(rest.len())..];
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (decode(if path.is_empty() { "/" } else { path }), decode(query))
}
