//! Reads trees. A cached tree answers only after the store has confirmed its revision.

use std::sync::Arc;

use flowshift_engine::TreeId;
use flowshift_engine::state::Past;
use futures_util::future::try_join_all;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::store::{Place, Space};
use crate::{Error, Runtime, Snapshot, codec, pack};

/// The cache's size, in rows.
const CACHED_ROWS: u64 = 16_000;
const FULLY_WEIGHED_ROWS: u64 = 128;
const BYTES_A_ROW: u64 = 512;
const ROWS_OF_A_USUAL_TREE: u64 = 12;

impl Runtime {
    /// The tree as it stands. It is empty if there is no such tree.
    pub async fn read(&self, tree: TreeId) -> Result<Arc<Snapshot>, Error> {
        let Some(place) = self.place(tree).await? else { return Ok(Arc::new(Snapshot::empty(tree))) };
        let cache = &self.shared().cache;
        if place.space == Space::Live
            && let Some(cached) = cache.get(tree)
            && self.is_current(&place, cached.revision, cached.loaded_in).await?
        {
            return Ok(cached);
        }
        let snapshot = Arc::new(self.load(&place).await?);
        if place.space == Space::Live {
            cache.keep(&snapshot);
        }
        Ok(snapshot)
    }

    /// Several trees in one round trip, in the order asked.
    pub async fn read_all(&self, trees: impl IntoIterator<Item = TreeId>) -> Result<Vec<Arc<Snapshot>>, Error> {
        try_join_all(trees.into_iter().map(|tree| self.read(tree))).await
    }

    /// The past of a tree up to a snapshot, oldest first.
    pub async fn journal(&self, snapshot: &Snapshot) -> Result<Vec<Past>, Error> {
        let Some(place) = self.place(snapshot.id()).await? else { return Ok(Vec::new()) };
        if place.space == Space::Frozen {
            let Some(copy) = self.store().frozen(&place).await? else { return Ok(Vec::new()) };
            return Ok(pack::frozen_journal(&copy)?);
        }
        Ok(codec::journal(&self.store().journal(&place, snapshot.revision).await?)?)
    }

    pub(crate) async fn load(&self, place: &Place) -> Result<Snapshot, Error> {
        if place.space == Space::Frozen {
            let Some(copy) = self.store().frozen(place).await? else { return Ok(Snapshot::empty(place.tree)) };
            return Ok(pack::frozen_snapshot(place.tree, &copy)?);
        }
        let loaded_in = Some(self.store().era());
        Ok(Snapshot { loaded_in, ..codec::snapshot(place.tree, &self.store().rows(place).await?)? })
    }

    pub(crate) async fn is_current(&self, place: &Place, revision: u64, loaded_in: Option<u64>) -> Result<bool, Error> {
        Ok(self.store().revision(place).await? == revision && loaded_in.is_none_or(|era| era == self.store().era()))
    }
}

pub(crate) struct TreeCache(Option<Cache<TreeId, Arc<Snapshot>, ByRows>>);

impl TreeCache {
    pub fn bounded() -> Self {
        // One shard, so that a single large tree can take a large part of the cache.
        let options = quick_cache::OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity((CACHED_ROWS / ROWS_OF_A_USUAL_TREE) as usize)
            .weight_capacity(CACHED_ROWS)
            .build()
            .expect("the options are complete");
        Self(Some(Cache::with_options(options, ByRows, Default::default(), Default::default())))
    }

    pub fn none() -> Self {
        Self(None)
    }

    fn get(&self, tree: TreeId) -> Option<Arc<Snapshot>> {
        self.0.as_ref()?.get(&tree)
    }

    /// A writer takes the tree out, so that it can change it without a copy.
    pub fn take(&self, tree: TreeId) -> Option<Arc<Snapshot>> {
        self.0.as_ref()?.remove(&tree).map(|(_, snapshot)| snapshot)
    }

    pub fn keep(&self, snapshot: &Arc<Snapshot>) {
        if let Some(cache) = self.0.as_ref().filter(|_| !snapshot.is_finished()) {
            cache.insert(snapshot.id(), snapshot.clone());
        }
    }
}

#[derive(Clone)]
struct ByRows;

impl Weighter<TreeId, Arc<Snapshot>> for ByRows {
    fn weight(&self, _: &TreeId, snapshot: &Arc<Snapshot>) -> u64 {
        // The trees with the most rows are the dearest to load, so those weigh less, and none is too heavy to keep.
        let rows = 1 + snapshot.row_count() as u64;
        let by_rows = rows.min(FULLY_WEIGHED_ROWS) + rows.saturating_sub(FULLY_WEIGHED_ROWS) / 8;
        by_rows.min(CACHED_ROWS / 4) + snapshot.bulk as u64 / BYTES_A_ROW
    }
}
