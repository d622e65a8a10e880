//! A list that spans both engines: two sorted streams merged, less the originals of imported instances.

use std::cmp::Ordering;
use std::collections::HashSet;

use bytes::Bytes;
use flowshift_flowable::upstream::Page;
use flowshift_flowable::{Api, Label, Listing, Request, SortKey, UpstreamError};
use flowshift_runtime::Owner;
use flowshift_runtime::registry::Profile;
use futures_util::future::try_join_all;
use http::{Method, Response, StatusCode};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::reply::{Engine, Refusal, Reply, json_response};

/// The least that is asked of Flowable at a time once a page has turned out to hold originals.
const FURTHER_PAGE: usize = 500;
const LARGEST_FURTHER_PAGE: usize = 5000;
/// How often the native side is read again because instances were imported in between.
const REREADS: usize = 5;

/// A row as its engine wrote it.
pub(super) struct Row {
    pub json: Box<RawValue>,
    pub id: String,
    /// The id by which its call tree can be found.
    anchor: String,
    key: Key,
}

enum Key {
    Null,
    Text(String),
    Number(i64),
}

#[derive(Default)]
pub(super) struct Stream {
    pub rows: Vec<Row>,
    total: usize,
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

impl Front {
    pub(super) async fn merge(&self, call: &mut Call<'_>, listing: &Listing) -> Handled {
        let mut request = self.native.admit(call).await?;
        if request.method == Method::HEAD {
            request.method = Method::GET;
        }
        let is_too_deep = listing.start > self.settings.largest_offset;
        let end = if is_too_deep { 0 } else { listing.start.saturating_add(listing.size) };
        let (head, count) = (listing.repaged(&request, 0, end)?, listing.repaged(&request, 0, 0)?);

        let mut originals = self.count_originals(call, listing, &count).await?;
        let mut ours = self.read_native(&self.native.api, listing, &head).await?;
        if ours.total == 0 && originals == 0 {
            return self.forward(call).await;
        }
        if is_too_deep {
            let limit = self.settings.largest_offset;
            return Err(Label::BadRequest
                .because(format!(
                    "A list that spans both engines cannot begin past row {limit}: narrow it with a filter"
                ))
                .into());
        }
        // These rows of Flowable's lie before the page, wherever the native ones fall among them.
        let skipped = if call.registry.imports_begun() { 0 } else { listing.start.saturating_sub(ours.total) };
        let mut theirs = self.read_flowable(call, listing, &request, skipped..end, originals).await?;

        // A row that was dropped as an original has to be among the native ones, and counted once.
        for _ in 0..REREADS {
            let now = self.count_originals(call, listing, &count).await?;
            if std::mem::replace(&mut originals, now) == now {
                break;
            }
            ours = self.read_native(&self.native.api, listing, &head).await?;
        }
        let native_ids: HashSet<&str> = ours.rows.iter().map(|row| row.id.as_str()).collect();
        theirs.rows.retain(|row| !native_ids.contains(row.id.as_str()));
        if listing.key == SortKey::Hidden && !ours.rows.is_empty() && !theirs.rows.is_empty() {
            let cause = format!(
                "A list that spans both engines cannot be sorted by {}, which its rows do not show",
                listing.sort
            );
            return Err(Label::NotImplemented.because(cause).into());
        }

        let total = ours.total + theirs.total.saturating_sub(originals);
        let mut rows = theirs.rows;
        rows.extend(ours.rows);
        let data = in_order(rows, listing, call.registry.profile()).skip(listing.start - skipped).take(listing.size);
        Ok(Reply::whole(Engine::Merged, envelope(listing, data.map(|row| row.json).collect(), total)))
    }

    async fn count_originals(&self, call: &Call<'_>, listing: &Listing, count: &Request) -> Result<usize, Refusal> {
        match call.registry.imports_begun() {
            true => Ok(self.read_native(&self.frozen, listing, count).await?.total),
            false => Ok(0),
        }
    }

    pub(super) async fn read_native(&self, api: &Api, listing: &Listing, request: &Request) -> Result<Stream, Refusal> {
        self.stream(Engine::Light, listing, api.handle(request).await).await
    }

    /// The `wanted` rows of those that Flowable still owns. `total` counts the originals too.
    async fn read_flowable(
        &self,
        call: &Call<'_>,
        listing: &Listing,
        request: &Request,
        wanted: std::ops::Range<usize>,
        originals: usize,
    ) -> Result<Stream, Refusal> {
        let mut theirs = Stream::default();
        let mut seen = HashSet::new();
        let (mut position, mut size) = (wanted.start, wanted.len());
        loop {
            let answer = self.ask(call, &listing.repaged(request, position, size)?).await?;
            let Stream { mut rows, total } = self.stream(Engine::Flowable, listing, answer).await?;
            let is_last = rows.len() < size;
            position += rows.len();
            rows.retain(|row| seen.insert(row.id.clone()));
            let are_originals = try_join_all(rows.iter().map(|row| self.is_original(call, row))).await?;
            theirs.rows.extend(rows.into_iter().zip(are_originals).filter_map(|(row, gone)| (!gone).then_some(row)));
            theirs.total = total;
            if is_last || theirs.rows.len() >= wanted.len().min(total.saturating_sub(originals + wanted.start)) {
                return Ok(theirs);
            }
            size = position.clamp(FURTHER_PAGE, LARGEST_FURTHER_PAGE);
        }
    }

    async fn is_original(&self, call: &Call<'_>, row: &Row) -> Result<bool, Refusal> {
        let runtime = &self.native.runtime;
        let Some(tree) = runtime.locate(&row.anchor).await?.filter(|_| call.registry.imports_begun()) else {
            return Ok(false);
        };
        let tree = runtime.read(tree).await?;
        Ok(match &tree.owner {
            Owner::Native | Owner::Returning { .. } => tree.exists(),
            Owner::Returned { ids } => !ids.iter().any(|(_, new)| **new == row.anchor),
            Owner::Flowable | Owner::Importing { .. } => false,
        })
    }

    /// Anything but a page is the answer to the whole request, so that a list is never silently short.
    pub(super) async fn stream(
        &self,
        engine: Engine,
        listing: &Listing,
        answer: Response<Bytes>,
    ) -> Result<Stream, Refusal> {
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
                Some(id) => self
                    .upstream
                    .definition(&self.native.runtime, id)
                    .await?
                    .map(|found| Key::Text(found.key.to_string())),
                None => None,
            },
            SortKey::Hidden => None,
        };
        Ok(key.unwrap_or(Key::Null))
    }
}

/// A stable sort, so tied rows keep each engine's own order, and Flowable's come first.
pub(super) fn in_order(mut rows: Vec<Row>, listing: &Listing, profile: &Profile) -> impl Iterator<Item = Row> {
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

pub(super) fn envelope(listing: &Listing, data: Vec<Box<RawValue>>, total: usize) -> Response<Bytes> {
    let order = if listing.descending { "desc" } else { "asc" };
    json(&Envelope { size: data.len(), data, total, start: listing.start, sort: listing.sort, order })
}

pub(super) fn json(body: &impl Serialize) -> Response<Bytes> {
    json_response(StatusCode::OK, serde_json::to_vec(body).expect("raw rows and numbers serialize").into())
}
