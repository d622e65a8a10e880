//! Gives native instances to Flowable: by activating the original where that is still true, and else by a landing.

mod compare;
mod graft;
mod jobs;
mod juel;
mod landing;
mod plan;
mod rest;
mod strip;
mod tasks;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::state::{Ending, Past};
use flowshift_engine::time::Timestamp;
use flowshift_engine::{Serial, Tree, TreeId};
use flowshift_flowable::UpstreamError;
use flowshift_flowable::upstream::{ProfileSettings, escape};
use flowshift_runtime::handover::Rewrite;
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::registry::Stage;
use flowshift_runtime::{Owner, Snapshot};
use futures_util::{StreamExt, stream};
use serde::de::IgnoredAny;
use tokio::time::{Instant, sleep};

use self::landing::Landing;
use self::plan::{Models, Plan, end_of_landing};
use self::rest::Rest;
pub use self::strip::LANDING_PREFIX;
use self::strip::Strips;
pub(crate) use self::strip::remove_abandoned_strips;
use crate::error::Stop;
use crate::hold::{self, Hold};
use crate::note::Note;
use crate::report::{Finding, NO_DEFINITION, Observer, Report};
use crate::runs::{Recorder, RunKind};
use crate::verify::{self, Instances};
use crate::{Engines, Error, Obstacle, broadcast};

/// Trees on their way at once. A landing is a chain of some twenty requests, which clients wait for.
const AT_ONCE: usize = 2;
const BATCH: usize = 32;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
const LANDED: &str =
    "it goes back as a new instance: Flowable itself has new ids and times, no starter, and no earlier history";

pub enum Target {
    /// Every version of these keys, in every tenant.
    Definitions(Vec<String>),
    /// A root instance, or a stand-alone task.
    Instance(String),
}

pub struct Rollback {
    pub target: Target,
    pub dry_run: bool,
    /// How long to wait for trees that are busy.
    pub patience: Duration,
}

/// How a tree went back.
enum Way {
    Activated,
    Landed,
    /// It had ended, or was Flowable's already.
    Needless,
}

pub async fn rollback(engines: Engines<'_>, settings: &Rollback, observer: &dyn Observer) -> Result<Report, Error> {
    engines.upstream.sync_profile(engines.runtime, &ProfileSettings::default()).await?;
    if !settings.dry_run {
        hold::recover_all(engines).await?;
    }
    let mut report = Report { dry_run: settings.dry_run, ..Report::default() };
    let trees = select(engines, &settings.target, &mut report).await?;
    if !settings.dry_run && !trees.is_empty() {
        engines.runtime.announce(Stage::Returning).await?;
    }
    let scope = match &settings.target {
        Target::Definitions(keys) => keys.as_slice(),
        Target::Instance(id) => std::slice::from_ref(id),
    };
    report.expected = Some(trees.len() as u64);
    let recorder = Recorder::new(engines.runtime, observer, (RunKind::Rollback, scope), report.expected);
    let run = Run { engines, settings, observer: &recorder, strips: Strips::default() };
    let returned = async {
        // After a failure an instance may still be on a strip, which is then removed as an abandoned one.
        run.give_back_all(trees, &mut report).await?;
        run.strips.remove(engines).await?;
        Ok(Report { interrupted: observer.wants_to_stop(), ..report })
    };
    if settings.dry_run { returned.await } else { recorder.follow(returned).await }
}

