//! Pairs each parallel step with its join, and refuses the shapes in which a join would wait for ever or fire twice.
//!
//! Every step lies in one lane: the flow's own, or one branch of one parallel step. A lane holds one token at a time,
//! so a join needs exactly one token from each lane of its fork. Steps that can only lead to `reject` are in no lane,
//! so that branches can share their compensation.

use std::collections::HashMap;

use super::steps::{Role, Step, Target};
use crate::definition::{Code, Findings};

/// The lane of each step, if it is in one.
pub type Lanes = Vec<Option<usize>>;

const MAIN_LANE: usize = 0;

struct Lane {
    /// `None` for the flow's own lane and for the background, where no join waits.
    fork: Option<usize>,
    join: Option<usize>,
    /// A step that takes the lane's token to `end`.
    ends_at: Option<usize>,
}

struct Tracer<'s> {
    steps: &'s [Step<'s>],
    is_doomed: Vec<bool>,
    lane_of: Lanes,
    lanes: Vec<Lane>,
    join_of: HashMap<usize, usize>,
    fork_of: HashMap<usize, usize>,
    pending: Vec<usize>,
}

/// The step at fault, and what is wrong.
type Traced = Result<(), (usize, String)>;

pub fn trace(steps: &[Step<'_>], findings: &mut Findings) -> Option<Lanes> {
    let (lanes, join_of, fork_of, pending) = Default::default();
    let lane_of = vec![None; steps.len()];
    let mut tracer = Tracer { steps, is_doomed: doomed(steps), lane_of, lanes, join_of, fork_of, pending };
    if let Err((step, message)) = tracer.run() {
        steps[step].source.refuse("next", message, findings);
        return None;
    }
    let reached = spread(steps.len(), [0], |step| successors(&steps[step]).collect());
    for (step, _) in steps.iter().zip(reached).filter(|(_, is_reached)| !is_reached) {
        findings.add(Code::Unreachable, step.source.place("id"), "no path leads here from the first step");
    }
    Some(tracer.lane_of)
}

impl Tracer<'_> {
    fn run(&mut self) -> Traced {
        self.open_lane(None, 0, Target::Step(0))?;
        while let Some(position) = self.pending.pop() {
            let (step, lane) = (&self.steps[position], self.lane_of[position].unwrap_or(MAIN_LANE));
            // With one branch there is nothing to join: the token goes on in its lane, beside the background.
            let forks = step.role == Role::Fork && step.next.len() > 1;
            for target in step.targets() {
                if forks {
                    self.open_lane(Some(position), position, target)
                } else {
                    self.follow(position, lane, target)
                }?;
            }
            step.background.iter().try_for_each(|&target| self.open_lane(None, position, target))?;
        }
        self.lanes.iter().try_for_each(|lane| self.check_arrival(lane))
    }

    fn open_lane(&mut self, fork: Option<usize>, from: usize, first: Target) -> Traced {
        self.lanes.push(Lane { fork, join: None, ends_at: None });
        self.follow(from, self.lanes.len() - 1, first)
    }

    fn follow(&mut self, from: usize, lane: usize, target: Target) -> Traced {
        match target {
            Target::Reject => {}
            Target::End => self.lanes[lane].ends_at = Some(from),
            Target::Step(step) if self.steps[step].role == Role::Join => return self.arrive(from, lane, step),
            Target::Step(step) if self.is_doomed[step] => {}
            Target::Step(step) => return self.enter(from, lane, step),
        }
        Ok(())
    }

    fn enter(&mut self, from: usize, lane: usize, step: usize) -> Traced {
        match self.lane_of[step].replace(lane) {
            None => self.pending.push(step),
            Some(known) if known == lane => {}
            Some(_) => {
                let id = &self.steps[step].id;
                return Err((from, format!("'{id}' lies outside this branch too: branches can meet only at a join")));
            }
        }
        Ok(())
    }

    fn arrive(&mut self, from: usize, lane: usize, join: usize) -> Traced {
        let id = &self.steps[join].id;
        let Some(fork) = self.lanes[lane].fork else {
            return Err((from, format!("the join '{id}' is reached outside the branches of a parallel step")));
        };
        if *self.join_of.entry(fork).or_insert(join) != join || *self.fork_of.entry(join).or_insert(fork) != fork {
            return Err((from, format!("each parallel step needs one join of its own, and '{id}' is not that")));
        }
        self.lanes[lane].join = Some(join);
        self.enter(from, self.lane_of[fork].unwrap_or(MAIN_LANE), join)
    }

    fn check_arrival(&self, lane: &Lane) -> Traced {
        let Some(fork) = lane.fork else { return Ok(()) };
        let outer = &self.lanes[self.lane_of[fork].unwrap_or(MAIN_LANE)];
        let awaited = self.join_of.get(&fork).copied();
        match (awaited.or(outer.join).map(|join| &self.steps[join].id), lane.ends_at) {
            (Some(join), Some(step)) => {
                Err((step, format!("this branch ends while '{join}' waits for it: lead it there")))
            }
            (Some(join), None) if lane.join.is_none() && awaited.is_some() => {
                Err((fork, format!("one of these branches never reaches the join '{join}'")))
            }
            (None, Some(_)) if outer.fork.is_some() => {
                Err((fork, "a parallel step within a branch needs a join".into()))
            }
            _ => Ok(()),
        }
    }
}

fn successors(step: &Step<'_>) -> impl Iterator<Item = usize> {
    let targets = step.targets().chain(step.background.iter().copied());
    targets.filter_map(|target| if let Target::Step(position) = target { Some(position) } else { None })
}

/// The steps from which no path leads to `end`, a fork or a join.
fn doomed(steps: &[Step<'_>]) -> Vec<bool> {
    let mut predecessors = vec![Vec::new(); steps.len()];
    for (position, step) in steps.iter().enumerate() {
        successors(step).for_each(|successor| predecessors[successor].push(position));
    }
    let goes_on = |step: &Step<'_>| step.role != Role::Plain || step.targets().any(|target| target == Target::End);
    let sources = (0..steps.len()).filter(|&position| goes_on(&steps[position]));
    spread(steps.len(), sources, |step| std::mem::take(&mut predecessors[step])).into_iter().map(|is| !is).collect()
}

fn spread(
    count: usize,
    sources: impl IntoIterator<Item = usize>,
    mut neighbours: impl FnMut(usize) -> Vec<usize>,
) -> Vec<bool> {
    let (mut reached, mut pending) = (vec![false; count], Vec::from_iter(sources));
    while let Some(step) = pending.pop() {
        if !std::mem::replace(&mut reached[step], true) {
            pending.extend(neighbours(step));
        }
    }
    reached
}
