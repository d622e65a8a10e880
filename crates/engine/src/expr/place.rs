//! Java changes objects in place, and Flowable saves a variable whose object has changed. Values here are
//! immutable, so an evaluation notes where each came from and writes the changed copy back.

use super::fault::{Fault, Result};
use super::overload::Origin;
use super::{Access, Holder, Scope, operators, property};
use crate::Name;
use crate::time::TimeZone;
use crate::value::{Json, Value};

/// A variable, or something inside one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Place {
    holder: Holder,
    access: Access,
    name: Name,
    path: Vec<Value>,
}

impl Place {
    pub fn variable(holder: Holder, access: Access, name: Name) -> Self {
        Self { holder, access, name, path: Vec::new() }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn is_whole_variable(&self) -> bool {
        self.path.is_empty()
    }

    /// The place of a result that came from the value in this place.
    pub fn follow(mut self, origin: Origin) -> Option<Self> {
        match origin {
            Origin::New => return None,
            Origin::Receiver => {}
            Origin::Part(key) => self.path.push(key),
        }
        Some(self)
    }

    pub fn read(&self, scope: &dyn Scope) -> Option<Value> {
        let root = scope.variable(self.holder, self.access, &self.name)?;
        self.path.iter().try_fold(root, |container, key| property::part(&container, key))
    }

    /// Refuses to put into this place an object that holds it. In Java that makes a cycle.
    pub fn refuse_cycle(&self, scope: &dyn Scope, inserted: &[Value]) -> Result<()> {
        let mut keys = self.path.iter();
        let root = scope.variable(self.holder, self.access, &self.name);
        let mut holders = std::iter::successors(root, |holder| property::part(holder, keys.next()?));
        match holders.any(|holder| inserted.iter().any(|value| operators::is_same_object(&holder, value))) {
            true => Err(Fault::unsupported("an object that contains itself")),
            false => Ok(()),
        }
    }

    pub fn write(&self, scope: &mut dyn Scope, value: Value) -> Result<()> {
        let root = scope.variable(self.holder, self.access, &self.name).ok_or_else(detached)?;
        let changed = replaced(&root, &self.path, value, scope.zone())?;
        if changed == root {
            return Ok(());
        }
        if !changed.is_within_limits() {
            return Err(Fault::too_large());
        }
        // A transient variable hides a stored one of its name.
        let transient = if self.access == Access::Local { Access::TransientLocal } else { Access::Transient };
        let is_transient =
            self.access != Access::TransientLocal && scope.variable(self.holder, transient, &self.name).is_some();
        Ok(scope.set_variable(self.holder, if is_transient { transient } else { self.access }, &self.name, changed)?)
    }
}

fn replaced(container: &Value, path: &[Value], value: Value, zone: &TimeZone) -> Result<Value> {
    let Some((key, rest)) = path.split_first() else { return Ok(value) };
    let part = property::part(container, key).ok_or_else(detached)?;
    property::write(container, key, replaced(&part, rest, value, zone)?, zone)
}

pub(super) fn detached() -> Fault {
    Fault::unsupported("changing an object that is not reached through a variable")
}

/// A missing node ends with the evaluation that found it.
pub(crate) fn storable(value: Value) -> Value {
    if value == Value::Json(Json::Missing) { Value::Json(Json::Null) } else { value }
}
