//! Fills the catalog from the gateway's registry, and that from Flowable.

use std::collections::BTreeSet;
use std::sync::Arc;

use flowshift_engine::{HistoryLevel, Name};
use flowshift_flowable::{Start, StartBy, Upstream, UpstreamError};
use flowshift_runtime::Runtime;

use super::probe::ProbeError;
use crate::model::{Catalog, Model, Platform, Source};

pub struct Definitions {
    upstream: Upstream,
    runtime: Runtime,
    catalog: Arc<Catalog>,
}

impl Definitions {
    pub fn new(upstream: Upstream, runtime: Runtime, catalog: Arc<Catalog>) -> Self {
        Self { upstream, runtime, catalog }
    }

    pub fn upstream(&self) -> &Upstream {
        &self.upstream
    }

    pub fn keeps_task_history(&self) -> bool {
        self.runtime.registry().profile().history >= HistoryLevel::Audit
    }

    pub async fn model(&self, id: &Name) -> Result<Arc<Model>, ProbeError> {
        if let Some(known) = self.catalog.get(id) {
            return Ok(known);
        }
        let record =
            self.upstream.definition(&self.runtime, id).await?.ok_or_else(|| ProbeError::Undeployed(id.clone()))?;
        self.upstream.sync_callees(&self.runtime, &record).await?;
        let xml = self.runtime.resource(&record.deployment, &record.resource).await.map_err(UpstreamError::from)?;
        Ok(self.catalog.add(Source {
            id: id.clone(),
            key: record.key.clone(),
            version: record.version,
            tenant: record.tenant.clone(),
            deployment: record.deployment.clone(),
            flowable: Platform::from(self.runtime.registry().profile()),
            xml: xml.unwrap_or_default(),
        })?)
    }

    /// The definitions that a new instance would call, at any depth.
    pub async fn callees(&self, root: Arc<Model>) -> Result<Vec<Name>, ProbeError> {
        let mut callees = BTreeSet::new();
        let mut waiting = vec![root];
        while let Some(caller) = waiting.pop() {
            // The bindings name the callees of a call activity that computes its key.
            let declared = self.runtime.model(&caller.source.id).await.ok();
            let declared = declared.iter().flat_map(|process| &process.needs.callees).map(ToString::to_string);
            let keys: BTreeSet<String> = declared.chain(caller.callees.iter().cloned()).collect();
            let registry = self.runtime.registry();
            for key in keys {
                let latest = registry.latest(&key, &caller.source.tenant);
                let beside =
                    registry.versions(&key, &caller.source.tenant).find(|it| it.deployment == caller.source.deployment);
                for id in latest.into_iter().chain(beside).map(|callee| callee.id.clone()).collect::<Vec<_>>() {
                    if callees.insert(id.clone()) {
                        waiting.push(self.model(&id).await?);
                    }
                }
            }
        }
        Ok(callees.into_iter().collect())
    }

    /// The definition that a start was meant for, which Flowable does not say when it refuses one.
    pub async fn meant_by(&self, start: &Start) -> Result<Option<Name>, ProbeError> {
        let record = match &start.by {
            StartBy::Key(key) => self.upstream.sync_latest(&self.runtime, key, &start.tenant).await?,
            StartBy::DefinitionId(id) => self.upstream.definition(&self.runtime, id).await?,
            StartBy::Message(_) => None,
        };
        Ok(record.filter(|record| !record.suspended).map(|record| record.id.clone()))
    }
}
