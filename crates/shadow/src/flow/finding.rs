//! Of all that differs in a step, picks the difference at which the engines parted.

use flowshift_engine::value::Json;

use crate::compare::Difference;
use crate::step::Step;
use crate::twin::{Cause, Differing, Run};

pub struct Finding {
    pub difference: Difference,
    /// The exchange that led to it, by its place in the step.
    pub exchange: Option<usize>,
    pub is_read: bool,
}

impl Finding {
    /// The state says most about where the engines parted, unless it differs only because the twin refused a request.
    pub fn choose(step: &Step, run: &mut Run, in_state: Option<Difference>) -> Option<Self> {
        // A call that differs comes first, unless the twin made it on a path that Flowable did not take.
        if let Some(difference) =
            run.calls.difference.take().filter(|_| in_state.as_ref().is_none_or(|it| it.field != "path"))
        {
            return Some(Self { difference, exchange: None, is_read: false });
        }
        let refused = run.halted.take_if(|halted| {
            let Differing { difference: refusal, cause, .. } = &*halted;
            let Some(it) = &in_state else { return matches!(&*refusal.field, "status" | "job") };
            let waits = it.field == "path" && it.native.starts_with("waits");
            let came_later = cause.as_ref().is_some_and(|cause| step.exchanges[cause.exchange].began() <= it.at);
            match &*refusal.field {
                "status" | "job" => waits || it.field == "task" || it.field == "path" && came_later,
                // The twin is at the element, and has no task there.
                "task" => waits && it.element == refusal.element,
                _ => false,
            }
        });
        let in_answers = match (refused, in_state) {
            (None, Some(mut difference)) => {
                let name = difference.field.strip_prefix("variable.").map(|name| Json::String(name.into()).to_string());
                let sends_it = |cause: &&Cause| {
                    let body = str::from_utf8(&step.exchanges[cause.exchange].body).unwrap_or_default();
                    name.as_ref().is_some_and(|name| body.contains(name))
                };
                let sender = run.writes.iter().rfind(sends_it);
                let cause = sender.or(run.writes.last());
                difference.element = difference.element.or_else(|| cause?.element.clone());
                let exchange = cause.filter(|_| sender.is_some() || run.transitions == 1).map(|cause| cause.exchange);
                return Some(Self { difference, exchange, is_read: false });
            }
            // A list that lacks the task says less.
            (Some(missing), _) if missing.difference.field == "task" => missing,
            (refused, _) => run.answer.take().or(refused).or(run.halted.take())?,
        };
        let mut difference = in_answers.difference;
        let causes = in_answers.cause.iter().chain(run.writes.last());
        difference.element = difference.element.or_else(|| causes.filter_map(|cause| cause.element.clone()).next());
        Some(Self { difference, exchange: in_answers.cause.map(|cause| cause.exchange), is_read: in_answers.is_read })
    }
}
