//! Keeps the registry in step with the store, and the compiled models in a bounded cache.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use flowshift_engine::definition::{self, Bound, Process};
use flowshift_engine::{Dialect, Name};
use parking_lot::RwLock;
use quick_cache::sync::Cache;

use crate::registry::{Change, Registry, Stage};
use crate::store::{Field, Store, StoreError};
use crate::{Error, Runtime, codec};

/// How often a replica calls [`Runtime::refresh`].
pub const REGISTRY_POLL: Duration = Duration::from_millis(200);
/// How long it takes until every replica has heard of a change.
pub(crate) const REGISTRY_SPREAD: Duration = REGISTRY_POLL.saturating_mul(5);

const STAGES_HEARD: &str = "stages";
const CACHED_MODELS: usize = 2048;
const RESOURCES: &str = "resources";

/// Shared by a runtime and its sandboxes.
pub(crate) struct Catalog {
    store: Arc<dyn Store>,
    registry: RwLock<Arc<Registry>>,
    refreshing: tokio::sync::Mutex<()>,
    models: Cache<(Name, Dialect), Arc<Process>>,
    pub bound: Arc<dyn Bound + Send + Sync>,
}

/// A log entry. The token tells a resent append from another writer's equal one.
type Entry = ([u8; 8], Vec<Change>);

impl Catalog {
    pub fn new(store: Arc<dyn Store>, bound: Arc<dyn Bound + Send + Sync>) -> Self {
        let (registry, refreshing) = Default::default();
        Self { store, registry, refreshing, models: Cache::new(CACHED_MODELS), bound }
    }

    pub fn cached_model(&self, id: &Name, dialect: Dialect) -> Option<Arc<Process>> {
        self.models.get(&(id.clone(), dialect))
    }
}

impl Runtime {
    /// The registry as of the last [`Runtime::refresh`].
    pub fn registry(&self) -> Arc<Registry> {
        self.confine(self.catalog().registry.read().clone())
    }

    /// Reads what other replicas have added to the registry.
    pub async fn refresh(&self) -> Result<Arc<Registry>, Error> {
        let catalog = self.catalog();
        let known = self.registry().position;
        let (length, entries) = catalog.store.log(known).await?;
        if length < known {
            return Err(StoreError::Unusable(format!(
                "it came back empty or older than it was ({length} registry entries, where {known} were seen)"
            ))
            .into());
        }
        if entries.is_empty() {
            return Ok(self.registry());
        }
        let _alone = catalog.refreshing.lock().await;
        let mut registry = Registry::clone(&catalog.registry.read());
        for entry in entries.iter().skip((registry.position - known) as usize) {
            let (_, changes): Entry = codec::decode(entry, "an entry of the registry")?;
            changes.into_iter().try_for_each(|change| registry.apply(change))?;
            registry.position += 1;
        }
        let registry = Arc::new(registry);
        *catalog.registry.write() = registry.clone();
        Ok(self.confine(registry))
    }

    /// The registry, refreshed if it lacks a definition: another replica may have deployed that a moment ago.
    pub(crate) async fn registry_with(&self, definition_id: &str) -> Result<Arc<Registry>, Error> {
        let registry = self.registry();
        if registry.definition(definition_id).is_some() { Ok(registry) } else { self.refresh().await }
    }

    /// Changes the registry atomically. `decide` sees the latest state, and runs again if another writer gets in first.
    pub async fn amend(
        &self,
        mut decide: impl FnMut(&Registry) -> Result<Vec<Change>, Error>,
    ) -> Result<Arc<Registry>, Error> {
        loop {
            let registry = self.refresh().await?;
            let changes = decide(&registry)?;
            if changes.is_empty() {
                return Ok(registry);
            }
            changes.iter().try_for_each(|change| self.require_reach(&registry, change))?;
            // An entry that cannot be applied would stop every replica at that point of the log.
            let mut trial = Registry::default();
            changes.iter().try_for_each(|change| trial.apply(change.clone()))?;
            let entry: Entry = (fastrand::u64(..).to_le_bytes(), changes);
            if self.catalog().store.append(registry.position, &codec::encode(&entry)).await? {
                return self.refresh().await;
            }
        }
    }

    /// Moves the registry on to a stage, and returns once every replica has had time to hear of it.
    pub async fn announce(&self, stage: Stage) -> Result<(), Error> {
        self.amend(|registry| Ok(if registry.stage() < stage { vec![Change::Reached(stage)] } else { Vec::new() }))
            .await?;
        let (store, heard) = (&self.catalog().store, vec![stage as u8]);
        if store.get(STAGES_HEARD, std::slice::from_ref(&heard)).await?.pop().flatten().is_none() {
            tokio::time::sleep(REGISTRY_SPREAD).await;
            store.put(STAGES_HEARD, &[(heard, Vec::new())]).await?;
        }
        Ok(())
    }

    /// The bytes of a deployment's file.
    pub async fn resource(&self, deployment: &str, name: &str) -> Result<Option<Bytes>, Error> {
        let mut found = self.catalog().store.get(RESOURCES, &[resource_field(deployment, name)]).await?;
        Ok(found.pop().flatten().map(Bytes::from))
    }

    pub(crate) async fn put_resources(&self, deployment: &str, files: &[(Name, Bytes)]) -> Result<(), Error> {
        let fields: Vec<Field> =
            files.iter().map(|(name, bytes)| (resource_field(deployment, name), bytes.to_vec())).collect();
        Ok(self.catalog().store.put(RESOURCES, &fields).await?)
    }

    pub(crate) async fn remove_resources(&self, deployment: &str, names: &[Name]) -> Result<(), Error> {
        let fields: Vec<_> = names.iter().map(|name| resource_field(deployment, name)).collect();
        Ok(self.catalog().store.remove(RESOURCES, &fields).await?)
    }

    /// The compiled model of a definition, with what reading it found. Run it only if its verdict is native.
    pub async fn model(&self, definition_id: &str) -> Result<Arc<Process>, Error> {
        let registry = self.registry_with(definition_id).await?;
        let Some(record) = registry.definition(definition_id) else {
            let message = format!("no deployed process definition found with id '{definition_id}'");
            return Err(flowshift_engine::Error::NotFound(message).into());
        };
        let dialect = registry.profile().dialect;
        let compile = async {
            let source = self.resource(&record.deployment, &record.resource).await?.unwrap_or_default();
            let model = definition::read_any(&source, dialect, &*self.catalog().bound);
            let mut processes = model.processes.into_iter();
            let Some(process) = processes.find(|process| *process.definition.key == *record.key) else {
                let cause = model.findings.first().map_or("it holds no such process".into(), ToString::to_string);
                let message = format!("{} cannot be read from {}: {cause}", record.id, record.resource);
                return Err(Error::from(flowshift_engine::Error::Unsupported(message)));
            };
            Ok(Arc::new(process))
        };
        self.catalog().models.get_or_insert_async(&(record.id.clone(), dialect), compile).await
    }
}

fn resource_field(deployment: &str, name: &str) -> Vec<u8> {
    [deployment.as_bytes(), b"/", name.as_bytes()].concat()
}
