//! JSON bodies, read with Jackson's leniency. Fields stay slices of the request until they are asked for.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{Encoding, UTF_8};
use flowshift_engine::Name;
use flowshift_engine::time::Timestamp;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::dates;
use crate::Request;
use crate::error::{Error, Result, bad_request, internal};

/// The text of a JSON body.
#[derive(Debug)]
pub(crate) struct Body<'a>(Cow<'a, str>);

impl<'a> Body<'a> {
    pub fn of(request: &'a Request) -> Result<Self> {
        let is_json = |media: &str| {
            media.eq_ignore_ascii_case("application/json")
                || media.starts_with("application/") && media.ends_with("+json")
        };
        if !request.media_type().map_or(request.body.is_empty(), is_json) {
            let content_type = request.content_type.as_deref().unwrap_or("application/octet-stream");
            return Err(internal(format!("Content-Type '{content_type}' is not supported")));
        }
        let mut parameters =
            request.content_type.iter().flat_map(|text| text.split(';')).filter_map(|p| p.split_once('='));
        let charset = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"));
        let encoding = charset.map_or(Ok(UTF_8), |(_, label)| {
            Encoding::for_label(label.trim().trim_matches('"').as_bytes())
                .ok_or_else(|| internal(format!("The charset '{label}' is not supported")))
        })?;
        match encoding.decode(&request.body) {
            (_, encoding, true) => Err(unreadable(format_args!("the body is not valid {}", encoding.name()))),
            (text, ..) if text.trim().is_empty() => Err(bad_request("Required request body is missing")),
            (text, ..) => Ok(Self(text)),
        }
    }

    pub fn object(&self) -> Result<Object<'_>> {
        read(&self.0)
    }

    pub fn objects(&self) -> Result<Vec<Object<'_>>> {
        read(&self.0)
    }
}

/// Reads one value; what follows it is ignored.
fn read<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    T::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(unreadable)
}

fn unreadable(cause: impl fmt::Display) -> Error {
    bad_request(format!("JSON parse error: {cause}"))
}

fn mismatch(name: &str, expected: &str) -> Error {
    unreadable(format_args!("the field '{name}' must be {expected}"))
}

/// A JSON string, borrowed unless it has escapes.
#[derive(Debug, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Debug)]
pub(crate) struct Object<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Object<'a> {
    /// The JSON text of a field that is not null. Of a repeated field the last counts.
    pub fn raw(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|(key, _)| key.0 == name).map(|(_, value)| value.get()).filter(|json| *json != "null")
    }

    pub fn text(&self, name: &str) -> Result<Option<Cow<'a, str>>> {
        self.raw(name).map(|json| scalar(name, json)).transpose()
    }

    pub fn name(&self, name: &str) -> Result<Option<Name>> {
        Ok(self.text(name)?.map(Name::from))
    }

    /// Text in a field where Flowable treats the empty string as absent.
    pub fn filled(&self, name: &str) -> Result<Option<Name>> {
        Ok(self.name(name)?.filter(|text| !text.is_empty()))
    }

    /// A field of an update, in which null clears and absence keeps.
    pub fn change<T>(
        &self,
        name: &str,
        read: impl FnOnce(&Self, &str) -> Result<Option<T>>,
    ) -> Result<Option<Option<T>>> {
        self.0.iter().any(|(key, _)| key.0 == name).then(|| read(self, name)).transpose()
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>> {
        let whole = self.raw(name).and_then(|json| json.parse::<i64>().ok());
        match self.text(name)?.as_deref().map(str::trim) {
            None | Some("" | "null") => Ok(None),
            Some("true" | "True" | "TRUE") => Ok(Some(true)),
            Some("false" | "False" | "FALSE") => Ok(Some(false)),
            Some(_) => whole.map(|number| Some(number != 0)).ok_or_else(|| mismatch(name, "true or false")),
        }
    }

    pub fn date(&self, name: &str) -> Result<Option<Timestamp>> {
        let text = self.text(name)?;
        let text = text.as_deref().map(str::trim).filter(|text| !text.is_empty());
        text.map(|text| dates::field(text).ok_or_else(|| mismatch(name, "a date"))).transpose()
    }

    /// A `java.time.Duration` in milliseconds: ISO 8601 text, or a number of seconds.
    pub fn duration(&self, name: &str) -> Result<Option<i64>> {
        let Some(text) = self.text(name)?.filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let seconds = self.raw(name).and_then(|json| json.parse::<f64>().ok());
        let millis = seconds.map(|seconds| (seconds * 1000.0) as i64).or_else(|| dates::duration(text.trim()));
        millis.map(Some).ok_or_else(|| mismatch(name, "a duration such as PT10M"))
    }

    pub fn objects(&self, name: &str) -> Result<Option<Vec<Self>>> {
        self.raw(name).map(|json| read(json).map_err(|_| mismatch(name, "an array of objects"))).transpose()
    }

    pub fn integer(&self, name: &str) -> Result<Option<i32>> {
        let Some(text) = self.text(name)? else { return Ok(None) };
        let quoted = self.raw(name).is_some_and(|json| json.starts_with('"'));
        let number = match text.trim() {
            "" | "null" => return Ok(None),
            text if quoted => text.parse().ok(),
            text => text.parse::<f64>().ok().and_then(|number| i32::try_from(number as i64).ok()),
        };
        number.map(Some).ok_or_else(|| mismatch(name, "an integer"))
    }

    pub fn texts(&self, name: &str) -> Result<Option<Vec<Cow<'a, str>>>> {
        let Some(json) = self.raw(name) else { return Ok(None) };
        let items: Vec<Option<&RawValue>> = read(json).map_err(|_| mismatch(name, "an array"))?;
        items.into_iter().flatten().map(|item| scalar(name, item.get())).collect::<Result<_>>().map(Some)
    }

    /// The same object as JSON text, with one field set to a new value for each change.
    pub fn with(&self, changes: &[(&str, impl Serialize)]) -> String {
        let field = |name: &str, json: &str| format!("{}:{json}", serde_json::json!(name));
        let kept = self.0.iter().filter(|(key, _)| changes.iter().all(|(name, _)| key.0 != *name));
        let kept = kept.map(|(key, value)| field(&key.0, value.get()));
        let changed = changes.iter().map(|(name, value)| field(name, &serde_json::json!(value).to_string()));
        format!("{{{}}}", kept.chain(changed).collect::<Vec<_>>().join(","))
    }
}

/// A string's text, or the spelling of a number or a flag.
fn scalar<'a>(name: &str, json: &'a str) -> Result<Cow<'a, str>> {
    match json.as_bytes().first() {
        Some(b'"') => Ok(read::<Text>(json)?.0),
        Some(b'{' | b'[') => Err(mismatch(name, "a single value")),
        _ => Ok(json.into()),
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;

        impl<'de> Visitor<'de> for Fields {
            type Value = Object<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object<'de>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Fields)
    }
}
