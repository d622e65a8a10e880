//! Ties an archive to one store, so that neither answers without the other.

use std::sync::atomic::Ordering::Relaxed;

use super::schema::{self, STATE};
use super::sql::{Database, Sql};
use super::{Archive, Archiving, FORMAT, State};
use crate::registry::Change;
use crate::store::Store;
use crate::{Error, Runtime, codec};

/// For each archive's id, the latest batch that has left the store.
const SWEPT: &str = "archive";
const NOT_OWN: &str = "this database is not the store's archive";

/// Whether any history has ever left a store for an archive.
pub async fn has_archive(store: &dyn Store) -> Result<bool, Error> {
    Ok(!store.get_all(SWEPT).await?.is_empty())
}

impl Runtime {
    /// Makes the given archive the store's, with its tables, unless it is already. A store that has another archive
    /// gives that up only if `replaces` is its id.
    pub async fn attach_archive(&self, replaces: Option<&str>) -> Result<(), Error> {
        let own = self.refresh().await?.archive().cloned();
        let is_replacing = own.is_some() && own.as_deref() == replaces;
        let archive = match &self.shared().surroundings.archiving {
            Archiving::Given(archive) => archive,
            _ if is_replacing => return self.amend(|_| Ok(vec![Change::Archive(None)])).await.map(drop),
            _ => return own.map_or(Ok(()), |id| Err(not_given(&id))),
        };
        if let Some(id) = own.as_ref().filter(|_| !is_replacing) {
            // Running instances have to be served while a server is down.
            if !matches!(archive.database, Database::Sqlite(_))
                && let Err(error) = archive.database.begin().await
            {
                tracing::error!(%error, "starting without the archive: history fails until it is back");
                return Ok(());
            }
            return match archive.state().await {
                Err(Error::Archive(cause)) => Err(unfit(&format!("{NOT_OWN} ({cause})"), id)),
                _ => self.archive().await.map(drop),
            };
        }

        archive.create().await?;
        let mut lock = archive.lock().await?;
        if lock.state.id.is_empty() || is_replacing {
            lock.store(State { id: self.new_id(), ..lock.state.clone() }).await?;
        }
        let State { id, copied, .. } = lock.state.clone();
        lock.commit().await?;
        let attached = self.amend(|registry| match registry.archive() {
            // Another replica was quicker.
            now if now != own.as_ref() => Ok(Vec::new()),
            _ if copied > 0 && !is_replacing => Err(Error::Archive("it holds the history of another store".into())),
            _ => Ok(vec![Change::Archive(Some(id.clone()))]),
        });
        attached.await?;
        self.archive().await.map(drop)
    }

    /// The store's archive, for a runtime that heeds it.
    pub(crate) async fn archive(&self) -> Result<&Archive, Error> {
        let Archiving::Given(archive) = &self.shared().surroundings.archiving else {
            return Err(not_given(self.registry().archive().map_or("", |id| id)));
        };
        if !archive.is_checked.load(Relaxed) {
            // In this order, since both counts only rise.
            let swept = self.swept().await?;
            self.require_own(&archive.state().await?, swept)?;
            archive.is_checked.store(true, Relaxed);
        }
        Ok(archive)
    }

    pub(super) fn require_own(&self, state: &State, swept: i64) -> Result<(), Error> {
        let own = self.registry().archive().cloned().unwrap_or_default();
        let fault = match state {
            State { id, .. } if *id != own => NOT_OWN,
            State { copied, .. } if *copied < swept => "this database is older than the store, and lacks history",
            _ => return Ok(()),
        };
        Err(unfit(fault, &own))
    }

    pub(super) async fn swept(&self) -> Result<i64, Error> {
        let field = self.registry().archive().map(|id| id.as_bytes().to_vec()).unwrap_or_default();
        let stored = self.store().get(SWEPT, &[field]).await?.pop().flatten();
        Ok(stored.map(|bytes| codec::decode(&bytes, "the archive's progress")).transpose()?.unwrap_or_default())
    }

    pub(super) async fn note_swept(&self, state: &State) -> Result<(), Error> {
        Ok(self.store().put(SWEPT, &[(state.id.as_bytes().to_vec(), codec::encode(&state.copied))]).await?)
    }
}

impl Archive {
    async fn create(&self) -> Result<(), Error> {
        self.database.create_file()?;
        drop(self.database.begin().await?);
        if self.state().await.is_ok() {
            return Ok(());
        }
        let first_state = Sql::new(format!("INSERT INTO {STATE} VALUES ({FORMAT}, NULL, 0, 0)"));
        for statement in schema::statements(&self.database).into_iter().map(Sql::new).chain([first_state]) {
            // Replicas that start together can trip over each other here.
            if self.database.execute(statement.clone()).await.is_err() && self.state().await.is_err() {
                self.database.execute(statement).await?;
            }
        }
        Ok(())
    }
}

fn unfit(fault: &str, id: &str) -> Error {
    Error::Archive(format!("{fault}. To go on with only what it has, give --replace-archive {id}"))
}

fn not_given(id: &str) -> Error {
    Error::Archive(format!("the store has one, so give --archive URL. If it is lost, give --replace-archive {id}"))
}
