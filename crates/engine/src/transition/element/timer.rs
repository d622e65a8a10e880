//! Setting and firing timers (`TimerUtil`, `DefaultJobManager.executeTimerJob`).

use crate::definition::{NodeKind, Timer, Trigger};
use crate::state::{Job, JobKind, JobQueue};
use crate::time::Timestamp;
use crate::transition::agenda::Step;
use crate::transition::token::Token;
use crate::transition::{Result, Transition};

impl Transition<'_> {
    pub fn set_timer(&mut self, token: &Token, timer: &Timer) -> Result {
        let repeats = match &token.kind {
            NodeKind::Boundary(boundary) => !boundary.interrupting,
            kind => matches!(kind, NodeKind::Start(_)),
        };
        let value = self.evaluate(token.execution, &timer.value)?;
        let firing = self.calendar().first_firing(timer.kind, &value, repeats)?;
        let job = self.new_job(token, JobKind::Timer { repeat: firing.repeat.map(Into::into), end: None })?;
        self.add_job(Job { due: Some(firing.due), ..job }).map(drop)
    }

    /// Triggers a timer's execution, unless the timer has passed its end date, and sets the next of a cycle.
    pub fn fire_timer(&mut self, job: &Job, repeat: Option<&str>, end: Option<Timestamp>) -> Result {
        let model = self.model(job.execution)?;
        let node = self
            .execution(job.execution)?
            .element
            .as_ref()
            .and_then(|id| model.find_node(id))
            .map(|node| &model[node].kind);
        let timer = match node.and_then(NodeKind::trigger) {
            Some(Trigger::Timer(timer)) => Some(timer),
            _ => None,
        };
        let end = match timer.and_then(|timer| timer.end_date.as_ref()) {
            Some(end_date) if !matches!(node, Some(NodeKind::Catch(_))) => {
                let value = self.evaluate(job.execution, end_date)?;
                Some(self.calendar().end_date(&value)?)
            }
            _ => end,
        };
        if !job.due.map_or(Ok(true), |due| self.calendar().is_within(repeat, end, due))? {
            return Ok(());
        }
        self.plan(job.execution, Step::Trigger);

        let declared = timer.map_or("", |timer| timer.value.source());
        let next = repeat.map_or(Ok(None), |repeat| self.calendar().next_firing(repeat, declared, end))?;
        if let Some(next) = next {
            let kind = JobKind::Timer { repeat: next.repeat.map(Into::into), end };
            let (queue, created, due) = (JobQueue::Timer, self.context.now, Some(next.due));
            let element = job.element.clone().filter(|_| self.context.dialect.names_repeated_timers());
            let element_name = element.clone();
            self.add_job(Job { kind, queue, created, due, element, element_name, failure: None, ..job.clone() })?;
        }
        Ok(())
    }
}
