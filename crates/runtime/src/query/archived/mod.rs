//! A history list that spans the store and the archive.
//!
//! If SQL can filter and sort by itself, it gives the leading keys and the total. Otherwise it streams the few columns that
//! are needed, and trees are loaded only for what those cannot settle.

mod filter;

use std::collections::BTreeMap;
use std::sync::Arc;

use flowshift_engine::{RowId, TreeId};

use self::filter::Filter;
use super::matcher::Matcher;
use super::ranking::{Ranked, Ranking};
use super::{Cell, Column, Found, Loaded, Page, Query};
use crate::archive::Archive;
use crate::archive::schema::{Field, TALLIES, Table, row_in};
use crate::archive::sql::{Fields, Sql};
use crate::registry::{Collation, Registry};
use crate::{Error, Runtime};

/// How many rows are followed to their trees at a time.
const BATCH: usize = 256;

impl Runtime {
    pub(super) async fn query_with_archive(&self, query: &Query, registry: &Arc<Registry>) -> Result<Page, Error> {
        let Some(table) = Table::of(query.list) else { return self.query_store(query, None, registry).await };
        let filter = Filter::new(table, self.own_rows(), &query.conditions, registry);
        let search = Search { archive: self.archive().await?, query, registry, table, filter };
        self.between_moves(|| search.page(self)).await
    }
}

struct Search<'a> {
    archive: &'a Archive,
    query: &'a Query,
    registry: &'a Arc<Registry>,
    table: &'static Table,
    filter: Filter<'a>,
}

