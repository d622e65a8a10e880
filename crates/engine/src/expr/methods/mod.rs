//! The methods of Java's own classes that expressions may call.
//!
//! A name and argument count that one class has here is covered for every class: implemented, refused as
//! unsupported, or absent in Java too. So [`is_implemented`] needs no types.

mod collection;
mod json;
mod number;
mod temporal;
mod text;

use std::collections::BTreeSet;
use std::sync::LazyLock;

pub(super) use self::json::{member as json_member, node_of, with_member as json_with_member};
pub(super) use self::text::literal_separator;
use super::coerce;
use super::fault::{Fault, Result};
use super::operators;
use super::overload::{Invocation, Method, Parameter, method};
use crate::value::{Json, ListKind, Value};

const OBJECT: &[Method<Value>] = &[
    method("equals", &[Parameter::Object], |this, call| Ok(operators::equals(this, &call.value(0))?.into())),
    method("toString", &[], |this, call| Ok((&*this.java_string(call.zone)?).into())),
];

const COMPARABLE: &[Method<Value>] =
    &[method("compareTo", &[Parameter::Object], |this, call| Ok(operators::compare_to(this, &call.value(0))?.into()))];

const BOOLEAN: &[Method<Value>] = &[method("booleanValue", &[], |this, _| Ok(this.clone()))];

/// The name and number of parameters of every method that expressions may call on a value.
pub fn implemented_methods() -> &'static BTreeSet<(&'static str, usize)> {
    fn of<T: ?Sized>(methods: &'static [Method<T>]) -> Vec<(&'static str, usize)> {
        methods.iter().map(|method| (method.name, method.parameters.len())).collect()
    }
    static ALL: LazyLock<BTreeSet<(&str, usize)>> = LazyLock::new(|| {
        let values = [OBJECT, COMPARABLE, BOOLEAN, number::NUMBER, collection::COLLECTION, temporal::TEMPORAL].map(of);
        let others = [
            of(text::STRING),
            of(number::DECIMAL),
            of(collection::LIST),
            of(collection::MAP),
            of(json::NODE),
            of(json::OBJECT),
            of(json::ARRAY),
            of(temporal::DATE),
            of(temporal::INSTANT),
            of(temporal::LOCAL_DATE),
            of(temporal::LOCAL_DATE_TIME),
        ];
        values.into_iter().chain(others).flatten().collect()
    });
    &ALL
}

pub(crate) fn is_implemented(name: &str, arguments: usize) -> bool {
    implemented_methods().contains(&(name, arguments))
}

pub(crate) fn is_method_name(name: &str) -> bool {
    implemented_methods().iter().any(|(method, _)| *method == name)
}

pub(super) fn may_mutate(name: &str) -> bool {
    ["add", "put", "remove", "set", "clear"].iter().any(|verb| name.starts_with(verb))
}

pub(crate) fn invoke(this: &Value, name: &str, call: &mut Invocation) -> Result<Value> {
    find(this, name, call).unwrap_or_else(|| {
        let method = format!("{}.{name}", this.java_class());
        Err(match is_implemented(name, call.arguments.len()) {
            true => Fault::UnknownMethod(method),
            false => Fault::Unsupported(format!("the method {method}")),
        })
    })
}

/// `None` if the receiver has no such method here.
pub(super) fn find(this: &Value, name: &str, call: &mut Invocation) -> Option<Result<Value>> {
    let own = match this {
        Value::Opaque(_) => return Some(Err(coerce::opaque())),
        Value::Boolean(_) => call.dispatch(BOOLEAN, this, name),
        Value::String(text) => call.dispatch(text::STRING, text, name),
        Value::Decimal(decimal) => call.dispatch(number::DECIMAL, decimal, name),
        Value::BigInteger(integer) => call.dispatch(number::BIG_INTEGER, integer, name),
        Value::Double(double) => call.dispatch(number::DOUBLE, double, name),
        Value::Short(_) | Value::Integer(_) | Value::Long(_) => None,
        Value::Date(date) => call.dispatch(temporal::DATE, date, name),
        Value::Instant(instant) => call.dispatch(temporal::INSTANT, instant, name),
        Value::LocalDate(date) => call.dispatch(temporal::LOCAL_DATE, date, name),
        Value::LocalDateTime(wall) => call.dispatch(temporal::LOCAL_DATE_TIME, wall, name),
        Value::Json(Json::Object(object)) => call.dispatch(json::OBJECT, object, name),
        Value::Json(Json::Array(items)) => call.dispatch(json::ARRAY, items, name),
        Value::List(list) if list.kind() != ListKind::Array => call.dispatch(collection::LIST, list, name),
        Value::Map(map) => call.dispatch(collection::MAP, map, name),
        Value::Null | Value::Uuid(_) | Value::Json(_) | Value::Bytes(_) | Value::List(_) | Value::Set(_) => None,
    };
    own.or_else(|| inherited(this, name, call)).or_else(|| call.dispatch(OBJECT, this, name))
}

fn inherited(this: &Value, name: &str, call: &mut Invocation) -> Option<Result<Value>> {
    let family = match this {
        Value::Json(node) => return call.dispatch(json::NODE, node, name),
        _ if this.as_collection().is_some() => return call.dispatch(collection::COLLECTION, this, name),
        Value::Bytes(_) | Value::List(_) | Value::Map(_) => return None,
        Value::Instant(_) | Value::LocalDate(_) | Value::LocalDateTime(_) => temporal::TEMPORAL,
        _ if this.double_value().is_some() => number::NUMBER,
        _ => &[],
    };
    call.dispatch(family, this, name).or_else(|| call.dispatch(COMPARABLE, this, name))
}

/// For an overload that Java has, and that must be known so that the right one is chosen.
fn unsupported<T: ?Sized>(_: &T, _: &mut Invocation) -> Result<Value> {
    Err(Fault::unsupported("this use of the method"))
}

/// An index from 0 to `last`.
fn index_up_to(index: i32, last: Option<usize>) -> Result<usize> {
    let valid = usize::try_from(index).ok().filter(|index| Some(*index) <= last);
    valid.ok_or_else(|| Fault::Failed(format!("index {index} is out of bounds")))
}

/// A size, or a position where -1 means none.
fn int(number: impl Into<Option<usize>>) -> Result<Value> {
    Ok(Value::Integer(number.into().map_or(-1, |number| number as i32)))
}
