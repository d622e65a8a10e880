//! Prints what an import, a finalization or a rollback did.

use std::io::{self, Write};

use flowshift_import::{Finding, Identities, Report};

use crate::commands::{Verdict, print};

/// The words in which one kind of run is reported.
pub struct Wording {
    /// In a real run, then in a dry one.
    pub moved: Option<[&'static str; 2]>,
    pub already: &'static str,
    pub left: &'static str,
    /// What a dry run says besides.
    pub plan: &'static str,
}

impl Wording {
    pub(super) const IMPORT: Self = Self {
        moved: Some(["Moved to the native engine", "Would move to the native engine"]),
        already: "Moved by an earlier run",
        left: "Staying on Flowable",
        plan: "Each running instance would be suspended with PUT runtime/process-instances/ID, and would stay suspended.",
    };
    pub(super) const VERIFY: Self = Self { moved: None, already: "Originals that are unchanged", left: "", plan: "" };
    pub(super) const FINALIZE: Self = Self {
        moved: Some(["Originals deleted from Flowable", "Originals that would be deleted from Flowable"]),
        already: "",
        left: "Kept until --force is given",
        plan: "Each would be deleted through REST with its history. Flowable's engine-wide event listeners see that.",
    };
}

pub fn conclude(report: &Report, wording: &Wording, json: bool) -> anyhow::Result<Verdict> {
    print(|out| match json {
        true => writeln!(out, "{}", serde_json::to_string_pretty(report)?),
        false => describe(out, report, wording),
    })?;
    Ok(if report.has_findings() { Verdict::Findings } else { Verdict::AllWell })
}

pub(super) fn conclude_identities(copied: &Identities, dry_run: bool, json: bool) -> anyhow::Result<Verdict> {
    let Identities { users, groups, memberships } = copied;
    let verb = if dry_run { "Would copy" } else { "Copied" };
    let text =
        format!("{verb} {users} users, {groups} groups and {memberships} memberships. Passwords are not copied.");
    print(|out| writeln!(out, "{}", if json { serde_json::to_string_pretty(copied)? } else { text }))?;
    Ok(Verdict::AllWell)
}

fn describe(out: &mut impl Write, report: &Report, wording: &Wording) -> io::Result<()> {
    if let Some(moved) = wording.moved {
        writeln!(out, "{}: {}", moved[usize::from(report.dry_run)], report.moved)?;
    }
    for (definition, count) in &report.definitions {
        writeln!(out, "  {count:>7}  {definition}")?;
    }
    if report.already_moved > 0 || wording.moved.is_none() {
        writeln!(out, "{}: {}", wording.already, report.already_moved)?;
    }
    findings(out, wording.left, &report.left)?;
    findings(out, "Originals changed behind the gateway's back", &report.changed_originals)?;
    findings(out, "Warnings", &report.warnings)?;
    if let Some(backup) = &report.backup {
        writeln!(out, "The longest pause for clients was {} ms", report.longest_pause_millis)?;
        writeln!(out, "The source rows are saved in {}", backup.display())?;
    }
    if report.dry_run {
        writeln!(out, "\n{}", wording.plan)?;
    }
    statements(out, "The SQL that it runs, all of it read-only:", &report.sql)?;
    statements(
        out,
        "On a large database, create these first, or each batch scans the table:",
        &report.suggested_indexes,
    )?;
    if report.interrupted {
        writeln!(out, "Interrupted. Run the same command to go on.")?;
    }
    Ok(())
}

/// Groups the ids that share a definition and a reason.
fn findings(out: &mut impl Write, title: &str, findings: &[Finding]) -> io::Result<()> {
    if !findings.is_empty() {
        writeln!(out, "{title}: {}", findings.len())?;
    }
    let mut sorted: Vec<_> = findings.iter().collect();
    sorted.sort_by_key(|finding| (&finding.definition, &finding.reason));
    for group in sorted.chunk_by(|a, b| (&a.definition, &a.reason) == (&b.definition, &b.reason)) {
        // A reason may have several lines, and may quote a user's text.
        let lines: Vec<_> = group[0].reason.lines().map(|line| line.replace(char::is_control, " ")).collect();
        writeln!(out, "  {}: {}", group[0].definition, lines.join("\n  "))?;
        group.iter().try_for_each(|finding| writeln!(out, "    {}", finding.id))?;
    }
    Ok(())
}

fn statements(out: &mut impl Write, title: &str, statements: &[String]) -> io::Result<()> {
    if !statements.is_empty() {
        writeln!(out, "\n{title}")?;
    }
    statements.iter().try_for_each(|statement| writeln!(out, "  {statement};"))
}
