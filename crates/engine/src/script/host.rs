//! The Java side of a script: its variables, the execution, and the objects that it holds.

use std::collections::HashMap;

use crate::Name;
use crate::expr::{self, Access, Fault, Holder, Invocation, Member, Operand, Origin, Place, Scope};
use crate::value::{Json, Value};

type Result<T> = std::result::Result<T, Fault>;

/// Objects are never freed while a script runs, so their number is bounded instead.
const MAX_OBJECTS: usize = 500_000;

/// A value on its way into or out of JavaScript.
pub(super) enum Datum {
    Undefined,
    /// Null, a Boolean, an integer, a double or a string.
    Primitive(Value),
    Java {
        handle: usize,
        number: Option<f64>,
    },
    /// An array or object of JavaScript's own.
    Native,
}

pub(super) struct Host<'a> {
    scope: &'a mut dyn Scope,
    /// A handle is an index here, so it also tells when its object was obtained.
    objects: Vec<(Value, Option<Place>)>,
    changes: HashMap<Name, Changes>,
}

/// When a variable last changed in each way, as the number of handles given out by then.
#[derive(Clone, Copy, Default)]
struct Changes {
    mutated: usize,
    /// A mutation that may have moved or removed an object inside it.
    rearranged: usize,
    replaced: usize,
    /// Another variable holds the same object, and would change with it.
    is_shared: bool,
}

impl<'a> Host<'a> {
    pub fn new(scope: &'a mut dyn Scope) -> Self {
        Self { scope, objects: Vec::new(), changes: HashMap::new() }
    }

    pub fn read(&mut self, name: &str) -> Result<Option<Datum>> {
        let value = self.scope.variable(Holder::Execution, Access::Nearest, name);
        let place = Place::variable(Holder::Execution, Access::Nearest, name.into());
        value.map(|value| self.hand_over(value, Some(place))).transpose()
    }

    pub fn text(&self, datum: Datum) -> Result<Datum> {
        Ok(Datum::Primitive((&*self.value(datum)?.java_string(self.scope.zone())?).into()))
    }

    /// Java's `==`. Of two equal objects, it is known only if they come from one place or from `Long`'s cache.
    pub fn same(&self, a: Datum, b: Datum) -> Result<Datum> {
        let ((a, a_place), (b, b_place)) = (self.object(a)?, self.object(b)?);
        let is_known = a_place.is_some() && a_place == b_place || matches!(a, Value::Long(-128..=127));
        match a.java_equals(&b) {
            true if !is_known => Err(Fault::unsupported("== between two equal Java objects")),
            same => Ok(Datum::Primitive(same.into())),
        }
    }

    pub fn get(&mut self, base: Datum, key: Datum) -> Result<Datum> {
        let ((base, place), key) = (self.object(base)?, self.value(key)?);
        let unknown = || Fault::unsupported(format!("this property of a {}", base.java_class()));
        let (value, origin) = match (&base, key.as_str()) {
            (Value::List(list), Some("length")) => (Value::Integer(list.len() as i32), Origin::New),
            (Value::List(_), None) => {
                let index = index(key).ok_or_else(unknown)?;
                let Some(item) = expr::part(&base, &index) else { return Ok(Datum::Undefined) };
                (item, Origin::Part(index))
            }
            // Without such a key, a getter or a method of the map may be meant.
            (Value::Map(map), Some(name))
                if name != "empty" && (map.get(&key).is_some() || !expr::is_method_name(name)) =>
            {
                let Some(member) = map.get(&key) else { return Ok(Datum::Undefined) };
                (member.clone(), Origin::Part(key))
            }
            (Value::List(_) | Value::Map(_) | Value::Json(_), _) | (_, None) => return Err(unknown()),
            (_, Some(_)) => expr::read_property(&base, &key, self.scope).map_err(|_| unknown())?,
        };
        self.hand_over(value, place.and_then(|place| place.follow(origin)))
    }

    pub fn call(&mut self, base: Datum, name: &str, arguments: Vec<Datum>) -> Result<Datum> {
        let (receiver, place) = self.object(base)?;
        let mut arguments = arguments.into_iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>>>()?;
        // A counter is a double as soon as it has been increased.
        if let (Value::List(_) | Value::Json(_), "get" | "path" | "has" | "remove", [key]) =
            (&receiver, name, &mut arguments[..])
            && key.double_value().is_some()
        {
            *key = index(key.clone()).ok_or_else(|| Fault::unsupported("an index that is not an integer"))?;
        }
        let is_void = name == "clear" || name == "add" && arguments.len() == 2;
        let appends = name.starts_with("add") && arguments.len() <= 1;
        let overwrites =
            arguments.first().and_then(|key| expr::part(&receiver, key)).is_some_and(|old| is_container(&old));
        let mut call = Invocation::new(arguments, self.scope.zone(), self.scope.dialect()).without_coercion();
        let result = expr::invoke(&receiver, name, &mut call)?;
        let Invocation { arguments, changed, origin, .. } = call;
        if let Some(changed) = changed {
            let place = place.as_ref().ok_or_else(lost_track)?;
            place.refuse_cycle(self.scope, &arguments)?;
            let changes = self.changes.entry(place.name().clone()).or_default();
            if changes.is_shared {
                return Err(Fault::unsupported("changing an object that two variables hold"));
            }
            place.write(self.scope, changed)?;
            changes.mutated = self.objects.len();
            if !appends && (overwrites || !name.starts_with("put")) {
                changes.rearranged = self.objects.len();
            }
        }
        if is_void {
            return Ok(Datum::Undefined);
        }
        self.hand_over(result, place.and_then(|place| place.follow(origin)))
    }

