//! What reading a model finds, and what the model needs from its surroundings.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Definition, JavaTarget};

/// The result of reading one file.
#[derive(Debug, Default)]
pub struct Model {
    /// The executable processes, in source order.
    pub processes: Vec<Process>,
    /// Findings about the file as a whole. Each process's verdict already takes them into account.
    pub findings: Vec<Finding>,
}

impl Model {
    /// Why Flowable would refuse to deploy the file. Empty if it would accept it.
    pub fn rejections(&self) -> impl Iterator<Item = &Finding> {
        let of_processes = self.processes.iter().flat_map(|process| &process.findings);
        self.findings.iter().chain(of_processes).filter(|finding| finding.kind == FindingKind::Rejected)
    }

    pub fn process(&self, key: &str) -> Option<&Process> {
        self.processes.iter().find(|process| &*process.definition.key == key)
    }
}

#[derive(Debug)]
pub struct Process {
    /// Always there for its key, name and the like, but to be run only when the verdict is [`Verdict::Native`].
    pub definition: Arc<Definition>,
    /// Judges this process alone: a caller is also blocked by any of its [`Needs::callees`].
    pub verdict: Verdict,
    /// In line order.
    pub findings: Vec<Finding>,
    pub needs: Needs,
}

/// Where a process can run, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Native,
    NativeOnceBound,
    Blocked,
    Rejected,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// Stable across releases.
    pub code: &'static str,
    pub line: u32,
    /// The id of the nearest element that has one.
    pub element: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// Deploys and runs, but is probably a mistake.
    Warning,
    /// Names Java that is not bound yet.
    Unbound,
    /// Keeps the process on Flowable.
    Blocker,
    /// Flowable refuses to deploy the file.
    Rejected,
}

impl FindingKind {
    /// The best verdict that a process with such a finding can get.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Warning => Verdict::Native,
            Self::Unbound => Verdict::NativeOnceBound,
            Self::Blocker => Verdict::Blocked,
            Self::Rejected => Verdict::Rejected,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}", self.line)?;
        if let Some(element) = &self.element {
            write!(f, ", {element}")?;
        }
        write!(f, ": {} [{}]", self.message, self.code)
    }
}

/// What a process reaches beyond itself.
#[derive(Debug, Default, Clone)]
pub struct Needs {
    /// All the Java that it names, bound or not.
    pub bindings: BTreeSet<Binding>,
    /// The `host:port` of each HTTP task whose URL shows it.
    pub hosts: BTreeSet<String>,
    pub sends_mail: bool,
    /// The keys of the processes that it calls.
    pub callees: BTreeSet<String>,
    /// Global signals, by name. Processes that share one move together.
    pub signals_thrown: BTreeSet<String>,
    pub signals_caught: BTreeSet<String>,
}

/// A piece of the user's Java.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Binding {
    Handler(JavaTarget),
    /// A method that an expression calls on a bean.
    Method {
        bean: String,
        method: String,
    },
}

/// What the operator has declared in the bindings file.
pub trait Bound {
    fn is_bound(&self, binding: &Binding) -> bool;

    /// The keys that a call activity with a computed `calledElement` may call.
    fn callees(&self, _process: &str, _call_activity: &str) -> Option<&[String]> {
        None
    }
}

/// No bindings file.
pub struct NothingBound;

impl Bound for NothingBound {
    fn is_bound(&self, _: &Binding) -> bool {
        false
    }
}
