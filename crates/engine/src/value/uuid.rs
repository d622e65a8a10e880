use std::fmt;

use serde::{Deserialize, Serialize};

/// A `java.util.UUID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Uuid {
    pub high: i64,
    pub low: i64,
}

impl Uuid {
    /// As `UUID.fromString`, which takes groups of any length and keeps their low bits.
    pub fn parse(text: &str) -> Option<Self> {
        let mut groups = text.split('-');
        let mut bits = 0u128;
        for width in [32, 16, 16, 16, 48] {
            let group = i64::from_str_radix(groups.next()?, 16).ok()?;
            bits = bits << width | group as u128 & ((1 << width) - 1);
        }
        (text.len() <= 36 && groups.next().is_none()).then_some(Self { high: (bits >> 64) as i64, low: bits as i64 })
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (high, low) = (self.high as u64, self.low as u64);
        write!(f, "{:08x}-{:04x}-{:04x}-", high >> 32, (high >> 16) as u16, high as u16)?;
        write!(f, "{:04x}-{:012x}", low >> 48, low & 0xffff_ffff_ffff)
    }
}
