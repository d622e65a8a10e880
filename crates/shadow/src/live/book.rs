//! This run's evidence, on its way to the ledger.

use std::collections::BTreeMap;
use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_runtime::Error;
use parking_lot::Mutex;

use crate::evidence::{Counts, Evidence, Ledger, Reason};
use crate::model::Catalog;
use crate::report::DefinitionReport;

type ByDefinition = BTreeMap<Name, Evidence>;

pub struct Book {
    catalog: Arc<Catalog>,
    pages: Mutex<Pages>,
    deposit: tokio::sync::Mutex<Deposit>,
}

/// The last deposit. What is left of it is sent again until the store has confirmed it.
#[derive(Default)]
struct Deposit {
    number: u64,
    left: ByDefinition,
}

#[derive(Default)]
struct Pages {
    fresh: ByDefinition,
    /// Evidence about trial models says nothing of the deployed ones, and ends with this run.
    trials: ByDefinition,
    totals: Counts,
    dropped: u64,
}

impl Book {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, pages: Mutex::default(), deposit: tokio::sync::Mutex::default() }
    }

    pub fn add(&self, definition: &Name, evidence: Evidence) {
        let is_trial = self.catalog.get(definition).is_some_and(|model| self.catalog.is_on_trial(&model));
        let mut pages = self.pages.lock();
        pages.totals += evidence.counts;
        pages.dropped += evidence.unverified.get(&Reason::Dropped).unwrap_or(&0);
        let page = if is_trial { &mut pages.trials } else { &mut pages.fresh };
        *page.entry(definition.clone()).or_default() += evidence;
    }

    pub fn totals(&self) -> Counts {
        self.pages.lock().totals
    }

    pub fn dropped(&self) -> u64 {
        self.pages.lock().dropped
    }

    pub fn trial_reports(&self) -> Vec<DefinitionReport> {
        let report = |(id, evidence): (&Name, &Evidence)| {
            let model = self.catalog.get(id)?;
            let mut report = DefinitionReport::of(&model, evidence.clone());
            report.trial.get_or_insert_with(|| "a caller of a trial model".to_owned());
            Some(report)
        };
        self.pages.lock().trials.iter().filter_map(report).collect()
    }

    pub fn forget(&self, definition: &str) {
        let mut pages = self.pages.lock();
        pages.fresh.remove(definition);
        pages.trials.remove(definition);
    }

    /// Moves everything that has been added so far to the ledger.
    pub async fn flush(&self, ledger: &Ledger, run: &str) -> Result<(), Error> {
        let mut deposit = self.deposit.lock().await;
        deposit.send(ledger, run).await?;
        *deposit = Deposit { number: deposit.number + 1, left: std::mem::take(&mut self.pages.lock().fresh) };
        deposit.send(ledger, run).await
    }
}

impl Deposit {
    async fn send(&mut self, ledger: &Ledger, run: &str) -> Result<(), Error> {
        while let Some(next) = self.left.first_entry() {
            ledger.deposit(run, self.number, next.key(), next.get()).await?;
            next.remove();
        }
        Ok(())
    }
}
