//! Finding the event that catches an error or an escalation, on the way up the call tree.

use crate::definition::{Definition, NodeIndex, NodeKind, Trigger, codes_match};
use crate::transition::token::Token;
use crate::transition::{Result, Transition, failed};
use crate::{Name, Serial};

/// With its code. Everything of the same kind catches one that has none.
#[derive(Clone, Copy)]
pub enum Thrown<'a> {
    Error(Option<&'a str>),
    Escalation(Option<&'a str>),
}

pub struct Catch {
    /// A boundary event with the execution of its activity, or a start event with that of the scope around it.
    pub event: Token,
    /// The outermost called instance that was left on the way.
    pub passed: Option<Serial>,
}

impl Transition<'_> {
    /// `from_own` says whether the boundary events of the origin's own element count.
    pub fn find_catch(&self, origin: Serial, from_own: bool, thrown: Thrown<'_>) -> Result<Option<Catch>> {
        let mut event = if from_own { self.catching_boundary(origin, thrown)? } else { None };
        let (mut at, mut passed) = (origin, None);
        while event.is_none() {
            at = match (self.execution(at)?.parent, self.instance_of(at)?.super_execution) {
                (Some(parent), _) => parent,
                (None, Some(caller)) => {
                    passed = Some(at);
                    caller
                }
                (None, None) => break,
            };
            event = match self.catching_handler(at, thrown)? {
                None => self.catching_boundary(at, thrown)?,
                handler => handler,
            };
        }
        Ok(event.map(|event| Catch { event, passed }))
    }

    /// The execution in which an activity's boundary event waits.
    pub fn waiting_boundary(&self, activity: Serial, event: &Name) -> Result<Serial> {
        // Boundary events are the youngest children of a multi-instance root.
        let waiting = self.children(activity).rfind(|(_, row)| row.element.as_ref() == Some(event));
        waiting
            .map_or_else(|| failed(format!("The boundary event '{event}' is not active")), |(waiting, _)| Ok(waiting))
    }

    fn catching_boundary(&self, execution: Serial, thrown: Thrown<'_>) -> Result<Option<Token>> {
        let Some(token) = self.try_token(execution)? else { return Ok(None) };
        let Some(index) = best_catcher(&token.model, token.boundaries.iter().copied(), thrown) else { return Ok(None) };
        let parent = self.parent(execution)?;
        let execution = if self.execution(parent)?.multi_instance_root { parent } else { execution };
        Ok(Some(Token { execution, index, ..token }))
    }

    fn catching_handler(&self, execution: Serial, thrown: Thrown<'_>) -> Result<Option<Token>> {
        let model = self.model(execution)?;
        let handlers: Vec<NodeIndex> = match self.try_token(execution)? {
            None => model.root.event_sub_processes.clone(),
            Some(token) if token.scope.nodes.is_empty() => Vec::new(),
            // Flowable searches a sub-process at every depth, but a process only at its top.
            Some(token) => model
                .nodes()
                .filter(|(_, node)| matches!(node.kind, NodeKind::EventSubProcess))
                .filter_map(|(index, _)| model.ancestors(index).any(|around| around == token.index).then_some(index))
                .collect(),
        };
        let starts = handlers.iter().flat_map(|&handler| model[handler].scope.starts.iter().copied());
        Ok(best_catcher(&model, starts, thrown).map(|index| Token { execution, model, index }))
    }
}

/// The first of the events that names the code, or else the first that catches everything.
fn best_catcher(model: &Definition, events: impl Iterator<Item = NodeIndex>, thrown: Thrown<'_>) -> Option<NodeIndex> {
    let matching = events.filter_map(|event| {
        let (wanted, code) = match (model[event].kind.trigger()?, thrown) {
            (Trigger::Error(catch), Thrown::Error(code)) => (&catch.code, code.and_then(|code| model.error_code(code))),
            (Trigger::Escalation { code: wanted }, Thrown::Escalation(code)) => (wanted, code),
            _ => return None,
        };
        codes_match(wanted.as_deref(), code).then_some((wanted.is_none(), event))
    });
    matching.min_by_key(|(catches_all, _)| *catches_all).map(|(_, event)| event)
}
