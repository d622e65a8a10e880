//! Everything that can be asked of a call tree.

use crate::flow::FlowCommand;
use crate::state::{Attachment, Delegation, Party};
use crate::time::Timestamp;
use crate::value::Value;
use crate::{Name, Serial};

/// Variables in the order in which they are written.
pub type Variables = Vec<(Name, Value)>;

#[derive(Clone, Debug)]
pub enum Command {
    /// Starts the root instance of an empty tree, as [`Serial::ROOT`].
    Start(Start),
    /// Creates a stand-alone task in an empty tree, or a sub-task in its parent's tree.
    CreateTask {
        parent: Option<Serial>,
        fields: TaskUpdate,
    },
    Instance(Serial, InstanceCommand),
    Execution(Serial, ExecutionCommand),
    Task(Serial, TaskCommand),
    Job(Serial, JobCommand),
    /// `holder` is a task or an execution. A write that is not `local` goes to the nearest scope with that name.
    SetVariables {
        holder: Serial,
        local: bool,
        variables: Variables,
    },
    RemoveVariables {
        holder: Serial,
        local: bool,
        names: Vec<Name>,
    },
    /// `holder` is a task or an instance.
    AddLink {
        holder: Serial,
        kind: Name,
        party: Party,
    },
    RemoveLink {
        holder: Serial,
        kind: Name,
        party: Party,
    },
    AddComment {
        task: Option<Serial>,
        instance: Option<Serial>,
        message: String,
    },
    AddAttachment(Attachment),
    /// Erases an attachment, given as the journal has it, and notes that among its task's events.
    RemoveAttachment(Serial, Attachment),
    /// Erases a comment, or a finished task or instance from history.
    Erase(Serial),
    /// Delivers a broadcast signal to every subscription of the tree that it reaches.
    Signal {
        name: Name,
        tenant: Name,
        variables: Variables,
        asynchronous: bool,
    },
    /// Clears a delivered signal from the outbox.
    Delivered(Serial),
    Flow(FlowCommand),
    /// Several commands in one transition.
    All(Vec<Command>),
}

#[derive(Clone, Debug, Default)]
pub struct Start {
    pub definition: Name,
    /// The start event to begin at, if a message, signal or timer started the instance.
    pub event: Option<Name>,
    pub tenant: Name,
    pub name: Option<Name>,
    pub business_key: Option<Name>,
    pub variables: Variables,
    pub transient: Variables,
    /// A submitted start form.
    pub form: Option<FormProperties>,
}

pub type FormProperties = Vec<(Name, Option<String>)>;

#[derive(Clone, Debug)]
pub enum InstanceCommand {
    Suspend,
    Activate,
    Delete {
        reason: Option<Name>,
    },
    Update {
        name: Option<Name>,
        business_key: Option<Name>,
    },
    ChangeState {
        cancel: Vec<Name>,
        start: Vec<Name>,
    },
    /// Fires the conditional events whose conditions hold.
    EvaluateConditions,
    Migrate(Box<Migration>),
}

/// Moves an instance to another definition. A token that no mapping names goes to the element with the same id.
#[derive(Clone, Debug)]
pub struct Migration {
    pub definition: Name,
    pub mappings: Vec<ActivityMapping>,
    pub variables: Variables,
}

/// One of its sides has a single element.
#[derive(Clone, Debug)]
pub struct ActivityMapping {
    pub from: Vec<Name>,
    pub to: Vec<Name>,
    /// It was written with `fromActivityIds`, and so takes every token at those elements.
    pub merges: bool,
    pub assignee: Option<Name>,
}

#[derive(Clone, Debug)]
pub enum ExecutionCommand {
    Trigger {
        variables: Variables,
        transient: Variables,
    },
    Signal {
        name: Name,
        variables: Variables,
    },
    Message {
        name: Name,
        variables: Variables,
    },
    ChangeState {
        start: Vec<Name>,
    },
    /// Adds an iteration to the multi-instance `activity` that runs below this execution.
    AddIteration {
        activity: Name,
        variables: Variables,
    },
    /// Cancels this iteration of a multi-instance activity, and counts it as completed or not at all.
    RemoveIteration {
        completed: bool,
    },
}

#[derive(Clone, Debug)]
pub enum TaskCommand {
    /// With no assignee, unclaims.
    Claim {
        assignee: Option<Name>,
    },
    Delegate {
        assignee: Name,
    },
    Resolve,
    Update(TaskUpdate),
    Complete(Completion),
    SubmitForm(FormProperties),
    Delete {
        reason: Option<Name>,
        erase_history: bool,
    },
}

/// `None` leaves a field as it is; `Some(None)` clears it.
#[derive(Clone, Debug, Default)]
pub struct TaskUpdate {
    pub name: Option<Option<Name>>,
    pub description: Option<Option<Name>>,
    pub category: Option<Option<Name>>,
    pub form_key: Option<Option<Name>>,
    pub assignee: Option<Option<Name>>,
    pub owner: Option<Option<Name>>,
    pub delegation: Option<Option<Delegation>>,
    pub due: Option<Option<Timestamp>>,
    pub priority: Option<i32>,
    pub tenant: Option<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct Completion {
    pub variables: Variables,
    pub local: Variables,
    pub transient: Variables,
    pub transient_local: Variables,
}

#[derive(Clone, Debug)]
pub enum JobCommand {
    /// Runs a ready job, or a timer that is due.
    Execute,
    /// Counts a failed [`JobCommand::Execute`], and sets the next attempt or the dead letter.
    Failed {
        message: String,
    },
    /// Makes a timer or a dead letter ready.
    Move,
    Reschedule {
        due: String,
    },
    Delete,
    /// An external worker takes the job.
    Acquire {
        worker: Name,
        until: Timestamp,
    },
    Release {
        worker: Name,
    },
    Complete {
        worker: Name,
        variables: Variables,
    },
    BpmnError {
        worker: Name,
        code: Option<Name>,
        variables: Variables,
    },
    Fail {
        worker: Name,
        message: Option<String>,
        details: Option<String>,
        retries: Option<i32>,
        wait_millis: Option<i64>,
    },
}

/// What a transition tells its caller beyond the new state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The instance, task, comment or attachment that the command made.
    pub created: Option<Serial>,
    /// What the external worker that acquired a job gets to see.
    pub variables: Variables,
}
