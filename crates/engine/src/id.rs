//! Identifiers. A row's public id is a UUID that spells out its call tree and its number in that tree,
//! so finding it takes no directory and the engine needs no randomness.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Text that many rows repeat: element ids, variable names, users, tenants.
pub type Name = Arc<str>;

/// A row's number in its call tree. Serials rise in order of creation and are never used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Serial(pub u32);

impl Serial {
    /// The root instance of a tree, or the task if it stands alone.
    pub const ROOT: Self = Self(0);
    /// The last serial that fits in an id.
    pub const MAX: Self = Self((1 << 28) - 1);
}

/// Names a call tree. Its order is the order of the ids as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TreeId {
    /// Milliseconds since the epoch at birth, 44 bits.
    pub born: u64,
    /// The store's number for the tenant.
    pub tenant: u16,
    pub random: u32,
}

impl TreeId {
    const BORN_MASK: u64 = (1 << 44) - 1;

    pub fn new(born_millis: i64, tenant: u16, random: u32) -> Self {
        Self { born: born_millis.max(0).unsigned_abs() & Self::BORN_MASK, tenant, random }
    }

    pub fn row(self, serial: Serial) -> RowId {
        RowId { tree: self, serial }
    }
}

impl fmt::Display for TreeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.row(Serial::ROOT).fmt(f)
    }
}

/// One row of one tree. As text it is a version 8 UUID, which Flowable never makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RowId {
    pub tree: TreeId,
    pub serial: Serial,
}

/// Each `x` takes four bits of [`RowId::bits`].
const UUID_SHAPE: &[u8; 36] = b"xxxxxxxx-xxxx-8xxx-8xxx-xxxxxxxxxxxx";

impl RowId {
    /// The 120 bits of the id, in the order in which they are printed.
    pub fn bits(self) -> u128 {
        u128::from(self.tree.born) << 76
            | u128::from(self.tree.tenant) << 60
            | u128::from(self.tree.random) << 28
            | u128::from(self.serial.0)
    }

    pub fn from_bits(bits: u128) -> Self {
        let tree = TreeId { born: (bits >> 76) as u64, tenant: (bits >> 60) as u16, random: (bits >> 28) as u32 };
        Self { tree, serial: Serial(bits as u32 & Serial::MAX.0) }
    }

    /// Reads an id that was born natively; any other text gives `None`.
    pub fn parse(text: &str) -> Option<Self> {
        let text: &[u8; 36] = text.as_bytes().try_into().ok()?;
        let mut bits = 0;
        for (&shape, &byte) in UUID_SHAPE.iter().zip(text) {
            match (shape, byte) {
                (b'x', b'0'..=b'9') => bits = bits << 4 | u128::from(byte - b'0'),
                (b'x', b'a'..=b'f') => bits = bits << 4 | u128::from(byte - b'a' + 10),
                (b'-' | b'8', _) if shape == byte => {}
                _ => return None,
            }
        }
        Some(Self::from_bits(bits))
    }

    fn text(self) -> [u8; 36] {
        let mut text = *UUID_SHAPE;
        let mut bits = self.bits();
        for digit in text.iter_mut().rev().filter(|byte| **byte == b'x') {
            *digit = b"0123456789abcdef"[(bits & 0xf) as usize];
            bits >>= 4;
        }
        text
    }
}

impl fmt::Display for RowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PublicId::from(*self).as_str())
    }
}

/// The id that clients know a row by: its own, or the one that Flowable gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublicId<'a> {
    Native([u8; 36]),
    Alias(&'a str),
}

impl PublicId<'_> {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Native(text) => str::from_utf8(text).expect("a UUID is ASCII"),
            Self::Alias(alias) => alias,
        }
    }
}

impl From<RowId> for PublicId<'_> {
    fn from(id: RowId) -> Self {
        Self::Native(id.text())
    }
}

impl fmt::Display for PublicId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_id(rng: &mut fastrand::Rng) -> RowId {
        TreeId::new(rng.i64(0..1 << 44), rng.u16(..), rng.u32(..)).row(Serial(rng.u32(..=Serial::MAX.0)))
    }

    #[test]
    fn ids_survive_text_and_sort_as_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let (a, b) = (random_id(&mut rng), random_id(&mut rng));
            assert_eq!(RowId::parse(&a.to_string()), Some(a));
            assert_eq!(a.cmp(&b), a.to_string().cmp(&b.to_string()));
        }
    }

    #[test]
    fn flowables_ids_are_not_native() {
        for id in ["5f2c1a9e-e8b4-11f0-8de2-02fc00000001", "2504", "", "xxxxxxxx-xxxx-8xxx-8xxx-xxxxxxxxxxxx"] {
            assert_eq!(RowId::parse(id), None, "{id}");
        }
    }
}
