//! Rebuilds a tree on Flowable: an instance of the landing model takes the tokens, and is migrated to the real one.
//!
//! Migrating from a copy of the real model drops tasks without an error, and changing state on the real model runs
//! listeners. From a flat model, neither happens. A plain instance has its tokens mapped; any other is grafted.

use std::collections::{BTreeMap, HashMap};

use flowshift_engine::state::{ExecutionKey, Past};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Dialect, Name, Serial, Tree};
use flowshift_flowable::UpstreamError;
use flowshift_flowable::upstream::escape;
use serde_json::json;

use super::graft::{Graft, Ground, MADE_IDS};
use super::plan::{Plan, StandIn};
use super::rest::{Rest, text};
use super::strip::{Strip, element};
use crate::Obstacle;
use crate::engines::instance_path;
use crate::error::Stop;
use crate::hold::Hold;

pub struct Landing<'a, 'h> {
    pub rest: Rest<'a>,
    pub dialect: Dialect,
    pub strip: Strip,
    pub tree: &'a Tree,
    pub journal: &'a [Past],
    pub hold: &'a mut Hold<'h>,
    /// No timer may fire on Flowable before the landing is over.
    pub earliest_timer: Timestamp,
    /// Flowable's id for each row that has a counterpart so far.
    pub ids: BTreeMap<Serial, String>,
}

impl Landing<'_, '_> {
    pub async fn land(&mut self, plan: &Plan<'_>) -> Result<(), Stop> {
        let id = self.strip.start(self.rest).await?;
        self.hold.note.landing = Some(id.clone());
        self.keep_hold(true).await?;
        self.land_instance(plan, id).await?;
        for (serial, instance) in self.tree.instances.iter() {
            if instance.suspended {
                self.rest.put(&instance_path(&self.ids[&serial]), json!({"action": "suspend"})).await?;
            }
        }
        Ok(())
    }

    /// Pairs a row with its counterpart, whose id the gateway must hold before clients can come across it.
    pub(super) async fn adopt(&mut self, serial: Serial, id: &str) -> Result<(), Stop> {
        self.hold.engines().runtime.file_ids([(id, self.tree.id())]).await?;
        self.ids.insert(serial, id.to_owned());
        self.keep_hold(false).await
    }

    async fn keep_hold(&mut self, has_news: bool) -> Result<(), Stop> {
        let is_held = (!has_news && self.hold.has_time_left()) || self.hold.renew().await?;
        if is_held { Ok(()) } else { Err(Obstacle::Busy.into()) }
    }

    async fn land_instance(&mut self, plan: &Plan<'_>, id: String) -> Result<(), Stop> {
        self.adopt(plan.serial, &id).await?;
        let path = instance_path(&id);
        if plan.instance.name.is_some() || plan.instance.business_key.is_some() {
            self.rest
                .put(&path, json!({"name": plan.instance.name, "businessKey": plan.instance.business_key}))
                .await?;
        }
        if plan.is_plain {
            self.lend_variables(plan.serial).await?;
        }
        let (stand_ins, surplus) = self.place_tokens(plan, &id).await?;
        if !(plan.is_plain && self.map(plan, &path, &stand_ins).await?) {
            self.graft(plan, &path, &stand_ins, &surplus).await?;
        }
        self.pair_executions(plan, &id).await?;

        let tree = self.tree;
        for (serial, _) in tree.executions.iter().filter(|(_, execution)| execution.instance == plan.serial) {
            self.restore_variables(serial).await?;
            self.keep_hold(false).await?;
        }
        for (serial, _) in tree.tasks.iter().filter(|(_, task)| task.instance == Some(plan.serial)) {
            self.restore_task(serial).await?;
            self.keep_hold(false).await?;
        }
        self.restore_links(plan.serial).await?;
        self.restore_notes(plan.serial).await?;
        self.compare(plan, &id).await
    }

