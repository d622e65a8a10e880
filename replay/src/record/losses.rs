//! Keeps count of what the recording lacks, until a line can be written that says so.

use std::collections::HashMap;

use flowshift_engine::Name;
use flowshift_shadow::Step;

use crate::format::Gap;

/// Where a step stands in its flow.
pub struct Position {
    instance: Name,
    definition: Name,
    number: u32,
    is_last: bool,
}

#[derive(Default)]
pub struct Losses {
    pub gap: Gap,
    /// How many steps were lost of each flow that has lost all so far.
    unseen: HashMap<Name, u32>,
}

impl From<&Step> for Position {
    fn from(step: &Step) -> Self {
        let (instance, definition) = (step.instance.clone(), step.definition.clone());
        Self { instance, definition, number: step.number, is_last: step.last }
    }
}

impl Losses {
    /// A reader notices a flow that lacks some steps, but has to be told of one that lacks all.
    pub fn lose(&mut self, step: Position) {
        self.gap.steps += 1;
        if self.unseen.remove(&step.instance).unwrap_or(0) != step.number {
            return;
        }
        if step.is_last {
            *self.gap.flows.entry(step.definition).or_default() += 1;
        } else {
            self.unseen.insert(step.instance, step.number + 1);
        }
    }

    pub fn keep(&mut self, step: &Position) {
        self.unseen.remove(&step.instance);
    }
}
