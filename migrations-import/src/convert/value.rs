//! A variable's columns as a value, as Flowable's `VariableType` classes read them.

use flowshift_engine::java;
use flowshift_engine::time::{LocalDate, LocalDateTime, Timestamp};
use flowshift_engine::value::{BigInt, Decimal, Json, List, ListKind, Order, Set, Uuid, Value};

use crate::obstacle::ValueProblem;
use crate::source::ByteArray;
use crate::source::rows::Variable;

/// Only `TYPE_` decides which column is read, because a change of type can leave the others behind.
pub fn decode(row: &Variable) -> Result<Value, ValueProblem> {
    let (text, bytes) = (row.text.as_deref(), row.bytes.as_ref().map(ByteArray::bytes));
    let json = |bytes| Json::parse(bytes).map(Value::from).map_err(|_| ValueProblem::Unreadable("JSON text"));
    let value = match row.kind.as_deref().unwrap_or("null") {
        "null" => None,
        "string" => row.text.clone().map(Value::String),
        "boolean" => row.long.map(|flag| Value::Boolean(flag == 1)),
        "short" => row.long.map(|number| Value::Short(number as i16)),
        "integer" => row.long.map(|number| Value::Integer(number as i32)),
        "long" => row.long.map(Value::Long),
        "double" => row.double.map(|number| Value::Double(number.get())),
        "date" => row.long.map(|millis| Value::Date(Timestamp::from_millis(millis))),
        "instant" => row.long.map(|millis| Value::Instant(Timestamp::from_millis(millis))),
        "localdate" => row.long.map(|days| Value::LocalDate(LocalDate::from_epoch_days(days))),
        "localdatetime" => row.long.map(|millis| Value::LocalDateTime(LocalDateTime::from_wall_millis(millis))),
        "bytes" => bytes.map(|bytes| Value::Bytes(bytes.into())),
        "uuid" => parse(text, "UUID", |text| Uuid::parse(text).map(Value::Uuid))?,
        "bigdecimal" => parse(text, "decimal", |text| text.parse::<Decimal>().ok().map(Value::from))?,
        "biginteger" => parse(text, "whole number", |text| text.parse::<BigInt>().ok().map(Value::from))?,
        "emptyCollection" => parse(text, "kind of collection", |text| match text {
            "list" => Some(Value::List(List::new(ListKind::Fixed, Vec::new()))),
            "set" => Some(Set::new(Order::Fixed, Vec::new()).into()),
            _ => None,
        })?,
        "json" => text.filter(|text| !text.is_empty()).map(str::as_bytes).or(bytes).map(json).transpose()?,
        "longJson" => bytes.map(json).transpose()?,
        "serializable" | "longString" => bytes.map(java::read).transpose()?,
        other => return Err(ValueProblem::Type(other.to_owned())),
    };
    Ok(value.unwrap_or_default())
}

/// Nothing computes with a value of the past, so an object that cannot be looked into is kept as its stream.
pub fn decode_past(row: &Variable) -> Result<Value, ValueProblem> {
    match (decode(row), &row.bytes) {
        (Err(ValueProblem::Stream(_)), Some(stream)) => Ok(Value::Opaque(stream.bytes().into())),
        (decoded, _) => decoded,
    }
}

fn parse(
    text: Option<&str>,
    expected: &'static str,
    read: impl FnOnce(&str) -> Option<Value>,
) -> Result<Option<Value>, ValueProblem> {
    text.map(|text| read(text).ok_or(ValueProblem::Unreadable(expected))).transpose()
}
