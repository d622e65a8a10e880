//! Reads BPMN 2.0 XML as Flowable's converters do.
//!
//! The reader is an allow-list. [`tag`] remembers each element and attribute that was asked for, and [`leftovers`]
//! turns the rest into blockers. So a construct can be called native only if some code here has read it.

mod calls;
mod crowding;
mod data;
mod declarations;
mod events;
mod forms;
mod grammar;
mod handlers;
mod leftovers;
mod nodes;
mod observers;
mod process;
mod schema;
mod services;
mod tag;
mod user_tasks;

use roxmltree::{Document, Node};

use self::declarations::Declarations;
use self::tag::{BPMN, Source, Tag};
use super::{Bound, Code, Compiler, Findings, Model, Place};
use crate::{Dialect, Limits};

/// The ceiling of [`Limits::model_bytes`].
pub const MAX_MODEL_BYTES: usize = 64 << 20;

/// What Flowable's validators allow for an id, a name or a namespace.
const LONGEST_NAME: usize = 255;
const LONGEST_DOCUMENTATION: usize = 2000;

/// Compiles every process in a BPMN file, and finds everything that is wrong with it or keeps it on Flowable.
pub fn read(bytes: &[u8], dialect: Dialect, bound: &dyn Bound) -> Model {
    read_within(bytes, dialect, bound, Limits::default())
}

/// Like [`read`], under other limits than the default ones.
pub fn read_within(bytes: &[u8], dialect: Dialect, bound: &dyn Bound, limits: Limits) -> Model {
    let (mut findings, limits) = (Findings::default(), limits.capped());
    if bytes.len() > limits.model_bytes {
        findings.add(Code::OverLimit, Place::line(1), too_large(limits));
        return Model::new(Vec::new(), findings);
    }
    // Flowable decodes every model as UTF-8, whatever the file declares (`BpmnXMLConverter.convertToBpmnModel`).
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    let source = Source::new(&text);
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        let message =
            format!("the file starts with a {} byte order mark: save it as UTF-8 without one", encoding.name());
        findings.add(Code::ByteOrderMark, Place::line(1), message);
    } else if is_garbled {
        let line = source.line(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let message = "this text is not UTF-8, and Flowable garbles it whatever the file declares: save it as UTF-8";
        findings.add(Code::NotUtf8, Place::line(line), message);
    }
    if limits != Limits::CEILINGS
        && let Some(offset) = crowding::first_crowded_tag(&text)
    {
        let message = format!("there are more than {} attributes on a tag, or prefixes in the file", crowding::MOST);
        findings.add(Code::OverLimit, Place::line(source.line(offset)), message);
        return Model::new(Vec::new(), findings);
    }
    let processes = match Document::parse(&text) {
        Ok(document) => {
            read_definitions(Tag::new(document.root_element(), &source), dialect, bound, limits, &mut findings)
        }
        Err(roxmltree::Error::DtdDetected) => {
            let line = source.line(text.find("<!DOCTYPE").unwrap_or(0));
            findings.add(Code::Doctype, Place::line(line), "a DOCTYPE is not read: remove it");
            Vec::new()
        }
        Err(error) => {
            use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream};
            let is_cut = matches!(error, UnclosedRootNode | UnexpectedEndOfStream);
            let line = if is_cut { source.line(text.trim_end().len()) } else { error.pos().row };
            findings.add(Code::MalformedXml, Place::line(line), format!("this is not well-formed XML: {error}"));
            Vec::new()
        }
    };
    Model::new(processes, findings)
}

pub(super) fn too_large(limits: Limits) -> String {
    format!("the file is over the limit of {} bytes (--max-model-bytes)", limits.model_bytes)
}

fn read_definitions(
    root: Tag<'_>,
    dialect: Dialect,
    bound: &dyn Bound,
    limits: Limits,
    findings: &mut Findings,
) -> Vec<super::Process> {
    if root.name() != "definitions" || root.namespace() != BPMN {
        let message = format!("this is not BPMN 2.0: its root must be definitions, in the namespace {BPMN}");
        findings.add(Code::Schema, root.place(), message);
        return Vec::new();
    }
    if is_too_deep(root.node, limits.nesting) {
        let message = format!("elements are nested more than {} deep (--max-nesting)", limits.nesting);
        findings.add(Code::OverLimit, root.place(), message);
        return Vec::new();
    }
    schema::validate(root, findings);
    let declarations = Declarations::read(root, findings);
    let mut processes = Vec::new();
    for tag in root.children("process") {
        let Some(key) = tag.attribute("id") else { continue };
        let is_executable = tag.attribute("isExecutable").is_none_or(|text| text.is("true"));
        let process = process::read(tag, key.value, &declarations, Compiler::new(dialect, bound, limits));
        if is_executable {
            processes.push(process);
        } else {
            findings.add_rejections_of_unexecuted(process);
        }
    }
    if processes.is_empty() {
        findings.add(Code::NotExecutable, root.place(), "the file has no process with an id and isExecutable=\"true\"");
    }
    leftovers::report(root, findings);
    processes
}

fn is_too_deep(node: Node<'_, '_>, levels: usize) -> bool {
    node.children().filter(Node::is_element).any(|child| levels <= 1 || is_too_deep(child, levels - 1))
}
