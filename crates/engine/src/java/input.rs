//! The primitives of `java.io.DataInput`.

use super::Error;

pub struct Input<'a>(pub &'a [u8]);

const TRUNCATED: Error = Error::Malformed("it ends too early");

impl<'a> Input<'a> {
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Error> {
        self.0.split_off(..length).ok_or(TRUNCATED)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Error> {
        self.take(N)?.try_into().map_err(|_| TRUNCATED)
    }

    pub fn byte(&mut self) -> Result<u8, Error> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn int(&mut self) -> Result<i32, Error> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn long(&mut self) -> Result<i64, Error> {
        self.array().map(i64::from_be_bytes)
    }

    pub fn short_length(&mut self) -> Result<usize, Error> {
        Ok(u16::from_be_bytes(self.array()?).into())
    }

    pub fn length(&mut self) -> Result<usize, Error> {
        usize::try_from(self.int()?).map_err(|_| Error::Malformed("a length is negative"))
    }

    pub fn short_text(&mut self) -> Result<String, Error> {
        let length = self.short_length()?;
        self.text(length)
    }

    /// Modified UTF-8: each UTF-16 unit is encoded alone, and NUL takes two bytes.
    pub fn text(&mut self, length: usize) -> Result<String, Error> {
        const BROKEN: Error = Error::Malformed("a string is not modified UTF-8");
        let bytes = self.take(length)?;
        if bytes.is_ascii() {
            return String::from_utf8(bytes.to_vec()).map_err(|_| BROKEN);
        }
        let mut units = Vec::with_capacity(length);
        let mut bytes = bytes.iter();
        while let Some(&first) = bytes.next() {
            let (mut unit, following) = match first.leading_ones() {
                0 => (u16::from(first), 0),
                2 => (u16::from(first & 0x1f), 1),
                3 => (u16::from(first & 0x0f), 2),
                _ => return Err(BROKEN),
            };
            for _ in 0..following {
                let next = bytes.next().filter(|next| next.leading_ones() == 1).ok_or(BROKEN)?;
                unit = unit << 6 | u16::from(next & 0x3f);
            }
            units.push(unit);
        }
        String::from_utf16(&units).map_err(|_| Error::Inexact("a string with half a surrogate pair"))
    }
}
