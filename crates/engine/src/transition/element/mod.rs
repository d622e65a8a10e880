//! What each kind of node does when a token enters it, and when it is triggered.

mod boundary;
mod call_activity;
mod catcher;
mod collection;
mod condition;
mod error;
mod event;
mod gateway;
mod http;
mod inclusive;
mod iteration_count;
mod mail;
mod multi_instance;
mod service_task;
mod sub_process;
mod terminate;
mod timer;
mod user_task;

pub use self::error::Thrower;
pub use self::iteration_count::{COMPLETED, TOTAL};
pub use self::multi_instance::settings_of;
use super::agenda::Step;
use super::token::Token;
use super::{Result, Transition, failed, illegal, unsupported};
use crate::Serial;
use crate::definition::{EndEvent, NodeKind, Throw};
use crate::state::TaskKey;

impl Transition<'_> {
    pub fn execute(&mut self, token: &Token) -> Result {
        match &token.kind {
            NodeKind::Start(_)
            | NodeKind::End(EndEvent::Plain)
            | NodeKind::Throw(Throw::Nothing)
            | NodeKind::EventGateway
            | NodeKind::Task
            | NodeKind::ManualTask => self.leave(token),
            NodeKind::End(EndEvent::Error { code }) if code.is_empty() => illegal("Error Code must not be empty."),
            NodeKind::End(EndEvent::Error { code }) => self.throw_error(token.execution, Thrower::Activity, Some(code)),
            NodeKind::End(EndEvent::Terminate { all, multi_instance }) => self.terminate(token, *all, *multi_instance),
            NodeKind::Throw(Throw::Signal { signal, asynchronous }) => self.throw_signal(token, signal, *asynchronous),
            NodeKind::End(EndEvent::Escalation { code }) | NodeKind::Throw(Throw::Escalation { code }) => {
                self.escalate(token, code.as_deref())
            }
            NodeKind::Catch(_) => self.arm(token),
            NodeKind::ReceiveTask if self.is_skipped(token)? => self.leave(token),
            NodeKind::ReceiveTask => Ok(()),
            NodeKind::ExclusiveGateway => self.choose_flow(token),
            NodeKind::ParallelGateway => self.join_parallel(token),
            NodeKind::InclusiveGateway => self.arrive_inclusive(token),
            NodeKind::UserTask(settings) => self.open_user_task(token, settings),
            NodeKind::ServiceTask(settings) => self.run_service(token, settings),
            NodeKind::ScriptTask(settings) => self.automate(token, |this| this.run_script(token.execution, settings)),
            NodeKind::HttpTask(settings) => self.automate(token, |this| this.send_request(token, settings)),
            NodeKind::MailTask(settings) => self.automate(token, |this| this.send_mail(token, settings)),
            NodeKind::ExternalTask(settings) => self.offer_work(token, settings),
            NodeKind::Action(action) => self.begin_action(token, action),
            NodeKind::CallActivity(settings) => self.call_process(token, settings),
            NodeKind::SubProcess | NodeKind::EventSubProcess => self.open_sub_process(token),
            NodeKind::Boundary(_) | NodeKind::Unsupported => {
                unsupported(format!("A token cannot enter the element '{}' natively", token.id))
            }
        }
    }

    pub fn trigger(&mut self, execution: Serial) -> Result {
        let token = &self.token(execution)?;
        if !self.is_met(token)? {
            return Ok(());
        }
        let row = self.execution(execution)?;
        match &token.kind {
            NodeKind::Boundary(boundary) => self.fire_boundary(token, boundary),
            NodeKind::Start(start) if row.event_scope => self.fire_event_sub_process(token, start),
            NodeKind::Catch(_) => {
                self.unsubscribe(execution);
                self.plan(execution, Step::Leave);
                self.cancel_rival_events(token)
            }
            NodeKind::UserTask(_) if self.tree.tasks.find(TaskKey::Execution(execution)).next().is_some() => {
                failed(format!("UserTask should not be signalled before complete for '{}'", token.id))
            }
            NodeKind::UserTask(_) | NodeKind::ReceiveTask | NodeKind::ExternalTask(_) | NodeKind::ServiceTask(_)
                if row.multi_instance_root =>
            {
                unsupported(format!("Trigger an instance of the multi-instance activity '{}', not its root", token.id))
            }
            NodeKind::UserTask(_) | NodeKind::ReceiveTask | NodeKind::ExternalTask(_) => self.leave(token),
            // It is a `ClassDelegate`, which passes over a trigger that it does not wait for.
            NodeKind::HttpTask(_) => Ok(()),
            NodeKind::ServiceTask(settings) => self.trigger_service(token, settings),
            _ => refuse_trigger(token),
        }
    }
}

fn refuse_trigger(token: &Token) -> Result {
    failed(format!("this activity isn't waiting for a trigger: '{}'", token.id))
}