    pub fn call_execution(&mut self, name: &str, arguments: Vec<Datum>) -> Result<Datum> {
        let member = Member::find(Holder::Execution, name, arguments.len()).ok_or_else(|| Fault::unsupported(name))?;
        if let [Datum::Primitive(Value::String(name)), Datum::Java { handle, .. }] = &arguments[..]
            && let (value, Some(source)) = &self.objects[*handle]
            && is_container(value)
            && source.name() != name
        {
            for holder in [name, source.name()] {
                self.changes.entry(holder.clone()).or_default().is_shared = true;
            }
        }
        let arguments =
            arguments.into_iter().enumerate().map(|(position, argument)| match (position, member, argument) {
                (0, _, Datum::Primitive(name @ Value::String(_))) => Ok(name),
                (0, ..) => Err(Fault::unsupported("a variable's name that is not a string")),
                (_, Member::SetVariable(Access::Nearest | Access::Local), Datum::Undefined | Datum::Native) => {
                    Err(not_storable())
                }
                (.., argument) => self.value(argument),
            });
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        if let (Member::SetVariable(_) | Member::RemoveVariable(_), [Value::String(name), new @ ..]) =
            (member, &arguments[..])
            && self.scope.variable(Holder::Execution, Access::Nearest, name).as_ref() != new.first()
        {
            self.changes.entry(name.clone()).or_default().replaced = self.objects.len();
        }
        match member.invoke(Holder::Execution, &arguments, self.scope)? {
            _ if matches!(member, Member::SetVariable(_) | Member::RemoveVariable(_)) => Ok(Datum::Undefined),
            Operand::Value(value, place) => self.hand_over(value, place),
            Operand::Entity(_) => Err(Fault::unsupported(name)),
        }
    }

    pub fn result(&self, datum: Datum) -> Result<Value> {
        match datum {
            Datum::Undefined => Ok(Value::Null),
            Datum::Native => Err(not_storable()),
            _ => self.value(datum).map(expr::storable),
        }
    }

    fn hand_over(&mut self, value: Value, place: Option<Place>) -> Result<Datum> {
        match value {
            Value::Null | Value::Boolean(_) | Value::Integer(_) | Value::Double(_) | Value::String(_) => {
                Ok(Datum::Primitive(value))
            }
            // To Nashorn it is a plain number that stays a short when it is copied.
            Value::Short(_) => Err(Fault::unsupported("a short")),
            _ if self.objects.len() == MAX_OBJECTS => Err(Fault::unsupported("using more than 500,000 Java objects")),
            _ => {
                let number = value.double_value();
                self.objects.push((value, place));
                Ok(Datum::Java { handle: self.objects.len() - 1, number })
            }
        }
    }

    fn value(&self, datum: Datum) -> Result<Value> {
        self.object(datum).map(|(value, _)| value)
    }

    /// The object's present content, and its place if that still holds it.
    fn object(&self, datum: Datum) -> Result<(Value, Option<Place>)> {
        let handle = match datum {
            Datum::Primitive(value) => return Ok((value, None)),
            Datum::Java { handle, .. } => handle,
            Datum::Undefined | Datum::Native => {
                return Err(Fault::unsupported("passing this JavaScript value to Java"));
            }
        };
        let (value, place) = self.objects[handle].clone();
        let Some(place) = place else { return Ok((value, None)) };
        let changes = self.changes.get(place.name()).copied().unwrap_or_default();
        let has_moved = changes.replaced > handle || changes.rearranged > handle && !place.is_whole_variable();
        match (is_container(&value) && changes.mutated > handle, has_moved) {
            (false, _) => Ok((value, Some(place).filter(|_| !has_moved))),
            (true, false) => Ok((place.read(self.scope).ok_or_else(lost_track)?, Some(place))),
            (true, true) => Err(lost_track()),
        }
    }
}

fn index(key: Value) -> Option<Value> {
    match key {
        Value::Double(number) if number.fract() == 0.0 => key.int_value().map(Value::Integer),
        Value::Integer(_) => Some(key),
        _ => None,
    }
}

fn is_container(value: &Value) -> bool {
    matches!(value, Value::List(_) | Value::Set(_) | Value::Map(_) | Value::Json(Json::Array(_) | Json::Object(_)))
}

fn lost_track() -> Fault {
    Fault::unsupported("using an object after its variable has been changed around it")
}

fn not_storable() -> Fault {
    Fault::failed("couldn't find a variable type that is able to serialize undefined, or an object of JavaScript's own")
}
