//! Sequence flows, message flows and associations.

use std::fmt::{self, Formatter};

use super::{UNMARKED, badge, label};
use crate::diagram::geometry::{Point, midway, point};
use crate::diagram::marks::{Look, Mark};
use crate::diagram::outline::LinkKind;
use crate::diagram::picture::Line;

const CORNER: f64 = 6.0;
const ARROW: f64 = 8.0;

pub fn paint(f: &mut Formatter<'_>, line: &Line, mark: Option<Mark>) -> fmt::Result {
    let (Look { ink, weight, .. }, kind, points) = (mark.map_or(UNMARKED, Mark::look), line.link.kind, &line.points);
    let (&[first, second, ..], &[.., last_but_one, last]) = (&points[..], &points[..]) else { return Ok(()) };
    write!(f, r#"<path d="M{first}"#)?;
    for [from, corner, to] in points.array_windows() {
        let radius = CORNER.min(corner.distance(*from) / 2.0).min(corner.distance(*to) / 2.0);
        write!(f, "L{}Q{corner} {}", corner.towards(*from, radius), corner.towards(*to, radius))?;
    }
    let has_arrow = kind != LinkKind::Association;
    write!(f, "L{}", last.towards(last_but_one, if has_arrow { ARROW / 2.0 } else { 0.0 }))?;
    if kind == LinkKind::Default {
        write!(f, "M{}L{}", beside(first, second, 7.0, 4.0), beside(first, second, 13.0, -4.0))?;
    }
    let dashes = match kind {
        LinkKind::Association => "1 4",
        LinkKind::Message => "8 5",
        _ if mark == Some(Mark::NeverSeen) => "4 4",
        _ => "none",
    };
    // A path that was taken stands out from the others without its colour.
    let weight = if matches!(mark, Some(Mark::Passed | Mark::Matched)) { weight + 0.4 } else { weight };
    write!(f, r#"" stroke="{ink}" stroke-width="{weight:.1}" stroke-dasharray="{dashes}"/>"#)?;
    if has_arrow {
        let [left, right] = [3.5, -3.5].map(|aside| beside(last, last_but_one, ARROW, aside));
        let fill = if kind == LinkKind::Message { "#fff" } else { ink };
        write!(f, r#"<path d="M{last}L{left}L{right}Z" fill="{fill}" stroke="{ink}"/>"#)?;
    }
    label(f, line.label.as_ref())?;
    mark.filter(|mark| *mark >= Mark::Active).map_or(Ok(()), |mark| badge(f, mark, midway(points).0))
}

/// The point so far `along` the way from one point to another, and so far `aside` of it.
fn beside(from: Point, to: Point, along: f64, aside: f64) -> Point {
    let step = from.towards(to, 1.0);
    from.towards(to, along).plus(point((from.y - step.y) * aside, (step.x - from.x) * aside))
}
