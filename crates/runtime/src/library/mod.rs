#![doc = include_str!("../../../../docs/library.md")]

mod builder;
mod compile;
mod context;
mod run;
mod runner;
mod work;

use std::sync::Arc;

use flowshift_engine::Name;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;

pub use self::builder::{Backoff, Choice, Steps, start, when};
use self::compile::Program;
pub use self::runner::Runner;

/// What a step may fail with.
pub type StepError = Box<dyn std::error::Error + Send + Sync>;

/// The state of one run: a struct whose fields are the flow's variables.
pub trait Context: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<C: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Context for C {}

/// A compiled flow. It is cheap to clone, and any number of runs can share it.
pub struct Flow<C> {
    program: Arc<Program<C>>,
    listeners: Vec<Listener<C>>,
    /// Holds the definition for [`Flow::run`].
    home: Arc<OnceCell<Runner>>,
}

type Listener<C> = Arc<dyn Fn(&str, Event<'_, C>) + Send + Sync>;

/// What a listener hears, once for each attempt.
#[derive(Debug)]
pub enum Event<'a, C> {
    Enter { step: &'a str, context: &'a C },
    Success { step: &'a str, context: &'a C },
    Failure { step: &'a str, message: &'a str },
    End(Result<&'a C, &'a Error>),
}

/// The step that used up its attempts, and its last error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, serde::Deserialize)]
#[error("the step '{step}' failed: {message}")]
pub struct Failure {
    pub step: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the flow cannot be built: {0}")]
    Build(String),
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("the flow was cancelled")]
    Cancelled,
    #[error("the run '{id}' began with other steps, as version {version} of its flow")]
    Changed { id: String, version: u32 },
    #[error("the context cannot be stored or read back: {0}")]
    Context(String),
    #[error(transparent)]
    Runtime(#[from] crate::Error),
}

impl<C: Context> Flow<C> {
    /// Adds a listener, which is given the run's id. It is called on the step's own task, so it must be quick.
    #[must_use]
    pub fn listen(mut self, listener: impl Fn(&str, Event<'_, C>) + Send + Sync + 'static) -> Self {
        self.listeners.push(Arc::new(listener));
        self
    }

    /// Runs in this process, and keeps nothing afterwards.
    pub async fn run(&self, context: C) -> Result<C, Error> {
        let home = self.home.get_or_init(async || Runner::in_memory()).await;
        home.run_apart(self, context).await
    }

    pub fn name(&self) -> &Name {
        &self.program.key
    }

    fn tell<'a>(&self, id: &str, event: impl Fn() -> Event<'a, C>) {
        self.listeners.iter().for_each(|listener| listener(id, event()));
    }
}

impl<C> Clone for Flow<C> {
    fn clone(&self) -> Self {
        Self { program: self.program.clone(), listeners: self.listeners.clone(), home: self.home.clone() }
    }
}
