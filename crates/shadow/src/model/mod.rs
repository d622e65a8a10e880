//! The definitions that twins run, each with the model that Flowable runs beside the one that the twin does.

mod writes;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;
use flowshift_engine::definition::{
    self, Binding, Bound, Definition, EndEvent, Finding, Node, NodeKind, Process, Throw, Trigger, Verdict,
};
use flowshift_engine::{Dialect, HistoryLevel, Name};
use flowshift_runtime::registry::{Change, DefinitionRecord, Deployment, Profile};
use flowshift_runtime::{Runtime, Surroundings};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

pub(crate) use writes::may_write;

use crate::IgnoreRule;
use crate::step::credentials::is_credential;
use crate::step::wire;

/// A definition as Flowable deployed it. It is all that a twin needs, and so is part of the recording format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub id: Name,
    pub key: Name,
    pub version: u32,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub tenant: Name,
    pub deployment: Name,
    pub flowable: Platform,
    #[serde(with = "wire::bytes")]
    pub xml: Bytes,
}

/// The Flowable that a definition runs on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Platform {
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    pub history: HistoryLevel,
}

/// A model that the native side runs in place of the deployed one.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The name of its file.
    pub label: String,
    pub xml: Bytes,
}

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{label} holds no executable process with the key '{key}'{}", hint(.found))]
    NoSuchProcess { label: String, key: String, found: Vec<String> },
    #[error("{label} cannot run natively: {}", .reasons.join("; "))]
    Blocked { label: String, reasons: Vec<String> },
}

fn hint(found: &[String]) -> String {
    if found.is_empty() { String::new() } else { format!("; it has {}", found.join(", ")) }
}

pub struct Model {
    pub source: Source,
    pub deployed: Arc<Definition>,
    pub native: Arc<Definition>,
    pub trial: Option<Trial>,
    /// Why no twin can run it. Java is no reason, since its results are taken from Flowable.
    pub blockers: Vec<String>,
    /// Those of the native model, for its diagram.
    pub(crate) findings: Vec<Finding>,
    /// The keys that the native model calls.
    pub callees: Vec<String>,
    pub catches_signals: bool,
    pub(crate) has_timers: bool,
    /// Whether jobs or other instances can move it, with no request.
    pub moves_by_itself: bool,
    pub(crate) calls_outside: bool,
    /// Whether its state can depend on who made a request other than the start.
    pub(crate) reads_the_caller: bool,
    /// Whether its branches cannot affect each other, and so give the same in any order.
    pub(crate) is_plain: bool,
}

/// What the comparison knows apart from the traffic: definitions, trial models and ignore rules.
#[derive(Default)]
pub struct Catalog {
    assumed: Assumed,
    trials: BTreeMap<String, Trial>,
    ignored: Vec<IgnoreRule>,
    models: RwLock<HashMap<Name, Arc<Model>>>,
    /// A registry for each set of definitions, so that in a twin "the latest version" is the one that Flowable used.
    stages: tokio::sync::Mutex<HashMap<Vec<Name>, Runtime>>,
    sandboxes: Option<Box<Sandboxes>>,
}

/// Makes the runtime of one twin, from one in which its definitions are deployed.
type Sandboxes = dyn Fn(&Runtime, Surroundings) -> Runtime + Send + Sync;

/// Takes all Java as bound, and lets a call activity call whatever Flowable called.
#[derive(Clone, Default)]
struct Assumed {
    /// The gateway's own, which say which names are beans.
    bindings: Option<Arc<dyn Bound + Send + Sync>>,
}

impl Bound for Assumed {
    fn is_bound(&self, _: &Binding) -> bool {
        true
    }

    fn has_bean(&self, name: &str) -> Option<bool> {
        self.bindings.as_ref()?.has_bean(name)
    }

    fn binds_methods_of(&self, name: &str) -> bool {
        self.bindings.as_ref().is_some_and(|bindings| bindings.binds_methods_of(name))
    }

    fn callees(&self, _: &str, _: &str) -> Option<&[String]> {
        Some(&[])
    }
}

impl Default for Platform {
    fn default() -> Self {
        Self::from(&Profile::default())
    }
}

impl From<&Profile> for Platform {
    fn from(profile: &Profile) -> Self {
        Self { version: profile.version.clone(), zone: profile.zone.clone(), history: profile.history }
    }
}

impl Platform {
    pub fn dialect(&self) -> Dialect {
        Dialect::nearest(&self.version).unwrap_or_default()
    }

    fn profile(&self) -> Profile {
        let Self { version, zone, history } = self.clone();
        Profile { version, dialect: self.dialect(), zone, history, ..Profile::default() }
    }
}

impl Trial {
    /// The keys of its processes. Fails if it is no model.
    pub fn keys(&self) -> Result<Vec<String>, ModelError> {
        let model = definition::read_any(&self.xml, Dialect::default(), &Assumed::default());
        let reasons = obstacles(&model.findings);
        if model.processes.is_empty() && !reasons.is_empty() {
            return Err(ModelError::Blocked { label: self.label.clone(), reasons });
        }
        Ok(model.processes.iter().map(|process| process.definition.key.to_string()).collect())
    }

