//! Reads an index across tenants and partitions, as one sorted stream.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use std::ops::Bound;

use flowshift_engine::state::Party;
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Name, RowId};
use futures_util::future::{try_join, try_join_all};

use super::{Filing, NOT_IN_TEXT, Order, Term, row_of, time_key};
use crate::store::{Range, Shard, Space, Store, StoreError};
use crate::{Error, Runtime};

/// The most members read from one range at a time, which bounds a scan's memory.
const LARGEST_BATCH: usize = 1024;

/// The rows that are filed under any of some terms.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub terms: Vec<Term>,
    /// One that every term has.
    pub order: Order,
    pub descending: bool,
    /// The tenant of the trees' roots; `None` is all tenants.
    pub tenant: Option<Name>,
    /// In time order, the first time that is included.
    pub since: Option<Timestamp>,
    /// In time order, the last time that is included.
    pub until: Option<Timestamp>,
}

impl Selection {
    /// One term in its first order.
    pub fn of(term: Term) -> Self {
        Self { order: term.orders()[0], terms: vec![term], ..Self::default() }
    }
}

impl Runtime {
    /// Streams the selected rows in order, each once. `wanted` is how many the caller expects to take.
    /// An index is read apart from the rows, so check each row against the filter when it is loaded.
    pub fn scan(&self, selection: &Selection, wanted: usize) -> Scan<'_> {
        let mut ranges = self.ranges(selection, Filing::Sole);
        ranges.extend(self.ranges(selection, Filing::Shared));
        Scan::new(self.store(), ranges, selection.descending, wanted)
    }

    /// How many instances some definitions have. `filed` is [`Term::Definition`] for the running ones.
    pub async fn count_instances(&self, filed: fn(Name) -> Term, definitions: &[Name]) -> Result<u64, Error> {
        let terms = definitions.iter().cloned().map(filed).collect();
        self.count(&Selection { terms, ..Selection::default() }).await
    }

    /// The exact number of selected rows. The terms must not overlap, except that candidates may.
    pub async fn count(&self, selection: &Selection) -> Result<u64, Error> {
        let count = async |selection: &Selection, filing| {
            let ranges: Vec<Range> = self.ranges(selection, filing).into_iter().map(|(range, _)| range).collect();
            self.store().count(&ranges).await
        };
        let candidates: BTreeSet<&Party> = selection
            .terms
            .iter()
            .filter_map(|term| if let Term::Candidate(party) = term { Some(party) } else { None })
            .collect();
        let each = |party: &Party| Selection { terms: vec![Term::Candidate(party.clone())], ..selection.clone() };
        let each: Vec<Selection> = candidates.into_iter().map(each).collect();
        let shared = try_join_all(each.iter().map(|selection| count(selection, Filing::Shared)));
        let (mut total, shared) = try_join(count(selection, Filing::Sole), shared).await?;
        // A task can be counted twice only if two of the terms have tasks with several candidates.
        if shared.iter().filter(|count| **count > 0).count() < 2 {
            return Ok(total + shared.iter().sum::<u64>());
        }
        let mut scan = Scan::new(self.store(), self.ranges(selection, Filing::Shared), false, usize::MAX);
        while scan.next().await?.is_some() {
            total += 1;
        }
        Ok(total)
    }

    /// One range for each shard and term, with the length of its members' prefix.
    fn ranges(&self, selection: &Selection, filing: Filing) -> Vec<(Range, usize)> {
        let registry = self.registry();
        let is_meant =
            |tenant: &&Name| self.sees(tenant) && selection.tenant.as_ref().is_none_or(|only| only == *tenant);
        let mut ranges = Vec::new();
        let terms: Cow<[Term]> = match self.space() {
            Space::Live => selection.terms.as_slice().into(),
            Space::Frozen => selection.terms.iter().flat_map(Term::among_frozen).collect(),
        };
        for (position, term) in terms.iter().enumerate() {
            let is_repeat = terms[..position].contains(term);
            if is_repeat || (filing == Filing::Shared && !matches!(term, Term::Candidate(_))) {
                continue;
            }
            let order = if let &[only] = term.orders_in(self.space()) { only } else { selection.order };
            let (shelf, prefix) = term.prefix(self.space(), order, filing);
            let start = match selection.since {
                Some(since) => [&prefix[..], &time_key(since)].concat(),
                None => prefix.clone(),
            };
            let end = match selection.until {
                Some(until) => [&prefix[..], &time_key(until.plus_millis(1))].concat(),
                None => [&prefix[..], &[NOT_IN_TEXT]].concat(),
            };
            if start >= end {
                continue;
            }
            for tenant in registry.tenants().iter().filter(is_meant) {
                for partition in 0..self.store().partitions() {
                    let shard = Shard { tenant: tenant.clone(), partition };
                    let (from, to) = (Bound::Included(start.clone()), Bound::Excluded(end.clone()));
                    ranges.push((Range { shard, shelf, from, to }, prefix.len()));
                }
            }
        }
        ranges
    }
}

