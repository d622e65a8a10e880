//! Places a process where its file's BPMN DI says.
//!
//! No element is ever hidden. A process with an element that has no place is laid out afresh, and the contents of a
//! collapsed sub-process are drawn below it.

use std::collections::HashMap;

use super::bpmn::{self, Element, attribute, children};
use super::geometry::{Point, Rect, midway, point};
use super::outline::{Figure, Link, Node, Scope};
use super::picture::{Label, Line, Picture, Shape};
use super::text::Caption;
use super::{Origin, Undrawable, layout};

/// A coordinate beyond this is taken for damage.
const FARTHEST: f64 = 1e7;

/// The shapes and edges of one `BPMNPlane`, by the ids of their elements.
struct Plane<'a> {
    shapes: HashMap<&'a str, (Rect, Element<'a>)>,
    edges: HashMap<&'a str, Element<'a>>,
}

struct Planes<'a> {
    all: Vec<Plane<'a>>,
    /// The first plane that has each element.
    homes: HashMap<&'a str, usize>,
}

pub fn place(root: Element<'_>, key: &str) -> Result<(Picture, Origin), Undrawable> {
    let processes: HashMap<_, _> = children(root, "process").map(|it| (attribute(it, "id"), it)).collect();
    let process = *processes.get(key).ok_or_else(|| Undrawable(format!("it has no process with the id '{key}'")))?;
    let (planes, own) = (Planes::read(root), bpmn::outline(process));
    let Some(plane) = planes.showing(&own) else { return Ok((layout::arrange(&own), Origin::Layout)) };

    let (mut picture, mut others) = (Picture::default(), Vec::new());
    let (mut unseen, mut laned) = (processes, vec![process]);
    unseen.remove(key);
    for collaboration in children(root, "collaboration") {
        for pool in children(collaboration, "participant") {
            let Some(band) = plane.band(pool) else { continue };
            picture.shapes.push(band);
            laned.extend(unseen.remove(attribute(pool, "processRef")));
        }
        others.push(bpmn::outline(collaboration));
    }
    let lanes = laned.iter().flat_map(Element::descendants).filter(|it| it.tag_name().name() == "lane");
    picture.shapes.extend(lanes.filter_map(|lane| plane.band(lane)));
    others.extend(laned[1..].iter().map(|other| bpmn::outline(*other)));
    others.iter().for_each(|scope| plane.draw(scope, &mut picture, &mut Vec::new()));

    let mut collapsed = Vec::new();
    plane.draw(&own, &mut picture, &mut collapsed);
    let mut parts = vec![picture];
    while let Some(&node) = collapsed.get(parts.len() - 1) {
        let mut contents = Picture::default();
        match planes.showing(&node.inner) {
            Some(plane) => plane.draw(&node.inner, &mut contents, &mut collapsed),
            None => contents = layout::arrange(&node.inner),
        }
        parts.push(contents.framed(node));
    }
    Ok((Picture::stacked(parts), Origin::File))
}

impl<'a> Planes<'a> {
    fn read(root: Element<'a>) -> Self {
        let planes = children(root, "BPMNDiagram").flat_map(|diagram| children(diagram, "BPMNPlane"));
        let all: Vec<_> = planes.map(Plane::read).collect();
        let homes = all.iter().enumerate().rev().flat_map(|(at, plane)| plane.shapes.keys().map(move |id| (*id, at)));
        Self { homes: homes.collect(), all }
    }

    fn showing(&self, scope: &Scope) -> Option<&Plane<'a>> {
        let plane = &self.all[*self.homes.get(&*scope.nodes.first()?.id)?];
        plane.shows(scope).then_some(plane)
    }
}

impl<'a> Plane<'a> {
    fn read(plane: Element<'a>) -> Self {
        // A reference is a qualified name.
        let subject = |element| attribute(element, "bpmnElement").rsplit(':').next().unwrap_or_default();
        let shapes = children(plane, "BPMNShape").filter_map(|shape| Some((subject(shape), (bounds(shape)?, shape))));
        Self { shapes: shapes.collect(), edges: children(plane, "BPMNEdge").map(|it| (subject(it), it)).collect() }
    }

    /// Whether each node has a place, and they are not all heaped on one.
    fn shows(&self, scope: &Scope) -> bool {
        let places = scope.nodes.iter().map(|node| Some(self.shapes.get(&*node.id)?.0.origin()));
        let places: Option<Vec<_>> = places.collect();
        places.is_some_and(|places| places.len() == 1 || places.iter().any(|place| *place != places[0]))
    }

    fn band(&self, element: Element<'_>) -> Option<Shape> {
        let (bounds, shape) = *self.shapes.get(attribute(element, "id"))?;
        let figure = Figure::Band { is_level: attribute(shape, "isHorizontal") != "false" };
        Some(Shape::new(&Node::new(attribute(element, "id"), attribute(element, "name"), figure), bounds))
    }

