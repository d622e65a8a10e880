//! What a process needs from its surroundings: Java, hosts, other processes and signals.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Serialize, Serializer};

use super::{
    CallActivity, Code, Compiler, Definition, FieldTask, JavaTarget, Node, NodeKind, Signal, SignalScope, Throw,
    Trigger,
};

/// What a process reaches beyond itself.
#[derive(Debug, Default, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Needs {
    /// All the Java that it names, bound or not.
    pub bindings: BTreeSet<Binding>,
    /// The `host:port` of each HTTP task whose URL shows it.
    pub hosts: BTreeSet<String>,
    pub sends_mail: bool,
    /// The keys of the processes that it calls.
    pub callees: BTreeSet<String>,
    /// The call activities whose `calledElement` is an expression. Their callees have to be declared.
    pub computed_calls: BTreeSet<String>,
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

impl Binding {
    /// Without its kind, such as `staff.approver`.
    pub fn name(&self) -> String {
        match self {
            Self::Handler(target) => target.name().to_owned(),
            Self::Method { bean, method } => format!("{bean}.{method}"),
        }
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Handler(target) => write!(f, "{} {}", target.kind(), target.name()),
            Self::Method { bean, method } => write!(f, "method {bean}.{method}"),
        }
    }
}

impl Serialize for Binding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What the operator has declared in the bindings file.
pub trait Bound {
    fn is_bound(&self, binding: &Binding) -> bool;

    /// Whether the application has a bean of this name. `None` unless the operator has listed all of them.
    fn has_bean(&self, _name: &str) -> Option<bool> {
        None
    }

    /// Whether any method is bound under this name.
    fn binds_methods_of(&self, _name: &str) -> bool {
        false
    }

    /// The keys that a call activity with a computed `calledElement` may call.
    fn callees(&self, _process: &str, _call_activity: &str) -> Option<&[String]> {
        None
    }

    /// Whether HTTP tasks may call a `host:port` of [`Needs::hosts`]. Only a runtime that makes calls knows.
    fn reaches(&self, _host: &str) -> bool {
        true
    }

    fn sends_mail(&self) -> bool {
        true
    }
}

/// No bindings file.
pub struct NothingBound;

impl Bound for NothingBound {
    fn is_bound(&self, _: &Binding) -> bool {
        false
    }
}

/// Adds what only the finished graph shows. Java is noted as each expression and handler is compiled.
pub(super) fn collect(definition: &Definition, compiler: &mut Compiler<'_>) {
    for (_, node) in definition.nodes() {
        match &node.kind {
            NodeKind::HttpTask(task) => add_host(node, task, compiler),
            NodeKind::MailTask(_) => compiler.needs.sends_mail = true,
            NodeKind::CallActivity(call) => add_callees(&definition.key, node, call, compiler),
            NodeKind::Throw(Throw::Signal { signal, .. }) if signal.scope == SignalScope::Global => {
                let name = signal_name(node, signal, compiler);
                compiler.needs.signals_thrown.extend(name);
            }
            kind => {
                // A global signal reaches a catcher of that name whatever scope the catcher declares.
                if let Some(Trigger::Signal(signal)) = kind.trigger() {
                    let name = signal_name(node, signal, compiler);
                    compiler.needs.signals_caught.extend(name);
                }
            }
        }
    }
}

fn signal_name(node: &Node, signal: &Signal, compiler: &mut Compiler<'_>) -> Option<String> {
    let name = signal.name.as_literal().map(String::from);
    if name.is_none() {
        let message = "a signal named by an expression is not supported: nothing shows which processes it links";
        compiler.findings.add(Code::UnsupportedExpression, node, message);
    }
    name
}

fn add_callees(process: &str, node: &Node, call: &CallActivity, compiler: &mut Compiler<'_>) {
    if let Some(key) = call.callee.as_literal() {
        compiler.needs.callees.insert(key.into());
        return;
    }
    compiler.needs.computed_calls.insert(node.id.to_string());
    match compiler.bound.callees(process, &node.id) {
        Some(keys) => compiler.needs.callees.extend(keys.iter().cloned()),
        None => {
            let message = "the called process is computed: list the keys that it may call in the bindings file";
            compiler.findings.add(Code::UndeclaredCallees, node, message);
        }
    }
}

fn add_host(node: &Node, task: &FieldTask, compiler: &mut Compiler<'_>) {
    let Some(url) = task.field("requestUrl") else { return };
    match host_of(url.source()) {
        Some(host) => drop(compiler.needs.hosts.insert(host)),
        None => {
            let message = "the URL does not show its host: allow each host that it may reach with --allow-host";
            compiler.findings.add(Code::ComputedHost, node, message);
        }
    }
}

/// The `host:port` of a URL whose path or query may hold expressions.
pub(super) fn host_of(url: &str) -> Option<String> {
    let (scheme, rest) = url.trim().split_once("://")?;
    let default_port = match scheme.to_ascii_lowercase().as_str() {
        "http" => 80,
        "https" => 443,
        _ => return None,
    };
    let host = rest.replace("#{", "${").split(['/', '?', '#']).next()?.rsplit('@').next()?.to_ascii_lowercase();
    if host.is_empty() || host.contains(['{', '}']) {
        return None;
    }
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    Some(if has_port { host } else { format!("{host}:{default_port}") })
}
