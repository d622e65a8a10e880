//! Values in a callback's JSON: `{"type": "bigDecimal", "value": "100.00"}`.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flowshift_engine::time::Timestamp;
use flowshift_engine::value::{BigInt, Decimal, JavaDouble, Json, Map, Order, Set, Uuid, Value};
use jiff::civil::{Date, DateTime};

pub fn write(value: &Value) -> Json {
    let text = |text: &dyn ToString| Json::String(text.to_string().into());
    let all = |items: &[Value]| Json::from(items.iter().map(write).collect::<Vec<_>>());
    let (kind, content) = match value {
        Value::Null => ("null", Json::Null),
        Value::Boolean(flag) => ("boolean", Json::Bool(*flag)),
        Value::Short(number) => ("short", i64::from(*number).into()),
        Value::Integer(number) => ("integer", i64::from(*number).into()),
        Value::Long(number) => ("long", (*number).into()),
        Value::Double(number) => ("double", (*number).into()),
        Value::String(string) => ("string", Json::String(string.clone())),
        Value::Decimal(number) => ("bigDecimal", text(number)),
        Value::BigInteger(number) => ("bigInteger", text(number)),
        Value::Date(date) => ("date", text(date)),
        Value::Instant(instant) => ("instant", text(instant)),
        Value::LocalDate(date) => ("localDate", text(date)),
        Value::LocalDateTime(wall) => ("localDateTime", text(&wall.to_civil())),
        Value::Uuid(uuid) => ("uuid", text(uuid)),
        Value::Json(json) => ("json", json.clone()),
        Value::Bytes(bytes) => ("binary", text(&BASE64_STANDARD.encode(bytes))),
        Value::Opaque(stream) => ("serializable", text(&BASE64_STANDARD.encode(stream))),
        Value::List(list) => ("list", all(list)),
        Value::Set(set) => ("set", all(set)),
        Value::Map(map) => {
            let named: Option<Json> = map.iter().map(|(key, value)| Some((key.as_str()?, write(value)))).collect();
            let pairs = || map.iter().map(|(key, value)| vec![write(key), write(value)].into()).collect::<Vec<Json>>();
            ("map", named.unwrap_or_else(|| pairs().into()))
        }
    };
    [("type", kind.into()), ("value", content)].into_iter().collect()
}

/// Besides the typed form, a bare null, Boolean, number, string or array stands for the obvious Java value.
pub fn read(json: &Json) -> Result<Value, String> {
    match json {
        Json::Null | Json::Missing => Ok(Value::Null),
        Json::Bool(flag) => Ok(Value::Boolean(*flag)),
        Json::Number(number) => Ok(number.to_value()),
        Json::String(text) => Ok(Value::String(text.clone())),
        Json::Array(items) => read_all(items).map(Value::from),
        Json::Object(object) => match (object.get("type").and_then(Json::as_str), object.get("value")) {
            (Some(kind), Some(content)) if object.len() == 2 => read_as(kind, content),
            _ => Err("an object must be {\"type\": …, \"value\": …}".to_owned()),
        },
    }
}

fn read_all(items: &[Json]) -> Result<Vec<Value>, String> {
    items.iter().map(read).collect()
}

fn read_as(kind: &str, content: &Json) -> Result<Value, String> {
    let text = content.as_str();
    // A number may come as a string too, which is how JavaScript keeps the digits of a long or a decimal.
    let digits = content.as_number().map(|number| number.as_str()).or(text);
    let instant = || time::<jiff::Timestamp>(text).map(Timestamp::from);
    let bytes = || BASE64_STANDARD.decode(text?).ok().map(Into::into);
    let value = match (kind, content) {
        ("json", _) => Some(Value::Json(content.clone())),
        ("list", Json::Array(items)) => Some(read_all(items)?.into()),
        ("set", Json::Array(items)) => Some(Set::new(Order::Inserted, read_all(items)?).into()),
        ("map", Json::Object(_) | Json::Array(_)) => Some(Map::new(Order::Inserted, read_entries(content)?).into()),
        ("null" | "list" | "set" | "map", _) => None,
        ("boolean", _) => content.as_bool().map(Value::Boolean),
        ("string", _) => text.map(Value::from),
        ("short", _) => digits.and_then(|digits| digits.parse().ok()).map(Value::Short),
        ("integer", _) => digits.and_then(|digits| digits.parse().ok()).map(Value::Integer),
        ("long", _) => digits.and_then(|digits| digits.parse().ok()).map(Value::Long),
        ("double", _) => digits.and_then(JavaDouble::parse).map(Value::Double),
        ("bigDecimal", _) => digits.and_then(|digits| digits.parse().ok()).map(Value::Decimal),
        ("bigInteger", _) => digits.and_then(whole_number).map(Value::from),
        ("date", _) => instant().map(Value::Date),
        ("instant", _) => instant().map(Value::Instant),
        ("localDate", _) => time::<Date>(text).map(|date| Value::LocalDate(date.into())),
        ("localDateTime", _) => time::<DateTime>(text).map(|wall| Value::LocalDateTime(wall.into())),
        ("uuid", _) => text.and_then(Uuid::parse).map(Value::Uuid),
        ("binary", _) => bytes().map(Value::Bytes),
        ("serializable", _) => bytes().map(Value::Opaque),
        _ => return Err(format!("'{kind}' is not a type")),
    };
    value.or(content.is_null().then_some(Value::Null)).ok_or_else(|| format!("the value is not a valid {kind}"))
}

/// Java writes a negative year with four digits, where ISO 8601 has six.
fn time<T: FromStr>(text: Option<&str>) -> Option<T> {
    match text?.strip_prefix('-').and_then(|rest| rest.split_once('-')) {
        Some((year, rest)) => format!("-{year:0>6}-{rest}").parse().ok(),
        None => text?.parse().ok(),
    }
}

fn whole_number(digits: &str) -> Option<BigInt> {
    digits.parse::<Decimal>().ok().filter(|number| number.scale() == 0).map(|number| number.unscaled())
}

/// An object, or pairs of a key and a value where a key is not a string.
fn read_entries(content: &Json) -> Result<Vec<(Value, Value)>, String> {
    if let Json::Object(object) = content {
        return object.iter().map(|(key, value)| Ok((Value::String(key.clone()), read(value)?))).collect();
    }
    let pair = |pair: &Json| match pair.as_array() {
        Some([key, value]) => Ok((read(key)?, read(value)?)),
        _ => Err("each entry of a map must be [key, value]".to_owned()),
    };
    content.as_array().unwrap_or_default().iter().map(pair).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_negative_year_is_read_as_java_writes_it_and_as_it_is_sent() {
        let times =
            [("localDate", ""), ("localDateTime", "T19:22:19.432"), ("instant", "T19:22:19Z"), ("date", "T19:22:19Z")];
        for (kind, time) in times {
            let [java, iso] =
                ["-7396", "-007396"].map(|year| read_as(kind, &format!("{year}-07-03{time}").as_str().into()));
            assert_eq!(java, iso);
            assert_eq!(read(&write(&java.unwrap())), iso);
        }
    }
}
