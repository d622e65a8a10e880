//! Java's character sets. They differ from the web's where that takes ISO-8859-1 and ASCII for Windows-1252.

use encoding_rs::{EncoderResult, Encoding, UTF_8, WINDOWS_1252};
use flowshift_engine::Error;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Charset {
    Ascii,
    Latin1,
    Other(&'static Encoding),
}

impl Charset {
    pub const UTF_8: Self = Self::Other(UTF_8);

    pub fn named(name: &str) -> Result<Self, Error> {
        match Encoding::for_label_no_replacement(name.as_bytes()) {
            Some(encoding) if encoding != WINDOWS_1252 || name.ends_with("1252") => Ok(Self::Other(encoding)),
            Some(_) if name.to_ascii_lowercase().ends_with("ascii") => Ok(Self::Ascii),
            Some(_) => Ok(Self::Latin1),
            None => Err(unavailable(name)),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Ascii => "US-ASCII",
            Self::Latin1 => "ISO-8859-1",
            Self::Other(encoding) => encoding.name(),
        }
    }

    /// A character that the set lacks becomes `?`, as in `String.getBytes`.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Error> {
        let up_to = |last: char| text.chars().map(|next| if next <= last { next as u8 } else { b'?' }).collect();
        let encoding = match self {
            Self::Ascii => return Ok(up_to('\x7f')),
            Self::Latin1 => return Ok(up_to('\u{ff}')),
            Self::Other(encoding) if encoding.output_encoding() != encoding => {
                return Err(unavailable(encoding.name()));
            }
            Self::Other(encoding) => encoding,
        };
        let mut encoder = encoding.new_encoder();
        let (mut bytes, mut rest) = (Vec::new(), text);
        loop {
            bytes.reserve(rest.len() + 16);
            let (result, read) = encoder.encode_from_utf8_to_vec_without_replacement(rest, &mut bytes, true);
            rest = &rest[read..];
            match result {
                EncoderResult::InputEmpty => return Ok(bytes),
                EncoderResult::OutputFull => {}
                EncoderResult::Unmappable(_) => bytes.push(b'?'),
            }
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Ascii => bytes.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '\u{fffd}' }).collect(),
            Self::Latin1 => encoding_rs::mem::decode_latin1(bytes).into_owned(),
            Self::Other(encoding) => encoding.decode_without_bom_handling(bytes).0.into_owned(),
        }
    }
}

fn unavailable(name: &str) -> Error {
    Error::Unsupported(format!("The character set '{name}' is not available natively"))
}
