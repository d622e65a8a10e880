//! What a node does.

use super::{
    Action, BoundaryEvent, CallActivity, EndEvent, ExternalTask, FieldTask, ScriptTask, ServiceTask, StartEvent, Throw,
    Trigger, UserTask,
};

/// The behaviour of a node, with the settings that belong to it.
#[derive(Debug)]
pub enum NodeKind {
    Start(Box<StartEvent>),
    End(EndEvent),
    Catch(Trigger),
    Throw(Throw),
    Boundary(BoundaryEvent),
    ExclusiveGateway,
    ParallelGateway,
    InclusiveGateway,
    EventGateway,
    /// A task with no type, which is passed through.
    Task,
    ManualTask,
    ReceiveTask,
    UserTask(Box<UserTask>),
    ServiceTask(Box<ServiceTask>),
    ScriptTask(Box<ScriptTask>),
    HttpTask(FieldTask),
    MailTask(FieldTask),
    ExternalTask(Box<ExternalTask>),
    /// A step of a JSON flow or of the library that runs by itself.
    Action(Box<Action>),
    CallActivity(Box<CallActivity>),
    SubProcess,
    EventSubProcess,
    /// Occurs only in a definition that is blocked or rejected.
    Unsupported,
}

impl NodeKind {
    /// Flowable's `activityType`, which is the name of its model class (`ActivityInstanceEntityManagerImpl`).
    pub fn activity_type(&self) -> &'static str {
        match self {
            Self::Start(_) => "startEvent",
            Self::End(_) => "endEvent",
            Self::Catch(_) => "intermediateCatchEvent",
            Self::Throw(_) => "throwEvent",
            Self::Boundary(_) => "boundaryEvent",
            Self::ExclusiveGateway => "exclusiveGateway",
            Self::ParallelGateway => "parallelGateway",
            Self::InclusiveGateway => "inclusiveGateway",
            Self::EventGateway => "eventGateway",
            Self::Task | Self::ManualTask => "manualTask",
            Self::ReceiveTask => "receiveTask",
            Self::UserTask(_) => "userTask",
            Self::MailTask(task) if task.is_send_task => "sendTask",
            Self::ServiceTask(_) | Self::MailTask(_) | Self::Action(_) => "serviceTask",
            Self::ScriptTask(_) => "scriptTask",
            Self::HttpTask(_) => "httpServiceTask",
            Self::ExternalTask(_) => "externalWorkerServiceTask",
            Self::CallActivity(_) => "callActivity",
            Self::SubProcess => "subProcess",
            Self::EventSubProcess => "eventSubProcess",
            Self::Unsupported => "unsupported",
        }
    }

    pub fn is_gateway(&self) -> bool {
        matches!(self, Self::ExclusiveGateway | Self::ParallelGateway | Self::InclusiveGateway | Self::EventGateway)
    }

    pub fn is_event(&self) -> bool {
        matches!(self, Self::Start(_) | Self::End(_) | Self::Catch(_) | Self::Throw(_) | Self::Boundary(_))
    }

    /// What a start, catch or boundary event waits for.
    pub fn trigger(&self) -> Option<&Trigger> {
        match self {
            Self::Start(start) => start.trigger.as_ref(),
            Self::Catch(trigger) => Some(trigger),
            Self::Boundary(boundary) => Some(&boundary.trigger),
            _ => None,
        }
    }
}
