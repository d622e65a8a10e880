//! Start, end, intermediate and boundary events.

use super::nodes::is_event_sub_process;
use super::process::Reader;
use super::tag::{BPMN, Tag};
use crate::definition::{
    BoundaryEvent, Code, EndEvent, ErrorCatch, NodeIndex, NodeKind, ResultVariable, Signal, SignalScope, StartEvent,
    Throw, Timer, TimerKind, Trigger,
};
use crate::expr::Expression;
use crate::{Error, Name, time};

/// The event definitions that Flowable's validators accept in each position.
const PROCESS_START: &[&str] = &["message", "signal", "timer"];
const EVENT_SUB_PROCESS_START: &[&str] = &["conditional", "error", "escalation", "message", "signal", "timer"];
const CATCH: &[&str] = &["conditional", "message", "signal", "timer"];
const THROW: &[&str] = &["compensate", "escalation", "signal"];
const BOUNDARY: &[&str] = &["cancel", "compensate", "conditional", "error", "escalation", "message", "signal", "timer"];

impl<'x> Reader<'x, '_> {
    pub fn start_event(&mut self, tag: Tag<'x>, parent: Option<NodeIndex>) -> Option<NodeKind> {
        let accepted = match parent.map(|parent| is_event_sub_process(self.tag_of(parent))) {
            None => PROCESS_START,
            Some(true) => EVENT_SUB_PROCESS_START,
            Some(false) => &[],
        };
        let trigger = match self.definition(tag)? {
            Some(definition) => {
                if parent.is_some() {
                    self.refuse_forgotten_scope(definition);
                }
                Some(self.trigger(definition, accepted)?)
            }
            None => None,
        };
        // It chooses among deployed forms, which need a form engine.
        tag.extension("sameDeployment");
        Some(NodeKind::Start(Box::new(StartEvent {
            trigger,
            interrupting: !tag.attribute("isInterrupting").is_some_and(|text| text.is("false")),
            initiator: tag.raw_extension("initiator").map(|text| self.variable(text)),
            form_key: tag.extension("formKey").map(|text| text.value.into()),
            form_properties: self.form_properties(tag),
        })))
    }

    /// The first instance replaces the signal's id by its name in Flowable's cached model (`ProcessInstanceHelper`).
    /// Later ones then miss the signal's scope, so the result depends on when Flowable last restarted.
    fn refuse_forgotten_scope(&mut self, definition: Tag<'x>) {
        let Some(id) = definition.node.attribute("signalRef") else { return };
        if matches!(self.declarations.signals.get(id), Some(&(name, SignalScope::ProcessInstance)) if name != id) {
            let message = "an instance's own signal can start an event sub-process only if its name equals its id";
            self.report(Code::UnsupportedCombination, definition.place(), message);
        }
    }

    pub fn end_event(&mut self, tag: Tag<'x>, parent: Option<NodeIndex>) -> Option<NodeKind> {
        let Some(definition) = self.definition(tag)? else { return Some(NodeKind::End(EndEvent::Plain)) };
        let is_on = |name| definition.extension(name).is_some_and(|text| text.value == "true");
        Some(NodeKind::End(match kind_of(definition) {
            "terminate" => {
                EndEvent::Terminate { all: is_on("terminateAll"), multi_instance: is_on("terminateMultiInstance") }
            }
            "error" => EndEvent::Error { code: definition.attribute("errorRef").map_or("", |text| text.value).into() },
            "escalation" => EndEvent::Escalation { code: self.escalation_code(definition) },
            "cancel" if parent.is_none_or(|parent| self.tag_of(parent).name() != "transaction") => {
                return self.refuse(Code::BadEvent, definition, "a cancel end event belongs in a transaction");
            }
            // `EndEventParseHandler` gives these the behaviour of a plain end event.
            kind @ ("message" | "signal") => {
                self.check_reference(definition);
                self.report(
                    Code::ThrowsNothing,
                    definition.place(),
                    format!("Flowable sends no {kind} at an end event"),
                );
                EndEvent::Plain
            }
            kind => {
                self.check_reference(definition);
                return self.refuse(
                    Code::UnsupportedElement,
                    definition,
                    format!("{kind} end events are not supported"),
                );
            }
        }))
    }

    pub fn catch_event(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let definition = self.required_definition(tag)?;
        self.trigger(definition, CATCH).map(NodeKind::Catch)
    }

    pub fn throw_event(&mut self, tag: Tag<'x>) -> Option<NodeKind> {
        let Some(definition) = self.definition(tag)? else { return Some(NodeKind::Throw(Throw::Nothing)) };
        Some(NodeKind::Throw(match self.accepted_kind(definition, THROW)? {
            "signal" => Throw::Signal { signal: self.signal(definition)?, asynchronous: definition.flag("async") },
            "escalation" => Throw::Escalation { code: self.escalation_code(definition) },
            _ => return self.unsupported_definition(definition),
        }))
    }

    pub fn boundary_event(&mut self, tag: Tag<'x>, parent: Option<NodeIndex>) -> Option<NodeKind> {
        let definition = self.required_definition(tag)?;
        let host = tag.attribute("attachedToRef").and_then(|id| self.find_node(id.value));
        let host_name = host.map(|host| self.tag_of(host).name());
        let kind = kind_of(definition);
        if kind == "cancel" && host_name != Some("transaction") {
            return self.refuse(Code::BadEvent, definition, "a cancel boundary event belongs on a transaction");
        }
        if ["cancel", "compensate"].contains(&kind) && !self.sole_boundaries.insert((host, kind)) {
            self.report(Code::BadEvent, tag.place(), format!("an activity can have only one {kind} boundary event"));
        }
        let trigger = self.trigger(definition, BOUNDARY)?;
        let Some(attached_to) = host.filter(|&host| self.parent_of(host) == parent) else {
            return self.refuse(Code::UnsupportedValue, tag, "attachedToRef names no activity beside this event");
        };
        let keeps_activity = tag.attribute("cancelActivity").is_some_and(|text| text.is("false"));
        let interrupting = !keeps_activity || matches!(trigger, Trigger::Error(_));
        Some(NodeKind::Boundary(BoundaryEvent { attached_to, interrupting, trigger }))
    }

    /// The first event definition, which is the only one that Flowable runs. The others stay unread.
    fn definition(&mut self, tag: Tag<'x>) -> Option<Option<Tag<'x>>> {
        for extension in ["eventType", "variableListenerEventDefinition"] {
            if let Some(found) = tag.extensions(extension).next() {
                return self.refuse(
                    Code::UnsupportedElement,
                    found,
                    format!("{} is not supported", found.written_name()),
                );
            }
        }
        // Flowable has no parser for links, so to it such an event has no definition.
        let is_definition =
            |tag: &Tag| tag.namespace() == BPMN && tag.name().ends_with("EventDefinition") && kind_of(*tag) != "link";
        Some(tag.elements().find(is_definition).map(Tag::mark))
    }

    fn required_definition(&mut self, tag: Tag<'x>) -> Option<Tag<'x>> {
        let message = "the event has no definition that Flowable can wait for";
        self.definition(tag)?.or_else(|| self.refuse(Code::BadEvent, tag, message))
    }

    fn accepted_kind(&mut self, definition: Tag<'x>, accepted: &[&str]) -> Option<&'x str> {
        let kind = kind_of(definition);
        if !accepted.contains(&kind) {
            return self.refuse(Code::BadEvent, definition, format!("Flowable allows no {kind} event here"));
        }
        Some(kind)
    }

    fn unsupported_definition<T>(&mut self, definition: Tag<'x>) -> Option<T> {
        self.check_reference(definition);
        self.refuse(Code::UnsupportedElement, definition, format!("{} events are not supported", kind_of(definition)))
    }

    /// Flowable validates what a definition refers to even where it does not act on it (`EventValidator`).
    fn check_reference(&mut self, definition: Tag<'x>) {
        match kind_of(definition) {
            "message" => drop(self.message(definition)),
            "signal" => drop(self.signal(definition)),
            _ => {}
        }
        if let Some(activity) = definition.attribute("activityRef").filter(|id| self.find_node(id.value).is_none()) {
            self.report(Code::BadReference, activity.place, format!("no activity has the id '{}'", activity.value));
        }
    }

    fn trigger(&mut self, definition: Tag<'x>, accepted: &[&str]) -> Option<Trigger> {
        match self.accepted_kind(definition, accepted)? {
            "timer" => self.timer(definition).map(Trigger::Timer),
            "message" => self.message(definition).map(Trigger::Message),
            "signal" => self.signal(definition).map(Trigger::Signal),
            "error" => {
                let errors = &self.declarations.errors;
                let reference = definition.attribute("errorRef").map(|text| text.value);
                let code = reference.and_then(|id| errors.get(id).map_or(Some(id.into()), Clone::clone));
                let (local, transient) =
                    (definition.flag("errorVariableLocalScope"), definition.flag("errorVariableTransient"));
                let name = definition.extension("errorVariableName").map(|text| self.variable(text));
                Some(Trigger::Error(ErrorCatch {
                    code,
                    variable: name.map(|name| ResultVariable { name, local, transient }),
                }))
            }
            "escalation" => Some(Trigger::Escalation { code: self.escalation_code(definition) }),
            "conditional" => match definition.child("condition").and_then(|tag| self.text_expression(tag)) {
                Some(condition) => Some(Trigger::Condition(condition)),
                None => self.refuse(Code::UnsupportedValue, definition, "a conditional event needs a condition"),
            },
            _ => self.unsupported_definition(definition),
        }
    }

    /// A reference that names no escalation is taken for the code itself.
    fn escalation_code(&self, definition: Tag<'x>) -> Option<Name> {
        let reference = definition.raw_attribute("escalationRef")?.value;
        self.declarations.escalations.get(reference).map_or(Some(reference), |code| *code).map(Name::from)
    }

    fn timer(&mut self, definition: Tag<'x>) -> Option<Timer> {
        let kinds =
            [("timeDate", TimerKind::Date), ("timeCycle", TimerKind::Cycle), ("timeDuration", TimerKind::Duration)];
        for (name, kind) in kinds {
            let Some(tag) = definition.child(name) else { continue };
            let Some(value) = self.text_expression(tag) else { continue };
            if let Some(Err(error)) =
                value.as_literal().map(|text| time::check_timer(kind, text, self.compiler.dialect))
            {
                // Flowable reads the timer of a process's start event as it deploys, and any other when it is reached.
                let event = definition.node.parent_element().filter(|event| event.has_tag_name("startEvent"));
                let starts_process =
                    event.and_then(|event| event.parent()).is_some_and(|owner| owner.has_tag_name("process"));
                let code = match error {
                    Error::Unsupported(_) => Code::UnsupportedValue,
                    _ if starts_process => Code::BadExpression,
                    _ => Code::BadTimer,
                };
                self.report(code, tag.place(), error.to_string());
            }
            let end_date = if kind == TimerKind::Cycle { tag.extension("endDate") } else { None };
            return Some(Timer { kind, value, end_date: end_date.map(|text| self.expression(text)) });
        }
        self.refuse(Code::BadEvent, definition, "a timer needs a timeDate, a timeDuration or a timeCycle")
    }

    fn message(&mut self, definition: Tag<'x>) -> Option<Expression> {
        let computed = definition.extension("messageExpression");
        let Some(reference) = definition.attribute("messageRef") else {
            let name = computed.map(|text| self.expression(text));
            return name.or_else(|| self.refuse(Code::BadEvent, definition, "a message event needs a messageRef"));
        };
        match self.declarations.message(reference.value) {
            Some(Some(name)) => Some(Expression::literal(name)),
            Some(None) => self.refuse(Code::UnsupportedValue, definition, "the event's message has no name"),
            None => self.refuse(Code::BadReference, definition, format!("no message has the id '{}'", reference.value)),
        }
    }

    fn signal(&mut self, definition: Tag<'x>) -> Option<Signal> {
        let computed = definition.extension("signalExpression");
        let Some(reference) = definition.attribute("signalRef") else {
            let signal = computed.map(|text| Signal { name: self.expression(text), scope: SignalScope::Global });
            return signal.or_else(|| self.refuse(Code::BadEvent, definition, "a signal event needs a signalRef"));
        };
        match self.declarations.signals.get(reference.value) {
            Some(&(name, scope)) => Some(Signal { name: self.expression(definition.text(name)), scope }),
            None => self.refuse(Code::BadReference, definition, format!("no signal has the id '{}'", reference.value)),
        }
    }
}

/// `timer` for `timerEventDefinition`.
fn kind_of<'x>(definition: Tag<'x>) -> &'x str {
    definition.name().trim_end_matches("EventDefinition")
}
