//! One node as the layout sees it: with its name, its boundary events and, for a sub-process, its contents.

use super::graph::Vertex;
use crate::diagram::geometry::{Point, Rect, point};
use crate::diagram::outline::Figure;
use crate::diagram::picture::{Label, Picture, Shape};
use crate::diagram::text::Caption;

const EVENT: f64 = 32.0;
const GATEWAY: f64 = 42.0;
const TASK: (f64, f64) = (112.0, 68.0);
const BOUNDARY: f64 = 28.0;
const BOUNDARY_PITCH: f64 = 36.0;
/// Between a small shape and its name, which stands above since lines come and go below.
const LABEL_GAP: f64 = 5.0;

pub struct Block<'a> {
    vertex: &'a Vertex<'a>,
    pub bounds: Rect,
    caption: Caption,
    contents: Option<Picture>,
}

impl<'a> Block<'a> {
    pub fn new(vertex: &'a Vertex<'a>) -> Self {
        let node = vertex.node;
        let contents = (!node.inner.nodes.is_empty()).then(|| super::arrange(&node.inner).framed(node));
        let (width, height) = match (&contents, node.figure) {
            (Some(contents), _) => (contents.bounds().width, contents.bounds().height),
            (None, Figure::Event { .. }) => (EVENT, EVENT),
            (None, Figure::Gateway(_)) => (GATEWAY, GATEWAY),
            (None, _) => TASK,
        };
        let width = width.max(vertex.boundaries.len() as f64 * BOUNDARY_PITCH + 8.0);
        let caption = Caption::label(if node.figure.is_small() { &node.name } else { "" });
        Self { vertex, bounds: Rect::around(Point::default(), width, height), caption, contents }
    }

    pub fn width(&self) -> f64 {
        self.bounds.width.max(self.caption.width)
    }

    /// How far it reaches above and below its centre.
    pub fn reach(&self) -> (f64, f64) {
        let above = if self.caption.lines.is_empty() { 0.0 } else { self.caption.height() + LABEL_GAP };
        let below = if self.vertex.boundaries.is_empty() { 0.0 } else { BOUNDARY / 2.0 + 4.0 };
        (self.bounds.height / 2.0 + above, self.bounds.height / 2.0 + below)
    }

    /// The first is on the right, so that lines which go down and then right do not cross.
    pub fn boundary(&self, index: usize) -> Rect {
        let x = self.bounds.right() - 22.0 - index as f64 * BOUNDARY_PITCH;
        Rect::around(point(x, self.bounds.bottom()), BOUNDARY, BOUNDARY)
    }

    pub fn draw(mut self, picture: &mut Picture) {
        let boundaries = self.vertex.boundaries.iter().enumerate();
        let boundaries: Vec<_> = boundaries.map(|(index, event)| Shape::new(event, self.boundary(index))).collect();
        let bounds = self.bounds;
        if let Some(mut contents) = self.contents.take() {
            contents.shapes[0].bounds.width = bounds.width;
            picture.insert(contents, bounds.origin());
        } else {
            let label =
                Label::new(self.caption, |_, height| point(bounds.centre().x, bounds.y - LABEL_GAP - height / 2.0));
            picture.shapes.push(Shape { label, ..Shape::new(self.vertex.node, bounds) });
        }
        picture.shapes.extend(boundaries);
    }
}
