//! The suspended originals that imports leave on Flowable: checking them, and removing them in the end.

use std::sync::Arc;

use flowshift_engine::definition::{NodeKind, TaskEvent};
use flowshift_engine::state::Past;
use flowshift_engine::time::TimeZone;
use flowshift_engine::{Name, Serial, Tree};
use flowshift_runtime::handover::{Freeze, Handover, Rewrite};
use flowshift_runtime::index::{Selection, Term};
use flowshift_runtime::{Owner, Runtime, Snapshot};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::engines::{DELETE_REASON, REQUESTS};
use crate::note::Note;
use crate::report::{Finding, NO_DEFINITION, Observer, Report};
use crate::source::{Root, Source, TreeRows};
use crate::{Engines, Error, Settings, convert, verify, zone};

const BATCH: usize = 256;

/// Reports the originals that were changed behind the gateway's back. The others count as already moved.
pub async fn audit(
    engines: Engines<'_>,
    source: &Source,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let mut report = Report::default();
    let walk = Walk { engines, source, settings, observer };
    zone::check(engines, source, &settings.zone).await?;
    walk.run(&mut report, async |batch, report| {
        for original in batch {
            match change(engines.runtime, &original.rows, &original.frozen, &settings.zone).await? {
                Some(finding) => report.changed_originals.push(finding),
                None => report.already_moved += 1,
            }
        }
        Ok(())
    })
    .await?;
    Ok(report)
}

/// Deletes the originals with their history. Without `force`, one that was changed, or whose deletion would run a
/// listener, is left and listed.
pub async fn finalize(
    engines: Engines<'_>,
    source: &Source,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Report, Error> {
    let mut report = Report { dry_run: settings.dry_run, ..Report::default() };
    let walk = Walk { engines, source, settings, observer };
    zone::check(engines, source, &settings.zone).await?;
    walk.run(&mut report, async |batch, report| {
        let mut doomed = Vec::new();
        for original in batch {
            let (changed, listeners) = original.objections(engines.runtime, &settings.zone).await?;
            let is_free = settings.force || (changed.is_none() && listeners.is_empty());
            report.changed_originals.extend(changed.filter(|_| !settings.force));
            let findings = if settings.force { &mut report.warnings } else { &mut report.left };
            findings.extend(listeners);
            if is_free {
                report.count(&original.definition);
                doomed.extend((!settings.dry_run).then_some(original));
            }
        }
        let removals = stream::iter(doomed).map(async |original| original.remove(engines).await);
        removals.buffer_unordered(REQUESTS).try_collect().await
    })
    .await?;
    Ok(report)
}

/// How an original differs from the frozen copy that was made when it was imported.
pub(crate) async fn change(
    runtime: &Runtime,
    rows: &TreeRows,
    frozen: &Snapshot,
    zone: &TimeZone,
) -> Result<Option<Finding>, Error> {
    let journal = runtime.frozen().journal(frozen).await?;
    let what = match convert::tree(rows, frozen.id(), zone) {
        Err(obstacle) => obstacle.to_string(),
        Ok(_) if !rows.is_running() && !frozen.is_finished() => "it has ended or was deleted".to_owned(),
        Ok(_) if rows.instances().any(|instance| !instance.is_suspended()) => "it was activated".to_owned(),
        Ok(now) => {
            let mut differences = verify::differences(&now, frozen);
            differences.extend((now.past != journal).then_some("history"));
            if differences.is_empty() {
                return Ok(None);
            }
            format!("its {} changed", differences.join(", "))
        }
    };
    Ok(Some(Finding::new(rows.root.id(), root_definition(frozen, &journal), what)))
}

fn root_definition<'t>(tree: &'t Tree, journal: &'t [Past]) -> &'t str {
    let finished = journal.iter().find_map(|entry| match entry {
        Past::Instance { serial: Serial::ROOT, row, .. } => Some(row),
        _ => None,
    });
    tree.instances.get(Serial::ROOT).or(finished).map_or(NO_DEFINITION, |instance| &instance.definition)
}

struct Original {
    definition: String,
    frozen: Arc<Snapshot>,
    rows: TreeRows,
}

impl Original {
    /// How it was changed, and the listeners that deleting it runs. No execution listener is among them.
    async fn objections(&self, runtime: &Runtime, zone: &TimeZone) -> Result<(Option<Finding>, Vec<Finding>), Error> {
        let was_deleted = |reason: &Option<Name>| reason.as_deref() == Some(DELETE_REASON);
        // What a finalization that was cut short leaves behind.
        if !self.rows.is_running()
            && (!self.rows.is_finished() || self.rows.past_instances.iter().any(|row| was_deleted(&row.delete_reason)))
        {
            return Ok((None, Vec::new()));
        }
        let mut listeners = Vec::new();
        for (_, task) in self.frozen.tasks.iter() {
            let instance = task.instance.and_then(|serial| self.frozen.instances.get(serial));
            let Some((instance, element)) = instance.zip(task.element.as_ref()) else { continue };
            let model = &runtime.model(&instance.definition).await?.definition;
            if let Some(NodeKind::UserTask(declared)) = model.find_node(element).map(|node| &model[node].kind)
                && declared
                    .listeners
                    .iter()
                    .any(|listener| matches!(listener.event, TaskEvent::Delete | TaskEvent::All))
            {
                let reason = format!("deleting it runs the delete listeners of the task '{element}' on Flowable");
                listeners.push(Finding::new(self.rows.root.id(), &self.definition, reason));
            }
        }
        Ok((change(runtime, &self.rows, &self.frozen, zone).await?, listeners))
    }

    /// The frozen copy goes last, so that a run that is cut short finds the tree again.
    async fn remove(&self, engines: Engines<'_>) -> Result<(), Error> {
        if self.condemn(engines.runtime).await? {
            engines.delete(&self.rows.root, self.rows.is_running()).await?;
            engines.runtime.clear_frozen(self.frozen.id()).await?;
        }
        Ok(())
    }

    /// Makes sure that no rollback activates the original from now on. `false` if one already has.
    async fn condemn(&self, runtime: &Runtime) -> Result<bool, Error> {
        loop {
            let tree = runtime.read(self.frozen.id()).await?;
            if matches!(tree.owner, Owner::Flowable | Owner::Importing { .. }) {
                return Ok(false);
            } else if Note::of(&tree)?.imported_at != tree.revision {
                return Ok(true);
            }
            let same =
                Handover { owner: Owner::Native, note: tree.note.clone(), live: Rewrite::Keep, frozen: Freeze::Keep };
            runtime.hand_over(&tree, same).await?;
        }
    }
}

/// Goes through the originals of the selected definitions.
struct Walk<'a> {
    engines: Engines<'a>,
    source: &'a Source,
    settings: &'a Settings,
    observer: &'a dyn Observer,
}

