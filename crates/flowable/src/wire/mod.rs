//! Reading requests as Spring and Jackson do, and writing answers as they do.

mod body;
pub mod dates;
mod multipart;
mod params;
pub mod values;
mod writer;

pub(crate) use body::{Body, Object};
pub(crate) use multipart::Upload;
pub(crate) use params::Params;
pub(crate) use writer::Writer;
