//! JUEL's `BooleanOperations` and `NumberOperations`.

use std::cmp::Ordering;
use std::sync::Arc;

use super::ast::{Arithmetic, Relation};
use super::coerce;
use super::fault::{Fault, Result};
use crate::time::TimeZone;
use crate::value::{BigInt, Decimal, DecimalError, Json, Rounding, Value};

/// A comparison happens in the first of these types that either side has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Common {
    Decimal,
    Double,
    BigInteger,
    Long,
    Boolean,
    String,
    Other,
}

impl Common {
    fn of(value: &Value) -> Self {
        match value {
            Value::Decimal(_) => Self::Decimal,
            Value::Double(_) => Self::Double,
            Value::BigInteger(_) => Self::BigInteger,
            Value::Short(_) | Value::Integer(_) | Value::Long(_) => Self::Long,
            Value::Boolean(_) => Self::Boolean,
            Value::String(_) => Self::String,
            _ => Self::Other,
        }
    }

    /// In arithmetic, text that looks like a fraction counts as a double.
    fn of_operand(value: &Value) -> Self {
        if value.as_str().is_some_and(|text| text.contains(['.', 'e', 'E'])) { Self::Double } else { Self::of(value) }
    }
}

pub(super) fn equal(a: &Value, b: &Value, zone: &TimeZone) -> Result<bool> {
    if a.is_null() || b.is_null() {
        return Ok(a.is_null() && b.is_null());
    }
    Ok(match Common::of(a).min(Common::of(b)) {
        Common::Decimal => coerce::decimal(a)?.compare(&coerce::decimal(b)?).is_eq(),
        Common::Double => Value::Double(coerce::double(a)?) == Value::Double(coerce::double(b)?),
        Common::BigInteger => coerce::big_integer(a)? == coerce::big_integer(b)?,
        Common::Long => coerce::long(a)? == coerce::long(b)?,
        Common::Boolean => coerce::boolean(a)? == coerce::boolean(b)?,
        // An array prints as its address, which no model can know.
        Common::String if is_array(a) || is_array(b) => false,
        Common::String => coerce::string(a, zone)? == coerce::string(b, zone)?,
        Common::Other => equals(a, b)?,
    })
}

/// `Objects.equals`.
pub(super) fn equals(a: &Value, b: &Value) -> Result<bool> {
    match (a, b) {
        (Value::Opaque(_), other) | (other, Value::Opaque(_)) if !other.is_null() => Err(coerce::opaque()),
        _ => Ok(a.java_equals(b)),
    }
}

pub(super) fn related(relation: Relation, a: &Value, b: &Value, zone: &TimeZone) -> Result<bool> {
    if is_same_object(a, b) {
        return Ok(relation.holds(Ordering::Equal));
    }
    if a.is_null() || b.is_null() {
        return Ok(false);
    }
    Ok(relation.holds(match Common::of(a).min(Common::of(b)) {
        Common::Decimal => coerce::decimal(a)?.compare(&coerce::decimal(b)?),
        // `>=` is computed as not `<`, so it holds for NaN.
        Common::Double => coerce::double(a)?.partial_cmp(&coerce::double(b)?).unwrap_or(Ordering::Equal),
        Common::BigInteger => coerce::big_integer(a)?.cmp(&coerce::big_integer(b)?),
        Common::Long => coerce::long(a)?.cmp(&coerce::long(b)?),
        _ if a.as_str().or(b.as_str()).is_some() => {
            compare_text(&coerce::string(a, zone)?, &coerce::string(b, zone)?).cmp(&0)
        }
        _ => compare_to(a, b)?.cmp(&0),
    }))
}

/// `Comparable.compareTo`, which takes only its own class.
pub(super) fn compare_to(a: &Value, b: &Value) -> Result<i32> {
    let difference = |a: &[i64], b: &[i64]| a.iter().zip(b).map(|(a, b)| (a - b) as i32).find(|step| *step != 0);
    let fields = |date: jiff::civil::Date| [date.year().into(), date.month().into(), date.day().into()];
    Ok(match (a, b) {
        (Value::Boolean(a), Value::Boolean(b)) => a.cmp(b) as i32,
        (Value::Short(a), Value::Short(b)) => i32::from(*a) - i32::from(*b),
        (Value::Integer(a), Value::Integer(b)) => a.cmp(b) as i32,
        (Value::Long(a), Value::Long(b)) => a.cmp(b) as i32,
        (Value::Double(a), Value::Double(b)) if a.is_nan() || b.is_nan() => a.is_nan().cmp(&b.is_nan()) as i32,
        (Value::Double(a), Value::Double(b)) => a.total_cmp(b) as i32,
        (Value::String(a), Value::String(b)) => compare_text(a, b),
        (Value::Decimal(a), Value::Decimal(b)) => a.compare(b) as i32,
        (Value::BigInteger(a), Value::BigInteger(b)) => a.cmp(b) as i32,
        (Value::Instant(a), Value::Instant(b)) if a.millis().div_euclid(1000) == b.millis().div_euclid(1000) => {
            (a.millis() - b.millis()) as i32 * 1_000_000
        }
        (Value::Date(a), Value::Date(b)) | (Value::Instant(a), Value::Instant(b)) => a.cmp(b) as i32,
        (Value::LocalDate(a), Value::LocalDate(b)) => {
            difference(&fields(a.to_civil()), &fields(b.to_civil())).unwrap_or(0)
        }
        (Value::LocalDateTime(a), Value::LocalDateTime(b)) => {
            difference(&fields(a.date().to_civil()), &fields(b.date().to_civil())).unwrap_or(a.cmp(b) as i32)
        }
        (Value::Uuid(a), Value::Uuid(b)) => (a.high, a.low).cmp(&(b.high, b.low)) as i32,
        (Value::Opaque(_), _) | (_, Value::Opaque(_)) => return Err(coerce::opaque()),
        _ => return Err(Fault::Failed(format!("cannot compare {} with {}", a.java_class(), b.java_class()))),
    })
}