impl Search<'_> {
    fn end(&self) -> usize {
        self.query.start.saturating_add(self.query.size)
    }

    async fn page(&self, runtime: &Runtime) -> Result<Page, Error> {
        let mut ranking = Ranking::new(self.query, self.registry.profile());
        let leading = Query { start: 0, size: self.end(), ..self.query.clone() };
        let (stored, archived) =
            tokio::try_join!(runtime.query_store(&leading, None, self.registry), self.offer_archived(&mut ranking))?;
        for found in stored.rows {
            if let Found::Stored(loaded, serial) = &found
                && let Some(record) = loaded.view().record(self.query.list, *serial)
            {
                let (key, id) = (record.cell(self.query.sort).into_owned(), loaded.snapshot.id().row(*serial));
                ranking.offer(Ranked { key, id: Some(id), found: Some(found) });
            }
        }
        let (page, _) = ranking.finish();
        let missing: Vec<RowId> = page.iter().filter(|row| row.found.is_none()).filter_map(|row| row.id).collect();
        let mut loaded = BTreeMap::new();
        self.load(missing, |id, tree, _| _ = loaded.insert(id, Found::Stored(tree.clone(), id.serial))).await?;
        let rows = page.into_iter().filter_map(|row| row.found.or_else(|| loaded.remove(&row.id?))).collect();
        Ok(Page { rows, total: stored.total + archived })
    }

    /// Offers at least the matches that can be on the page, and counts all matches.
    async fn offer_archived(&self, ranking: &mut Ranking<'_>) -> Result<u64, Error> {
        let sort = self.table.field(self.query.sort);
        let is_exact = self.filter.tests.is_empty() && !self.filter.needs_trees;
        if let Some(sort) = sort.filter(|sort| is_exact && self.sorts_as_sql_does(*sort)) {
            let total = self.total().await?;
            if let Some(leading) = self.leading(sort, self.end().min(total as usize)).await? {
                leading.into_iter().for_each(|row| ranking.offer(row));
                return Ok(total);
            }
        }
        let mut total = 0;
        let mut offer = |id, key| {
            total += 1;
            ranking.offer(Ranked { key, id: Some(id), found: None });
        };
        let unsettled = self.test_columns(sort, &mut offer).await?;
        self.load(unsettled, |id, _, key| offer(id, key)).await?;
        Ok(total)
    }

    /// Ids sort as bytes under either collation.
    fn sorts_as_sql_does(&self, sort: Field) -> bool {
        !sort.is_text
            || matches!(sort.column, Column::Id | Column::Instance | Column::Execution)
            || self.registry.profile().collation == Collation::Bytes
    }

    fn select(&self, columns: &str) -> Sql {
        Sql::new(format!("SELECT {columns} FROM {} WHERE 1 = 1", self.table.name)).join(&self.filter.clause)
    }

    async fn total(&self) -> Result<u64, Error> {
        let count = match &self.filter.tally {
            Some((clause, sum)) => Sql::new(format!("SELECT {sum} FROM {TALLIES} WHERE of_table = "))
                .value(self.table.name.as_bytes().to_vec())
                .join(clause),
            None => self.select("COUNT(*)"),
        };
        self.archive.database.sum(count).await
    }

    /// The first `wanted` rows. `None` if one has a key that is too long to be sure of its place.
    async fn leading(&self, sort: Field, wanted: usize) -> Result<Option<Vec<Ranked>>, Error> {
        let (name, direction) = (sort.name, if self.query.descending { "DESC" } else { "ASC" });
        // The databases disagree on where null sorts, and an index serves either part by itself.
        let mut parts = ["IS NOT NULL", "IS NULL"];
        if self.registry.profile().nulls_first != self.query.descending {
            parts.reverse();
        }
        let mut rows = Vec::new();
        for part in parts {
            let limit = wanted - rows.len();
            let order = format!("{name} {direction}, tree {direction}, serial {direction}");
            let select = self.select(&format!("tree, serial, {name}"));
            let select = select.then(&format!(" AND {name} {part} ORDER BY {order} LIMIT {limit}"));
            if limit > 0 {
                let mut keep = |row: &dyn Fields| {
                    let id = Some(row_in(row)?);
                    sort.read(row, 2).map(|key| rows.push(key.map(|key| Ranked { key, id, found: None })))
                };
                self.archive.database.fetch(select, &mut keep).await?;
            }
        }
        Ok(rows.into_iter().collect())
    }

    /// Offers the rows whose columns show that they match. Gives those that their columns do not settle.
    async fn test_columns(
        &self,
        sort: Option<Field>,
        offer: &mut (impl FnMut(RowId, Cell<'static>) + Send),
    ) -> Result<Vec<RowId>, Error> {
        let Filter { tests, needs_trees, .. } = &self.filter;
        let fields = tests.iter().map(|(field, _)| *field).chain(sort);
        let columns = fields.fold("tree, serial".to_owned(), |columns, field| columns + ", " + field.name);
        let mut unsettled = Vec::new();
        let mut test = |row: &dyn Fields| {
            let mut is_settled = !needs_trees;
            for (position, (field, test)) in tests.iter().enumerate() {
                match field.read(row, 2 + position)? {
                    Some(cell) if !test.passes(&cell) => return Ok(()),
                    cell => is_settled &= cell.is_some(),
                }
            }
            match sort.filter(|_| is_settled).map(|sort| sort.read(row, 2 + tests.len())).transpose()?.flatten() {
                Some(key) => offer(row_in(row)?, key),
                None => unsettled.push(row_in(row)?),
            }
            Ok(())
        };
        self.archive.database.fetch(self.select(&columns), &mut test).await?;
        Ok(unsettled)
    }

    /// Visits those of some rows that match, each with its tree and its sort key.
    async fn load(
        &self,
        mut ids: Vec<RowId>,
        mut visit: impl FnMut(RowId, &Arc<Loaded>, Cell<'static>),
    ) -> Result<(), Error> {
        ids.sort_unstable();
        let by_tree: BTreeMap<TreeId, &[RowId]> =
            ids.chunk_by(|a, b| a.tree == b.tree).map(|rows| (rows[0].tree, rows)).collect();
        for trees in Vec::from_iter(by_tree.keys().copied()).chunks(BATCH) {
            for copy in self.archive.copies(trees).await? {
                let loaded = copy.loaded(self.registry.clone());
                let matcher = Matcher::new(loaded.view(), &self.query.conditions);
                for id in by_tree.get(&loaded.snapshot.id()).copied().unwrap_or_default() {
                    if let Some(record) =
                        loaded.view().listed(self.query.list, id.serial).filter(|it| matcher.accepts(it))
                    {
                        visit(*id, &loaded, record.cell(self.query.sort).into_owned());
                    }
                }
            }
        }
        Ok(())
    }
}
