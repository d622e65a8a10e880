//! Signals that reach beyond one tree. Each tree takes its delivery in a commit of its own.

use flowshift_engine::command::{Start, Variables};
use flowshift_engine::state::{Broadcast, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, Error as EngineError, Name, RowId, TreeId};
use futures_util::{StreamExt, stream};

use crate::directory::stable_hash;
use crate::index::{Selection, Term};
use crate::{Error, Runtime};

const DELIVERIES_AT_ONCE: usize = 32;

#[derive(Clone, Debug, Default)]
pub struct Signal {
    pub name: Name,
    pub tenant: Name,
    pub variables: Variables,
    pub asynchronous: bool,
}

impl From<&Broadcast> for Signal {
    fn from(thrown: &Broadcast) -> Self {
        let (name, tenant, variables) = (thrown.signal.clone(), thrown.tenant.clone(), thrown.variables.clone());
        Self { name, tenant, variables, asynchronous: thrown.asynchronous }
    }
}

impl Runtime {
    /// Delivers a signal to the trees that wait for it, and starts the definitions that it starts.
    pub async fn broadcast(&self, signal: &Signal, user: Option<&Name>) -> Result<(), Error> {
        let delivered = self.deliver(signal, None, user).await;
        match self.start_by_signal(signal, None, user).await {
            // Flowable starts these in jobs, whose failures the sender never sees.
            Err(Error::Engine(error)) if signal.asynchronous => {
                tracing::warn!(signal = &*signal.name, %error, "an instance failed to start on a signal");
                delivered
            }
            started => delivered.and(started),
        }
    }

    /// Delivers a signal to the trees that wait for it. One that fails does not keep it from the others.
    pub async fn deliver(&self, signal: &Signal, except: Option<TreeId>, user: Option<&Name>) -> Result<(), Error> {
        // All are found first, so that a tree which subscribes anew does not get the same signal twice.
        let selection = Selection::of(Term::Subscription(SubscriptionKind::Signal, signal.name.clone()));
        let rows = self.scan(&selection, usize::MAX).take(usize::MAX).await?;
        let mut trees: Vec<TreeId> = rows.iter().map(|row| row.tree).filter(|tree| Some(*tree) != except).collect();
        trees.sort_unstable();
        trees.dedup();

        let Signal { name, tenant, variables, asynchronous } = signal.clone();
        let command = Command::Signal { name, tenant, variables, asynchronous };
        let deliveries = stream::iter(trees).map(|tree| self.execute(tree, command.clone(), user));
        let mut deliveries = deliveries.buffer_unordered(DELIVERIES_AT_ONCE);
        let mut failure = None;
        while let Some(delivery) = deliveries.next().await {
            match delivery {
                Ok(_) | Err(Error::NotOwned | Error::Engine(EngineError::NotFound(_))) => {}
                Err(refusal @ Error::Engine(_)) => failure = failure.or(Some(refusal)),
                // A tree that was not reached needs another try, which a receiver's own failure must not hide.
                Err(unreached) => failure = Some(unreached),
            }
        }
        failure.map_or(Ok(()), Err)
    }

    /// A definition that fails to start does not keep the others from it. A signal from an outbox may be delivered
    /// again, so its row and time decide the ids of the instances, and none starts twice.
    pub(crate) async fn start_by_signal(
        &self,
        signal: &Signal,
        thrown: Option<(RowId, Timestamp)>,
        user: Option<&Name>,
    ) -> Result<(), Error> {
        let registry = self.registry();
        let starts: Vec<_> = registry.started_by(SubscriptionKind::Signal, &signal.name, &signal.tenant).collect();
        let mut result = Ok(());
        for (definition, event) in starts {
            let start = Start {
                definition: definition.id.clone(),
                event: Some(event.element.clone()),
                tenant: definition.tenant.clone(),
                variables: signal.variables.clone(),
                ..Start::default()
            };
            let started = match thrown {
                Some((row, at)) => {
                    let hash = stable_hash(&format!("{row}/{}/{}", definition.key, event.element));
                    let tree = TreeId::new(at.millis(), self.tenant_number(&start.tenant).await?, hash);
                    if self.read(tree).await?.exists() {
                        continue;
                    }
                    self.create_once(tree, Command::Start(start), user).await.map(drop)
                }
                None => self.start(start, user).await.map(drop),
            };
            match started {
                Err(refusal @ Error::Engine(_)) => result = result.and(Err(refusal)),
                started => started?,
            }
        }
        result
    }
}
