//! Load, apply, commit.
//!
//! A transition that calls nothing outside runs on the cached tree and is simply tried again after a conflict.
//! One that does is undone at its first call, and runs once more under a lease: see [`leased`].

mod attempt;
mod commit;
mod finished;
mod leased;
mod scripts;

use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::command::Start;
use flowshift_engine::state::Past;
use flowshift_engine::{Command, Error as EngineError, Name, Need, Outcome, TreeId};
use tokio::time::{Instant, sleep, timeout_at};

use self::attempt::Attempt;
use crate::store::{Place, Space};
use crate::turns::Turn;
use crate::{Error, Owner, Runtime, Snapshot};

/// How long a request waits for a tree that another transition or a move holds.
const PATIENCE: Duration = Duration::from_secs(30);
const HOLD_POLL: Duration = Duration::from_millis(20);

/// A committed transition.
#[derive(Clone, Debug)]
pub struct Applied {
    pub snapshot: Arc<Snapshot>,
    pub outcome: Outcome,
    /// What it added to the journal.
    pub past: Vec<Past>,
}

/// What a writer knows of its tree.
struct Known {
    snapshot: Arc<Snapshot>,
    /// It came from the store in this turn, not from the cache.
    is_fresh: bool,
}

impl Runtime {
    pub async fn start(&self, start: Start, user: Option<&Name>) -> Result<Applied, Error> {
        let tenant = start.tenant.clone();
        self.create(&tenant, Command::Start(start), user).await
    }

    /// Applies the first command of a new tree.
    pub async fn create(&self, tenant: &str, command: Command, user: Option<&Name>) -> Result<Applied, Error> {
        let tenant = self.tenant_number(tenant).await?;
        loop {
            if let Some(applied) = self.create_as(self.new_tree_id(tenant), command.clone(), user).await? {
                return Ok(applied);
            }
        }
    }

    /// Like [`Runtime::create`], but `None` if the id is taken.
    pub async fn create_as(&self, id: TreeId, command: Command, user: Option<&Name>) -> Result<Option<Applied>, Error> {
        let place = self.writable_place(id).await?;
        self.run(None, &place, Arc::new(Snapshot::empty(id)), Attempt::new(self, command, user)).await
    }

    pub async fn execute(&self, tree: TreeId, command: Command, user: Option<&Name>) -> Result<Applied, Error> {
        self.execute_with(tree, user, |_| Ok(command.clone())).await
    }

    /// Chooses a command by looking at the tree, and applies it to that same revision.
    /// `decide` runs again after a conflict, and sees an empty tree if there is none.
    pub async fn execute_with(
        &self,
        tree: TreeId,
        user: Option<&Name>,
        decide: impl FnMut(&Snapshot) -> Result<Command, EngineError>,
    ) -> Result<Applied, Error> {
        self.execute_within(PATIENCE, tree, user, decide).await
    }

    pub(crate) async fn execute_within(
        &self,
        patience: Duration,
        tree: TreeId,
        user: Option<&Name>,
        mut decide: impl FnMut(&Snapshot) -> Result<Command, EngineError>,
    ) -> Result<Applied, Error> {
        let deadline = Instant::now() + patience;
        let Some(place) = self.place(tree).await? else {
            return Err(decide(&Snapshot::empty(tree)).err().unwrap_or_else(|| no_such_tree(tree)).into());
        };
        let turn = Arc::new(timeout_at(deadline, self.shared().turns.wait(tree)).await.map_err(|_| Error::Busy)?);
        let mut cached = self.shared().cache.take(tree);
        loop {
            let known = match cached.take() {
                Some(snapshot) => Known { snapshot, is_fresh: false },
                None => Known { snapshot: Arc::new(self.load(&place).await?), is_fresh: true },
            };
            if known.is_fresh
                && matches!(known.snapshot.owner, Owner::Returned { .. })
                && let Ok(Command::Erase(serial)) = decide(&known.snapshot)
            {
                match Box::pin(self.erase_returned(&known.snapshot, serial)).await? {
                    Some(snapshot) => return Ok(Applied { snapshot, outcome: Outcome::default(), past: Vec::new() }),
                    None => continue,
                }
            }
            if self.is_held(&known)? {
                if known.is_fresh {
                    timeout_at(deadline, sleep(HOLD_POLL)).await.map_err(|_| Error::Busy)?;
                }
                continue;
            }
            let Known { snapshot, is_fresh } = known;
            let (revision, loaded_in) = (snapshot.revision, snapshot.loaded_in);
            let result = match self.require_changeable(&snapshot).and_then(|()| decide(&snapshot)) {
                Ok(command) if snapshot.is_finished() && self.heeds_archive() => {
                    Box::pin(self.run_on_finished(&turn, &place, snapshot, Attempt::new(self, command, user))).await
                }
                Ok(_) if revision == 0 => Err(no_such_tree(tree).into()),
                Ok(command) => self.run(Some(&turn), &place, snapshot, Attempt::new(self, command, user)).await,
                Err(refusal) => {
                    self.shared().cache.keep(&snapshot);
                    Err(refusal.into())
                }
            };
            match result {
                Ok(Some(applied)) => return Ok(applied),
                Ok(None) => {}
                // A refusal that rests on the cache counts only if the cache was right.
                Err(Error::Engine(_))
                    if !is_fresh && !turn.has_written() && !self.is_current(&place, revision, loaded_in).await? => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Whether the writer has to look again. Fails if the tree has left the native engine.
    fn is_held(&self, known: &Known) -> Result<bool, Error> {
        let now = self.now();
        match &known.snapshot.owner {
            Owner::Native => Ok(known.snapshot.is_leased(now)),
            // Even if its hold has lapsed: a gateway will undo that rollback, and the tree is native again.
            Owner::Returning { .. } => Ok(true),
            owner if !known.is_fresh || owner.moving_until().is_some_and(|until| until > now) => Ok(true),
            _ => Err(Error::NotOwned),
        }
    }

    /// Applies and commits. `None` is a conflict, after which nothing has happened.
    async fn run(
        &self,
        turn: Option<&Arc<Turn>>,
        place: &Place,
        mut snapshot: Arc<Snapshot>,
        mut attempt: Attempt,
    ) -> Result<Option<Applied>, Error> {
        loop {
            let mut result = attempt.apply(&mut Arc::make_mut(&mut snapshot).tree, &scripts::Hurried);
            if matches!(result, Err(EngineError::Needs(Need::Thread))) {
                (result, attempt, snapshot) = Box::pin(scripts::apply_aside(attempt, snapshot)).await?;
            }
            match result {
                Ok(applied) => {
                    return self
                        .commit(turn.map(|turn| &**turn), place, snapshot, applied, attempt.user.as_ref())
                        .await;
                }
                Err(EngineError::Needs(Need::Definition(id))) => attempt.load(&id).await?,
                Err(EngineError::Needs(Need::Outside)) => {
                    return Box::pin(self.run_leased(turn.cloned(), place.clone(), snapshot, attempt)).await;
                }
                Err(failure) => {
                    self.shared().cache.keep(&snapshot);
                    return Err(failure.into());
                }
            }
        }
    }

    pub(crate) async fn writable_place(&self, tree: TreeId) -> Result<Place, Error> {
        let place = self.place(tree).await?.ok_or_else(|| no_such_tree(tree))?;
        Ok(Place { space: Space::Live, ..place })
    }
}

fn no_such_tree(tree: TreeId) -> EngineError {
    EngineError::NotFound(format!("Could not find an instance with id '{tree}'."))
}
