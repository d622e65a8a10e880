//! Finds the trees that ended long enough ago to be archived or erased.

use std::time::Duration;

use flowshift_engine::state::Past;
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Command, Error as EngineError, Name, RowId, Serial, TreeId};
use futures_util::future::{join_all, try_join_all};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::Copy;
use super::schema::{TREES, Table, kept_text, row_in, tree_in};
use super::sql::Sql;
use crate::catalog::REGISTRY_SPREAD;
use crate::index::{Selection, Term};
use crate::query::List;
use crate::registry::Origin;
use crate::store::StoreError;
use crate::{Error, Owner, Runtime};

/// How many trees are moved or erased at a time.
const BATCH: usize = 256;
const SHORTEST_ROUND: Duration = Duration::from_millis(250);
const LONGEST_ROUND: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug)]
pub struct Housekeeping {
    /// How long a finished tree stays in the store, if there is an archive.
    pub archive_after: Duration,
    /// How long it is kept at all. `None` is for ever.
    pub retention: Option<Duration>,
}

/// How many trees a round has dealt with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tidied {
    pub archived: usize,
    pub erased: usize,
}

impl Runtime {
    /// Runs a round now and then, unless another replica just has, until `stop` is cancelled.
    pub async fn keep_house(&self, settings: Housekeeping, stop: CancellationToken) {
        let Some(age) = self.ages(settings).into_iter().flatten().min() else { return };
        let pause = (age / 4).clamp(SHORTEST_ROUND, LONGEST_ROUND);
        let rounds = async {
            // Every replica hears of a new archive before anything moves to it.
            sleep(REGISTRY_SPREAD).await;
            loop {
                if self.store().claim("housekeeping", pause / 2).await == Ok(true) {
                    match self.tidy(settings).await {
                        Ok(Tidied { archived: 0, erased: 0 }) => {}
                        Ok(Tidied { archived, erased }) => {
                            tracing::info!(archived, erased, "tidied finished instances")
                        }
                        Err(error) => tracing::warn!(%error, "cannot tidy finished instances"),
                    }
                }
                sleep(pause).await;
            }
        };
        stop.run_until_cancelled(rounds).await;
    }

    /// One round: archives and erases whatever is old enough.
    pub async fn tidy(&self, settings: Housekeeping) -> Result<Tidied, Error> {
        self.refresh().await?;
        let ago = |age: Duration| self.now().plus_millis(-i64::try_from(age.as_millis()).unwrap_or(i64::MAX));
        let [to_archive, to_erase] = self.ages(settings).map(|age| age.map(ago));
        let (mut tidied, until) = (Tidied::default(), to_archive.max(to_erase));
        if until.is_none() {
            return Ok(tidied);
        }
        let ended = Selection { until, ..Selection::of(Term::FinishedInstances) };
        // Tasks that stand alone have no index by their end, but none ended before it was born.
        let old = until.map_or(0, |until| until.millis().max(0).unsigned_abs());
        for (selection, born_by) in [(ended, u64::MAX), (Selection::of(Term::HistoricLoneTasks), old)] {
            let (mut scan, mut roots) = (self.scan(&selection, usize::MAX), Vec::new());
            loop {
                let next = scan.next().await?;
                roots.extend(
                    next.filter(|row| row.serial == Serial::ROOT && row.tree.born <= born_by).map(|row| row.tree),
                );
                if roots.len() == BATCH || next.is_none() {
                    self.tidy_trees(std::mem::take(&mut roots), [to_archive, to_erase], &mut tidied).await?;
                }
                if next.is_none() {
                    break;
                }
            }
        }
        if let Some(limit) = to_erase.filter(|_| self.heeds_archive()) {
            let expired = Sql::new(format!("SELECT tree FROM {TREES} WHERE ended <= ")).value(limit.millis());
            tidied.erased += self.remove_archived(expired.then(" AND serial = 0")).await?;
        }
        Ok(tidied)
    }

