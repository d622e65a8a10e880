//! Paints a picture. It uses attributes only, which a strict Content-Security-Policy allows where styles are not.

mod line;
mod shape;

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::geometry::{Point, Rect, point};
use super::marks::{Look, Mark, Marks};
use super::outline::Figure;
use super::picture::{Label, Picture};
use super::text::{Caption, Escaped, FONT_SIZE, LINE_HEIGHT, measure};

const MARGIN: f64 = 18.0;
const LEGEND_HEIGHT: f64 = 30.0;
const TEXT: &str = "#1c2430";
const UNMARKED: Look = Look { name: "", ink: "#566070", tint: "#fff", weight: 1.3, sign: "" };

pub struct Sheet<'a> {
    pub title: &'a str,
    pub picture: &'a Picture,
    pub marks: &'a Marks,
}

impl Display for Sheet<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Picture { shapes, lines } = self.picture;
        let ids = shapes.iter().map(|shape| &shape.id).chain(lines.iter().map(|line| &line.link.id));
        let used: BTreeSet<Mark> = ids.filter_map(|id| self.marks.of(id)).collect();
        let drawn = self.picture.bounds().grown(MARGIN);
        let width = drawn.width.max(used.iter().map(|mark| legend_width(*mark)).sum::<f64>() + MARGIN).ceil();
        let height = (drawn.height + if used.is_empty() { 0.0 } else { LEGEND_HEIGHT }).ceil();
        let (x, y) = (drawn.x.floor(), drawn.y.floor());
        write!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="{x} {y} {width} {height}" role="img" aria-label="Diagram of {}" font-family="Helvetica, Arial, sans-serif" font-size="{FONT_SIZE}" text-anchor="middle" fill="none" stroke-linecap="round" stroke-linejoin="round">"#,
            Escaped(self.title)
        )?;
        write!(f, r##"<rect {} fill="#fff"/>"##, Rect { x, y, width, height })?;

        let (behind, before): (Vec<_>, Vec<_>) =
            shapes.iter().partition(|it| it.is_open || matches!(it.figure, Figure::Band { .. } | Figure::Group));
        // Where lines share a stretch, the weightier mark shows.
        let mut lines: Vec<_> = lines.iter().collect();
        lines.sort_by_key(|line| self.marks.of(&line.link.id).filter(|mark| *mark != Mark::NeverSeen));
        for it in behind {
            self.element(f, &it.id, &it.name, |f, mark| shape::paint(f, it, mark))?;
        }
        for it in lines {
            self.element(f, &it.link.id, &it.link.name, |f, mark| line::paint(f, it, mark))?;
        }
        for it in before {
            self.element(f, &it.id, &it.name, |f, mark| shape::paint(f, it, mark))?;
        }
        legend(f, &used, point(x + MARGIN + 7.0, y + height - MARGIN))?;
        f.write_str("</svg>")
    }
}

impl Sheet<'_> {
    /// A group that pages can find by its id, with a tooltip that has the whole name and the notes.
    fn element(
        &self,
        f: &mut Formatter<'_>,
        id: &str,
        name: &str,
        paint: impl FnOnce(&mut Formatter<'_>, Option<Mark>) -> fmt::Result,
    ) -> fmt::Result {
        let mark = self.marks.of(id);
        write!(f, "\n<g data-element=\"{}\"", Escaped(id))?;
        if let Some(mark) = mark {
            write!(f, r#" data-mark="{}""#, mark.look().name)?;
        }
        match name {
            "" => write!(f, "><title>{}", Escaped(id))?,
            name => write!(f, "><title>{} ({})", Escaped(name), Escaped(id))?,
        }
        mark.iter().try_for_each(|mark| write!(f, ": {}", mark.look().name))?;
        self.marks.notes(id).iter().try_for_each(|note| write!(f, "\n{}", Escaped(note)))?;
        f.write_str("</title>")?;
        paint(f, mark)?;
        f.write_str("</g>")
    }
}

fn legend_width(mark: Mark) -> f64 {
    measure(mark.look().name) + 38.0
}

fn legend(f: &mut Formatter<'_>, marks: &BTreeSet<Mark>, mut at: Point) -> fmt::Result {
    for &mark in marks {
        badge(f, mark, at)?;
        flush_left(f, &Caption::label(mark.look().name), at.plus(point(12.0, -LINE_HEIGHT / 2.0)))?;
        at.x += legend_width(mark);
    }
    Ok(())
}

fn badge(f: &mut Formatter<'_>, mark: Mark, at: Point) -> fmt::Result {
    let Look { ink, sign, .. } = mark.look();
    write!(
        f,
        r##"<g transform="translate({at})" stroke="#fff"><circle r="7.5" fill="{ink}"/><path d="{sign}" stroke-width="1.5"/></g>"##
    )
}

fn centred(f: &mut Formatter<'_>, caption: &Caption, centre: Point) -> fmt::Result {
    text(f, caption, centre.plus(point(0.0, -caption.height() / 2.0)), "")
}

fn flush_left(f: &mut Formatter<'_>, caption: &Caption, corner: Point) -> fmt::Result {
    text(f, caption, corner, r#" text-anchor="start""#)
}

/// A white edge keeps it legible where a line runs through it.
fn label(f: &mut Formatter<'_>, label: Option<&Label>) -> fmt::Result {
    let Some(label) = label else { return Ok(()) };
    let top = point(label.centre.x, label.bounds().y);
    text(f, &label.caption, top, r##" stroke="#fff" stroke-width="3" paint-order="stroke""##)
}

fn text(f: &mut Formatter<'_>, caption: &Caption, top: Point, attributes: &str) -> fmt::Result {
    for (index, line) in caption.lines.iter().enumerate() {
        let (x, y) = (Pixels(top.x), Pixels(top.y + index as f64 * LINE_HEIGHT + FONT_SIZE - 1.0));
        write!(f, r#"<text x="{x}" y="{y}" fill="{TEXT}"{attributes}>{}</text>"#, Escaped(line))?;
    }
    Ok(())
}

/// To a tenth.
struct Pixels(f64);

impl Display for Pixels {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        ((self.0 * 10.0).round() / 10.0).fmt(f)
    }
}

/// As path data has it.
impl Display for Point {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Pixels(self.x), Pixels(self.y))
    }
}

/// As the attributes of a `rect`.
impl Display for Rect {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [x, y, width, height] = [self.x, self.y, self.width, self.height].map(Pixels);
        write!(f, r#"x="{x}" y="{y}" width="{width}" height="{height}""#)
    }
}
