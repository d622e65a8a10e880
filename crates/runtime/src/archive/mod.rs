//! The SQL archive, which takes finished trees out of the store.
//!
//! A move has two steps, each a transaction under the archive's [`Lock`]: a batch is *copied* to SQL, and then *settled*,
//! which sweeps it from the store. Whoever takes the lock next settles a batch that a crash left in between.
//!
//! - A read by id asks the store and then the archive, so it cannot fall between them.
//! - A list counts only if no batch was copied or unsettled while it ran. Otherwise it runs again, under the lock.
//! - A finished tree is changed under the lock, wherever it is, so no move brings back what was erased.

mod attach;
mod audit;
mod body;
mod copy;
mod housekeeping;
mod lock;
mod moves;
pub(crate) mod schema;
pub(crate) mod sql;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use flowshift_engine::state::Past;
use flowshift_engine::{Command, Name, TreeId};
use tokio::sync::Mutex;

pub use self::attach::has_archive;
pub(crate) use self::copy::{Copy, Mark};
pub use self::housekeeping::{Housekeeping, Tidied};
use self::lock::Lock;
use self::sql::{Database, Fields, Sql};
use crate::store::Space;
use crate::{Applied, Error, Runtime, Snapshot};

/// The version of the archive's tables.
const FORMAT: i64 = 1;

pub struct Archive {
    pub(crate) database: Database,
    turns: Mutex<()>,
    /// It has been seen to belong to the store.
    is_checked: AtomicBool,
}

/// How a runtime stands to its store's archive, if the store has one.
#[derive(Clone, Default)]
pub enum Archiving {
    /// It deals only with what the store holds, as twins, imports and the library do.
    #[default]
    Ignored,
    /// It answers for all history, and so fails where it would need the archive.
    NotGiven,
    Given(Arc<Archive>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct State {
    /// The store's registry has the same.
    id: Name,
    /// The number of the latest batch that was copied, and of the latest that was settled.
    copied: i64,
    settled: i64,
}

impl Archive {
    /// Takes `sqlite:FILE`, `postgres://…` or `mysql://…`, and connects when it is first used.
    pub fn at(address: &str) -> Result<Self, Error> {
        Ok(Self { database: Database::at(address)?, turns: Mutex::new(()), is_checked: false.into() })
    }

    /// Those of some trees that it holds, by id.
    pub(crate) async fn copies(&self, trees: &[TreeId]) -> Result<Vec<Copy>, Error> {
        if trees.is_empty() {
            return Ok(Vec::new());
        }
        copy::assemble(self.database.all(copy::parts_of(trees), copy::part_in).await?)
    }

    async fn state(&self) -> Result<State, Error> {
        State::only(self.database.all(State::select(), State::read).await?)
    }
}

impl State {
    fn select() -> Sql {
        Sql::new(format!("SELECT format, id, copied, settled FROM {}", schema::STATE))
    }

    fn read(row: &dyn Fields) -> Result<Self, Error> {
        let number = |position| row.number(position).map(Option::unwrap_or_default);
        let format = number(0)?;
        if format != FORMAT {
            return Err(Error::Archive(format!("its format is version {format}, and this flowshift reads {FORMAT}")));
        }
        let id = String::from_utf8_lossy(&row.bytes(1)?.unwrap_or_default()).into();
        Ok(Self { id, copied: number(2)?, settled: number(3)? })
    }

    fn only(mut rows: Vec<Self>) -> Result<Self, Error> {
        rows.pop().ok_or_else(|| Error::Archive(format!("the table {} is empty", schema::STATE)))
    }
}

impl Runtime {
    /// A tree with its whole past, from the store or else the archive. It is empty if neither has it.
    pub async fn read_with_past(&self, tree: TreeId) -> Result<(Arc<Snapshot>, Vec<Past>), Error> {
        self.with_past(self.read(tree).await?).await
    }

    /// The same, for a tree that has just been read from the store.
    pub(crate) async fn with_past(&self, snapshot: Arc<Snapshot>) -> Result<(Arc<Snapshot>, Vec<Past>), Error> {
        let tree = snapshot.id();
        let mut copy = self.stored_copy(snapshot).await?;
        if copy.is_hollow() && self.heeds_archive() {
            copy = Box::pin(self.archived(tree)).await?.unwrap_or(copy);
        }
        Ok((copy.snapshot, copy.journal))
    }

    /// A tree with as much of its past as the store has.
    pub(crate) async fn stored_copy(&self, snapshot: Arc<Snapshot>) -> Result<Copy, Error> {
        Ok(Copy { journal: self.journal(&snapshot).await?, snapshot })
    }

    /// Like [`Runtime::create_as`], for an id that stands for something that must happen only once.
    pub(crate) async fn create_once(
        &self,
        tree: TreeId,
        command: Command,
        user: Option<&Name>,
    ) -> Result<Option<Applied>, Error> {
        if self.heeds_archive() && self.read_with_past(tree).await?.0.exists() {
            return Ok(None);
        }
        self.create_as(tree, command, user).await
    }

    pub(crate) fn heeds_archive(&self) -> bool {
        !matches!(self.shared().surroundings.archiving, Archiving::Ignored)
            && self.space() == Space::Live
            && self.registry().archive().is_some()
    }

    async fn archived(&self, tree: TreeId) -> Result<Option<Copy>, Error> {
        if self.place(tree).await?.is_none() {
            return Ok(None);
        }
        Ok(self.archive().await?.copies(&[tree]).await?.pop())
    }
}
