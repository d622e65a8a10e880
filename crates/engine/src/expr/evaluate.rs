//! Walks the tree.

use super::ast::{Binary, Node, Step, Unary};
use super::entity::{Member, Operand};
use super::fault::{Fault, Result};
use super::functions::{DATE_FORMAT, Function};
use super::inspect::{bean_method, method_of};
use super::overload::{Invocation, null_argument};
use super::place::{Place, detached};
use super::property::accessor;
use super::{Access, Attribute, Holder, Scope, coerce, methods, operators, property};
use crate::Name;
use crate::outside::Argument;
use crate::value::{MAX_SIZE, Value};

pub(super) struct Evaluator<'a> {
    pub scope: &'a mut dyn Scope,
    tracks_places: bool,
    /// Only in a script, whose names are bound before it runs: what each variable held before the script set it.
    bound: Option<Vec<(Name, Option<Value>)>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(scope: &'a mut dyn Scope, tracks_places: bool) -> Self {
        Self { scope, tracks_places, bound: None }
    }

    /// `JuelScriptEngine` knows no functions, and of the built-in names only `execution` and a listener's `task`.
    pub fn for_script(self) -> Self {
        Self { bound: Some(Vec::new()), ..self }
    }

    pub fn value(&mut self, node: &Node) -> Result<Value> {
        self.operand(node)?.into_value()
    }

    pub fn operand(&mut self, node: &Node) -> Result<Operand> {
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
            _ if let Some(bound) = &self.bound => match bound.iter().find(|(changed, _)| changed == name) {
                Some((_, earlier)) => earlier.clone().map(Operand::from),
                None => self.variable(name),
            },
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

    pub fn variable(&self, name: &Name) -> Option<Operand> {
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

    /// A name that is no variable may be a bean. So may a variable of the user's own class.
    fn first_step(&mut self, name: &Name, step: &Step) -> Result<Operand> {
        let base = self.identifier(name);
        let method = match (&base, &step.arguments) {
            (None, Some(_)) => step.name().map(str::to_owned),
            (None | Some(Operand::Value(Value::Opaque(_), _)), _) if self.scope.is_bean(name) => method_of(step),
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
    pub fn step(&mut self, base: Operand, step: &Step) -> Result<Operand> {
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
                if let (Some(bound), Member::SetVariable(_) | Member::RemoveVariable(_)) = (&mut self.bound, member) {
                    let name = coerce::string(&arguments[0], self.scope.zone())?;
                    bound.push((name.as_ref().into(), self.scope.variable(Holder::Execution, Access::Nearest, &name)));
                }
                return member.invoke(holder, &arguments, self.scope);
            }
        };
        // An argument may have changed the receiver since it was read.
        let current = place.as_ref().filter(|_| self.tracks_places).and_then(|place| place.read(self.scope));
        let receiver = current.filter(|current| current.java_class() == receiver.java_class()).unwrap_or(receiver);
        let mut call = Invocation::new(arguments, self.scope.zone(), self.scope.dialect());
        let result = methods::invoke(&receiver, name, &mut call)?;
        let Invocation { arguments, changed, origin, .. } = call;
        if let Some(changed) = changed {
            let place = place.as_ref().ok_or_else(detached)?;
            place.refuse_cycle(self.scope, &arguments)?;
            place.write(self.scope, changed)?;
        }
        Ok(Operand::Value(result, place.and_then(|place| place.follow(origin))))
    }

    fn function(&mut self, name: &str, arguments: &[Node]) -> Result<Operand> {
        if self.bound.is_some() {
            return Err(Fault::Unsupported(format!("the function {name} in a script")));
        }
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
}
