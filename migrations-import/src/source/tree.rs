//! The rows of one call tree.

use std::collections::HashSet;

use flowshift_engine::Name;
use serde::{Deserialize, Serialize};

use super::WallTime;
use super::rows::{Activity, Attachment, Comment, Execution, Job, Link, PastInstance, Subscription, Task, Variable};
use crate::report::NO_DEFINITION;

/// What a call tree begins with. It may have finished.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Root {
    Instance(Name),
    /// A task that belongs to no process.
    Task(Name),
}

impl Root {
    pub fn id(&self) -> &Name {
        let (Self::Instance(id) | Self::Task(id)) = self;
        id
    }
}

/// Sorts rows by id. One that names both a task and an instance was read twice.
pub(super) fn normalize<R>(rows: &mut Vec<R>, id: impl Fn(&R) -> &str) {
    if !rows.is_sorted_by(|a, b| id(a) < id(b)) {
        rows.sort_unstable_by(|a, b| id(a).cmp(id(b)));
        rows.dedup_by(|a, b| id(a) == id(b));
    }
}

macro_rules! tree_rows {
    ($($(#[$note:meta])* $field:ident: $row:ty = $table:literal,)*) => {
        /// Every row of one call tree, each table in the order of its ids.
        #[derive(Debug, Clone, PartialEq, Serialize)]
        pub struct TreeRows {
            pub root: Root,
            $(
                $(#[$note])*
                #[serde(rename = $table, skip_serializing_if = "Vec::is_empty")]
                pub $field: Vec<$row>,
            )*
        }

        impl TreeRows {
            pub(super) fn new(root: Root) -> Self {
                Self { root, $($field: Vec::new(),)* }
            }

            pub(super) fn normalize(&mut self) {
                $(normalize(&mut self.$field, |row| &row.id);)*
            }
        }
    };
}

tree_rows! {
    executions: Execution = "ACT_RU_EXECUTION",
    /// With the finished steps of the running instances.
    activities: Activity = "ACT_RU_ACTINST",
    tasks: Task = "ACT_RU_TASK",
    /// With the times that history has of them.
    variables: Variable = "ACT_RU_VARIABLE",
    links: Link = "ACT_RU_IDENTITYLINK",
    subscriptions: Subscription = "ACT_RU_EVENT_SUBSCR",
    jobs: Job = "ACT_RU_JOB",
    timer_jobs: Job = "ACT_RU_TIMER_JOB",
    suspended_jobs: Job = "ACT_RU_SUSPENDED_JOB",
    dead_letter_jobs: Job = "ACT_RU_DEADLETTER_JOB",
    external_jobs: Job = "ACT_RU_EXTERNAL_JOB",
    /// Finished instances only.
    past_instances: PastInstance = "ACT_HI_PROCINST",
    /// Of the finished instances.
    past_activities: Activity = "ACT_HI_ACTINST",
    /// Finished tasks only.
    past_tasks: Task = "ACT_HI_TASKINST",
    /// What history has of the open tasks.
    recorded_tasks: Task = "ACT_HI_TASKINST (open)",
    /// Only those that no longer exist.
    past_variables: Variable = "ACT_HI_VARINST",
    past_links: Link = "ACT_HI_IDENTITYLINK",
    details: Variable = "ACT_HI_DETAIL",
    comments: Comment = "ACT_HI_COMMENT",
    attachments: Attachment = "ACT_HI_ATTACHMENT",
}

impl TreeRows {
    pub(super) fn only_notes(&self) -> Self {
        Self { comments: self.comments.clone(), attachments: self.attachments.clone(), ..Self::new(self.root.clone()) }
    }

    pub fn is_running(&self) -> bool {
        !self.executions.is_empty() || !self.tasks.is_empty()
    }

    pub fn is_finished(&self) -> bool {
        !self.is_running() && (!self.past_instances.is_empty() || !self.past_tasks.is_empty())
    }

    /// The id of the root's definition.
    pub fn definition(&self) -> &str {
        let running = self.executions.iter().map(|row| (&row.id, &row.definition));
        let finished = self.past_instances.iter().map(|row| (&row.id, &row.definition));
        running
            .chain(finished)
            .find(|(id, _)| *id == self.root.id())
            .map_or(NO_DEFINITION, |(_, definition)| definition)
    }

    /// The root's tenant and start.
    pub fn origin(&self) -> (&str, Option<WallTime>) {
        let running = self.executions.iter().map(|row| (&row.id, &row.tenant, row.started));
        let finished = self.past_instances.iter().map(|row| (&row.id, &row.tenant, row.started));
        let tasks = self.tasks.iter().chain(&self.past_tasks).map(|row| (&row.id, &row.tenant, row.created));
        let root = running.chain(finished).chain(tasks).find(|(id, ..)| *id == self.root.id());
        root.map_or(("", None), |(_, tenant, started)| (tenant.as_deref().unwrap_or_default(), started))
    }

    /// Whether the tree still runs, or does not, and on no definition that it did not run on `earlier`.
    pub fn has_the_definitions_of(&self, earlier: &Self) -> bool {
        let known: HashSet<_> = earlier.instances().map(|row| &row.definition).collect();
        (self.is_running(), self.is_finished()) == (earlier.is_running(), earlier.is_finished())
            && self.instances().all(|row| known.contains(&row.definition))
    }

    pub fn has_the_notes_of(&self, other: &Self) -> bool {
        self.comments == other.comments && self.attachments == other.attachments
    }

    /// The running instances.
    pub fn instances(&self) -> impl Iterator<Item = &Execution> {
        self.executions.iter().filter(|execution| execution.is_instance())
    }

    pub fn all_jobs(&self) -> impl Iterator<Item = &Job> {
        [&self.jobs, &self.timer_jobs, &self.suspended_jobs, &self.dead_letter_jobs, &self.external_jobs]
            .into_iter()
            .flatten()
    }
}
