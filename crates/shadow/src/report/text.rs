//! The report for a terminal.

use std::fmt::{self, Formatter};

use super::{DefinitionReport, Percentiles, Report};
use crate::evidence::Divergence;
use crate::text::{counted, printable};

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for definition in self.with_traffic() {
            write_definition(f, definition)?;
        }
        let idle: Vec<_> = self.definitions.iter().filter(|it| it.evidence == crate::Evidence::default()).collect();
        if !idle.is_empty() {
            writeln!(f, "No traffic compared:")?;
            idle.iter()
                .try_for_each(|definition| writeln!(f, "  {}: {}", definition.title(), definition.standing()))?;
            writeln!(f)?;
        }
        if !self.latency.is_empty() {
            writeln!(f, "{:<50} {:>24} {:>24}", "Milliseconds, p50 / p99 (requests)", "Flowable", "native, in memory")?;
            for row in &self.latency {
                writeln!(f, "  {:<48} {:>24} {:>24}", row.request, row.flowable, row.native)?;
            }
            writeln!(f)?;
        }
        for note in &self.notes {
            writeln!(f, "Note: {}", printable(note))?;
        }
        if self.waiting > 0 {
            writeln!(f, "Still to be compared: {}.", counted(self.waiting, "flow"))?;
        }
        let [(_, flows), ..] = self.totals.lines();
        writeln!(f, "All flows: {flows}.")
    }
}

fn write_definition(f: &mut Formatter<'_>, definition: &DefinitionReport) -> fmt::Result {
    writeln!(f, "{}: {}", definition.title(), definition.standing())?;
    for (label, text) in definition.evidence.counts.lines() {
        writeln!(f, "  {label:<12} {text}")?;
    }
    let coverage = &definition.coverage;
    writeln!(f, "  {:<12} {} of {} elements and sequence flows", "Coverage", coverage.seen, coverage.total)?;
    for (label, text) in definition.remarks() {
        writeln!(f, "  {label}: {}", printable(&text))?;
    }
    for divergence in &definition.evidence.divergences {
        writeln!(f)?;
        write!(f, "{divergence}")?;
    }
    if !definition.missing().is_empty() {
        writeln!(f, "\n  Before it is ready:")?;
        definition.missing().iter().try_for_each(|missing| writeln!(f, "  - {}", printable(missing)))?;
    }
    writeln!(f)
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:.2} / {:.2} ({})", self.p50_millis, self.p99_millis, self.count))
    }
}

/// Shows the first example in full.
impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let element = printable(&self.element);
        writeln!(f, "  The engines part at {element}, over {} ({})", self.field, counted(self.count, "flow"))?;
        let Some((example, others)) = self.examples.split_first() else { return Ok(()) };
        writeln!(f, "    Flowable  {}", example.flowable)?;
        writeln!(f, "    native    {}", example.native)?;
        writeln!(f, "    instance  {} at {}", printable(&example.instance), example.at)?;
        if let Some(request) = &example.request {
            writeln!(f, "    request   {request}")?;
        }
        if !others.is_empty() {
            let instances: Vec<_> = others.iter().map(|other| printable(&other.instance)).collect();
            writeln!(f, "    also      {}", instances.join(", "))?;
        }
        if !example.diff.is_empty() {
            writeln!(f, "\n    --- Flowable\n    +++ native")?;
            example.diff.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        Ok(())
    }
}
