//! Sorts captured requests into flows, by the ids that the responses reveal.
//!
//! The requests come by time and leave by flow, so that a replay holds one flow's at once. Only a fingerprint of
//! each id stays in memory.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use flowshift_engine::Name;
use flowshift_flowable::{Entity, Start, StartBy};
use flowshift_shadow::{Catalog, Exchange, Sighting, Source, Subject, counted};

use super::Traffic;
use super::sorter::Sorter;
use super::steps::{Event, Moment, Steps};
use crate::input::Entry;
use crate::{Error, Models, Progress};

const CAVEAT: &str = "a capture holds no states, so paths, candidates and variables were compared only as far as \
                      its responses show them";

type Fingerprint = [u8; 12];

struct Assembler<'a> {
    models: &'a Models,
    catalog: Catalog,
    definitions: BTreeMap<Name, Source>,
    /// By the flow's number. Flows are numbered as they appear.
    events: Sorter<Event>,
    flows: u32,
    /// The flow of each instance, task, execution and job.
    owners: HashMap<Fingerprint, u32>,
    sighted: HashSet<Fingerprint>,
    /// The flows that catch signals.
    listeners: Vec<u32>,
    /// The writes to rows that no response has shown, and when the last was answered.
    unplaced: u64,
    unplaced_at: i64,
}

impl Traffic {
    pub fn assemble(
        mut self,
        models: &Models,
        progress: &Progress,
        take: &mut dyn FnMut(Entry) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut assembler = Assembler {
            models,
            catalog: Catalog::default(),
            definitions: BTreeMap::new(),
            events: Sorter::default(),
            flows: 0,
            owners: HashMap::new(),
            sighted: HashSet::new(),
            listeners: Vec::new(),
            unplaced: 0,
            unplaced_at: 0,
        };
        self.exchanges.drain(|_, exchange| assembler.add(exchange))?;

        self.notes.push(CAVEAT.to_owned());
        if assembler.unplaced > 0 {
            let writes = counted(assembler.unplaced, "write");
            self.notes.push(format!("{writes} went to rows that no response in the capture shows, and are unverified"));
        }
        self.notes.into_iter().try_for_each(|note| take(Entry::Note(note)))?;
        assembler.definitions.into_values().try_for_each(|source| take(Entry::Definition(source)))?;
        progress.restart(assembler.flows.into());
        let mut flow = Steps::default();
        assembler.events.drain(|_, event| {
            progress.advance(matches!(event, Event::Appeared { .. }).into());
            flow.add(event).into_iter().try_for_each(|step| take(Entry::Step(step)))
        })?;
        flow.finish().into_iter().try_for_each(|step| take(Entry::Step(step)))
    }
}

impl Assembler<'_> {
    fn add(&mut self, exchange: Exchange) -> Result<(), Error> {
        let Some(route) = exchange.route().filter(|_| !exchange.was_not_admitted()) else { return Ok(()) };
        for sighting in exchange.sightings(&route) {
            self.sight(sighting, &exchange)?;
        }
        let flows = match exchange.subject(&route) {
            Subject::Start(start) => return self.start(&start, exchange),
            Subject::Row(Entity::Instance, id) => vec![self.flow_of(&id.into(), exchange.at)?],
            Subject::Row(_, id) => {
                let owner = self.owner(&id);
                if owner.is_none() && exchange.is_write() && (exchange.succeeded() || exchange.is_unanswered()) {
                    (self.unplaced, self.unplaced_at) = (self.unplaced + 1, exchange.ended_at());
                }
                Vec::from_iter(owner)
            }
            Subject::Rows(ids) => Vec::from_iter(ids.iter().filter_map(|id| self.owner(id)).collect::<BTreeSet<_>>()),
            Subject::Broadcast => self.listeners.clone(),
            Subject::Survey | Subject::Nothing => Vec::new(),
        };
        let event = Event::Addressed(Moment::of(&exchange, self.unplaced_at), exchange);
        flows.into_iter().try_for_each(|flow| self.events.push(flow.into(), &event))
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
        let flow = self.flow_of(&instance, exchange.at)?;
        self.listeners.extend(self.catalog.get(&definition).filter(|model| model.catches_signals).map(|_| flow));
        self.events.push(flow.into(), &Event::Started { definition, callees, exchange })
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

    fn sight(&mut self, sighting: Sighting, by: &Exchange) -> Result<(), Error> {
        let flow = self.flow_of(&sighting.instance, by.at)?;
        self.owners.insert(fingerprint(&[&sighting.id]), flow);
        let seen = fingerprint(&[&sighting.id, &sighting.element, sighting.topic.as_deref().unwrap_or_default()]);
        // History shows tasks that are long finished, and says nothing of where the flow stands.
        if !by.path().contains("histor") && self.sighted.insert(seen) {
            self.events.push(flow.into(), &Event::Sighted(Moment::of(by, self.unplaced_at), sighting))?;
        }
        Ok(())
    }

    fn owner(&self, id: &str) -> Option<u32> {
        self.owners.get(&fingerprint(&[id])).copied()
    }

    fn flow_of(&mut self, instance: &Name, at: i64) -> Result<u32, Error> {
        let flow = *self.owners.entry(fingerprint(&[instance])).or_insert(self.flows);
        if flow == self.flows {
            self.flows += 1;
            self.events.push(flow.into(), &Event::Appeared { instance: instance.clone(), at })?;
        }
        Ok(flow)
    }
}

fn fingerprint(parts: &[&str]) -> Fingerprint {
    let hash = blake3::hash(parts.join("\0").as_bytes());
    std::array::from_fn(|at| hash.as_bytes()[at])
}
