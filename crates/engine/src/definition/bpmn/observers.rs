//! Event listeners (`FlowableEventListenerParser`).

use super::handlers::Implementation;
use super::process::Reader;
use super::tag::Tag;
use crate::definition::{Code, EngineEvent, EntityKind, EventListener, Handler, Parsed};

impl<'x> Reader<'x, '_> {
    /// Flowable registers a listener with the whole file, so it hears the other processes there too.
    pub fn event_listeners(&mut self) -> Vec<EventListener> {
        let tags = self.declarations.event_listeners.iter().copied();
        tags.filter_map(|tag| self.event_listener(tag).or_else(|| dismissed(tag))).collect()
    }

    fn event_listener(&mut self, tag: Tag<'x>) -> Option<EventListener> {
        let implementation = Implementation::read(|name| tag.attribute(name).filter(|_| name != "expression"));
        if implementation.is_missing() {
            let code = if tag.attribute("throwEvent").is_some() { Code::UnsupportedValue } else { Code::BadListener };
            return self.refuse(code, tag, "an event listener needs a class or a delegateExpression");
        }
        let mut events = Vec::new();
        for name in tag.attribute("events").map_or("all events", |text| text.value).split(',') {
            let event = EngineEvent::ALL.into_iter().find(|event| event.name() == name);
            let message = format!("an event listener for {name} is not supported");
            events.push(event.or_else(|| self.refuse(Code::UnsupportedValue, tag, message))?);
        }
        let entity = match tag.raw_attribute("entityType").map(|text| text.value) {
            None => None,
            Some("attachment") => Some(EntityKind::Attachment),
            Some("comment") => Some(EntityKind::Comment),
            Some("execution" | "process-instance") => Some(EntityKind::Execution),
            Some("job") => Some(EntityKind::Job),
            Some("task") => Some(EntityKind::Task),
            Some(other) => {
                return self.refuse(Code::UnsupportedValue, tag, format!("the entityType '{other}' is not supported"));
            }
        };
        match self.handler(&implementation, std::iter::empty(), Parsed::WhenDeployed)? {
            Handler::Java(handler) => Some(EventListener { events, entity, handler }),
            _ => None,
        }
    }
}

fn dismissed<T>(tag: Tag<'_>) -> Option<T> {
    tag.dismiss();
    None
}
