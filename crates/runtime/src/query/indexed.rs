//! Pages that an index gives by itself. No tree is loaded but those of the page, however long the list.

use std::collections::BTreeSet;

use flowshift_engine::RowId;
use futures_util::future::try_join;

use super::matcher::Matcher;
use super::page::{BATCH, Search};
use super::plan::{self, Plan};
use super::{Column, Condition, Found, List, Page, Query, Test};
use crate::Error;
use crate::index::{Selection, Term};

/// With more suspended tasks and sub-tasks than this, an index is no longer corrected for them.
const MOST_UNUSUAL_TASKS: usize = 10_000;

/// Exactly the rows of a query: those of a selection, less two kinds of exception.
struct Exact {
    selection: Selection,
    /// Suspended tasks and sub-tasks that the query leaves out.
    excluded: BTreeSet<RowId>,
    /// The running instances, when the query wants finished ones.
    running: Option<Selection>,
}

impl Search<'_> {
    /// `None` if the plan's index does not answer the whole query.
    pub async fn page_from_index(&self, plan: &Plan) -> Result<Option<Page>, Error> {
        let Some(exact) = self.exact(plan).await? else { return Ok(None) };
        let (rows, total) = try_join(self.rows(&exact), self.total(&exact)).await?;
        // The count is read apart from the rows, and must not contradict them.
        let shown = if rows.is_empty() { 0 } else { self.query.start + rows.len() };
        Ok(Some(Page { rows, total: total.max(shown as u64) }))
    }

    async fn exact(&self, plan: &Plan) -> Result<Option<Exact>, Error> {
        let Query { list, conditions, .. } = self.query;
        let Some(selection) = plan.ordered(self.query) else { return Ok(None) };
        let is_tasks = matches!(list, List::Tasks | List::HistoricTasks);
        let (mut running, mut drops_unusual_tasks) = (None, false);
        for (_, condition) in conditions.iter().enumerate().filter(|(position, _)| !plan.answered.contains(position)) {
            let tenant = plan::tenant_of(*list, condition, self.registry);
            let Condition::Column(column, test) = condition else { return Ok(None) };
            match (column, test) {
                (Column::Foreign, _) => {}
                (Column::Assignee, Test::Null(true))
                    if selection.terms.iter().all(|it| matches!(it, Term::Candidate(_))) => {}
                (Column::Tenant, _) if tenant.is_some() && tenant == selection.tenant => {
                    drops_unusual_tasks |= is_tasks
                }
                (Column::Parent, Test::Null(true)) if is_tasks => drops_unusual_tasks = true,
                (Column::Suspended, _) if is_tasks && test.passes(&false.into()) => drops_unusual_tasks = true,
                (Column::Ended, Test::Null(false)) if let Some(unwanted) = plan::running(&selection) => {
                    running = Some(unwanted)
                }
                _ => return Ok(None),
            }
        }
        let excluded =
            if drops_unusual_tasks { self.excluded_tasks(plan, &selection).await? } else { Some(BTreeSet::new()) };
        Ok(excluded.map(|excluded| Exact { selection, excluded, running }))
    }

    /// The unusual tasks that are in the selection and fail the query. `None` if there are too many to look at.
    async fn excluded_tasks(&self, plan: &Plan, selection: &Selection) -> Result<Option<BTreeSet<RowId>>, Error> {
        let unusual = Selection { tenant: selection.tenant.clone(), ..Selection::of(Term::UnusualTasks) };
        let unusual = self.runtime.scan(&unusual, BATCH).take(MOST_UNUSUAL_TASKS + 1).await?;
        if unusual.len() > MOST_UNUSUAL_TASKS {
            return Ok(None);
        }
        let selected_by: Vec<Condition> = plan.answered.iter().map(|at| self.query.conditions[*at].clone()).collect();
        let mut excluded = BTreeSet::new();
        for ids in unusual.chunks(BATCH) {
            let selected = self.load_rows(ids, &selected_by).await?;
            excluded.extend(selected.iter().filter(|(_, found)| !self.matches(found)).map(|(id, _)| *id));
        }
        Ok(Some(excluded))
    }

    fn matches(&self, found: &Found) -> bool {
        let Found::Stored(loaded, serial) = found else { return false };
        let matcher = Matcher::new(loaded.view(), &self.query.conditions);
        loaded.view().listed(self.query.list, *serial).is_some_and(|record| matcher.accepts(&record))
    }

    async fn total(&self, exact: &Exact) -> Result<u64, Error> {
        let mut unwanted = exact.excluded.len() as u64;
        if let Some(running) = &exact.running {
            unwanted += self.runtime.count(running).await?;
        }
        Ok(self.runtime.count(&exact.selection).await?.saturating_sub(unwanted))
    }

    async fn rows(&self, exact: &Exact) -> Result<Vec<Found>, Error> {
        let Query { start, size, .. } = *self.query;
        let wanted = start.saturating_add(size);
        let mut scan = self.runtime.scan(&exact.selection, wanted);
        // The running instances are among the historic ones and in the same order, so the two are walked together.
        let mut running = exact.running.as_ref().map(|running| self.runtime.scan(running, wanted));
        let mut next_running = None;
        let (mut rows, mut ids, mut skipped) = (Vec::new(), Vec::new(), 0);
        while rows.len() < size {
            if let (Some(running), None) = (&mut running, next_running) {
                next_running = running.next().await?;
            }
            let next = scan.next().await?;
            match next {
                Some(_) if next == next_running => next_running = None,
                Some(id) if exact.excluded.contains(&id) => {}
                Some(_) if skipped < start => skipped += 1,
                _ => ids.extend(next),
            }
            // A row that has changed since the index was read is dropped, and the next takes its place.
            if next.is_none() || ids.len() == BATCH.min(size - rows.len()) {
                let loaded = self.load_rows(&std::mem::take(&mut ids), &self.query.conditions).await?;
                rows.extend(loaded.into_iter().map(|(_, found)| found));
            }
            if next.is_none() {
                break;
            }
        }
        Ok(rows)
    }
}
