//! CPU time and memory of running processes, from `/proc`.

use std::fs;

/// The kernel reports CPU time in hundredths of a second on every architecture that Rust targets.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system seconds of a process and its descendants, running or ended: PostgreSQL's backends and Redis's
/// rewrites of its log count.
pub fn cpu_seconds(root: u32) -> f64 {
    let ticks: f64 = family(root).into_iter().filter_map(stat).map(|fields| fields[11..15].iter().sum::<f64>()).sum();
    ticks / TICKS_PER_SECOND
}

/// User and system seconds of the benchmark itself.
pub fn own_cpu_seconds() -> f64 {
    stat(std::process::id()).map_or(0.0, |fields| (fields[11] + fields[12]) / TICKS_PER_SECOND)
}

/// Resident MiB of a process and its descendants, with each shared page counted once.
pub fn resident_mib(root: u32) -> f64 {
    family(root).into_iter().filter_map(mib).sum()
}

pub fn own_resident_mib() -> f64 {
    mib(std::process::id()).unwrap_or_default()
}

fn mib(pid: u32) -> Option<f64> {
    let summary = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kib =
        summary.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse::<f64>().ok());
    Some(kib? / 1024.0)
}

fn family(root: u32) -> Vec<u32> {
    let processes = fs::read_dir("/proc").expect("the benchmark needs Linux").flatten();
    let parents: Vec<(u32, u32)> = processes
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter_map(|pid| Some((pid, stat(pid)?[1] as u32)))
        .collect();
    let mut family = vec![root];
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(parents.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| pid));
        next += 1;
    }
    family
}

/// The fields of `/proc/PID/stat` after the program's name: state, parent, and so on, as in proc(5).
fn stat(pid: u32) -> Option<Vec<f64>> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let (_, fields) = line.rsplit_once(") ")?;
    Some(fields.split(' ').map(|field| field.parse().unwrap_or_default()).collect())
}
