//! Moves one batch of trees: hold, drain, back up, suspend, read, verify, read again, change the owner.
//!
//! Only the last step gives the native engine anything, and it is one atomic write. Whatever fails before it
//! leaves Flowable the owner, with the instances that the import suspended active again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::time::{TimeZone, Timestamp};
use flowshift_engine::{Tree, TreeId};
use flowshift_runtime::Snapshot;
use flowshift_runtime::handover::{Freeze, Written, as_stored};
use futures_util::{StreamExt, stream};

use super::backup::Backup;
use super::{ids, jobs};
use crate::broadcast::UNDER_WAY;
use crate::engines::{REQUESTS, Switch};
use crate::error::Stop;
use crate::hold::Hold;
use crate::note::Note;
use crate::source::{Source, TreeRows};
use crate::verify::{self, Instances};
use crate::{Engines, Error, Obstacle, convert};

/// How long the whole batch waits for one tree's writes.
const DRAIN_PATIENCE: Duration = Duration::from_millis(300);
/// How often a held tree may show ids that the gateway has not been told of.
const SETTLING_READS: usize = 3;
/// The longest list of ids that every database takes.
const INSTANCES_A_QUERY: usize = 1000;

/// A tree that nothing was found against, with the place that it would take.
pub struct Candidate {
    pub rows: TreeRows,
    pub place: Arc<Snapshot>,
}

/// The last rows read of a tree, and the jobs that may run twice if it moved, or else why it did not.
pub type Outcome = (TreeRows, Result<Vec<String>, Obstacle>);

#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub engines: Engines<'a>,
    pub source: &'a Source,
    pub zone: &'a TimeZone,
    /// Whether a tree moves even though one of its jobs may be starting.
    pub is_last_try: bool,
}

/// Clients wait while a table is scanned, so only one read under a hold looks for what has no index.
#[derive(Clone, Copy)]
enum Depth {
    Whole,
    Indexed,
}

struct Move<'a> {
    id: TreeId,
    /// Taken once the tree has an owner again.
    hold: Option<Hold<'a>>,
    rows: TreeRows,
    /// As the latest rows but one show it.
    earlier: Tree,
    tree: Tree,
    outcome: Result<Vec<String>, Obstacle>,
}

impl<'a> Transfer<'a> {
    pub async fn run(self, candidates: Vec<Candidate>, backup: &mut Backup) -> Result<Vec<Outcome>, Error> {
        let (mut moves, places): (Vec<_>, Vec<_>) = candidates.into_iter().map(Move::new).unzip();
        let carried = self.carry(&mut moves, places, backup).await;
        let holds = moves.iter_mut().filter_map(|step| step.hold.take());
        let released: Vec<_> = stream::iter(holds).map(Hold::release).buffer_unordered(REQUESTS).collect().await;
        carried?;
        released.into_iter().collect::<Result<(), _>>()?;
        Ok(moves.into_iter().map(|step| (step.rows, step.outcome)).collect())
    }

