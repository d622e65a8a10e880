//! Jackson's `JsonNode`, `ObjectNode` and `ArrayNode`.

use base64::Engine;

use super::{index_up_to, int, unsupported};
use crate::expr::fault::{Fault, Result};
use crate::expr::overload::Parameter::{self, Boolean, Collection, Double, Int, Long, Object, String as Text};
use crate::expr::overload::{Invocation, Method, Origin, method};
use crate::time::TimeZone;
use crate::value::{Decimal, JavaDouble, Json, JsonNumber, JsonObject, Value, java_trim};

pub(super) const NODE: &[Method<Json>] = &[
    method("get", &[Object], |this, call| Ok(child(this, call, true)?.into())),
    method("path", &[Object], |this, call| Ok(child(this, call, true)?.unwrap_or(Json::Missing).into())),
    method("has", &[Object], |this, call| Ok(child(this, call, false)?.is_some().into())),
    method("hasNonNull", &[Object], |this, call| {
        Ok(child(this, call, false)?.is_some_and(|node| !node.is_null()).into())
    }),
    method("size", &[], |this, _| int(size(this))),
    method("isEmpty", &[], |this, _| Ok((size(this) == 0).into())),
    method("asText", &[], |this, _| Ok(as_text(this).into())),
    method("asText", &[Text], |this, call| match this {
        Json::Null | Json::Missing => Ok(call.value(0)),
        _ => Ok(as_text(this).into()),
    }),
    method("asInt", &[], |this, _| Ok(as_int(this).unwrap_or(0).into())),
    method("asInt", &[Int], |this, call| Ok(as_int(this).map_or(call.value(0), Value::from))),
    method("asLong", &[], |this, _| Ok(as_long(this).unwrap_or(0).into())),
    method("asLong", &[Long], |this, call| Ok(as_long(this).map_or(call.value(0), Value::from))),
    method("asDouble", &[], |this, _| Ok(as_double(this).unwrap_or(0.0).into())),
    method("asDouble", &[Double], |this, call| Ok(as_double(this).map_or(call.value(0), Value::from))),
    method("asBoolean", &[], |this, _| Ok(as_boolean(this).unwrap_or(false).into())),
    method("asBoolean", &[Boolean], |this, call| Ok(as_boolean(this).map_or(call.value(0), Value::from))),
    method("textValue", &[], |this, _| Ok(this.as_str().into())),
    method("booleanValue", &[], |this, _| Ok(this.as_bool().unwrap_or(false).into())),
    method("numberValue", &[], |this, _| Ok(this.as_number().map(JsonNumber::to_value).into())),
    method("shortValue", &[], |this, _| Ok(number(this).int_value().map(|number| number as i16).into())),
    method("intValue", &[], |this, _| Ok(number(this).int_value().into())),
    method("longValue", &[], |this, _| Ok(number(this).long_value().into())),
    method("doubleValue", &[], |this, _| Ok(number(this).double_value().into())),
    method("decimalValue", &[], |this, call| Ok(number(this).java_string(call.zone)?.parse::<Decimal>()?.into())),
    method("isNull", &[], |this, _| Ok(this.is_null().into())),
    method("isMissingNode", &[], |this, _| Ok((*this == Json::Missing).into())),
    method("isArray", &[], |this, _| Ok(this.as_array().is_some().into())),
    method("isObject", &[], |this, _| Ok(this.as_object().is_some().into())),
    method("isTextual", &[], |this, _| Ok(this.as_str().is_some().into())),
    method("isNumber", &[], |this, _| Ok(this.as_number().is_some().into())),
    method("isBoolean", &[], |this, _| Ok(this.as_bool().is_some().into())),
    method("isNaN", &[], |this, _| match this.as_number() {
        Some(number) => Ok((!number.is_whole() && number.to_f64().is_infinite()).into()),
        None => Err(Fault::UnknownMethod("isNaN".into())),
    }),
    // Only newer versions of Jackson have it.
    method("values", &[], unsupported),
];

