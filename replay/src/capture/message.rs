//! An HTTP/1 message as it was on the wire.

use std::io::Read;

const MAX_BODY_BYTES: u64 = 256 << 20;

pub struct Message {
    pub first_line: String,
    pub headers: Vec<(String, String)>,
    /// Without its chunks and its compression.
    pub body: Vec<u8>,
}

pub fn header<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
}

impl Message {
    pub fn parse(mut bytes: &[u8]) -> Result<Self, String> {
        let first_line = take_line(&mut bytes);
        let lines = std::iter::from_fn(|| Some(take_line(&mut bytes)).filter(|line| !line.is_empty()));
        let field = |line: String| line.split_once(':').map(|(name, value)| (name.to_owned(), value.trim().to_owned()));
        let headers: Vec<_> = lines.filter_map(field).collect();
        if first_line.split(' ').nth(1) == Some("100") && !bytes.is_empty() {
            return Self::parse_final(bytes);
        }
        let says =
            |name, word: &str| header(&headers, name).is_some_and(|value| value.to_ascii_lowercase().contains(word));
        let mut body =
            if says("transfer-encoding", "chunked") { unchunk(bytes)? } else { bytes.trim_ascii_end().to_vec() };
        if let Some(length) = header(&headers, "content-length").and_then(|length| length.parse().ok()) {
            body = bytes.get(..length).filter(|exact| exact.len() >= body.len()).map_or(body, <[u8]>::to_vec);
        }
        if says("content-encoding", "gzip") && !body.is_empty() {
            let mut plain = Vec::new();
            let unpacked = flate2::read::MultiGzDecoder::new(&*body).take(MAX_BODY_BYTES).read_to_end(&mut plain);
            unpacked.map_err(|error| format!("a gzipped body cannot be unpacked: {error}"))?;
            body = plain;
        }
        Ok(Self { first_line, headers, body })
    }

    /// The response that follows a `100 Continue`.
    fn parse_final(bytes: &[u8]) -> Result<Self, String> {
        match take_line(&mut { bytes }).split(' ').nth(1) {
            Some("100") => Err("the record holds several interim responses".to_owned()),
            _ => Self::parse(bytes),
        }
    }
}

fn take_line(bytes: &mut &[u8]) -> String {
    let end = bytes.iter().position(|byte| *byte == b'\n').map_or(bytes.len(), |at| at + 1);
    String::from_utf8_lossy(bytes.split_off(..end).unwrap_or_default().trim_ascii_end()).into_owned()
}

fn unchunk(mut bytes: &[u8]) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while !bytes.trim_ascii().is_empty() {
        let line = take_line(&mut bytes);
        let size = usize::from_str_radix(line.split(';').next().unwrap_or_default().trim(), 16);
        let chunk = match size.map_err(|_| "a chunked body has a chunk with no size")? {
            0 => break,
            size => bytes.split_off(..size).ok_or("a chunked body is cut off")?,
        };
        body.extend_from_slice(chunk);
        take_line(&mut bytes);
    }
    Ok(body)
}
