//! A native copy of one of Flowable's flows. It lives in a runtime of its own, on a clock that the traffic sets,
//! and nothing that it does leaves the process.

mod answers;
mod filters;
mod ids;
mod jobs;
mod overlap;
mod reads;
mod requests;
mod run;
mod state;
mod steer;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use flowshift_engine::time::Timestamp;
use flowshift_engine::{Dialect, Name, TreeId};
use flowshift_flowable::Api;
use flowshift_runtime::{Runtime, Surroundings, stable_hash};

pub(crate) use self::ids::{Ids, around_native_ids};
pub(crate) use self::run::{Cause, Differing, Run};

use self::answers::Answers;
use self::state::Rows;
use crate::model::{Catalog, Model};
use crate::step::{Sighting, Snapshot};

pub(crate) struct Twin {
    catalog: Arc<Catalog>,
    /// The root's definition, then those that it may call.
    models: Vec<Arc<Model>>,
    runtime: Runtime,
    api: Api,
    clock: Arc<AtomicI64>,
    /// How far Flowable's clock is ahead of the one that timed the exchanges.
    skew_millis: i64,
    answers: Arc<Answers>,
    has_jobs: bool,
    /// The jobs that fell due with no path to show that Flowable ran them.
    unseen_jobs: usize,
    /// The elements whose timers a client has fired early, where no path shows it.
    fired_early: Vec<Name>,
    /// A write other than the start came with a login that shows no name.
    had_unnamed_caller: bool,
    /// `None` until the start has succeeded.
    tree: Option<TreeId>,
    ids: Ids,
    sightings: Vec<Sighting>,
    /// In this step, a request went to one of several executions that look alike.
    guessed_a_row: bool,
    /// Set if the twin was steered to a state: the tasks that were finished by then, and so cannot be compared.
    steered_past: Option<HashSet<Name>>,
    /// How long the path of each instance was by then.
    steered_visits: HashMap<Name, usize>,
    /// When the state of the last step was read.
    observed: Timestamp,
}

impl Twin {
    pub async fn new(
        catalog: Arc<Catalog>,
        models: Vec<Arc<Model>>,
        instance: &str,
    ) -> Result<Self, flowshift_runtime::Error> {
        let clock = Arc::new(AtomicI64::new(0));
        let answers = Arc::new(Answers::new(models.clone(), catalog.clone()));
        let surroundings = Surroundings {
            clock: Arc::new({
                let clock = clock.clone();
                move || Timestamp(clock.load(Ordering::Relaxed))
            }),
            seed: stable_hash(instance).into(),
            outside: Some(answers.clone()),
            ..Surroundings::default()
        };
        let runtime = catalog.sandbox(&models, surroundings).await?;
        let has_jobs = models.iter().any(|model| model.moves_by_itself);
        Ok(Self {
            catalog,
            models,
            api: Api::new(runtime.clone()).without_start_events(),
            runtime,
            clock,
            skew_millis: 0,
            answers,
            has_jobs,
            unseen_jobs: 0,
            fired_early: Vec::new(),
            had_unnamed_caller: false,
            tree: None,
            ids: Ids::default(),
            sightings: Vec::new(),
            guessed_a_row: false,
            steered_past: None,
            steered_visits: HashMap::new(),
            observed: Timestamp::default(),
        })
    }

    /// The twin's state under Flowable's ids, or `None` if it never started.
    pub async fn snapshot(&mut self, flowable: Option<&Snapshot>) -> Option<Snapshot> {
        let rows = self.paired_rows(flowable).await?;
        if let Some(state) = flowable {
            rows.pair_timers(&mut self.ids, state);
        }
        let mut snapshot = rows.snapshot(&self.ids, self.dialect());
        if let Some((past, flowable)) = self.steered_past.as_ref().zip(flowable) {
            let tasks = snapshot.instances.iter_mut().flat_map(|instance| &mut instance.tasks);
            for task in tasks.filter(|task| task.ended.is_some() && past.contains(&task.id)) {
                if let Some(original) = flowable.tasks().find(|original| original.id == task.id) {
                    task.clone_from(original);
                }
            }
        }
        Some(snapshot)
    }

    /// Whether the twin has the definition of every instance in the state.
    pub fn can_run(&self, state: &Snapshot) -> bool {
        state.instances.iter().all(|instance| self.model_of(&instance.definition).is_some())
    }

    /// The elements that the twin has passed since it was last steered. Those of a called process are `KEY/ELEMENT`.
    pub fn compared_elements(&self, native: &Snapshot) -> Vec<Name> {
        let mut elements = Vec::new();
        for (index, instance) in native.instances.iter().enumerate() {
            let callee = self.model_of(&instance.definition).filter(|_| index > 0).map(|model| &model.source.key);
            let visits = instance.visits().iter().skip(self.steered_visits.get(&instance.id).copied().unwrap_or(0));
            elements.extend(visits.map(|visit| {
                callee.map_or_else(|| visit.element.clone(), |key| format!("{key}/{}", visit.element).into())
            }));
        }
        elements
    }

    async fn rows(&self) -> Option<Rows> {
        let tree = self.runtime.read(self.tree?).await.ok()?;
        let journal = self.runtime.journal(&tree).await.ok()?;
        Some(Rows::new(tree, journal))
    }

    async fn paired_rows(&mut self, flowable: Option<&Snapshot>) -> Option<Rows> {
        let rows = self.rows().await?;
        rows.pair(&mut self.ids, flowable, &self.sightings);
        Some(rows)
    }

    fn model_of(&self, definition: &str) -> Option<&Arc<Model>> {
        self.models.iter().find(|model| *model.source.id == *definition)
    }

    fn dialect(&self) -> Dialect {
        self.runtime.registry().profile().dialect
    }

    /// The clock never goes back.
    fn set_clock(&self, to: Timestamp) {
        self.clock.fetch_max(to.millis(), Ordering::Relaxed);
    }
}
