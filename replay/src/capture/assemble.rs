//! Sorts captured requests into flows, by the ids that the responses reveal.

use std::collections::{BTreeMap, HashMap, HashSet};

use flowshift_engine::Name;
use flowshift_flowable::{Entity, Start, StartBy};
use flowshift_shadow::{Catalog, Exchange, Reason, Sighting, Source, Step, Subject, counted};
use http::Method;

use super::Traffic;
use crate::input::Entry;
use crate::{Error, Models};

const CAVEAT: &str = "a capture holds no states, so paths, candidates and variables were compared only as far as \
                      its responses show them";
/// Stands for the definition of flows whose start is not in the capture.
const EARLIER: &str = "(flows that began before the capture)";

struct Assembler<'a> {
    models: &'a Models,
    catalog: Catalog,
    definitions: BTreeMap<Name, Source>,
    /// In the order in which they began.
    flows: Vec<Flow>,
    /// The flow of each instance, task, execution and job.
    owners: HashMap<Name, usize>,
    /// When the last successful write to a row that no response has shown was answered.
    unplaced_at: i64,
    unplaced: u64,
}

/// Requests that overlap share a step, so that the comparison can see that they do.
struct Flow {
    steps: Vec<Step>,
    busy_until: i64,
    sighted: HashSet<(Name, Name)>,
    began: i64,
}

impl Traffic {
    pub fn assemble(mut self, models: &Models, take: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
        self.exchanges.sort_by_key(|exchange| exchange.at);
        let (definitions, flows, owners) = Default::default();
        let mut assembler =
            Assembler { models, catalog: Catalog::default(), definitions, flows, owners, unplaced_at: 0, unplaced: 0 };
        self.exchanges.into_iter().try_for_each(|exchange| assembler.add(exchange))?;

        self.notes.push(CAVEAT.to_owned());
        if assembler.unplaced > 0 {
            let writes = counted(assembler.unplaced, "write");
            self.notes.push(format!("{writes} went to rows that no response in the capture shows, and are unverified"));
        }
        self.notes.into_iter().try_for_each(|note| take(Entry::Note(note)))?;
        assembler.definitions.into_values().try_for_each(|source| take(Entry::Definition(source)))?;
        for mut flow in assembler.flows {
            let is_untouched = flow.steps.iter().all(|step| !step.exchanges.iter().any(Exchange::is_write));
            flow.steps.last_mut().into_iter().for_each(|step| step.last = true);
            flow.steps.into_iter().filter(|_| !is_untouched).try_for_each(|step| take(Entry::Step(step)))?;
        }
        Ok(())
    }
}

