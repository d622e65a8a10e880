//! Events, gateways, activities, pools and artifacts.

use std::fmt::{self, Formatter};

use super::{Pixels, UNMARKED, badge, centred, flush_left, label};
use crate::diagram::geometry::{Point, Rect, point};
use crate::diagram::marks::{Look, Mark};
use crate::diagram::outline::{Border, Figure, Ring};
use crate::diagram::picture::Shape;
use crate::diagram::symbols::{self, Symbol};
use crate::diagram::text::{Caption, LINE_HEIGHT};

const FAINT: &str = "#aab2bf";
/// The strip that holds the name of a pool or lane.
const BAND_HEADING: f64 = 28.0;

pub fn paint(f: &mut Formatter<'_>, shape: &Shape, mark: Option<Mark>) -> fmt::Result {
    let (look, bounds) = (mark.map_or(UNMARKED, Mark::look), shape.bounds);
    let centre = bounds.centre();
    match shape.figure {
        Figure::Event { ring, symbol, throws, interrupts } => {
            event(f, bounds, ring, interrupts, &look)?;
            let (scale, fill) = (bounds.width.min(bounds.height) / 36.0, if throws { look.ink } else { "none" });
            symbol.map_or(Ok(()), |symbol| sign(f, symbol, centre, scale, look.ink, fill))?;
        }
        Figure::Gateway(symbol) => {
            let [top, bottom] = [bounds.y, bounds.bottom()].map(|y| point(centre.x, y));
            let [left, right] = [bounds.x, bounds.right()].map(|x| point(x, centre.y));
            let Look { ink, tint, weight, .. } = look;
            write!(
                f,
                r#"<path d="M{top}L{right}L{bottom}L{left}Z" fill="{tint}" stroke="{ink}" stroke-width="{weight}"/>"#
            )?;
            sign(f, symbol, centre, bounds.width.min(bounds.height) / 44.0, ink, "none")?;
        }
        Figure::Activity { symbol, border, repetition } => {
            let is_closed = border != Border::Task && !shape.is_open;
            let markers: Vec<_> = repetition.into_iter().chain(is_closed.then_some(symbols::COLLAPSED)).collect();
            frame(f, shape, border, &look)?;
            let height = bounds.height - if markers.is_empty() { 0.0 } else { 8.0 };
            name(f, shape, Rect { height, ..bounds }, symbol, look.ink)?;
            for (index, marker) in markers.iter().enumerate() {
                let x = centre.x + (index as f64 - (markers.len() - 1) as f64 / 2.0) * 15.0;
                sign(f, *marker, point(x, bounds.bottom() - 9.0), 1.0, look.ink, "none")?;
            }
        }
        Figure::Band { is_level } => band(f, shape, is_level)?,
        Figure::Note => {
            let (corner, height) = (bounds.origin(), Pixels(bounds.height));
            write!(f, r#"<path d="M{corner}m10 0h-10v{height}h10" stroke="{}"/>"#, look.ink)?;
            flush_left(f, &fitted(&shape.name, bounds.width - 6.0, bounds.height), corner.plus(point(5.0, 3.0)))?;
        }
        Figure::Data(symbol) => sign(f, symbol, centre, bounds.height / 16.0, look.ink, "none")?,
        Figure::Group => write!(f, r#"<rect {bounds} rx="8" stroke="{FAINT}" stroke-dasharray="8 4 1 4"/>"#)?,
    }
    label(f, shape.label.as_ref())?;
    let inset = if shape.figure.is_small() { bounds.width / 9.0 } else { 2.0 };
    mark.map_or(Ok(()), |mark| badge(f, mark, point(bounds.right() - inset, bounds.y + inset)))
}

fn event(f: &mut Formatter<'_>, bounds: Rect, ring: Ring, interrupts: bool, look: &Look) -> fmt::Result {
    let (Look { ink, tint, weight, .. }, radius) = (look, bounds.width.min(bounds.height) / 2.0);
    let [x, y] = [bounds.centre().x, bounds.centre().y].map(Pixels);
    let dashes = if interrupts { "none" } else { "4 3" };
    let rings: &[(f64, f64)] = match ring {
        Ring::Start => &[(radius, *weight)],
        Ring::Intermediate => &[(radius, *weight), (radius * 0.82, 1.0)],
        Ring::End => &[(radius, 3.5)],
    };
    rings.iter().try_for_each(|&(radius, weight)| {
        let radius = Pixels(radius);
        write!(
            f,
            r#"<circle cx="{x}" cy="{y}" r="{radius}" fill="{tint}" stroke="{ink}" stroke-width="{weight}" stroke-dasharray="{dashes}"/>"#
        )
    })
}

fn frame(f: &mut Formatter<'_>, shape: &Shape, border: Border, look: &Look) -> fmt::Result {
    let (Look { ink, tint, weight, .. }, bounds) = (look, shape.bounds);
    let weight = if border == Border::Call { 3.2 } else { *weight };
    let dashes = if border == Border::EventSubProcess { "1 4" } else { "none" };
    let opacity = if shape.is_open { 0.35 } else { 1.0 };
    write!(
        f,
        r#"<rect {bounds} rx="8" fill="{tint}" fill-opacity="{opacity}" stroke="{ink}" stroke-width="{weight}" stroke-dasharray="{dashes}"/>"#
    )
}

fn name(f: &mut Formatter<'_>, shape: &Shape, bounds: Rect, symbol: Option<Symbol>, ink: &str) -> fmt::Result {
    if shape.is_open {
        let heading = Caption::wrap(&shape.name, bounds.width - 24.0, 1);
        return flush_left(f, &heading, bounds.origin().plus(point(10.0, 6.0)));
    }
    let name = if shape.name.is_empty() { &shape.id } else { &shape.name };
    let caption = fitted(name, bounds.width - 10.0, bounds.height - 8.0);
    // The name moves down, as far as it can, to clear the symbol.
    let room = (bounds.height - caption.height()) / 2.0;
    let lowered = symbol.map_or(0.0, |_| (18.0 - room).min(room - 3.0).max(0.0));
    if let Some(symbol) = symbol.filter(|_| room + lowered >= 13.0 || caption.width < bounds.width - 40.0) {
        sign(f, symbol, bounds.origin().plus(point(12.0, 11.0)), 0.85, ink, "none")?;
    }
    centred(f, &caption, bounds.centre().plus(point(0.0, lowered)))
}

fn band(f: &mut Formatter<'_>, shape: &Shape, is_level: bool) -> fmt::Result {
    let bounds = shape.bounds;
    let (heading, length, turn) = match is_level {
        true => (Rect { width: BAND_HEADING, ..bounds }, bounds.height, -90),
        false => (Rect { height: BAND_HEADING, ..bounds }, bounds.width, 0),
    };
    if !shape.name.is_empty() {
        write!(
            f,
            r##"<rect {heading} fill="#f3f5f8"/><g transform="translate({}) rotate({turn})">"##,
            heading.centre()
        )?;
        centred(f, &Caption::wrap(&shape.name, length - 8.0, 2), Point::default())?;
        f.write_str("</g>")?;
    }
    write!(f, r#"<rect {bounds} stroke="{FAINT}"/>"#)
}

fn fitted(name: &str, width: f64, height: f64) -> Caption {
    Caption::wrap(name, width, (height / LINE_HEIGHT) as usize)
}

fn sign(f: &mut Formatter<'_>, symbol: Symbol, at: Point, scale: f64, ink: &str, fill: &str) -> fmt::Result {
    let Symbol { path, weight } = symbol;
    // The flap of a filled envelope would not show in its own colour.
    let stroke = if fill != "none" && symbol == symbols::MESSAGE { "#fff" } else { ink };
    write!(
        f,
        r#"<path d="{path}" transform="translate({at}) scale({scale:.2})" fill="{fill}" stroke="{stroke}" stroke-width="{weight}"/>"#
    )
}
