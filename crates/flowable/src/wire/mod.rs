//! Reading requests as Spring and Jackson do, and writing answers as they do.

mod body;
mod params;
mod writer;

pub(crate) use body::{Body, Object};
pub(crate) use params::Params;
pub(crate) use writer::Writer;
