//! Reading and writing `a.b` and `a[b]`: the chain of `ELResolver`s.

use super::fault::{Fault, Result};
use super::methods::{self, json_member, json_with_member, node_of};
use super::overload::{Invocation, Origin};
use super::{Scope, coerce};
use crate::time::TimeZone;
use crate::value::{Json, List, ListKind, Map, Order, Value, instant_text};

/// Getters of Java's own classes that are not implemented, by class.
const OTHER_GETTERS: [(&str, &[&str]); 7] = [
    ("java.lang.String", &["bytes"]),
    ("java.math.BigInteger", &["lowestSetBit"]),
    ("java.util.Date", &["timezoneOffset"]),
    ("java.util.UUID", &["leastSignificantBits", "mostSignificantBits"]),
    ("java.time.Instant", &["nano"]),
    ("java.time.LocalDate", &["chronology", "dayOfWeek", "era", "leapYear"]),
    ("java.time.LocalDateTime", &["chronology", "dayOfWeek", "nano"]),
];

/// The property's value, and the key under which a container holds it.
pub(crate) fn read(base: &Value, key: &Value, scope: &dyn Scope) -> Result<(Value, Origin)> {
    Ok(match base {
        Value::List(_) => {
            let index = Value::Integer(list_index(key)?);
            (part(base, &index).unwrap_or_default(), Origin::Part(index))
        }
        Value::Map(map) => (map.get(key).cloned().unwrap_or_default(), Origin::Part(key.clone())),
        Value::Json(node) => {
            let key = match key.int_value() {
                Some(index @ ..0) => index.saturating_add(node.as_array().map_or(0, <[_]>::len) as i32).into(),
                Some(index) => index.into(),
                None => (&*key.java_string(scope.zone())?).into(),
            };
            (json_member(node, &key).map(unwrapped).unwrap_or_default(), Origin::Part(key))
        }
        Value::Bytes(_) => return list_index(key).and(Err(Fault::unsupported("an element of a byte array"))),
        _ => (getter(base, &key.java_string(scope.zone())?, scope)?, Origin::New),
    })
}

/// A container's part under a key that [`read`] or a method gave.
pub(crate) fn part(base: &Value, key: &Value) -> Option<Value> {
    match base {
        Value::List(list) => list.get(usize::try_from(key.int_value()?).ok()?).cloned(),
        Value::Map(map) => map.get(key).cloned(),
        Value::Json(node) => json_member(node, key).cloned().map(Value::Json),
        _ => None,
    }
}

/// The container with `value` under `key`.
pub(super) fn write(base: &Value, key: &Value, value: Value, zone: &TimeZone) -> Result<Value> {
    match base {
        Value::List(list) => {
            let mut items = list.to_vec();
            let index = usize::try_from(list_index(key)?).ok();
            *index.and_then(|index| items.get_mut(index)).ok_or_else(|| Fault::failed("no such index"))? = value;
            Ok(Value::List(List::new(list.kind(), items)))
        }
        Value::Map(map) => Ok(Map::new(map.order(), [map, &[(key.clone(), value)][..]].concat()).into()),
        Value::Json(node) => {
            let key = match node {
                Json::Array(_) => list_index(key)?.into(),
                _ => (&*key.java_string(zone)?).into(),
            };
            let child = match value {
                Value::Date(date) => instant_text(date).as_str().into(),
                Value::Short(_) | Value::BigInteger(_) => (&*value.java_string(zone)?).into(),
                _ => node_of(&value, zone)?,
            };
            Ok(json_with_member(node, &key, child)?.into())
        }
        Value::Date(_) | Value::Bytes(_) | Value::Opaque(_) => Err(Fault::unsupported("writing this property")),
        _ => Err(Fault::Failed(format!("cannot write a property of {}", base.java_class()))),
    }
}

/// Whether it is a collection whose class may or may not let a member be written.
pub(super) fn is_fixed(base: &Value) -> bool {
    match base {
        Value::List(list) => list.kind() != ListKind::Growable,
        Value::Map(map) => map.order() == Order::Fixed,
        _ => false,
    }
}

fn list_index(key: &Value) -> Result<i32> {
    match key {
        Value::Boolean(flag) => Ok(i32::from(*flag)),
        _ if coerce::is_blank(key) => Err(Fault::failed("an empty index")),
        _ => coerce::int(key),
    }
}

/// `JsonNodeELResolver` hands out scalars as Java values, and whole numbers beyond 64 bits as text.
fn unwrapped(node: &Json) -> Value {
    match node {
        Json::Null | Json::Missing => Value::Null,
        Json::Bool(flag) => Value::Boolean(*flag),
        Json::String(text) => Value::String(text.clone()),
        Json::Number(number) => match number.to_value() {
            Value::BigInteger(_) => number.as_str().into(),
            value => value,
        },
        Json::Array(_) | Json::Object(_) => Value::Json(node.clone()),
    }
}

fn getter(base: &Value, name: &str, scope: &dyn Scope) -> Result<Value> {
    let class = base.java_class();
    if name == "class" || OTHER_GETTERS.iter().any(|(owner, names)| *owner == class && names.contains(&name)) {
        return Err(Fault::Unsupported(format!("the property {name} of {class}")));
    }
    let mut call = Invocation::new(Vec::new(), scope.zone(), scope.dialect());
    let found = ["get", "is"].into_iter().find_map(|verb| methods::find(base, &accessor(verb, name)?, &mut call));
    found.unwrap_or_else(|| Err(Fault::UnknownProperty(format!("{name} of {class}"))))
}

/// The method behind a JavaBeans property: `getName` for `name`.
pub(crate) fn accessor(verb: &str, property: &str) -> Option<String> {
    let rest = property.strip_prefix(|first: char| first.is_ascii_lowercase())?;
    Some(format!("{verb}{}{rest}", property[..1].to_ascii_uppercase()))
}
