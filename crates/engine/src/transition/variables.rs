//! Variables and the chain of scopes that hold them (`VariableScopeImpl`).
//!
//! A holder is a task or an execution. A task's chain goes on to its execution, and every chain ends at the instance.

use std::collections::BTreeMap;
use std::iter::successors;

use super::{Result, Transition, failed, serials, unsupported};
use crate::command::Variables;
use crate::expr::{Access, opens};
use crate::state::{Detail, DetailKind, Past, Variable, VariableKey};
use crate::value::Value;
use crate::{HistoryLevel, Name, Serial};

/// The family of setters that two flags choose.
pub fn access(local: bool, transient: bool) -> Access {
    match (local, transient) {
        (false, false) => Access::Nearest,
        (true, false) => Access::Local,
        (false, true) => Access::Transient,
        (true, true) => Access::TransientLocal,
    }
}

impl Transition<'_> {
    fn chain(&self, holder: Serial) -> impl Iterator<Item = Serial> {
        successors(Some(holder), |&holder| match self.tree.tasks.get(holder) {
            Some(task) => task.execution,
            None => self.tree.executions.get(holder).or_else(|| self.removed.get(&holder))?.parent,
        })
    }

    pub fn stored_variable(&self, holder: Serial, name: &Name) -> Option<(Serial, &Variable)> {
        self.tree.variables.find(VariableKey::Named(holder, name.clone())).next()
    }

    pub fn local_variable(&self, holder: Serial, name: &Name) -> Option<&Value> {
        let transient = self.transient.get(&(holder, name.clone()));
        transient.or_else(|| self.stored_variable(holder, name).map(|(_, row)| &row.value))
    }

    pub fn variable(&self, holder: Serial, name: &Name) -> Option<&Value> {
        self.chain(holder).find_map(|holder| self.local_variable(holder, name))
    }

    pub fn transient_variable(&self, holder: Serial, name: &Name) -> Option<&Value> {
        self.chain(holder).find_map(|holder| self.transient.get(&(holder, name.clone())))
    }

    pub fn local_variables(&self, holder: Serial) -> impl Iterator<Item = (&Name, &Value)> {
        let transient = self.transient.range((holder, Name::default())..).take_while(move |(key, _)| key.0 == holder);
        let stored = self.tree.variables.find(VariableKey::Holder(holder));
        transient.map(|((_, name), value)| (name, value)).chain(stored.map(|(_, row)| (&row.name, &row.value)))
    }

    /// Everything that a holder can see, by name.
    pub fn visible_variables(&self, holder: Serial) -> Variables {
        let mut visible = BTreeMap::new();
        for (name, value) in self.chain(holder).flat_map(|holder| self.local_variables(holder)) {
            visible.entry(name).or_insert(value);
        }
        visible.into_iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    pub fn set_all(&mut self, from: Serial, access: Access, variables: &[(Name, Value)]) -> Result {
        variables.iter().try_for_each(|(name, value)| self.set(from, access, name, value.clone()))
    }

    /// A write that is not local lands on the nearest holder that has the name, or else at the end of the chain.
    /// A transient one goes to the end of the chain, and lasts as long as the transition.
    pub fn set(&mut self, from: Serial, access: Access, name: &Name, value: Value) -> Result {
        if access == Access::Nearest && opens(name) {
            return unsupported(format!("The variable name '{name}' is an expression, which is never evaluated"));
        }
        let mut holder = from;
        if matches!(access, Access::Nearest | Access::Transient) {
            for outer in self.chain(from) {
                holder = outer;
                if access == Access::Nearest && self.local_variable(outer, name).is_some() {
                    break;
                }
            }
        }
        self.variable_writes += 1;
        if matches!(access, Access::Transient | Access::TransientLocal) {
            self.transient.insert((holder, name.clone()), value);
            return Ok(());
        }
        let serial = self.store(holder, name, value.into_stored(self.context.dialect.has_big_number_types()))?;
        self.record_write(from, serial, false)?;
        self.follow_instance_count(holder, name)
    }

    fn store(&mut self, holder: Serial, name: &Name, value: Value) -> Result<Serial> {
        let now = self.context.now;
        if let Some((serial, _)) = self.stored_variable(holder, name) {
            let stored = self.tree.variables.committed(serial);
            let revision = stored.map_or(1, |row| row.revision.saturating_add((row.value != value).into()));
            self.tree.variables.update(serial, |row| (row.value, row.updated, row.revision) = (value, now, revision));
            return Ok(serial);
        }
        // Flowable's foreign key refuses this row, unless a pending delete of the holder's other variables takes it along.
        if self.removed.contains_key(&holder)
            && (holder >= self.first_serial || self.tree.variables.find(VariableKey::Holder(holder)).next().is_none())
        {
            return failed(format!("The variable '{name}' cannot be created in a scope that has ended"));
        }
        let (instance, execution, task) = match self.tree.tasks.get(holder) {
            Some(task) => (task.instance, task.execution, Some(holder)),
            None => (Some(self.execution(holder)?.instance), Some(holder), None),
        };
        let serial = self.tree.new_serial()?;
        let name = name.clone();
        let row = Variable { instance, execution, task, name, value, created: now, updated: now, revision: 1 };
        self.tree.variables.insert(serial, row);
        Ok(serial)
    }

    /// Removes a variable from the holder, or from the nearest holder that has it.
    pub fn unset(&mut self, from: Serial, access: Access, name: &Name) -> Result {
        let reach = if matches!(access, Access::Local | Access::TransientLocal) { 1 } else { usize::MAX };
        if matches!(access, Access::Transient | Access::TransientLocal) {
            let holds = |&holder: &Serial| self.transient.contains_key(&(holder, name.clone()));
            let holder = self.chain(from).take(reach).find(holds).unwrap_or(from);
            self.transient.remove(&(holder, name.clone()));
            return Ok(());
        }
        let found = self.chain(from).take(reach).find_map(|holder| self.stored_variable(holder, name));
        found.map(|(serial, _)| serial).map_or(Ok(()), |serial| self.delete_variable(serial))
    }

    pub fn unset_locals(&mut self, holder: Serial) -> Result {
        let locals = serials(self.tree.variables.find(VariableKey::Holder(holder)));
        locals.into_iter().try_for_each(|serial| self.delete_variable(serial))
    }

    fn delete_variable(&mut self, serial: Serial) -> Result {
        if let Some(holder) = self.tree.variables.get(serial).map(Variable::holder) {
            self.record_write(holder, serial, true)?;
        }
        self.variable_writes += 1;
        self.tree.variables.remove(serial);
        Ok(())
    }

    /// At history level `full` every write leaves a detail, which names the activity that wrote.
    fn record_write(&mut self, from: Serial, variable: Serial, removed: bool) -> Result {
        let row = self.tree.variables.get(variable).filter(|_| self.context.history == HistoryLevel::Full);
        let Some(row) = row else { return Ok(()) };
        let writer = self.tree.tasks.get(from).and_then(|task| task.execution).unwrap_or(from);
        let value = if removed { Value::Null } else { row.value.clone() };
        let revision = self.tree.variables.committed(variable).map_or(0, |row| row.revision);
        self.record_detail(Detail {
            instance: row.instance,
            execution: row.execution,
            task: row.task,
            activity: self.latest_activity(writer).filter(|_| row.task.is_none()),
            at: self.context.now,
            name: row.name.clone(),
            kind: DetailKind::VariableUpdate { value, revision },
        })
    }

    pub fn record_detail(&mut self, row: Detail) -> Result {
        let serial = self.tree.new_serial()?;
        self.tree.past.push(Past::Detail { serial, row });
        Ok(())
    }
}
