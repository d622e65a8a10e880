//! Moving an instance to another definition (`ProcessInstanceMigrationManagerImpl`).
//!
//! A token that stays at the same kind of wait state keeps its execution, with its task, job or called instance.
//! Any other is cancelled, and enters its target anew. Sub-processes are always closed and opened again.

mod plan;

use std::sync::Arc;

use self::plan::Leg;
use super::change_state::{Move, arrivals};
use crate::command::{Migration, Variables};
use crate::definition::{Definition, Node, NodeKind, Trigger, UserTask};
use crate::expr::Access;
use crate::state::{SubscriptionKey, TaskKey};
use crate::transition::removal::Cause;
use crate::transition::token::{Role, Token};
use crate::transition::{Result, Transition, failed, serials};
use crate::{Name, Serial};

impl Transition<'_> {
    pub(super) fn migrate(&mut self, instance: Serial, migration: &Migration) -> Result {
        let target = self.context.definitions.by_id(&migration.definition)?;
        let tenant = &self.instance_of(instance)?.tenant;
        if *tenant != target.tenant {
            return failed(format!("Tenant mismatch between the instance ('{tenant}') and '{}'", target.id));
        }
        let (model, legs) = (target.model.clone(), self.plan_migration(instance, &target.model, &migration.mappings)?);
        self.set_all(instance, Access::Nearest, &migration.variables)?;
        // What is cancelled tells the listeners of the old definition.
        let locals = legs.iter().map(|leg| self.depart(instance, leg, &model)).collect::<Result<Vec<_>>>()?;
        self.tree.instances.update(instance, |row| row.definition = target.id);

        let mut scopes = Move::from_scratch(model.clone());
        for (leg, locals) in legs.iter().zip(locals) {
            for &index in &leg.targets {
                let at = |execution| Token { execution, model: model.clone(), index };
                if model[index].starts_handler() {
                    let armed = at(self.spawn(instance, &model[index].id, Role::Armed)?);
                    self.arm(&armed)?;
                    continue;
                }
                let parent = self.open_scopes(&mut scopes, instance, index)?;
                if leg.keeps_execution {
                    self.carry_over(leg, &at(leg.tokens[0].execution), parent)?;
                    continue;
                }
                for _ in 0..arrivals(&model[index], &leg.tokens) {
                    let arrived = at(self.spawn(parent, &model[index].id, Role::Active)?);
                    if arrived.id == leg.tokens[0].id {
                        self.set_all(arrived.execution, Access::Local, &locals)?;
                    }
                    self.land(&arrived)?;
                }
            }
        }
        Ok(())
    }

    /// Removes what does not come along, and gives the local variables that do.
    fn depart(&mut self, instance: Serial, leg: &Leg, model: &Arc<Definition>) -> Result<Variables> {
        let targets = leg.targets.iter().map(|&target| &*model[target].id).collect::<Vec<_>>().join(",");
        let [own, below] = ["", "parent "].map(|whose| Name::from(format!("Change {whose}activity to {targets}")));
        let locals = self.local_variables(leg.tokens[0].execution).filter(|_| leg.keeps_locals);
        let locals = locals.map(|(name, value)| (name.clone(), value.clone())).collect();
        for token in &leg.tokens {
            let outermost = self.outermost_scope(token.execution);
            if leg.keeps_execution {
                for boundary in self.child_serials(token.execution) {
                    if !self.keeps_boundary(token, &self.token(boundary)?, &model[leg.targets[0]], model) {
                        self.remove(boundary, Cause::reason(&below))?;
                    }
                }
                self.tree.executions.update(token.execution, |row| row.parent = Some(instance));
            } else {
                self.remove_below(token.execution, None, Cause::reason(&below))?;
                self.remove(token.execution, Cause::reason(&own))?;
            }
            outermost.map_or(Ok(()), |scope| self.remove_all(scope, Cause::reason(&own)))?;
        }
        Ok(locals)
    }

    /// `sameBoundaryEventDefinition`. A kept timer keeps its due date.
    fn keeps_boundary(&self, host: &Token, event: &Token, new_host: &Node, model: &Definition) -> bool {
        let counterpart = new_host.boundaries.iter().map(|&new| &model[new]).find(|new| new.id == event.id);
        let is_subscribed = self.tree.subscriptions.find(SubscriptionKey::Execution(event.execution)).next().is_some();
        let is_unchanged = match (event.kind.trigger(), counterpart.and_then(|new| new.kind.trigger())) {
            (Some(Trigger::Timer(old)), Some(Trigger::Timer(new))) => {
                old.kind == new.kind && old.value.source() == new.value.source()
            }
            (Some(Trigger::Message(old)), Some(Trigger::Message(new))) => is_subscribed && old.source() == new.source(),
            (Some(Trigger::Signal(old)), Some(Trigger::Signal(new))) => {
                is_subscribed && old.name.source() == new.name.source()
            }
            _ => false,
        };
        is_unchanged && host.id == new_host.id && self.context.dialect.migrates_gently()
    }

    /// `migrateExecutionEntity`. History shows no visit to the boundary events that it attaches.
    fn carry_over(&mut self, leg: &Leg, token: &Token, parent: Serial) -> Result {
        let visit = self.open_activity(token.execution);
        self.tree
            .executions
            .update(token.execution, |row| (row.parent, row.element) = (Some(parent), Some(token.id.clone())));
        let tasks = serials(self.tree.tasks.find(TaskKey::Execution(token.execution)));
        if let (NodeKind::UserTask(settings), Some(visit), &[task]) = (&token.kind, visit, &tasks[..]) {
            self.tree.activities.update(visit, |row| (row.element, row.name) = (token.id.clone(), token.name.clone()));
            self.relabel_task(token, task, settings)?;
        }
        let mut attached = Vec::new();
        for &index in &token.boundaries {
            let id = &token.model[index].id;
            if self.waiting_boundary(token.execution, id).is_err() {
                let execution = self.spawn(token.execution, id, Role::Active)?;
                attached.push(Token { execution, model: token.model.clone(), index });
            }
        }
        self.arm_all(&attached)?;
        tasks
            .into_iter()
            .filter(|_| leg.assignee.is_some())
            .try_for_each(|task| self.assign(task, leg.assignee.clone()))
    }

    fn relabel_task(&mut self, token: &Token, task: Serial, settings: &UserTask) -> Result {
        let name = self.text(token.execution, settings.name.as_ref())?;
        let description = self.text(token.execution, settings.description.as_ref())?;
        let form_key = self.text(token.execution, settings.form_key.as_ref())?;
        let category = self.text(token.execution, settings.category.as_ref())?;
        self.save_task(task, |row| {
            (row.element, row.name, row.description) = (Some(token.id.clone()), name, description);
            (row.form_key, row.category) = (form_key, category);
        })
    }
}
