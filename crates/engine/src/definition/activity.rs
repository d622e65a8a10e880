//! Settings that many kinds of node share: jobs, skipping, multi-instance, listeners and data objects.

use super::ScriptTask;
use crate::Name;
use crate::expr::Expression;
use crate::value::Value;

/// How a node is entered and repeated. The default runs it once, at once.
#[derive(Debug, Default)]
pub struct Activity {
    /// Entered through a job.
    pub asynchronous: bool,
    /// Left through a job.
    pub asynchronous_leave: bool,
    /// Its jobs may run beside others of the same instance (`flowable:exclusive="false"`).
    pub concurrent: bool,
    /// `flowable:failedJobRetryTimeCycle`. Only service tasks have one.
    pub retry_cycle: Option<Expression>,
    /// `flowable:jobCategory`.
    pub job_category: Option<Expression>,
    pub skip: Option<Expression>,
    /// Left by one flow, which a condition or the caller picks, as the steps of a JSON flow are.
    pub single_exit: bool,
    pub multi_instance: Option<Box<MultiInstance>>,
}

#[derive(Debug)]
pub struct MultiInstance {
    pub sequential: bool,
    pub cardinality: Option<Expression>,
    /// Gives the collection, or a string that names the variable holding it.
    pub collection: Option<Expression>,
    pub element_variable: Option<Name>,
    /// `loopCounter` unless the model renames it.
    pub index_variable: Name,
    pub completion_condition: Option<Expression>,
}

/// An execution listener.
#[derive(Debug)]
pub struct Listener {
    pub event: ListenerEvent,
    pub handler: Handler,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ListenerEvent {
    Start,
    End,
    Take,
}

#[derive(Debug)]
pub struct TaskListener {
    pub event: TaskEvent,
    pub handler: Handler,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TaskEvent {
    Create,
    Assignment,
    Complete,
    Delete,
    All,
}

/// What a service task or listener runs.
#[derive(Debug)]
pub enum Handler {
    Expression(Expression),
    /// The user's Java, reached through its binding.
    Java(JavaHandler),
    /// Only a listener has one.
    Script(Box<ScriptTask>),
}

#[derive(Debug)]
pub struct JavaHandler {
    pub target: JavaTarget,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum JavaTarget {
    /// `flowable:class`.
    Class(String),
    /// The bean that a `flowable:delegateExpression` names: `notify` for `${notify}`.
    Delegate(String),
    /// A script in a language that only a JVM runs: its element's id, `@`, and a digest of its text.
    Script(String),
    /// The key of a DMN decision.
    Decision(String),
}

impl JavaTarget {
    /// As the bindings file and a callback's request spell it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Class(_) => "class",
            Self::Delegate(_) => "delegate",
            Self::Script(_) => "script",
            Self::Decision(_) => "decision",
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Class(name) | Self::Delegate(name) | Self::Script(name) | Self::Decision(name) => name,
        }
    }
}

/// A `flowable:field`. A plain string is a literal expression, even if it holds `${…}`.
#[derive(Debug)]
pub struct Field {
    pub name: Name,
    pub value: Expression,
}

#[derive(Debug)]
pub enum Script {
    Juel(Expression),
    JavaScript(String),
    /// In any other language. Its fields hold the language, the text and the name of the result variable.
    Bound(JavaHandler),
}

/// A variable that its scope declares, and sets when it is entered.
#[derive(Debug)]
pub struct DataObject {
    pub name: Name,
    pub value: Value,
}
