//! Checks that an archive agrees with itself and with its store, while they are in use or not.

use flowshift_engine::TreeId;
use futures_util::future::try_join_all;

use super::Archive;
use super::copy::{Filed, assemble, part_in, parts_of};
use super::lock::among;
use super::schema::{MARKS, STATE, TABLES, TALLIES, TREES, Table, tree_in, tree_key};
use super::sql::Sql;
use crate::query::List;
use crate::{Error, Runtime};

const BATCH: usize = 256;

impl Runtime {
    /// Reports each fault, and counts the archived trees. `None` if the store has no archive.
    pub async fn audit_archive(&self, mut report: impl FnMut(String)) -> Result<Option<usize>, Error> {
        if !self.heeds_archive() {
            return Ok(None);
        }
        let (archive, mut count, mut last) = (self.archive().await?, 0, Vec::new());
        loop {
            // The trees of a move that is under way are rightly in both places.
            let next = format!("SELECT tree FROM {TREES}, {STATE} WHERE batch <= settled AND serial = 0 AND tree > ");
            let next = Sql::new(next).value(last).then(&format!(" ORDER BY tree LIMIT {BATCH}"));
            let trees = archive.database.all(next, tree_in).await?;
            let Some(&end) = trees.last() else { break };
            (count, last) = (count + trees.len(), tree_key(end));
            // One that seems wrong is looked at again by itself, since it may just have been changed.
            let suspects = if archive.fault_in(&trees).await?.is_some() { &trees[..] } else { &[] };
            for tree in suspects {
                archive.fault_in(&[*tree]).await?.inspect(|fault| report(format!("{tree}: {fault}")));
            }
            for tree in try_join_all(trees.iter().map(|tree| self.if_stored(*tree))).await?.into_iter().flatten() {
                report(format!("{tree}: it is both in Redis and in the archive, so lists show it twice"));
            }
        }
        for Table { name, .. } in &TABLES {
            let tallied = Sql::new(format!("(SELECT COALESCE(SUM(total), 0) FROM {TALLIES} WHERE of_table = "));
            let differs = Sql::new(format!("SELECT COUNT(*) FROM {STATE} WHERE (SELECT COUNT(*) FROM {name}) <> "));
            if archive.database.sum(differs.join(&tallied).value(name.as_bytes().to_vec()).then(")")).await? > 0 {
                report(format!("the archive's table {name} does not have as many rows as were filed"));
            }
        }
        Ok(Some(count))
    }

    /// How many instances the archive holds. `None` if the store has no archive.
    pub async fn archived_instances(&self) -> Result<Option<u64>, Error> {
        let Some(table) = Table::of(List::HistoricInstances).filter(|_| self.heeds_archive()) else { return Ok(None) };
        let tallies = Sql::new(format!("SELECT total FROM {TALLIES} WHERE of_table = "));
        self.archive().await?.database.sum(tallies.value(table.name.as_bytes().to_vec())).await.map(Some)
    }

    async fn if_stored(&self, tree: TreeId) -> Result<Option<TreeId>, Error> {
        let stored = self.stored_copy(self.read(tree).await?).await?;
        Ok((!stored.is_hollow()).then_some(tree))
    }
}

impl Archive {
    async fn fault_in(&self, trees: &[TreeId]) -> Result<Option<String>, Error> {
        let parts = self.database.all(parts_of(trees), part_in).await?;
        let Ok(copies) = assemble(parts) else { return Ok(Some("its archived copy is damaged".into())) };
        let mut filed = Filed::new();
        copies.iter().for_each(|copy| copy.file(0, &mut filed));
        for table in TABLES.iter().map(|table| table.name).chain([MARKS]) {
            let found =
                self.database.sum(Sql::new(format!("SELECT COUNT(*) FROM {table}")).join(&among(trees))).await?;
            let due = filed.get(table).map_or(0, Vec::len);
            if found != due as u64 {
                return Ok(Some(format!("the archive's table {table} has {found} of its rows, not {due}")));
            }
        }
        Ok(None)
    }
}
