//! Two notions of sameness: exact identity (`==`), and Java's `equals` with its `hashCode`.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use num_bigint::{BigInt, Sign};

use super::{Json, ListKind, Value};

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
            (Self::Set(a), Self::Set(b)) => {
                a.len() == b.len() && HashSet::<_>::from_iter(a.iter().map(Alike)) == b.iter().map(Alike).collect()
            }
            (Self::Map(a), Self::Map(b)) => {
                a.len() == b.len()
                    && HashMap::<_, _>::from_iter(a.iter().map(alike_pair)) == b.iter().map(alike_pair).collect()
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

/// A value as the key of a hash table, under Java's `equals`. Java's own hashes would not do: many values have none
/// here, and those with the same one are easy to make in bulk.
pub(super) struct Alike<'a>(pub &'a Value);

fn alike_pair((key, value): &(Value, Value)) -> (Alike<'_>, Alike<'_>) {
    (Alike(key), Alike(value))
}

impl PartialEq for Alike<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.java_equals(other.0)
    }
}

impl Eq for Alike<'_> {}

impl Hash for Alike<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Null | Value::Boolean(_) | Value::Short(_) | Value::Integer(_) => self.0.java_hash().hash(state),
            Value::Long(number) => number.hash(state),
            Value::Double(number) => double_bits(*number).hash(state),
            Value::String(text) => text.hash(state),
            Value::Decimal(number) => (number.unscaled(), number.scale()).hash(state),
            Value::BigInteger(number) => number.hash(state),
            Value::Date(time) | Value::Instant(time) => time.hash(state),
            Value::LocalDate(date) => date.hash(state),
            Value::LocalDateTime(time) => time.hash(state),
            Value::Uuid(uuid) => uuid.hash(state),
            Value::Json(json) => AlikeJson(json).hash(state),
            Value::Bytes(bytes) => bytes.as_ptr().hash(state),
            Value::Opaque(stream) => stream.hash(state),
            Value::List(items) => items.iter().for_each(|item| Alike(item).hash(state)),
            Value::Set(items) => in_any_order(items.iter().map(Alike)).hash(state),
            Value::Map(entries) => in_any_order(entries.iter().map(alike_pair)).hash(state),
        }
    }
}

struct AlikeJson<'a>(&'a Json);

impl Hash for AlikeJson<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Json::Null | Json::Missing => {}
            Json::Bool(flag) => flag.hash(state),
            Json::Number(number) => Alike(&number.to_value()).hash(state),
            Json::String(text) => text.hash(state),
            Json::Array(items) => items.iter().for_each(|item| AlikeJson(item).hash(state)),
            Json::Object(members) => in_any_order(members.iter().map(|(key, it)| (key, AlikeJson(it)))).hash(state),
        }
    }
}

fn in_any_order(parts: impl Iterator<Item: Hash>) -> u64 {
    parts.map(|part| BuildHasherDefault::<DefaultHasher>::new().hash_one(part)).fold(0, u64::wrapping_add)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::time::LocalDate;
    use crate::value::{Map, Order, Set};

    /// The `index`th of some values that all differ, with the members of its collections in a random order.
    fn value(index: i64, rng: &mut fastrand::Rng) -> Value {
        let mut parts = [index, -1, -2];
        rng.shuffle(&mut parts);
        match index % 5 {
            0 => Value::LocalDate(LocalDate::from_epoch_days(index)),
            1 => Value::Long(index << 32 | index),
            2 => Set::new(Order::Inserted, parts.map(Value::Long).into()).into(),
            3 => Map::new(Order::Inserted, parts.map(|part| (Value::Long(part), Value::Null)).into()).into(),
            _ => Json::from_iter(parts.map(|part| (part.to_string(), Json::from(part)))).into(),
        }
    }

    /// Comparing each member with each other one would take hours.
    #[test]
    fn large_collections_are_equal_in_any_order() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut collections = |mut indexes: Vec<i64>| -> [Value; 3] {
            rng.shuffle(&mut indexes);
            let items: Vec<_> = indexes.iter().map(|index| value(*index, &mut rng)).collect();
            [
                Map::new(Order::Inserted, items.iter().map(|item| (item.clone(), Value::Null)).collect()).into(),
                Set::new(Order::Inserted, items).into(),
                Json::from_iter(indexes.iter().map(|index| (index.to_string(), Json::Null))).into(),
            ]
        };
        let (some, others) = (collections((0..50_000).collect()), collections((1..=50_000).collect()));
        let repeated = collections((0..50_000).chain(0..100).collect());
        for ((some, others), repeated) in some.iter().zip(&others).zip(&repeated) {
            assert!(some.java_equals(repeated) && !some.java_equals(others));
        }
    }
}
