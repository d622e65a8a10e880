//! Gives each run of nodes its level, and draws its lines.

use super::block::Block;
use super::columns::{self, Column, Way};
use super::graph::{Edge, Graph};
use super::skyline::{Skyline, slot};
use crate::diagram::geometry::{Point, point};
use crate::diagram::picture::{Label, Line, Picture};
use crate::diagram::text::Caption;

/// Between a run and what lies above it.
const CLEARANCE: f64 = 24.0;
/// Between a line and its name.
const LABEL_GAP: f64 = 5.0;

/// Vertices on one level, with the edges that lead to them, between them and away from them.
#[derive(Default)]
struct Run {
    vertices: Vec<usize>,
    edges: Vec<usize>,
}

struct Rows<'a> {
    graph: &'a Graph<'a>,
    blocks: Vec<Block<'a>>,
    columns: Vec<Column>,
    skyline: Skyline,
    is_placed: Vec<bool>,
    lines: Vec<Line>,
}

pub fn place<'a>(graph: &'a Graph<'a>) -> Picture {
    let blocks: Vec<_> = graph.vertices.iter().map(Block::new).collect();
    let (columns, is_placed) = (columns::measure(graph, &blocks), vec![false; blocks.len()]);
    let mut rows = Rows { graph, blocks, columns, skyline: Skyline::new(), is_placed, lines: Vec::new() };
    for root in (0..graph.vertices.len()).filter(|vertex| graph.vertices[*vertex].column == 0) {
        let mut pending = Vec::new();
        rows.follow(None, root, &mut pending);
        while let Some(edge) = pending.pop() {
            rows.follow(Some(edge), graph.edges[edge].to, &mut pending);
        }
    }
    let mut picture = Picture { shapes: Vec::new(), lines: rows.lines };
    rows.blocks.into_iter().for_each(|block| block.draw(&mut picture));
    picture
}

impl Rows<'_> {
    /// Places the run that begins at `next`, and stacks the other edges of its vertices. A loop lies under the edges
    /// of the vertex that it leads back to, so that its source has a place by the time that it is drawn.
    fn follow(&mut self, entry: Option<usize>, mut next: usize, pending: &mut Vec<usize>) {
        let mut run = Run { edges: Vec::from_iter(entry), ..Run::default() };
        while !self.is_placed[next] {
            let vertex = &self.graph.vertices[next];
            let straight = vertex.onward.first().filter(|edge| self.graph.edges[**edge].boundary.is_none());
            pending.extend(vertex.loops.iter().rev());
            pending.extend(vertex.onward[usize::from(straight.is_some())..].iter().rev());
            run.vertices.push(next);
            let Some(&edge) = straight else { break };
            run.edges.push(edge);
            next = self.graph.edges[edge].to;
        }
        let level = self.claim_level(&run);
        for &vertex in &run.vertices {
            let x = self.columns[self.graph.vertices[vertex].column].admit(vertex);
            self.blocks[vertex].bounds = self.blocks[vertex].bounds.moved(point(x, level));
        }
        run.edges.iter().for_each(|&edge| self.draw(&self.graph.edges[edge], level));
        run.vertices.iter().for_each(|&vertex| self.is_placed[vertex] = true);
    }

    fn claim_level(&mut self, run: &Run) -> f64 {
        let edges = run.edges.iter().map(|&edge| &self.graph.edges[edge]);
        let ends = |edge: &Edge<'_>| {
            // A line that comes up through the gap before its target need not pass under that column.
            let by_gap = self.is_placed[edge.to] && !self.has_free_underside(edge.to, Way::In);
            [slot(self.column_of(edge.from)), slot(self.column_of(edge.to)) - usize::from(by_gap)]
        };
        let slots = edges.clone().flat_map(ends).chain(run.vertices.iter().map(|&vertex| slot(self.column_of(vertex))));
        let span = slots.clone().min().unwrap_or_default()..=slots.max().unwrap_or_default();

        let under_block = |&vertex: &usize| {
            let slot = slot(self.column_of(vertex));
            self.skyline.lowest(slot..=slot) + self.blocks[vertex].reach().0
        };
        let under_label = |edge: &Edge<'_>| {
            let slot = slot(self.column_of(edge.from));
            let slots = if self.is_loop(edge) { slot - 1..=slot } else { slot + 1..=slot + 1 };
            self.skyline.lowest(slots) + Caption::label(self.graph.name_of(edge)).height()
        };
        let targets =
            edges.clone().filter(|edge| self.is_placed[edge.to]).map(|edge| self.blocks[edge.to].bounds.bottom());
        let floors = run.vertices.iter().map(under_block).chain(edges.map(under_label)).chain(targets);
        let level = (floors.fold(self.skyline.lowest(span.clone()), f64::max) + CLEARANCE).round();

        self.skyline.set(span, level);
        for &vertex in &run.vertices {
            let slot = slot(self.column_of(vertex));
            self.skyline.set(slot..=slot, level + self.blocks[vertex].reach().1);
        }
        level
    }

    fn draw(&mut self, edge: &Edge<'_>, level: f64) {
        let mut points = match edge.boundary {
            Some(boundary) => {
                let (column, event) = (self.column_of(edge.from), self.blocks[edge.from].boundary(boundary));
                self.columns[column].descend_from_boundary(edge.from, event, level)
            }
            None => self.reach_level(edge.from, Way::Out, level),
        };
        let corner = points.last().map_or(0.0, |corner| corner.x);
        points.extend(self.reach_level(edge.to, Way::In, level).into_iter().rev());
        let label = Label::new(Caption::label(self.graph.name_of(edge)), |width, height| {
            let in_gap = self.columns[self.column_of(edge.from)].middle_of_gap();
            point(
                if self.is_loop(edge) { corner - 8.0 - width / 2.0 } else { in_gap },
                level - LABEL_GAP - height / 2.0,
            )
        });
        self.lines.push(Line { link: edge.link.clone(), points, label });
    }

    /// From a vertex to a level. One that is not placed yet is on that level.
    fn reach_level(&mut self, vertex: usize, way: Way, level: f64) -> Vec<Point> {
        let (bounds, column) = (self.blocks[vertex].bounds, self.column_of(vertex));
        if !self.is_placed[vertex] {
            return vec![point(if way == Way::Out { bounds.right() } else { bounds.x }, level)];
        }
        let is_straight = self.has_free_underside(vertex, way);
        self.columns[column].descend(vertex, bounds, is_straight, way, level)
    }

    fn has_free_underside(&self, vertex: usize, way: Way) -> bool {
        self.graph.vertices[vertex].boundaries.is_empty()
            && self.columns[self.column_of(vertex)].is_open_below(vertex, way)
    }

    fn is_loop(&self, edge: &Edge<'_>) -> bool {
        self.column_of(edge.to) <= self.column_of(edge.from)
    }

    fn column_of(&self, vertex: usize) -> usize {
        self.graph.vertices[vertex].column
    }
}
