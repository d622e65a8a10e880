//! Listeners, and the expressions, classes and delegates that they and service tasks run.

use super::process::Reader;
use super::tag::{Tag, Text};
use crate::definition::{
    Binding, Code, Field, Handler, JavaHandler, JavaTarget, Listener, ListenerEvent, Parsed, ScriptTask, TaskEvent,
    TaskListener,
};
use crate::expr::Expression;
use crate::value::java_trim;

/// The three ways to name what runs. Flowable takes the first that is given.
pub struct Implementation<'x> {
    pub class: Option<Text<'x>>,
    pub expression: Option<Text<'x>>,
    pub delegate: Option<Text<'x>>,
}

impl<'x> Implementation<'x> {
    pub fn read(attribute: impl FnMut(&str) -> Option<Text<'x>>) -> Self {
        let [class, expression, delegate] = ["class", "expression", "delegateExpression"].map(attribute);
        Self { class, expression, delegate }
    }

    pub fn is_missing(&self) -> bool {
        self.class.or(self.expression).or(self.delegate).is_none()
    }
}

impl<'x> Reader<'x, '_> {
    pub fn listeners(&mut self, owner: Tag<'x>) -> Vec<Listener> {
        let mut listener = |tag: Tag<'x>| {
            let event = tag.attribute("event").map_or("", |text| text.value);
            let handler = self.listener_handler(tag);
            let event = match event {
                "start" => ListenerEvent::Start,
                "end" => ListenerEvent::End,
                "take" => ListenerEvent::Take,
                "" if owner.name() == "sequenceFlow" => ListenerEvent::Take,
                other => return self.unknown_event(tag, other),
            };
            Some(Listener { event, handler: handler? })
        };
        owner.extensions("executionListener").filter_map(&mut listener).collect()
    }

    pub fn task_listeners(&mut self, owner: Tag<'x>) -> Vec<TaskListener> {
        self.compiler.is_on_task = true;
        let mut listener = |tag: Tag<'x>| {
            let handler = self.listener_handler(tag);
            let event = match tag.raw_attribute("event").map(|text| text.value) {
                Some("create") => TaskEvent::Create,
                Some("assignment") => TaskEvent::Assignment,
                Some("complete") => TaskEvent::Complete,
                Some("delete") => TaskEvent::Delete,
                Some("all") => TaskEvent::All,
                Some(other) => return self.unknown_event(tag, other),
                None => return self.refuse(Code::BadListener, tag, "a task listener needs an event"),
            };
            Some(TaskListener { event, handler: handler? })
        };
        let listeners = owner.extensions("taskListener").filter_map(&mut listener).collect();
        self.compiler.is_on_task = false;
        listeners
    }

    fn unknown_event<T>(&mut self, listener: Tag<'x>, event: &str) -> Option<T> {
        self.refuse(Code::UnsupportedValue, listener, format!("a listener for the event '{event}' is not supported"))
    }

    fn listener_handler(&mut self, tag: Tag<'x>) -> Option<Handler> {
        let implementation = Implementation::read(|name| tag.attribute(name));
        if !implementation.is_missing() {
            return self.handler(&implementation, tag.children("field"), Parsed::WhenRun);
        }
        let is_script = tag.attribute("type").is_some_and(|text| text.value == "script");
        if let Some(script) = tag.child("script").filter(|_| is_script) {
            return self.script_listener(script);
        }
        tag.dismiss();
        // Flowable's validator does not look at execution listeners inside sub-processes.
        let is_validated =
            tag.name() == "taskListener" || !tag.node.ancestors().skip(3).any(|node| node.has_tag_name("subProcess"));
        let code = if is_validated { Code::BadListener } else { Code::UnsupportedValue };
        self.refuse(code, tag, "a listener needs a class, an expression or a delegateExpression")
    }

    /// `ScriptInfoParser`.
    fn script_listener(&mut self, tag: Tag<'x>) -> Option<Handler> {
        let result_variable = tag.attribute("resultVariable").map(|text| self.variable(text));
        let (Some(language), Some(source)) = (tag.attribute("language"), tag.content()) else {
            return self.refuse(Code::UnsupportedScript, tag, "a script listener needs a language and a script");
        };
        let script =
            self.compiler.script(tag.place(), language.value, java_trim(&source), result_variable.as_deref())?;
        Some(Handler::Script(Box::new(ScriptTask { script, result_variable })))
    }

    pub fn handler(
        &mut self,
        implementation: &Implementation<'x>,
        fields: impl Iterator<Item = Tag<'x>>,
        parsed: Parsed,
    ) -> Option<Handler> {
        let fields = self.fields(fields, parsed);
        let (target, place) = match *implementation {
            Implementation { class: Some(class), .. } => (JavaTarget::Class(class.value.into()), class.place),
            Implementation { expression: Some(text), .. } => {
                return Some(Handler::Expression(self.compiler.expression(text.place, text.value, parsed)));
            }
            Implementation { delegate, .. } => (self.delegate(delegate?)?, delegate?.place),
        };
        self.compiler.need(place, Binding::Handler(target.clone()));
        Some(Handler::Java(JavaHandler { target, fields }))
    }

    fn delegate(&mut self, text: Text<'x>) -> Option<JavaTarget> {
        let inside =
            java_trim(text.value).strip_prefix(['$', '#']).and_then(|rest| rest.strip_prefix('{')?.strip_suffix('}'));
        let is_name = |name: &&str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let bean = inside.map(java_trim).filter(is_name);
        if bean.is_none() {
            let message = format!("a delegateExpression must name one bean, as in ${{bean}}, and is '{}'", text.value);
            self.report(Code::UnsupportedExpression, text.place, message);
        }
        Some(JavaTarget::Delegate(bean?.into()))
    }

    pub fn fields(&mut self, tags: impl Iterator<Item = Tag<'x>>, parsed: Parsed) -> Vec<Field> {
        tags.filter_map(|tag| self.field(tag, parsed)).collect()
    }

    /// `FieldExtensionParser`: attributes come before children, and of the children an expression comes first.
    fn field(&mut self, tag: Tag<'x>, parsed: Parsed) -> Option<Field> {
        let child = |name| tag.child(name).map(|child| java_trim(&child.content().unwrap_or_default()).to_owned());
        let attribute = |name| tag.attribute(name).map(|text| text.value);
        let (string, expression) = (child("string"), child("expression").filter(|text| !text.is_empty()));
        let value = match (attribute("stringValue"), attribute("expression").or(expression.as_deref()), &string) {
            (Some(text), ..) => Some(Expression::literal(text)),
            (None, Some(text), _) => Some(self.compiler.expression(tag.place(), text, parsed)),
            (None, None, text) => text.as_deref().map(Expression::literal),
        };
        match (attribute("name"), value) {
            (Some(name), Some(value)) => Some(Field { name: name.into(), value }),
            _ => self.refuse(Code::UnsupportedValue, tag, "a field needs a name and a value"),
        }
    }
}
