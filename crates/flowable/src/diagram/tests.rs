use std::fmt::Write;

use super::geometry::{Rect, point};
use super::picture::Shape;
use super::text::Caption;
use super::*;

fn file(elements: &str, drawing: &str) -> String {
    format!(r#"<definitions><process id="p">{elements}</process>{drawing}</definitions>"#)
}

fn plane(shapes: &[(&str, [i32; 4])], edges: &str) -> String {
    let shape = |(id, [x, y, width, height]): &(&str, [i32; 4])| {
        format!(
            r#"<BPMNShape bpmnElement="{id}"><Bounds x="{x}" y="{y}" width="{width}" height="{height}"/></BPMNShape>"#
        )
    };
    format!("<BPMNDiagram><BPMNPlane>{}{edges}</BPMNPlane></BPMNDiagram>", shapes.iter().map(shape).collect::<String>())
}

fn draw(model: &str) -> Diagram {
    Diagram::read(model.as_bytes(), "p").unwrap()
}

fn shape<'a>(diagram: &'a Diagram, id: &str) -> &'a Shape {
    diagram.picture.shapes.iter().find(|shape| shape.id == id).unwrap_or_else(|| panic!("{id} is not drawn"))
}

fn overlap(a: Rect, b: Rect) -> bool {
    a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom()
}

