//! GoReplay's files: records of `TYPE ID NANOSECONDS …`, each with a raw HTTP message and a separator after it.

use std::collections::BTreeMap;
use std::io::{BufRead, ErrorKind, Read};
use std::path::Path;

use super::message::Message;
use super::{Captured, Take};
use crate::Error;
use crate::input::Content;

const SEPARATOR: &[u8] = "🐵🙈🙉".as_bytes();
const MAX_RECORD_BYTES: usize = 256 << 20;
/// A request or a response waits for its other half through at least so many bytes of the file.
const WINDOW_BYTES: usize = 64 << 20;

/// A request and its response come in either order.
#[derive(Default)]
struct Pair {
    request: Option<Captured>,
    response: Option<(i64, u16, Vec<u8>)>,
}

/// The halves that are waiting, by id.
#[derive(Default)]
struct Waiting {
    recent: BTreeMap<String, Pair>,
    older: BTreeMap<String, Pair>,
    recent_bytes: usize,
}

impl Waiting {
    /// Gives up on the older ones. A request among them has no answer.
    fn age(&mut self, take: &mut Take<'_>) -> Result<(), Error> {
        let expired = std::mem::replace(&mut self.older, std::mem::take(&mut self.recent));
        self.recent_bytes = 0;
        expired.into_values().filter_map(|pair| pair.request).try_for_each(take)
    }
}

/// Says whether the last record was whole.
pub fn read(path: &Path, mut content: Content, take: &mut Take<'_>) -> Result<bool, Error> {
    let mut waiting = Waiting::default();
    let (mut record, mut first_line, mut line) = (Vec::new(), 1, 0);
    loop {
        let start = record.len();
        match (&mut content).take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut record) {
            Ok(0) => break,
            Ok(_) if record.len() >= MAX_RECORD_BYTES => {
                return Err(Error::line(
                    path,
                    first_line,
                    format!("the record is longer than {} MiB", MAX_RECORD_BYTES >> 20),
                ));
            }
            Ok(_) => line += 1,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(Error::line(path, line + 1, error)),
        }
        if record[start..].trim_ascii() == SEPARATOR {
            // The line break before the separator is part of it.
            let whole = add(&record[..start.saturating_sub(1)], &mut waiting);
            whole.map_err(|cause| Error::line(path, first_line, cause))?.map(&mut *take).transpose()?;
            waiting.recent_bytes += record.len();
            if waiting.recent_bytes >= WINDOW_BYTES {
                waiting.age(take)?;
            }
            record.clear();
        }
        if record.trim_ascii().is_empty() {
            (record, first_line) = (Vec::new(), line + 1);
        }
    }
    waiting.age(take)?;
    waiting.age(take)?;
    Ok(record.is_empty())
}

/// Gives the exchange that the record completes.
fn add(record: &[u8], waiting: &mut Waiting) -> Result<Option<Captured>, String> {
    let mut parts = record.splitn(2, |byte| *byte == b'\n');
    let meta = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let [kind @ ("1" | "2" | "3"), id, time, ..] = meta.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err("a record must begin with its type (1, 2 or 3), its id and its time".to_owned());
    };
    // A response that GoReplay got when it replayed the request itself.
    if kind == "3" {
        return Ok(None);
    }
    let at = time.parse::<i64>().map_err(|_| format!("`{time}` is not a time in nanoseconds"))? / 1000;
    let message = Message::parse(parts.next().unwrap_or_default())?;
    let mut words = message.first_line.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let mut pair = waiting.recent.remove(id).or_else(|| waiting.older.remove(id)).unwrap_or_default();
    if kind == "1" {
        let method = first.parse().ok().filter(|_| !second.is_empty()).ok_or("the record holds no HTTP request")?;
        let (url, headers, body) = (second.to_owned(), message.headers, message.body.into());
        pair.request = Some(Captured { at, method, url, headers, body, ..Captured::default() });
    } else {
        pair.response = Some((at, second.parse().map_err(|_| "the record holds no HTTP response")?, message.body));
    }
    match pair {
        Pair { request: Some(request), response: Some((answered, status, response)) } => {
            let took = u32::try_from(answered.saturating_sub(request.at).max(0)).unwrap_or(u32::MAX);
            Ok(Some(Captured { took, status, response: response.into(), ..request }))
        }
        half => {
            waiting.recent.insert(id.to_owned(), half);
            Ok(None)
        }
    }
}
