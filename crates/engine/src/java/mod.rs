//! Java's serialization streams, in which Flowable keeps long strings, collections and, before 7.2, decimals.
//!
//! Only the JDK's value classes are read, and nothing in a stream is ever run. What a [`Value`] cannot hold exactly
//! is an error, never an approximation.

mod input;
mod object;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use self::{read::read, write::write};
use crate::value::MAX_DEPTH;
#[cfg(doc)]
use crate::value::Value;

/// How large a value may be once its back-references are spelt out, unless the stream itself is larger.
const MAX_EXPANDED_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is not a well-formed Java stream: {0}")]
    Malformed(&'static str),
    #[error("it holds a {0}, which only a JVM can read")]
    UnknownClass(String),
    #[error("it holds {0}")]
    Inexact(&'static str),
    #[error("it is nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("its repeated parts make it larger than {} MiB", MAX_EXPANDED_BYTES >> 20)]
    TooLarge,
}

/// The constants of `java.io.ObjectStreamConstants`.
mod code {
    pub const HEADER: [u8; 4] = [0xac, 0xed, 0, 5];
    pub const FIRST_HANDLE: u32 = 0x7e_0000;

    pub const NULL: u8 = 0x70;
    pub const REFERENCE: u8 = 0x71;
    pub const CLASS_DESCRIPTION: u8 = 0x72;
    pub const OBJECT: u8 = 0x73;
    pub const STRING: u8 = 0x74;
    pub const ARRAY: u8 = 0x75;
    pub const CLASS: u8 = 0x76;
    pub const BLOCK: u8 = 0x77;
    pub const END_BLOCK: u8 = 0x78;
    pub const LONG_BLOCK: u8 = 0x7a;
    pub const LONG_STRING: u8 = 0x7c;
    pub const PROXY_DESCRIPTION: u8 = 0x7d;
    pub const ENUM: u8 = 0x7e;

    pub const WRITE_METHOD: u8 = 1;
    pub const SERIALIZABLE: u8 = 2;
    pub const EXTERNALIZABLE: u8 = 4;
    pub const BLOCK_DATA: u8 = 8;

    /// The first byte of a `java.time.Ser`.
    pub const INSTANT: u8 = 2;
    pub const LOCAL_DATE: u8 = 3;
    pub const LOCAL_DATE_TIME: u8 = 5;
}

/// What Jackson writes in place of a `JsonNode`.
const JSON_NODE: &str = "com.fasterxml.jackson.databind.node.NodeSerialization";