/// `String.compareTo`: the difference of the first UTF-16 units that differ, or else of the lengths.
fn compare_text(a: &str, b: &str) -> i32 {
    let differing = a.encode_utf16().zip(b.encode_utf16()).find(|(a, b)| a != b);
    differing.map_or_else(
        || a.encode_utf16().count() as i32 - b.encode_utf16().count() as i32,
        |(a, b)| i32::from(a) - i32::from(b),
    )
}

/// Java's `==`, where it decides: for null, and for objects that have no order.
pub(super) fn is_same_object(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Json(Json::Array(a)), Value::Json(Json::Array(b))) => Arc::ptr_eq(a, b),
        (Value::Json(Json::Object(a)), Value::Json(Json::Object(b))) => a.is(b),
        (Value::Null, _) | (Value::Json(_), Value::Json(_)) => a.java_equals(b),
        (Value::Bytes(a), Value::Bytes(b)) => Arc::ptr_eq(a, b),
        (Value::List(a), Value::List(b)) => a.is(b),
        (Value::Set(a), Value::Set(b)) => a.is(b),
        (Value::Map(a), Value::Map(b)) => a.is(b),
        _ => false,
    }
}

fn is_array(value: &Value) -> bool {
    matches!(value, Value::Bytes(_) | Value::List(_)) && value.as_collection().is_none()
}

/// JSON and byte arrays are never empty.
pub(super) fn is_empty(value: &Value) -> Result<bool> {
    Ok(match value {
        Value::List(list) => list.is_empty(),
        Value::Set(set) => set.is_empty(),
        Value::Map(map) => map.is_empty(),
        Value::Opaque(_) => return Err(coerce::opaque()),
        _ => coerce::is_blank(value),
    })
}

pub(super) fn negate(value: &Value) -> Result<Value> {
    Ok(match value {
        Value::Short(number) => number.wrapping_neg().into(),
        Value::Integer(number) => number.wrapping_neg().into(),
        Value::Decimal(number) => number.negate().into(),
        Value::BigInteger(number) => (-&**number).into(),
        _ if Common::of_operand(value) == Common::Double => (-coerce::double(value)?).into(),
        _ => coerce::long(value)?.wrapping_neg().into(),
    })
}

pub(super) fn calculate(operator: Arithmetic, a: &Value, b: &Value) -> Result<Value> {
    if a.is_null() && b.is_null() {
        return Ok(Value::Long(0));
    }
    let either = |common| Common::of_operand(a) == common || Common::of_operand(b) == common;
    let (decimal, double, big) = (either(Common::Decimal), either(Common::Double), either(Common::BigInteger));
    let decimals = || decimal_result(operator, &coerce::decimal(a)?, &coerce::decimal(b)?).map(Value::from);
    let doubles = || Ok(double_result(operator, coerce::double(a)?, coerce::double(b)?).into());
    match operator {
        Arithmetic::Divide if decimal || big => decimals(),
        Arithmetic::Divide => doubles(),
        Arithmetic::Remainder if decimal || double => doubles(),
        _ if decimal || double && big => decimals(),
        _ if double => doubles(),
        _ if big => big_result(operator, coerce::big_integer(a)?, coerce::big_integer(b)?).map(Value::from),
        _ => long_result(operator, coerce::long(a)?, coerce::long(b)?).map(Value::from),
    }
}

/// A quotient is rounded half up, to the scale of the dividend.
fn decimal_result(operator: Arithmetic, a: &Decimal, b: &Decimal) -> Result<Decimal> {
    Ok(match operator {
        Arithmetic::Add => a.plus(b),
        Arithmetic::Subtract => a.minus(b),
        Arithmetic::Multiply => a.times(b),
        Arithmetic::Divide => a.divide(b, a.scale(), Rounding::HalfUp),
        Arithmetic::Remainder => a.remainder(b),
    }?)
}

fn double_result(operator: Arithmetic, a: f64, b: f64) -> f64 {
    match operator {
        Arithmetic::Add => a + b,
        Arithmetic::Subtract => a - b,
        Arithmetic::Multiply => a * b,
        Arithmetic::Divide => a / b,
        Arithmetic::Remainder => a % b,
    }
}

/// Computed in decimals, whose limit on digits then applies.
pub(super) fn big_result(operator: Arithmetic, a: BigInt, b: BigInt) -> Result<BigInt> {
    let (a, b) = (Decimal::new(a, 0)?, Decimal::new(b, 0)?);
    let result = match operator {
        Arithmetic::Divide => a.divide(&b, 0, Rounding::Down)?,
        _ => decimal_result(operator, &a, &b)?,
    };
    Ok(result.to_big_integer())
}

fn long_result(operator: Arithmetic, a: i64, b: i64) -> Result<i64> {
    Ok(match operator {
        Arithmetic::Add => a.wrapping_add(b),
        Arithmetic::Subtract => a.wrapping_sub(b),
        Arithmetic::Multiply => a.wrapping_mul(b),
        _ if b == 0 => return Err(DecimalError::DivisionByZero.into()),
        Arithmetic::Divide => a.wrapping_div(b),
        Arithmetic::Remainder => a.wrapping_rem(b),
    })
}