pub(super) const OBJECT: &[Method<JsonObject>] = &[
    method("put", &[Object, Object], put),
    method("set", &[Text, Object], |this, call| set(this, call, node_argument(call, 1)?, Origin::Receiver)),
    method("putNull", &[Text], |this, call| set(this, call, Json::Null, Origin::Receiver)),
    method("putObject", &[Text], |this, call| set(this, call, empty_object(), Origin::Part(call.value(0)))),
    method("putArray", &[Text], |this, call| set(this, call, Vec::new().into(), Origin::Part(call.value(0)))),
    method("remove", &[Text], |this, call| {
        let removed = this.get(call.text(0)?).cloned();
        let name = call.text(0)?;
        call.changed = Some(this.iter().filter(|(key, _)| &**key != name).cloned().collect::<Json>().into());
        Ok(removed.into())
    }),
    method("remove", &[Collection], unsupported),
    method("replace", &[Object, Object], unsupported),
];

pub(super) const ARRAY: &[Method<[Json]>] = &[
    method("add", &[Object], |this, call| append(this, call, overloaded_node(call, 0)?, Origin::Receiver)),
    method("addObject", &[], |this, call| append(this, call, empty_object(), last(this))),
    method("addArray", &[], |this, call| append(this, call, Vec::new().into(), last(this))),
    method("addAll", &[Object], unsupported),
    method("set", &[Int, Object], unsupported),
    method("remove", &[Int], |this, call| {
        let Ok(index) = index_up_to(call.int(0)?, this.len().checked_sub(1)) else { return Ok(Value::Null) };
        call.changed = Some(Json::from([&this[..index], &this[index + 1..]].concat()).into());
        Ok(this[index].clone().into())
    }),
];

/// A child by a name or an integer index.
pub(in crate::expr) fn member<'a>(node: &'a Json, key: &Value) -> Option<&'a Json> {
    match key {
        Value::String(name) => node.get(name),
        _ => node.as_array()?.get(usize::try_from(key.int_value()?).ok()?),
    }
}

/// The container with one child put in place.
pub(in crate::expr) fn with_member(node: &Json, key: &Value, child: Json) -> Result<Json> {
    match (node, key) {
        (Json::Object(object), Value::String(name)) => {
            Ok(object.iter().cloned().chain([(name.clone(), child)]).collect())
        }
        (Json::Array(items), Value::Integer(index)) => {
            let mut items = items.to_vec();
            let index = index_up_to(*index, items.len().checked_sub(1))?;
            items[index] = child;
            Ok(items.into())
        }
        _ => Err(Fault::failed("this JSON value cannot have such a member")),
    }
}

/// A value as a node. What JSON has no type for becomes its text.
pub(in crate::expr) fn node_of(value: &Value, zone: &TimeZone) -> Result<Json> {
    Ok(match value {
        Value::Null | Value::Json(Json::Missing) => Json::Null,
        Value::Boolean(flag) => Json::Bool(*flag),
        Value::Short(_) | Value::Integer(_) | Value::Long(_) => value.long_value().unwrap_or_default().into(),
        Value::Double(number) => (*number).into(),
        Value::Decimal(number) => number.into(),
        Value::BigInteger(number) => (&Decimal::new((**number).clone(), 0)?).into(),
        Value::Json(node) => node.clone(),
        _ => (&*value.java_string(zone)?).into(),
    })
}

/// The `(String)` and `(int)` overloads. What converts to both is ambiguous, but for the one case that
/// `JsonNodeELResolver` settles.
fn child(node: &Json, call: &mut Invocation, settles_longs: bool) -> Result<Option<Json>> {
    let key = match call.value(0) {
        key @ (Value::String(_) | Value::Integer(_)) => key,
        Value::Long(index) if settles_longs && call.dialect.indexes_json_by_long() => Value::Integer(index as i32),
        other if other.is_null() || other.double_value().is_some() => return Err(ambiguous()),
        other => Parameter::String.convert(&other, call.zone)?,
    };
    let found = member(node, &key).cloned();
    call.origin = Origin::Part(key);
    Ok(found)
}