impl Assembler<'_> {
    fn add(&mut self, exchange: Exchange) -> Result<(), Error> {
        let Some(route) = exchange.route().filter(|_| !exchange.was_not_admitted()) else { return Ok(()) };
        let sightings = exchange.sightings(&route);
        for sighting in sightings {
            self.sight(sighting, &exchange);
        }
        match exchange.subject(&route) {
            Subject::Start(start) => self.start(&start, exchange)?,
            Subject::Row(entity, id) => self.file(&id, entity == Entity::Instance, exchange),
            Subject::Rows(ids) => {
                let flows: HashSet<usize> = ids.iter().filter_map(|id| self.owners.get(id.as_str()).copied()).collect();
                flows.into_iter().for_each(|flow| self.step_for(flow, &exchange).exchanges.push(exchange.clone()));
            }
            Subject::Broadcast => {
                let listens = |flow: &usize| {
                    self.catalog.get(&self.flows[*flow].steps[0].definition).is_some_and(|it| it.catches_signals)
                };
                let flows: Vec<_> = (0..self.flows.len()).filter(listens).collect();
                flows.into_iter().for_each(|flow| self.step_for(flow, &exchange).exchanges.push(exchange.clone()));
            }
            Subject::Survey | Subject::Nothing => {}
        }
        Ok(())
    }

    fn start(&mut self, start: &Start, exchange: Exchange) -> Result<(), Error> {
        let Some((instance, definition)) = exchange.started().filter(|_| exchange.succeeded()) else {
            self.unplaced += u64::from(exchange.status == 0 || exchange.succeeded());
            return Ok(());
        };
        // The id is `KEY:VERSION:UUID`, unless that would be too long.
        let mut parts = definition.rsplitn(3, ':').skip(1);
        let version = parts.next().and_then(|version| version.parse().ok()).unwrap_or_default();
        let key = if let StartBy::Key(key) = &start.by { Some(key.as_str()) } else { parts.next() };
        let callees = self.define(&definition, key.unwrap_or_default(), version, &start.tenant)?;
        // A list that was slow to answer may have shown the instance already.
        let flow = self.flow_of(&instance, exchange.at);
        let first = &mut self.flows[flow].steps[0];
        (first.definition, first.callees) = (definition, callees);
        self.flows[flow].busy_until = self.flows[flow].busy_until.max(exchange.ended_at());
        self.flows[flow].steps[0].exchanges.insert(0, exchange);
        Ok(())
    }

    /// Gives a definition the model with its key, and returns the definitions that it calls.
    fn define(&mut self, id: &Name, key: &str, version: u32, tenant: &str) -> Result<Vec<Name>, Error> {
        let mut wanted = vec![(id.clone(), key.to_owned(), version)];
        let mut next = 0;
        while let Some((id, key, version)) = wanted.get(next).cloned() {
            next += 1;
            let Some(file) = self.models.get(&key) else { continue };
            let (flowable, xml) = (self.models.platform.clone(), file.xml.clone());
            let source = Source {
                id: id.clone(),
                key: key.into(),
                version,
                tenant: tenant.into(),
                deployment: "capture".into(),
                flowable,
                xml,
            };
            for callee in &self.catalog.add(source.clone())?.callees {
                if wanted.iter().all(|(_, key, _)| key != callee) {
                    wanted.push((format!("{callee}:1:{tenant}").into(), callee.clone(), 1));
                }
            }
            self.definitions.entry(id).or_insert(source);
        }
        Ok(wanted.into_iter().skip(1).map(|(id, ..)| id).collect())
    }

    fn file(&mut self, id: &str, is_instance: bool, exchange: Exchange) {
        let flow = match self.owners.get(id) {
            Some(flow) => *flow,
            None if is_instance => self.flow_of(&id.into(), exchange.at),
            None if exchange.is_write() && (exchange.succeeded() || exchange.is_unanswered()) => {
                (self.unplaced, self.unplaced_at) = (self.unplaced + 1, exchange.ended_at());
                return;
            }
            None => return,
        };
        self.step_for(flow, &exchange).exchanges.push(exchange);
    }

    fn sight(&mut self, sighting: Sighting, by: &Exchange) {
        let flow = self.flow_of(&sighting.instance, by.at);
        self.owners.insert(sighting.id.clone(), flow);
        if self.flows[flow].sighted.insert((sighting.id.clone(), sighting.element.clone())) {
            // History shows tasks that are long finished, and says nothing of where the flow stands.
            if !by.path().contains("histor") {
                self.step_for(flow, by).sightings.push(sighting);
            }
        }
    }

    fn flow_of(&mut self, instance: &Name, at: i64) -> usize {
        *self.owners.entry(instance.clone()).or_insert_with(|| {
            let first = Step { instance: instance.clone(), definition: EARLIER.into(), ..Step::default() };
            self.flows.push(Flow { steps: vec![first], busy_until: at + 1, sighted: HashSet::new(), began: at });
            self.flows.len() - 1
        })
    }

    fn step_for(&mut self, flow: usize, exchange: &Exchange) -> &mut Step {
        let Flow { steps, busy_until, began, .. } = &mut self.flows[flow];
        if exchange.at >= *busy_until {
            let (instance, definition) = (steps[0].instance.clone(), steps[0].definition.clone());
            steps.push(Step { instance, definition, number: steps.len() as u32, ..Step::default() });
        }
        *busy_until = exchange.ended_at().max(exchange.at + 1).max(*busy_until);
        // Nothing ties a called instance to its caller, and an unplaced write may have been this flow's.
        let lacks_its_body = matches!(exchange.method, Method::POST | Method::PUT) && exchange.body.is_empty();
        let may_be_incomplete = lacks_its_body || !steps[0].callees.is_empty() || self.unplaced_at > *began;
        let last = steps.len() - 1;
        let step = &mut steps[last];
        if may_be_incomplete {
            step.doubt = Some(Reason::NotCaptured.into());
        } else if exchange.is_write() && !step.sightings.is_empty()
            || !exchange.is_write() && step.exchanges.iter().any(Exchange::is_write)
        {
            step.doubt = Some(Reason::Concurrent.into());
        }
        step
    }
}
