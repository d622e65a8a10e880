//! The loop. Nothing moves a token by calling ahead: it plans a step, and steps run first in, first out.

use std::collections::{BTreeSet, VecDeque};

use super::{Result, Transition, failed};
use crate::{Name, Serial};

/// Flowable's agenda operations.
#[derive(Debug)]
pub enum Step {
    /// `ContinueProcessOperation`: enter the node, or take the flow, where the execution stands.
    Continue,
    /// Enter the node now, since its job is running.
    Resume,
    /// `ContinueMultiInstanceOperation`, with the iteration's index.
    Iterate(i32),
    /// `TakeOutgoingSequenceFlowsOperation`.
    Leave,
    /// Leave now, since the job for it is running.
    LeaveNow,
    /// `TriggerExecutionOperation`: what the execution waited for has happened.
    Trigger,
    /// `EndExecutionOperation`.
    End,
    /// `DestroyScopeOperation`, with the reason that history shows.
    Destroy(Option<Name>),
    /// An operation that moves nothing itself, and so only has the joins in this scope looked at again.
    Stir,
}

#[derive(Default)]
pub struct Agenda {
    steps: VecDeque<(Serial, Step)>,
    entered: usize,
    /// The scopes in which a token moved or vanished, where an inclusive join may have stopped waiting.
    pub stirred: BTreeSet<Serial>,
}

impl Transition<'_> {
    pub fn plan(&mut self, execution: Serial, step: Step) {
        self.agenda.steps.push_back((execution, step));
    }

    /// Runs what a command has planned, and then gives inclusive joins one more look (`CommandInvoker`).
    pub fn settle(&mut self) -> Result {
        if self.agenda.steps.is_empty() {
            return Ok(());
        }
        self.drain()?;
        self.review_inclusive_joins()?;
        self.drain()
    }

    fn drain(&mut self) -> Result {
        while let Some((execution, step)) = self.agenda.steps.pop_front() {
            let Some(row) = self.tree.executions.get(execution) else { continue };
            self.agenda.stirred.extend(row.parent);
            match step {
                Step::Continue => self.advance(execution),
                Step::Resume => self.enter(&self.token(execution)?, true),
                Step::Iterate(index) => self.begin_iteration(&self.token(execution)?, index),
                Step::Leave => self.take_outgoing(execution, false),
                Step::LeaveNow => self.take_outgoing(execution, true),
                Step::Trigger => self.trigger(execution),
                Step::End => self.end_execution(execution),
                Step::Destroy(reason) => self.destroy_scope(execution, reason.as_ref()),
                Step::Stir => {
                    self.agenda.stirred.insert(execution);
                    Ok(())
                }
            }?;
        }
        Ok(())
    }

    /// Counts an element entered. Every loop in a model passes here.
    pub fn count_step(&mut self, element: &str) -> Result {
        self.agenda.entered += 1;
        let limit = self.context.limits.steps;
        if self.agenda.entered > limit {
            return failed(format!("The process took {limit} steps without waiting, the last being '{element}'"));
        }
        Ok(())
    }
}
