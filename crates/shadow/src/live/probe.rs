//! Reads a flow's state from Flowable, with GET requests only.
//!
//! History shows a flow even after it has ended, so it is read first. Where the history level leaves a part out,
//! the runtime tables stand in, and what neither shows is left out of the snapshot.

use std::collections::{HashMap, HashSet};

use flowshift_engine::time::Timestamp;
use flowshift_engine::value::Value;
use flowshift_engine::{Name, java};
use flowshift_flowable::upstream::{Page, escape};
use flowshift_flowable::{Request, UpstreamError};
use http::Method;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::budget::Allowance;
use super::definitions::Definitions;
use super::rows::{ActivityRow, InstanceRow, LinkRow, TaskRow, TimerRow};
use crate::creation_order;
use crate::model::{Model, ModelError};
use crate::step::{InstanceState, Snapshot, TaskState};

/// A flow beyond these would take more than its share of the budget.
const MAX_VISITS: usize = 10_000;
const MAX_ROWS: usize = 1000;
const MAX_DECIMALS: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("the definition {0} is no longer deployed")]
    Undeployed(Name),
    #[error("the flow is too large to be compared")]
    TooLarge,
    #[error("a job moved the flow while it was being read")]
    Moved,
}

pub struct Probe<'a> {
    pub definitions: &'a Definitions,
    pub allowance: Allowance<'a>,
    /// The last snapshot. What cannot have changed since is not read again.
    pub before: Option<&'a Snapshot>,
    /// The ids that requests have addressed since.
    pub touched: &'a HashSet<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tables {
    History,
    Runtime,
}

impl Tables {
    fn instances(self) -> &'static str {
        if self == Self::History { "/history/historic-process-instances" } else { "/runtime/process-instances" }
    }

    fn instance(self, id: &str) -> String {
        let filter = if self == Self::History { "processInstanceId" } else { "id" };
        format!("{}?{filter}={}", self.instances(), escape(id))
    }

    fn activities(self, id: &str) -> String {
        let list =
            if self == Self::History { "history/historic-activity-instances" } else { "runtime/activity-instances" };
        format!("/{list}?processInstanceId={}", escape(id))
    }

    fn tasks(self) -> &'static str {
        if self == Self::History { "/history/historic-task-instances" } else { "/runtime/tasks" }
    }
}