async fn select(
    Engines { runtime, .. }: Engines<'_>,
    target: &Target,
    report: &mut Report,
) -> Result<Vec<TreeId>, Error> {
    let registry = runtime.registry();
    let rows = match target {
        Target::Instance(id) => {
            let tree = runtime.locate(id).await?.ok_or_else(|| Error::UnknownInstance(id.clone()))?;
            let snapshot = runtime.read(tree).await?;
            match snapshot
                .serial_of(id)
                .filter(|&serial| serial == Serial::ROOT || snapshot.instances.get(serial).is_some())
            {
                Some(serial) if snapshot.exists() => vec![tree.row(serial)],
                None if snapshot.exists() && snapshot.owner != Owner::Native => vec![tree.row(Serial::ROOT)],
                _ => return Err(Error::UnknownInstance(id.clone())),
            }
        }
        Target::Definitions(keys) => {
            let mut terms = Vec::new();
            for key in keys {
                let versions: Vec<_> = registry.definitions().filter(|definition| *definition.key == **key).collect();
                if versions.is_empty() {
                    return Err(Error::UnknownKey(key.clone()));
                }
                terms.extend(versions.iter().map(|definition| Term::Definition(definition.id.clone())));
                for route in registry.routes().filter(|route| *route.key == **key && route.percent > 0) {
                    let reason = format!(
                        "{}% of its starts still go to the native engine; see `flowshift route set`",
                        route.percent
                    );
                    report.warnings.push(Finding::new(key, &route.approved, reason));
                }
            }
            runtime.scan(&Selection { terms, ..Selection::default() }, usize::MAX).take(usize::MAX).await?
        }
    };

    let (roots, called): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.serial == Serial::ROOT);
    let mut trees: Vec<_> = roots.into_iter().map(|row| row.tree).collect();
    trees.sort_unstable();
    for row in called.into_iter().filter(|row| trees.binary_search(&row.tree).is_err()) {
        let tree = runtime.read(row.tree).await?;
        if let Some(instance) = tree.instances.get(row.serial) {
            let obstacle = Obstacle::Called(tree.public_id(Serial::ROOT).to_string());
            report.left.push(Finding::new(tree.public_id(row.serial).as_str(), &instance.definition, obstacle));
        }
    }
    Ok(trees)
}

struct Run<'a> {
    engines: Engines<'a>,
    settings: &'a Rollback,
    observer: &'a dyn Observer,
    strips: Strips,
}

