//! What reading a model finds.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::{Code, Definition, Flow, Needs, Node};

/// The result of reading one file.
#[derive(Debug, Default)]
pub struct Model {
    /// The executable processes, in source order.
    pub processes: Vec<Process>,
    /// Findings about the file as a whole. Each process's verdict already takes them into account.
    pub findings: Vec<Finding>,
}

impl Model {
    /// Flowable deploys a file whole or not at all, so a fault anywhere in it counts against every process.
    pub(super) fn new(processes: Vec<Process>, findings: Findings) -> Self {
        let mut model = Self { processes, findings: findings.into_sorted() };
        let blocker = model.findings.iter().find(|finding| finding.kind == FindingKind::Blocker);
        let cause = model.rejections().next().or(blocker).cloned();
        if let Some(cause) = cause {
            for process in model.processes.iter_mut().filter(|process| process.verdict < cause.kind.verdict()) {
                (process.verdict, process.outer_cause) = (cause.kind.verdict(), Some(cause.clone()));
            }
        }
        model
    }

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
    /// The first finding elsewhere in the file that makes the verdict worse than the process's own findings do.
    pub outer_cause: Option<Finding>,
    pub needs: Needs,
}

impl Process {
    /// Why the verdict is not [`Verdict::Native`].
    pub fn obstacles(&self) -> impl Iterator<Item = &Finding> {
        self.outer_cause.iter().chain(&self.findings).filter(|finding| finding.kind != FindingKind::Warning)
    }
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

impl Verdict {
    /// The worst that any of the findings demands.
    pub fn of(findings: &[Finding]) -> Self {
        findings.iter().map(|finding| finding.kind.verdict()).max().unwrap_or(Self::Native)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub code: Code,
    pub line: u32,
    /// The id of the nearest element that has one.
    pub element: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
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

/// Where in the source a finding points.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place<'a> {
    pub line: u32,
    pub element: Option<&'a str>,
}

impl Place<'_> {
    pub fn line(line: u32) -> Self {
        Self { line, element: None }
    }
}

impl<'a> From<&'a Node> for Place<'a> {
    fn from(node: &'a Node) -> Self {
        Self { line: node.line, element: Some(&node.id) }
    }
}

impl<'a> From<&'a Flow> for Place<'a> {
    fn from(flow: &'a Flow) -> Self {
        Self { line: flow.line, element: Some(&flow.id) }
    }
}

/// Collects findings, so that one reading reports every problem.
#[derive(Debug, Default)]
pub(super) struct Findings(Vec<Finding>);

impl Findings {
    pub fn add<'a>(&mut self, code: Code, place: impl Into<Place<'a>>, message: impl Into<String>) {
        let Place { line, element } = place.into();
        self.0.push(Finding {
            kind: code.kind(),
            code,
            line,
            element: element.map(String::from),
            message: message.into(),
        });
    }

    /// Flowable counts a text's length in UTF-16.
    pub fn check_length(&mut self, place: Place<'_>, what: &str, text: &str, limit: usize) {
        if text.encode_utf16().count() > limit {
            self.add(Code::TooLong, place, format!("{what} is longer than {limit} characters"));
        }
    }

    /// Flowable validates a process that is not executable, but parses none of its expressions.
    pub fn add_rejections_of_unexecuted(&mut self, process: Process) {
        let counts = |finding: &Finding| finding.kind == FindingKind::Rejected && finding.code != Code::BadExpression;
        self.0.extend(process.findings.into_iter().filter(counts));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_sorted(mut self) -> Vec<Finding> {
        self.0.sort_by_key(|finding| finding.line);
        let mut seen = HashSet::new();
        self.0.retain(|finding| seen.insert(finding.clone()));
        self.0
    }
}
