//! Instances, their tokens, and the path that the tokens took.

use flowshift_engine::state::{Activity, Execution, Instance, Past, Subscription, SubscriptionKind};
use flowshift_shadow::creation_order;

use super::{Converter, find, missing, tenant};
use crate::Obstacle;
use crate::source::rows;

impl<'r> Converter<'r> {
    pub(super) fn instances(&mut self) -> Result<(), Obstacle> {
        for row in &self.rows.executions {
            let serial = self.serials.of(&row.id);
            if row.is_instance() {
                let instance = self.running_instance(row)?;
                self.live.instances.push((serial, instance));
            } else {
                self.execution(row.parent.as_deref().ok_or_else(|| missing(&row.id, "parent"))?)?;
            }
            let execution = Execution {
                instance: self.serials.of(&row.instance),
                parent: self.serials.of_optional(&row.parent),
                element: row.element.clone(),
                active: row.active,
                scope: row.scope,
                event_scope: row.event_scope,
                multi_instance_root: row.multi_instance_root,
            };
            self.live.executions.push((serial, execution));
        }
        self.rows.past_instances.iter().try_for_each(|row| self.finished_instance(row))
    }

    pub(super) fn execution(&self, id: &str) -> Result<&'r rows::Execution, Obstacle> {
        find(&self.rows.executions, |row| &row.id, id).ok_or_else(|| missing(id, "row among the executions"))
    }

    fn running_instance(&mut self, row: &'r rows::Execution) -> Result<Instance, Obstacle> {
        if let Some(kind) = [&row.callback_type, &row.reference_type].into_iter().flatten().next() {
            return Err(Obstacle::Foreign(kind.clone()));
        }
        let caller = row.super_execution.as_deref().map(|id| self.execution(id)).transpose()?;
        Ok(Instance {
            definition: row.definition.clone(),
            tenant: tenant(&row.tenant),
            name: row.name.clone(),
            business_key: row.business_key.clone(),
            business_status: row.business_status.clone(),
            started: self.known_time(row.started, &row.id)?,
            start_user: row.start_user.clone(),
            start_element: row.start_element.clone(),
            suspended: row.is_suspended(),
            super_execution: caller.map(|caller| self.serials.of(&caller.id)),
            super_instance: caller.map(|caller| self.serials.of(&caller.instance)),
        })
    }

    fn finished_instance(&mut self, row: &'r rows::PastInstance) -> Result<(), Obstacle> {
        let ending =
            self.ending(row.ended, &row.end_user, &row.delete_reason).ok_or_else(|| missing(&row.id, "end"))?;
        let instance = Instance {
            definition: row.definition.clone(),
            tenant: tenant(&row.tenant),
            name: row.name.clone(),
            business_key: row.business_key.clone(),
            business_status: row.business_status.clone(),
            started: self.known_time(row.started, &row.id)?,
            start_user: row.start_user.clone(),
            start_element: row.start_element.clone(),
            suspended: false,
            super_execution: None,
            super_instance: self.serials.of_optional(&row.super_instance),
        };
        let serial = self.serials.of(&row.id);
        self.past.push(Past::Instance { serial, row: instance, ending, end_element: row.end_element.clone() });
        Ok(())
    }

    pub(super) fn activities(&mut self) -> Result<(), Obstacle> {
        let mut visits: Vec<_> = self.rows.activities.iter().chain(&self.rows.past_activities).collect();
        visits.sort_by_key(|row| (row.started, row.order, creation_order(&row.id)));
        for row in visits {
            let serial = self.serials.of(&row.id);
            let activity = Activity {
                instance: self.serials.of(&row.instance),
                execution: self.serials.of(&row.execution),
                element: row.element.clone(),
                name: row.name.clone(),
                kind: row.kind.clone(),
                started: self.known_time(row.started, &row.id)?,
                task: self.serials.of_optional(&row.task),
                assignee: row.assignee.clone(),
                called_instance: self.serials.of_optional(&row.called_instance),
            };
            match self.ending(row.ended, &row.completed_by, &row.delete_reason) {
                Some(ending) => self.past.push(Past::Activity { serial, row: activity, ending }),
                None => self.live.activities.push((serial, activity)),
            }
        }
        Ok(())
    }

    pub(super) fn subscriptions(&mut self) -> Result<(), Obstacle> {
        for row in &self.rows.subscriptions {
            let kind = match &*row.kind {
                "message" => SubscriptionKind::Message,
                "signal" => SubscriptionKind::Signal,
                other => return Err(Obstacle::Unsupported(format!("a subscription to a '{other}' event"))),
            };
            let subscription = Subscription {
                instance: self.serials.of(&self.execution(&row.execution)?.instance),
                execution: self.serials.of(&row.execution),
                element: row.element.clone().ok_or_else(|| missing(&row.id, "element"))?,
                kind,
                name: row.name.clone().ok_or_else(|| missing(&row.id, "event name"))?,
                instance_scoped: row.configuration.as_deref() == Some(r#"{"scope":"processInstance"}"#),
                created: self.known_time(row.created, &row.id)?,
            };
            self.live.subscriptions.push((self.serials.of(&row.id), subscription));
        }
        Ok(())
    }
}
