//! Waiting for messages and signals, and throwing signals.

use crate::definition::{Signal, SignalScope, Trigger};
use crate::expr::{Access, Expression};
use crate::state::{Broadcast, Job, JobKind, Subscription, SubscriptionKey, SubscriptionKind};
use crate::transition::agenda::Step;
use crate::transition::token::Token;
use crate::transition::{Result, Transition, serials};
use crate::value::Value;
use crate::{Name, Serial};

impl Transition<'_> {
    /// Makes a start, catch or boundary event wait for its trigger.
    pub fn arm(&mut self, token: &Token) -> Result {
        match token.kind.trigger() {
            Some(Trigger::Timer(timer)) => self.set_timer(token, timer),
            Some(Trigger::Message(name)) => self.subscribe(token, SubscriptionKind::Message, name, false),
            Some(Trigger::Signal(Signal { name, scope })) => {
                self.subscribe(token, SubscriptionKind::Signal, name, *scope == SignalScope::ProcessInstance)
            }
            Some(Trigger::Error(_) | Trigger::Escalation { .. } | Trigger::Condition(_)) | None => Ok(()),
        }
    }

    fn subscribe(&mut self, token: &Token, kind: SubscriptionKind, name: &Expression, instance_scoped: bool) -> Result {
        let row = Subscription {
            instance: self.execution(token.execution)?.instance,
            execution: token.execution,
            element: token.id.clone(),
            kind,
            name: self.required_text(token.execution, name)?,
            instance_scoped,
            created: self.context.now,
        };
        let serial = self.tree.new_serial()?;
        self.tree.subscriptions.insert(serial, row);
        Ok(())
    }

    /// `IntermediateThrowSignalEventActivityBehavior`. This tree hears the signal at once, and others from the outbox.
    pub fn throw_signal(&mut self, token: &Token, signal: &Signal, asynchronous: bool) -> Result {
        let name = self.required_text(token.execution, &signal.name)?;
        let instance = self.execution(token.execution)?.instance;
        let tenant = self.instance_of(instance)?.tenant.clone();
        let hearers = match signal.scope {
            SignalScope::ProcessInstance => serials(self.awaiting(&name).filter(|(_, row)| row.instance == instance)),
            SignalScope::Global => serials(self.awaiting(&name).filter(|(_, row)| self.hears(row, &tenant))),
        };
        for subscription in hearers {
            self.deliver(subscription, &[], asynchronous)?;
        }
        if signal.scope == SignalScope::Global {
            let (thrown, user) = (self.context.now, self.context.user.filter(|_| !asynchronous).cloned());
            let row = Broadcast { signal: name, tenant, variables: Vec::new(), asynchronous, thrown, user };
            let serial = self.tree.new_serial()?;
            self.tree.outbox.insert(serial, row);
        }
        self.leave(token)
    }

    /// `SignalEventReceivedCmd`, for a signal that comes from outside the tree.
    pub fn broadcast(&mut self, name: &Name, tenant: &Name, payload: &[(Name, Value)], asynchronous: bool) -> Result {
        let hearers = serials(self.awaiting(name).filter(|(_, row)| !row.instance_scoped && self.hears(row, tenant)));
        hearers.into_iter().try_for_each(|subscription| self.deliver(subscription, payload, asynchronous))
    }

    fn awaiting(&self, signal: &Name) -> impl Iterator<Item = (Serial, &Subscription)> {
        self.tree.subscriptions.find(SubscriptionKey::Event(SubscriptionKind::Signal, signal.clone()))
    }

    fn hears(&self, subscription: &Subscription, tenant: &Name) -> bool {
        self.instance_of(subscription.instance).is_ok_and(|instance| !instance.suspended && instance.tenant == *tenant)
    }

    pub fn deliver(&mut self, subscription: Serial, payload: &[(Name, Value)], asynchronous: bool) -> Result {
        let Some(execution) = self.tree.subscriptions.get(subscription).map(|row| row.execution) else { return Ok(()) };
        self.set_all(execution, Access::Nearest, payload)?;
        if asynchronous {
            // Flowable sets no retries on this job, so its first failure makes it a dead letter.
            let job = self.new_job(&self.token(execution)?, JobKind::Event { subscription })?;
            self.add_job(Job { retries: 0, ..job })?;
        } else {
            self.plan(execution, Step::Trigger);
        }
        Ok(())
    }
}
