//! Pages whose total an index gives by itself. Few trees are loaded but those of the page, however long the list.

use std::collections::BTreeSet;

use flowshift_engine::RowId;
use futures_util::future::try_join;

use super::matcher::Matcher;
use super::page::{BATCH, Search};
use super::plan::{self, Plan, Reach};
use super::{Column, Condition, Found, List, Page, Query, Test};
use crate::Error;
use crate::index::{Selection, Term};

/// With more suspended tasks and sub-tasks than this, an index is no longer corrected for them.
const MOST_UNUSUAL_TASKS: usize = 10_000;

/// Exactly the rows of a query: those of a plan, less two kinds of exception.
struct Exact<'a> {
    plan: &'a Plan,
    /// The query leaves out some suspended tasks or sub-tasks.
    drops_unusual_tasks: bool,
    /// The running instances, when the query wants finished ones.
    running: Option<Selection>,
}

impl Search<'_> {
    /// `None` if no index answers the whole query.
    pub async fn page_from_index(&self, plans: &[Plan]) -> Result<Option<Page>, Error> {
        let exact = plans.iter().filter_map(|plan| Some((self.exact(plan)?, plan.ordered(self.query))));
        let Some((exact, ordered)) = exact.min_by_key(|(_, ordered)| ordered.is_none()) else { return Ok(None) };
        let Some(excluded) = self.excluded_tasks(&exact).await? else { return Ok(None) };
        let counted = self.total(&exact, &excluded);
        let (rows, total) = match ordered {
            Some(selection) => try_join(self.rows(&selection, exact.running.as_ref(), &excluded), counted).await?,
            None => {
                let total = counted.await?;
                let Some(rows) = self.rows_from_wider_index(plans, total).await? else { return Ok(None) };
                (rows, total)
            }
        };
        // The count is read apart from the rows, and must not contradict them.
        let shown = if rows.is_empty() { 0 } else { self.query.start + rows.len() };
        Ok(Some(Page { rows, total: total.max(shown as u64) }))
    }

    fn exact<'p>(&self, plan: &'p Plan) -> Option<Exact<'p>> {
        let (Query { list, conditions, .. }, selection) = (self.query, &plan.selection);
        let is_tasks = matches!(list, List::Tasks | List::HistoricTasks);
        let (mut running, mut drops_unusual_tasks) = (None, false);
        for (_, condition) in conditions.iter().enumerate().filter(|(position, _)| !plan.answered.contains(position)) {
            let tenant = plan::tenant_of(*list, condition, self.registry);
            let Condition::Column(column, test) = condition else { return None };
            match (column, test) {
                (Column::Foreign, _) => {}
                (Column::Assignee, Test::Null(true))
                    if selection.terms.iter().all(|it| matches!(it, Term::Candidate(_))) => {}
                (Column::Tenant, _) if tenant.is_some() && tenant == selection.tenant => {
                    drops_unusual_tasks |= is_tasks
                }
                (Column::Parent, Test::Null(true)) if is_tasks => drops_unusual_tasks = true,
                (Column::Suspended, _) if is_tasks && test.passes(&false.into()) => drops_unusual_tasks = true,
                (Column::Ended, Test::Null(false)) if let Some(unwanted) = plan::running(selection) => {
                    running = Some(unwanted)
                }
                _ => return None,
            }
        }
        // Only open tasks are filed as unusual.
        let is_correctable = !drops_unusual_tasks || !selection.terms.iter().any(Term::is_finished);
        (plan.reach == Reach::Row && is_correctable).then_some(Exact { plan, drops_unusual_tasks, running })
    }

    /// The tasks that are in the selection and fail the query. `None` if only reading all of it would tell.
    async fn excluded_tasks(&self, exact: &Exact<'_>) -> Result<Option<BTreeSet<RowId>>, Error> {
        let Exact { plan: plan @ Plan { selection, .. }, drops_unusual_tasks, .. } = exact;
        let terms: Vec<Term> =
            selection.terms.iter().filter(|it| matches!(it, Term::Misrecorded(_))).cloned().collect();
        if !terms.is_empty() && self.runtime.count(&Selection { terms, ..selection.clone() }).await? > 0 {
            return Ok(None);
        }
        if !drops_unusual_tasks {
            return Ok(Some(BTreeSet::new()));
        }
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

    async fn total(&self, exact: &Exact<'_>, excluded: &BTreeSet<RowId>) -> Result<u64, Error> {
        let mut unwanted = excluded.len() as u64;
        if let Some(running) = &exact.running {
            unwanted += self.runtime.count(running).await?;
        }
        Ok(self.runtime.count(&exact.plan.selection).await?.saturating_sub(unwanted))
    }

    async fn rows(
        &self,
        selection: &Selection,
        running: Option<&Selection>,
        excluded: &BTreeSet<RowId>,
    ) -> Result<Vec<Found>, Error> {
        let Query { start, size, .. } = *self.query;
        let wanted = start.saturating_add(size);
        let mut scan = self.runtime.scan(selection, wanted);
        // The running instances are among the historic ones and in the same order, so the two are walked together.
        let mut running =
            running.map(|it| self.runtime.scan(&Selection { terms: it.terms.clone(), ..selection.clone() }, wanted));
        let mut next_running = None;
        let (mut rows, mut ids, mut skipped) = (Vec::new(), Vec::new(), 0);
        while rows.len() < size {
            if let (Some(running), None) = (&mut running, next_running) {
                next_running = running.next().await?;
            }
            let next = scan.next().await?;
            match next {
                Some(_) if next == next_running => next_running = None,
                Some(id) if excluded.contains(&id) => {}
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

    /// Where many rows match, a wider index that has the order soon meets a page of them.
    /// `None` once that has cost as much as reading all that match.
    async fn rows_from_wider_index(&self, plans: &[Plan], total: u64) -> Result<Option<Vec<Found>>, Error> {
        let Query { start, size, .. } = *self.query;
        let end = start.saturating_add(size);
        let wider = plans.iter().find_map(|plan| plan.ordered(self.query));
        let Some(wider) = wider.filter(|_| (end as u64) < total) else { return Ok(None) };
        let mut scan = self.runtime.scan(&wider, end);
        let (mut rows, mut skipped, mut read) = (Vec::new(), 0, 0);
        while rows.len() < size {
            if read as u64 >= total {
                return Ok(None);
            }
            let ids = scan.take(end.max(read).min(BATCH)).await?;
            if ids.is_empty() {
                break;
            }
            read += ids.len();
            let mut found = self.load_rows(&ids, &self.query.conditions).await?.into_iter().map(|(_, found)| found);
            skipped += found.by_ref().take(start - skipped).count();
            rows.extend(found.take(size - rows.len()));
        }
        Ok(Some(rows))
    }
}
