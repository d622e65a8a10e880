//! Checks `--timezone`. The tables hold wall times and REST gives true instants, so one row read both ways shows the offset.

use std::collections::HashSet;
use std::fmt;

use flowshift_engine::time::{LocalDateTime, TimeZone, Timestamp};
use flowshift_flowable::upstream::escape;
use futures_util::TryStreamExt;
use serde_json::Value as Json;

use crate::source::rows::{Job, PastInstance, Task};
use crate::source::{Row, Source, Table, WallTime};
use crate::{Engines, Error};

const MINUTE: i64 = 60_000;
/// Any two zones are a multiple of the first apart, and at most the second.
const OFFSET_STEP: i64 = 15 * MINUTE;
const WIDEST_OFFSET: i64 = 26 * 60 * MINUTE;
/// The sampling ends once REST has failed to show more rows than this.
const MOST_UNKNOWN: u32 = 50;

#[derive(Debug, thiserror::Error)]
pub struct WrongZone {
    what: String,
    stored: WallTime,
    shown: Timestamp,
    zone: TimeZone,
}

impl WrongZone {
    /// The error, if `shown` is `stored` in another zone. Any other difference is a change to the row.
    fn between(what: String, stored: WallTime, shown: Timestamp, zone: &TimeZone) -> Option<Self> {
        let error = (stored.in_zone(zone).millis() - shown.millis()).abs();
        let is_offset = error != 0 && error % OFFSET_STEP == 0 && error <= WIDEST_OFFSET;
        is_offset.then(|| Self { what, stored, shown, zone: zone.clone() })
    }
}

impl fmt::Display for WrongZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, stored, shown, zone } = self;
        let offset = |instant: Timestamp| {
            let minutes = (stored.as_utc_millis() - instant.millis()) / MINUTE;
            format!("{}{:02}:{:02}", if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60, minutes.abs() % 60)
        };
        write!(
            f,
            "--timezone {} is not the zone of Flowable's JVM: {what} is stored as {stored} and shown by REST as {shown}, \
             an offset of {} where that zone has {}",
            zone.iana_name().unwrap_or_default(),
            offset(*shown),
            offset(stored.in_zone(zone)),
        )
    }
}

/// Compares one row for each month of the year and each kind of column, since zones differ by season and MySQL
/// shifts `TIMESTAMP` but not `DATETIME`.
pub async fn check(engines: Engines<'_>, source: &Source, zone: &TimeZone) -> Result<(), Error> {
    let tasks: Vec<Task> = first_page(source, Table::Tasks, |row: &Task| &row.id).await?;
    let timers: Vec<Job> = first_page(source, Table::TimerJobs, |row: &Job| &row.id).await?;
    let instances: Vec<PastInstance> = first_page(source, Table::PastInstances, |row: &PastInstance| &row.id).await?;

    let tasks = tasks.iter().filter(|task| task.scope_type.is_none());
    let timers = timers.iter().filter(|timer| timer.definition.is_some());
    let samples = (tasks.clone().map(|row| ("/runtime/tasks", "createTime", &row.id, row.created)))
        .chain(tasks.map(|row| ("/runtime/tasks", "dueDate", &row.id, row.due)))
        .chain(timers.map(|row| ("/management/timer-jobs", "dueDate", &row.id, row.due)))
        .chain(instances.iter().map(|row| ("/history/historic-process-instances", "startTime", &row.id, row.started)));

    let (mut compared, mut unknown) = (HashSet::new(), 0);
    for (list, field, id, stored) in samples {
        let Some(stored) = stored else { continue };
        let kind = (list, field, LocalDateTime::from_wall_millis(stored.as_utc_millis()).to_civil().month());
        if compared.contains(&kind) || unknown > MOST_UNKNOWN {
            continue;
        }
        let row: Option<Json> = engines.upstream.find(&format!("{list}/{}", escape(id))).await?;
        let Some(shown) = row.and_then(|row| instant(&row[field])) else {
            unknown += 1;
            continue;
        };
        compared.insert(kind);
        if let Some(wrong) = WrongZone::between(format!("the {field} of {list}/{id}"), stored, shown, zone) {
            return Err(wrong.into());
        }
    }
    if compared.is_empty() && unknown > 1 { Err(Error::OtherFlowable) } else { Ok(()) }
}

/// A time in one of Flowable's answers.
pub fn instant(field: &Json) -> Option<Timestamp> {
    field.as_str()?.parse::<jiff::Timestamp>().ok().map(Timestamp::from)
}

async fn first_page<R: Row>(source: &Source, table: Table, id: fn(&R) -> &str) -> Result<Vec<R>, Error> {
    Ok(std::pin::pin!(source.scan(table, id)).try_next().await?.unwrap_or_default())
}
