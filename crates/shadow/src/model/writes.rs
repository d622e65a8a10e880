//! Which variables a model's elements may set. It errs towards "may".

use flowshift_engine::definition::{
    CallActivity, Definition, Element, FormProperty, Handler, Listener, Node, NodeKind, Scope, Script, UserTask,
};
use flowshift_engine::expr::Expression;

/// Whether passing `element` may set or remove the variable.
pub fn may_write(model: &Definition, element: &str, variable: &str) -> bool {
    match model.find(element) {
        Some(Element::Flow(flow)) => {
            let flow = &model[flow];
            listeners(&flow.listeners, variable) || flow.condition.iter().any(|condition| calls(condition, variable))
        }
        Some(Element::Node(index)) => {
            let node = &model[index];
            let bounds_the_process =
                node.parent.is_none() && matches!(node.kind, NodeKind::Start(_) | NodeKind::End(_));
            node_writes(node, variable)
                || bounds_the_process && (listeners(&model.listeners, variable) || declares(&model.root, variable))
        }
        None => true,
    }
}

fn node_writes(node: &Node, variable: &str) -> bool {
    let is = |name: Option<&str>| name == Some(variable);
    let by_kind = match &node.kind {
        NodeKind::Start(start) => is(start.initiator.as_deref()) || form(&start.form_properties, variable),
        NodeKind::UserTask(task) => user_task(task, variable),
        NodeKind::ServiceTask(task) => {
            handler(&task.handler, variable) || is(task.result.as_ref().map(|result| &*result.name))
        }
        NodeKind::ScriptTask(task) => {
            is(task.result_variable.as_deref())
                || match &task.script {
                    Script::Juel(expression) => calls(expression, variable),
                    Script::JavaScript(source) => targets(source, variable),
                    Script::Bound(_) => true,
                }
        }
        NodeKind::CallActivity(call) => call_activity(call, variable),
        NodeKind::HttpTask(_) | NodeKind::MailTask(_) | NodeKind::Unsupported => true,
        _ => false,
    };
    by_kind || listeners(&node.listeners, variable) || declares(&node.scope, variable)
}

fn user_task(task: &UserTask, variable: &str) -> bool {
    task.id_variable.iter().chain(&task.completer_variable).any(|name| names(name, variable))
        || task.listeners.iter().any(|listener| handler(&listener.handler, variable))
        || form(&task.form_properties, variable)
}

fn call_activity(call: &CallActivity, variable: &str) -> bool {
    call.outputs.iter().any(|output| *output.target == *variable)
        || call.id_variable.iter().any(|name| names(name, variable))
}

fn form(properties: &[FormProperty], variable: &str) -> bool {
    properties.iter().any(|property| {
        property.expression.is_some() || *property.id == *variable || property.variable.as_deref() == Some(variable)
    })
}

fn declares(scope: &Scope, variable: &str) -> bool {
    scope.data_objects.iter().any(|object| *object.name == *variable)
}

fn listeners(listeners: &[Listener], variable: &str) -> bool {
    listeners.iter().any(|listener| handler(&listener.handler, variable))
}

fn handler(handler: &Handler, variable: &str) -> bool {
    match handler {
        Handler::Expression(expression) => calls(expression, variable),
        Handler::Java(_) | Handler::Script(_) => true,
    }
}

/// Whether code names the variable as `setVariable` and its kin do, or calls a method that may change a JSON node.
fn targets(source: &str, variable: &str) -> bool {
    source.match_indices(variable).any(|(at, _)| {
        let (before, after) = (&source[..at], &source[at + variable.len()..]);
        let quoted_after = before.strip_suffix(['"', '\'']).filter(|_| after.starts_with(['"', '\'']));
        quoted_after.is_some_and(|call| !call.trim_end().ends_with("getVariable(") || source.contains(".put("))
            || after.starts_with(['.', '['])
    })
}

fn calls(expression: &Expression, variable: &str) -> bool {
    let source = expression.source();
    source.contains('(') && (targets(source, variable) || !expression.inspect(true).beans.is_empty())
}

fn names(name: &Expression, variable: &str) -> bool {
    name.as_literal().is_none_or(|name| name == variable)
}
