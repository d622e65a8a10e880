//! The one seam through which a transition reaches the world: live it is HTTP, in shadow and replay a recorded answer.

use std::time::Duration;

use crate::command::Variables;
use crate::definition::{Binding, JavaTarget};
use crate::value::Value;
use crate::{Dialect, Error, Name, Need};

pub trait Outside {
    /// A failure that a model may ignore is [`Error::Failed`]; a thrown `BpmnError` is [`Error::Bpmn`].
    fn call(&self, call: &Call) -> Result<Answer, Error>;

    /// How long all the scripts of a transition may hold this thread, if others wait for it. Past that, the
    /// transition ends with [`Need::Thread`].
    fn script_allowance(&self) -> Option<Duration> {
        None
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// The same for every attempt at this call.
    pub idempotency_key: String,
    /// The element that calls, or the process key for a listener on the process.
    pub element: Name,
    pub request: Request,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Answered by [`Answer::Java`].
    Java(JavaCall),
    /// Answered by [`Answer::Http`].
    Http(HttpRequest),
    /// Answered by [`Answer::Sent`].
    Mail(Mail),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Java(JavaAnswer),
    Http(HttpResponse),
    Sent,
}

/// The user's Java, with what it could have read from its `DelegateExecution`.
#[derive(Clone, Debug, PartialEq)]
pub struct JavaCall {
    pub target: Target,
    /// A listener's event, such as `start` or `create`.
    pub event: Option<&'static str>,
    pub definition: Name,
    pub instance: String,
    pub execution: String,
    pub task: Option<String>,
    pub business_key: Option<Name>,
    pub tenant: Name,
    /// The evaluated `flowable:field`s.
    pub fields: Variables,
    /// Every variable that the caller can see.
    pub variables: Variables,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Class(String),
    Delegate(String),
    Script(String),
    Decision(String),
    /// A bean's method, called in an expression.
    Method {
        bean: String,
        method: String,
        arguments: Vec<Argument>,
    },
}

impl Target {
    /// What the bindings file has to hold for it.
    pub fn binding(&self) -> Binding {
        Binding::Handler(match self.clone() {
            Self::Class(name) => JavaTarget::Class(name),
            Self::Delegate(name) => JavaTarget::Delegate(name),
            Self::Script(name) => JavaTarget::Script(name),
            Self::Decision(name) => JavaTarget::Decision(name),
            Self::Method { bean, method, .. } => return Binding::Method { bean, method },
        })
    }
}

impl From<JavaTarget> for Target {
    fn from(target: JavaTarget) -> Self {
        match target {
            JavaTarget::Class(name) => Self::Class(name),
            JavaTarget::Delegate(name) => Self::Delegate(name),
            JavaTarget::Script(name) => Self::Script(name),
            JavaTarget::Decision(name) => Self::Decision(name),
        }
    }
}

/// An argument of a bean's method. The call itself describes the execution and the task.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    Value(Value),
    Execution,
    Task,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JavaAnswer {
    /// What a method returned.
    pub value: Option<Value>,
    pub variables: Variables,
    pub local_variables: Variables,
    pub transient_variables: Variables,
    /// What a task listener did to its task.
    pub task: TaskChanges,
    /// The code of a `BpmnError`, thrown after the variables were set.
    pub error_code: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskChanges {
    pub assignee: Option<Option<Name>>,
    pub owner: Option<Option<Name>>,
    pub candidate_users: Vec<Name>,
    pub candidate_groups: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    /// Sent like the others, and never logged or recorded.
    pub secure_headers: Vec<(String, String)>,
    pub body: Option<String>,
    pub body_encoding: Option<String>,
    pub timeout_millis: Option<u64>,
    pub follow_redirects: bool,
    /// The versions use different clients, which encode, redirect and retry differently.
    pub dialect: Dialect,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HttpResponse {
    /// Such as `HTTP/1.1`.
    pub protocol: String,
    pub status: u16,
    pub reason: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mail {
    pub from: Option<String>,
    pub to: Vec<String>,
    pub cc: Vec<String>,
    pub bcc: Vec<String>,
    pub headers: Vec<(String, String)>,
    pub subject: Option<String>,
    pub text: Option<String>,
    pub html: Option<String>,
    pub charset: Option<String>,
}

/// Stops a transition at its first outside call, so that it can be run again under a lease.
pub struct Sealed;

impl Outside for Sealed {
    fn call(&self, _: &Call) -> Result<Answer, Error> {
        Err(Need::Outside.into())
    }
}
