//! Evidence in the runtime's store, where replicas and later runs find it.
//!
//! Each run of a gateway keeps an account of its own for each definition, so no two ever write one field.
//! Readers add the accounts up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use flowshift_engine::definition::Process;
use flowshift_engine::time::Timestamp;
use flowshift_runtime::registry::DefinitionRecord;
use flowshift_runtime::store::StoreError;
use flowshift_runtime::{Error, Runtime};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::readiness::Case;
use super::{Coverage, Evidence, Policy, Readiness};
use crate::report::DefinitionReport;

/// Hashes of JSON values, whose layout changes only by added fields. The store's format version covers them.
const DEFINITIONS: &str = "evidence";
const DECISIONS: &str = "evidence-decisions";
const BINDINGS: &str = "evidence-bindings";
const REPLICAS: &str = "shadow-replicas";
/// Fields of [`DECISIONS`].
const POLICY: &str = "policy";
const DECLARED: &str = "declared";

/// A replica that has been silent this long is taken for dead.
const SILENCE_MILLIS: i64 = 8000;

/// Whether a version of a definition may move to the native engine.
pub async fn readiness(runtime: &Runtime, definition: &Arc<DefinitionRecord>) -> Result<Readiness, Error> {
    let ledger = Ledger::new(runtime.clone());
    let evidence = ledger.evidence(&definition.id, &ledger.replicas().await?).await?;
    Ok(ledger.judge(definition, &evidence).await?.0)
}

#[derive(Clone)]
pub struct Ledger {
    runtime: Runtime,
}

/// What one run has added to the evidence about one definition.
#[derive(Default, Serialize, Deserialize)]
struct Account {
    /// The number of the last deposit, so that one which is sent again is not counted twice.
    deposits: u64,
    evidence: Evidence,
}

/// A replica's sign of life.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Heartbeat {
    pub at: Timestamp,
    pub started: Timestamp,
    /// Flows with writes that have not been compared yet.
    pub waiting: u64,
    /// The writes before this time are in the evidence.
    pub compared_until: Timestamp,
}

impl Ledger {
    pub fn new(runtime: Runtime) -> Self {
        Self { runtime }
    }

    /// Records the operator's word that no Java around the models is lost by moving them.
    pub async fn declare(&self) -> Result<(), Error> {
        self.put(DECISIONS, DECLARED, &self.runtime.now()).await
    }

    /// Accepts the outside changes seen so far, and says how many that newly covers.
    pub async fn explain(&self, definition: &str) -> Result<u64, Error> {
        let seen = self.evidence(definition, &BTreeMap::new()).await?.counts.outside_changes;
        let explained: u64 = self.get(DECISIONS, &explained_field(definition)).await?.unwrap_or_default();
        self.put(DECISIONS, &explained_field(definition), &seen).await?;
        Ok(seen.saturating_sub(explained))
    }

    /// Forgets all evidence about a definition.
    pub async fn reset(&self, definition: &str) -> Result<(), Error> {
        let (store, accounts) = (self.runtime.store(), accounts(definition));
        let runs: Vec<_> = store.get_all(&accounts).await?.into_iter().map(|(run, _)| run).collect();
        if !runs.is_empty() {
            store.remove(&accounts, &runs).await?;
        }
        Ok(store.remove(DECISIONS, &[explained_field(definition).into_bytes()]).await?)
    }

    /// `import` has no settings of its own for this, and so reads the gateway's.
    pub(crate) async fn set_policy(&self, policy: Policy) -> Result<(), Error> {
        self.put(DECISIONS, POLICY, &policy).await
    }

    /// `deposit` counts this run's deposits from 1. After an error, send the same one again.
    pub(crate) async fn deposit(
        &self,
        run: &str,
        deposit: u64,
        definition: &str,
        evidence: &Evidence,
    ) -> Result<(), Error> {
        let accounts = accounts(definition);
        let mut account: Account = self.get(&accounts, run).await?.unwrap_or_default();
        if account.deposits == 0 {
            self.put(DEFINITIONS, definition, &()).await?;
        }
        if account.deposits < deposit {
            account.deposits = deposit;
            account.evidence += evidence.clone();
            self.put(&accounts, run, &account).await?;
        }
        Ok(())
    }

    /// Records that these bindings have answered a real call.
    pub async fn note_bindings(&self, bindings: &[String]) -> Result<(), Error> {
        for binding in bindings {
            self.put(BINDINGS, binding, &self.runtime.now()).await?;
        }
        Ok(())
    }

    pub(crate) async fn beat(&self, run: &str, heartbeat: &Heartbeat) -> Result<(), Error> {
        self.put(REPLICAS, run, heartbeat).await
    }

    pub(crate) async fn sign_off(&self, run: &str) -> Result<(), Error> {
        Ok(self.runtime.store().remove(REPLICAS, &[run.into()]).await?)
    }

    /// The runs that are alive, and those that died without signing off.
    pub(crate) async fn roll_call(&self) -> Result<(BTreeMap<String, Heartbeat>, Vec<String>), Error> {
        let mut alive: BTreeMap<String, Heartbeat> = self.all(REPLICAS).await?;
        let now = self.runtime.now();
        let dead = alive
            .extract_if(.., |_, heartbeat| heartbeat.at.plus_millis(SILENCE_MILLIS) < now)
            .map(|(run, _)| run)
            .collect();
        Ok((alive, dead))
    }

    pub(crate) async fn replicas(&self) -> Result<BTreeMap<String, Heartbeat>, Error> {
        Ok(self.roll_call().await?.0)
    }

