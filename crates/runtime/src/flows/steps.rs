//! What people do with manual steps. Permission is checked on the very revision that the command is applied to.

use flowshift_engine::command::{Completion, InstanceCommand, TaskCommand};
use flowshift_engine::flow::{FlowCommand, NEXT_STEP, Note};
use flowshift_engine::state::{Party, Task};
use flowshift_engine::{Command, Error as EngineError, Name, Serial, TreeId};

use super::state::candidates;
use super::{Flow, Input, Status, Waiting, digest_text, refuse};
use crate::{Error, Runtime, Snapshot};

/// Who is asking.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: Name,
    pub groups: Vec<Name>,
    /// A program that acts for everybody.
    pub is_service: bool,
}

impl Actor {
    /// An assignee such as `manager:sales` is a role, which the members of a group of that name hold.
    fn is(&self, assignee: &Name) -> bool {
        *assignee == self.name || self.groups.contains(assignee)
    }

    fn require_part_in(&self, tree: &Snapshot, serial: Serial, task: &Task) -> Result<(), EngineError> {
        let is_candidate = |party: &Party| match party {
            Party::User(user) => *user == self.name,
            Party::Group(group) => self.groups.contains(group),
            Party::Nobody => false,
        };
        let has_part =
            task.assignee.as_ref().map_or_else(|| candidates(tree, serial).any(is_candidate), |a| self.is(a));
        let step = task.element.as_deref().unwrap_or_default();
        match has_part || self.is_service {
            true => Ok(()),
            false if task.assignee.is_some() => {
                Err(EngineError::Forbidden(format!("The step '{step}' is someone else's")))
            }
            false => Err(EngineError::Forbidden(format!("{} is no candidate for the step '{step}'", self.name))),
        }
    }
}

impl Runtime {
    /// With an idempotency key, `flow` must come from [`Runtime::find_flow`], since its past shows whether this is a repeat.
    pub async fn complete_step(&self, flow: Flow, step: &str, actor: &Actor, input: Input) -> Result<Flow, Error> {
        let request =
            input.idempotency_key.as_ref().map(|key| (digest_text(&[&actor.name, step, key]), input.digest(step)));
        let is_repeat = |flow: &Flow| request.as_ref().map_or(Ok(false), |(key, digest)| flow.was_asked(key, digest));
        if is_repeat(&flow)? {
            return Ok(flow);
        }
        let (tree, task) = self.waiting_task(flow, step).await?;
        let transient = input.next_step.map(|next| (NEXT_STEP.into(), next.into())).into_iter().collect();
        let completion = Completion { variables: input.variables, transient, ..Completion::default() };
        let noted = request.clone().map(|(key, digest)| note(Note::Requested { key, digest }));
        let command =
            Command::All(noted.into_iter().chain([Command::Task(task, TaskCommand::Complete(completion))]).collect());
        let decide = |tree: &Snapshot| {
            actor.require_part_in(tree, task, tree.tasks.get(task).ok_or_else(|| not_waiting(step))?)?;
            Ok(command.clone())
        };
        match self.execute_with(tree, Some(&actor.name), decide).await {
            Ok(applied) => self.flow_after(applied).await,
            // The winner of the race may have been this same request.
            Err(lost @ Error::Engine(EngineError::Conflict(_))) => match self.read_flow(tree).await? {
                Some(flow) if is_repeat(&flow)? => Ok(flow),
                _ => Err(lost),
            },
            Err(error) => Err(error),
        }
    }

    /// Takes a step that has no assignee. A service may name someone else.
    pub async fn claim_step(&self, flow: Flow, step: &str, actor: &Actor, assignee: &Name) -> Result<Flow, Error> {
        if *assignee != actor.name && !actor.is_service {
            return refuse(EngineError::Forbidden, "Only a service login may claim a step for someone else");
        }
        let (tree, task) = self.waiting_task(flow, step).await?;
        let decide = |tree: &Snapshot| {
            let row = tree.tasks.get(task).ok_or_else(|| not_waiting(step))?;
            match &row.assignee {
                Some(holder) if holder == assignee => return Ok(Command::All(Vec::new())),
                Some(_) => return Err(EngineError::Conflict(format!("The step '{step}' has an assignee already"))),
                None => actor.require_part_in(tree, task, row)?,
            }
            let claim = Command::Task(task, TaskCommand::Claim { assignee: Some(assignee.clone()) });
            Ok(Command::All(vec![claim, note(Note::Claimed { step: step.into(), assignee: assignee.clone() })]))
        };
        self.flow_after(self.execute_with(tree, Some(&actor.name), decide).await?).await
    }

    /// Ends a flow wherever it stands. Cancelling it again changes nothing.
    pub async fn cancel_flow(&self, flow: Flow, actor: &Actor, reason: Option<Name>) -> Result<Flow, Error> {
        if !actor.is_service {
            return refuse(EngineError::Forbidden, "Only a service login may cancel a flow");
        }
        match flow.status {
            Status::Cancelled => Ok(flow),
            Status::Completed | Status::Rejected => refuse(EngineError::Conflict, "The flow has ended"),
            Status::Running | Status::Suspended => {
                let cancel = Command::Instance(Serial::ROOT, InstanceCommand::Delete { reason });
                self.flow_after(self.execute(flow.snapshot.id(), cancel, Some(&actor.name)).await?).await
            }
        }
    }

    /// Lets go of the flow, since a tree that is still held is copied before it is changed.
    async fn waiting_task(&self, flow: Flow, step: &str) -> Result<(TreeId, Serial), Error> {
        match flow.waiting().into_iter().find(|waiting| waiting.step() == step) {
            Some(_) if flow.status == Status::Suspended => refuse(EngineError::Conflict, "The flow is suspended"),
            Some(Waiting::Manual(task, _)) => Ok((flow.snapshot.id(), task)),
            Some(Waiting::Action(..)) => {
                refuse(EngineError::Conflict, format!("The step '{step}' completes by itself"))
            }
            None if self.model(&flow.definition.id).await?.definition.find_node(step).is_none() => {
                refuse(EngineError::NotFound, format!("The flow '{}' has no step '{step}'", flow.definition.key))
            }
            None => Err(not_waiting(step).into()),
        }
    }
}

fn note(note: Note) -> Command {
    Command::Flow(FlowCommand::Note(note))
}

fn not_waiting(step: &str) -> EngineError {
    EngineError::Conflict(format!("The flow is not waiting at the step '{step}'"))
}
