//! HAR 1.2, as browsers and proxies export it. Only what a replay needs is required of a file.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, de};

use super::Captured;
use crate::Error;

#[derive(Deserialize)]
struct Archive {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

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

pub fn read(path: &Path, bytes: &[u8], take: &mut dyn FnMut(Captured)) -> Result<(), Error> {
    let archive: Archive = serde_json::from_slice(bytes).map_err(|error| Error::json(path, 1, &error))?;
    for (index, entry) in archive.log.entries.into_iter().enumerate() {
        take(entry.into_captured().map_err(|cause| Error::file(path, format!("entry {}: {cause}", index + 1)))?);
    }
    Ok(())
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
