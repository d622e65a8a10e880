//! The values that variables hold and expressions compute, with Java's semantics.

mod collection;
mod decimal;
mod double;
mod equality;
mod json;
mod size;
mod text;
mod uuid;

use std::sync::Arc;

pub use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

pub(crate) use self::text::{instant_text, is_trimmed, java_trim};
pub use self::{
    collection::{List, ListKind, Map, Order, Set},
    decimal::{Decimal, DecimalError, Rounding},
    double::JavaDouble,
    json::{Fractions, Json, JsonError, JsonNumber, JsonObject, Quoted},
    size::MAX_SIZE,
    text::Unprintable,
    uuid::Uuid,
};
use crate::time::{LocalDate, LocalDateTime, Timestamp};

/// The ceiling of [`Limits::nesting`](crate::Limits::nesting), which keeps recursion within the stack.
pub const MAX_DEPTH: usize = 512;

/// Flowable moves longer text out of the variable's row.
const MAX_INLINE_TEXT: usize = 4000;

/// A Java object of one of the types that Flowable stores. Cloning shares the content.
///
/// `==` is exact identity: the type, a decimal's scale, a double's bits and the order of keys all count.
/// Stored data names variants by position, so new ones go last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Short(i16),
    Integer(i32),
    Long(i64),
    Double(f64),
    String(Arc<str>),
    Decimal(Decimal),
    BigInteger(Arc<BigInt>),
    /// A `java.util.Date`.
    Date(Timestamp),
    Instant(Timestamp),
    LocalDate(LocalDate),
    LocalDateTime(LocalDateTime),
    Uuid(Uuid),
    /// A Jackson node.
    Json(Json),
    Bytes(Arc<[u8]>),
    List(List),
    Set(Set),
    Map(Map),
    /// The Java serialization stream of any other object. It can be copied and served, but not looked into.
    Opaque(Arc<[u8]>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Boolean(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The elements of a `java.util.Collection`, in iteration order. A Java array is not one.
    pub fn as_collection(&self) -> Option<&[Value]> {
        match self {
            Self::List(list) if list.kind() != ListKind::Array => Some(list),
            Self::Set(set) => Some(set),
            _ => None,
        }
    }

    /// `Number.longValue`, or `None` for what is not a number.
    pub fn long_value(&self) -> Option<i64> {
        Some(match self {
            Self::Short(number) => i64::from(*number),
            Self::Integer(number) => i64::from(*number),
            Self::Long(number) => *number,
            Self::Double(number) => *number as i64,
            Self::Decimal(number) => low_bits(&number.to_big_integer()),
            Self::BigInteger(number) => low_bits(number),
            _ => return None,
        })
    }

    /// `Number.intValue`: doubles saturate, and the other types wrap.
    pub fn int_value(&self) -> Option<i32> {
        match self {
            Self::Double(number) => Some(*number as i32),
            _ => self.long_value().map(|number| number as i32),
        }
    }

    /// `Number.doubleValue`.
    pub fn double_value(&self) -> Option<f64> {
        match self {
            Self::Double(number) => Some(*number),
            Self::Decimal(number) => Some(number.to_f64()),
            Self::BigInteger(number) => num_traits::ToPrimitive::to_f64(&**number),
            _ => self.long_value().map(|number| number as f64),
        }
    }

    /// The name in Flowable's `TYPE_` column. `big_numbers` says whether the version has types for
    /// `BigDecimal` and `BigInteger`, which came with 7.2.
    pub fn stored_type(&self, big_numbers: bool) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "boolean",
            Self::Short(_) => "short",
            Self::Integer(_) => "integer",
            Self::Long(_) => "long",
            Self::Double(_) => "double",
            Self::String(text) if text.encode_utf16().nth(MAX_INLINE_TEXT).is_some() => "longString",
            Self::String(_) => "string",
            Self::Decimal(_) if big_numbers => "bigdecimal",
            Self::BigInteger(_) if big_numbers => "biginteger",
            Self::Date(_) => "date",
            Self::Instant(_) => "instant",
            Self::LocalDate(_) => "localdate",
            Self::LocalDateTime(_) => "localdatetime",
            Self::Uuid(_) => "uuid",
            Self::Json(_) => "json",
            Self::Bytes(_) => "bytes",
            Self::Decimal(_) | Self::BigInteger(_) | Self::List(_) | Self::Set(_) | Self::Map(_) | Self::Opaque(_) => {
                "serializable"
            }
        }
    }

    /// What Flowable reads back: a `bigdecimal` is stored in plain notation, so `1E+3` returns as `1000`.
    pub(crate) fn into_stored(self, big_numbers: bool) -> Self {
        match &self {
            Self::Decimal(number) if big_numbers && number.scale() < 0 => {
                number.with_scale(0, Rounding::Unnecessary).map_or(self, Self::Decimal)
            }
            _ => self,
        }
    }

    /// The Java class, for error messages.
    pub fn java_class(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean(_) => "java.lang.Boolean",
            Self::Short(_) => "java.lang.Short",
            Self::Integer(_) => "java.lang.Integer",
            Self::Long(_) => "java.lang.Long",
            Self::Double(_) => "java.lang.Double",
            Self::String(_) => "java.lang.String",
            Self::Decimal(_) => "java.math.BigDecimal",
            Self::BigInteger(_) => "java.math.BigInteger",
            Self::Date(_) => "java.util.Date",
            Self::Instant(_) => "java.time.Instant",
            Self::LocalDate(_) => "java.time.LocalDate",
            Self::LocalDateTime(_) => "java.time.LocalDateTime",
            Self::Uuid(_) => "java.util.UUID",
            Self::Json(_) => "com.fasterxml.jackson.databind.JsonNode",
            Self::Bytes(_) => "byte[]",
            Self::List(list) if list.kind() == ListKind::Array => "java.lang.Object[]",
            Self::List(_) => "java.util.List",
            Self::Set(_) => "java.util.Set",
            Self::Map(_) => "java.util.Map",
            Self::Opaque(_) => "java.io.Serializable",
        }
    }
}

/// The low 64 bits of the two's complement, as `BigInteger.longValue`.
fn low_bits(number: &BigInt) -> i64 {
    let magnitude = number.iter_u64_digits().next().unwrap_or(0) as i64;
    if number.sign() == num_bigint::Sign::Minus { magnitude.wrapping_neg() } else { magnitude }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from! {
    bool => Boolean,
    i16 => Short,
    i32 => Integer,
    i64 => Long,
    f64 => Double,
    &str => String,
    String => String,
    Arc<str> => String,
    Decimal => Decimal,
    BigInt => BigInteger,
    Json => Json,
    Vec<Value> => List,
    Set => Set,
    Map => Map,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(source: Option<T>) -> Self {
        source.map_or(Self::Null, Into::into)
    }
}
