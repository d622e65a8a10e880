//! Where two paths part. Paths are compared as bags of visits, since parallel branches interleave in any order
//! and Flowable sorts its history only to the millisecond.

use std::collections::{HashMap, HashSet};

use flowshift_engine::Name;
use flowshift_engine::definition::{Definition, Element};

use super::Difference;
use crate::step::Visit;

/// The visits of `path` that `other` has no counterpart for, oldest first.
pub fn surplus<'a>(path: &'a [Visit], other: &[Visit]) -> Vec<&'a Visit> {
    let mut unmatched: HashMap<&str, usize> = HashMap::with_capacity(other.len());
    for visit in other {
        *unmatched.entry(&visit.element).or_default() += 1;
    }
    let mut is_matched =
        |visit: &Visit| unmatched.get_mut(&*visit.element).filter(|left| **left > 0).map(|left| *left -= 1);
    path.iter().filter(|visit| is_matched(visit).is_none()).collect()
}

/// One engine's path, with the model that it walked.
#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub model: &'a Definition,
    pub path: &'a [Visit],
}

pub fn parting(flowable: Walk<'_>, native: Walk<'_>) -> Option<Difference> {
    let only_flowable = flowable.departures(native);
    let only_native = native.departures(flowable);
    let first = only_flowable.iter().chain(&only_native).min_by_key(|departure| departure.visit.started)?;
    Some(Difference {
        at: first.visit.started,
        element: Some(first.from.clone()),
        field: "path".to_owned(),
        flowable: flowable.describe(&first.from, &only_flowable),
        native: native.describe(&first.from, &only_native),
    })
}

/// A surplus visit that no other surplus visit led to.
struct Departure<'a> {
    visit: &'a Visit,
    /// The element that decided on it.
    from: Name,
    /// Where it leads, if it is a sequence flow.
    to: Option<&'a Name>,
}

impl<'a> Walk<'a> {
    fn departures(self, other: Walk<'_>) -> Vec<Departure<'a>> {
        let surplus = surplus(self.path, other.path);
        let elements: HashSet<&str> = surplus.iter().map(|visit| &*visit.element).collect();
        let follows_another = |visit: &Visit| match self.model.find(&visit.element) {
            Some(Element::Flow(flow)) => elements.contains(&*self.model[self.model[flow].source].id),
            Some(Element::Node(node)) => {
                let node = &self.model[node];
                node.incoming.iter().any(|&flow| elements.contains(&*self.model[flow].id))
                    || node.parent.is_some_and(|parent| elements.contains(&*self.model[parent].id))
            }
            None => false,
        };
        // Round a loop every visit follows another, and time has to decide.
        let earliest = surplus.first().map(|visit| visit.started);
        let has_first = surplus.iter().any(|visit| Some(visit.started) == earliest && !follows_another(visit));
        let is_departure = |(at, visit): &(usize, &&Visit)| !follows_another(visit) || *at == 0 && !has_first;
        surplus.iter().enumerate().filter(is_departure).map(|(_, visit)| self.departure(visit)).collect()
    }

    fn departure(self, visit: &'a Visit) -> Departure<'a> {
        match self.model.find(&visit.element) {
            Some(Element::Flow(flow)) => {
                let flow = &self.model[flow];
                Departure { visit, from: self.model[flow.source].id.clone(), to: Some(&self.model[flow.target].id) }
            }
            // One sequence flow has different targets in the two models.
            Some(Element::Node(node)) if self.model[node].activity.multi_instance.is_none() => {
                let mut taken = self.model[node].incoming.iter().map(|&flow| &self.model[flow]);
                match taken.find(|flow| self.path.iter().any(|visit| visit.element == flow.id)) {
                    Some(flow) => {
                        Departure { visit, from: self.model[flow.source].id.clone(), to: Some(&visit.element) }
                    }
                    None => Departure { visit, from: visit.element.clone(), to: None },
                }
            }
            _ => Departure { visit, from: visit.element.clone(), to: None },
        }
    }

    fn describe(self, element: &str, departures: &[Departure<'_>]) -> String {
        let from_here = departures.iter().filter(|departure| *departure.from == *element);
        let went: Vec<_> = from_here.filter_map(|departure| Some((&departure.visit.element, departure.to?))).collect();
        if !went.is_empty() {
            let way =
                |(by, to): &(&Name, &Name)| if by == to { format!("to {to}") } else { format!("to {to} by {by}") };
            return format!("went {}", went.iter().map(way).collect::<Vec<_>>().join(" and "));
        }
        let visits = self.path.iter().filter(|visit| *visit.element == *element);
        let (count, open) = visits.fold((0, false), |(count, open), visit| (count + 1, open || visit.ended.is_none()));
        match (count, open) {
            (0, _) => format!("did not reach {element}"),
            (1, true) => format!("waits at {element}"),
            (1, false) => format!("passed {element} once, and went no other way"),
            (_, _) => format!("entered {element} {count} times, and went no other way"),
        }
    }
}