    /// Erases the archived instances of some definitions, with all that they called.
    pub async fn erase_archived(&self, definitions: &[Name], user: Option<&Name>) -> Result<(), Error> {
        let Some(table) = Table::of(List::HistoricInstances).filter(|_| self.heeds_archive()) else { return Ok(()) };
        for definition in definitions {
            let instances = Sql::new(format!("SELECT tree, serial FROM {} WHERE definition = ", table.name));
            let instances = instances.value(kept_text(definition)).join(&self.own_rows());
            self.remove_archived(instances.clone().then(" AND serial = 0")).await?;
            for called in self.archive().await?.database.all(instances, row_in).await? {
                self.erase_unless_gone(called, user).await?;
            }
        }
        Ok(())
    }

    /// The condition that keeps a tenant's view to its own rows of a list's table.
    pub(crate) fn own_rows(&self) -> Sql {
        let Some(own) = self.own_tenant() else { return Sql::default() };
        Sql::new(" AND home = ").value(self.registry().number_of(own).map_or(-1, i64::from))
    }

    /// The ages at which a tree is archived, and erased.
    fn ages(&self, settings: Housekeeping) -> [Option<Duration>; 2] {
        [self.heeds_archive().then_some(settings.archive_after), settings.retention]
    }

    async fn tidy_trees(
        &self,
        trees: Vec<TreeId>,
        [to_archive, to_erase]: [Option<Timestamp>; 2],
        tidied: &mut Tidied,
    ) -> Result<(), Error> {
        let (mut moving, mut expired) = (Vec::new(), Vec::new());
        for copy in try_join_all(trees.into_iter().map(|tree| self.at_rest(tree))).await?.into_iter().flatten() {
            match copy.ended() {
                None => {}
                ended if ended <= to_erase => expired.push(copy.snapshot.id().row(Serial::ROOT)),
                ended if ended <= to_archive && !self.is_library_run(&copy) => moving.push(copy),
                _ => {}
            }
        }
        if !moving.is_empty() {
            tidied.archived += self.move_to_archive(moving).await?;
        }
        // Every commit is waited for, since dropping one would leave its outcome unknown.
        for erased in join_all(expired.into_iter().map(|root| self.erase_unless_gone(root, None))).await {
            tidied.erased += usize::from(erased?);
        }
        Ok(())
    }

    /// A tree in which nothing more will happen by itself.
    async fn at_rest(&self, tree: TreeId) -> Result<Option<Copy>, Error> {
        let read = async {
            let snapshot = self.load(&self.writable_place(tree).await?).await?;
            if !snapshot.is_finished() || !snapshot.jobs.is_empty() || snapshot.owner != Owner::Native {
                return Ok(None);
            }
            self.stored_copy(snapshot.into()).await.map(Some)
        };
        match read.await {
            Err(error @ Error::Store(StoreError::Unusable(_))) => {
                tracing::warn!(instance = %tree, %error, "a finished instance stays where it is");
                Ok(None)
            }
            read => read,
        }
    }

    /// Its program looks for it in the store alone.
    fn is_library_run(&self, copy: &Copy) -> bool {
        let registry = self.registry();
        copy.journal.iter().any(|past| {
            matches!(past, Past::Instance { row, .. }
                if registry.definition(&row.definition).is_some_and(|definition| definition.is_from(Origin::Library)))
        })
    }

    async fn erase_unless_gone(&self, row: RowId, user: Option<&Name>) -> Result<bool, Error> {
        match self.execute(row.tree, Command::Erase(row.serial), user).await {
            Err(Error::Engine(EngineError::NotFound(_))) => Ok(false),
            erased => erased.map(|_| true),
        }
    }

    /// Removes the trees that a statement selects, and counts them.
    async fn remove_archived(&self, select: Sql) -> Result<usize, Error> {
        let (archive, select, mut removed) = (self.archive().await?, select.then(&format!(" LIMIT {BATCH}")), 0);
        loop {
            let mut lock = self.lock_archive().await?;
            let trees = archive.database.all(select.clone(), tree_in).await?;
            if trees.is_empty() {
                return Ok(removed);
            }
            lock.remove(&trees).await?;
            lock.commit().await?;
            removed += trees.len();
        }
    }
}
