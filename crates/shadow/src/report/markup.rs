//! The report as one self-contained HTML page, and as JUnit XML.
//!
//! The templates escape all but the diagrams, which come escaped.

use askama::Template;

use super::Report;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    title: &'a str,
    report: &'a Report,
}

#[derive(Template)]
#[template(path = "junit.xml")]
struct JUnit<'a> {
    report: &'a Report,
}

impl Report {
    pub fn html(&self, title: &str) -> String {
        Page { title, report: self }.to_string()
    }

    /// A test suite for each definition, with a failure for each group of divergences.
    pub fn junit(&self) -> String {
        JUnit { report: self }.to_string()
    }
}

impl super::DefinitionReport {
    /// Its test cases, and how many of them are skipped.
    fn cases(&self) -> (usize, usize) {
        let skipped = self.evidence.unverified.len();
        (usize::from(self.evidence.counts.transitions.matched > 0) + self.evidence.divergences.len() + skipped, skipped)
    }
}

fn line_class(line: &str) -> &'static str {
    match line.as_bytes().first() {
        Some(b'-') => "flowable",
        Some(b'+') => "native",
        _ => "same",
    }
}
