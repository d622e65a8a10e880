//! Takes pages of a list apart and puts them together, leaving each row as its engine wrote it.

use std::cmp::Ordering;
use std::sync::Arc;

use bytes::Bytes;
use flowshift_flowable::upstream::Page;
use flowshift_flowable::{Listing, SortKey, Upstream, UpstreamError};
use flowshift_runtime::Runtime;
use flowshift_runtime::registry::{DefinitionRecord, Profile};
use http::{Response, StatusCode};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::reply::{Engine, Refusal, json_response};

/// Where the definitions that rows are sorted by are found.
pub struct Pages<'a> {
    pub runtime: &'a Runtime,
    pub upstream: Option<&'a Upstream>,
}

pub struct Row {
    pub json: Box<RawValue>,
    pub id: String,
    /// The id by which its call tree can be found.
    pub anchor: String,
    key: Key,
}

enum Key {
    Null,
    Text(String),
    Number(i64),
}

#[derive(Default)]
pub struct Stream {
    pub rows: Vec<Row>,
    pub total: usize,
}

#[derive(Serialize)]
struct Envelope<'a> {
    data: Vec<Box<RawValue>>,
    total: usize,
    start: usize,
    sort: &'a str,
    order: &'a str,
    size: usize,
}

impl Pages<'_> {
    /// Anything but a page is the answer to the whole request, so that a list is never silently short.
    pub async fn read(&self, engine: Engine, listing: &Listing, answer: Response<Bytes>) -> Result<Stream, Refusal> {
        if answer.status() != StatusCode::OK {
            return Err(Refusal::new(engine, answer));
        }
        let malformed =
            |error: serde_json::Error| UpstreamError::Malformed { request: "a list".into(), cause: error.to_string() };
        let page: Page<Box<RawValue>> = serde_json::from_slice(answer.body()).map_err(malformed)?;
        let mut rows = Vec::with_capacity(page.data.len());
        for json in page.data {
            let fields: Value = serde_json::from_str(json.get()).map_err(malformed)?;
            let text = |name| fields[name].as_str().map(str::to_owned);
            let id = text("id").unwrap_or_default();
            let anchor =
                ["processInstanceId", "parentTaskId", "taskId"].into_iter().find_map(text).unwrap_or(id.clone());
            rows.push(Row { key: self.sort_key(listing.key, &fields).await?, json, id, anchor });
        }
        Ok(Stream { rows, total: page.total as usize })
    }

    async fn sort_key(&self, key: SortKey, row: &Value) -> Result<Key, Refusal> {
        let text = |pointer| row.pointer(pointer).and_then(Value::as_str);
        let key = match key {
            SortKey::Text(pointer) => text(pointer).map(|text| Key::Text(text.to_owned())),
            SortKey::Number(pointer) => row.pointer(pointer).and_then(Value::as_i64).map(Key::Number),
            SortKey::Time(pointer) => text(pointer)
                .and_then(|time| time.parse::<jiff::Timestamp>().ok())
                .map(|time| Key::Number(time.as_millisecond())),
            SortKey::DefinitionKey => match text("/processDefinitionId") {
                Some(id) => self.definition(id).await?.map(|found| Key::Text(found.key.to_string())),
                None => None,
            },
            SortKey::Hidden => None,
        };
        Ok(key.unwrap_or(Key::Null))
    }

    async fn definition(&self, id: &str) -> Result<Option<Arc<DefinitionRecord>>, UpstreamError> {
        match self.upstream {
            Some(upstream) => upstream.definition(self.runtime, id).await,
            None => Ok(self.runtime.registry().definition(id).cloned()),
        }
    }
}

/// A stable sort, so tied rows keep each engine's own order, and Flowable's come first.
pub fn in_order(mut rows: Vec<Row>, listing: &Listing, profile: &Profile) -> impl Iterator<Item = Row> {
    let null = if profile.nulls_first { Ordering::Less } else { Ordering::Greater };
    rows.sort_by(|a, b| {
        let order = match (&a.key, &b.key) {
            (Key::Text(a), Key::Text(b)) => profile.collation.compare(a, b),
            (Key::Number(a), Key::Number(b)) => a.cmp(b),
            (Key::Null, Key::Null) => Ordering::Equal,
            (Key::Null, _) => null,
            _ => null.reverse(),
        };
        if listing.descending { order.reverse() } else { order }
    });
    rows.into_iter()
}

pub fn envelope(listing: &Listing, data: Vec<Box<RawValue>>, total: usize) -> Response<Bytes> {
    let order = if listing.descending { "desc" } else { "asc" };
    json(&Envelope { size: data.len(), data, total, start: listing.start, sort: listing.sort, order })
}

pub fn json(body: &impl Serialize) -> Response<Bytes> {
    json_response(StatusCode::OK, serde_json::to_vec(body).expect("raw rows and numbers serialize").into())
}
