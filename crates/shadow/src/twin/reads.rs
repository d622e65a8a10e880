//! Puts a client's read to the twin, and judges whether a different answer proves anything.

use flowshift_engine::time::Timestamp;
use flowshift_flowable::route::Resource;
use flowshift_flowable::{Entity, List};

use super::Twin;
use super::filters::{filters, names_a_time, names_rows};
use super::jobs::JobLog;
use super::run::{Differing, Run, Turn};
use crate::step::{Step, Subject};

impl Twin {
    /// Says whether the read was compared.
    pub(super) async fn read(&mut self, turn: &Turn<'_>, step: &Step, run: &mut Run, jobs: &mut JobLog) -> bool {
        let Turn { exchange, subject, route, .. } = turn;
        // Rows other than tasks and instances have no counterpart that lasts. Groups are known only to Flowable.
        let is_addressable = matches!(subject, Subject::Row(Entity::Task | Entity::Instance, _))
            && route.arguments.len() <= 1
            || matches!(route.endpoint.resource, Resource::Variable);
        let filters = filters(exchange);
        let needs_groups = filters.iter().any(|(name, _)| ["candidateUser", "candidateOrAssigned"].contains(&&**name));
        if !is_addressable
            || needs_groups
            || exchange.status >= 500
            || exchange.status == 0
            || exchange.was_not_admitted()
        {
            return false;
        }
        let Ok(row) = self.prepare(turn, step, run, jobs).await else { return false };
        let is_unmapped =
            |twin: &Self| filters.iter().any(|(name, id)| names_rows(name) && twin.ids.native(id).is_none());
        if is_unmapped(self) {
            self.paired_rows(step.state.as_ref()).await;
        }
        if is_unmapped(self) {
            return false;
        }
        let answer = self.send(exchange, route, subject, row).await;
        let Some(difference) = self.difference(exchange, &answer) else {
            run.reads.matched += 1;
            return true;
        };
        // What happened before the last probe or after this one is not in the step.
        let is_in_step = exchange.began() >= self.observed
            && step.state.as_ref().is_none_or(|state| exchange.ended_at() / 1000 <= state.at.millis());
        // A job's commit does not show in history, so it is not known which side of a read it fell on.
        let is_unsure = !is_in_step
            || !jobs.times.is_empty()
            || self.has_job_due(step.state.as_ref(), Timestamp(i64::MAX)).await
            || self.steered_past.is_some()
            || difference.field == "response.suspended"
            || filters.iter().any(|(name, _)| names_a_time(name))
            || turn.met_no_history()
            || !is_audited(turn);
        if is_unsure || run.answer.is_some() {
            return false;
        }
        run.answer = Some(Differing { difference, cause: Some(self.cause(turn, step)), is_read: true });
        true
    }
}

/// Whether an outside change to what a read shows would be noticed. Probes do not read comments and the like,
/// nor do they see a job being locked, failing or being put off.
fn is_audited(turn: &Turn<'_>) -> bool {
    match turn.route.endpoint.resource {
        Resource::Comments | Resource::Events | Resource::Attachments | Resource::Subtasks => false,
        Resource::Collection(list) | Resource::Query(list) => {
            use List::{DeadLetterJobs, Details, ExternalJobs, HistoricVariables, Jobs, TimerJobs, Variables};
            !matches!(list, Details | Variables | HistoricVariables | Jobs | TimerJobs | DeadLetterJobs | ExternalJobs)
        }
        Resource::Links | Resource::HistoricLinks => matches!(turn.subject, Subject::Row(Entity::Task, _)),
        _ => true,
    }
}
