//! HAR 1.2, as browsers and proxies export it. Only what a replay needs is required of a file.

use std::fmt;
use std::io::BufReader;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Captured, Take};
use crate::{Error, input};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(deserialize_with = "microseconds")]
    started_date_time: i64,
    /// Milliseconds, or -1.
    time: Option<f64>,
    request: Request,
    response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    url: String,
    headers: Option<Vec<Header>>,
    post_data: Option<Content>,
}

#[derive(Deserialize)]
struct Header {
    name: String,
    value: Option<String>,
}

#[derive(Deserialize)]
struct Response {
    status: Option<i32>,
    content: Option<Content>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Content {
    mime_type: Option<String>,
    text: Option<String>,
    encoding: Option<String>,
}

/// Holds one entry at a time.
pub fn read(path: &Path, content: input::Content, take: &mut Take<'_>) -> Result<(), Error> {
    let mut failure = None;
    let mut take = |entry: Entry| {
        let taken = take(entry.into_captured()?);
        taken.map_err(|error| failure.insert(error).to_string())
    };
    // Reading byte by byte is quick only from a reader of this very type.
    let mut json = serde_json::Deserializer::from_reader(BufReader::new(content));
    let read = Entries { below: &["log", "entries"], take: &mut take }.deserialize(&mut json).and_then(|()| json.end());
    read.map_err(|error| failure.unwrap_or_else(|| Error::json(path, 1, &error)))
}

/// The list of entries, wherever it stands among the other fields.
struct Entries<'a> {
    /// The fields that lead to it from here.
    below: &'a [&'static str],
    take: &'a mut dyn FnMut(Entry) -> Result<(), String>,
}

impl<'de> DeserializeSeed<'de> for Entries<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.below.is_empty() { deserializer.deserialize_seq(self) } else { deserializer.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Entries<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.below {
            [] => f.write_str("a list of entries"),
            [field, ..] => write!(f, "an object with `{field}`"),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut missing = Some(self.below[0]);
        while let Some(field) = fields.next_key::<String>()? {
            match missing.take_if(|wanted| *wanted == field) {
                Some(_) => fields.next_value_seed(Entries { below: &self.below[1..], take: self.take })?,
                None => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        missing.map_or(Ok(()), |field| Err(de::Error::missing_field(field)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(entry) = entries.next_element()? {
            (self.take)(entry).map_err(de::Error::custom)?;
        }
        Ok(())
    }
}

impl Entry {
    fn into_captured(self) -> Result<Captured, String> {
        let Request { method, url, headers, post_data } = self.request;
        let (status, content) = self.response.map_or((None, None), |response| (response.status, response.content));
        let mut post_data = post_data.unwrap_or_default();
        let headers = headers.into_iter().flatten().map(|header| (header.name, header.value.unwrap_or_default()));
        let content_type = post_data.mime_type.take().map(|mime_type| ("content-type".to_owned(), mime_type));
        Ok(Captured {
            at: self.started_date_time,
            // Times are rounded to the millisecond, which would make requests that followed each other overlap.
            took: ((self.time.unwrap_or_default() - 1.0) * 1000.0) as u32,
            method: method.to_ascii_uppercase().parse().map_err(|_| format!("`{method}` is not an HTTP method"))?,
            url,
            headers: headers.chain(content_type).collect(),
            body: post_data.into_bytes()?.into(),
            status: status.and_then(|status| status.try_into().ok()).unwrap_or_default(),
            response: content.unwrap_or_default().into_bytes()?.into(),
        })
    }
}

impl Content {
    fn into_bytes(self) -> Result<Vec<u8>, String> {
        let text = self.text.unwrap_or_default();
        match self.encoding {
            Some(encoding) if encoding.eq_ignore_ascii_case("base64") => {
                let digits: String = text.split_whitespace().collect();
                BASE64_STANDARD
                    .decode(digits)
                    .map_err(|error| format!("a body is not the base64 that it says it is: {error}"))
            }
            _ => Ok(text.into_bytes()),
        }
    }
}

fn microseconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
    let text = String::deserialize(deserializer)?;
    let time = text
        .parse::<jiff::Timestamp>()
        .map_err(|_| de::Error::custom(format_args!("`{text}` is not a time with a zone")))?;
    Ok(time.as_microsecond())
}
