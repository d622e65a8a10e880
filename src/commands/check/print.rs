//! Prints a report for people or for programs.

use std::fmt::Display;
use std::io::{self, Write};

use flowshift_engine::definition::{Code, Finding, FindingKind, Verdict};

use super::report::{Process, Report, Summary};

pub fn json(output: &mut impl Write, report: &Report) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *output, report)?;
    writeln!(output)
}

pub fn text(output: &mut impl Write, report: &Report) -> io::Result<()> {
    for file in &report.files {
        if !file.findings.is_empty() {
            let is_flow = file.findings.iter().any(|finding| finding.code == Code::BadFlow);
            let summary = if is_flow { "not a valid flow" } else { verdict(Verdict::of(&file.findings)) };
            line(output, format_args!("{}: {summary}", file.file))?;
            findings(output, &file.file, &file.findings)?;
        }
        for process in &file.processes {
            line(output, format_args!("{}: {}: {}", file.file, title(process), verdict(process.verdict)))?;
            findings(output, &file.file, &process.findings)?;
            list(output, "  calls the hosts", &process.needs.hosts)?;
        }
    }
    summary(output, &report.summary)
}

fn title(process: &Process) -> String {
    match &process.deployed {
        None => process.key.to_string(),
        Some(deployed) if deployed.tenant.is_empty() => format!("{} version {}", process.key, deployed.version),
        Some(deployed) => format!("{} version {} of tenant {}", process.key, deployed.version, deployed.tenant),
    }
}

fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Native => "native",
        Verdict::NativeOnceBound => "native once bound",
        Verdict::Blocked => "stays on Flowable",
        Verdict::Rejected => "Flowable would reject it",
    }
}

/// Each line starts with `FILE:LINE`, which editors and terminals can open.
fn findings(output: &mut impl Write, file: &str, findings: &[Finding]) -> io::Result<()> {
    for Finding { kind, code, line: number, element, message } in findings {
        let kind = match kind {
            FindingKind::Warning => "warning",
            FindingKind::Unbound => "unbound",
            FindingKind::Blocker => "blocker",
            FindingKind::Rejected => "rejected",
        };
        let element = element.as_ref().map_or_else(String::new, |id| format!("{id}: "));
        line(output, format_args!("  {file}:{number}: {kind}: {element}{message} [{code}]"))?;
    }
    Ok(())
}

fn summary(output: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Summary { native, native_once_bound, blocked, rejected, .. } = summary;
    writeln!(
        output,
        "\n{native} native, {native_once_bound} native once bound, {blocked} blocked, {rejected} rejected"
    )?;
    list(output, "Hosts to allow with --allow-host", &summary.hosts)?;
    if summary.sends_mail {
        writeln!(output, "Mail tasks need an SMTP server: see `flowshift serve --help`.")?;
    }
    if *native_once_bound > 0 {
        writeln!(
            output,
            "--write-bindings FILE writes a skeleton of the missing bindings; pass it back with --bindings."
        )?;
    }
    Ok(())
}

fn list<'a>(output: &mut impl Write, title: &str, items: impl IntoIterator<Item = &'a String>) -> io::Result<()> {
    let items: Vec<&str> = items.into_iter().map(String::as_str).collect();
    if items.is_empty() { Ok(()) } else { line(output, format_args!("{title}: {}", items.join(", "))) }
}

/// A model's text must not start a line of its own or steer the terminal.
fn line(output: &mut impl Write, text: impl Display) -> io::Result<()> {
    writeln!(output, "{}", text.to_string().replace(char::is_control, " "))
}
