//! One command, with the context that the engine applies it in.

use std::sync::Arc;

use flowshift_engine::command::JobCommand;
use flowshift_engine::definition::{Definition, Process};
use flowshift_engine::outside::Outside;
use flowshift_engine::{Command, Context, Definitions, Deployed, Error as EngineError, Name, Need, Outcome, Tree};
use tokio::runtime::Handle;

use crate::registry::{DefinitionRecord, Registry};
use crate::repository::runnable;
use crate::{Error, Runtime};

pub struct Attempt {
    runtime: Runtime,
    command: Command,
    pub user: Option<Name>,
    registry: Arc<Registry>,
    /// Models loaded for this attempt, which the cache might drop before they are used.
    loaded: Vec<(Name, Arc<Process>)>,
    /// Set on a thread that may block. There a model is fetched in place, since starting over would repeat calls.
    pub blocking: Option<Handle>,
}

/// Work to commit, and what to answer once it is stored. A failed job has both.
pub type Verdict = Result<Outcome, EngineError>;

impl Attempt {
    pub fn new(runtime: &Runtime, command: Command, user: Option<&Name>) -> Self {
        let runtime = runtime.unconfined();
        let registry = runtime.registry();
        Self { runtime, command, user: user.cloned(), registry, loaded: Vec::new(), blocking: None }
    }

    pub async fn load(&mut self, definition: &Name) -> Result<(), Error> {
        self.loaded.push((definition.clone(), self.runtime.model(definition).await?));
        self.registry = self.runtime.registry();
        Ok(())
    }

    /// After an outer error the tree is unchanged.
    pub fn apply(&self, tree: &mut Tree, outside: &dyn Outside) -> Result<Verdict, EngineError> {
        let context = self.runtime.context(&self.registry, self.user.as_ref(), self, outside);
        match (flowshift_engine::apply(tree, &self.command, &context), &self.command) {
            (Ok(outcome), _) => Ok(Ok(outcome)),
            // Counted in the same commit, so that no other worker sees the job as untried in between.
            (Err(failure), Command::Job(job, JobCommand::Execute)) if !matches!(failure, EngineError::Needs(_)) => {
                let count = Command::Job(*job, JobCommand::Failed { message: failure.to_string() });
                flowshift_engine::apply(tree, &count, &context)?;
                Ok(Err(failure))
            }
            (Err(failure), _) => {
                self.report(tree, &failure);
                Err(failure)
            }
        }
    }

    /// Tells of a failure that is the model's or the engine's, and not a refusal of the request.
    fn report(&self, tree: &Tree, failure: &EngineError) {
        if let Some(observer) = &self.runtime.shared().surroundings.observer
            && matches!(failure, EngineError::Failed(_) | EngineError::Bpmn { .. } | EngineError::Unsupported(_))
        {
            observer.failed(tree, element_of(&self.command, tree), failure);
        }
    }

    fn deployed(&self, record: &DefinitionRecord) -> Result<Deployed, EngineError> {
        let loaded = || self.loaded.iter().find(|(id, _)| *id == record.id).map(|(_, model)| model.clone());
        let cached = self.runtime.catalog().cached_model(&record.id, self.registry.profile().dialect);
        let model = match (cached.or_else(loaded), &self.blocking) {
            (Some(model), _) => model,
            (None, None) => return Err(Need::Definition(record.id.clone()).into()),
            (None, Some(handle)) => {
                let loaded = handle.block_on(self.runtime.model(&record.id));
                loaded.map_err(|error| EngineError::Failed(error.to_string()))?
            }
        };
        runnable(&model)?;
        Ok(record.deployed(model.definition.clone()))
    }
}

fn element_of<'t>(command: &Command, tree: &'t Tree) -> Option<&'t Name> {
    match command {
        Command::Task(task, _) => tree.tasks.get(*task)?.element.as_ref(),
        Command::Execution(execution, _) => tree.executions.get(*execution)?.element.as_ref(),
        Command::Job(job, _) => tree.jobs.get(*job)?.element.as_ref(),
        Command::All(commands) => commands.iter().find_map(|command| element_of(command, tree)),
        _ => None,
    }
}

impl Runtime {
    pub(crate) fn context<'a>(
        &self,
        registry: &'a Registry,
        user: Option<&'a Name>,
        definitions: &'a dyn Definitions,
        outside: &'a dyn Outside,
    ) -> Context<'a> {
        let (profile, limits) = (registry.profile(), self.shared().surroundings.limits);
        let (dialect, history) = (profile.dialect, profile.history);
        Context { now: self.now(), user, dialect, zone: registry.zone(), history, limits, definitions, outside }
    }
}

impl DefinitionRecord {
    pub(crate) fn deployed(&self, model: Arc<Definition>) -> Deployed {
        Deployed {
            id: self.id.clone(),
            key: self.key.clone(),
            version: self.version,
            tenant: self.tenant.clone(),
            deployment: self.deployment.clone(),
            suspended: self.suspended,
            model,
        }
    }
}

impl Definitions for Attempt {
    fn by_id(&self, id: &str) -> Result<Deployed, EngineError> {
        self.deployed(self.registry.definition(id).ok_or_else(|| Need::Definition(id.into()))?)
    }

    fn by_key(&self, key: &str, tenant: &str, deployment: Option<&str>) -> Result<Option<Deployed>, EngineError> {
        let mut versions = self.registry.versions(key, tenant);
        let found = versions.rfind(|record| deployment.is_none_or(|deployment| *record.deployment == *deployment));
        found.map(|record| self.deployed(record)).transpose()
    }
}