    async fn carry(self, moves: &mut [Move<'a>], places: Vec<Arc<Snapshot>>, backup: &mut Backup) -> Result<(), Error> {
        self.file(moves, ids::writable).await?;
        let takes = moves.iter_mut().zip(places).map(async |(step, place)| {
            let note = Note { original: Some(step.rows.root.clone()), ..Note::default() };
            step.hold = Hold::take(self.engines, place, note).await?;
            step.outcome = step.hold.as_ref().map(|_| Vec::new()).ok_or(Obstacle::Busy);
            Ok::<_, Error>(())
        });
        futures_util::future::join_all(takes).await.into_iter().collect::<Result<(), _>>()?;

        self.settle(moves).await?;
        backup.save(under_way(moves).map(|step| &step.rows))?;
        each(moves, usize::MAX, async |step| self.prepare_fence(step).await).await?;
        each(moves, REQUESTS, async |step| self.fence(step).await).await?;

        // Notes and finished sub-tasks that are new by now are missing from the backup.
        self.read(moves, Depth::Whole, |before, after| ids::are_known(after, before) && after.has_the_notes_of(before))
            .await?;
        let instances = under_way(moves).flat_map(|step| step.rows.instances()).map(|row| &*row.id);
        let shown = Instances::of(self.engines, &instances.take(INSTANCES_A_QUERY).collect::<Vec<_>>()).await?;
        each(moves, REQUESTS, async |step| self.verify(step, &shown).await).await?;
        self.file(moves, ids::readable).await?;
        self.read(moves, Depth::Indexed, |before, after| before == after).await?;
        self.flip(moves).await
    }

    /// Reads the rows once no gateway is writing to them. A write that was under way may have made new tasks, whose
    /// ids the gateway must hold too.
    async fn settle(self, moves: &mut [Move<'a>]) -> Result<(), Error> {
        for remaining in (0..SETTLING_READS).rev() {
            let held: HashSet<&str> =
                under_way(moves).flat_map(|step| ids::writable(&step.rows)).chain([UNDER_WAY]).collect();
            let busy = self.engines.runtime.drain(&held, DRAIN_PATIENCE).await?;
            for step in moves.iter_mut() {
                let listens = !step.rows.subscriptions.is_empty() || !step.rows.external_jobs.is_empty();
                if ids::writable(&step.rows).into_iter().chain(listens.then_some(UNDER_WAY)).any(|id| busy.contains(id))
                {
                    step.outcome = Err(Obstacle::Busy);
                }
            }
            let mut is_settled = true;
            self.read(moves, Depth::Indexed, |before, after| {
                let known = ids::are_known(after, before);
                is_settled &= known;
                known || remaining > 0
            })
            .await?;
            if is_settled {
                break;
            }
            self.file(moves, ids::writable).await?;
        }
        Ok(())
    }

    async fn file(self, moves: &[Move<'a>], ids: fn(&TreeRows) -> Vec<&str>) -> Result<(), Error> {
        let entries = under_way(moves).flat_map(|step| ids(&step.rows).into_iter().map(|id| (id, step.id)));
        Ok(self.engines.runtime.file_ids(entries).await?)
    }

    /// Reads the rows again. A tree whose new rows are not accepted is busy.
    async fn read(
        self,
        moves: &mut [Move<'a>],
        depth: Depth,
        mut accept: impl FnMut(&TreeRows, &TreeRows) -> bool,
    ) -> Result<(), Error> {
        let earlier = under_way(moves).map(|step| &step.rows);
        let trees = match depth {
            Depth::Whole => self.source.trees(&earlier.map(|rows| rows.root.clone()).collect::<Vec<_>>()).await?,
            Depth::Indexed => self.source.trees_again(&earlier.collect::<Vec<_>>()).await?,
        };
        for (step, rows) in moves.iter_mut().filter(|step| step.outcome.is_ok()).zip(trees) {
            // A tree that has just ended is history, and one on another definition has not been judged.
            if accept(&step.rows, &rows) && rows.has_the_definitions_of(&step.rows) {
                step.rows = rows;
            } else {
                step.outcome = Err(Obstacle::Busy);
            }
        }
        Ok(())
    }

    /// Records what is about to be suspended, so that whoever finds this run dead can activate it.
    async fn prepare_fence(self, step: &mut Move<'a>) -> Result<(), Stop> {
        jobs::check(&step.rows, self.zone, self.now(), self.is_last_try)?;
        step.earlier = convert::tree(&step.rows, step.id, self.zone)?;
        let active = step.rows.instances().filter(|instance| !instance.is_suspended());
        let hold = step.hold.as_mut().ok_or(Obstacle::Busy)?;
        hold.note.fenced = active.map(|instance| instance.id.clone()).collect();
        if hold.note.fenced.is_empty() || hold.renew().await? { Ok(()) } else { Err(Obstacle::Busy.into()) }
    }

    async fn fence(self, step: &mut Move<'a>) -> Result<(), Stop> {
        let hold = step.hold.as_mut().ok_or(Obstacle::Busy)?;
        for index in 0..hold.note.fenced.len() {
            let is_held = hold.has_time_left() || hold.renew().await?;
            let obstacle = match is_held {
                false => Obstacle::Busy,
                true => match self.engines.suspend(&hold.note.fenced[index]).await? {
                    Switch::Done => continue,
                    Switch::Needless => Obstacle::Busy,
                    Switch::Failed(answer) => Obstacle::Unfenced(answer),
                },
            };
            hold.note.fenced.truncate(index);
            return Err(obstacle.into());
        }
        Ok(())
    }

    async fn verify(self, step: &mut Move<'a>, shown: &Instances) -> Result<(), Stop> {
        if step.rows.executions.iter().any(|execution| !execution.is_suspended()) {
            return Err(Obstacle::Busy.into());
        }
        step.tree = convert::tree(&step.rows, step.id, self.zone)?;
        let stored = as_stored(&step.tree).ok().filter(|stored| verify::differences(stored, &step.tree).is_empty());
        match verify::against_rest(self.engines, &stored.ok_or(Obstacle::Unstorable)?, shown).await? {
            Some(difference) => Err(Obstacle::Unverified(difference).into()),
            None => Ok(()),
        }
    }

    async fn flip(self, moves: &mut [Move<'a>]) -> Result<(), Error> {
        let mut steps: Vec<_> = moves.iter_mut().filter(|step| step.outcome.is_ok() && step.hold.is_some()).collect();
        let imports = steps.iter_mut().filter_map(|step| {
            let (hold, mut live) = (step.hold.as_ref()?, std::mem::replace(&mut step.tree, Tree::new(step.id)));
            let frozen = if hold.note.fenced.is_empty() { Freeze::Live } else { Freeze::This(live.clone().into()) };
            convert::lift_fence(&mut live, &hold.note.fenced, &step.earlier);
            Some((hold, live, frozen))
        });
        let written = Hold::finish_imports(self.engines.runtime, imports.collect()).await?;
        let mut altered = None;
        for (step, written) in steps.into_iter().zip(written) {
            let fenced = step.hold.take_if(|_| written != Written::Refused).map(|hold| hold.note.fenced);
            step.outcome =
                fenced.map(|ids| jobs::exposed(&step.rows, &ids, self.zone, self.now())).ok_or(Obstacle::Busy);
            altered = altered.or((written == Written::Altered).then(|| step.rows.root.id().to_string()));
        }
        altered.map_or(Ok(()), |id| Err(Error::ReadBack(id)))
    }

    fn now(self) -> Timestamp {
        self.engines.runtime.now()
    }
}

impl Move<'_> {
    fn new(Candidate { rows, place }: Candidate) -> (Self, Arc<Snapshot>) {
        let id = place.id();
        (Self { id, hold: None, rows, earlier: Tree::new(id), tree: Tree::new(id), outcome: Ok(Vec::new()) }, place)
    }
}

fn under_way<'m, 'a>(moves: &'m [Move<'a>]) -> impl Iterator<Item = &'m Move<'a>> {
    moves.iter().filter(|step| step.outcome.is_ok())
}

/// Takes a step for every tree that is still under way. None is cut short, since it may be changing Flowable.
async fn each<'a>(
    moves: &mut [Move<'a>],
    at_once: usize,
    take: impl AsyncFn(&mut Move<'a>) -> Result<(), Stop>,
) -> Result<(), Error> {
    let has_failed = std::cell::Cell::new(false);
    let steps =
        moves.iter_mut().filter(|step| step.outcome.is_ok()).take_while(|_| !has_failed.get()).map(async |step| {
            match take(step).await {
                Ok(()) => {}
                Err(Stop::Tree(obstacle)) => step.outcome = Err(obstacle),
                Err(Stop::Run(error)) => {
                    has_failed.set(true);
                    return Err(error);
                }
            }
            Ok(())
        });
    stream::iter(steps).buffer_unordered(at_once).collect::<Vec<_>>().await.into_iter().collect()
}
