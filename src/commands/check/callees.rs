//! A call tree runs on one engine, so a process is no better than the worst that it calls.

use std::collections::HashMap;

use flowshift_engine::definition::{Bound, Code, Finding, Node, NodeKind, Verdict};

use super::report::{File, Process};

/// A file's index, and a process's index in it.
type Address = (usize, usize);

struct Call {
    caller: Address,
    line: u32,
    element: String,
    key: String,
    /// Files can hold several processes with one key, and any of them may be the one deployed.
    callees: Vec<Address>,
}

pub fn judge_callers(files: &mut [File], bound: &dyn Bound) {
    let calls = calls(files, bound);
    let mut callers: HashMap<Address, Vec<Address>> = HashMap::new();
    for call in &calls {
        call.callees.iter().for_each(|&callee| callers.entry(callee).or_default().push(call.caller));
    }
    for call in calls.iter().filter(|call| call.callees.is_empty()) {
        let caller = process(files, call.caller);
        match caller.deployed {
            Some(_) => call.report(caller, Code::BlockedCallee, "is not deployed"),
            None => call.report(caller, Code::UnknownCallee, "is not among these files: check it too"),
        }
    }
    let mut waiting: Vec<Address> = callers.keys().copied().collect();
    while let Some(callee) = waiting.pop() {
        let verdict = process(files, callee).verdict.min(Verdict::Blocked);
        for &address in callers.get(&callee).into_iter().flatten() {
            let caller = process(files, address);
            if caller.verdict < verdict {
                caller.verdict = verdict;
                waiting.push(address);
            }
        }
    }
    for call in &calls {
        let others = call.callees.iter().filter(|&&callee| callee != call.caller);
        let (code, state) = match others.map(|&(file, index)| files[file].processes[index].verdict).max() {
            None | Some(Verdict::Native) => continue,
            Some(Verdict::NativeOnceBound) => (Code::UnboundCallee, "needs bindings"),
            Some(_) => (Code::BlockedCallee, "cannot run natively"),
        };
        call.report(process(files, call.caller), code, state);
    }
    for process in files.iter_mut().flat_map(|file| &mut file.processes) {
        process.findings.sort_by_key(|finding| finding.line);
    }
}

impl Call {
    fn report(&self, caller: &mut Process, code: Code, state: &str) {
        let message = format!("it calls {}, which {state}", self.key);
        let element = Some(self.element.clone());
        caller.findings.push(Finding { kind: code.kind(), code, line: self.line, element, message });
        caller.verdict = caller.verdict.max(code.kind().verdict());
    }
}

fn calls(files: &[File], bound: &dyn Bound) -> Vec<Call> {
    let addressed = || {
        let in_files = files.iter().enumerate();
        in_files
            .flat_map(|(at, file)| file.processes.iter().enumerate().map(move |(index, found)| ((at, index), found)))
    };
    let mut by_key: HashMap<(&str, &str), (u32, Vec<Address>)> = HashMap::new();
    for (address, process) in addressed() {
        let version = process.deployed.as_ref().map_or(0, |deployed| deployed.version);
        let latest = by_key.entry((tenant(process), &process.key)).or_default();
        if version > latest.0 {
            *latest = (version, Vec::new());
        }
        if version == latest.0 {
            latest.1.push(address);
        }
    }
    let mut calls = Vec::new();
    for (caller, process) in addressed() {
        for (_, node) in process.definition.nodes() {
            for key in called_keys(process, node, bound) {
                let namesakes = by_key.get(&(tenant(process), &key)).map_or(&[][..], |(_, found)| found);
                let callees = nearest(files, caller, namesakes);
                calls.push(Call { caller, line: node.line, element: node.id.to_string(), key, callees });
            }
        }
    }
    calls
}

/// What lies in the same file, archive or folder is what gets deployed with the caller.
fn nearest(files: &[File], caller: Address, namesakes: &[Address]) -> Vec<Address> {
    let parts = |address: &Address| files[address.0].file.split(['/', '\\', '!']);
    let closeness = |other: &Address| parts(&caller).zip(parts(other)).take_while(|(a, b)| a == b).count();
    let best = namesakes.iter().map(closeness).max();
    namesakes.iter().copied().filter(|other| Some(closeness(other)) == best).collect()
}

fn called_keys(process: &Process, node: &Node, bound: &dyn Bound) -> Vec<String> {
    let NodeKind::CallActivity(call) = &node.kind else { return Vec::new() };
    match call.callee.as_literal() {
        Some(key) => vec![key.to_owned()],
        None => bound.callees(&process.key, &node.id).unwrap_or_default().to_vec(),
    }
}

fn tenant(process: &Process) -> &str {
    process.deployed.as_ref().map_or("", |deployed| &deployed.tenant)
}

fn process(files: &mut [File], (file, index): Address) -> &mut Process {
    &mut files[file].processes[index]
}