    /// Fails unless a twin can run the process with this key.
    pub fn check(&self, key: &str) -> Result<(), ModelError> {
        match read(&self.label, &self.xml, key, Dialect::default(), &Assumed::default())? {
            (_, reasons) if reasons.is_empty() => Ok(()),
            (_, reasons) => Err(ModelError::Blocked { label: self.label.clone(), reasons }),
        }
    }
}

impl Catalog {
    /// `trials` are by process key.
    pub fn new(trials: BTreeMap<String, Trial>, ignored: Vec<IgnoreRule>) -> Self {
        Self { trials, ignored, ..Self::default() }
    }

    /// Has twins run in runtimes of the caller's making, in place of [`Runtime::sandbox`].
    #[must_use]
    pub fn with_sandboxes(self, make: impl Fn(&Runtime, Surroundings) -> Runtime + Send + Sync + 'static) -> Self {
        Self { sandboxes: Some(Box::new(make)), ..self }
    }

    #[must_use]
    pub fn with_bindings(self, bindings: Arc<dyn Bound + Send + Sync>) -> Self {
        Self { assumed: Assumed { bindings: Some(bindings) }, ..self }
    }

    pub fn get(&self, id: &str) -> Option<Arc<Model>> {
        self.models.read().get(id).cloned()
    }

    /// A definition that is there already stays as it is.
    pub fn add(&self, source: Source) -> Result<Arc<Model>, ModelError> {
        if let Some(known) = self.get(&source.id) {
            return Ok(known);
        }
        let dialect = source.flowable.dialect();
        let (process, blockers) = read(&source.id, &source.xml, &source.key, dialect, &self.assumed)?;
        let deployed = process.definition.clone();
        let trial = self.trials.get(&*source.key).filter(|trial| trial.xml != source.xml).cloned();
        let (process, blockers) = match &trial {
            Some(trial) => read(&trial.label, &trial.xml, &source.key, dialect, &self.assumed)?,
            None => (process, blockers),
        };
        let (native, needs) = (process.definition, process.needs);
        let has = |test: fn(&Node) -> bool| deployed.nodes().chain(native.nodes()).any(|(_, node)| test(node));
        let model = Model {
            catches_signals: has(|node| matches!(node.kind.trigger(), Some(Trigger::Signal(_)))),
            has_timers: has(|node| matches!(node.kind.trigger(), Some(Trigger::Timer(_)))),
            moves_by_itself: has(moves_by_itself),
            reads_the_caller: String::from_utf8_lossy(&source.xml).contains("authenticatedUserId")
                || has(|node| matches!(&node.kind, NodeKind::UserTask(task) if task.completer_variable.is_some())),
            is_plain: !has(|node| !is_plain(node)),
            calls_outside: !needs.bindings.is_empty() || has(|node| matches!(node.kind, NodeKind::HttpTask(_))),
            callees: needs.callees.iter().map(ToString::to_string).collect(),
            source,
            deployed,
            native,
            trial,
            blockers,
            findings: process.findings,
        };
        Ok(self.models.write().entry(model.source.id.clone()).or_insert(Arc::new(model)).clone())
    }

    pub fn ignored(&self) -> &[IgnoreRule] {
        &self.ignored
    }

    /// What a report should say of the rules under which its evidence was gathered.
    pub fn notes(&self) -> Vec<String> {
        let rules: Vec<_> = self.ignored.iter().map(ToString::to_string).collect();
        let ignored = (!rules.is_empty()).then(|| format!("these differences are ignored: {}", rules.join(", ")));
        let models = self.models.read();
        let unused = self.trials.iter().filter(|(key, _)| models.values().all(|model| *model.source.key != ***key));
        let unused =
            unused.map(|(key, trial)| format!("no flow of '{key}' was compared, so {} was not tried", trial.label));
        ignored.into_iter().chain(unused).collect()
    }

    /// Whether its twins may run a trial model, as their own or as one that they call.
    pub(crate) fn is_on_trial(&self, model: &Model) -> bool {
        if self.trials.is_empty() {
            return false;
        }
        let (models, mut keys) = (self.models.read(), vec![model.source.key.to_string()]);
        let mut next = 0;
        while let Some(key) = keys.get(next).cloned() {
            let callees = models.values().filter(|model| *model.source.key == *key).flat_map(|model| &model.callees);
            let new: Vec<_> = callees.filter(|callee| !keys.contains(callee)).cloned().collect();
            keys.extend(new);
            next += 1;
        }
        keys.iter().any(|key| self.trials.contains_key(key))
    }

