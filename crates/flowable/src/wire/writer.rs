//! JSON written straight into the buffer of a response, byte for byte as Jackson writes it.

use std::fmt::Display;
use std::io::Write;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};

#[derive(Debug)]
pub(crate) struct Writer(Vec<u8>);

impl Default for Writer {
    fn default() -> Self {
        Self(Vec::with_capacity(2048))
    }
}

impl Writer {
    pub fn object<T>(&mut self, fields: impl FnOnce(&mut Self) -> T) -> T {
        self.0.push(b'{');
        let result = fields(self);
        self.0.push(b'}');
        result
    }

    pub fn array<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        self.0.push(b'[');
        for (position, item) in items.into_iter().enumerate() {
            if position > 0 {
                self.0.push(b',');
            }
            write(self, item);
        }
        self.0.push(b']');
    }

    /// Begins a field, whose name needs no escapes.
    pub fn key(&mut self, name: &str) -> &mut Self {
        if self.0.last() != Some(&b'{') {
            self.0.push(b',');
        }
        self.0.push(b'"');
        self.raw(name);
        self.raw("\":");
        self
    }

    pub fn raw(&mut self, json: &str) {
        self.0.extend_from_slice(json.as_bytes());
    }

    /// Something that displays as JSON.
    pub fn display(&mut self, json: impl Display) {
        write!(self.0, "{json}").expect("a vector takes every write");
    }

    /// A string that needs no escapes.
    pub fn quoted(&mut self, text: impl Display) {
        self.display(format_args!("\"{text}\""));
    }

    pub fn number(&mut self, number: impl itoa::Integer) {
        self.raw(itoa::Buffer::new().format(number));
    }

    pub fn flag(&mut self, flag: bool) {
        self.raw(if flag { "true" } else { "false" });
    }

    pub fn optional(&mut self, text: Option<&str>) {
        match text {
            Some(text) => self.text(text),
            None => self.raw("null"),
        }
    }

    pub fn text(&mut self, text: &str) {
        self.joined([text]);
    }

    /// One string made of several parts.
    pub fn joined<'a>(&mut self, parts: impl IntoIterator<Item = &'a str>) {
        self.0.push(b'"');
        for part in parts {
            self.escape(part);
        }
        self.0.push(b'"');
    }

    fn escape(&mut self, text: &str) {
        // Without an early exit, this test is compiled to vector instructions.
        let special = |byte: u8| byte < 0x20 || byte == b'"' || byte == b'\\' || byte >= 0xf0;
        if !text.bytes().fold(false, |found, byte| found | special(byte)) {
            return self.raw(text);
        }
        for character in text.chars() {
            match character {
                '"' => self.raw("\\\""),
                '\\' => self.raw("\\\\"),
                '\n' => self.raw("\\n"),
                '\r' => self.raw("\\r"),
                '\t' => self.raw("\\t"),
                '\u{8}' => self.raw("\\b"),
                '\u{c}' => self.raw("\\f"),
                ' '..='\u{ffff}' => self.raw(character.encode_utf8(&mut [0; 4])),
                _ => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        self.display(format_args!("\\u{unit:04X}"));
                    }
                }
            }
        }
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0).expect("only text was written")
    }

    pub fn finish(self, status: StatusCode) -> Response<Bytes> {
        let mut response = Response::new(self.0.into());
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        response
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_reads_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let top = *rng.choice(&['\u{7f}', '\u{fff}', char::MAX]).unwrap();
            let text: String = (0..rng.usize(..12)).map(|_| rng.char(..=top)).collect();
            let mut out = Writer::default();
            out.text(&text);
            assert_eq!(serde_json::from_slice::<String>(&out.0).unwrap(), text);
        }
    }
}
