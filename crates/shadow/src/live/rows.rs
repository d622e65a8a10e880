//! The rows of Flowable's lists, as far as a probe needs them. A runtime list and its history share one type.

use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use serde::Deserialize;

use crate::step::wire::{optional_time, time};
use crate::step::{InstanceState, TaskState, TimerState, Variable, Visit};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstanceRow {
    pub id: Name,
    pub process_definition_id: Name,
    pub super_process_instance_id: Option<Name>,
    #[serde(with = "time")]
    pub start_time: Timestamp,
    #[serde(default, with = "optional_time")]
    pub end_time: Option<Timestamp>,
    name: Option<Name>,
    business_key: Option<Name>,
    delete_reason: Option<Name>,
    #[serde(default)]
    variables: Vec<Variable>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ActivityRow {
    pub id: Name,
    #[serde(with = "time")]
    pub start_time: Timestamp,
    #[serde(default, with = "optional_time")]
    end_time: Option<Timestamp>,
    activity_id: Name,
    activity_type: Name,
    execution_id: Option<Name>,
    task_id: Option<Name>,
    called_process_instance_id: Option<Name>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskRow {
    pub process_instance_id: Option<Name>,
    id: Name,
    task_definition_key: Option<Name>,
    #[serde(alias = "startTime", with = "time")]
    create_time: Timestamp,
    #[serde(default, with = "optional_time")]
    end_time: Option<Timestamp>,
    #[serde(default, with = "optional_time")]
    due_date: Option<Timestamp>,
    #[serde(default, with = "optional_time")]
    claim_time: Option<Timestamp>,
    delete_reason: Option<Name>,
    name: Option<Name>,
    description: Option<Name>,
    category: Option<Name>,
    form_key: Option<Name>,
    assignee: Option<Name>,
    owner: Option<Name>,
    priority: Option<i32>,
    #[serde(default)]
    variables: Vec<Variable>,
}

#[derive(Deserialize)]
pub struct LinkRow {
    #[serde(rename = "type")]
    kind: Option<Name>,
    #[serde(alias = "userId")]
    user: Option<Name>,
    #[serde(alias = "groupId")]
    group: Option<Name>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TimerRow {
    id: Name,
    element_id: Option<Name>,
    exception_message: Option<Name>,
    #[serde(default, with = "optional_time")]
    create_time: Option<Timestamp>,
    #[serde(default, with = "optional_time")]
    due_date: Option<Timestamp>,
}

impl InstanceRow {
    pub fn into_state(self, path: Vec<Visit>) -> InstanceState {
        InstanceState {
            id: self.id,
            definition: self.process_definition_id,
            name: self.name,
            business_key: self.business_key,
            ended: self.end_time.is_some(),
            delete_reason: self.delete_reason,
            path: Some(path),
            variables: Some(Variable::sorted(self.variables)),
            ..InstanceState::default()
        }
    }
}

impl ActivityRow {
    pub fn into_visit(self) -> Visit {
        Visit {
            element: self.activity_id,
            started: self.start_time,
            ended: self.end_time,
            execution: self.execution_id.filter(|_| &*self.activity_type != "sequenceFlow"),
            task: self.task_id,
            called: self.called_process_instance_id,
        }
    }
}

impl TaskRow {
    /// `None` for a task that no element made.
    pub fn into_state(self) -> Option<TaskState> {
        Some(TaskState {
            id: self.id,
            element: self.task_definition_key?,
            created: self.create_time,
            ended: self.end_time,
            delete_reason: self.delete_reason,
            name: self.name,
            description: self.description,
            category: self.category,
            form_key: self.form_key,
            assignee: self.assignee,
            owner: self.owner,
            priority: self.priority.unwrap_or_default(),
            due: self.due_date,
            claimed: self.claim_time,
            variables: Variable::sorted(self.variables),
            ..TaskState::default()
        })
    }
}

impl LinkRow {
    pub fn add_to(self, task: &mut TaskState) {
        match self.kind.as_deref() {
            Some("candidate") => {
                task.candidate_users.extend(self.user);
                task.candidate_groups.extend(self.group);
            }
            Some("assignee") => task.assignees.extend(self.user),
            _ => {}
        }
    }
}

impl TimerRow {
    /// `None` for a failed job that waits for its next attempt, which Flowable lists among the timers.
    pub fn into_state(self) -> Option<TimerState> {
        let element = self.element_id.filter(|_| self.exception_message.is_none())?;
        Some(TimerState { id: self.id, element, created: self.create_time?, due: self.due_date? })
    }
}
