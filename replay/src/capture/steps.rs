//! Cuts the traffic of one flow into steps.

use flowshift_engine::Name;
use flowshift_shadow::{Exchange, Reason, Sighting, Step};
use http::Method;
use serde::{Deserialize, Serialize};

/// Stands for the definition of flows whose start is not in the capture.
const EARLIER: &str = "(flows that began before the capture)";

/// What the capture shows of a flow. The first is always `Appeared`.
#[derive(Serialize, Deserialize)]
pub enum Event {
    Appeared { instance: Name, at: i64 },
    Started { definition: Name, callees: Vec<Name>, exchange: Exchange },
    Addressed(Moment, Exchange),
    Sighted(Moment, Sighting),
}

/// What decides the step that an exchange falls in, and the doubt that it casts on it.
#[derive(Serialize, Deserialize)]
pub struct Moment {
    at: i64,
    ended_at: i64,
    is_write: bool,
    lacks_its_body: bool,
    /// When the last successful write to a row that no response has shown was answered.
    unplaced_at: i64,
}

impl Moment {
    pub fn of(exchange: &Exchange, unplaced_at: i64) -> Self {
        let lacks_its_body = matches!(exchange.method, Method::POST | Method::PUT) && exchange.body.is_empty();
        Self {
            at: exchange.at,
            ended_at: exchange.ended_at(),
            is_write: exchange.is_write(),
            lacks_its_body,
            unplaced_at,
        }
    }
}

/// Requests that overlap share a step, so that the comparison can see that they do.
#[derive(Default)]
pub struct Steps {
    steps: Vec<Step>,
    began: i64,
    busy_until: i64,
}

impl Steps {
    /// Gives the steps of the flow before, if this event begins another.
    pub fn add(&mut self, event: Event) -> Vec<Step> {
        match event {
            Event::Appeared { instance, at } => {
                let first = Step { instance, definition: EARLIER.into(), ..Step::default() };
                return std::mem::replace(self, Self { steps: vec![first], began: at, busy_until: at + 1 }).finish();
            }
            // A list that was slow to answer may have shown the instance already.
            Event::Started { definition, callees, exchange } => {
                self.steps.iter_mut().for_each(|step| step.definition = definition.clone());
                self.busy_until = self.busy_until.max(exchange.ended_at());
                self.steps[0].callees = callees;
                self.steps[0].exchanges.insert(0, exchange);
            }
            Event::Addressed(moment, exchange) => self.step_for(&moment).exchanges.push(exchange),
            Event::Sighted(moment, sighting) => self.step_for(&moment).sightings.push(sighting),
        }
        Vec::new()
    }

    /// A flow that was only read has none.
    pub fn finish(mut self) -> Vec<Step> {
        if !self.steps.iter().flat_map(|step| &step.exchanges).any(Exchange::is_write) {
            return Vec::new();
        }
        self.steps.last_mut().into_iter().for_each(|step| step.last = true);
        self.steps
    }

    fn step_for(&mut self, moment: &Moment) -> &mut Step {
        let Self { steps, busy_until, began } = self;
        if moment.at >= *busy_until {
            let (instance, definition) = (steps[0].instance.clone(), steps[0].definition.clone());
            steps.push(Step { instance, definition, number: steps.len() as u32, ..Step::default() });
        }
        *busy_until = moment.ended_at.max(moment.at + 1).max(*busy_until);
        // Nothing ties a called instance to its caller, and an unplaced write may have been this flow's.
        let may_be_incomplete = moment.lacks_its_body || !steps[0].callees.is_empty() || moment.unplaced_at > *began;
        let last = steps.len() - 1;
        let step = &mut steps[last];
        if may_be_incomplete {
            step.doubt = Some(Reason::NotCaptured.into());
        } else if moment.is_write && !step.sightings.is_empty()
            || !moment.is_write && step.exchanges.iter().any(Exchange::is_write)
        {
            step.doubt = Some(Reason::Concurrent.into());
        }
        step
    }
}
