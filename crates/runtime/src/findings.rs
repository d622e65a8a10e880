//! What `check` would say of a model here, element by element: with these bindings, and beside what is deployed.

use flowshift_engine::definition::{self, Code, Finding, Model, NodeKind, Process};

use crate::{Error, Runtime};

impl Runtime {
    /// Reads BPMN as a deployment of it would be read.
    pub fn read_model(&self, file: &[u8]) -> Model {
        let limits = self.shared().surroundings.limits;
        definition::read_within(file, self.registry().profile().dialect, &*self.catalog().bound, limits)
    }

    /// The hosts that a process calls and may not reach.
    pub fn forbidden_hosts<'a>(&self, process: &'a Process) -> Vec<&'a str> {
        process.needs.hosts.iter().map(String::as_str).filter(|host| !self.catalog().bound.reaches(host)).collect()
    }

    /// The findings of a process, and one for each call of a process that cannot run natively.
    /// Calls of the keys in `undeployed`, which will be deployed with it, are not judged.
    pub async fn findings(&self, process: &Process, tenant: &str, undeployed: &[&str]) -> Result<Vec<Finding>, Error> {
        let mut findings: Vec<_> = process.outer_cause.iter().chain(&process.findings).cloned().collect();
        for (_, node) in process.definition.nodes() {
            let NodeKind::CallActivity(call) = &node.kind else { continue };
            let is_judged = |key: &&str| !undeployed.contains(key) && **key != *process.definition.key;
            let Some(key) = call.callee.as_literal().filter(is_judged) else { continue };
            let state = match self.registry().latest(key, tenant) {
                Some(callee) if self.blockers(callee).await?.is_empty() => continue,
                Some(_) => "cannot run natively",
                None => "is not deployed",
            };
            let (code, message) = (Code::BlockedCallee, format!("it calls {key}, which {state}"));
            findings.push(Finding {
                kind: code.kind(),
                code,
                line: node.line,
                element: Some(node.id.to_string()),
                message,
            });
        }
        Ok(findings)
    }
}
