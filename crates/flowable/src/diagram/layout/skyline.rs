//! How far down the picture is taken, for each column and each gap between two.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Each entry holds from its slot up to the next entry's.
pub struct Skyline(BTreeMap<usize, f64>);

/// The gaps on a column's left and right are the slots before and after its own.
pub fn slot(column: usize) -> usize {
    2 * column + 1
}

impl Skyline {
    pub fn new() -> Self {
        Self([(0, 0.0)].into())
    }

    pub fn lowest(&self, slots: RangeInclusive<usize>) -> f64 {
        let first = self.at(*slots.start());
        self.0.range(slots).map(|(_, depth)| *depth).fold(first, f64::max)
    }

    pub fn set(&mut self, slots: RangeInclusive<usize>, depth: f64) {
        let (first, after) = (*slots.start(), slots.end() + 1);
        self.0.insert(after, self.at(after));
        self.0.extract_if(slots, |_, _| true).for_each(drop);
        self.0.insert(first, depth);
    }

    fn at(&self, slot: usize) -> f64 {
        self.0.range(..=slot).next_back().map_or(0.0, |(_, depth)| *depth)
    }
}
