//! Reads a recording, line by line.

use std::io::{BufRead, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use flowshift_shadow::Step;

use crate::Error;
use crate::format::{Line, VERSION};
use crate::input::{Content, Entry, content};

const MAX_LINE_BYTES: u64 = 512 << 20;
/// How the recorder begins a step. Any other spelling is read too, but more slowly.
const STEP_START: &[u8] = br#"{"step":{"instance":""#;

pub struct Unparsed {
    path: Arc<Path>,
    line: u64,
    text: Vec<u8>,
    instance: Range<usize>,
}

impl Unparsed {
    pub fn instance(&self) -> &str {
        str::from_utf8(&self.text[self.instance.clone()]).unwrap_or_default()
    }

    pub fn parse(&self) -> Result<Step, Error> {
        match serde_json::from_slice(&self.text) {
            Ok(Line::Step(step)) => Ok(step),
            Ok(_) => Err(Error::line(&self.path, self.line, "expected a step")),
            Err(error) => Err(Error::json(&self.path, self.line, &error)),
        }
    }
}

pub fn is_recording(start: &[u8]) -> bool {
    start.strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\"flowshift\""))
}

/// When a recording was begun.
pub fn started(path: &Path) -> Result<String, Error> {
    let mut lines = Lines { path, content: content(path, Arc::default())?, number: 0 };
    match lines.next()?.map(|(text, _)| serde_json::from_slice(&text)) {
        Some(Ok(Line::Flowshift(header))) => Ok(header.started),
        Some(Err(error)) => Err(Error::json(path, lines.number, &error)),
        _ => Err(Error::line(path, lines.number, "expected the header of a recording")),
    }
}

pub fn read(path: &Path, content: Content, take: &mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error> {
    let (mut lines, shared_path) = (Lines { path, content, number: 0 }, Arc::<Path>::from(path));
    let mut is_closed = false;
    while let Some((text, is_whole)) = lines.next()? {
        is_closed = false;
        if let Some(instance) = instance_of(&text).filter(|_| is_whole) {
            take(Entry::Unparsed(Unparsed { path: shared_path.clone(), line: lines.number, text, instance }))?;
            continue;
        }
        match serde_json::from_slice(&text) {
            Ok(Line::Flowshift(header)) if !(1..=VERSION).contains(&header.format) => {
                let cause = format!("it is in format {}, and this release reads up to {VERSION}", header.format);
                return Err(Error::line(path, lines.number, cause));
            }
            Ok(Line::Flowshift(_)) => {}
            Ok(Line::Definition(source)) => {
                take(Entry::Definition(source)).map_err(|error| Error::line(path, lines.number, error))?
            }
            Ok(Line::Step(step)) => take(Entry::Step(step))?,
            Ok(Line::Gap(gap)) => take(Entry::Gap(gap))?,
            Ok(Line::End {}) => is_closed = true,
            Err(error) if !is_whole && error.is_eof() => lines.number -= 1,
            Err(error) => return Err(Error::json(path, lines.number, &error)),
        }
    }
    if is_closed {
        return Ok(());
    }
    let name = path.file_name().unwrap_or_default().display();
    take(Entry::Note(format!("{name} is cut off after line {}, or is still being written", lines.number)))
}

fn instance_of(line: &[u8]) -> Option<Range<usize>> {
    let rest = line.strip_prefix(STEP_START)?;
    let length = rest.iter().position(|byte| matches!(byte, b'"' | b'\\')).filter(|&end| rest[end] == b'"')?;
    Some(STEP_START.len()..STEP_START.len() + length)
}

struct Lines<'a> {
    path: &'a Path,
    content: Content,
    number: u64,
}

impl Lines<'_> {
    /// The next line that is not blank, and whether it has its line break.
    fn next(&mut self) -> Result<Option<(Vec<u8>, bool)>, Error> {
        loop {
            let mut text = Vec::new();
            match (&mut self.content).take(MAX_LINE_BYTES).read_until(b'\n', &mut text) {
                Ok(0) => return Ok(None),
                Ok(length) if length as u64 == MAX_LINE_BYTES => {
                    return Err(Error::line(
                        self.path,
                        self.number + 1,
                        format!("it is longer than {} MiB", MAX_LINE_BYTES >> 20),
                    ));
                }
                Ok(_) => self.number += 1,
                // A compressed block that was cut off.
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
                Err(error) => return Err(Error::line(self.path, self.number + 1, error)),
            }
            if !text.trim_ascii().is_empty() {
                let is_whole = text.pop_if(|last| *last == b'\n').is_some();
                return Ok(Some((text, is_whole)));
            }
        }
    }
}
