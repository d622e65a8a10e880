//! Decides which definitions may have their instances moved.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use flowshift_engine::Name;
use flowshift_runtime::registry::DefinitionRecord;

use super::Scope;
use crate::source::rows::{Definition, Overrides};
use crate::source::{Source, Table, TreeRows};
use crate::{Engines, Error, Obstacle};

pub struct Gate<'a> {
    engines: Engines<'a>,
    scope: &'a Scope,
    force: bool,
    /// By id, as the database has them.
    definitions: HashMap<Name, Definition>,
    /// The definitions that were changed at run time.
    overridden: Vec<Name>,
    /// By id, and by whether the definition is that of a root.
    verdicts: HashMap<(String, bool), Option<Obstacle>>,
    has_all_definitions: bool,
}

impl<'a> Gate<'a> {
    pub async fn new(engines: Engines<'a>, source: &Source, scope: &'a Scope, force: bool) -> Result<Self, Error> {
        let mut gate = Self {
            engines,
            scope,
            force,
            definitions: HashMap::new(),
            overridden: Vec::new(),
            verdicts: HashMap::new(),
            has_all_definitions: false,
        };
        gate.read_definitions(source).await?;
        match scope {
            Scope::All => gate.copy_all_definitions().await?,
            Scope::Definitions(keys) => {
                if let Some(key) = keys.iter().find(|key| !gate.definitions.values().any(|row| *row.key == **key)) {
                    return Err(Error::UnknownKey(key.clone()));
                }
            }
        }
        Ok(gate)
    }

    /// Each definition is then judged anew.
    pub async fn read_definitions(&mut self, source: &Source) -> Result<(), Error> {
        let overrides: Vec<Overrides> = source.all(Table::Overrides, "INFO_JSON_ID_ IS NOT NULL").await?;
        let overrides = overrides.into_iter().filter(|row| row.json.as_ref().is_some_and(|json| json.bytes() != b"{}"));
        self.overridden = overrides.map(|row| row.definition).collect();
        self.verdicts.clear();
        let rows: Vec<Definition> = source.all(Table::Definitions, "KEY_ IS NOT NULL").await?;
        self.definitions = rows.into_iter().map(|row| (row.id.clone(), row)).collect();
        Ok(())
    }

    pub fn knows(&self, definition: &str) -> bool {
        self.definitions.contains_key(definition)
    }

    pub fn selects(&self, definition: &str) -> bool {
        self.scope.includes(self.definitions.get(definition).map_or("", |row| &row.key))
    }

    /// Judges every running instance of a tree, and copies the definitions of its finished ones.
    pub async fn judge_tree(&mut self, rows: &TreeRows) -> Result<Option<Obstacle>, Error> {
        for instance in &rows.past_instances {
            self.engines.upstream.definition(self.engines.runtime, &instance.definition).await?;
        }
        for instance in rows.instances() {
            if let Some(obstacle) = self.judge(&instance.definition, instance.id == instance.root).await? {
                return Ok(Some(obstacle));
            }
        }
        Ok(None)
    }

    /// A called instance needs no evidence of its own, since the shadow follows whole trees.
    pub async fn judge(&mut self, definition: &str, is_root: bool) -> Result<Option<Obstacle>, Error> {
        let key = (definition.to_owned(), is_root);
        if !self.verdicts.contains_key(&key) {
            let verdict = self.verdict(definition, is_root).await?;
            self.verdicts.insert(key.clone(), verdict);
        }
        Ok(self.verdicts[&key].clone())
    }

    async fn verdict(&mut self, id: &str, is_root: bool) -> Result<Option<Obstacle>, Error> {
        let Engines { runtime, upstream } = self.engines;
        let blocked = |reason: &str| Ok(Some(Obstacle::Blocked(reason.to_owned())));
        match self.definitions.get(id) {
            Some(row) if row.engine_version.is_some() => return blocked("it runs in Flowable 5 mode"),
            Some(row) if row.derived_from.is_some() => return blocked("it is a private copy, made by an injection"),
            _ if self.overridden.iter().any(|other| &**other == id) => return blocked("it was changed at run time"),
            _ => {}
        }
        let Some(definition) = upstream.sync_definition(runtime, id).await? else {
            return blocked("Flowable's REST API does not show it");
        };
        if let Some(reasons) = self.blockers(&definition).await? {
            return blocked(&reasons);
        }
        if let Some(reason) = self.broken_tie(&definition).await? {
            return blocked(&reason);
        }
        if is_root && !self.force {
            let readiness = flowshift_shadow::readiness(runtime, &definition).await?;
            return Ok((!readiness.is_ready()).then(|| Obstacle::NotReady(readiness.to_string())));
        }
        Ok(None)
    }

    async fn blockers(&self, definition: &Arc<DefinitionRecord>) -> Result<Option<String>, Error> {
        self.engines.upstream.sync_callees(self.engines.runtime, definition).await?;
        let blockers = self.engines.runtime.blockers(definition).await?;
        Ok((!blockers.is_empty()).then(|| blockers.join("; ")))
    }

    /// Definitions that share a signal move together or stay.
    async fn broken_tie(&mut self, definition: &Arc<DefinitionRecord>) -> Result<Option<String>, Error> {
        if !self.engines.runtime.uses_signals(definition).await? {
            return Ok(None);
        }
        self.copy_all_definitions().await?;
        for tie in self.engines.runtime.signal_ties(definition).await? {
            if !self.scope.includes(&tie.other.key) {
                return Ok(Some(format!("{tie}; import both in one run")));
            }
            if self.blockers(&tie.other).await?.is_some() {
                return Ok(Some(format!("{tie}, and that cannot run natively")));
            }
        }
        Ok(None)
    }

    async fn copy_all_definitions(&mut self) -> Result<(), Error> {
        if !std::mem::replace(&mut self.has_all_definitions, true) {
            self.engines.upstream.sync_all(self.engines.runtime, Duration::ZERO).await?;
        }
        Ok(())
    }
}
