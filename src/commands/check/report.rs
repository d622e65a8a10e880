//! The result of a check, in the shape of its JSON.

use std::collections::BTreeSet;
use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_engine::definition::{self, Binding, Bound, Definition, Finding, Model, Needs, Verdict};
use serde::Serialize;

use super::callees;

#[derive(Serialize)]
pub struct Report {
    pub files: Vec<File>,
    pub summary: Summary,
}

#[derive(Serialize)]
pub struct File {
    /// A path, with `!` before an entry of an archive, or the name of a deployed resource.
    pub file: String,
    /// Findings outside any process.
    pub findings: Vec<Finding>,
    pub processes: Vec<Process>,
}

#[derive(Serialize)]
pub struct Process {
    pub key: Name,
    pub name: Option<Name>,
    #[serde(flatten)]
    pub deployed: Option<Deployed>,
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub needs: Needs,
    #[serde(skip)]
    pub definition: Arc<Definition>,
}

/// A definition's identity on the upstream.
#[derive(Clone, Serialize)]
pub struct Deployed {
    pub id: String,
    pub version: u32,
    pub tenant: String,
}

/// Counts processes. A file that yields none counts as one.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub native: usize,
    pub native_once_bound: usize,
    pub blocked: usize,
    pub rejected: usize,
    /// What the processes that are not blocked need.
    pub hosts: BTreeSet<String>,
    pub sends_mail: bool,
    pub unbound: BTreeSet<Binding>,
}

impl Report {
    pub fn new(mut files: Vec<File>, bound: &dyn Bound) -> Self {
        callees::judge_callers(&mut files, bound);
        let mut summary = Summary::default();
        for file in files.iter().filter(|file| file.processes.is_empty()) {
            summary.count(Verdict::of(&file.findings));
        }
        for process in files.iter().flat_map(|file| &file.processes) {
            summary.count(process.verdict);
            if process.verdict <= Verdict::NativeOnceBound {
                summary.hosts.extend(process.needs.hosts.iter().cloned());
                summary.sends_mail |= process.needs.sends_mail;
                summary.unbound.extend(process.needs.bindings.iter().filter(|&java| !bound.is_bound(java)).cloned());
            }
        }
        Self { files, summary }
    }
}

impl File {
    pub fn new(file: String, model: Model) -> Self {
        Self { file, findings: model.findings, processes: model.processes.into_iter().map(Process::from).collect() }
    }
}

impl From<definition::Process> for Process {
    fn from(process: definition::Process) -> Self {
        let definition::Process { definition, verdict, findings, needs, .. } = process;
        Self {
            key: definition.key.clone(),
            name: definition.name.clone(),
            deployed: None,
            verdict,
            findings,
            needs,
            definition,
        }
    }
}

impl Summary {
    pub fn is_all_native(&self) -> bool {
        self.native_once_bound + self.blocked + self.rejected == 0
    }

    fn count(&mut self, verdict: Verdict) {
        *match verdict {
            Verdict::Native => &mut self.native,
            Verdict::NativeOnceBound => &mut self.native_once_bound,
            Verdict::Blocked => &mut self.blocked,
            Verdict::Rejected => &mut self.rejected,
        } += 1;
    }
}