impl Probe<'_> {
    pub async fn flow(&mut self, root: &Name, definition: &Name, at: Timestamp) -> Result<Snapshot, ProbeError> {
        let mut instances: Vec<InstanceState> = Vec::new();
        let mut moving = Vec::new();
        let mut waiting = vec![(root.clone(), definition.clone())];
        while let Some((id, definition)) = waiting.pop() {
            let before = self.before.and_then(|before| before.instance(&id));
            let instance = match before.filter(|before| before.ended) {
                Some(finished) => finished.clone(),
                None => self.instance(id, definition, before, &mut moving).await?,
            };
            let called = instance.visits().iter().rev().filter_map(|visit| visit.called.clone());
            waiting.extend(called.map(|id| (id, Name::default())));
            // Nothing at all may be known of a called instance that has ended.
            instances.extend(Some(instance).filter(|instance| !instance.definition.is_empty()));
            if instances.len() > MAX_ROWS {
                return Err(ProbeError::TooLarge);
            }
        }
        for (activities, length) in moving {
            if self.get::<Page<IgnoredAny>>(&format!("{activities}&size=1")).await?.total != length {
                return Err(ProbeError::Moved);
            }
        }
        Ok(Snapshot { at, instances })
    }

    /// `moving` gets the lists whose length must be checked again, since a job may have added to them.
    async fn instance(
        &mut self,
        id: Name,
        definition: Name,
        before: Option<&InstanceState>,
        moving: &mut Vec<(String, u64)>,
    ) -> Result<InstanceState, ProbeError> {
        let mut found = None;
        for tables in [Tables::History, Tables::Runtime] {
            let Some(row) = self.instance_row(tables, &id).await? else { continue };
            let activities: Vec<ActivityRow> = self.all(&tables.activities(&id), MAX_VISITS).await?;
            if !activities.is_empty() || tables == Tables::Runtime {
                found = Some((tables, row, activities));
                break;
            }
        }
        let Some((tables, mut row, mut activities)) = found else {
            return Ok(InstanceState { id, definition, ended: true, ..InstanceState::default() });
        };
        let model = self.definitions.model(&row.process_definition_id).await?;
        let is_called = row.super_process_instance_id.is_some() || definition.is_empty();
        if row.end_time.is_none() && (model.moves_by_itself || is_called) {
            moving.push((tables.activities(&id), activities.len() as u64));
            // The variables must not be older than the path.
            row =
                self.instance_row(tables, &id).await?.filter(|row| row.end_time.is_none()).ok_or(ProbeError::Moved)?;
        }
        sort_by_age(&mut activities, |activity| (activity.start_time, &activity.id));
        let mut instance = row.into_state(activities.into_iter().map(ActivityRow::into_visit).collect());
        if !model.source.flowable.dialect().has_big_number_types() {
            self.decimals(tables, &mut instance, before).await?;
        }
        instance.tasks = self.tasks(tables, &instance, before).await?;
        self.timers(&mut instance, &model).await?;
        Ok(instance)
    }

    async fn instance_row(&mut self, tables: Tables, id: &str) -> Result<Option<InstanceRow>, ProbeError> {
        Ok(self.get::<Page<_>>(&format!("{}&includeProcessVariables=true", tables.instance(id))).await?.data.pop())
    }

    /// Reads the digits that Flowable 6 keeps in a serialized `BigDecimal`. A variable that was some other object
    /// the last time is not read again.
    async fn decimals(
        &mut self,
        tables: Tables,
        instance: &mut InstanceState,
        before: Option<&InstanceState>,
    ) -> Result<(), ProbeError> {
        let was_other = |name: &str| {
            before.and_then(|it| it.variable(name)).is_some_and(|it| it.is_hidden() && it.decimal.is_none())
        };
        let serialized = instance
            .variables
            .iter_mut()
            .flatten()
            .filter(|it| it.kind.as_deref() == Some("serializable") && !was_other(&it.name));
        for variable in serialized.take(MAX_DECIMALS) {
            self.allowance.take().await;
            let target =
                format!("{}/{}/variables/{}/data", tables.instances(), escape(&instance.id), escape(&variable.name));
            let answer = self.definitions.upstream().send(&Request::new(Method::GET, &target)).await?;
            if let Ok(Value::Decimal(decimal)) = java::read(answer.body()) {
                variable.decimal = Some(decimal.to_plain_string());
            }
        }
        Ok(())
    }

    async fn tasks(
        &mut self,
        tables: Tables,
        instance: &InstanceState,
        before: Option<&InstanceState>,
    ) -> Result<Vec<TaskState>, ProbeError> {
        let known: HashMap<&Name, &TaskState> =
            before.iter().flat_map(|it| &it.tasks).map(|task| (&task.id, task)).collect();
        let visited =
            || instance.visits().iter().filter_map(|visit| Some((visit.task.as_ref()?, visit.ended.is_some())));
        let list = |tables: Tables| {
            format!("{}?processInstanceId={}&includeTaskLocalVariables=true", tables.tasks(), escape(&instance.id))
        };
        let is_finished = |task: &&&TaskState| task.ended.is_some();

        let mut tasks: Vec<TaskState> = Vec::new();
        // History lags behind what a listener does to an open task.
        if !instance.ended && visited().any(|(_, ended)| !ended) {
            let rows: Vec<TaskRow> = self.all(&list(Tables::Runtime), MAX_ROWS).await?;
            tasks.extend(rows.into_iter().filter_map(TaskRow::into_state));
        }
        // A visit can stay open after its task has ended.
        let open: HashSet<Name> = tasks.iter().map(|task| task.id.clone()).collect();
        let has_newly_ended = |(id, _)| !open.contains(id) && known.get(id).filter(is_finished).is_none();
        if tables == Tables::History && visited().any(has_newly_ended) {
            let rows: Vec<TaskRow> = self.all(&format!("{}&finished=true", list(Tables::History)), MAX_ROWS).await?;
            tasks.extend(rows.into_iter().filter_map(TaskRow::into_state).filter(|task| !open.contains(&task.id)));
        } else {
            tasks.extend(known.values().filter(is_finished).map(|task| (*task).clone()));
        }
        sort_by_age(&mut tasks, |task| (task.created, &task.id));

        for task in &mut tasks {
            match known.get(&task.id).filter(|known| known.ended == task.ended && !self.touched.contains(&task.id)) {
                Some(known) => {
                    task.candidate_users.clone_from(&known.candidate_users);
                    task.candidate_groups.clone_from(&known.candidate_groups);
                    task.assignees.clone_from(&known.assignees);
                }
                None => self.links(tables, task).await?.into_iter().for_each(|link| link.add_to(task)),
            }
        }
        Ok(tasks)
    }

    /// Only history has a task's former assignees. It has no links at all below the level `audit`.
    async fn links(&mut self, tables: Tables, task: &TaskState) -> Result<Vec<LinkRow>, ProbeError> {
        let tables =
            if task.ended.is_some() || self.definitions.keeps_task_history() { tables } else { Tables::Runtime };
        for tables in [tables, Tables::Runtime] {
            self.allowance.take().await;
            let target = format!("{}/{}/identitylinks", tables.tasks(), escape(&task.id));
            if let Some(links) = self.definitions.upstream().find(&target).await? {
                return Ok(links);
            }
        }
        Err(ProbeError::Moved)
    }

    async fn timers(&mut self, instance: &mut InstanceState, model: &Model) -> Result<(), ProbeError> {
        if model.has_timers && !instance.ended {
            let target = format!("/management/timer-jobs?processInstanceId={}", escape(&instance.id));
            let rows: Vec<TimerRow> = self.all(&target, MAX_ROWS).await?;
            instance.timers = rows.into_iter().filter_map(TimerRow::into_state).collect();
            sort_by_age(&mut instance.timers, |timer| (timer.created, &timer.id));
        }
        Ok(())
    }

    /// One page, since Flowable may repeat and skip rows between two.
    async fn all<T: DeserializeOwned>(&mut self, list: &str, limit: usize) -> Result<Vec<T>, ProbeError> {
        let page: Page<T> = self.get(&format!("{list}&size={limit}")).await?;
        if page.total > limit as u64 { Err(ProbeError::TooLarge) } else { Ok(page.data) }
    }

    async fn get<T: DeserializeOwned>(&mut self, target: &str) -> Result<T, ProbeError> {
        self.allowance.take().await;
        Ok(self.definitions.upstream().get(target).await?)
    }

    /// The running root instance that a task or an instance belongs to.
    pub async fn root_of(&mut self, id: &str, is_task: bool) -> Result<Option<InstanceRow>, ProbeError> {
        let mut instance = Some(Name::from(id));
        if is_task {
            self.allowance.take().await;
            let task = self
                .definitions
                .upstream()
                .find::<TaskRow>(&format!("{}/{}", Tables::History.tasks(), escape(id)))
                .await?;
            instance = task.and_then(|task| task.process_instance_id);
        }
        while let Some(id) = instance {
            let Some(row) = self.get::<Page<InstanceRow>>(&Tables::History.instance(&id)).await?.data.pop() else {
                break;
            };
            if row.super_process_instance_id.is_none() {
                return Ok(Some(row).filter(|row| row.end_time.is_none()));
            }
            instance = row.super_process_instance_id;
        }
        Ok(None)
    }
}

fn sort_by_age<R>(rows: &mut [R], time_and_id: fn(&R) -> (Timestamp, &Name)) {
    rows.sort_by(|a, b| {
        let ((a_time, a_id), (b_time, b_id)) = (time_and_id(a), time_and_id(b));
        a_time.cmp(&b_time).then_with(|| creation_order(a_id).cmp(&creation_order(b_id)))
    });
}
