//! The handle through which everything else reaches the engine and its store.

use std::sync::Arc;

use flowshift_engine::definition::{Bound, NothingBound};
use flowshift_engine::outside::Outside;
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Limits, Name, TreeId};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::archive::Archiving;
use crate::catalog::Catalog;
use crate::confinement::Confinement;
use crate::offers::Offers;
use crate::registry::Change;
use crate::store::{MemoryStore, Place, Shard, Space, Store};
use crate::trees::TreeCache;
use crate::turns::Turns;
use crate::{Error, Observer};

pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// Everything that a pure engine leaves to its host.
#[derive(Clone)]
pub struct Surroundings {
    pub clock: Clock,
    /// Seeds the ids. With a fixed clock and seed, every run makes the same ones.
    pub seed: u64,
    /// Makes outside calls, on a thread that may block. With none, such a call is refused as unsupported.
    pub outside: Option<Arc<dyn Outside + Send + Sync>>,
    /// The Java that `outside` stands in for.
    pub bound: Arc<dyn Bound + Send + Sync>,
    pub limits: Limits,
    pub observer: Option<Arc<dyn Observer>>,
    /// How many transitions each shard's history stream keeps. With none, they are not published.
    pub stream_length: u32,
    pub archiving: Archiving,
}

impl Default for Surroundings {
    fn default() -> Self {
        let clock = Arc::new(|| jiff::Timestamp::now().into());
        Self {
            clock,
            seed: fastrand::u64(..),
            outside: None,
            bound: Arc::new(NothingBound),
            limits: Limits::default(),
            observer: None,
            stream_length: 0,
            archiving: Archiving::default(),
        }
    }
}

/// Cheap to clone. It runs nothing by itself: see [`Runtime::work`] and [`Runtime::refresh`].
#[derive(Clone)]
pub struct Runtime {
    shared: Arc<Shared>,
    space: Space,
    pub(crate) confinement: Option<Arc<Confinement>>,
}

pub(crate) struct Shared {
    store: Arc<dyn Store>,
    catalog: Arc<Catalog>,
    pub surroundings: Surroundings,
    random: Mutex<fastrand::Rng>,
    pub cache: TreeCache,
    pub turns: Turns,
    pub offers: Offers,
    /// Wakes the worker when a commit makes a job due.
    pub work_arrived: Notify,
    /// Wakes those who wait for an external job.
    pub offer_arrived: Notify,
}

impl Runtime {
    pub async fn open(store: Arc<dyn Store>, surroundings: Surroundings) -> Result<Self, Error> {
        let catalog = Arc::new(Catalog::new(store.clone(), surroundings.bound.clone()));
        let runtime = Self::assemble(store, catalog, surroundings, TreeCache::bounded());
        runtime.refresh().await?;
        runtime.upgrade().await?;
        Ok(runtime)
    }

    pub fn in_memory(surroundings: Surroundings) -> Self {
        let store = Arc::new(MemoryStore::default());
        let catalog = Arc::new(Catalog::new(store.clone(), surroundings.bound.clone()));
        Self::assemble(store, catalog, surroundings, TreeCache::bounded())
    }

    /// An empty in-memory runtime that shares this one's registry, models and bindings. Cheap enough for one per twin.
    pub fn sandbox(&self, surroundings: Surroundings) -> Self {
        self.sandbox_on(Arc::new(MemoryStore::default()), surroundings)
    }

    /// The same, with its trees in this store.
    pub fn sandbox_on(&self, store: Arc<dyn Store>, surroundings: Surroundings) -> Self {
        Self::assemble(store, self.shared.catalog.clone(), surroundings, TreeCache::none())
    }

    /// A view that reads the frozen copies of imported trees instead of the live ones.
    pub fn frozen(&self) -> Self {
        Self { space: Space::Frozen, ..self.clone() }
    }

    fn assemble(store: Arc<dyn Store>, catalog: Arc<Catalog>, surroundings: Surroundings, cache: TreeCache) -> Self {
        let random = Mutex::new(fastrand::Rng::with_seed(surroundings.seed));
        let (turns, offers, work_arrived, offer_arrived) = Default::default();
        let shared = Arc::new(Shared {
            store,
            catalog,
            surroundings,
            random,
            cache,
            turns,
            offers,
            work_arrived,
            offer_arrived,
        });
        Self { shared, space: Space::Live, confinement: None }
    }

    pub fn now(&self) -> Timestamp {
        (self.shared.surroundings.clock)()
    }

    /// The store itself, for its named hashes and its health.
    pub fn store(&self) -> &dyn Store {
        &*self.shared.store
    }

    /// A fresh id for something that is not part of a tree.
    pub fn new_id(&self) -> Name {
        self.new_tree_id(0).to_string().into()
    }

    /// The number that the ids of a tenant's trees carry. A new tenant gets the next one.
    pub async fn tenant_number(&self, tenant: &str) -> Result<u16, Error> {
        self.require_tenant(tenant)?;
        if let Some(number) = self.registry().number_of(tenant) {
            return Ok(number);
        }
        let mut number = 0;
        self.amend(|registry| {
            let known = registry.number_of(tenant);
            number = known.map_or(u16::try_from(registry.tenants().len()), Ok).map_err(|_| {
                flowshift_engine::Error::Unsupported(format!("a store holds at most {} tenants", u16::MAX))
            })?;
            Ok(if known.is_some() { Vec::new() } else { vec![Change::Tenant(tenant.into())] })
        })
        .await?;
        Ok(number)
    }

    pub(crate) fn new_tree_id(&self, tenant: u16) -> TreeId {
        TreeId::new(self.now().millis(), tenant, self.shared.random.lock().u32(..))
    }

    /// Where a tree is kept, or `None` if its id names no tenant that this view sees.
    pub(crate) async fn place(&self, tree: TreeId) -> Result<Option<Place>, Error> {
        let mut tenant = self.registry().tenants().get(usize::from(tree.tenant)).cloned();
        if tenant.is_none() {
            tenant = self.refresh().await?.tenants().get(usize::from(tree.tenant)).cloned();
        }
        let partition = (tree.random % u32::from(self.store().partitions())) as u16;
        Ok(tenant.filter(|tenant| self.sees(tenant)).map(|tenant| Place {
            shard: Shard { tenant, partition },
            space: self.space,
            tree,
        }))
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.shared
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.shared.catalog
    }

    pub(crate) fn space(&self) -> Space {
        self.space
    }
}
