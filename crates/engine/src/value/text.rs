//! Java's `toString` and `trim`.

use std::{borrow::Cow, fmt::Write};

use super::{JavaDouble, Json, ListKind, Value};
use crate::time::{FIRST_YEAR, LocalDateTime, TimeZone, Timestamp};

/// A value whose text only a JVM knows, such as an array's address or what a user's class prints.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the text of {0}")]
pub struct Unprintable(&'static str);

impl From<Unprintable> for crate::Error {
    fn from(error: Unprintable) -> Self {
        Self::Unsupported(format!("{error} is not available natively"))
    }
}

impl Value {
    /// `String.valueOf` on a JVM in `zone`.
    pub fn java_string(&self, zone: &TimeZone) -> Result<Cow<'_, str>, Unprintable> {
        if let Self::String(text) = self {
            return Ok(Cow::Borrowed(text));
        }
        let mut text = String::new();
        self.write_java_string(&mut text, zone)?;
        Ok(Cow::Owned(text))
    }

    pub(crate) fn write_java_string(&self, out: &mut String, zone: &TimeZone) -> Result<(), Unprintable> {
        let mut push = |part: &dyn std::fmt::Display| write!(out, "{part}").expect("a String takes any text");
        match self {
            Self::Null => push(&"null"),
            Self::Boolean(flag) => push(flag),
            Self::Short(number) => push(number),
            Self::Integer(number) => push(number),
            Self::Long(number) => push(number),
            Self::Double(number) => push(&JavaDouble(*number)),
            Self::String(text) => push(text),
            Self::Decimal(number) => push(number),
            Self::BigInteger(number) => push(number),
            Self::Date(date) => push(&date_text(*date, zone)?),
            Self::Instant(instant) => push(&instant_text(*instant)),
            Self::LocalDate(date) => push(date),
            Self::LocalDateTime(wall) => push(wall),
            Self::Uuid(uuid) => push(uuid),
            Self::Json(Json::Missing) => {}
            Self::Json(json) => push(&json.normalized()),
            Self::Bytes(_) => return Err(Unprintable("a byte array")),
            Self::Opaque(_) => return Err(Unprintable("a serialized Java object")),
            Self::List(list) if list.kind() == ListKind::Array => return Err(Unprintable("a Java array")),
            Self::List(list) => write_all(out, ['[', ']'], list, |item, out| item.write_java_string(out, zone))?,
            Self::Set(set) => write_all(out, ['[', ']'], set, |item, out| item.write_java_string(out, zone))?,
            Self::Map(map) => write_all(out, ['{', '}'], map, |(key, value), out| {
                key.write_java_string(out, zone)?;
                out.push('=');
                value.write_java_string(out, zone)
            })?,
        }
        Ok(())
    }
}

fn write_all<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: &[T],
    write: impl Fn(&T, &mut String) -> Result<(), Unprintable>,
) -> Result<(), Unprintable> {
    out.push(open);
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write(item, out)?;
    }
    out.push(close);
    Ok(())
}

/// `String.trim`, which leaves Unicode's spaces alone.
pub(crate) fn java_trim(text: &str) -> &str {
    text.trim_matches(is_trimmed)
}

/// Whether `String.trim` removes it.
pub(crate) fn is_trimmed(character: char) -> bool {
    character <= ' '
}

/// `Instant.toString`, which always has seconds.
pub(crate) fn instant_text(instant: Timestamp) -> String {
    let seconds = if instant.millis() % 60_000 == 0 { ":00" } else { "" };
    format!("{}{seconds}Z", LocalDateTime::from_wall_millis(instant.millis()))
}

/// Zones that the time zone database names by their offset, and Java by letters.
const JAVA_ZONE_NAMES: [(&str, &str, &str); 12] = [
    ("America/Argentina/Buenos_Aires", "-03", "ART"),
    ("America/Bogota", "-05", "COT"),
    ("America/Lima", "-05", "PET"),
    ("America/Sao_Paulo", "-03", "BRT"),
    ("Asia/Bangkok", "+07", "ICT"),
    ("Asia/Dhaka", "+06", "BDT"),
    ("Asia/Dubai", "+04", "GST"),
    ("Asia/Ho_Chi_Minh", "+07", "ICT"),
    ("Asia/Kuala_Lumpur", "+08", "MYT"),
    ("Asia/Riyadh", "+03", "AST"),
    ("Asia/Singapore", "+08", "SGT"),
    ("Europe/Istanbul", "+03", "TRT"),
];

/// `Date.toString`.
fn date_text(date: Timestamp, zone: &TimeZone) -> Result<String, Unprintable> {
    let local = date.in_zone(zone);
    if local.year() < FIRST_YEAR {
        return Err(Unprintable("a date before 1900"));
    }
    let abbreviation = local.strftime("%Z").to_string();
    let name = match zone.iana_name() {
        _ if abbreviation.starts_with(|first: char| first.is_ascii_alphabetic()) => abbreviation,
        None => format!("GMT{}", local.strftime("%:z")),
        Some(id) => {
            let known = JAVA_ZONE_NAMES.iter().find(|(zone, offset, _)| *zone == id && *offset == abbreviation);
            known.ok_or(Unprintable("a date in the JVM's time zone"))?.2.to_owned()
        }
    };
    Ok(format!("{} {name} {}", local.strftime("%a %b %d %H:%M:%S"), local.year()))
}