impl Walk<'_> {
    async fn run(
        &self,
        report: &mut Report,
        visit: impl AsyncFn(Vec<Original>, &mut Report) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut scan = self.engines.runtime.scan(&Selection::of(Term::HandedOver), usize::MAX);
        loop {
            let rows = scan.take(BATCH).await?;
            report.interrupted = self.observer.wants_to_stop();
            if rows.is_empty() || report.interrupted {
                return Ok(());
            }
            let trees = self.engines.runtime.read_all(rows.iter().map(|row| row.tree)).await?;
            let found = try_join_all(trees.iter().map(|tree| self.select(tree))).await?;
            let (roots, found): (Vec<_>, Vec<_>) = found.into_iter().flatten().unzip();
            let rows = self.source.trees(&roots).await?;
            let batch =
                found.into_iter().zip(rows).map(|((definition, frozen), rows)| Original { definition, frozen, rows });
            visit(batch.collect(), report).await?;
            self.observer.progress(report);
        }
    }

    async fn select(&self, tree: &Snapshot) -> Result<Option<(Root, (String, Arc<Snapshot>))>, Error> {
        let runtime = self.engines.runtime;
        let is_imported = matches!(tree.owner, Owner::Native | Owner::Returned { .. });
        let Some(root) = Note::of(tree)?.original.filter(|_| is_imported) else { return Ok(None) };
        let frozen = runtime.frozen().read(tree.id()).await?;
        let journal = if frozen.is_finished() { runtime.frozen().journal(&frozen).await? } else { Vec::new() };
        let definition = root_definition(&frozen, &journal).to_owned();
        let registry = runtime.registry();
        let key = registry.definition(&definition).map_or("", |record| &record.key);
        Ok((!frozen.aliases.is_empty() && self.settings.scope.includes(key)).then_some((root, (definition, frozen))))
    }
}
