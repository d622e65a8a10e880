//! Where the columns stand, and how a line gets from a node down to its level.

use std::collections::HashMap;

use super::block::Block;
use super::graph::Graph;
use crate::diagram::geometry::{Point, Rect, point};
use crate::diagram::text::Caption;

/// The least room between two columns, and the room around a label there.
const GAP: f64 = 46.0;
const AROUND_LABEL: f64 = 34.0;
/// Lines of different nodes keep apart in a gap, on so many tracks for each side.
const TRACKS: usize = 3;
const TRACK_PITCH: f64 = 5.0;

/// Lines that leave a node may share their first stretch, and lines that enter one their last. The two never mix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Out,
    In,
}

#[derive(Default)]
pub struct Column {
    left: f64,
    width: f64,
    /// The gap on its right.
    gap: f64,
    /// Its lowest vertex so far, with the lines that use that one's underside.
    lowest: Option<(usize, Option<Way>)>,
    outgoing: HashMap<usize, usize>,
    incoming: HashMap<usize, usize>,
}

pub fn measure(graph: &Graph<'_>, blocks: &[Block<'_>]) -> Vec<Column> {
    let count = graph.vertices.iter().map(|vertex| vertex.column + 1).max().unwrap_or(0);
    let mut columns: Vec<_> = (0..count).map(|_| Column { gap: GAP, ..Column::default() }).collect();
    for (vertex, block) in graph.vertices.iter().zip(blocks) {
        let column = &mut columns[vertex.column];
        column.width = column.width.max(block.width());
        for &edge in &vertex.onward {
            column.gap = column.gap.max(Caption::label(graph.name_of(&graph.edges[edge])).width + AROUND_LABEL);
        }
    }
    let mut left = 0.0;
    for column in &mut columns {
        column.left = left;
        left += column.width + column.gap;
    }
    columns
}

impl Column {
    /// Takes a vertex below all that it has, and gives the x of its centre.
    pub fn admit(&mut self, vertex: usize) -> f64 {
        self.lowest = Some((vertex, None));
        (self.left + self.width / 2.0).round()
    }

    pub fn middle_of_gap(&self) -> f64 {
        self.left + self.width + self.gap / 2.0
    }

    /// Whether nothing is below a vertex but lines that go the same way.
    pub fn is_open_below(&self, vertex: usize, way: Way) -> bool {
        [None, Some(way)].iter().any(|used| self.lowest == Some((vertex, *used)))
    }

    /// From a vertex to `level`: straight down, or through the gap beside it.
    pub fn descend(&mut self, vertex: usize, bounds: Rect, is_straight: bool, way: Way, level: f64) -> Vec<Point> {
        let centre = bounds.centre();
        if is_straight {
            self.lowest = Some((vertex, Some(way)));
            return vec![point(centre.x, bounds.bottom()), point(centre.x, level)];
        }
        let (side, x) = (if way == Way::Out { bounds.right() } else { bounds.x }, self.track(vertex, way));
        vec![point(side, centre.y), point(x, centre.y), point(x, level)]
    }

    /// From a boundary event of a vertex to `level`.
    pub fn descend_from_boundary(&mut self, vertex: usize, event: Rect, level: f64) -> Vec<Point> {
        let start = point(event.centre().x, event.bottom());
        if self.lowest.is_some_and(|(lowest, _)| lowest == vertex) {
            return vec![start, point(start.x, level)];
        }
        let (x, y) = (self.track(vertex, Way::Out), start.y + 8.0);
        vec![start, point(start.x, y), point(x, y), point(x, level)]
    }

    fn track(&mut self, vertex: usize, way: Way) -> f64 {
        let tracks = if way == Way::Out { &mut self.outgoing } else { &mut self.incoming };
        let next = tracks.len() % TRACKS;
        let offset = *tracks.entry(vertex).or_insert(next) as f64 * TRACK_PITCH;
        match way {
            Way::Out => self.left + self.width + 9.0 + offset,
            Way::In => self.left - 15.0 - offset,
        }
    }
}
