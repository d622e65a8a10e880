//! Walks Flowable's tables for the roots of trees.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::pin::pin;

use futures_util::TryStreamExt;

use super::{Run, Scope};
use crate::report::{Finding, NO_DEFINITION};
use crate::source::rows::{ExecutionHead, PastInstance, TaskHead};
use crate::source::{Root, Table};
use crate::{Error, Obstacle};

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Move,
    /// Lists what earlier sweeps did not meet.
    List,
}

impl Run<'_> {
    /// Ids are not in the order of time, so an instance that starts during a sweep may fall behind it. While Flowable
    /// still takes starts there is no end to that, so the third sweep only lists.
    pub(super) async fn sweep_until_done(&mut self) -> Result<(), Error> {
        for purpose in [Purpose::Move, Purpose::Move, Purpose::List] {
            let seen = self.seen.len();
            self.sweep(purpose).await?;
            self.retry().await?;
            if self.seen.len() == seen {
                break;
            }
            self.gate.read_definitions(self.source).await?;
        }
        Ok(())
    }

    pub(super) async fn sweep(&mut self, purpose: Purpose) -> Result<(), Error> {
        if self.settings.finished {
            self.sweep_finished_instances(purpose).await?;
        } else {
            self.sweep_instances(purpose).await?;
        }
        if matches!(self.settings.scope, Scope::All) { self.sweep_tasks(purpose).await } else { Ok(()) }
    }

    async fn sweep_instances(&mut self, purpose: Purpose) -> Result<(), Error> {
        let mut pages = pin!(self.source.scan(Table::Executions, |row: &ExecutionHead| &row.id));
        let mut called = Vec::new();
        while let Some(page) = pages.try_next().await?.filter(|_| !self.observer.wants_to_stop()) {
            let mut roots = Vec::new();
            for row in page.into_iter().filter(|row| row.instance.as_ref() == Some(&row.id)) {
                let definition = row.definition.unwrap_or_default();
                if !self.gate.selects(&definition) {
                    continue;
                }
                match row.root {
                    Some(root) if root != row.id => called.push((row.id, definition, root)),
                    Some(_) => roots.extend(self.meet(Root::Instance(row.id), &definition, purpose)),
                    None => self.list(&row.id, &definition, Obstacle::Damaged("it names no root instance".into())),
                }
            }
            self.take(&roots, false).await?;
            // With every definition selected, every root is met.
            called.retain(|_| !matches!(self.settings.scope, Scope::All));
        }
        for (id, definition, root) in called {
            if !self.seen.contains(&hash(&root)) && !self.is_imported(&root).await? && !self.is_selected(&root).await? {
                self.list(&id, &definition, Obstacle::Called(root.to_string()));
            }
        }
        Ok(())
    }

    async fn sweep_finished_instances(&mut self, purpose: Purpose) -> Result<(), Error> {
        let mut pages = pin!(self.source.scan(Table::PastInstances, |row: &PastInstance| &row.id));
        while let Some(mut page) = pages.try_next().await?.filter(|_| !self.observer.wants_to_stop()) {
            page.retain(|row| {
                row.ended.is_some() && row.super_instance.is_none() && self.gate.selects(&row.definition)
            });
            let roots = page.into_iter().filter_map(|row| self.meet(Root::Instance(row.id), &row.definition, purpose));
            let roots: Vec<_> = roots.collect();
            self.take(&roots, false).await?;
        }
        Ok(())
    }

    async fn sweep_tasks(&mut self, purpose: Purpose) -> Result<(), Error> {
        let finished = self.settings.finished;
        let table = if finished { Table::PastTasks } else { Table::Tasks };
        let mut pages = pin!(self.source.scan(table, |row: &TaskHead| &row.id));
        while let Some(mut page) = pages.try_next().await?.filter(|_| !self.observer.wants_to_stop()) {
            page.retain(|row| row.instance.is_none() && row.parent.is_none() && row.ended.is_some() == finished);
            let mut roots = Vec::new();
            for row in page {
                match row.scope_type {
                    Some(scope) => self.list(&row.id, NO_DEFINITION, Obstacle::Foreign(scope)),
                    None => roots.extend(self.meet(Root::Task(row.id), NO_DEFINITION, purpose)),
                }
            }
            self.take(&roots, false).await?;
        }
        Ok(())
    }

    /// The root, if it is new and is to be moved.
    pub(super) fn meet(&mut self, root: Root, definition: &str, purpose: Purpose) -> Option<Root> {
        match purpose {
            Purpose::Move => self.seen.insert(hash(root.id())).then_some(root),
            Purpose::List => {
                self.list(root.id(), definition, Obstacle::Late);
                None
            }
        }
    }

    fn list(&mut self, id: &str, definition: &str, obstacle: Obstacle) {
        if self.seen.insert(hash(id)) {
            self.report.left.push(Finding::new(id, definition, obstacle));
        }
    }

    async fn is_imported(&self, root: &str) -> Result<bool, Error> {
        let Some(tree) = self.engines.runtime.locate(root).await? else { return Ok(false) };
        Ok(!self.engines.runtime.read(tree).await?.instances.is_empty())
    }

    /// Whether a root that began behind the sweep will be met by the next.
    async fn is_selected(&self, root: &str) -> Result<bool, Error> {
        let rows: Vec<ExecutionHead> = self.source.by_ids(Table::Executions, &[root]).await?;
        Ok(rows.iter().all(|row| self.gate.selects(row.definition.as_deref().unwrap_or_default())))
    }
}

fn hash(id: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(id)
}
