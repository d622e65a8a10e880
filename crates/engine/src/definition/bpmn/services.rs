//! Service, send and script tasks.

use super::handlers::Implementation;
use super::process::Reader;
use super::tag::Tag;
use crate::Name;
use crate::definition::{
    Binding, Code, ExternalTask, FieldTask, Handler, JavaHandler, JavaTarget, Mapping, MappingSource, NodeKind, Parsed,
    ResultVariable, ScriptTask, ServiceTask,
};
use crate::expr::is_computed;

/// The fields that a built-in task understands, and those of which Flowable's validator wants one each.
struct Fields {
    task: &'static str,
    supported: &'static [&'static str],
    required: &'static [&'static [&'static str]],
}

const HTTP: Fields = Fields {
    task: "an HTTP task",
    supported: &[
        "disallowRedirects",
        "failStatusCodes",
        "handleStatusCodes",
        "ignoreException",
        "requestBody",
        "requestBodyEncoding",
        "requestHeaders",
        "requestMethod",
        "requestSecureHeaders",
        "requestTimeout",
        "requestUrl",
        "responseVariableName",
        "resultVariablePrefix",
        "saveRequestVariables",
        "saveResponseParameters",
        "saveResponseParametersTransient",
        "saveResponseVariableAsJson",
    ],
    required: &[&["requestMethod"], &["requestUrl"]],
};

const MAIL: Fields = Fields {
    task: "a mail task",
    supported: &[
        "bcc",
        "cc",
        "charset",
        "exceptionVariableName",
        "from",
        "headers",
        "html",
        "ignoreException",
        "subject",
        "text",
        "to",
    ],
    required: &[&["to", "cc", "bcc"], &["text", "html", "textVar", "htmlVar"]],
};

