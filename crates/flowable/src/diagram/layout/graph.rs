//! The connected parts of a scope, with each node in a column and each loop broken at one edge.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::diagram::outline::{Figure, Link, Node, Ring, Scope};

#[derive(Default)]
pub struct Graph<'a> {
    pub vertices: Vec<Vertex<'a>>,
    pub edges: Vec<Edge<'a>>,
}

pub struct Vertex<'a> {
    pub node: &'a Node,
    pub boundaries: Vec<&'a Node>,
    pub column: usize,
    /// The edges that lead on. The one with the longest way ahead comes first, and those of boundary events last.
    pub onward: Vec<usize>,
    /// The edges that lead back here, shortest first.
    pub loops: Vec<usize>,
}

pub struct Edge<'a> {
    pub link: &'a Link,
    pub from: usize,
    /// Which of the source's boundary events it leaves, if any.
    pub boundary: Option<usize>,
    pub to: usize,
}

impl<'a> Graph<'a> {
    /// Those with a start event first.
    pub fn parts(scope: &'a Scope) -> Vec<Self> {
        let whole = Self::of(scope);
        let mut neighbours = vec![Vec::new(); whole.vertices.len()];
        for edge in &whole.edges {
            neighbours[edge.from].push(edge.to);
            neighbours[edge.to].push(edge.from);
        }
        let (mut homes, mut count) = (vec![None; neighbours.len()], 0);
        for first in 0..homes.len() {
            let mut pending = Vec::from_iter(homes[first].is_none().then_some(first));
            count += pending.len();
            while let Some(vertex) = pending.pop() {
                homes[vertex] = Some(count - 1);
                pending.append(&mut neighbours[vertex]);
            }
        }

        let mut parts: Vec<Self> = (0..count).map(|_| Self::default()).collect();
        let mut addresses = Vec::new();
        for (vertex, part) in whole.vertices.into_iter().zip(homes.into_iter().flatten()) {
            addresses.push((part, parts[part].vertices.len()));
            parts[part].vertices.push(vertex);
        }
        for edge in whole.edges {
            let ((part, from), (_, to)) = (addresses[edge.from], addresses[edge.to]);
            parts[part].edges.push(Edge { from, to, ..edge });
        }
        parts.iter_mut().for_each(Self::rank);
        parts.sort_by_key(|part| !part.vertices[0].is_start());
        parts
    }

    /// Start events first. A link with an end outside the scope is left out.
    fn of(scope: &'a Scope) -> Self {
        let vertex = |node| Vertex { node, boundaries: Vec::new(), column: 0, onward: Vec::new(), loops: Vec::new() };
        let (attached, free): (Vec<_>, Vec<_>) = scope.nodes.iter().partition(|node| node.host.is_some());
        let mut vertices: Vec<_> = free.into_iter().map(vertex).collect();
        vertices.sort_by_key(|vertex| !vertex.is_start());
        let mut places: HashMap<&str, (usize, Option<usize>)> =
            vertices.iter().enumerate().map(|(at, vertex)| (&*vertex.node.id, (at, None))).collect();
        for node in attached {
            match node.host.as_deref().and_then(|host| places.get(host)) {
                Some(&(host, _)) if !vertices[host].node.figure.is_small() => {
                    places.insert(&node.id, (host, Some(vertices[host].boundaries.len())));
                    vertices[host].boundaries.push(node);
                }
                _ => {
                    places.insert(&node.id, (vertices.len(), None));
                    vertices.push(vertex(node));
                }
            }
        }
        let edge = |link: &'a Link| {
            let (&(from, boundary), &(to, _)) = places.get(&*link.source).zip(places.get(&*link.target))?;
            Some(Edge { link, from, boundary, to })
        };
        Self { edges: scope.links.iter().filter_map(edge).collect(), vertices }
    }

    fn rank(&mut self) {
        let finished = self.break_loops();
        let Self { vertices, edges } = self;
        for &from in finished.iter().rev() {
            for index in 0..vertices[from].onward.len() {
                let to = edges[vertices[from].onward[index]].to;
                vertices[to].column = vertices[to].column.max(vertices[from].column + 1);
            }
        }
        let columns: Vec<_> = vertices.iter().map(|vertex| vertex.column).collect();
        let mut ahead = vec![0; vertices.len()];
        for at in finished {
            let Vertex { node, onward, loops, .. } = &mut vertices[at];
            // Of two ways that are equally long, the one that ends goes straight on, and the one that loops turns off.
            let ends = matches!(node.figure, Figure::Event { ring: Ring::End, .. });
            onward.sort_by_key(|&edge| (edges[edge].boundary, Reverse(ahead[edges[edge].to])));
            loops.sort_by_key(|&edge| columns[edges[edge].from]);
            let own = onward.iter().map(|&edge| &edges[edge]).filter(|edge| edge.boundary.is_none());
            ahead[at] = own.map(|edge| ahead[edge.to] + 2).max().unwrap_or(usize::from(ends));
        }
    }

    /// Sorts the edges into onward ones and loops, depth first. Gives each vertex after all that it leads on to.
    fn break_loops(&mut self) -> Vec<usize> {
        let count = self.vertices.len();
        let (mut unfollowed, mut is_led_to) = (vec![Vec::new(); count], vec![false; count]);
        for (index, edge) in self.edges.iter().enumerate().rev() {
            unfollowed[edge.from].push(index);
            is_led_to[edge.to] = true;
        }
        let (mut is_seen, mut is_on_path, mut finished) = (vec![false; count], vec![false; count], Vec::new());
        for root in (0..count).filter(|vertex| !is_led_to[*vertex]).chain(0..count) {
            let mut path = Vec::from_iter((!is_seen[root]).then_some(root));
            while let Some(&from) = path.last() {
                (is_seen[from], is_on_path[from]) = (true, true);
                match unfollowed[from].pop().map(|edge| (edge, self.edges[edge].to)) {
                    Some((edge, to)) if is_on_path[to] => self.vertices[to].loops.push(edge),
                    Some((edge, to)) => {
                        self.vertices[from].onward.push(edge);
                        path.extend((!is_seen[to]).then_some(to));
                    }
                    None => {
                        is_on_path[from] = false;
                        finished.extend(path.pop());
                    }
                }
            }
        }
        finished
    }

    /// A boundary event has no room for its name, so the edge that leaves it bears it.
    pub fn name_of(&self, edge: &Edge<'a>) -> &'a str {
        match edge.boundary {
            Some(boundary) if edge.link.name.is_empty() => &self.vertices[edge.from].boundaries[boundary].name,
            _ => &edge.link.name,
        }
    }
}

impl Vertex<'_> {
    fn is_start(&self) -> bool {
        matches!(self.node.figure, Figure::Event { ring: Ring::Start, .. })
    }
}
