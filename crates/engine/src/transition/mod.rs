//! Transitions: a command goes in, and tokens move until all of them wait.
//!
//! The order of operations and the shape of the execution tree are Flowable's, because clients can see both.
//! `command` holds what can be asked, `element` what each kind of node does, and the files here move tokens between them.

mod agenda;
mod calls;
mod columns;
mod command;
mod element;
mod ending;
mod entering;
mod flow;
pub mod form;
mod history;
mod jobs;
mod leaving;
mod links;
mod listener;
mod observers;
mod removal;
mod scope;
mod tasks;
mod token;
mod variables;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use self::agenda::Agenda;
use self::calls::CallLog;
use self::history::InstanceEnd;
use crate::definition::Definition;
use crate::state::Execution;
use crate::value::Value;
use crate::{Command, Context, Error, Name, Outcome, Serial, Tree};

type Result<T = ()> = std::result::Result<T, Error>;

/// Runs a command until every token waits. The work stays uncommitted; after an error the tree is as it was.
pub fn apply(tree: &mut Tree, command: &Command, context: &Context<'_>) -> Result<Outcome> {
    let outcome = Transition::new(tree, context).run(command);
    if outcome.is_err() {
        tree.roll_back();
    }
    outcome
}

/// One command at work, with what it remembers until it is done.
struct Transition<'a> {
    tree: &'a mut Tree,
    context: &'a Context<'a>,
    agenda: Agenda,
    /// Rows from this serial on were made by this transition.
    first_serial: Serial,
    models: RefCell<Vec<(Name, Arc<Definition>)>>,
    /// Removed executions. Listeners and mappings still read their variables, which retire with the transition.
    removed: BTreeMap<Serial, Execution>,
    instance_ends: BTreeMap<Serial, InstanceEnd>,
    /// Each execution's last finished activity, kept only for the details of full history.
    finished: BTreeMap<Serial, (Serial, Name)>,
    transient: BTreeMap<(Serial, Name), Value>,
    variable_writes: usize,
    /// Roots of parallel multi-instance activities whose counters have taken their last value.
    frozen: BTreeSet<Serial>,
    /// For such a root: an iteration that found the completion condition false, and `variable_writes` at that time.
    unsatisfied: BTreeMap<Serial, (Serial, usize)>,
    calls: CallLog,
    script_allowance: Option<Duration>,
    /// The command records a failed attempt at a job.
    counts_failure: bool,
    outcome: Outcome,
    /// The event of the listener that is running.
    event: Option<&'static str>,
}

impl<'a> Transition<'a> {
    fn new(tree: &'a mut Tree, context: &'a Context<'a>) -> Self {
        Self {
            first_serial: tree.next_serial(),
            tree,
            context,
            agenda: Agenda::default(),
            models: RefCell::default(),
            removed: BTreeMap::new(),
            instance_ends: BTreeMap::new(),
            finished: BTreeMap::new(),
            transient: BTreeMap::new(),
            variable_writes: 0,
            frozen: BTreeSet::new(),
            unsatisfied: BTreeMap::new(),
            calls: CallLog::default(),
            script_allowance: context.outside.script_allowance(),
            event: None,
            counts_failure: false,
            outcome: Outcome::default(),
        }
    }

    fn run(mut self, command: &Command) -> Result<Outcome> {
        self.perform(command)?;
        self.schedule_recounts()?;
        columns::check(self.tree, self.context.limits.nesting)?;
        self.retire();
        Ok(self.outcome)
    }
}

/// A plain `FlowableException`.
fn failed<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Failed(message.into()))
}

fn illegal<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::IllegalArgument(message.into()))
}

fn unsupported<T>(message: impl Into<String>) -> Result<T> {
    Err(Error::Unsupported(message.into()))
}

/// The serials of some rows, freed from the borrow of their table.
fn serials<R>(rows: impl Iterator<Item = (Serial, R)>) -> Vec<Serial> {
    rows.map(|(serial, _)| serial).collect()
}