    fn draw<'s>(&self, scope: &'s Scope, picture: &mut Picture, collapsed: &mut Vec<&'s Node>) {
        let (attached, free): (Vec<_>, Vec<_>) = scope.nodes.iter().partition(|node| node.host.is_some());
        let mut drawn = HashMap::new();
        for node in scope.artifacts.iter().chain(free).chain(attached) {
            let Some(&(bounds, shape)) = self.shapes.get(&*node.id) else { continue };
            let is_inside =
                |inner: &Node| self.shapes.get(&*inner.id).is_some_and(|(it, _)| bounds.contains(it.centre()));
            let is_open = self.shows(&node.inner) && node.inner.nodes.iter().any(is_inside);
            drawn.insert(&*node.id, (picture.shapes.len(), shape, Vec::new()));
            picture.shapes.push(Shape { is_open, ..Shape::new(node, bounds) });
            if is_open {
                self.draw(&node.inner, picture, collapsed);
            } else if !node.inner.nodes.is_empty() {
                collapsed.push(node);
            }
        }
        for link in scope.links.iter().chain(&scope.associations) {
            let ends = [&link.source, &link.target].map(|id| drawn.get(&**id).map(|(at, ..)| &picture.shapes[*at]));
            let Some(line) = self.line(link, ends) else { continue };
            for (id, end) in [(&link.source, line.points.first()), (&link.target, line.points.last())] {
                drawn.get_mut(&**id).into_iter().for_each(|(.., touched)| touched.extend(end));
            }
            picture.lines.push(line);
        }
        for (at, element, touched) in drawn.into_values() {
            let Shape { figure, name, bounds, label, .. } = &mut picture.shapes[at];
            let beside = |width, height| clear_of_lines(*bounds, &touched, width, height);
            *label = self::label(name, Some(element), bounds.grown(120.0), beside).filter(|_| figure.is_small());
        }
    }

    fn line(&self, link: &Link, [source, target]: [Option<&Shape>; 2]) -> Option<Line> {
        let edge = self.edges.get(&*link.id).copied();
        let waypoints = edge.into_iter().flat_map(|edge| children(edge, "waypoint"));
        let mut points: Vec<_> = waypoints.filter_map(|it| Some(point(number(it, "x")?, number(it, "y")?))).collect();
        points.dedup();
        if points.len() < 2 {
            points = vec![source?.bounds.centre(), target?.bounds.centre()];
        }
        for shape in [source, target] {
            shape.inspect(|shape| start_at_border(&mut points, shape));
            points.reverse();
        }
        let (middle, is_level) = midway(&points);
        let beside = |width: f64, height: f64| match is_level {
            true => point(middle.x, middle.y - 8.0 - height / 2.0),
            false => point(middle.x + 10.0 + width / 2.0, middle.y),
        };
        let span = points.iter().map(|at| Rect::around(*at, 0.0, 0.0)).reduce(Rect::union)?;
        Some(Line { label: label(&link.name, edge, span.grown(60.0), beside), link: link.clone(), points })
    }
}

/// Where a name of some size goes: below its shape, or else above, or else on the upper right.
fn clear_of_lines(bounds: Rect, touched: &[Point], width: f64, height: f64) -> Point {
    let (centre, away) = (bounds.centre(), bounds.height / 2.0 + 4.0 + height / 2.0);
    let is_free = |side: f64| touched.iter().all(|at| (at.y - centre.y) * side < bounds.height / 4.0);
    let free = [1.0, -1.0].into_iter().find(|side| is_free(*side));
    centre.plus(free.map_or(point(8.0 + width / 2.0, -away), |side| point(0.0, side * away)))
}

/// Some modelers let a line begin in the middle of its shape.
fn start_at_border(points: &mut Vec<Point>, shape: &Shape) {
    let Some(first_outside) = points.iter().position(|at| !shape.contains(*at)).filter(|at| *at > 0) else { return };
    points.drain(..first_outside - 1);
    let mut outside = points[1];
    for _ in 0..20 {
        let middle = points[0].towards(outside, points[0].distance(outside) / 2.0);
        *(if shape.contains(middle) { &mut points[0] } else { &mut outside }) = middle;
    }
}

/// Some modelers give a label's place relative to its element, so one that is not `near` it is not believed.
fn label(name: &str, of: Option<Element<'_>>, near: Rect, otherwise: impl FnOnce(f64, f64) -> Point) -> Option<Label> {
    let given = of.and_then(|of| children(of, "BPMNLabel").find_map(bounds)).filter(|it| near.contains(it.centre()));
    Label::new(Caption::label(name), |width, height| match given {
        // Eclipse's designer always writes a box of 100 pixels, and starts the text at its corner.
        Some(given) if given.width == 100.0 => given.origin().plus(point(width / 2.0, height / 2.0)),
        Some(given) => point(given.centre().x, given.y + height / 2.0),
        None => otherwise(width, height),
    })
}

fn bounds(parent: Element<'_>) -> Option<Rect> {
    let bounds = children(parent, "Bounds").next()?;
    let [x, y, width, height] = ["x", "y", "width", "height"].map(|name| number(bounds, name));
    Some(Rect { x: x?, y: y?, width: width?, height: height? }).filter(|it| it.width > 0.0 && it.height > 0.0)
}

fn number(element: Element<'_>, name: &str) -> Option<f64> {
    attribute(element, name).parse().ok().filter(|number: &f64| number.abs() < FARTHEST)
}
