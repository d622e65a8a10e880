//! Decides whether a difference is the native engine's, and counts how walks ended.

use std::fmt;

use crate::case::Case;
use crate::pair::End;
use crate::walk::{Plan, Reference, Walk};

/// How often a walk that differs is repeated to see whether Flowable always does the same.
const REPEATS: u64 = 5;

#[derive(Default)]
pub struct Tally {
    pub same: usize,
    steps: usize,
    refused: usize,
    /// Flowable gave the native engine's result in one run and another result in another. It loads rows in no fixed
    /// order, and takes the time twice.
    wavering: usize,
    parted: usize,
    endless: usize,
    pub different: Vec<String>,
}

impl Tally {
    /// Walks a case at random, and gives the walk if the engines differ on it every time.
    pub async fn judge(&mut self, reference: &Reference, case: &Case, seed: u64) -> Option<Walk> {
        let walk = reference.walk(case, Plan::Random(seed)).await;
        self.steps += walk.steps.len();
        self.refused += walk.refused;
        *match walk.end {
            End::Same if walk.has_parted => &mut self.parted,
            End::Same | End::Refused => &mut self.same,
            End::Endless => &mut self.endless,
            End::Different { .. } if ever_agrees(reference, case, &walk).await => &mut self.wavering,
            End::Different { .. } => return Some(walk),
        } += 1;
        None
    }

    pub fn report(&mut self, name: &str, model: &str, walk: &Walk) {
        let End::Different { what, detail } = &walk.end else { return };
        let steps: String = walk.steps.iter().zip(1..).map(|(step, number)| format!("{number:3}. {step}\n")).collect();
        println!("=== {name}: {what} differs\n{model}{steps}- Flowable, + native:\n{detail}");
        self.different.push(name.into());
    }
}

async fn ever_agrees(reference: &Reference, case: &Case, walk: &Walk) -> bool {
    for _ in 0..crate::number("REPEATS", REPEATS) {
        if matches!(reference.walk(case, Plan::Given(&walk.steps)).await.end, End::Same) {
            return true;
        }
    }
    false
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { same, steps, wavering, refused, parted, endless, different } = self;
        write!(
            f,
            "{steps} steps, {refused} of them refused. Walks: {same} the same, {wavering} the same in some of Flowable's runs, \
             {parted} stopped at an acquire that has two right answers, {endless} endless, {} different {different:?}",
            different.len()
        )
    }
}
