//! A strict JSON reader. It is our own because serde_json cannot hand over a number's text in one pass.

use std::sync::Arc;

use super::{Json, JsonNumber, JsonObject};
use crate::value::MAX_DEPTH;

/// Jackson's own limit. It keeps the conversion of any number quick.
const MAX_NUMBER_LENGTH: usize = 1000;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid JSON at byte {offset}: {problem}")]
pub struct JsonError {
    pub offset: usize,
    pub problem: &'static str,
}

type Result<T> = std::result::Result<T, JsonError>;

impl Json {
    /// Reads one UTF-8 document, with or without a byte order mark.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes);
        let json = reader.value(0)?;
        match reader.peek() {
            None => Ok(json),
            Some(_) => Err(reader.error("text after the end of the value")),
        }
    }

    /// Reads the first value and ignores what follows it, as Jackson does.
    pub fn parse_prefix(bytes: &[u8]) -> Result<Self> {
        Reader::new(bytes).value(0)
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let mut reader = Self { bytes, at: 0 };
        reader.eat("\u{feff}");
        reader
    }

    fn value(&mut self, depth: usize) -> Result<Json> {
        match self.peek() {
            Some(b'[' | b'{') if depth == MAX_DEPTH => Err(self.error("nested more than 512 levels deep")),
            Some(b'[') => Ok(self.sequence(b']', |reader| reader.value(depth + 1))?.into()),
            Some(b'{') => Ok(Json::Object(JsonObject::new(self.sequence(b'}', |reader| reader.member(depth + 1))?))),
            Some(b'"') => self.string().map(Json::String),
            Some(b'-' | b'0'..=b'9') => self.number(),
            Some(_) if self.word("true") => Ok(Json::Bool(true)),
            Some(_) if self.word("false") => Ok(Json::Bool(false)),
            Some(_) if self.word("null") => Ok(Json::Null),
            Some(_) => Err(self.error("expected a value")),
            None => Err(self.error("the text ends where a value is expected")),
        }
    }

    fn sequence<T>(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.at += 1;
        let mut items = Vec::new();
        while self.peek() != Some(close) {
            if !items.is_empty() && !self.eat(",") {
                return Err(self.error("expected a comma or a closing bracket"));
            }
            items.push(item(self)?);
        }
        self.at += 1;
        Ok(items)
    }

    fn member(&mut self, depth: usize) -> Result<(Arc<str>, Json)> {
        if self.peek() != Some(b'"') {
            return Err(self.error("expected a name in double quotes"));
        }
        let key = self.string()?;
        self.peek();
        if !self.eat(":") {
            return Err(self.error("expected a colon"));
        }
        Ok((key, self.value(depth)?))
    }

    fn string(&mut self) -> Result<Arc<str>> {
        let start = self.at;
        let mut plain = true;
        loop {
            self.at += 1;
            match self.bytes.get(self.at) {
                Some(b'"') => break,
                Some(b'\\') => (self.at, plain) = (self.at + 1, false),
                Some(..b' ') => return Err(self.error("a control character in a string")),
                Some(_) => {}
                None => return Err(JsonError { offset: start, problem: "a string that does not end" }),
            }
        }
        self.at += 1;
        let quoted = str::from_utf8(&self.bytes[start..self.at])
            .map_err(|error| JsonError { offset: start + error.valid_up_to(), problem: "not UTF-8" })?;
        if plain {
            return Ok(quoted[1..quoted.len() - 1].into());
        }
        serde_json::from_str(quoted).map_err(|_| JsonError { offset: start, problem: "a bad escape in a string" })
    }

    fn number(&mut self) -> Result<Json> {
        let start = self.at;
        self.eat("-");
        let mut valid = if self.eat("0") { !self.digits() } else { self.digits() };
        if self.eat(".") {
            valid &= self.digits();
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            valid &= self.digits();
        }
        match str::from_utf8(&self.bytes[start..self.at]) {
            Ok(text) if text.len() > MAX_NUMBER_LENGTH => Err(self.error("a number of more than 1000 characters")),
            Ok(text) if valid => Ok(Json::Number(JsonNumber(text.into()))),
            _ => Err(JsonError { offset: start, problem: "a malformed number" }),
        }
    }

    fn digits(&mut self) -> bool {
        let count = self.bytes[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        count > 0
    }

    fn word(&mut self, word: &str) -> bool {
        !self.bytes.get(self.at + word.len()).is_some_and(u8::is_ascii_alphanumeric) && self.eat(word)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.bytes[self.at..].starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }

    /// Skips white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.bytes.get(self.at) {
            self.at += 1;
        }
        self.bytes.get(self.at).copied()
    }

    fn error(&self, problem: &'static str) -> JsonError {
        JsonError { offset: self.at, problem }
    }
}