/// Any nodes with any flows between them, sensible or not. An id begins with that of the sub-process around it.
fn random_scope(rng: &mut fastrand::Rng, prefix: &str, xml: &mut String) {
    let mut ids: Vec<_> = (0..rng.usize(1..12)).map(|index| format!("{prefix}{index}.")).collect();
    let targets = ids.clone();
    for id in &targets {
        let tags = ["startEvent", "endEvent", "exclusiveGateway", "userTask", "callActivity", "subProcess"];
        let (tag, name) = (tags[rng.usize(..tags.len())], "word ".repeat(rng.usize(..8)));
        write!(xml, r#"<{tag} id="{id}" name="{name}">"#).unwrap();
        if tag == "subProcess" && prefix.len() < 4 {
            random_scope(rng, id, xml);
        }
        write!(xml, "</{tag}>").unwrap();
        for index in 0..if tag.ends_with("Event") || tag.ends_with("Gateway") { 0 } else { rng.usize(..5) / 2 * 2 } {
            write!(xml, r#"<boundaryEvent id="{id}b{index}" attachedToRef="{id}"/>"#).unwrap();
            ids.push(format!("{id}b{index}"));
        }
    }
    for index in 0..rng.usize(..2 * ids.len()) {
        let (source, target) = (&ids[rng.usize(..ids.len())], &targets[rng.usize(..targets.len())]);
        write!(xml, r#"<sequenceFlow id="{prefix}f{index}" name="yes" sourceRef="{source}" targetRef="{target}"/>"#)
            .unwrap();
    }
}

#[test]
fn a_layout_shows_everything_and_nothing_covers_a_node() {
    for seed in 0..300 {
        let mut xml = String::new();
        random_scope(&mut fastrand::Rng::with_seed(seed), "", &mut xml);
        let diagram = draw(&file(&xml, ""));
        let Picture { shapes, lines } = &diagram.picture;
        assert_eq!(shapes.len() + lines.len(), xml.matches(" id=").count(), "seed {seed}");
        for (index, a) in shapes.iter().enumerate() {
            for b in &shapes[index + 1..] {
                assert_eq!(overlap(a.bounds, b.bounds), b.id.starts_with(&a.id), "seed {seed}: {} and {}", a.id, b.id);
            }
        }
        for line in lines {
            for (id, end) in [(&line.link.source, line.points[0]), (&line.link.target, *line.points.last().unwrap())] {
                let bounds = shape(&diagram, id).bounds;
                assert!(bounds.grown(1.0).contains(end), "seed {seed}: {} misses {id}", line.link.id);
            }
            for [from, to] in line.points.array_windows() {
                assert!(from.x == to.x || from.y == to.y, "seed {seed}: {} slants", line.link.id);
                let stretch = Rect::around(*from, 0.1, 0.1).union(Rect::around(*to, 0.1, 0.1));
                let others = shapes.iter().filter(|shape| !line.link.id.starts_with(&shape.id));
                let crossed = others.filter(|shape| overlap(shape.bounds.grown(-1.0), stretch)).map(|shape| &shape.id);
                assert_eq!(crossed.collect::<Vec<_>>(), [""; 0], "seed {seed}: {}", line.link.id);
            }
        }
    }
}

#[test]
fn a_long_process_with_an_exit_at_every_step_is_laid_out() {
    let step = |at: usize| {
        let flow = |to: &str| format!(r#"<sequenceFlow sourceRef="t{at}" targetRef="{to}"/>"#);
        format!(r#"<task id="t{at}"/>{}{}{}"#, flow(&format!("t{}", at + 1)), flow("end"), flow("t0"))
    };
    let diagram = draw(&file(&format!(r#"{}<endEvent id="end"/>"#, (0..5000).map(step).collect::<String>()), ""));
    assert_eq!(shape(&diagram, "t0").bounds.y, shape(&diagram, "t4999").bounds.y);
    assert_eq!(diagram.picture.lines.len(), 3 * 5000 - 1);
}

const TWO_TASKS: &str = r#"<task id="a"/><task id="b"/><sequenceFlow id="f" sourceRef="a" targetRef="b"/>"#;

#[test]
fn a_files_own_layout_is_kept() {
    let edge = r#"<BPMNEdge bpmnElement="f"><waypoint x="550" y="40"/><waypoint x="550" y="340"/></BPMNEdge>"#;
    let diagram = draw(&file(TWO_TASKS, &plane(&[("a", [500, 0, 100, 80]), ("b", [500, 300, 100, 80])], edge)));
    assert_eq!(shape(&diagram, "b").bounds, shape(&diagram, "a").bounds.moved(point(0.0, 300.0)));
    let heights: Vec<_> = diagram.picture.lines[0].points.iter().map(|point| point.y.round()).collect();
    assert_eq!(heights, [80.0, 300.0], "a line from centre to centre is cut at the borders");
}

#[test]
fn a_layout_that_would_hide_an_element_is_replaced() {
    let a = ("a", [0, 0, 100, 80]);
    for shapes in [&[a][..], &[a, ("b", a.1)], &[a, ("b", [200, 0, 0, 0])], &[a, ("b", [i32::MAX, 0, 100, 80])]] {
        let diagram = draw(&file(TWO_TASKS, &plane(shapes, "")));
        assert_eq!(diagram.svg(&Marks::default()), draw(&file(TWO_TASKS, "")).svg(&Marks::default()), "{shapes:?}");
    }
}

#[test]
fn the_contents_of_a_collapsed_sub_process_stand_below() {
    let elements = format!(r#"<subProcess id="sub">{TWO_TASKS}</subProcess>"#);
    let diagram = draw(&file(&elements, &plane(&[("sub", [0, 0, 100, 80])], "")));
    assert!(!shape(&diagram, "sub").is_open);
    assert!(shape(&diagram, "a").bounds.y > shape(&diagram, "sub").bounds.bottom());
}

#[test]
fn pools_and_lanes_are_drawn_with_the_other_pools_process() {
    let others = r#"<process id="q"><task id="c"/></process><process id="r"><task id="elsewhere"/></process>
        <collaboration><participant id="us" processRef="p"/><participant id="them" processRef="q"/>
        <messageFlow id="m" sourceRef="a" targetRef="c"/></collaboration>"#;
    let message = r#"<BPMNEdge bpmnElement="m"><waypoint x="0" y="0"/><waypoint x="0" y="9"/></BPMNEdge>"#;
    let shapes = ["us", "them", "lane", "a", "b", "c", "elsewhere"].into_iter().zip(0..);
    let shapes: Vec<_> = shapes.map(|(id, row)| (id, [0, row * 100, 90, 90])).collect();
    let elements = format!(r#"<laneSet><lane id="lane"/></laneSet>{TWO_TASKS}"#);
    let Picture { shapes, lines } = draw(&file(&elements, &format!("{others}{}", plane(&shapes, message)))).picture;
    assert_eq!(shapes.iter().map(|shape| &*shape.id).collect::<Vec<_>>(), ["us", "them", "lane", "c", "a", "b"]);
    assert_eq!(lines.iter().map(|line| &*line.link.id).collect::<Vec<_>>(), ["m", "f"]);
}

#[test]
fn a_json_flow_shows_its_own_steps_only() {
    let diagram = draw(
        r#"{"id": "p", "steps": [
            {"id": "fork", "type": "parallel", "next": ["a", "b"]},
            {"id": "a", "type": "manual", "next": ["join"]},
            {"id": "b", "type": "manual", "next": ["join"]},
            {"id": "join", "type": "join", "next": ["choose"]},
            {"id": "choose", "type": "decision", "condition": "x > 1", "next": ["fork", "end"]}]}"#,
    );
    let ids: Vec<_> = diagram.picture.shapes.iter().map(|shape| &*shape.id).collect();
    assert_eq!(ids, ["~start", "fork", "a", "b", "join", "choose", "end"]);
    assert_eq!(diagram.picture.lines.iter().filter(|line| line.link.target == "join").count(), 2);
}

#[test]
fn names_and_notes_stay_text() {
    let id = "\"><script>";
    let diagram = draw(&file(r#"<task id="&quot;&gt;&lt;script&gt;" name="&lt;b&gt;&amp;请假"/>"#, ""));
    let mut marks = Marks::default();
    marks.add(id, Mark::Matched);
    marks.explain(id, Mark::Blocked, "</title>\u{1}".into());
    marks.add(id, Mark::NeverSeen);
    let svg = diagram.svg(&marks);
    let document = roxmltree::Document::parse(&svg).unwrap();
    let group = document.descendants().find(|node| node.attribute("data-element") == Some(id)).unwrap();
    assert_eq!(group.attribute("data-mark"), Some("blocked"));
    let texts: Vec<_> =
        document.descendants().filter(|node| node.is_element()).filter_map(|node| node.text()).collect();
    assert_eq!(texts, ["<b>&请假 (\"><script>): blocked\n</title> ", "<b>&请假", "blocked"]);
}

#[test]
fn names_break_between_words_and_end_in_an_ellipsis() {
    let lines = |text| Caption::wrap(text, 60.0, 2).lines;
    assert_eq!(lines("Review\nreceipts"), ["Review", "receipts"]);
    assert_eq!(lines("managerApproval"), ["manager", "Approval"]);
    assert_eq!(lines("部门领导审批请假申请单据"), ["部门领导审", "批请假申…"]);
}

#[test]
fn what_is_no_model_is_refused() {
    for model in ["", "<definitions", "{}", "<definitions/>"] {
        assert!(Diagram::read(model.as_bytes(), "p").is_err(), "{model}");
    }
    let deep = format!("{}{}", r#"<subProcess id="s">"#.repeat(1000), "</subProcess>".repeat(1000));
    assert_eq!(draw(&file(&deep, "")).picture.shapes.len(), 129);
}
