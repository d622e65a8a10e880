//! JSON that keeps each number's text and the order of keys.

mod parse;
mod write;

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Deref,
    sync::Arc,
};

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

pub use self::{parse::JsonError, write::Quoted};
use super::{Decimal, DecimalError, JavaDouble, Map, Order, Value};

/// A JSON tree. `Display` writes it compactly; serde is for storage only, and does not produce the JSON itself.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Json {
    #[default]
    Null,
    Bool(bool),
    Number(JsonNumber),
    String(Arc<str>),
    Array(Arc<Vec<Json>>),
    Object(JsonObject),
    /// What `JsonNode.path` finds where there is nothing. It exists only inside an expression, and is written as null.
    Missing,
}

/// A number as it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonNumber(Arc<str>);

/// Members in the order written. A repeated key keeps its first place and its last value, as in Jackson.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct JsonObject(Arc<Vec<(Arc<str>, Json)>>);

/// What a number with a fraction or an exponent becomes in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fractions {
    Double,
    Decimal,
}

impl Json {
    /// A member of an object.
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.as_object()?.get(key)
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_number(&self) -> Option<&JsonNumber> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Json]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&JsonObject> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The tree after Jackson has read and written it: fractions pass through a double, so `100.00` is `100.0`.
    pub fn normalized(&self) -> Json {
        match self {
            Self::Number(number) if number.is_whole() && number.as_str() != "-0" => self.clone(),
            Self::Number(number) if number.is_whole() => Self::from(0),
            Self::Number(number) => Self::from(number.to_f64()),
            Self::Array(items) => items.iter().map(Self::normalized).collect::<Vec<_>>().into(),
            Self::Object(object) => Self::Object(JsonObject(Arc::new(
                object.iter().map(|(key, member)| (key.clone(), member.normalized())).collect(),
            ))),
            _ => self.clone(),
        }
    }

    /// What Jackson makes of an untyped value: scalars, `ArrayList`s and `LinkedHashMap`s.
    pub fn to_untyped(&self, fractions: Fractions) -> Result<Value, DecimalError> {
        Ok(match self {
            Self::Null | Self::Missing => Value::Null,
            Self::Bool(flag) => Value::Boolean(*flag),
            Self::Number(number) if fractions == Fractions::Decimal && !number.is_whole() => {
                number.to_decimal()?.into()
            }
            Self::Number(number) => number.to_value(),
            Self::String(text) => Value::String(text.clone()),
            Self::Array(items) => {
                items.iter().map(|item| item.to_untyped(fractions)).collect::<Result<Vec<_>, _>>()?.into()
            }
            Self::Object(object) => {
                let entries =
                    object.iter().map(|(key, member)| Ok((key.clone().into(), member.to_untyped(fractions)?)));
                Map::new(Order::Inserted, entries.collect::<Result<_, _>>()?).into()
            }
        })
    }

    /// `JsonNode.equals`: 1 is not 1.0, and the order of keys does not count.
    pub fn java_equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.to_value() == b.to_value(),
            (Self::Array(a), Self::Array(b)) => a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.java_equals(b)),
            (Self::Object(a), Self::Object(b)) => {
                let members: HashMap<_, _> = b.iter().map(|(key, member)| (key, member)).collect();
                a.len() == b.len() && a.iter().all(|(key, a)| members.get(key).is_some_and(|b| a.java_equals(b)))
            }
            _ => self == other,
        }
    }
}

impl JsonNumber {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether it is written without a fraction or an exponent.
    pub fn is_whole(&self) -> bool {
        !self.0.contains(['.', 'e', 'E'])
    }

    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    pub fn to_decimal(&self) -> Result<Decimal, DecimalError> {
        self.0.parse()
    }

    /// Jackson's reading: the smallest of Integer, Long and BigInteger that fits, or else a Double.
    pub fn to_value(&self) -> Value {
        match self.0.parse::<i64>() {
            Ok(long) => i32::try_from(long).map_or(Value::Long(long), Value::Integer),
            Err(_) => self.0.parse::<BigInt>().map_or_else(|_| Value::Double(self.to_f64()), Value::from),
        }
    }
}

impl JsonObject {
    /// Up to this many members, looking for a repeated key costs less than an index would.
    const SMALL: usize = 16;

    pub fn new(mut members: Vec<(Arc<str>, Json)>) -> Self {
        let distinct = members.len() <= Self::SMALL
            && members.iter().enumerate().all(|(at, (key, _))| members[..at].iter().all(|(earlier, _)| earlier != key));
        if !distinct {
            let mut places = HashMap::with_capacity(members.len());
            for (key, member) in std::mem::take(&mut members) {
                match places.entry(key.clone()) {
                    Entry::Occupied(place) => members[*place.get()] = (key, member),
                    Entry::Vacant(place) => {
                        place.insert(members.len());
                        members.push((key, member));
                    }
                }
            }
        }
        Self(Arc::new(members))
    }

    /// Whether both are the same Java object.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn get(&self, wanted: &str) -> Option<&Json> {
        self.iter().find(|(key, _)| **key == *wanted).map(|(_, member)| member)
    }
}

impl Deref for JsonObject {
    type Target = [(Arc<str>, Json)];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<K: Into<Arc<str>>> FromIterator<(K, Json)> for Json {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(members: I) -> Self {
        Self::Object(JsonObject::new(members.into_iter().map(|(key, member)| (key.into(), member)).collect()))
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        Self::Array(Arc::new(items))
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Self::Number(JsonNumber(number.to_string().into()))
    }
}

impl From<&Decimal> for Json {
    fn from(number: &Decimal) -> Self {
        Self::Number(JsonNumber(number.to_string().into()))
    }
}

/// Like Jackson, writes infinities and NaN as strings.
impl From<f64> for Json {
    fn from(number: f64) -> Self {
        let text = JavaDouble(number).to_string().into();
        if number.is_finite() { Self::Number(JsonNumber(text)) } else { Self::String(text) }
    }
}
