//! Values as the plain JSON that flows take and give. A number keeps its digits.

use std::fmt::{self, Display, Formatter, Write};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::PRIVATE_PREFIX;
use crate::Name;
use crate::value::{Decimal, Json, Quoted, Value};

/// With more decimal places than this, a number is written with an exponent and not with zeros.
const LONGEST_FRACTION: i32 = 1000;

/// Displays a value as JSON. The types that only Flowable's API can set become text.
pub struct Plain<'a>(pub &'a Value);

/// Displays variables as a JSON object, without the private ones.
pub struct PlainMembers<'a>(pub &'a [(Name, Value)]);

/// A map's key that is not text. The keys within it are not quoted again, which would double the escapes at each level.
struct Key<'a>(&'a Value);

/// Any kind of number. A double counts as the digits that it prints as.
pub fn decimal(value: &Value) -> Option<Decimal> {
    match value {
        Value::Decimal(number) => Some(number.clone()),
        Value::Short(_) | Value::Integer(_) | Value::Long(_) => value.long_value().map(Decimal::from),
        Value::BigInteger(number) => Decimal::new((**number).clone(), 0).ok(),
        Value::Double(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::Null => f.write_str("null"),
            Value::Boolean(flag) => write!(f, "{flag}"),
            Value::Short(number) => write!(f, "{number}"),
            Value::Integer(number) => write!(f, "{number}"),
            Value::Long(number) => write!(f, "{number}"),
            Value::BigInteger(number) => write!(f, "{number}"),
            Value::Double(number) => Json::from(*number).fmt(f),
            Value::Decimal(number) if (0..=LONGEST_FRACTION).contains(&number.scale()) => {
                f.write_str(&number.to_plain_string())
            }
            Value::Decimal(number) => write!(f, "{number}"),
            Value::String(text) => Quoted(text).fmt(f),
            Value::Date(time) | Value::Instant(time) => write!(f, "\"{time}\""),
            Value::LocalDate(date) => write!(f, "\"{date}\""),
            Value::LocalDateTime(time) => write!(f, "\"{}\"", time.to_civil()),
            Value::Uuid(uuid) => write!(f, "\"{uuid}\""),
            Value::Json(json) => json.fmt(f),
            Value::Bytes(bytes) | Value::Opaque(bytes) => write!(f, "\"{}\"", BASE64_STANDARD.encode(bytes)),
            Value::List(items) => enclose(f, ['[', ']'], items.iter(), |f, item| Plain(item).fmt(f)),
            Value::Set(items) => enclose(f, ['[', ']'], items.iter(), |f, item| Plain(item).fmt(f)),
            Value::Map(map) => enclose(f, ['{', '}'], map.iter(), |f, (key, member)| match key.as_str() {
                Some(key) => write!(f, "{}:{}", Quoted(key), Plain(member)),
                None => write!(f, "{}:{}", Quoted(&Key(key).to_string()), Plain(member)),
            }),
        }
    }
}

impl Display for Key<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            Value::List(items) => enclose(f, ['[', ']'], items.iter(), |f, item| Key(item).fmt(f)),
            Value::Set(items) => enclose(f, ['[', ']'], items.iter(), |f, item| Key(item).fmt(f)),
            Value::Map(map) => {
                enclose(f, ['{', '}'], map.iter(), |f, (key, member)| write!(f, "{}:{}", Key(key), Key(member)))
            }
            other => Plain(other).fmt(f),
        }
    }
}

impl Display for PlainMembers<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let shown = self.0.iter().filter(|(name, _)| !name.starts_with(PRIVATE_PREFIX));
        enclose(f, ['{', '}'], shown, |f, (name, value)| write!(f, "{}:{}", Quoted(name), Plain(value)))
    }
}

fn enclose<T>(
    f: &mut Formatter<'_>,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    write: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    f.write_char(open)?;
    for (position, item) in items.enumerate() {
        if position > 0 {
            f.write_char(',')?;
        }
        write(f, item)?;
    }
    f.write_char(close)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Fractions, Map, Order};

    #[test]
    fn json_comes_back_as_it_was_written() {
        let text =
            r#"{"z":100.00,"a":[0.0000001,-0.10,12345678901234567890123456789012345.60,1E+400],"q\"":{"n":null}}"#;
        let value = Json::parse(text.as_bytes()).unwrap().to_untyped(Fractions::Decimal).unwrap();
        assert_eq!(Plain(&value).to_string(), text);
    }

    #[test]
    fn keys_within_keys_are_quoted_once() {
        let keyed_by = |key| Value::from(Map::new(Order::Inserted, vec![(key, Value::Null)]));
        let value = keyed_by(keyed_by(keyed_by("a".into())));
        assert_eq!(Plain(&value).to_string(), r#"{"{{\"a\":null}:null}":null}"#);
    }
}
