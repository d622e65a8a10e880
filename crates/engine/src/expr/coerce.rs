//! JUEL's conversions (`TypeConverterImpl`). Null and the empty string count as zero or false.

use std::borrow::Cow;

use super::fault::{Fault, Result};
use crate::time::TimeZone;
use crate::value::{BigInt, Decimal, DecimalError, JavaDouble, Value};

pub(super) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}

pub(super) fn boolean(value: &Value) -> Result<bool> {
    match value {
        Value::Null => Ok(false),
        Value::Boolean(flag) => Ok(*flag),
        Value::String(text) => Ok(text.eq_ignore_ascii_case("true")),
        _ => Err(refused(value, "Boolean")),
    }
}

pub(super) fn string<'a>(value: &'a Value, zone: &TimeZone) -> Result<Cow<'a, str>> {
    Ok(if value.is_null() { Cow::Borrowed("") } else { value.java_string(zone)? })
}

pub(super) fn int(value: &Value) -> Result<i32> {
    number(value, "Integer", |text| text.parse().ok(), Value::int_value)
}

pub(super) fn long(value: &Value) -> Result<i64> {
    number(value, "Long", |text| text.parse().ok(), Value::long_value)
}

pub(super) fn double(value: &Value) -> Result<f64> {
    number(value, "Double", JavaDouble::parse, Value::double_value)
}

/// Longs too pass through a double, so large ones lose digits.
pub(super) fn decimal(value: &Value) -> Result<Decimal> {
    let parse = |text: &str| Some(text.parse()).filter(|parsed| *parsed != Err(DecimalError::Malformed));
    let convert = |value: &Value| match value {
        Value::Decimal(number) => Some(Ok(number.clone())),
        Value::BigInteger(number) => Some(Decimal::new(BigInt::clone(number), 0)),
        _ => value.double_value().map(Decimal::from_f64_exact),
    };
    Ok(number(value, "BigDecimal", parse, convert)??)
}

pub(super) fn big_integer(value: &Value) -> Result<BigInt> {
    match value {
        Value::BigInteger(number) => Ok(BigInt::clone(number)),
        Value::String(text) if text.contains(['.', 'e', 'E']) => Err(refused(value, "BigInteger")),
        Value::Decimal(_) | Value::String(_) => Ok(decimal(value)?.to_big_integer()),
        _ => long(value).map(BigInt::from),
    }
}

fn number<T>(
    value: &Value,
    class: &str,
    parse: impl Fn(&str) -> Option<T>,
    convert: impl Fn(&Value) -> Option<T>,
) -> Result<T> {
    let number = match value {
        _ if is_blank(value) => convert(&Value::Long(0)),
        Value::String(text) => parse(text),
        _ => convert(value),
    };
    number.ok_or_else(|| refused(value, class))
}

fn refused(value: &Value, class: &str) -> Fault {
    match value {
        Value::Opaque(_) => opaque(),
        Value::String(text) if !text.is_ascii() && text.chars().all(char::is_numeric) => {
            Fault::unsupported("a number in digits other than 0 to 9")
        }
        _ => Fault::Failed(format!("cannot coerce this {} to {class}", value.java_class())),
    }
}

/// Its class is unknown, so nothing can be said about what Java would do with it.
pub(super) fn opaque() -> Fault {
    Fault::unsupported("the content of a serialized Java object")
}
