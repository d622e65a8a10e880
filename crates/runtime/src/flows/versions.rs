//! Defining versions of a flow, and splitting starts between two of them.

use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::definition::{self, Finding, NodeKind, Process, Work};
use flowshift_engine::value::Json;
use flowshift_engine::{Error as EngineError, Name};

use super::{ID_MARK, digest_text, refuse};
use crate::registry::{Change, DefinitionRecord, FLOW_RESOURCE, Origin, Registry, Split};
use crate::{Error, Runtime};

#[derive(Clone, Debug)]
pub struct Defined {
    pub definition: Arc<DefinitionRecord>,
    /// False if this version was there already.
    pub is_new: bool,
    pub warnings: Vec<Finding>,
}

impl Runtime {
    /// Compiles a flow, and refuses one that could not run here.
    pub fn check_flow(&self, source: &[u8], origin: Origin) -> Result<Process, Error> {
        let limits = self.shared().surroundings.limits;
        let mut model = definition::read_flow(source, self.registry().profile().dialect, limits);
        let Some(process) = model.processes.pop() else {
            let faults: Vec<_> = model.findings.iter().map(ToString::to_string).collect();
            return refuse(EngineError::IllegalArgument, faults.join("\n"));
        };
        let faults = process.definition.nodes().filter_map(|(_, node)| {
            let NodeKind::Action(action) = &node.kind else { return None };
            let fault = match &action.work {
                Work::Code if origin != Origin::Library => "only the library can run a step of type code".to_owned(),
                Work::Callback(callback) if !self.catalog().bound.reaches(&callback.host) => {
                    format!("{0} is not an allowed host: add --allow-host {0}", callback.host)
                }
                _ => return None,
            };
            Some(format!("line {}, {}: {fault}", node.line, node.id))
        });
        match faults.collect::<Vec<_>>().join("\n") {
            faults if faults.is_empty() => Ok(process),
            faults => refuse(EngineError::IllegalArgument, faults),
        }
    }

    /// Adds a version, unless the content is that of the current one. With `percent`, the new version gets only that
    /// share of the starts.
    pub async fn define_flow(
        &self,
        tenant: &Name,
        source: Bytes,
        origin: Origin,
        percent: Option<u8>,
    ) -> Result<Defined, Error> {
        let Process { definition: model, findings: mut warnings, .. } = self.check_flow(&source, origin)?;
        self.tenant_number(tenant).await?;
        let content = Json::parse(&source).map_err(|error| EngineError::IllegalArgument(error.to_string()))?;
        let draft = DefinitionRecord {
            tenant: tenant.clone(),
            deployment: digest_text(&[tenant, &content.to_string()]),
            resource: FLOW_RESOURCE.into(),
            category: Some(origin.name().into()),
            ..DefinitionRecord::of_model(&model)
        };
        self.put_resources(&draft.deployment, &[(draft.resource.clone(), source.clone())]).await?;

        let (mut defined, mut previous) = (Arc::new(draft.clone()), None);
        let mut is_new = false;
        let amend = self.amend(|registry| {
            previous = registry.flow_versions(&draft.key, tenant).next_back().cloned();
            let known = same_version(registry, &draft, origin)?;
            is_new = known.is_none();
            defined = known.unwrap_or_else(|| {
                let version = previous.as_ref().map_or(1, |previous| previous.version + 1);
                let id = format!("{}{ID_MARK}{version}:{}", draft.key, self.new_id()).into();
                DefinitionRecord { id, version, ..draft.clone() }.into()
            });
            let split = percent.map(|percent| share_for(registry, &defined, percent)).transpose()?;
            let resplits = (is_new || split.is_some()) && split != registry.flow_split(&draft.key, tenant);
            let resplit = resplits.then(|| Change::FlowSplit { key: draft.key.clone(), tenant: tenant.clone(), split });
            Ok(is_new.then(|| Change::Definition((*defined).clone())).into_iter().chain(resplit).collect())
        });
        amend.await?;
        if let Some(previous) = previous.filter(|_| is_new && origin != Origin::Library) {
            warnings.extend(definition::removals(&self.flow_source(&previous).await?, &source));
        }
        Ok(Defined { definition: defined, is_new, warnings })
    }

    /// The text of a version.
    pub async fn flow_source(&self, version: &DefinitionRecord) -> Result<Bytes, Error> {
        Ok(self.resource(&version.deployment, &version.resource).await?.unwrap_or_default())
    }

    /// Gives a version a share of the starts. The others go to `otherwise`, or to the version that has had them.
    pub async fn split_flow(
        &self,
        tenant: &Name,
        key: &Name,
        version: u32,
        percent: u8,
        otherwise: Option<u32>,
    ) -> Result<Split, Error> {
        let mut split = Split { version, percent, otherwise: version };
        let amend = self.amend(|registry| {
            let favoured = find_version(registry, key, tenant, version)?;
            split.otherwise = match otherwise {
                Some(other) => find_version(registry, key, tenant, other)?.version,
                None => share_for(registry, favoured, percent)?.otherwise,
            };
            Ok(vec![Change::FlowSplit { key: key.clone(), tenant: tenant.clone(), split: Some(split) }])
        });
        amend.await?;
        Ok(split)
    }
}

pub(super) fn find_version<'r>(
    registry: &'r Registry,
    key: &str,
    tenant: &str,
    version: u32,
) -> Result<&'r Arc<DefinitionRecord>, Error> {
    let found = registry.flow_version(key, tenant, version);
    found.map_or_else(|| refuse(EngineError::NotFound, format!("The flow '{key}' has no version {version}")), Ok)
}

/// A restart must not undo what the API has defined since, so a file is compared with the last that came from a folder.
/// Programs of several ages may share a store, so the library finds its version among all.
fn same_version(
    registry: &Registry,
    draft: &DefinitionRecord,
    origin: Origin,
) -> Result<Option<Arc<DefinitionRecord>>, Error> {
    let versions = || registry.flow_versions(&draft.key, &draft.tenant).rev();
    let latest = versions().next();
    if latest.is_some_and(|latest| latest.is_from(Origin::Library) != (origin == Origin::Library)) {
        let message = format!("A program and a JSON definition cannot both define the flow '{}'", draft.key);
        return refuse(EngineError::Conflict, message);
    }
    let is_same = |version: &&Arc<DefinitionRecord>| version.deployment == draft.deployment;
    let same = match origin {
        Origin::Api => latest.filter(is_same),
        Origin::Folder => latest.filter(is_same).or(versions().find(|version| version.is_from(origin)).filter(is_same)),
        Origin::Library => versions().find(is_same),
    };
    Ok(same.cloned())
}

/// The rest of the starts stay with the version that a split already spares, or else go to the latest other one.
fn share_for(registry: &Registry, favoured: &DefinitionRecord, percent: u8) -> Result<Split, Error> {
    let (key, tenant, version) = (&favoured.key, &favoured.tenant, favoured.version);
    let established = registry.flow_split(key, tenant).map(|split| match split.percent {
        100 if split.version != version => split.version,
        _ => split.otherwise,
    });
    let others = registry.flow_versions(key, tenant).rev().map(|other| other.version);
    match established.into_iter().chain(others).find(|other| *other != version) {
        Some(otherwise) => Ok(Split { version, percent, otherwise }),
        None => {
            refuse(EngineError::IllegalArgument, format!("The flow '{key}' has no other version to share starts with"))
        }
    }
}
