//! BPMN errors, on their way up the call tree to the event that catches them (`ErrorPropagation`).

use crate::definition::{Definition, NodeIndex, NodeKind, Trigger};
use crate::transition::agenda::Step;
use crate::transition::removal::Cause;
use crate::transition::token::Role;
use crate::transition::{Result, Transition, failed};
use crate::{Error, Name, Serial};

#[derive(Clone, Copy, PartialEq)]
pub enum Thrower {
    Activity,
    /// An execution listener, whose error passes by the boundary events of its own element.
    Listener,
}

enum Catcher {
    Boundary { activity: Serial, event: Name },
    Handler { scope: Serial, handler: Name, start: Name },
}

impl Transition<'_> {
    /// Sends a BPMN error in `outcome` on its way, and says whether the execution may go on.
    pub fn survives(&mut self, execution: Serial, thrower: Thrower, outcome: Result) -> Result<bool> {
        match outcome {
            Err(Error::Bpmn { code }) => self.throw_error(execution, thrower, Some(&code)).map(|()| false),
            outcome => outcome.map(|()| true),
        }
    }

    pub fn throw_error(&mut self, origin: Serial, thrower: Thrower, code: Option<&Name>) -> Result {
        let mut catcher = if thrower == Thrower::Activity { self.catching_boundary(origin, code)? } else { None };
        let (mut at, mut passed) = (origin, Vec::new());
        let catcher = loop {
            if let Some(catcher) = catcher {
                break catcher;
            }
            at = match (self.execution(at)?.parent, self.instance_of(at)?.super_execution) {
                (Some(parent), _) => parent,
                (None, Some(caller)) => {
                    passed.push(at);
                    caller
                }
                (None, None) => return failed(Error::Bpmn { code: shown(code).into() }.to_string()),
            };
            catcher = match self.catching_handler(at, code)? {
                None => self.catching_boundary(at, code)?,
                handler => handler,
            };
        };

        let (reason, element) =
            (format!("ERROR_EVENT {}", shown(code)).into(), self.execution(origin)?.element.clone());
        for instance in passed {
            self.remove_instance(instance, Cause { reason: Some(&reason), element: element.as_ref() })?;
        }
        match catcher {
            Catcher::Boundary { activity, event } => self.catch_at_boundary(activity, &event),
            Catcher::Handler { scope, handler, start } => self.catch_in_handler(origin, scope, &handler, &start),
        }
    }

    fn catching_boundary(&self, execution: Serial, code: Option<&Name>) -> Result<Option<Catcher>> {
        let Some(token) = self.try_token(execution)? else { return Ok(None) };
        let Some(event) = best_catcher(&token.model, token.boundaries.iter().copied(), code) else { return Ok(None) };
        let parent = self.parent(execution)?;
        let activity = if self.execution(parent)?.multi_instance_root { parent } else { execution };
        Ok(Some(Catcher::Boundary { activity, event: token.model[event].id.clone() }))
    }

    fn catching_handler(&self, scope: Serial, code: Option<&Name>) -> Result<Option<Catcher>> {
        let model = self.model(scope)?;
        let handlers: Vec<NodeIndex> = match self.try_token(scope)? {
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
        Ok(best_catcher(&model, starts, code).and_then(|start| {
            let handler = model[model[start].parent?].id.clone();
            Some(Catcher::Handler { scope, handler, start: model[start].id.clone() })
        }))
    }

    fn catch_at_boundary(&mut self, activity: Serial, event: &Name) -> Result {
        // Boundary events are the youngest children of a multi-instance root.
        let waiting = self.children(activity).rfind(|(_, row)| row.element.as_ref() == Some(event));
        let Some((waiting, _)) = waiting else { return failed(format!("The boundary event '{event}' is not active")) };
        self.plan(waiting, Step::Trigger);
        Ok(())
    }

    /// In a sub-process Flowable cancels only the token that threw, or the scope around that token.
    fn catch_in_handler(&mut self, origin: Serial, scope: Serial, handler: &Name, start: &Name) -> Result {
        if self.execution(scope)?.parent.is_none() {
            self.remove_below(scope, None, Cause::default())?;
        } else if self.parent(origin)? == scope {
            self.remove_all(origin, Cause::default())?;
        } else {
            self.plan(origin, Step::Destroy(None));
        }
        let handler = self.spawn(scope, handler, Role::Active)?;
        self.start_activity(handler)?;
        let first = self.spawn(handler, start, Role::Active)?;
        self.plan(first, Step::Continue);
        Ok(())
    }
}

fn shown(code: Option<&Name>) -> &str {
    code.map_or("null", |code| code)
}

/// The first of the events that names the code, or else the first that catches everything.
fn best_catcher(model: &Definition, events: impl Iterator<Item = NodeIndex>, code: Option<&Name>) -> Option<NodeIndex> {
    let code = code.and_then(|code| model.error_code(code));
    let matching = events.filter_map(|event| match model[event].kind.trigger() {
        Some(Trigger::Error(catch)) => {
            let wanted = catch.code.as_deref();
            (wanted.is_none() || code.is_none() || wanted == code).then_some((wanted.is_none(), event))
        }
        _ => None,
    });
    matching.min_by_key(|(catches_all, _)| *catches_all).map(|(_, event)| event)
}
