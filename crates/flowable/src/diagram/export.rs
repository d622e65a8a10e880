//! Writes a layout as BPMN DI.

use std::fmt::{self, Formatter};

use super::Diagram;
use super::picture::Label;
use super::text::Escaped;

const NAMESPACES: &str = r#"xmlns:bpmndi="http://www.omg.org/spec/BPMN/20100524/DI" xmlns:dc="http://www.omg.org/spec/DD/20100524/DC" xmlns:di="http://www.omg.org/spec/DD/20100524/DI""#;

pub struct Interchange<'a>(pub &'a Diagram);

impl fmt::Display for Interchange<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Diagram { key, picture, .. } = self.0;
        let names = |id, kind| format!(r#"id="{0}_{kind}" bpmnElement="{0}""#, Escaped(id));
        write!(f, r#"<bpmndi:BPMNDiagram {NAMESPACES} id="{}_diagram">"#, Escaped(key))?;
        write!(f, "<bpmndi:BPMNPlane {}>", names(key, "plane"))?;
        for shape in &picture.shapes {
            let open = if shape.is_open { r#" isExpanded="true""# } else { "" };
            write!(f, "<bpmndi:BPMNShape {}{open}><dc:Bounds {}/>", names(&shape.id, "shape"), shape.bounds)?;
            label(f, shape.label.as_ref())?;
            f.write_str("</bpmndi:BPMNShape>")?;
        }
        for line in &picture.lines {
            write!(f, "<bpmndi:BPMNEdge {}>", names(&line.link.id, "edge"))?;
            line.points.iter().try_for_each(|at| write!(f, r#"<di:waypoint x="{:.0}" y="{:.0}"/>"#, at.x, at.y))?;
            label(f, line.label.as_ref())?;
            f.write_str("</bpmndi:BPMNEdge>")?;
        }
        f.write_str("</bpmndi:BPMNPlane></bpmndi:BPMNDiagram>")
    }
}

fn label(f: &mut Formatter<'_>, label: Option<&Label>) -> fmt::Result {
    label.map_or(Ok(()), |label| write!(f, "<bpmndi:BPMNLabel><dc:Bounds {}/></bpmndi:BPMNLabel>", label.bounds()))
}
