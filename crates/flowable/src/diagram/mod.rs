//! The one drawing of a process, as SVG, for the console, the reports and the `diagram` and `image` endpoints.
//!
//! [`bpmn`] or [`flow`] reads an [`outline`] of what there is to draw. [`interchange`] places it where the file says,
//! and [`layout`] where the file does not. [`svg`] paints the [`picture`] with its [`Marks`].

mod bpmn;
mod export;
mod flow;
mod geometry;
mod interchange;
mod layout;
mod marks;
mod outline;
mod picture;
mod svg;
mod symbols;
#[cfg(test)]
mod tests;
mod text;

use flowshift_engine::definition::{is_json_object, read_flow};
use flowshift_engine::{Dialect, Limits};

pub use self::marks::{Mark, Marks};
use self::picture::Picture;

pub const MEDIA_TYPE: &str = "image/svg+xml";

/// A process with every element in its place.
#[derive(Debug)]
pub struct Diagram {
    key: String,
    picture: Picture,
    origin: Origin,
}

/// Where the places come from.
#[derive(Debug, PartialEq, Eq)]
enum Origin {
    File,
    Layout,
}

#[derive(Debug, thiserror::Error)]
#[error("the model cannot be drawn: {0}")]
pub struct Undrawable(String);

impl Diagram {
    /// Draws a JSON flow, or the process with this key in a BPMN file, whether or not the engine can run it.
    pub fn read(model: &[u8], key: &str) -> Result<Self, Undrawable> {
        let (picture, origin) = if is_json_object(model) {
            let read = read_flow(model, Dialect::default(), Limits::CEILINGS);
            let fault = || Undrawable(read.findings.first().map(ToString::to_string).unwrap_or_default());
            (layout::arrange(&flow::outline(&read.processes.first().ok_or_else(fault)?.definition)), Origin::Layout)
        } else {
            // As Flowable decodes it, whatever the file declares.
            let (text, ..) = encoding_rs::UTF_8.decode(model);
            let document = roxmltree::Document::parse(&text).map_err(|error| Undrawable(error.to_string()))?;
            interchange::place(document.root_element(), key)?
        };
        Ok(Self { key: key.to_owned(), picture, origin })
    }

    /// An `svg` element with no script, style, id or link, so that any number can stand in any page.
    pub fn svg(&self, marks: &Marks) -> String {
        svg::Sheet { title: &self.key, picture: &self.picture, marks }.to_string()
    }

    /// The layout as a `BPMNDiagram` element, for an editor. `None` if the file has its own.
    pub fn missing_interchange(&self) -> Option<String> {
        (self.origin == Origin::Layout).then(|| export::Interchange(self).to_string())
    }
}