    /// A report on each version that has evidence or is the latest of its key.
    pub(crate) async fn reports(&self, replicas: &BTreeMap<String, Heartbeat>) -> Result<Vec<DefinitionReport>, Error> {
        let with_evidence: BTreeMap<String, ()> = self.all(DEFINITIONS).await?;
        let registry = self.runtime.refresh().await?;
        let latest: BTreeSet<_> = registry.all_latest().map(|definition| &definition.id).collect();
        let mut reports = Vec::new();
        for definition in registry.definitions().filter(|definition| !definition.is_flow()) {
            let evidence = match with_evidence.contains_key(&*definition.id) {
                true => self.evidence(&definition.id, replicas).await?,
                false if latest.contains(&definition.id) => Evidence::default(),
                false => continue,
            };
            reports.push(self.report_on(definition, evidence).await?);
        }
        Ok(reports)
    }

    /// A report on one version.
    pub async fn report(&self, definition: &Arc<DefinitionRecord>) -> Result<DefinitionReport, Error> {
        self.report_on(definition, self.evidence(&definition.id, &self.replicas().await?).await?).await
    }

    async fn report_on(&self, of: &Arc<DefinitionRecord>, evidence: Evidence) -> Result<DefinitionReport, Error> {
        let (readiness, coverage) = self.judge(of, &evidence).await?;
        let DefinitionRecord { id, key, version, tenant, .. } = DefinitionRecord::clone(of);
        let (trial, diagram, readiness) = (None, None, Some(readiness));
        Ok(DefinitionReport { id, key, version, tenant, trial, readiness, coverage, evidence, diagram })
    }

    async fn evidence(&self, definition: &str, replicas: &BTreeMap<String, Heartbeat>) -> Result<Evidence, Error> {
        let mut sum = Evidence::default();
        for (run, Account { mut evidence, .. }) in self.all(&accounts(definition)).await? {
            if !replicas.contains_key(&run) {
                evidence.abandon_running();
            }
            sum += evidence;
        }
        Ok(sum)
    }

    async fn judge(
        &self,
        definition: &Arc<DefinitionRecord>,
        evidence: &Evidence,
    ) -> Result<(Readiness, Coverage), Error> {
        let blockers = self.runtime.blockers(definition).await?;
        let models = self.with_callees(definition).await;
        let mut coverage =
            models.first().map(|root| Coverage::of(&root.definition, &evidence.covered)).unwrap_or_default();
        models.iter().skip(1).for_each(|callee| coverage.add_callee(&callee.definition, &evidence.covered));
        let mut untried_bindings = Vec::new();
        for binding in
            models.iter().flat_map(|model| &model.needs.bindings).map(|java| java.name()).collect::<BTreeSet<_>>()
        {
            if self.get::<Timestamp>(BINDINGS, &binding).await?.is_none() {
                untried_bindings.push(binding);
            }
        }
        let explained_field = explained_field(&definition.id);
        let (policy, declared, explained) = tokio::try_join!(
            self.get(DECISIONS, POLICY),
            self.get::<Timestamp>(DECISIONS, DECLARED),
            self.get(DECISIONS, &explained_field)
        )?;
        let case = Case {
            key: &definition.key,
            policy: policy.unwrap_or_default(),
            evidence,
            coverage: &coverage,
            blockers,
            is_declared: declared.is_some(),
            explained_outside_changes: explained.unwrap_or_default(),
            untried_bindings,
        };
        Ok((case.judge(), coverage))
    }

    /// A definition's model, then the latest of each process that it calls at any depth.
    async fn with_callees(&self, definition: &DefinitionRecord) -> Vec<Arc<Process>> {
        let registry = self.runtime.registry();
        let (mut models, mut seen) = (Vec::new(), BTreeSet::from([definition.id.clone()]));
        let mut waiting = vec![definition.id.clone()];
        while let Some(id) = waiting.pop() {
            // One that cannot be read is a blocker.
            let Ok(model) = self.runtime.model(&id).await else { continue };
            let callees = model.needs.callees.iter().filter_map(|key| registry.latest(key, &definition.tenant));
            waiting.extend(callees.map(|callee| callee.id.clone()).filter(|id| seen.insert(id.clone())));
            models.push(model);
        }
        models
    }

    async fn get<T: DeserializeOwned>(&self, hash: &str, field: &str) -> Result<Option<T>, Error> {
        let value = self.runtime.store().get(hash, &[field.into()]).await?.pop().flatten();
        value.map(|value| decode(hash, &value)).transpose()
    }

    async fn all<T: DeserializeOwned>(&self, hash: &str) -> Result<BTreeMap<String, T>, Error> {
        let fields = self.runtime.store().get_all(hash).await?;
        fields
            .iter()
            .map(|(field, value)| Ok((String::from_utf8_lossy(field).into_owned(), decode(hash, value)?)))
            .collect()
    }

    async fn put(&self, hash: &str, field: &str, value: &impl Serialize) -> Result<(), Error> {
        let value = serde_json::to_vec(value).map_err(|error| unusable(hash, &error))?;
        Ok(self.runtime.store().put(hash, &[(field.into(), value)]).await?)
    }
}

fn accounts(definition: &str) -> String {
    format!("{DEFINITIONS}:{definition}")
}

fn explained_field(definition: &str) -> String {
    format!("explained:{definition}")
}

fn decode<T: DeserializeOwned>(hash: &str, value: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(value).map_err(|error| unusable(hash, &error))
}

fn unusable(hash: &str, error: &serde_json::Error) -> Error {
    StoreError::Unusable(format!("the hash '{hash}' is damaged: {error}")).into()
}
