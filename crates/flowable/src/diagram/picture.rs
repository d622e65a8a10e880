//! Shapes and lines in their places, in the order in which they are painted.

use super::geometry::{Point, Rect, point};
use super::outline::{Figure, Link, Node};
use super::text::Caption;

/// Between the parts of a picture that no line joins.
const PART_GAP: f64 = 36.0;
/// Between the border of a sub-process and its contents.
const FRAME_MARGIN: f64 = 24.0;
/// More room above, for its name, and as much below, so that a single row lines up with the one outside.
const FRAME_HEADING: f64 = 8.0;

#[derive(Debug, Default)]
pub struct Picture {
    pub shapes: Vec<Shape>,
    pub lines: Vec<Line>,
}

#[derive(Debug)]
pub struct Shape {
    pub id: String,
    pub name: String,
    pub figure: Figure,
    pub bounds: Rect,
    /// A sub-process whose contents are drawn inside it.
    pub is_open: bool,
    /// The name, if it stands outside.
    pub label: Option<Label>,
}

#[derive(Debug)]
pub struct Line {
    pub link: Link,
    /// At least two.
    pub points: Vec<Point>,
    pub label: Option<Label>,
}

#[derive(Debug)]
pub struct Label {
    pub caption: Caption,
    pub centre: Point,
}

impl Label {
    /// `centre` is given the size of the text. An empty name has no label.
    pub fn new(caption: Caption, centre: impl FnOnce(f64, f64) -> Point) -> Option<Self> {
        (!caption.lines.is_empty()).then(|| Self { centre: centre(caption.width, caption.height()), caption })
    }

    pub fn bounds(&self) -> Rect {
        Rect::around(self.centre, self.caption.width, self.caption.height())
    }
}

impl Shape {
    pub fn new(node: &Node, bounds: Rect) -> Self {
        Self { id: node.id.clone(), name: node.name.clone(), figure: node.figure, bounds, is_open: false, label: None }
    }

    pub fn contains(&self, at: Point) -> bool {
        let (Rect { width, height, .. }, centre) = (self.bounds, self.bounds.centre());
        let (across, down) = ((at.x - centre.x).abs() * 2.0 / width, (at.y - centre.y).abs() * 2.0 / height);
        match self.figure {
            Figure::Event { .. } => across.hypot(down) < 1.0,
            Figure::Gateway(_) => across + down < 1.0,
            _ => self.bounds.contains(at),
        }
    }
}

impl Picture {
    pub fn bounds(&self) -> Rect {
        let labels =
            self.shapes.iter().flat_map(|shape| &shape.label).chain(self.lines.iter().flat_map(|line| &line.label));
        let points = self.lines.iter().flat_map(|line| &line.points).map(|point| Rect::around(*point, 0.0, 0.0));
        let all = self.shapes.iter().map(|shape| shape.bounds).chain(labels.map(Label::bounds)).chain(points);
        all.reduce(Rect::union).unwrap_or_default()
    }

    /// Adds another picture, with its top left corner at `corner`.
    pub fn insert(&mut self, mut other: Self, corner: Point) {
        let from = other.bounds();
        let by = point((corner.x - from.x).round(), (corner.y - from.y).round());
        let move_label = |label: &mut Option<Label>| label.iter_mut().for_each(|it| it.centre = it.centre.plus(by));
        for shape in &mut other.shapes {
            shape.bounds = shape.bounds.moved(by);
            move_label(&mut shape.label);
        }
        for line in &mut other.lines {
            line.points.iter_mut().for_each(|point| *point = point.plus(by));
            move_label(&mut line.label);
        }
        self.shapes.append(&mut other.shapes);
        self.lines.append(&mut other.lines);
    }

    /// One below the other, flush left.
    pub fn stacked(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut whole, mut top) = (Self::default(), 0.0);
        for part in parts {
            let height = part.bounds().height;
            whole.insert(part, point(0.0, top));
            top += height + PART_GAP;
        }
        whole
    }

    /// The sub-process `node`, open, with this picture as its contents. Its border is the first shape.
    pub fn framed(self, node: &Node) -> Self {
        let Rect { width, height, .. } = self.bounds();
        let (width, height) = (width + 2.0 * FRAME_MARGIN, height + 2.0 * (FRAME_MARGIN + FRAME_HEADING));
        let bounds = Rect { x: 0.0, y: 0.0, width: width.max(160.0).ceil(), height: height.ceil() };
        let mut framed = Self { shapes: vec![Shape { is_open: true, ..Shape::new(node, bounds) }], lines: Vec::new() };
        framed.insert(self, point(FRAME_MARGIN, FRAME_MARGIN + FRAME_HEADING));
        framed
    }
}
