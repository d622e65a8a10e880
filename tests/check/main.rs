//! `flowshift check`: what it finds in a model, and how the command takes its input and reports.

mod beans;
mod command;
mod findings;
mod rejections;
mod robustness;

use flowshift_engine::Dialect;
use flowshift_engine::definition::{self, Finding, Model, NothingBound};
use flowshift_harness::models::{chain, process};

/// A model that leads from a start event through the element with the id `x` to an end event. `x` is on line 5.
fn around(key: &str, element: &str) -> String {
    let flows = chain(&["start", "x", "end"]);
    process(key, &format!("{element}\n<startEvent id=\"start\"/><endEvent id=\"end\"/>\n{flows}"))
}

/// The element with one child under `extensionElements`.
fn extended(tag: &str, attributes: &str, extension: &str) -> String {
    format!("<{tag} id=\"x\" {attributes}><extensionElements>{extension}</extensionElements></{tag}>")
}

fn read(xml: impl AsRef<[u8]>) -> Model {
    definition::read(xml.as_ref(), Dialect::V7, &NothingBound)
}

fn all_findings(model: &Model) -> Vec<&Finding> {
    model.findings.iter().chain(model.processes.iter().flat_map(|process| &process.findings)).collect()
}