/// A merge of sorted ranges, each read a batch at a time.
pub struct Scan<'a> {
    store: &'a dyn Store,
    descending: bool,
    batch: usize,
    sources: Vec<Source>,
    /// The first buffered member of each source that has one.
    heads: BinaryHeap<Head>,
    /// A source has run out of buffered members, and may have more.
    starved: bool,
    last: Option<RowId>,
}

struct Source {
    /// What has not been read yet; `None` when that is nothing.
    unread: Option<Range>,
    prefix: usize,
    buffered: VecDeque<Vec<u8>>,
    has_head: bool,
}

impl<'a> Scan<'a> {
    fn new(store: &'a dyn Store, ranges: Vec<(Range, usize)>, descending: bool, wanted: usize) -> Self {
        // Rows spread evenly over partitions, so a little over an even share nearly always needs no second round trip.
        let share = wanted / usize::from(store.partitions());
        let batch = share.saturating_add(share / 4 + 4).min(wanted).clamp(1, LARGEST_BATCH);
        let source =
            |(range, prefix)| Source { unread: Some(range), prefix, buffered: VecDeque::new(), has_head: false };
        let sources = ranges.into_iter().map(source).collect();
        Self { store, descending, batch, sources, heads: BinaryHeap::new(), starved: true, last: None }
    }

    pub async fn next(&mut self) -> Result<Option<RowId>, Error> {
        loop {
            if self.starved {
                self.refill().await?;
            }
            let Some(head) = self.heads.pop() else { return Ok(None) };
            self.advance(head.source);
            let row = row_of(&head.key);
            if self.last.replace(row) != Some(row) {
                return Ok(Some(row));
            }
        }
    }

    /// Up to `limit` further rows.
    pub async fn take(&mut self, limit: usize) -> Result<Vec<RowId>, Error> {
        let mut rows = Vec::new();
        while rows.len() < limit
            && let Some(row) = self.next().await?
        {
            rows.push(row);
        }
        Ok(rows)
    }

    /// Tops up every source that is low, since sources tend to run out together.
    async fn refill(&mut self) -> Result<(), StoreError> {
        let (low, ranges): (Vec<usize>, Vec<Range>) = (self.sources.iter_mut().enumerate())
            .filter(|(_, source)| source.buffered.len() <= self.batch / 4)
            .filter_map(|(position, source)| Some((position, source.unread.take()?)))
            .unzip();
        let batches = self.store.members(&ranges, self.descending, self.batch).await?;
        self.starved = false;
        for ((position, mut range), members) in low.into_iter().zip(ranges).zip(batches) {
            let source = &mut self.sources[position];
            if let Some(last) = members.last().filter(|_| members.len() == self.batch) {
                *(if self.descending { &mut range.to } else { &mut range.from }) = Bound::Excluded(last.clone());
                source.unread = Some(range);
            }
            source.buffered.extend(members);
            if !source.has_head {
                self.advance(position);
            }
        }
        self.batch = (self.batch * 2).min(LARGEST_BATCH);
        Ok(())
    }

    fn advance(&mut self, position: usize) {
        let source = &mut self.sources[position];
        source.has_head = !source.buffered.is_empty();
        match source.buffered.pop_front() {
            Some(mut key) => {
                key.drain(..source.prefix);
                self.heads.push(Head { key, source: position, descending: self.descending });
            }
            None => self.starved |= source.unread.is_some(),
        }
    }
}

#[derive(PartialEq, Eq)]
struct Head {
    key: Vec<u8>,
    source: usize,
    descending: bool,
}

impl Ord for Head {
    /// The heap gives its greatest first.
    fn cmp(&self, other: &Self) -> Ordering {
        let order = (&self.key, self.source).cmp(&(&other.key, other.source));
        if self.descending { order } else { order.reverse() }
    }
}

impl PartialOrd for Head {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
