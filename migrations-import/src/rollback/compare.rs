//! Checks that a landed instance is what was meant, and waits for all that the native one waits for.

use std::collections::BTreeSet;

use flowshift_engine::Serial;
use flowshift_engine::state::{JobQueue, SubscriptionKind};
use flowshift_flowable::upstream::escape;
use flowshift_flowable::{Request, Service};
use http::Method;
use serde_json::Value as Json;

use super::jobs::due_on_flowable;
use super::landing::{Landing, differs};
use super::plan::Plan;
use super::rest::text;
use crate::engines::instance_path;
use crate::error::Stop;
use crate::zone::instant;

impl Landing<'_, '_> {
    /// What the steps before have not read back.
    pub(super) async fn compare(&self, plan: &Plan<'_>, id: &str) -> Result<(), Stop> {
        let tree = self.tree;
        self.compare_jobs(plan.serial).await?;

        let shown = self.rest.get(&instance_path(id)).await?;
        let instance = plan.instance;
        for (field, ours) in [
            ("processDefinitionId", Some(&instance.definition)),
            ("businessKey", instance.business_key.as_ref()),
            ("businessStatus", instance.business_status.as_ref()),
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

    async fn compare_jobs(&self, instance: Serial) -> Result<(), Stop> {
        for (serial, job) in self.tree.jobs.iter().filter(|(_, job)| job.instance == instance) {
            let (service, list) = match job.queue {
                JobQueue::External => (Service::ExternalJobs, "/jobs"),
                JobQueue::Suspended => (Service::Process, "/management/suspended-jobs"),
                JobQueue::DeadLetter => (Service::Process, "/management/deadletter-jobs"),
                _ => (Service::Process, "/management/timer-jobs"),
            };
            let read = Request::new(Method::GET, &format!("{list}/{}", escape(self.id_of(serial))));
            let shown = self.rest.0.call(&Request { service, ..read }).await?;
            let shown: Json = serde_json::from_slice(&shown).unwrap_or_default();
            if text(&shown, "executionId") != self.id_of(job.execution)
                || instant(&shown["dueDate"]) != due_on_flowable(job, self.earliest_timer)
            {
                let element = job.element.as_deref().unwrap_or_default();
                return Err(differs(format!("the job of '{element}' reads back differently")));
            }
        }
        Ok(())
    }

    fn id_of(&self, serial: Serial) -> &str {
        self.ids.get(&serial).map_or("", String::as_str)
    }
}
