//! Two notions of sameness: exact identity (`==`), and Java's `equals` with its `hashCode`.

use num_bigint::{BigInt, Sign};

use super::{ListKind, Value};

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Boolean(a), Self::Boolean(b)) => a == b,
            (Self::Short(a), Self::Short(b)) => a == b,
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Long(a), Self::Long(b)) => a == b,
            (Self::Double(a), Self::Double(b)) => double_bits(*a) == double_bits(*b),
            (Self::String(a), Self::String(b)) => a == b,
            (Self::Decimal(a), Self::Decimal(b)) => a == b,
            (Self::BigInteger(a), Self::BigInteger(b)) => a == b,
            (Self::Date(a), Self::Date(b)) | (Self::Instant(a), Self::Instant(b)) => a == b,
            (Self::LocalDate(a), Self::LocalDate(b)) => a == b,
            (Self::LocalDateTime(a), Self::LocalDateTime(b)) => a == b,
            (Self::Uuid(a), Self::Uuid(b)) => a == b,
            (Self::Json(a), Self::Json(b)) => a == b,
            (Self::Bytes(a), Self::Bytes(b)) | (Self::Opaque(a), Self::Opaque(b)) => a == b,
            (Self::List(a), Self::List(b)) => a == b,
            (Self::Set(a), Self::Set(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Value {
    /// `Objects.equals`: sets, maps and JSON objects ignore order, and arrays equal only themselves.
    pub fn java_equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Json(a), Self::Json(b)) => a.java_equals(b),
            (Self::Bytes(a), Self::Bytes(b)) => std::ptr::eq(&**a, &**b),
            (Self::List(a), Self::List(b)) if a.kind() == ListKind::Array || b.kind() == ListKind::Array => a.is(b),
            (Self::List(a), Self::List(b)) => a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.java_equals(b)),
            (Self::Set(a), Self::Set(b)) => a.len() == b.len() && a.iter().all(|item| b.has(item)),
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| a.java_equals(b)))
            }
            _ => self == other,
        }
    }

    /// `Objects.hashCode` for the usual kinds of key; it decides the order of a `HashMap`.
    pub(crate) fn java_hash(&self) -> Option<i32> {
        let fold = |bits: i64| (bits ^ (bits as u64 >> 32) as i64) as i32;
        Some(match self {
            Self::Null => 0,
            Self::Boolean(true) => 1231,
            Self::Boolean(false) => 1237,
            Self::Short(number) => i32::from(*number),
            Self::Integer(number) => *number,
            Self::Long(number) => fold(*number),
            Self::Double(number) => fold(double_bits(*number) as i64),
            Self::String(text) => polynomial(text.encode_utf16().map(i32::from)),
            Self::BigInteger(number) => big_hash(number),
            Self::Decimal(number) => big_hash(&number.unscaled()).wrapping_mul(31).wrapping_add(number.scale()),
            Self::Date(date) => fold(date.millis()),
            Self::Uuid(uuid) => fold(uuid.high ^ uuid.low),
            _ => return None,
        })
    }
}

/// `Double.doubleToLongBits`, in which every NaN is the same.
fn double_bits(number: f64) -> u64 {
    if number.is_nan() { f64::NAN.to_bits() } else { number.to_bits() }
}

fn polynomial(terms: impl Iterator<Item = i32>) -> i32 {
    terms.fold(0, |hash: i32, term| hash.wrapping_mul(31).wrapping_add(term))
}

fn big_hash(number: &BigInt) -> i32 {
    let hash = polynomial(number.iter_u32_digits().rev().map(|digit| digit as i32));
    if number.sign() == Sign::Minus { hash.wrapping_neg() } else { hash }
}
