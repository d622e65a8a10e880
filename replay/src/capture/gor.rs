//! GoReplay's files: records of `TYPE ID NANOSECONDS …`, each with a raw HTTP message and a separator after it.

use std::collections::HashMap;
use std::io::{BufRead, ErrorKind, Read};
use std::path::Path;

use super::Captured;
use super::message::Message;
use crate::Error;
use crate::input::Content;

const SEPARATOR: &[u8] = "🐵🙈🙉".as_bytes();
const MAX_RECORD_BYTES: usize = 256 << 20;

/// A request and its response come in either order.
#[derive(Default)]
struct Pair {
    request: Option<Captured>,
    response: Option<(i64, u16, Vec<u8>)>,
}

/// Says whether the last record was whole.
pub fn read(path: &Path, mut content: Content, take: &mut dyn FnMut(Captured)) -> Result<bool, Error> {
    let mut waiting: HashMap<String, Pair> = HashMap::new();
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
            add(&record[..start.saturating_sub(1)], &mut waiting, take)
                .map_err(|cause| Error::line(path, first_line, cause))?;
            record.clear();
        }
        if record.trim_ascii().is_empty() {
            (record, first_line) = (Vec::new(), line + 1);
        }
    }
    let mut unanswered: Vec<_> = waiting.into_iter().filter_map(|(id, pair)| Some((id, pair.request?))).collect();
    unanswered.sort_by(|a, b| a.0.cmp(&b.0));
    unanswered.into_iter().for_each(|(_, request)| take(request));
    Ok(record.is_empty())
}

fn add(record: &[u8], waiting: &mut HashMap<String, Pair>, take: &mut dyn FnMut(Captured)) -> Result<(), String> {
    let mut parts = record.splitn(2, |byte| *byte == b'\n');
    let meta = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let [kind @ ("1" | "2" | "3"), id, time, ..] = meta.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err("a record must begin with its type (1, 2 or 3), its id and its time".to_owned());
    };
    // A response that GoReplay got when it replayed the request itself.
    if kind == "3" {
        return Ok(());
    }
    let at = time.parse::<i64>().map_err(|_| format!("`{time}` is not a time in nanoseconds"))? / 1000;
    let message = Message::parse(parts.next().unwrap_or_default())?;
    let mut words = message.first_line.split(' ');
    let (first, second) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let mut pair = waiting.remove(id).unwrap_or_default();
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
            take(Captured { took, status, response: response.into(), ..request });
        }
        half => drop(waiting.insert(id.to_owned(), half)),
    }
    Ok(())
}
