//! Execution listeners and task listeners (`ListenerNotificationHelper`).

use super::element::Thrower;
use super::{Result, Transition, failed};
use crate::definition::{Handler, Listener, ListenerEvent, NodeKind, TaskEvent};
use crate::{Error, Serial};

impl Transition<'_> {
    pub fn notify(&mut self, execution: Serial, listeners: &[Listener], event: ListenerEvent) -> Result {
        let name = match event {
            ListenerEvent::Start => "start",
            ListenerEvent::Take => "take",
            ListenerEvent::End => "end",
        };
        let mut listeners = listeners.iter().filter(|listener| listener.event == event);
        listeners.try_for_each(|listener| self.run_listener(execution, &listener.handler, name))
    }

    /// False if a listener threw a BPMN error, which is then on its way to the event that catches it.
    pub fn notify_or_throw(&mut self, execution: Serial, listeners: &[Listener], event: ListenerEvent) -> Result<bool> {
        let outcome = self.notify(execution, listeners, event);
        self.survives(execution, Thrower::Listener, outcome)
    }

    pub fn notify_task(&mut self, task: Serial, event: TaskEvent) -> Result {
        let Some(execution) = self.task(task)?.execution else { return Ok(()) };
        let model = self.model(execution)?;
        let node = self.task(task)?.element.as_ref().and_then(|id| model.find_node(id));
        let Some(NodeKind::UserTask(settings)) = node.map(|node| &model[node].kind) else { return Ok(()) };
        let name = match event {
            TaskEvent::Create => "create",
            TaskEvent::Assignment => "assignment",
            TaskEvent::Complete => "complete",
            TaskEvent::Delete => "delete",
            TaskEvent::All => "all",
        };
        let mut listeners =
            settings.listeners.iter().filter(|listener| [event, TaskEvent::All].contains(&listener.event));
        listeners.try_for_each(|listener| self.run_listener(task, &listener.handler, name))
    }

    /// False if a listener threw a BPMN error.
    pub fn notify_task_or_throw(&mut self, task: Serial, event: TaskEvent) -> Result<bool> {
        let Some(execution) = self.task(task)?.execution else { return Ok(true) };
        let outcome = self.notify_task(task, event);
        self.survives(execution, Thrower::Activity, outcome)
    }

    fn run_listener(&mut self, holder: Serial, handler: &Handler, event: &'static str) -> Result {
        let outer = self.event.replace(event);
        let outcome = match handler {
            Handler::Java(java) => self.call_java(holder, java).map(drop),
            Handler::Expression(expression) => self.evaluate(holder, expression).map(drop),
            Handler::Script(script) => self.run_script(holder, script),
        };
        self.event = outer;
        match outcome {
            // Expressions and scripts wrap a bean's BPMN error, and only tasks unwrap it.
            Err(Error::Bpmn { code }) if !matches!(handler, Handler::Java(_)) => {
                failed(format!("A bean threw the BPMN error '{code}' in a listener, where no event can catch it"))
            }
            outcome => outcome,
        }
    }
}
