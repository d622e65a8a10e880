//! Sets the timers of a landing, and checks that it waits for all that the native instance waits for.

use std::collections::BTreeSet;

use flowshift_engine::Serial;
use flowshift_engine::definition::Trigger;
use flowshift_engine::state::{Job, JobKind, SubscriptionKind};
use flowshift_engine::time::Timestamp;
use flowshift_flowable::upstream::{Page, escape};
use flowshift_flowable::{Request, Service};
use http::Method;
use serde_json::Value as Json;

use super::landing::{Landing, differs};
use super::plan::Plan;
use super::rest::text;
use super::strip::Script;
use crate::engines::instance_path;
use crate::error::Stop;
use crate::zone::instant;

impl Landing<'_, '_> {
    pub(super) async fn restore_timers(&mut self, plan: &Plan<'_>, id: &str) -> Result<(), Stop> {
        let list = format!("/management/timer-jobs?processInstanceId={}", escape(id));
        let started = self.rest.list(&list).await?;
        for timer in &started {
            let job = text(timer, "id");
            let Some((_, ours)) = self.job_beside(timer) else {
                self.rest.delete(&format!("/management/timer-jobs/{}", escape(job))).await?;
                continue;
            };
            let due = ours.due.unwrap_or_default();
            let (script, when) = match &ours.kind {
                JobKind::Timer { repeat: Some(repeat), .. } => (Script::SetTimerCycle, cycle_from(repeat, due)),
                _ => (Script::SetTimerDate, due.to_string()),
            };
            let node = plan.model.find_node(text(timer, "elementId"));
            let end = match node.and_then(|node| plan.model[node].kind.trigger()) {
                Some(Trigger::Timer(declared)) => declared.end_date.as_ref().map(|end| end.source()),
                _ => None,
            };
            self.strip.run(self.rest, script, [Some(job), Some(&when), end]).await?;
        }

        // Rescheduling makes a new job.
        for timer in if started.is_empty() { Vec::new() } else { self.rest.list(&list).await? } {
            match self.job_beside(&timer).filter(|(_, ours)| ours.due == instant(&timer["dueDate"])) {
                Some((serial, _)) => self.adopt(serial, text(&timer, "id")).await?,
                None => {
                    return Err(differs(format!(
                        "the timer of '{}' is due at another time",
                        text(&timer, "elementId")
                    )));
                }
            }
        }
        Ok(())
    }

    pub(super) async fn restore_external_jobs(&mut self, instance: Serial, id: &str) -> Result<(), Stop> {
        let is_external = |job: &Job| job.instance == instance && matches!(job.kind, JobKind::External { .. });
        let count = self.tree.jobs.iter().filter(|(_, job)| is_external(job)).count();
        if count == 0 {
            return Ok(());
        }
        let list = Request::new(Method::GET, &format!("/jobs?processInstanceId={}&size={count}", escape(id)));
        let page = self.rest.0.call(&Request { service: Service::ExternalJobs, ..list }).await?;
        for job in serde_json::from_slice::<Page<Json>>(&page).map_or(Vec::new(), |page| page.data) {
            if let Some((serial, _)) = self.job_beside(&job) {
                self.adopt(serial, text(&job, "id")).await?;
            }
        }
        Ok(())
    }

    /// What the steps before have not read back.
    pub(super) async fn compare(&self, plan: &Plan<'_>, id: &str) -> Result<(), Stop> {
        let tree = self.tree;
        let jobs =
            tree.jobs.iter().filter(|(_, job)| job.instance == plan.serial).map(|(serial, job)| (serial, &job.element));
        if let Some((_, element)) = jobs.into_iter().find(|(serial, _)| !self.ids.contains_key(serial)) {
            return Err(differs(format!("'{}' has no job", element.as_deref().unwrap_or_default())));
        }

        let shown = self.rest.get(&instance_path(id)).await?;
        let instance = plan.instance;
        for (field, ours) in [
            ("processDefinitionId", Some(&instance.definition)),
            ("businessKey", instance.business_key.as_ref()),
            ("name", instance.name.as_ref()),
        ] {
            if text(&shown, field) != ours.map_or("", |ours| ours) {
                return Err(differs(format!("the instance's {field} reads back differently")));
            }
        }

        let tasks = self.rest.list(&format!("/runtime/tasks?processInstanceId={}", escape(id))).await?;
        let theirs: BTreeSet<_> =
            tasks.iter().map(|task| (text(task, "id"), text(task, "taskDefinitionKey"))).collect();
        let ours = tree.tasks.iter().filter(|(_, task)| task.instance == Some(plan.serial));
        if theirs
            != ours.map(|(serial, task)| (self.id_of(serial), task.element.as_deref().unwrap_or_default())).collect()
        {
            return Err(differs("other tasks are open".into()));
        }

        let events = self.rest.list(&format!("/runtime/event-subscriptions?processInstanceId={}", escape(id))).await?;
        let theirs = events.iter().map(|row| ["executionId", "eventType", "eventName"].map(|field| text(row, field)));
        let ours = tree.subscriptions.iter().filter(|(_, row)| row.instance == plan.serial).map(|(_, row)| {
            [
                self.id_of(row.execution),
                if row.kind == SubscriptionKind::Message { "message" } else { "signal" },
                &row.name,
            ]
        });
        match theirs.collect::<BTreeSet<_>>().symmetric_difference(&ours.collect()).next() {
            Some([_, kind, name]) => Err(differs(format!("only one engine waits for the {kind} '{name}'"))),
            None => Ok(()),
        }
    }

    fn id_of(&self, serial: Serial) -> &str {
        self.ids.get(&serial).map_or("", String::as_str)
    }

    /// The native job on the execution that one of Flowable's is on.
    fn job_beside(&self, theirs: &Json) -> Option<(Serial, &Job)> {
        self.tree.jobs.iter().find(|(_, job)| self.id_of(job.execution) == text(theirs, "executionId"))
    }
}

/// The rest of a cycle, begun at its next firing. A cron expression needs no beginning.
fn cycle_from(repeat: &str, due: Timestamp) -> String {
    match repeat.split('/').collect::<Vec<_>>()[..] {
        [count, .., period] if count.starts_with('R') && period.starts_with('P') => format!("{count}/{due}/{period}"),
        _ => repeat.to_owned(),
    }
}
