//! Runs a query.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use flowshift_engine::{RowId, Serial, TreeId};
use futures_util::future::try_join_all;

use super::matcher::Matcher;
use super::plan::{self, Plan, Reach};
use super::ranking::{Ranked, Ranking};
use super::view::is_kept;
use super::{Condition, Found, List, Loaded, Page, Query, Record, View};
use crate::registry::Registry;
use crate::{Error, Runtime};

/// How many members of an index are followed to their trees at a time.
pub(super) const BATCH: usize = 256;
/// Past this offset the rows that lead are remembered by id, and the page's trees are loaded again.
const NEAR_START: usize = 256;

impl Runtime {
    pub async fn query(&self, query: &Query) -> Result<Page, Error> {
        let pinned = plan::pinned_ids(query).filter(|_| !query.list.is_registered());
        // Other replicas add tenants and definitions, which an index is read by.
        let registry = if pinned.is_some() { self.registry() } else { self.refresh().await? };
        if !is_kept(query.list, registry.profile().history) {
            return Ok(Page::default());
        }
        if pinned.is_none() && query.list.is_historic() && self.heeds_archive() {
            return Box::pin(self.query_with_archive(query, &registry)).await;
        }
        self.query_store(query, pinned, &registry).await
    }

    /// Only the trees of `pinned` ids are looked for in the archive too.
    pub(super) async fn query_store(
        &self,
        query: &Query,
        pinned: Option<Vec<&str>>,
        registry: &Registry,
    ) -> Result<Page, Error> {
        let search = Search { runtime: self, query, registry };
        let mut ranking = Ranking::new(query, registry.profile());
        let has_entries = search.offer_entries(&mut ranking).await?;
        if let Some(ids) = pinned {
            let trees: BTreeSet<TreeId> = self.locate_all(ids).await?.into_iter().flatten().collect();
            for trees in Vec::from_iter(trees).chunks(BATCH) {
                let roots: Vec<RowId> = trees.iter().map(|tree| tree.row(Serial::ROOT)).collect();
                search.offer_rows(&roots, Reach::Tree, &mut ranking).await?;
            }
        } else if !query.list.is_registered() {
            let plans = plan::plans(query, registry);
            if !has_entries && let Some(page) = search.page_from_index(&plans).await? {
                return Ok(page);
            }
            search.offer_all(search.narrowest(&plans).await?, &mut ranking).await?;
        }
        search.finish(ranking).await
    }
}

pub(super) struct Search<'a> {
    pub runtime: &'a Runtime,
    pub query: &'a Query,
    pub registry: &'a Registry,
}

impl Search<'_> {
    async fn narrowest<'p>(&self, plans: &'p [Plan]) -> Result<&'p Plan, Error> {
        if let [only] = plans {
            return Ok(only);
        }
        let sizes = try_join_all(plans.iter().map(|plan| self.runtime.count(&plan.selection))).await?;
        Ok(&plans[(0..plans.len()).min_by_key(|&position| sizes[position]).unwrap_or(0)])
    }

    /// Those of some rows that exist and meet the conditions, in the same order.
    pub async fn load_rows(&self, ids: &[RowId], conditions: &[Condition]) -> Result<Vec<(RowId, Found)>, Error> {
        let mut found = BTreeMap::new();
        for (loaded, serials) in self.load_trees(ids).await? {
            let matcher = Matcher::new(loaded.view(), conditions);
            let records = serials.iter().filter_map(|serial| loaded.view().listed(self.query.list, *serial));
            for Record { serial, .. } in records.filter(|record| matcher.accepts(record)) {
                found.insert(loaded.snapshot.id().row(serial), Found::Stored(loaded.clone(), serial));
            }
        }
        Ok(ids.iter().filter_map(|id| found.remove_entry(id)).collect())
    }

    /// The trees of some rows, each once and with the serials of its rows.
    async fn load_trees(&self, ids: &[RowId]) -> Result<Vec<(Arc<Loaded>, BTreeSet<Serial>)>, Error> {
        let mut trees: BTreeMap<TreeId, BTreeSet<Serial>> = BTreeMap::new();
        for id in ids {
            trees.entry(id.tree).or_default().insert(id.serial);
        }
        let loaded = try_join_all(trees.keys().map(|tree| self.runtime.load_for(self.query.list, *tree))).await?;
        Ok(loaded.into_iter().zip(trees.into_values()).collect())
    }

    /// Whether the registry has rows for the query.
    async fn offer_entries(&self, ranking: &mut Ranking<'_>) -> Result<bool, Error> {
        if !self.query.list.is_registered() && !self.query.start_events {
            return Ok(false);
        }
        let mut entries = self.runtime.entries(self.query.list).await?;
        entries.retain(|entry| entry.meets(&self.query.conditions, self.registry));
        let has_entries = !entries.is_empty();
        for entry in entries {
            let key = entry.cell(self.query.sort, self.registry).into_owned();
            ranking.offer(Ranked { key, id: None, found: Some(Found::Registered(entry)) });
        }
        Ok(has_entries)
    }

    async fn offer_all(&self, plan: &Plan, ranking: &mut Ranking<'_>) -> Result<(), Error> {
        let mut scan = self.runtime.scan(&plan.selection, BATCH);
        loop {
            let mut members = scan.take(BATCH).await?;
            if members.is_empty() {
                return Ok(());
            }
            members.retain(|member| plan.reach != Reach::Tree || member.serial == Serial::ROOT);
            self.offer_rows(&members, plan.reach, ranking).await?;
        }
    }

    async fn offer_rows(&self, members: &[RowId], reach: Reach, ranking: &mut Ranking<'_>) -> Result<(), Error> {
        for (loaded, serials) in self.load_trees(members).await? {
            let matcher = Matcher::new(loaded.view(), &self.query.conditions);
            for record in reached(loaded.view(), self.query.list, reach, &serials) {
                if matcher.accepts(&record) {
                    ranking.offer(Ranked {
                        key: record.cell(self.query.sort).into_owned(),
                        id: Some(loaded.snapshot.id().row(record.serial)),
                        found: (self.query.start <= NEAR_START).then(|| Found::Stored(loaded.clone(), record.serial)),
                    });
                }
            }
        }
        Ok(())
    }

    async fn finish(&self, ranking: Ranking<'_>) -> Result<Page, Error> {
        let (page, total) = ranking.finish();
        let missing: Vec<RowId> = page.iter().filter(|row| row.found.is_none()).filter_map(|row| row.id).collect();
        let mut reloaded = BTreeMap::new();
        for ids in missing.chunks(BATCH) {
            reloaded.extend(self.load_rows(ids, &self.query.conditions).await?);
        }
        let rows = page.into_iter().filter_map(|row| row.found.or_else(|| reloaded.remove(&row.id?))).collect();
        Ok(Page { rows, total })
    }
}

fn reached<'a>(view: View<'a>, list: List, reach: Reach, members: &BTreeSet<Serial>) -> Vec<Record<'a>> {
    let listed = |serial| view.listed(list, serial);
    match reach {
        Reach::Row | Reach::PerhapsRow => members.iter().copied().filter_map(listed).collect(),
        Reach::Subscriber => {
            members.iter().filter_map(|serial| listed(view.tree.subscriptions.get(*serial)?.execution)).collect()
        }
        Reach::Instance => {
            view.records(list).filter(|record| record.instance().is_some_and(|it| members.contains(&it))).collect()
        }
        Reach::Tree => view.records(list).collect(),
    }
}
