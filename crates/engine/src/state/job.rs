//! Work that happens later, with no request behind it.

use serde::{Deserialize, Serialize};

use super::Row;
use crate::time::Timestamp;
use crate::value::Value;
use crate::{Name, Serial};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub instance: Serial,
    pub execution: Serial,
    pub element: Option<Name>,
    pub element_name: Option<Name>,
    pub kind: JobKind,
    pub queue: JobQueue,
    pub created: Timestamp,
    pub due: Option<Timestamp>,
    pub retries: i32,
    pub exclusive: bool,
    pub category: Option<Name>,
    pub failure: Option<JobFailure>,
    pub lock: Option<JobLock>,
    /// Flowable's `correlationId`, on an imported job. Otherwise the job's id serves.
    pub correlation: Option<Name>,
}

/// What running the job does: Flowable's handler type and its configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobKind {
    /// `async-continuation`: the element has not begun.
    Enter,
    /// `async-after`: the element has run.
    Leave,
    /// `trigger-timer`. `repeat` is the rest of a cycle, as Flowable stores it.
    Timer { repeat: Option<Name>, end: Option<Timestamp> },
    /// `event`: an asynchronous signal for one subscription.
    Event { subscription: Serial },
    /// Waits for an external worker.
    External { topic: Name },
    /// `external-worker-complete`: the worker's result, not yet applied.
    ExternalDone { variables: Vec<(Name, Value)>, error_code: Option<Option<Name>> },
    /// `async-complete-call-actiivty`: the called instance has run out of tokens and has yet to end.
    CompleteCall { instance: Serial },
    /// `parallel-multi-instance-complete`: asks the completion condition again after an iteration has finished.
    Recount,
    /// What a [`Self::CompleteCall`] becomes when its instance, of this definition, is deleted. It can only fail.
    CompleteDeletedCall { definition: Name },
}

impl JobKind {
    /// Flowable's `HANDLER_TYPE_`, spelt as it spells it.
    pub fn handler(&self) -> &'static str {
        match self {
            Self::Enter => "async-continuation",
            Self::Leave => "async-after",
            Self::Timer { .. } => "trigger-timer",
            Self::Event { .. } => "event",
            Self::External { .. } | Self::ExternalDone { .. } => "external-worker-complete",
            Self::CompleteCall { .. } | Self::CompleteDeletedCall { .. } => "async-complete-call-actiivty",
            Self::Recount => "parallel-multi-instance-complete",
        }
    }
}

/// Which of Flowable's job tables would hold the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobQueue {
    Ready,
    Timer,
    External,
    Suspended,
    DeadLetter,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobFailure {
    pub message: Option<String>,
    pub details: Option<String>,
}

/// An external worker's hold on a job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobLock {
    pub owner: Option<Name>,
    pub until: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum JobKey {
    Execution(Serial),
    /// The exclusive jobs of an instance that an external worker holds.
    Held(Serial),
}

impl Row for Job {
    const TAG: u8 = b'j';
    type Key = JobKey;

    fn keys(&self) -> impl IntoIterator<Item = JobKey> {
        let held = self.exclusive && self.lock.as_ref().is_some_and(|lock| lock.owner.is_some());
        [JobKey::Execution(self.execution)].into_iter().chain(held.then_some(JobKey::Held(self.instance)))
    }
}

/// A thrown signal on its way to other trees. It outlives the instance that threw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Broadcast {
    pub signal: Name,
    pub tenant: Name,
    pub variables: Vec<(Name, Value)>,
    pub asynchronous: bool,
    pub thrown: Timestamp,
    /// Whoever caused the throw also starts and continues the instances that hear it, unless jobs do.
    pub user: Option<Name>,
}

impl Row for Broadcast {
    const TAG: u8 = b'b';
    type Key = ();

    fn keys(&self) -> impl IntoIterator<Item = ()> {
        None
    }
}
