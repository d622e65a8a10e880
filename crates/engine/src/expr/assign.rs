//! Writing to what an expression names, as form properties and variables named `${…}` do.

use super::ast::{Node, Step};
use super::entity::Operand;
use super::evaluate::Evaluator;
use super::fault::{Fault, Result};
use super::overload::Origin;
use super::place::{Place, detached};
use super::{Access, property};
use crate::value::{Json, JsonObject, Value};

impl Evaluator<'_> {
    pub fn assign(&mut self, target: &Node, value: Value) -> Result<()> {
        match target {
            Node::Identifier(name) => match (self.scope.holder(), self.variable(name)) {
                (Some(holder), Some(_)) => Ok(self.scope.set_variable(holder, Access::Nearest, name, value)?),
                _ => Err(Fault::Failed(format!("Cannot write property: {name}"))),
            },
            Node::Path(root, steps) => {
                let Some((Step { key, arguments: None }, before)) = steps.split_last() else {
                    return Err(not_a_place());
                };
                let mut base = self.operand(root)?;
                for step in before {
                    base = self.step_creating(base, step)?;
                }
                let key = self.value(key)?;
                self.write(base, &key, value).map(drop)
            }
            _ => Err(not_a_place()),
        }
    }

    /// On the way to a write, `JsonNodeELResolver` makes the objects that are missing.
    fn step_creating(&mut self, base: Operand, step: &Step) -> Result<Operand> {
        if let (Operand::Value(Value::Json(Json::Object(object)), _), None) = (&base, &step.arguments)
            && let key = self.value(&step.key)?
            && key.as_str().is_some_and(|name| object.get(name).is_none())
        {
            let created = Value::Json(Json::Object(JsonObject::default()));
            let place = self.write(base, &key, created.clone())?;
            return Ok(Operand::Value(created, place.follow(Origin::Part(key))));
        }
        self.step(base, step)
    }

    fn write(&mut self, base: Operand, key: &Value, value: Value) -> Result<Place> {
        match base {
            Operand::Value(container, _) if container.is_null() || key.is_null() => Err(not_a_place()),
            Operand::Value(container, Some(place)) if !property::is_fixed(&container) => {
                let changed = property::write(&container, key, value, self.scope.zone())?;
                place.write(self.scope, changed).map(|()| place)
            }
            _ => Err(detached()),
        }
    }
}

fn not_a_place() -> Fault {
    Fault::failed("the expression does not name something that can be written")
}
