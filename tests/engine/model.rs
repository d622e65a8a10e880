//! Short ways to write BPMN.

/// Elements, and flows along each path of ids. An id that no element declares is a start event if it begins with
/// `start`, an end event if it begins with `end`, and else a user task. `a ?x b` takes the flow only if `${x}`.
pub fn scope(elements: &str, paths: &[&str]) -> String {
    let mut xml = elements.to_owned();
    for path in paths {
        let (mut from, mut condition) = (None, String::new());
        for id in path.split(' ') {
            if let Some(test) = id.strip_prefix('?') {
                condition = format!("<conditionExpression>${{{test}}}</conditionExpression>");
                continue;
            }
            if !xml.contains(&format!(r#" id="{id}""#)) {
                let event = ["start", "end"].into_iter().find(|kind| id.starts_with(kind));
                xml += &format!(r#"<{} id="{id}"/>"#, event.map_or("userTask".into(), |kind| format!("{kind}Event")));
            }
            if let Some(from) = from.replace(id) {
                let condition = std::mem::take(&mut condition);
                xml += &format!(
                    r#"<sequenceFlow id="{from}-{id}" sourceRef="{from}" targetRef="{id}">{condition}</sequenceFlow>"#
                );
            }
        }
    }
    xml
}

/// The process that scripts start.
pub fn main(elements: &str, paths: &[&str]) -> String {
    process("main", elements, paths)
}

pub fn process(key: &str, elements: &str, paths: &[&str]) -> String {
    format!(r#"<process id="{key}">{}</process>"#, scope(elements, paths))
}

pub fn sub_process(id: &str, elements: &str, paths: &[&str]) -> String {
    format!(r#"<subProcess id="{id}">{}</subProcess>"#, scope(elements, paths))
}

/// An event sub-process whose start event, `on_ID`, has this definition.
pub fn handler(id: &str, interrupting: bool, definition: &str, elements: &str, paths: &[&str]) -> String {
    let start = format!(r#"<startEvent id="on_{id}" isInterrupting="{interrupting}">{definition}</startEvent>"#);
    format!(r#"<subProcess id="{id}" triggeredByEvent="true">{}</subProcess>"#, scope(&(start + elements), paths))
}

pub fn boundary(id: &str, host: &str, interrupting: bool, definition: &str) -> String {
    format!(
        r#"<boundaryEvent id="{id}" attachedToRef="{host}" cancelActivity="{interrupting}">{definition}</boundaryEvent>"#
    )
}

/// A fork `fork` and a join `join` of one kind.
pub fn gateways(kind: &str) -> String {
    format!(r#"<{kind}Gateway id="fork"/><{kind}Gateway id="join"/>"#)
}

pub fn extensions(elements: &str) -> String {
    format!("<extensionElements>{elements}</extensionElements>")
}

pub fn timer(kind: &str, value: &str) -> String {
    format!("<timerEventDefinition><time{kind}>{value}</time{kind}></timerEventDefinition>")
}

pub const MESSAGE: &str = r#"<messageEventDefinition messageRef="note"/>"#;
pub const SIGNAL: &str = r#"<signalEventDefinition signalRef="bell"/>"#;
pub const ERROR: &str = r#"<errorEventDefinition errorRef="fault"/>"#;
pub const TERMINATE: &str = "<terminateEventDefinition/>";

/// A file with these processes, which declares what the constants above refer to.
pub fn file(processes: &str) -> String {
    format!(
        r#"<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:flowable="http://flowable.org/bpmn"
             targetNamespace="test">
           <message id="note" name="note"/><signal id="bell" name="bell"/><error id="fault" errorCode="E1"/>
           {processes}</definitions>"#
    )
}
