//! Copies Flowable's deployments into the registry, under Flowable's ids and versions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::Name;
use flowshift_runtime::Runtime;
use flowshift_runtime::index::Term;
use flowshift_runtime::registry::{Change, DefinitionRecord, Deployment};
use serde::Deserialize;

use super::{Page, Upstream, UpstreamError, escape};

const DEFINITIONS: &str = "/repository/process-definitions";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DefinitionRow {
    id: Name,
    key: Name,
    version: u32,
    name: Option<Name>,
    description: Option<Name>,
    tenant_id: Option<Name>,
    deployment_id: Name,
    resource: String,
    diagram_resource: Option<String>,
    category: Option<Name>,
    graphical_notation_defined: bool,
    suspended: bool,
    start_form_defined: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DeploymentRow {
    name: Option<Name>,
    key: Option<Name>,
    category: Option<Name>,
    parent_deployment_id: Option<Name>,
    tenant_id: Option<Name>,
    deployment_time: String,
}

#[derive(Deserialize)]
struct ResourceRow {
    id: Name,
}

impl DefinitionRow {
    fn into_record(self) -> DefinitionRecord {
        // Flowable gives a file as a URL that ends in its name, unescaped.
        let folder = format!("/deployments/{}/resources/", self.deployment_id);
        let file = |url: &str| Name::from(url.split_once(&folder).map_or(url, |(_, name)| name));
        DefinitionRecord {
            resource: file(&self.resource),
            diagram_resource: self.diagram_resource.as_deref().map(file),
            id: self.id,
            key: self.key,
            version: self.version,
            tenant: self.tenant_id.unwrap_or_default(),
            name: self.name,
            description: self.description,
            category: self.category,
            deployment: self.deployment_id,
            has_diagram: self.graphical_notation_defined,
            has_start_form: self.start_form_defined,
            suspended: self.suspended,
            ..DefinitionRecord::default()
        }
    }
}

impl Upstream {
    /// A definition from the registry, copied from Flowable if it is not there yet.
    pub async fn definition(
        &self,
        runtime: &Runtime,
        id: &str,
    ) -> Result<Option<Arc<DefinitionRecord>>, UpstreamError> {
        match runtime.registry().definition(id) {
            Some(known) => Ok(Some(known.clone())),
            None => self.sync_definition(runtime, id).await,
        }
    }

    /// A definition as Flowable has it now.
    pub async fn sync_definition(
        &self,
        runtime: &Runtime,
        id: &str,
    ) -> Result<Option<Arc<DefinitionRecord>>, UpstreamError> {
        let Some(row) = self.find(&format!("{DEFINITIONS}/{}", escape(id))).await? else { return Ok(None) };
        self.sync_row(runtime, row).await
    }

    /// The version of a key that Flowable would start now.
    pub async fn sync_latest(
        &self,
        runtime: &Runtime,
        key: &str,
        tenant: &str,
    ) -> Result<Option<Arc<DefinitionRecord>>, UpstreamError> {
        let rows: Vec<DefinitionRow> =
            self.all(&format!("{DEFINITIONS}?key={}&latest=true&sort=id", escape(key))).await?;
        let latest = match rows.into_iter().find(|row| row.tenant_id.as_deref().unwrap_or_default() == tenant) {
            Some(row) => self.sync_row(runtime, row).await?,
            None => None,
        };
        if let Some(ours) = runtime.registry().latest(key, tenant).filter(|ours| Some(*ours) != latest.as_ref()) {
            self.forget_if_deleted(runtime, &ours.deployment).await?;
        }
        Ok(latest)
    }

    /// Copies the latest version of everything that a definition calls, at any depth.
    pub async fn sync_callees(&self, runtime: &Runtime, caller: &Arc<DefinitionRecord>) -> Result<(), UpstreamError> {
        let mut seen = BTreeSet::new();
        let mut waiting = vec![caller.clone()];
        while let Some(caller) = waiting.pop() {
            let model = match runtime.model(&caller.id).await {
                Err(flowshift_runtime::Error::Engine(_)) => continue,
                model => model?,
            };
            for key in model.needs.callees.iter().filter(|key| seen.insert((*key).clone())) {
                waiting.extend(self.sync_latest(runtime, key, &caller.tenant).await?);
            }
        }
        Ok(())
    }

    /// Copies every definition, with a `pause` after each deployment to spare Flowable, and forgets the deleted ones.
    pub async fn sync_all(&self, runtime: &Runtime, pause: Duration) -> Result<(), UpstreamError> {
        let known_before = runtime.registry();
        let rows: Vec<DefinitionRow> = self.all(&format!("{DEFINITIONS}?sort=id")).await?;
        let deployed: BTreeSet<Name> = rows.iter().map(|row| row.deployment_id.clone()).collect();
        for row in rows {
            let is_new = runtime.registry().definition(&row.id).is_none();
            self.sync_row(runtime, row).await?;
            if is_new && !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
        }
        for deployment in known_before.deployments().filter(|deployment| !deployed.contains(&deployment.id)) {
            self.forget_if_deleted(runtime, &deployment.id).await?;
        }
        Ok(())
    }

    async fn sync_row(
        &self,
        runtime: &Runtime,
        row: DefinitionRow,
    ) -> Result<Option<Arc<DefinitionRecord>>, UpstreamError> {
        let is_current = |known: &DefinitionRecord| known.suspended == row.suspended && known.category == row.category;
        match runtime.registry().definition(&row.id) {
            Some(known) if is_current(known) => {}
            Some(_) => {
                let amend = runtime.amend(|registry| {
                    let stale = registry.definition(&row.id).filter(|known| !is_current(known));
                    let (suspended, category) = (row.suspended, row.category.clone());
                    let updated = stale.map(|known| DefinitionRecord { suspended, category, ..(**known).clone() });
                    Ok(updated.map(Change::Definition).into_iter().collect())
                });
                amend.await?;
            }
            None => self.sync_deployment(runtime, &row.deployment_id).await?,
        }
        Ok(runtime.registry().definition(&row.id).cloned())
    }

    /// Copies one deployment with its files and definitions. Nothing happens if Flowable has none by that id.
    pub async fn sync_deployment(&self, runtime: &Runtime, id: &str) -> Result<(), UpstreamError> {
        let base = format!("/repository/deployments/{}", escape(id));
        let Some(row) = self.find::<DeploymentRow>(&base).await? else { return Ok(()) };
        let time = row.deployment_time.parse::<jiff::Timestamp>();
        let time = time
            .map_err(|error| UpstreamError::Malformed { request: format!("GET {base}"), cause: error.to_string() })?;
        let rows: Vec<DefinitionRow> = self.all(&format!("{DEFINITIONS}?deploymentId={}&sort=id", escape(id))).await?;
        let definitions: Vec<_> = rows.into_iter().map(DefinitionRow::into_record).collect();
        let resources: Vec<ResourceRow> = self.get(&format!("{base}/resources")).await?;

        let mut files = Vec::new();
        for ResourceRow { id: name } in &resources {
            let of_definition = definitions.iter().find_map(|definition| match &definition.diagram_resource {
                _ if definition.resource == *name => Some((&definition.id, "resourcedata")),
                Some(diagram) if diagram == name => Some((&definition.id, "image")),
                _ => None,
            });
            let target = match of_definition {
                Some((definition, part)) => format!("{DEFINITIONS}/{}/{part}", escape(definition)),
                // No URL reaches such a file, so no client has read it either.
                None if name.contains(['/', '\\', ';', '%']) => continue,
                None => format!("{base}/resourcedata/{}", escape(name)),
            };
            files.push((name.clone(), self.bytes(&target).await?));
        }
        let deployment = Deployment {
            id: id.into(),
            name: row.name,
            key: row.key,
            category: row.category,
            parent: row.parent_deployment_id,
            tenant: row.tenant_id.unwrap_or_default(),
            time: time.into(),
            resources: resources.into_iter().map(|resource| resource.id).collect(),
        };
        Ok(runtime.mirror(deployment, &files, definitions).await?)
    }

    /// Drops a deployment that was deleted behind the gateway's back, unless native instances or history need it.
    async fn forget_if_deleted(&self, runtime: &Runtime, id: &Name) -> Result<(), UpstreamError> {
        let still_there: Page<serde::de::IgnoredAny> =
            self.get(&format!("{DEFINITIONS}?deploymentId={}&size=1", escape(id))).await?;
        let registry = runtime.registry();
        let definitions = registry.definitions().filter(|definition| definition.deployment == *id);
        let definitions: Vec<_> = definitions.map(|definition| definition.id.clone()).collect();
        if let Some(deployment) = registry.deployment(id)
            && still_there.total == 0
            && runtime.count_instances(Term::HistoricDefinition, &definitions).await? == 0
            && runtime.count_instances(Term::ReturnedDefinition, &definitions).await? == 0
        {
            runtime.undeploy(deployment).await?;
        }
        Ok(())
    }
}
