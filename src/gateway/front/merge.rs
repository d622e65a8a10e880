//! A list that spans both engines: two sorted streams merged, less the originals of imported instances.

use std::collections::HashSet;

use flowshift_flowable::{Api, Label, Listing, Request, SortKey};
use flowshift_runtime::Owner;
use futures_util::future::try_join_all;
use http::Method;

use super::{Front, Handled};
use crate::gateway::call::Call;
use crate::gateway::pages::{Pages, Row, Stream, envelope, in_order};
use crate::gateway::reply::{Engine, Refusal, Reply};

/// The least that is asked of Flowable at a time once a page has turned out to hold originals.
const FURTHER_PAGE: usize = 500;
const LARGEST_FURTHER_PAGE: usize = 5000;
/// How often the native side is read again because instances were imported in between.
const REREADS: usize = 5;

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

    fn pages(&self) -> Pages<'_> {
        Pages { runtime: &self.native.runtime, upstream: Some(&self.upstream) }
    }

    async fn read_native(&self, api: &Api, listing: &Listing, request: &Request) -> Result<Stream, Refusal> {
        self.pages().read(Engine::Light, listing, api.handle(request).await).await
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
            let Stream { mut rows, total } = self.pages().read(Engine::Flowable, listing, answer).await?;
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
}
