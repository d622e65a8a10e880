//! The steps of JSON flows and of the library. A step leaves by exactly one of its flows.

mod action;

use super::agenda::Step;
use super::token::Token;
use super::{Result, Transition, illegal};
use crate::Name;
use crate::definition::{FlowIndex, NodeKind};
use crate::expr::Access;
use crate::flow::{Deed, FlowCommand, NEXT_STEP, Note};
use crate::state::Past;
use crate::value::Value;

impl Transition<'_> {
    pub fn on_flow(&mut self, command: &FlowCommand) -> Result {
        match command {
            FlowCommand::Note(note) => self.add_to_trail(note.clone()),
            FlowCommand::Take { job, worker, until } => self.take_action(*job, worker, *until),
            FlowCommand::Succeed { job, variables, next } => self.finish_action(*job, variables, next.as_ref()),
            FlowCommand::Fail { job, worker, message, severity, alerts } => {
                self.fail_action(*job, worker, message, *severity, *alerts)
            }
            FlowCommand::Skip { job, to } => self.skip_to_action(*job, *to),
            FlowCommand::Revive { job } => self.revive_action(*job),
        }
    }

    /// Leaves a manual step or its timeout. The caller's choice counts for this step only.
    pub fn take_one_exit(&mut self, token: &Token) -> Result {
        let name = Name::from(NEXT_STEP);
        let choice = self.transient_variable(token.execution, &name).cloned().unwrap_or_default();
        self.unset(token.execution, Access::Transient, &name)?;
        let exit = self.choose_exit(token, self.text_of(&choice)?.as_ref())?;
        let next_step = token.model.next_step(exit).clone();
        self.add_to_trail(match &token.kind {
            NodeKind::Boundary(timeout) => {
                Note::TimedOut { step: token.model[timeout.attached_to].id.clone(), next_step }
            }
            _ => Note::Completed { step: token.id.clone(), next_step },
        })?;
        self.leave_by(token, exit)
    }

    fn choose_exit(&mut self, token: &Token, choice: Option<&Name>) -> Result<FlowIndex> {
        let (model, step) = (&token.model, &token.id);
        let exits = model.exits(token.index);
        let condition = exits.first().and_then(|&first| model[first].condition.as_ref());
        let open = match condition.map(|condition| self.evaluate(token.execution, condition)).transpose()? {
            None => exits,
            Some(Value::Boolean(true)) => &exits[..1],
            Some(Value::Boolean(false)) => &exits[1..],
            Some(_) => return illegal(format!("The condition of '{step}' gives neither true nor false")),
        };
        let names = || open.iter().map(|&exit| &**model.next_step(exit)).collect::<Vec<_>>().join(", ");
        match (choice, open) {
            (None, [only]) => Ok(*only),
            (None, _) => illegal(format!("The step '{step}' needs a {NEXT_STEP}, one of: {}", names())),
            (Some(choice), _) => open.iter().copied().find(|&exit| model.next_step(exit) == choice).map_or_else(
                || illegal(format!("The step '{step}' cannot lead to '{choice}', only to: {}", names())),
                Ok,
            ),
        }
    }

    fn leave_by(&mut self, token: &Token, exit: FlowIndex) -> Result {
        self.close_activity(token.execution, None)?;
        self.move_to(token.execution, &token.model[exit].id, false);
        self.plan(token.execution, Step::Continue);
        Ok(())
    }

    fn add_to_trail(&mut self, note: Note) -> Result {
        let serial = self.tree.new_serial()?;
        let row = Deed { note, by: self.context.user.cloned(), at: self.context.now }.into_comment();
        self.tree.past.push(Past::Comment { serial, row });
        Ok(())
    }
}
