//! Keeps the first rows of a sorted list while its rows go by in any order.

use std::cmp::Ordering;

use flowshift_engine::RowId;

use super::{Cell, Found, Query};
use crate::registry::Profile;

/// Keeps a short page from being sorted at nearly every row.
const FEWEST_TO_TRIM: usize = 64;

pub struct Ranking<'a> {
    query: &'a Query,
    profile: &'a Profile,
    best: Vec<Ranked>,
    total: u64,
}

pub struct Ranked {
    pub key: Cell<'static>,
    /// Where the row is stored. It breaks ties.
    pub id: Option<RowId>,
    /// `None` if the row has to be loaded again, should it be on the page.
    pub found: Option<Found>,
}

impl<'a> Ranking<'a> {
    pub fn new(query: &'a Query, profile: &'a Profile) -> Self {
        Self { query, profile, best: Vec::new(), total: 0 }
    }

    fn end(&self) -> usize {
        self.query.start.saturating_add(self.query.size)
    }

    pub fn offer(&mut self, row: Ranked) {
        self.total += 1;
        self.best.push(row);
        if self.best.len() > self.end().saturating_mul(2).max(FEWEST_TO_TRIM) {
            self.trim();
        }
    }

    /// The rows of the page, and the total.
    pub fn finish(mut self) -> (Vec<Ranked>, u64) {
        self.trim();
        (self.best.split_off(self.query.start.min(self.best.len())), self.total)
    }

    fn trim(&mut self) {
        self.best.sort_by(|a, b| {
            let order = compare(self.profile, &a.key, &b.key).then(a.id.cmp(&b.id));
            if self.query.descending { order.reverse() } else { order }
        });
        // A row that moved from one index to another while both were read has been offered twice.
        let offered = self.best.len();
        self.best.dedup_by(|a, b| a.id.is_some() && a.id == b.id);
        self.total -= (offered - self.best.len()) as u64;
        self.best.truncate(self.end());
    }
}

/// Ascending order, as the database behind Flowable had it.
fn compare(profile: &Profile, a: &Cell<'_>, b: &Cell<'_>) -> Ordering {
    let nulls_last = (*a == Cell::Null).cmp(&(*b == Cell::Null));
    let nulls = if profile.nulls_first { nulls_last.reverse() } else { nulls_last };
    nulls.then_with(|| match a.as_text().zip(b.as_text()) {
        Some((a, b)) => profile.collation.compare(a, b),
        None => a.as_number().cmp(&b.as_number()),
    })
}