    /// Moves the instance to one stand-in for each token. Gives their elements, and the executions that hold neither a
    /// task nor a call.
    async fn place_tokens(&mut self, plan: &Plan<'_>, id: &str) -> Result<(Vec<String>, Vec<String>), Stop> {
        let stand_ins = plan.tokens.iter().enumerate().map(|(n, token)| match token.stand_in {
            StandIn::Task(_) => element("task", n),
            StandIn::Wait => element("wait", n),
            StandIn::Call(_) => element("call", n),
        });
        let stand_ins: Vec<_> = stand_ins.collect();
        if !stand_ins.is_empty() {
            let change = json!({"cancelActivityIds": [element("start", 0)], "startActivityIds": stand_ins});
            self.rest.post(&format!("{}/change-state", instance_path(id)), change).await?;
        }

        let open = format!("/runtime/activity-instances?processInstanceId={}&sort=activityInstanceId", escape(id));
        let visits = self.rest.list(&open).await?;
        let visits = visits.iter().filter(|visit| visit["endTime"].is_null());
        let mut visits: HashMap<_, _> = visits.map(|visit| (text(visit, "activityId"), visit)).collect();
        for (token, stand_in) in plan.tokens.iter().zip(&stand_ins) {
            if matches!(token.stand_in, StandIn::Wait) {
                continue;
            }
            let visit = visits.remove(stand_in.as_str());
            let made = |field| visit.and_then(|visit| visit[field].as_str());
            let made = |field| made(field).ok_or_else(|| differs(format!("nothing stands in for '{}'", token.element)));
            self.adopt(token.execution, made("executionId")?).await?;
            if let StandIn::Task(task) = token.stand_in {
                self.adopt(task, made("taskId")?).await?;
                // Here no assignment listener hears it.
                self.restore_fields(task).await?;
            } else if let StandIn::Call(called) = &token.stand_in {
                Box::pin(self.land_instance(called, made("calledProcessInstanceId")?.to_owned())).await?;
            }
        }
        Ok((stand_ins, visits.into_values().map(|visit| text(visit, "executionId").to_owned()).collect()))
    }

    /// `false` if Flowable refuses, as it does when it can no longer evaluate a task's name. Nothing has changed then.
    async fn map(&self, plan: &Plan<'_>, path: &str, stand_ins: &[String]) -> Result<bool, Stop> {
        let mappings = plan.tokens.iter().zip(stand_ins);
        let mappings = mappings.map(|(token, from)| json!({"fromActivityId": from, "toActivityId": token.element}));
        let mappings: Vec<_> = mappings.collect();
        let migration = json!({"toProcessDefinitionId": plan.instance.definition, "activityMappings": mappings});
        match self.rest.post(&format!("{path}/migrate"), migration).await {
            Err(UpstreamError::Status { .. }) => Ok(false),
            migrated => Ok(migrated.map(|_| true)?),
        }
    }

    async fn graft(
        &mut self,
        plan: &Plan<'_>,
        path: &str,
        stand_ins: &[String],
        surplus: &[String],
    ) -> Result<(), Stop> {
        let ground = Ground { ids: &self.ids, stand_ins, surplus, earliest_timer: self.earliest_timer };
        let Graft { before, after, made } = Graft::of(self.tree, plan, &ground);
        let migration = json!({
            "toProcessDefinitionId": plan.instance.definition,
            "preUpgradeScript": before.into_json(),
            "postUpgradeScript": after.into_json(),
        });
        self.rest.post(&format!("{path}/migrate"), migration).await?;
        // The variable goes when the instance is given its own.
        let ids = self.rest.get(&format!("{path}/variables/{MADE_IDS}")).await?;
        for (serial, id) in made.into_iter().zip(text(&ids, "value").split_whitespace()) {
            self.adopt(serial, id).await?;
        }
        Ok(())
    }

    /// Finds the counterpart of every execution, under that of its parent. Flowable may have no others.
    async fn pair_executions(&mut self, plan: &Plan<'_>, id: &str) -> Result<(), Stop> {
        let executions = self.rest.list(&format!("/runtime/executions?processInstanceId={}", escape(id))).await?;
        let mut free: HashMap<(&str, &str), Vec<&str>> = HashMap::new();
        for row in executions.iter().filter(|row| text(row, "id") != id) {
            free.entry((text(row, "parentId"), text(row, "activityId"))).or_default().push(text(row, "id"));
        }

        let (tree, mut parents) = (self.tree, vec![(plan.serial, id)]);
        while let Some((parent, parent_id)) = parents.pop() {
            for (serial, execution) in tree.executions.find(ExecutionKey::Parent(parent)) {
                let element = execution.element.as_deref().unwrap_or_default();
                let (known, candidates) = (self.ids.get(&serial), free.entry((parent_id, element)).or_default());
                let found = candidates.iter().position(|candidate| known.is_none_or(|known| known == candidate));
                let counterpart =
                    candidates.swap_remove(found.ok_or_else(|| differs(format!("no token is at '{element}'")))?);
                if known.is_none() {
                    self.adopt(serial, counterpart).await?;
                }
                parents.push((serial, counterpart));
            }
        }
        match free.into_iter().find(|(_, surplus)| !surplus.is_empty()) {
            Some(((_, element), _)) => Err(differs(format!("a further token is at '{element}'"))),
            None => Ok(()),
        }
    }

    /// Pairs of the id that clients know and the one that Flowable gave.
    pub fn into_ids(self) -> Vec<(Name, Name)> {
        self.ids.into_iter().map(|(serial, id)| (self.tree.public_id(serial).as_str().into(), id.into())).collect()
    }
}

pub(super) fn differs(how: String) -> Stop {
    Obstacle::Misland(how).into()
}