impl Run<'_> {
    async fn give_back_all(&self, mut trees: Vec<TreeId>, report: &mut Report) -> Result<(), Error> {
        let mut deadline = None;
        while !trees.is_empty() {
            let is_last_try = self.settings.dry_run || deadline.is_some_and(|deadline| Instant::now() >= deadline);
            for batch in std::mem::take(&mut trees).chunks(BATCH).take_while(|_| !self.observer.wants_to_stop()) {
                let attempts = stream::iter(batch).map(async |&id| {
                    let tree = self.engines.runtime.read(id).await?;
                    Ok::<_, Error>((self.give_back(&tree, is_last_try).await, tree))
                });
                for attempt in attempts.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
                    let (outcome, tree) = attempt?;
                    let definition = tree.instances.get(Serial::ROOT).map_or(NO_DEFINITION, |root| &root.definition);
                    let finding =
                        |reason: &str| Finding::new(tree.public_id(Serial::ROOT).as_str(), definition, reason);
                    match outcome {
                        Ok(Way::Needless) => report.already_moved += 1,
                        Ok(way) => {
                            report.count(definition);
                            report.warnings.extend(matches!(way, Way::Landed).then(|| finding(LANDED)));
                        }
                        Err(Stop::Tree(obstacle)) if obstacle.may_pass() && !is_last_try => trees.push(tree.id()),
                        Err(Stop::Tree(obstacle)) => report.left.push(finding(&obstacle.to_string())),
                        Err(Stop::Run(error)) => return Err(error),
                    }
                }
                self.observer.progress(report);
            }
            deadline.get_or_insert_with(|| Instant::now() + self.settings.patience);
            sleep(if trees.is_empty() { Duration::ZERO } else { RETRY_PAUSE }).await;
        }
        Ok(())
    }

    async fn give_back(&self, tree: &Arc<Snapshot>, is_last_try: bool) -> Result<Way, Stop> {
        let Engines { runtime, upstream } = self.engines;
        if tree.owner.moving_until().is_some() || tree.is_leased(runtime.now()) {
            return Err(Obstacle::Busy.into());
        } else if tree.owner != Owner::Native || tree.is_finished() {
            return Ok(Way::Needless);
        }
        let note = Note::of(tree)?;
        if note.imported_at == tree.revision && self.has_true_original(tree).await? {
            if !self.settings.dry_run {
                self.reactivate(tree, note).await?;
            }
            return Ok(Way::Activated);
        }

        let mut models = Models::new();
        for (_, instance) in tree.instances.iter() {
            let id = &instance.definition;
            if upstream.find::<IgnoredAny>(&format!("/repository/process-definitions/{}", escape(id))).await?.is_none()
            {
                return Err(Obstacle::Unrestorable(format!("the definition {id}, which Flowable lacks")).into());
            }
            models.insert(id.clone(), runtime.model(id).await?.definition.clone());
        }
        let plan = Plan::of(tree, &models, runtime.now(), is_last_try)?;
        if !self.settings.dry_run {
            self.land(tree, note, &plan).await?;
        }
        Ok(Way::Landed)
    }

    async fn reactivate(&self, tree: &Arc<Snapshot>, note: Note) -> Result<(), Stop> {
        let mut hold = self.hold(tree, note).await?;
        if !hold.disown().await? {
            return Err(Obstacle::Busy.into());
        }
        Ok(hold.release().await?)
    }

    async fn hold(&self, tree: &Arc<Snapshot>, note: Note) -> Result<Hold<'_>, Stop> {
        broadcast::give_way(self.engines.runtime).await?;
        let hold = Hold::take(self.engines, tree.clone(), note).await?.ok_or(Obstacle::Busy)?;
        if tree.subscriptions.is_empty() || broadcast::have_ended(self.engines.runtime).await? {
            return Ok(hold);
        }
        hold.release().await?;
        Err(Obstacle::Busy.into())
    }

    /// Whether Flowable still has the original as it was imported.
    async fn has_true_original(&self, tree: &Snapshot) -> Result<bool, Error> {
        let frozen = self.engines.runtime.frozen().read(tree.id()).await?;
        Ok(!frozen.is_finished() && verify::against_rest(self.engines, &frozen, &Instances::default()).await?.is_none())
    }

    async fn land(&self, tree: &Arc<Snapshot>, note: Note, plan: &Plan<'_>) -> Result<(), Stop> {
        let (runtime, rest) = (self.engines.runtime, Rest(self.engines.upstream));
        let strip = self.strips.get(self.engines, &plan.instance.tenant, plan.width()).await?;
        let journal = runtime.journal(tree).await?;
        let mut hold = self.hold(tree, note).await?;

        let landed = async {
            let dialect = runtime.registry().profile().dialect;
            let (earliest_timer, ids) = (end_of_landing(tree, runtime.now()), BTreeMap::new());
            let mut landing =
                Landing { rest, dialect, strip, tree, journal: &journal, hold: &mut hold, earliest_timer, ids };
            landing.land(plan).await?;
            let ids = landing.into_ids();
            let remains = remains(tree, journal.clone(), runtime.now());
            match hold.finish(Owner::Returned { ids }, Rewrite::Replace(remains.into())).await? {
                true => Ok(()),
                false => Err(Obstacle::Busy.into()),
            }
        };
        let Err(stop) = landed.await else { return Ok(()) };
        hold.release().await?;
        Err(match stop {
            Stop::Run(Error::Upstream(refusal @ UpstreamError::Status { .. })) => {
                Obstacle::Misland(refusal.to_string()).into()
            }
            other => other,
        })
    }
}

/// What the native side keeps of a tree that has landed: its ids, its past, and the instances that this belongs to.
fn remains(tree: &Tree, journal: Vec<Past>, at: Timestamp) -> Tree {
    let mut remains = Tree::resume(tree.id(), tree.next_serial());
    (remains.aliases, remains.past) = (tree.aliases.clone(), journal);
    for (serial, row) in tree.instances.iter() {
        let ending = Ending { at, by: None, reason: None };
        remains.past.push(Past::Instance { serial, row: row.clone(), ending, end_element: None });
        remains.past.push(Past::Returned { serial });
    }
    remains
}
