//! The archive's lock: a transaction that has updated its one row of state. Every write is made under it.

use std::time::Duration;

use flowshift_engine::TreeId;
use tokio::sync::MutexGuard;
use tokio::time::timeout;

use super::copy::{self, Copy, Filed};
use super::schema::{MARKS, STATE, TABLES, TALLIES, TREES, hash, tree_key};
use super::sql::{Fields, Sql, Transaction, Value};
use super::{Archive, State};
use crate::Error;

const PATIENCE: Duration = Duration::from_secs(60);
/// What one statement inserts at most.
const MOST_VALUES: usize = 4000;
const MOST_BYTES: usize = 1 << 20;

pub struct Lock<'a> {
    transaction: Transaction,
    pub(super) state: State,
    /// Only one connection of a process waits for the lock, which leaves the others to its holder.
    _turn: MutexGuard<'a, ()>,
}

impl Archive {
    pub(super) async fn lock(&self) -> Result<Lock<'_>, Error> {
        let turn = timeout(PATIENCE, self.turns.lock()).await.map_err(|_| Error::Archive("it is busy".into()))?;
        let mut transaction = self.database.begin().await?;
        transaction.execute(Sql::new(format!("UPDATE {STATE} SET copied = copied"))).await?;
        let state = State::only(transaction.all(State::select(), State::read).await?)?;
        Ok(Lock { transaction, state, _turn: turn })
    }
}

impl Lock<'_> {
    /// Fails if the lock was lost meanwhile.
    pub async fn commit(self) -> Result<(), Error> {
        self.transaction.commit().await
    }

    pub(super) async fn store(&mut self, state: State) -> Result<(), Error> {
        let update = Sql::new(format!("UPDATE {STATE} SET id = ")).value(state.id.as_bytes().to_vec());
        let update = update.then(", copied = ").value(state.copied).then(", settled = ").value(state.settled);
        self.state = state;
        self.transaction.execute(update).await
    }

    pub async fn copy_of(&mut self, tree: TreeId) -> Result<Option<Copy>, Error> {
        Ok(copy::assemble(self.transaction.all(copy::parts_of(&[tree]), copy::part_in).await?)?.pop())
    }

    /// The trees of the latest move.
    pub(super) async fn last_batch(&mut self) -> Result<Vec<Copy>, Error> {
        let parts = copy::parts_where().then("batch = ").value(self.state.copied);
        copy::assemble(self.transaction.all(parts, copy::part_in).await?)
    }

    /// Stores trees, in place of any earlier copies.
    pub async fn put(&mut self, copies: &[Copy]) -> Result<(), Error> {
        let trees: Vec<TreeId> = copies.iter().map(|copy| copy.snapshot.id()).collect();
        self.remove(&trees).await?;
        let mut filed = Filed::new();
        for copy in copies {
            copy.file(self.state.copied, &mut filed);
            // A gateway's clients share this thread.
            tokio::task::yield_now().await;
        }
        for (table, rows) in filed {
            self.insert(table, rows).await?;
        }
        self.tally(&trees, 1).await
    }

    pub async fn remove(&mut self, trees: &[TreeId]) -> Result<(), Error> {
        if trees.is_empty() {
            return Ok(());
        }
        let held = Sql::new(format!("SELECT tree FROM {TREES}")).join(&among(trees)).then(" LIMIT 1");
        if self.transaction.all(held, |_| Ok(())).await?.is_empty() {
            return Ok(());
        }
        self.tally(trees, -1).await?;
        for table in TABLES.iter().map(|table| table.name).chain([MARKS, TREES]) {
            self.transaction.execute(Sql::new(format!("DELETE FROM {table}")).join(&among(trees))).await?;
        }
        Ok(())
    }

    async fn insert(&mut self, table: &str, rows: Vec<Vec<Value>>) -> Result<(), Error> {
        let size = |value: &Value| if let Value::Bytes(Some(bytes)) = value { bytes.len() } else { 0 };
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let (mut insert, mut bytes, mut before) = (Sql::new(format!("INSERT INTO {table}")), 0, " VALUES ");
            while let Some(row) = rows.next_if(|_| insert.values.len() < MOST_VALUES && bytes < MOST_BYTES) {
                bytes += row.iter().map(size).sum::<usize>();
                insert = insert.then(std::mem::replace(&mut before, ", ")).list(row);
            }
            self.transaction.execute(insert).await?;
        }
        Ok(())
    }

    /// Adds the stored rows of some trees to the tallies, or with a `sign` of -1 takes them off.
    async fn tally(&mut self, trees: &[TreeId], sign: i64) -> Result<(), Error> {
        for table in &TABLES {
            let count = format!("SELECT home, definition, tenant, COUNT(*), COUNT(ended) FROM {}", table.name);
            let count = Sql::new(count).join(&among(trees)).then(" GROUP BY home, definition, tenant");
            for Tally { home, definition, tenant, total, finished } in self.transaction.all(count, Tally::read).await? {
                let id = hash(&[format!("{:?}", (table.name, home, &definition, &tenant)).as_bytes()]);
                let this = Sql::new(" WHERE id = ").value(id.clone());
                let find = Sql::new(format!("SELECT total FROM {TALLIES}")).join(&this);
                if self.transaction.all(find, |_| Ok(())).await?.is_empty() {
                    let (name, zero) = (table.name.as_bytes().to_vec().into(), Value::from(0));
                    let of = [id.into(), name, home.into(), Value::Bytes(definition), Value::Bytes(tenant)];
                    self.insert(TALLIES, vec![of.into_iter().chain([zero.clone(), zero]).collect()]).await?;
                }
                let add = Sql::new(format!("UPDATE {TALLIES} SET total = total + ")).value(sign * total);
                let add = add.then(", finished = finished + ").value(sign * finished);
                self.transaction.execute(add.join(&this)).await?;
            }
        }
        Ok(())
    }
}

pub(super) fn among(trees: &[TreeId]) -> Sql {
    Sql::new(" WHERE tree IN ").list(trees.iter().copied().map(tree_key))
}

struct Tally {
    home: i64,
    definition: Option<Vec<u8>>,
    tenant: Option<Vec<u8>>,
    total: i64,
    finished: i64,
}

impl Tally {
    fn read(row: &dyn Fields) -> Result<Self, Error> {
        let number = |position| row.number(position).map(Option::unwrap_or_default);
        let (definition, tenant) = (row.bytes(1)?, row.bytes(2)?);
        Ok(Self { home: number(0)?, definition, tenant, total: number(3)?, finished: number(4)? })
    }
}