/// The argument of `add` or `put`, which have an overload for each type.
fn overloaded_node(call: &Invocation, index: usize) -> Result<Json> {
    match &call.arguments[index] {
        Value::Null => Err(ambiguous()),
        Value::Bytes(bytes) => Ok(base64::prelude::BASE64_STANDARD.encode(bytes).as_str().into()),
        value => node_of(value, call.zone),
    }
}

fn node_argument(call: &Invocation, index: usize) -> Result<Json> {
    match &call.arguments[index] {
        value @ Value::Json(_) => node_of(value, call.zone),
        value => Parameter::Foreign.convert(value, call.zone).map(|_| Json::Null),
    }
}

fn put(this: &JsonObject, call: &mut Invocation) -> Result<Value> {
    let result = set(this, call, overloaded_node(call, 1)?, Origin::Receiver)?;
    // This one overload returns the old member.
    if let Value::Json(_) = call.value(1) {
        call.origin = Origin::New;
        return Ok(this.get(call.text(0)?).cloned().into());
    }
    Ok(result)
}

fn set(this: &JsonObject, call: &mut Invocation, child: Json, origin: Origin) -> Result<Value> {
    if call.text(0).is_err() {
        return Err(Fault::unsupported("a JSON member named by anything but a string"));
    }
    let changed = with_member(&Json::Object(this.clone()), &call.value(0), child.clone())?;
    Ok(finish(call, changed, child, origin))
}

fn append(this: &[Json], call: &mut Invocation, child: Json, origin: Origin) -> Result<Value> {
    let changed = [this, std::slice::from_ref(&child)].concat().into();
    Ok(finish(call, changed, child, origin))
}

fn finish(call: &mut Invocation, changed: Json, child: Json, origin: Origin) -> Value {
    let result = if let Origin::Receiver = origin { changed.clone() } else { child };
    (call.changed, call.origin) = (Some(changed.into()), origin);
    result.into()
}

fn last(before: &[Json]) -> Origin {
    Origin::Part(Value::Integer(before.len() as i32))
}

fn empty_object() -> Json {
    Json::Object(JsonObject::default())
}

fn ambiguous() -> Fault {
    Fault::UnknownMethod("the argument fits several overloads".into())
}

fn size(node: &Json) -> usize {
    node.as_array().map(<[_]>::len).or(node.as_object().map(|object| object.len())).unwrap_or(0)
}

fn number(node: &Json) -> Value {
    node.as_number().map_or(Value::Integer(0), JsonNumber::to_value)
}

fn as_text(node: &Json) -> String {
    match node {
        Json::Array(_) | Json::Object(_) | Json::Missing => String::new(),
        Json::String(text) => text.to_string(),
        Json::Number(number) if !number.is_whole() => JavaDouble(number.to_f64()).to_string(),
        _ => node.normalized().to_string(),
    }
}

/// Text of digits alone must fit the type; any other text is read as a double (`NumberInput.parseAsInt`).
fn as_number<T: std::str::FromStr>(node: &Json, narrow: fn(&Value) -> Option<T>) -> Option<T> {
    match node {
        Json::Bool(flag) => narrow(&i32::from(*flag).into()),
        Json::Number(number) => narrow(&number.to_value()),
        Json::String(text) => {
            let text = java_trim(text);
            match text.strip_prefix(['+', '-']).unwrap_or(text).bytes().all(|digit| digit.is_ascii_digit()) {
                true => text.parse().ok(),
                false => narrow(&JavaDouble::parse(text)?.into()),
            }
        }
        _ => None,
    }
}

fn as_int(node: &Json) -> Option<i32> {
    as_number(node, Value::int_value)
}

fn as_long(node: &Json) -> Option<i64> {
    as_number(node, Value::long_value)
}

fn as_double(node: &Json) -> Option<f64> {
    as_number(node, Value::double_value)
}

fn as_boolean(node: &Json) -> Option<bool> {
    match node {
        Json::Bool(flag) => Some(*flag),
        Json::Number(number) if number.is_whole() => Some(number.to_f64() != 0.0),
        Json::String(text) => java_trim(text).parse().ok(),
        _ => None,
    }
}
