//! The versions of JSON flows. A version is a definition with no deployment, so nothing can delete it.

use std::collections::BTreeMap;
use std::sync::Arc;

use flowshift_engine::Name;
use serde::{Deserialize, Serialize};

use super::{DefinitionRecord, Registry};

/// The name of every flow's file. In place of a deployment's id stands a hash of its content.
pub const FLOW_RESOURCE: &str = "flow.json";

#[derive(Clone, Debug, Default)]
pub(super) struct Template {
    pub versions: BTreeMap<u32, Arc<DefinitionRecord>>,
    pub split: Option<Split>,
}

/// `percent` of the starts go to `version`, and the others to `otherwise`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Split {
    pub version: u32,
    pub percent: u8,
    pub otherwise: u32,
}

/// Where a version came from. It is kept as the definition's category.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Api,
    Folder,
    Library,
}

impl Origin {
    pub fn name(self) -> &'static str {
        match self {
            Self::Api => "api",
            Self::Folder => "folder",
            Self::Library => "library",
        }
    }
}

impl DefinitionRecord {
    pub fn is_flow(&self) -> bool {
        *self.resource == *FLOW_RESOURCE
    }

    pub fn is_from(&self, origin: Origin) -> bool {
        self.category.as_deref() == Some(origin.name())
    }
}

impl Registry {
    /// Every version of every flow.
    pub fn flows(&self) -> impl Iterator<Item = &Arc<DefinitionRecord>> {
        self.flows.values().flat_map(BTreeMap::values).flat_map(|template| template.versions.values())
    }

    /// Oldest first.
    pub fn flow_versions(
        &self,
        key: &str,
        tenant: &str,
    ) -> impl DoubleEndedIterator<Item = &Arc<DefinitionRecord>> + use<'_> {
        self.template(key, tenant).into_iter().flat_map(|template| template.versions.values())
    }

    pub fn flow_version(&self, key: &str, tenant: &str, version: u32) -> Option<&Arc<DefinitionRecord>> {
        self.template(key, tenant)?.versions.get(&version)
    }

    pub fn flow_split(&self, key: &str, tenant: &str) -> Option<Split> {
        self.template(key, tenant)?.split
    }

    /// The flow that a route has made the native side of a Flowable key. A BPMN version deployed since then ends that.
    pub fn stand_in(&self, key: &str, tenant: &str) -> Option<&Arc<DefinitionRecord>> {
        let route = self.route(key, tenant)?;
        let flow = self.definition(&route.approved).filter(|approved| approved.is_flow())?;
        let deployed = self.latest(key, tenant).and_then(|latest| self.deployment(&latest.deployment));
        deployed.is_some_and(|deployment| deployment.time <= route.changed).then_some(flow)
    }

    /// What one tenant may know: its own definitions, and no users or groups.
    pub(crate) fn of_tenant(&self, tenant: &str) -> Self {
        fn own<T: Clone>(all: &BTreeMap<Name, BTreeMap<Name, T>>, tenant: &str) -> BTreeMap<Name, BTreeMap<Name, T>> {
            let entries = all.iter().filter_map(|(key, tenants)| Some((key, tenants.get_key_value(tenant)?)));
            entries.map(|(key, (tenant, own))| (key.clone(), [(tenant.clone(), own.clone())].into())).collect()
        }
        let deployments = self.deployments.values().filter(|deployment| *deployment.tenant == *tenant);
        let definitions = self.definitions.values().filter(|definition| *definition.tenant == *tenant);
        Self {
            position: self.position,
            profile: self.profile.clone(),
            zone: self.zone.clone(),
            tenants: self.tenants.clone(),
            deployments: deployments.map(|deployment| (deployment.id.clone(), deployment.clone())).collect(),
            definitions: definitions.map(|definition| (definition.id.clone(), definition.clone())).collect(),
            versions: own(&self.versions, tenant),
            routes: own(&self.routes, tenant),
            flows: own(&self.flows, tenant),
            stage: self.stage,
            retired: self.retired,
            archive: self.archive.clone(),
            ..Self::default()
        }
    }

    fn template(&self, key: &str, tenant: &str) -> Option<&Template> {
        self.flows.get(key)?.get(tenant)
    }

    pub(super) fn template_mut(&mut self, key: &Name, tenant: &Name) -> &mut Template {
        self.flows.entry(key.clone()).or_default().entry(tenant.clone()).or_default()
    }
}
