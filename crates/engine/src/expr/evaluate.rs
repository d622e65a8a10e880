//! Walks the tree.

use super::ast::{Binary, Node, Step, Unary};
use super::entity::{Member, Operand};
use super::fault::{Fault, Result};
use super::functions::{DATE_FORMAT, Function};
use super::inspect::bean_method;
use super::overload::{Invocation, Origin, null_argument};
use super::place::{Place, detached};
use super::property::accessor;
use super::{Access, Attribute, Holder, Scope, coerce, methods, operators, property};
use crate::Name;
use crate::outside::Argument;
use crate::value::{Json, JsonObject, MAX_SIZE, Value};

pub(super) struct Evaluator<'a> {
    scope: &'a mut dyn Scope,
    tracks_places: bool,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a mut dyn Scope, tracks_places: bool) -> Self {
        Self { scope, tracks_places }
    }

    pub fn value(&mut self, node: &Node) -> Result<Value> {
        self.operand(node)?.into_value()
    }

    fn operand(&mut self, node: &Node) -> Result<Operand> {
        match node {
            Node::Text(text) => Ok(Value::String(text.clone()).into()),
            Node::Literal(value) => Ok(value.clone().into()),
            Node::Composite(parts) => self.composite(parts).map(Operand::from),
            Node::Identifier(name) => self.identifier(name).ok_or_else(|| Fault::UnknownProperty(name.to_string())),
            Node::Nested(inner) => self.operand(inner),
            Node::Unary(operator, inner) => self.unary(*operator, inner).map(Operand::from),
            Node::Binary(first, rest) => self.binary(first, rest).map(Operand::from),
            Node::Choice(nodes) => {
                let holds = self.boolean(&nodes[0])?;
                self.operand(&nodes[if holds { 1 } else { 2 }])
            }
            Node::Path(root, steps) => self.path(root, steps),
            Node::Function(name, arguments) => self.function(name, arguments),
            Node::Unparsable(error) if error.is_beyond_engine => Err(Fault::unsupported("this syntax")),
            Node::Unparsable(error) => Err(Fault::failed(error)),
        }
    }

    fn boolean(&mut self, node: &Node) -> Result<bool> {
        coerce::boolean(&self.value(node)?)
    }

    fn values(&mut self, nodes: &[Node]) -> Result<Vec<Value>> {
        nodes.iter().map(|node| self.value(node)).collect()
    }

    fn composite(&mut self, parts: &[Node]) -> Result<Value> {
        let mut text = String::new();
        for part in parts {
            text.push_str(&coerce::string(&self.value(part)?, self.scope.zone())?);
            if text.len() > MAX_SIZE {
                return Err(Fault::too_large());
            }
        }
        Ok(text.into())
    }

    /// Built-in names hide variables (`ProcessVariableScopeELResolver`).
    fn identifier(&self, name: &Name) -> Option<Operand> {
        let holder = self.scope.holder();
        match &**name {
            "execution" if holder.is_some() => Some(Operand::Entity(Holder::Execution)),
            "task" if holder == Some(Holder::Task) => Some(Operand::Entity(Holder::Task)),
            "authenticatedUserId" => Some(Value::from(self.scope.user()).into()),
            "currentTenantId" if self.scope.dialect().has_current_tenant() => Some(self.tenant().into()),
            "variableContainer" => self.variable(name).or(holder.map(Operand::Entity)),
            _ => self.variable(name),
        }
    }

    fn tenant(&self) -> Value {
        let tenant = self.scope.holder().map(|holder| self.scope.attribute(holder, Attribute::TenantId));
        tenant.unwrap_or_default()
    }

    fn variable(&self, name: &Name) -> Option<Operand> {
        let holder = self.scope.holder()?;
        let value = self.scope.variable(holder, Access::Nearest, name)?;
        Some(Operand::Value(value, self.tracks_places.then(|| Place::variable(holder, Access::Nearest, name.clone()))))
    }

    fn unary(&mut self, operator: Unary, inner: &Node) -> Result<Value> {
        let value = self.value(inner)?;
        match operator {
            Unary::Not => Ok((!coerce::boolean(&value)?).into()),
            Unary::Negate => operators::negate(&value),
            Unary::Empty => operators::is_empty(&value).map(Value::from),
        }
    }

    fn binary(&mut self, first: &Node, rest: &[(Binary, Node)]) -> Result<Value> {
        let mut left = self.value(first)?;
        for (operator, right) in rest {
            left = match *operator {
                Binary::Or => (coerce::boolean(&left)? || self.boolean(right)?).into(),
                Binary::And => (coerce::boolean(&left)? && self.boolean(right)?).into(),
                Binary::Equal | Binary::NotEqual => {
                    let equal = operators::equal(&left, &self.value(right)?, self.scope.zone())?;
                    (equal == (*operator == Binary::Equal)).into()
                }
                Binary::Order(relation) => {
                    operators::related(relation, &left, &self.value(right)?, self.scope.zone())?.into()
                }
                Binary::Arithmetic(operator) => operators::calculate(operator, &left, &self.value(right)?)?,
            };
        }
        Ok(left)
    }

    fn path(&mut self, root: &Node, steps: &[Step]) -> Result<Operand> {
        let (start, steps) = match (root, steps) {
            (Node::Identifier(name), [first, rest @ ..]) => (self.first_step(name, first)?, rest),
            _ => (self.operand(root)?, steps),
        };
        steps.iter().try_fold(start, |base, step| self.step(base, step))
    }

    /// A name that is no variable may be a bean. So may a variable on which a method of the user's own is called.
    fn first_step(&mut self, name: &Name, step: &Step) -> Result<Operand> {
        let base = self.identifier(name);
        let method = match (&base, &step.arguments) {
            (None, Some(_)) => step.name().map(str::to_owned),
            (None, None) => bean_method(name, step),
            (Some(Operand::Value(value, _)), Some(arguments)) if !value.is_null() => {
                step.name().filter(|method| !methods::is_implemented(method, arguments.len())).map(str::to_owned)
            }
            (Some(_), _) => None,
        };
        match (method, base) {
            (Some(method), _) => self.call_bean(name, &method, step.arguments.as_deref().unwrap_or_default()),
            (None, Some(base)) => self.step(base, step),
            (None, None) => Err(Fault::UnknownProperty(name.to_string())),
        }
    }

    fn call_bean(&mut self, bean: &str, method: &str, arguments: &[Node]) -> Result<Operand> {
        let arguments = arguments.iter().map(|node| match self.operand(node)? {
            Operand::Entity(Holder::Execution) => Ok(Argument::Execution),
            Operand::Entity(Holder::Task) => Ok(Argument::Task),
            other => other.into_value().map(Argument::Value),
        });
        let arguments = arguments.collect::<Result<_>>()?;
        Ok(self.scope.call_bean(bean, method, arguments)?.into())
    }

    /// Any member of null is null, and so is the property null.
    fn step(&mut self, base: Operand, step: &Step) -> Result<Operand> {
        if let Operand::Value(Value::Null, _) = base {
            return Ok(base);
        }
        match (self.value(&step.key)?, &step.arguments) {
            (Value::Null, None) => Ok(Value::Null.into()),
            (key, None) => self.read(base, &key),
            (Value::String(name), Some(arguments)) => {
                let arguments = self.values(arguments)?;
                self.invoke(base, &name, arguments)
            }
            (_, Some(_)) => Err(Fault::unsupported("a computed method name")),
        }
    }

    fn read(&mut self, base: Operand, key: &Value) -> Result<Operand> {
        match base {
            Operand::Entity(_) => {
                let getter = key.as_str().and_then(|name| accessor("get", name)).unwrap_or_default();
                self.invoke(base, &getter, Vec::new())
            }
            Operand::Value(value, place) => {
                let (value, origin) = property::read(&value, key, self.scope)?;
                Ok(Operand::Value(value, place.and_then(|place| place.follow(origin))))
            }
        }
    }

    fn invoke(&mut self, base: Operand, name: &str, arguments: Vec<Value>) -> Result<Operand> {
        let (receiver, place) = match base {
            Operand::Value(receiver, place) => (receiver, place),
            Operand::Entity(holder) => {
                let member = Member::find(holder, name, arguments.len());
                let member = member.ok_or_else(|| Fault::Unsupported(format!("the method {name}")))?;
                return member.invoke(holder, &arguments, self.scope);
            }
        };
        // An argument may have changed the receiver since it was read.
        let current = place.as_ref().filter(|_| self.tracks_places).and_then(|place| place.read(self.scope));
        let receiver = current.filter(|current| current.java_class() == receiver.java_class()).unwrap_or(receiver);
        let mut call = Invocation::new(arguments, self.scope.zone(), self.scope.dialect());
        let result = methods::invoke(&receiver, name, &mut call)?;
        let Invocation { changed, origin, .. } = call;
        if let Some(changed) = changed {
            place.as_ref().ok_or_else(detached)?.write(self.scope, changed)?;
        }
        Ok(Operand::Value(result, place.and_then(|place| place.follow(origin))))
    }

    fn function(&mut self, name: &str, arguments: &[Node]) -> Result<Operand> {
        if let (DATE_FORMAT, [argument]) = (name, arguments) {
            return Ok(Operand::from(match self.value(argument)? {
                Value::Null => return Err(null_argument()),
                Value::Date(date) => Value::from(date.iso_text(self.scope.zone(), self.scope.dialect())),
                other => Value::from(&*other.java_string(self.scope.zone())?),
            }));
        }
        let function = Function::find(name, arguments.len());
        let function = function.ok_or_else(|| Fault::Unsupported(format!("the function {name}")))?;
        let variable = match &arguments[0] {
            Node::Identifier(name) => Value::String(name.clone()),
            computed => self.value(computed)?,
        };
        let arguments = self.values(&arguments[1..])?;
        if variable.is_null() {
            return Err(null_argument());
        }
        match self.variable(&variable.java_string(self.scope.zone())?.into()) {
            Some(found @ Operand::Value(..)) if function == Function::Get => Ok(found),
            Some(Operand::Value(value, place)) if function == Function::GetOrDefault && !value.is_null() => {
                Ok(Operand::Value(value, place))
            }
            found => {
                let value = found.map_or(Ok(Value::Null), Operand::into_value)?;
                function.apply(value, &arguments).map(Operand::from)
            }
        }
    }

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