impl<'x> Reader<'x, '_> {
    pub fn service_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let Some(kind) = tag.extension("type") else { return self.plain_service_task(tag) };
        if kind.value != "send-event" {
            self.refuse_if_true("flowable:triggerable on this type of task", tag.extension("triggerable"));
        }
        match kind.value {
            "http" => {
                self.refuse_if_true("flowable:parallelInSameTransaction", tag.extension("parallelInSameTransaction"));
                Some(NodeKind::HttpTask(self.field_task(tag, &HTTP)))
            }
            "mail" => Some(NodeKind::MailTask(self.field_task(tag, &MAIL))),
            "external-worker" | "external" => self.external_task(tag),
            "mule" if self.compiler.dialect.has_mule_tasks() => self.unsupported_type(tag, "mule"),
            "camel" | "case" | "dmn" | "send-event" | "shell" => {
                if let Some(setting) = missing_setting(tag, kind.value) {
                    self.report(Code::BadTask, tag.place(), format!("a {} task needs {setting}", kind.value));
                }
                if kind.value == "dmn" { self.decision_task(tag) } else { self.unsupported_type(tag, kind.value) }
            }
            other => self.refuse(Code::BadTask, tag, format!("Flowable has no service task of the type '{other}'")),
        }
    }

    pub fn send_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        match tag.extension("type") {
            Some(kind) if kind.is("mail") => Some(NodeKind::MailTask(self.field_task(tag, &MAIL))),
            Some(kind) if kind.is("camel") || kind.is("mule") => self.unsupported_type(tag, kind.value),
            None if is_web_service(tag) => self.unsupported_type(tag, "web service"),
            _ => self.refuse(Code::BadTask, tag, "a send task needs flowable:type=\"mail\" or a web service"),
        }
    }

    pub fn script_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let Some((child, source)) = tag.child("script").and_then(|child| Some((child, child.content()?))) else {
            return self.refuse(Code::BadTask, tag, "a script task needs a script");
        };
        self.refuse_if_true("flowable:doNotIncludeVariables", tag.extension("doNotIncludeVariables"));
        // Neither JUEL nor JavaScript, as Flowable runs them, leaves anything to store.
        // A callback returns what is to be stored.
        tag.extension("autoStoreVariables");
        let language = tag.raw_attribute("scriptFormat").map_or("juel", |text| text.value);
        let result_variable = self.result_name(tag, ["resultVariable", "resultVariableName"]);
        let script = self.compiler.script(child.place(), language, &source, result_variable.as_deref())?;
        Some(NodeKind::ScriptTask(Box::new(ScriptTask { script, result_variable })))
    }

    fn external_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let topic = tag.extension("topic");
        let topic = topic.or_else(|| self.refuse(Code::BadTask, tag, "an external worker task needs a topic"))?;
        let mut task = ExternalTask { topic: self.eager_expression(topic), inputs: None, outputs: Vec::new() };
        if self.compiler.dialect.maps_worker_variables() {
            let inputs: Vec<_> =
                tag.extensions("externalWorkerInParameter").filter_map(|input| self.mapping(input)).collect();
            task.inputs = (tag.flag("doNotIncludeVariables") || !inputs.is_empty()).then_some(inputs);
            for output in tag.extensions("externalWorkerOutParameter") {
                match self.mapping(output) {
                    Some(Mapping { source: MappingSource::Variable(source), target, .. }) => {
                        task.outputs.push((source, target))
                    }
                    _ => self.report(
                        Code::UnsupportedValue,
                        output.place(),
                        "a worker's output needs a source and a target",
                    ),
                }
            }
        }
        Some(NodeKind::ExternalTask(Box::new(task)))
    }

    /// `DmnActivityBehavior`. The decision is the user's, as a delegate is.
    fn decision_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let fields = self.fields(tag.extensions("field"), Parsed::WhenRun);
        let key = fields.iter().find(|field| &*field.name == "decisionTableReferenceKey");
        let key = key.map(|field| field.value.source()).filter(|key| !key.is_empty());
        let (Some(key), false) = (key, fields.iter().any(|field| is_computed(field.value.source()))) else {
            let message = "a dmn task needs a decisionTableReferenceKey, and no expression in its fields";
            return self.refuse(Code::UnsupportedValue, tag, message);
        };
        let target = JavaTarget::Decision(key.into());
        self.compiler.need(tag.place(), Binding::Handler(target.clone()));
        let handler = Handler::Java(JavaHandler { target, fields });
        Some(NodeKind::ServiceTask(Box::new(ServiceTask { handler, result: None, triggerable: false })))
    }

    fn plain_service_task(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let implementation = Implementation::read(|name| tag.extension(name));
        if implementation.is_missing() && is_web_service(tag) {
            return self.unsupported_type(tag, "web service");
        }
        if implementation.is_missing() {
            let message = "a service task needs a flowable:class, expression, delegateExpression or type";
            return self.refuse(Code::BadTask, tag, message);
        }
        let (local, transient) =
            (tag.flag("useLocalScopeForResultVariable"), tag.flag("storeResultVariableAsTransient"));
        let result = self.result_name(tag, ["resultVariableName", "resultVariable"]);
        let runs_java = implementation.class.is_some() || implementation.expression.is_none();
        if runs_java && result.as_ref().is_some_and(|name| !name.is_empty()) {
            self.report(
                Code::BadTask,
                tag.place(),
                "only a service task with an expression can have a result variable",
            );
        }
        Some(NodeKind::ServiceTask(Box::new(ServiceTask {
            handler: self.handler(&implementation, tag.extensions("field"), Parsed::WhenDeployed)?,
            result: result.map(|name| ResultVariable { name, local, transient }),
            triggerable: tag.flag("triggerable"),
        })))
    }

    fn result_name(&mut self, tag: Tag<'x>, [first, second]: [&str; 2]) -> Option<Name> {
        tag.extension(first).or(tag.raw_extension(second)).map(|text| self.variable(text))
    }

    fn field_task(&mut self, tag: Tag<'x>, rules: &Fields) -> FieldTask {
        let names: Vec<_> = tag.extensions("field").filter_map(|field| field.attribute("name")).collect();
        for name in names.iter().filter(|name| !rules.supported.contains(&name.value)) {
            let message = format!("the field '{}' of {} is not supported", name.value, rules.task);
            self.report(Code::UnsupportedValue, name.place, message);
        }
        for choices in rules.required.iter().filter(|choices| !names.iter().any(|name| choices.contains(&name.value))) {
            self.report(Code::BadTask, tag.place(), format!("{} needs the field {}", rules.task, choices.join(" or ")));
        }
        let fields = self.fields(tag.extensions("field"), Parsed::WhenDeployed);
        FieldTask { fields, is_send_task: tag.name() == "sendTask" }
    }

    fn unsupported_type<T>(&mut self, tag: Tag<'x>, kind: &str) -> Option<T> {
        self.refuse(Code::UnsupportedElement, tag, format!("{kind} tasks are not supported"))
    }
}

/// What `ExternalInvocationTaskValidator` misses in a task of these types.
fn missing_setting(tag: Tag<'_>, kind: &str) -> Option<&'static str> {
    let has_field = |name| tag.extensions("field").any(|field| field.node.attribute("name") == Some(name));
    let has_text = |name| tag.extensions(name).any(|element| element.content().is_some());
    match kind {
        "case" if tag.extension("caseDefinitionKey").is_none() => Some("a caseDefinitionKey"),
        "dmn" if !has_field("decisionTableReferenceKey") && !has_field("decisionServiceReferenceKey") => {
            Some("the key of a decision")
        }
        "send-event" if !has_text("eventType") => Some("an eventType"),
        "send-event" if !has_text("channelKey") && tag.extensions("systemChannel").count() == 0 => Some("a channelKey"),
        "shell" if !has_field("command") => Some("a command"),
        _ => None,
    }
}

fn is_web_service(tag: Tag<'_>) -> bool {
    tag.attribute("implementation").is_some_and(|text| text.value == "##WebService")
}
