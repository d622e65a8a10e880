//! Rebuilds a tree on Flowable: an instance of the landing model takes the tokens, and is migrated to the real one.
//!
//! Migrating from a copy of the real model drops tasks without an error, and changing state on the real model runs
//! listeners. From a flat model, neither happens.

use std::collections::{BTreeMap, HashMap, HashSet};

use flowshift_engine::definition::NodeKind;
use flowshift_engine::state::{ExecutionKey, Past, TaskKey};
use flowshift_engine::{Dialect, Name, Serial, Tree};
use flowshift_flowable::upstream::escape;
use serde_json::{Value as Json, json};

use super::plan::{Plan, StandIn, is_restored};
use super::rest::{Rest, text};
use super::strip::{Script, Strip, element};
use crate::Obstacle;
use crate::engines::instance_path;
use crate::error::Stop;
use crate::hold::Hold;
use crate::source::Root;

pub struct Landing<'a, 'h> {
    pub rest: Rest<'a>,
    pub dialect: Dialect,
    pub strip: Strip,
    pub tree: &'a Tree,
    pub journal: &'a [Past],
    pub hold: &'a mut Hold<'h>,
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
        self.lend_variables(plan.serial).await?;

        let mappings = self.place_tokens(plan, &id).await?;
        let migration = json!({"toProcessDefinitionId": plan.instance.definition, "activityMappings": mappings});
        self.rest.post(&format!("{path}/migrate"), migration).await?;

        // Timers come first, because migration started them afresh from the model.
        self.pair_executions(plan, &id).await?;
        self.restore_timers(plan, &id).await?;
        self.restore_external_jobs(plan.serial, &id).await?;
        let tree = self.tree;
        for (serial, execution) in tree.executions.iter() {
            if execution.instance == plan.serial && self.ids.contains_key(&serial) {
                self.restore_variables(serial).await?;
            }
        }
        for (serial, _) in tree.tasks.iter().filter(|(_, task)| task.instance == Some(plan.serial)) {
            self.restore_task(serial).await?;
        }
        self.restore_links(plan.serial).await?;
        self.restore_notes(plan.serial).await?;
        self.compare(plan, &id).await
    }

    /// Moves the instance to one stand-in for each token, and says what each is to become.
    async fn place_tokens(&mut self, plan: &Plan<'_>, id: &str) -> Result<Vec<Json>, Stop> {
        let stand_ins = plan.tokens.iter().enumerate().map(|(n, token)| match token.stand_in {
            StandIn::Task(_) => element("task", n),
            StandIn::Wait => element("wait", n),
            StandIn::Call(_) => element("call", n),
        });
        let stand_ins: Vec<_> = stand_ins.collect();
        let change = json!({"cancelActivityIds": [element("start", 0)], "startActivityIds": stand_ins});
        self.rest.post(&format!("{}/change-state", instance_path(id)), change).await?;

        let visits = self
            .rest
            .list(&format!("/runtime/activity-instances?processInstanceId={}&sort=activityInstanceId", escape(id)))
            .await?;
        let visits: HashMap<_, _> = visits.iter().map(|visit| (text(visit, "activityId"), visit)).collect();
        for (token, stand_in) in plan.tokens.iter().zip(&stand_ins) {
            let made = |field| visits.get(stand_in.as_str()).and_then(|visit| visit[field].as_str());
            let made = |field| made(field).ok_or_else(|| differs(format!("nothing stands in for '{}'", token.element)));
            match &token.stand_in {
                StandIn::Task(task) => {
                    self.adopt(*task, made("taskId")?).await?;
                    // Here no assignment listener hears it.
                    self.restore_fields(*task).await?;
                }
                StandIn::Call(called) => {
                    Box::pin(self.land_instance(called, made("calledProcessInstanceId")?.to_owned())).await?;
                }
                StandIn::Wait => {}
            }
        }
        let mappings = plan.tokens.iter().zip(stand_ins);
        Ok(mappings.map(|(token, from)| json!({"fromActivityId": from, "toActivityId": token.element})).collect())
    }

    /// Finds the counterpart of every execution, and of the tasks that migration made. Flowable may have no others.
    async fn pair_executions(&mut self, plan: &Plan<'_>, id: &str) -> Result<(), Stop> {
        let tree = self.tree;
        let tasks = self.rest.list(&format!("/runtime/tasks?processInstanceId={}", escape(id))).await?;
        let execution_of: HashMap<_, _> =
            tasks.iter().map(|task| (text(task, "id"), text(task, "executionId"))).collect();
        let task_of: HashMap<_, _> = execution_of.iter().map(|(task, execution)| (*execution, *task)).collect();

        let executions = self.rest.list(&format!("/runtime/executions?processInstanceId={}", escape(id))).await?;
        let mut free: HashMap<(&str, &str), Vec<&str>> = HashMap::new();
        for row in executions.iter().filter(|row| text(row, "id") != id) {
            free.entry((text(row, "parentId"), text(row, "activityId"))).or_default().push(text(row, "id"));
        }

        let mut iterated = HashSet::new();
        let mut parents = vec![(plan.serial, id)];
        while let Some((parent, parent_id)) = parents.pop() {
            for (serial, execution) in
                tree.executions.find(ExecutionKey::Parent(parent)).filter(|(_, row)| is_restored(tree, row))
            {
                let element = execution.element.as_deref().unwrap_or_default();
                let task = tree.tasks.find(TaskKey::Execution(serial)).next().map(|(task, _)| task);
                let kept = task.and_then(|task| execution_of.get(self.ids.get(&task)?.as_str()));
                let candidates = free.entry((parent_id, element)).or_default();
                let found = candidates.iter().position(|candidate| kept.is_none_or(|kept| kept == candidate));
                let counterpart =
                    candidates.swap_remove(found.ok_or_else(|| differs(format!("no token is at '{element}'")))?);
                self.adopt(serial, counterpart).await?;
                if let Some((task, made)) = task.zip(task_of.get(counterpart)).filter(|_| kept.is_none()) {
                    self.adopt(task, made).await?;
                }
                iterated.extend(execution.multi_instance_root.then_some((counterpart, element)));
                parents.push((serial, counterpart));
            }
        }

        for (place @ (_, element), surplus) in free.into_iter().filter(|(_, surplus)| !surplus.is_empty()) {
            let kind = plan.model.find_node(element).map(|node| &plan.model[node].kind);
            if iterated.contains(&place) {
                for iteration in surplus {
                    self.strip.run(self.rest, Script::RemoveIteration, [Some(iteration), None, None]).await?;
                    // History has the iteration's real task already.
                    if let Some(task) = task_of.get(iteration) {
                        self.hold.engines().delete(&Root::Task((*task).to_owned()), false).await?;
                    }
                    self.keep_hold(false).await?;
                }
            } else if !matches!(kind, Some(NodeKind::Boundary(_) | NodeKind::Start(_))) {
                // An event that has already fired is disarmed when its timer is deleted, or else found by the comparison.
                return Err(differs(format!("a further token is at '{element}'")));
            }
        }
        Ok(())
    }

    /// Pairs of the id that clients know and the one that Flowable gave.
    pub fn into_ids(self) -> Vec<(Name, Name)> {
        self.ids.into_iter().map(|(serial, id)| (self.tree.public_id(serial).as_str().into(), id.into())).collect()
    }
}

pub(super) fn differs(how: String) -> Stop {
    Obstacle::Misland(how).into()
}