    /// An empty runtime for one twin.
    pub(crate) async fn sandbox(
        &self,
        models: &[Arc<Model>],
        surroundings: Surroundings,
    ) -> Result<Runtime, flowshift_runtime::Error> {
        let make = self.sandboxes.as_deref().unwrap_or(&Runtime::sandbox);
        Ok(make(&self.stage(models).await?, surroundings))
    }

    /// A runtime in which just these definitions are deployed.
    async fn stage(&self, models: &[Arc<Model>]) -> Result<Runtime, flowshift_runtime::Error> {
        let ids: Vec<Name> = models.iter().map(|model| model.source.id.clone()).collect();
        let mut stages = self.stages.lock().await;
        if let Some(stage) = stages.get(&ids) {
            return Ok(stage.clone());
        }
        let stage = Runtime::in_memory(Surroundings {
            bound: Arc::new(self.assumed.clone()),
            seed: 0,
            ..Surroundings::default()
        });
        let profile = models.first().map(|root| Change::Profile(root.source.flowable.profile()));
        stage.amend(|_| Ok(profile.clone().into_iter().collect())).await?;
        for model in models {
            model.deploy(&stage).await?;
        }
        stages.insert(ids, stage.clone());
        Ok(stage)
    }
}

impl Model {
    /// Its source, without the secrets that its HTTP tasks spell out in their headers. Twins never compare those.
    pub fn without_credentials(&self) -> Source {
        let tasks = self
            .deployed
            .nodes()
            .filter_map(|(_, node)| if let NodeKind::HttpTask(task) = &node.kind { Some(task) } else { None });
        let fields = tasks.flat_map(|task| &task.fields).filter(|field| field.name.ends_with("Headers"));
        let headers = fields.flat_map(|field| {
            field.value.source().lines().filter_map(move |line| Some((field, line.trim(), line.split_once(':')?)))
        });
        let secrets = headers.filter(|(field, _, (name, value))| {
            (field.name.contains("Secure") || is_credential(name)) && !value.contains('{')
        });
        let mut source = self.source.clone();
        for (_, line, (name, _)) in secrets {
            if let Ok(xml) = str::from_utf8(&source.xml) {
                source.xml = xml.replace(line, &format!("{name}: redacted")).into();
            }
        }
        source
    }

    async fn deploy(&self, stage: &Runtime) -> Result<(), flowshift_runtime::Error> {
        let Source { id, version, tenant, deployment, xml, .. } = self.source.clone();
        let resource = Name::from(format!("{}.bpmn20.xml", self.source.key));
        let file = (resource.clone(), self.trial.as_ref().map_or(xml, |trial| trial.xml.clone()));
        let deployment = Deployment { id: deployment, tenant: tenant.clone(), ..Deployment::default() };
        let of_model = DefinitionRecord::of_model(&self.deployed);
        let record = DefinitionRecord { id, version, tenant, deployment: deployment.id.clone(), resource, ..of_model };
        stage.mirror(deployment, &[file], vec![record]).await
    }
}

/// One process of a file, with what keeps a twin from running it.
fn read(
    label: &str,
    xml: &[u8],
    key: &str,
    dialect: Dialect,
    bound: &Assumed,
) -> Result<(Process, Vec<String>), ModelError> {
    let mut model = definition::read_any(xml, dialect, bound);
    let mut reasons = obstacles(&model.findings);
    let label = label.to_owned();
    match model.processes.iter().position(|process| *process.definition.key == *key) {
        Some(at) => {
            let process = model.processes.swap_remove(at);
            reasons.extend(obstacles(&process.findings));
            Ok((process, reasons))
        }
        None if model.processes.is_empty() && !reasons.is_empty() => Err(ModelError::Blocked { label, reasons }),
        None => {
            let found = model.processes.iter().map(|process| format!("'{}'", process.definition.key)).collect();
            Err(ModelError::NoSuchProcess { label, key: key.to_owned(), found })
        }
    }
}

fn obstacles(findings: &[Finding]) -> Vec<String> {
    findings.iter().filter(|finding| finding.kind.verdict() != Verdict::Native).map(ToString::to_string).collect()
}

fn moves_by_itself(node: &Node) -> bool {
    node.activity.asynchronous
        || node.activity.asynchronous_leave
        || node.activity.multi_instance.is_some()
        || matches!(node.kind.trigger(), Some(Trigger::Timer(_) | Trigger::Signal(_)))
        || matches!(
            node.kind,
            NodeKind::ExternalTask(_) | NodeKind::CallActivity(_) | NodeKind::Throw(Throw::Signal { .. })
        )
}

fn is_plain(node: &Node) -> bool {
    let by_kind = match &node.kind {
        NodeKind::UserTask(task) => task.listeners.is_empty(),
        NodeKind::Start(_) | NodeKind::End(EndEvent::Plain) | NodeKind::SubProcess => true,
        kind => matches!(kind, NodeKind::ExclusiveGateway | NodeKind::ParallelGateway),
    };
    by_kind && node.listeners.is_empty() && node.activity.multi_instance.is_none()
}
