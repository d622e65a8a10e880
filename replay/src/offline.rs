//! Replays flows against the recorded answers, on a virtual clock.
//!
//! One thread reads, and deals the steps to workers by instance, so order holds within a flow and flows run in
//! parallel. Evidence adds up to the same in any order, so every run gives the same report.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZero;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use flowshift_engine::Name;
use flowshift_runtime::stable_hash;
use flowshift_shadow::{Catalog, DefinitionReport, Evidence, Flow, Reason, Report, Step, counted};

use crate::format::Gap;
use crate::input::Entry;
use crate::{Error, Filter, Inputs, Models};

/// Steps go to a worker so many at a time, and so many batches may wait for it.
const BATCH: usize = 32;
const BACKLOG: usize = 4;

type ByDefinition = BTreeMap<Name, Evidence>;

/// Blocks until all is replayed. `catalog` is that of the models.
pub fn replay(inputs: &Inputs, models: &Models, catalog: Catalog, filter: &Filter) -> Result<Report, Error> {
    let catalog = Arc::new(catalog);
    let (mut notes, mut gap) = (Vec::new(), Gap::default());
    let mut evidence = thread::scope(|scope| {
        let count = thread::available_parallelism().map_or(1, NonZero::get);
        let (mut lanes, mut workers) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let (sender, receiver) = sync_channel(BACKLOG);
            let worker = Worker { catalog: catalog.clone(), filter, open: HashMap::new(), done: ByDefinition::new() };
            lanes.push((sender, Vec::new()));
            workers.push(scope.spawn(move || worker.work(&receiver)));
        }
        let read = inputs.read(models, &mut |entry| {
            let lane = match entry {
                Entry::Step(ref step) => stable_hash(&step.instance),
                Entry::Unparsed(ref step) => stable_hash(step.instance()),
                Entry::Definition(source) => return Ok(catalog.add(source).map(drop)?),
                Entry::Gap(more) => {
                    gap.merge(more);
                    return Ok(());
                }
                Entry::Note(note) => {
                    notes.push(note);
                    return Ok(());
                }
            };
            let (sender, batch) = &mut lanes[lane as usize % count];
            batch.push(entry);
            if batch.len() == BATCH {
                // A worker that has failed takes no more, and gives its error below.
                _ = sender.send(std::mem::take(batch));
            }
            Ok(())
        });
        lanes.into_iter().for_each(|(sender, batch)| _ = sender.send(batch));
        gather(workers.into_iter().map(thread::ScopedJoinHandle::join), read)
    })?;

    if gap.steps > 0 {
        notes.push(format!("the recorder dropped {}; their flows are unverified", counted(gap.steps, "step")));
    }
    if *filter != Filter::default() {
        gap = Gap::default();
    }
    for (definition, flows) in gap.not_sampled {
        evidence.entry(definition).or_default().counts.not_sampled += flows;
    }
    for (definition, flows) in gap.flows {
        let evidence = evidence.entry(definition).or_default();
        evidence.counts.followed += flows;
        evidence.counts.flows.unverified += flows;
        evidence.add_unverified(Reason::Dropped, flows);
    }
    notes.extend(catalog.notes());
    let mut report = |(id, evidence): (Name, Evidence)| {
        let Some(model) = catalog.get(&id) else { return DefinitionReport::unknown(id, evidence) };
        let mut report = DefinitionReport::of(&model, evidence);
        // Only a model that the caller gave is expected to run.
        if let Some(blocked) = report.readiness.take_if(|_| models.get(&model.source.key).is_none()) {
            let (title, causes) = (report.title(), blocked.missing.join("; "));
            notes.push(format!("{title} cannot run natively ({causes}). Try a model that can with --definitions"));
        }
        report
    };
    let definitions = evidence.into_iter().map(&mut report).collect();
    Ok(Report::new(definitions, notes))
}

/// The sum of the workers' evidence, or the error on the earliest line.
fn gather(
    workers: impl Iterator<Item = thread::Result<Result<ByDefinition, Error>>>,
    read: Result<(), Error>,
) -> Result<ByDefinition, Error> {
    let (mut sum, mut errors) = (ByDefinition::new(), Vec::from_iter(read.err()));
    for worker in workers {
        match worker.unwrap_or_else(|_| Err(Error::Other("the comparison broke off".to_owned()))) {
            Ok(part) => {
                part.into_iter().for_each(|(definition, evidence)| *sum.entry(definition).or_default() += evidence)
            }
            Err(error) => errors.push(error),
        }
    }
    let place =
        |error: &Error| if let Error::Line { path, line, .. } = error { Some((path.clone(), *line)) } else { None };
    errors.into_iter().min_by_key(place).map_or(Ok(sum), Err)
}

struct Worker<'a> {
    catalog: Arc<Catalog>,
    filter: &'a Filter,
    /// `None` for a flow that the filter leaves out.
    open: HashMap<Name, Option<Box<Open>>>,
    done: ByDefinition,
}

struct Open {
    flow: Flow,
    definition: Name,
    evidence: Evidence,
    is_traced: bool,
}

impl Worker<'_> {
    fn work(mut self, batches: &Receiver<Vec<Entry>>) -> Result<ByDefinition, Error> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        let runtime = runtime.map_err(|error| Error::Other(format!("cannot start a worker: {error}")))?;
        let mut failure = None;
        // It goes on receiving after a failure, so that the reader is never left waiting.
        for batch in batches {
            if failure.is_none() {
                failure = runtime.block_on(self.take(batch)).err();
            }
        }
        let unfinished: Vec<_> = self.open.keys().cloned().collect();
        unfinished.iter().for_each(|instance| self.close(instance));
        failure.map_or(Ok(self.done), Err)
    }

    async fn take(&mut self, batch: Vec<Entry>) -> Result<(), Error> {
        for entry in batch {
            match entry {
                Entry::Step(step) => self.advance(&step).await,
                Entry::Unparsed(step) => self.advance(&step.parse()?).await,
                Entry::Definition(_) | Entry::Gap(_) | Entry::Note(_) => {}
            }
        }
        Ok(())
    }

    async fn advance(&mut self, step: &Step) {
        // A gateway that was restarted has adopted the flow anew.
        if step.number == 0 {
            self.close(&step.instance);
        }
        let open = self.open.entry(step.instance.clone()).or_insert_with(|| {
            let (flow, definition) = (Flow::new(self.catalog.clone()), step.definition.clone());
            let open = Open { flow, definition, evidence: Evidence::default(), is_traced: false };
            self.filter.admits(step, &self.catalog).then(|| Box::new(open))
        });
        if let Some(open) = open {
            open.evidence += open.flow.advance(step).await;
            open.is_traced |= self.filter.is_traced(step);
        }
        if step.last {
            self.close(&step.instance);
        }
    }

    fn close(&mut self, instance: &str) {
        if let Some(mut open) = self.open.remove(instance).flatten().filter(|open| open.is_traced) {
            open.evidence.abandon_running();
            *self.done.entry(open.definition).or_default() += open.evidence;
        }
    }
}
