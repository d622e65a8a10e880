//! The `variables:` functions. They take a missing variable for null, and compare by rules of their own.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::ast::Relation;
use super::fault::{Fault, Result};
use super::{coerce, operators};
use crate::value::{Json, ListKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Get,
    GetOrDefault,
    Exists,
    IsEmpty(bool),
    Equals,
    NotEquals,
    Order(Relation),
    ContainsAll,
    ContainsAny,
    Base64,
}

/// The one function that does not take a variable's name.
pub(super) const DATE_FORMAT: &str = "date:format";

impl Function {
    /// `arguments` counts the variable's name too.
    pub fn find(name: &str, arguments: usize) -> Option<Self> {
        let ("variables" | "vars" | "var", name) = name.split_once(':')? else { return None };
        Some(match (name, arguments) {
            ("get", 1) => Self::Get,
            ("getOrDefault", 2) => Self::GetOrDefault,
            ("exists" | "exist", 1) => Self::Exists,
            ("isEmpty" | "empty", 1) => Self::IsEmpty(true),
            ("isNotEmpty" | "notEmpty", 1) => Self::IsEmpty(false),
            ("equals" | "eq", 2) => Self::Equals,
            ("notEquals" | "ne", 2) => Self::NotEquals,
            ("lowerThan" | "lessThan" | "lt", 2) => Self::Order(Relation::Less),
            ("lowerThanOrEquals" | "lessThanOrEquals" | "lte", 2) => Self::Order(Relation::LessOrEqual),
            ("greaterThan" | "gt", 2) => Self::Order(Relation::Greater),
            ("greaterThanOrEquals" | "gte", 2) => Self::Order(Relation::GreaterOrEqual),
            ("contains", 1..) => Self::ContainsAll,
            ("containsAny", 1..) => Self::ContainsAny,
            ("base64", 1) => Self::Base64,
            _ => return None,
        })
    }

    /// `arguments` are those after the variable's name.
    pub fn apply(self, variable: Value, arguments: &[Value]) -> Result<Value> {
        Ok(match (self, &variable) {
            (Self::GetOrDefault, Value::Null) => arguments[0].clone(),
            (Self::Get | Self::GetOrDefault, _) => variable,
            (Self::Exists, _) => (!variable.is_null()).into(),
            (Self::IsEmpty(wanted), _) => (is_empty(&variable)? == wanted).into(),
            (Self::Equals, _) => equals(&variable, &arguments[0])?.into(),
            (Self::NotEquals, _) => (!variable.is_null() && !equals(&variable, &arguments[0])?).into(),
            (Self::Order(relation), _) => related(relation, &variable, &arguments[0])?.into(),
            (Self::ContainsAll | Self::ContainsAny, _) => {
                contains(&variable, arguments, self == Self::ContainsAny)?.into()
            }
            (Self::Base64, Value::Null) => Value::Null,
            (Self::Base64, Value::Bytes(bytes)) => BASE64_STANDARD.encode(bytes).into(),
            (Self::Base64, Value::String(text)) => BASE64_STANDARD.encode(&**text).into(),
            (Self::Base64, _) => return Err(Fault::failed("Variable type must be byte[] or string")),
        })
    }
}

fn is_empty(variable: &Value) -> Result<bool> {
    match variable {
        Value::Json(Json::Array(items)) => Ok(items.is_empty()),
        Value::Opaque(_) => Err(coerce::opaque()),
        _ => Ok(variable.as_collection().map_or_else(|| coerce::is_blank(variable), <[_]>::is_empty)),
    }
}

/// Orders two numbers after cutting the second to the type of the first. The inner `None` stands for NaN.
fn order_as_own_type(own: &Value, other: &Value) -> Option<Option<std::cmp::Ordering>> {
    Some(match own {
        Value::Short(own) => own.partial_cmp(&(other.int_value()? as i16)),
        Value::Integer(own) => own.partial_cmp(&other.int_value()?),
        Value::Long(own) => own.partial_cmp(&other.long_value()?),
        Value::Double(own) => own.partial_cmp(&other.double_value()?),
        _ => return None,
    })
}

fn is_same_number(own: &Value, other: &Value) -> Option<bool> {
    order_as_own_type(own, other).map(|order| order.is_some_and(|order| order.is_eq()))
}

fn equals(variable: &Value, other: &Value) -> Result<bool> {
    is_same_number(variable, other).map_or_else(|| operators::equals(variable, other), Ok)
}

fn related(relation: Relation, variable: &Value, other: &Value) -> Result<bool> {
    let has_no_order = |value: &Value| {
        matches!(value, Value::Null | Value::Json(_) | Value::Bytes(_) | Value::List(_) | Value::Set(_) | Value::Map(_))
    };
    match order_as_own_type(variable, other) {
        Some(order) => Ok(order.is_some_and(|order| relation.holds(order))),
        None if has_no_order(variable) || has_no_order(other) => Ok(false),
        None => Ok(relation.holds(operators::compare_to(variable, other)?.cmp(&0))),
    }
}

fn contains(variable: &Value, arguments: &[Value], any: bool) -> Result<bool> {
    // A lone array is spread over the parameters.
    let wanted = match arguments {
        [Value::List(array)] if array.kind() == ListKind::Array => array,
        [Value::Bytes(_)] => return Err(Fault::unsupported("an element of a byte array")),
        _ => arguments,
    };
    let has = |wanted: &Value| match (variable, wanted) {
        (Value::String(_), Value::Null) => Ok(false),
        (Value::String(text), Value::String(part)) => Ok(text.contains(&**part)),
        (Value::String(_), _) => Err(Fault::failed("a string can only contain strings")),
        (Value::Json(Json::Array(items)), _) => Ok(items.iter().any(|item| node_matches(item, wanted))),
        _ => Ok(variable.as_collection().unwrap_or_default().iter().any(|item| match wanted.double_value() {
            Some(_) => is_same_number(item, wanted) == Some(true),
            None => item.java_equals(wanted),
        })),
    };
    match variable {
        Value::Opaque(_) => return Err(coerce::opaque()),
        Value::String(_) | Value::Json(Json::Array(_)) => {}
        _ if variable.as_collection().is_some() => {}
        _ => return Ok(false),
    }
    for wanted in wanted {
        if has(wanted)? == any {
            return Ok(any);
        }
    }
    Ok(!any)
}

fn node_matches(node: &Json, wanted: &Value) -> bool {
    match (node, wanted) {
        (Json::Null, Value::Null) => true,
        (Json::Bool(flag), Value::Boolean(wanted)) => flag == wanted,
        (Json::String(text), Value::String(wanted)) => text == wanted,
        (Json::Number(number), _) => is_same_number(&number.to_value(), wanted) == Some(true),
        _ => false,
    }
}
