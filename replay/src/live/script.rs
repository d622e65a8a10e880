//! The recorded flows, as requests to send again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use flowshift_engine::Name;
use flowshift_shadow::{Catalog, Exchange, Model, SightingKind, Step, Subject};

use crate::input::Entry;
use crate::{Error, Filter, Inputs, Models};

pub struct Script {
    pub instance: Name,
    pub model: Arc<Model>,
    /// Its callees, and itself.
    pub definitions: Vec<Name>,
    /// The first is the start.
    pub exchanges: Vec<Exchange>,
    /// Where each recorded id stood, which is how its counterpart is found.
    pub places: HashMap<Name, Vec<Place>>,
    /// The elements and sequence flows that the flow passed.
    pub passed: HashSet<Name>,
    /// The topic of each external job that a worker acquired.
    pub topics: HashMap<Name, Name>,
    is_traced: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub kind: Kind,
    /// The recorded id of its instance, or of the caller of a called one.
    pub instance: Name,
    /// For a called instance, the key of its definition.
    pub element: Name,
    pub assignees: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Called,
    Task,
    Execution,
    Timer,
    ExternalJob,
}

/// The scripts in the order in which they began, and how many flows cannot be sent again.
pub fn read(inputs: &Inputs, models: &Models, filter: &Filter, catalog: &Catalog) -> Result<(Vec<Script>, u64), Error> {
    let mut flows: HashMap<Name, Option<Script>> = HashMap::new();
    let mut left_out = 0;
    inputs.read(models, &mut |entry| {
        let step = match entry {
            Entry::Definition(source) => return Ok(catalog.add(source).map(drop)?),
            Entry::Gap(_) | Entry::Note(_) => return Ok(()),
            Entry::Step(step) => step,
            Entry::Unparsed(step) => step.parse()?,
        };
        let flow = flows.entry(step.instance.clone()).or_insert_with(|| {
            let script = filter.admits(&step, catalog).then(|| Script::begin(&step, catalog))?;
            left_out += u64::from(script.is_none());
            script
        });
        if step.abandoned {
            left_out += u64::from(flow.take().is_some());
        }
        if let Some(script) = flow {
            script.is_traced |= filter.is_traced(&step);
            script.add(step, catalog);
        }
        Ok(())
    })?;
    let mut scripts: Vec<_> = flows.into_values().flatten().filter(|script| script.is_traced).collect();
    scripts.sort_by_key(Script::began);
    Ok((scripts, left_out))
}

impl Script {
    fn begin(first: &Step, catalog: &Catalog) -> Option<Self> {
        let start = first.exchanges.first()?;
        let Subject::Start(_) = start.subject(&start.route()?) else { return None };
        Some(Self {
            instance: first.instance.clone(),
            model: catalog.get(&first.definition)?,
            definitions: Vec::new(),
            exchanges: Vec::new(),
            places: HashMap::new(),
            passed: HashSet::new(),
            topics: HashMap::new(),
            is_traced: false,
        })
    }

    pub fn began(&self) -> i64 {
        self.exchanges.first().map_or(0, |start| start.at)
    }

    fn add(&mut self, step: Step, catalog: &Catalog) {
        let new: Vec<_> = step.definitions().filter(|id| !self.definitions.contains(id)).cloned().collect();
        self.definitions.extend(new);
        let mut note = |id: &Name, kind, instance: &Name, element: &Name, assignees| {
            let place = Place { kind, instance: instance.clone(), element: element.clone(), assignees };
            let places = self.places.entry(id.clone()).or_default();
            places.extend(Some(place).filter(|place| !places.contains(place)));
        };
        for sighting in &step.sightings {
            let kind = match sighting.kind {
                SightingKind::Task => Kind::Task,
                SightingKind::Execution => Kind::Execution,
                SightingKind::Job if sighting.topic.is_some() => Kind::ExternalJob,
                SightingKind::Job => Kind::Timer,
            };
            self.topics.extend(sighting.topic.clone().map(|topic| (sighting.id.clone(), topic)));
            note(&sighting.id, kind, &sighting.instance, &sighting.element, Vec::from_iter(sighting.assignee.clone()));
        }
        for (state, instance) in step.state.iter().flat_map(|state| state.instances.iter().map(move |it| (state, it))) {
            for task in &instance.tasks {
                note(&task.id, Kind::Task, &instance.id, &task.element, task.assignees.iter().cloned().collect());
            }
            for timer in &instance.timers {
                note(&timer.id, Kind::Timer, &instance.id, &timer.element, Vec::new());
            }
            for visit in instance.visits() {
                self.passed.insert(visit.element.clone());
                if let Some(execution) = &visit.execution {
                    note(execution, Kind::Execution, &instance.id, &visit.element, Vec::new());
                }
                let called = visit.called.as_ref().and_then(|id| state.instance(id));
                if let Some((called, model)) = called.and_then(|it| Some((it, catalog.get(&it.definition)?))) {
                    note(&called.id, Kind::Called, &instance.id, &model.source.key, Vec::new());
                }
            }
        }
        // A write that lost a race changed nothing, and would win now that the flow's requests come one by one.
        let lost_a_race =
            |it: &Exchange| !it.succeeded() && step.exchanges.iter().any(|other| other != it && other.overlaps(it));
        let kept: Vec<_> = step
            .exchanges
            .iter()
            .filter(|it| !it.is_unanswered() && !it.was_not_admitted() && !lost_a_race(it))
            .collect();
        self.exchanges
            .extend(kept.into_iter().map(|exchange| Exchange { response: bytes::Bytes::new(), ..exchange.clone() }));
    }
}
