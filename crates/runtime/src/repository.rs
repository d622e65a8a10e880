//! Deployments: taken natively, or copied from Flowable under its ids.

use std::collections::BTreeSet;

use bytes::Bytes;
use flowshift_engine::definition::{self, Process, Verdict};
use flowshift_engine::state::SubscriptionKind;
use flowshift_engine::{Error as EngineError, Name};

use crate::registry::{Change, DefinitionRecord, Deployment, Registry};
use crate::{Error, Runtime};

/// Flowable drops the key and version from a longer definition id.
const LONGEST_ID: usize = 64;

/// Whether Flowable reads a deployed file as BPMN.
pub fn is_model_file(name: &str) -> bool {
    name.ends_with("bpmn20.xml") || name.ends_with("bpmn")
}

impl Runtime {
    /// Deploys files as Flowable would. The id, time and list of resources of `deployment` are filled in.
    pub async fn deploy(&self, deployment: Deployment, files: Vec<(Name, Bytes)>) -> Result<Deployment, Error> {
        let resources = files.iter().map(|(name, _)| name.clone()).collect();
        let deployment = Deployment { id: self.new_id(), time: self.now(), resources, ..deployment };
        let records = self.read_models(&deployment, &files)?;
        self.put_resources(&deployment.id, &files).await?;
        let amended = self.amend(|registry| {
            let definitions = records.iter().map(|record| self.next_version(registry, record).map(Change::Definition));
            [Ok(Change::Deployment(deployment.clone()))].into_iter().chain(definitions).collect()
        });
        match amended.await {
            Err(refusal @ Error::Engine(_)) => {
                self.remove_resources(&deployment.id, &deployment.resources).await?;
                Err(refusal)
            }
            amended => amended.map(|_| deployment),
        }
    }

    /// Copies a deployment of Flowable's. What Flowable's list of definitions does not show is read from the models.
    pub async fn mirror(
        &self,
        deployment: Deployment,
        files: &[(Name, Bytes)],
        definitions: Vec<DefinitionRecord>,
    ) -> Result<(), Error> {
        let mut changes = vec![Change::Deployment(deployment.clone())];
        let dialect = self.registry().profile().dialect;
        for mut record in definitions {
            let source = files.iter().find(|(name, _)| *name == record.resource);
            let model = source.map(|(_, bytes)| definition::read_any(bytes, dialect, &*self.catalog().bound));
            if let Some(process) = model.as_ref().and_then(|model| model.process(&record.key)) {
                let DefinitionRecord { candidate_starters, start_events, has_start_timer, .. } =
                    DefinitionRecord::of_model(&process.definition);
                record = DefinitionRecord { candidate_starters, start_events, has_start_timer, ..record };
            }
            changes.push(Change::Definition(record));
        }
        self.put_resources(&deployment.id, files).await?;
        let is_new = |registry: &Registry, change: &Change| match change {
            Change::Definition(record) => registry.definition(&record.id).is_none(),
            _ => registry.deployment(&deployment.id).is_none(),
        };
        self.amend(|registry| Ok(changes.iter().filter(|change| is_new(registry, change)).cloned().collect())).await?;
        Ok(())
    }

    /// Removes a deployment with its definitions and files. Their instances are the caller's business.
    pub async fn undeploy(&self, deployment: &Deployment) -> Result<(), Error> {
        self.amend(|_| Ok(vec![Change::Undeploy(deployment.id.clone())])).await?;
        self.remove_resources(&deployment.id, &deployment.resources).await
    }

    fn read_models(
        &self,
        deployment: &Deployment,
        files: &[(Name, Bytes)],
    ) -> Result<Vec<DefinitionRecord>, EngineError> {
        let mut records = Vec::new();
        let mut keys = BTreeSet::new();
        for (name, bytes) in files.iter().filter(|(name, _)| is_model_file(name)) {
            let model = self.read_model(bytes);
            let rejections: Vec<_> = model.rejections().map(ToString::to_string).collect();
            if !rejections.is_empty() {
                return Err(EngineError::Failed(format!("Errors while parsing {name}:\n{}", rejections.join("\n"))));
            }
            if let (None, Some(blocker)) = (model.processes.first(), model.findings.first()) {
                return Err(EngineError::Unsupported(format!("{name} cannot be read: {blocker}")));
            }
            for process in model.processes {
                runnable(&process)?;
                if !keys.insert(process.definition.key.clone()) {
                    let key = &process.definition.key;
                    return Err(EngineError::Failed(format!(
                        "The deployment holds two processes with the key '{key}'"
                    )));
                }
                records.push(DefinitionRecord {
                    tenant: deployment.tenant.clone(),
                    deployment: deployment.id.clone(),
                    resource: name.clone(),
                    ..DefinitionRecord::of_model(&process.definition)
                });
            }
        }
        Ok(records)
    }

    fn next_version(&self, registry: &Registry, record: &DefinitionRecord) -> Result<DefinitionRecord, Error> {
        for event in record.start_events.iter().filter(|event| event.kind == SubscriptionKind::Message) {
            if registry.started_by(event.kind, &event.name, &record.tenant).any(|(other, _)| other.key != record.key) {
                let message =
                    format!("Cannot deploy '{}': the message '{}' already starts a process", record.key, event.name);
                return Err(EngineError::Failed(message).into());
            }
        }
        let version = registry.latest(&record.key, &record.tenant).map_or(1, |latest| latest.version + 1);
        let unique = self.new_id();
        let id = format!("{}:{version}:{unique}", record.key);
        let id = if id.encode_utf16().count() > LONGEST_ID { unique } else { id.into() };
        Ok(DefinitionRecord { id, version, ..record.clone() })
    }
}

/// Refuses a model that the engine would not run faithfully, with every reason.
pub(crate) fn runnable(process: &Process) -> Result<(), EngineError> {
    if process.verdict == Verdict::Native {
        return Ok(());
    }
    let reasons: Vec<_> = process.obstacles().map(ToString::to_string).collect();
    Err(EngineError::Unsupported(format!("{} cannot run natively: {}", process.definition.key, reasons.join("; "))))
}
