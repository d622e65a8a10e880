//! Where runs are kept: in memory or on Redis.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::{Command, Name, Serial};
use parking_lot::Mutex;

use super::context::Fields;
use super::run::Run;
use super::{Context, Error, Flow};
use crate::flows::Input;
use crate::index::{Selection, Term};
use crate::registry::{DefinitionRecord, Origin};
use crate::store::{Durability, RedisStore};
use crate::{Runtime, Surroundings};

const DEFAULT_LEASE: Duration = Duration::from_secs(15);

/// Runs flows under ids that the caller chooses. It is cheap to clone.
#[derive(Clone)]
pub struct Runner {
    pub(super) runtime: Runtime,
    /// Whether each step is committed. In memory nothing outlives a crash, so only forks, joins and failures are.
    pub(super) is_durable: bool,
    pub(super) lease: Duration,
    defined: Arc<Mutex<HashMap<blake3::Hash, Arc<DefinitionRecord>>>>,
}

impl Runner {
    pub fn in_memory() -> Self {
        Self { is_durable: false, ..Self::durable(Runtime::in_memory(Surroundings::default())) }
    }

    /// Refuses a Redis that could lose an acknowledged write.
    pub async fn on_redis(url: &str) -> Result<Self, Error> {
        let store = RedisStore::open(url, Durability::Strict, None).await.map_err(crate::Error::from)?;
        Ok(Self::durable(Runtime::open(Arc::new(store), Surroundings::default()).await?))
    }

    /// On a runtime with settings of the caller's own, such as relaxed durability or a history stream.
    pub fn durable(runtime: Runtime) -> Self {
        Self { runtime, is_durable: true, lease: DEFAULT_LEASE, defined: Arc::default() }
    }

    /// How long the step of a process that has died keeps others from running it. The default is 15 seconds.
    #[must_use]
    pub fn with_lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Runs to the end. If the id is known, that run goes on, or gives its result again.
    pub async fn run<C: Context>(&self, flow: &Flow<C>, id: &str, context: C) -> Result<C, Error> {
        self.begin(flow, &*self.define(flow).await?, Some(id.into()), context).await
    }

    /// Goes on with a run that a process left unfinished.
    pub async fn resume<C: Context>(&self, flow: &Flow<C>, id: &str) -> Result<C, Error> {
        let definition = self.define(flow).await?;
        Run::drive(self, flow, &definition, self.runtime.find_flow("", id).await?).await
    }

    /// The ids of the flow's runs that have not ended, whether or not a process is working on them.
    pub async fn unfinished<C: Context>(&self, flow: &Flow<C>) -> Result<Vec<String>, Error> {
        let selection = Selection::of(Term::Definition(self.define(flow).await?.id.clone()));
        let (mut scan, mut ids) = (self.runtime.scan(&selection, usize::MAX), Vec::new());
        while let Some(row) = scan.next().await? {
            ids.extend(self.runtime.flow_of(self.runtime.read(row.tree).await?, Vec::new()).await?.map(|run| run.id));
        }
        Ok(ids)
    }

    /// Erases a run that has ended, which frees its id.
    pub async fn forget(&self, id: &str) -> Result<(), Error> {
        let tree = self.runtime.find_flow("", id).await?.snapshot.id();
        Ok(self.runtime.execute(tree, Command::Erase(Serial::ROOT), None).await.map(drop)?)
    }

    /// On a store of its own, which goes with the run.
    pub(super) async fn run_apart<C: Context>(&self, flow: &Flow<C>, context: C) -> Result<C, Error> {
        let definition = self.define(flow).await?;
        let apart = Self { runtime: self.runtime.sandbox(Surroundings::default()), ..self.clone() };
        apart.begin(flow, &definition, None, context).await
    }

    async fn begin<C: Context>(
        &self,
        flow: &Flow<C>,
        definition: &DefinitionRecord,
        flow_id: Option<Name>,
        context: C,
    ) -> Result<C, Error> {
        let input = Input { variables: Fields::of(&context)?.into_variables()?, flow_id, ..Input::default() };
        Run::drive(self, flow, definition, self.runtime.start_version(definition, input, None).await?).await
    }

    async fn define<C>(&self, Flow { program, .. }: &Flow<C>) -> Result<Arc<DefinitionRecord>, Error> {
        if let Some(known) = self.defined.lock().get(&program.digest) {
            return Ok(known.clone());
        }
        let defined = self.runtime.define_flow(&Name::default(), program.source.clone(), Origin::Library, None).await?;
        self.defined.lock().insert(program.digest, defined.definition.clone());
        Ok(defined.definition)
    }
}
