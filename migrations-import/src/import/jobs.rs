//! Keeps the fence away from jobs that are running.
//!
//! Suspending takes a job's lock away. If the job had begun, its outside effects stand and it runs again.

use flowshift_engine::Name;
use flowshift_engine::time::{TimeZone, Timestamp};

use crate::Obstacle;
use crate::source::rows::Job;
use crate::source::{TreeRows, WallTime};

/// Covers the time until the tree is suspended, and a clock that is a little off Flowable's.
const MARGIN_MILLIS: i64 = 2000;

/// Refuses a tree with a locked job and, unless this is the last try, one with a job that an executor could take now.
pub fn check(rows: &TreeRows, zone: &TimeZone, now: Timestamp, is_last_try: bool) -> Result<(), Obstacle> {
    let is_ahead = |time: Option<WallTime>| time.is_some_and(|time| time.in_zone(zone) > now);
    if let Some(job) = rows.all_jobs().find(|job| job.lock_owner.is_some() && is_ahead(job.locked_until)) {
        return Err(Obstacle::Locked(job.id.to_string()));
    }
    match rows.jobs.iter().chain(&rows.timer_jobs).find(|job| is_due(job, zone, now)) {
        Some(job) if !is_last_try => Err(Obstacle::Due(job.id.to_string())),
        _ => Ok(()),
    }
}

/// The jobs that Flowable could have begun just as the import suspended their instance.
pub fn exposed(rows: &TreeRows, fenced: &[Name], zone: &TimeZone, now: Timestamp) -> Vec<String> {
    let is_fenced = |job: &&Job| job.instance.as_ref().is_some_and(|instance| fenced.contains(instance));
    let jobs = rows.suspended_jobs.iter().filter(is_fenced).filter(|job| !job.is_external() && is_due(job, zone, now));
    jobs.map(|job| job.id.to_string()).collect()
}

fn is_due(job: &Job, zone: &TimeZone, now: Timestamp) -> bool {
    job.due.is_none_or(|due| due.in_zone(zone) <= now.plus_millis(MARGIN_MILLIS))
}
