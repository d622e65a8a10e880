//! Due dates and timers: Flowable's three business calendars, `TimerUtil` and `TimerJobEntityManagerImpl`.

use super::cron::Cron;
use super::interval::{Interval, parts};
use super::period::{Grammar, Period, resolve};
use super::{LocalDateTime, Result, TimeZone, Timestamp, iso, malformed};
use crate::definition::TimerKind;
use crate::value::Value;
use crate::{Dialect, Error};

/// The clock of Flowable's JVM.
#[derive(Clone, Copy, Debug)]
pub struct Calendar<'a> {
    pub now: Timestamp,
    pub zone: &'a TimeZone,
    pub dialect: Dialect,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Firing {
    pub due: Timestamp,
    /// The cycle as a job stores it: with its start, and with this firing among those that remain.
    pub repeat: Option<String>,
}

/// Whether a timer's literal text can be scheduled. [`Error::Unsupported`] means that Flowable may accept it.
pub fn check_timer(kind: TimerKind, text: &str, dialect: Dialect) -> Result<()> {
    let calendar = Calendar { now: Timestamp::default(), zone: &TimeZone::UTC, dialect };
    calendar.first_firing(kind, &text.into(), false).map(drop)
}

impl Calendar<'_> {
    /// What a user task's `dueDate` expression means.
    pub fn task_due_date(&self, value: &Value) -> Result<Option<Timestamp>> {
        match value {
            Value::Null => Ok(None),
            Value::String(text) => self.date_or_period(text).map(Some),
            Value::Date(date) => Ok(Some(*date)),
            _ if self.dialect.schedules_java_time() && is_java_time(value) => self.instant_of(value).map(Some),
            Value::Opaque(_) => Err(opaque()),
            _ => {
                Err(Error::IllegalArgument("Due date expression does not resolve to a Date or Date string".to_owned()))
            }
        }
    }

    /// `repeats` is false for a timer that ends its own reason to wait: an interrupting or an intermediate one.
    pub fn first_firing(&self, kind: TimerKind, value: &Value, repeats: bool) -> Result<Firing> {
        let repeats = repeats && kind == TimerKind::Cycle;
        let Value::String(text) = value else {
            let is_local = matches!(value, Value::LocalDate(_) | Value::LocalDateTime(_));
            return match self.instant_of(value)? {
                _ if repeats || is_local && !self.dialect.schedules_java_time() => Err(not_a_time()),
                due => Ok(Firing { due, repeat: None }),
            };
        };
        let due = match kind {
            TimerKind::Date => self.date_or_period(text)?,
            TimerKind::Duration => Interval::parse(text, self)?.due(None, self)?,
            TimerKind::Cycle => self
                .cycle(text, None)?
                .ok_or_else(|| Error::Failed(format!("Due date could not be determined for timer job {text}")))?,
        };
        Ok(Firing { due, repeat: repeats.then(|| self.anchored(text)) })
    }

    /// What a cycle's `endDate` expression means.
    pub fn end_date(&self, value: &Value) -> Result<Timestamp> {
        match value {
            Value::String(text) => iso::parse(text, self),
            Value::Date(date) => Ok(*date),
            _ => Err(not_a_time()),
        }
    }

    /// Whether `due` is not past the end, which is `end` or else the one in the cycle.
    pub fn is_within(&self, repeat: Option<&str>, end: Option<Timestamp>, due: Timestamp) -> Result<bool> {
        let end = match (end, repeat) {
            (None, Some(cycle)) if cycle.starts_with('R') => Interval::parse(cycle, self)?.end,
            _ => end,
        };
        Ok(end.is_none_or(|end| due <= end))
    }

    /// The firing after the one that stored `repeat`. `declared` is the model's `timeCycle`, not evaluated.
    pub fn next_firing(&self, repeat: &str, declared: &str, end: Option<Timestamp>) -> Result<Option<Firing>> {
        let repeat = match count(repeat)? {
            Some(0 | 1) => return Ok(None),
            Some(times @ 2..) => format!("R{}/{}", times - 1, parts(repeat)[1..].join("/")),
            _ => repeat.to_owned(),
        };
        let Some(due) = self.cycle(&repeat, Some(count(declared)?.unwrap_or(i32::MAX)))? else { return Ok(None) };
        Ok(self.is_within(Some(&repeat), end, due)?.then_some(Firing { due, repeat: Some(repeat) }))
    }

    /// A `failedJobRetryTimeCycle`: the attempts in all, and when the next is due.
    pub fn retry_cycle(&self, text: &str) -> Result<(i32, Timestamp)> {
        let interval = Interval::parse(text, self)?;
        Ok((interval.times(), interval.due(None, self)?))
    }

    fn date_or_period(&self, text: &str) -> Result<Timestamp> {
        if !text.starts_with('P') {
            return iso::parse(text, self);
        }
        let grammar = if self.dialect.reads_dates_with_joda() { Grammar::Joda } else { Grammar::JavaTime };
        Period::parse(text, grammar).ok_or_else(|| malformed(text))?.after_by_wall_clock(self.now, self.zone, grammar)
    }

    fn cycle(&self, text: &str, declared: Option<i32>) -> Result<Option<Timestamp>> {
        match text.starts_with('R') {
            true => Interval::parse(text, self)?.due(declared, self).map(Some),
            false => Ok(Cron::parse(text)?.next(self.now, self.zone)),
        }
    }

    /// A cycle with no start of its own gets the present as its start.
    fn anchored(&self, cycle: &str) -> String {
        if !cycle.starts_with('R') || parts(cycle).len() != 2 {
            return cycle.to_owned();
        }
        cycle.replace('/', &format!("/{}/", self.now.iso_text(self.zone, self.dialect)))
    }

    fn instant_of(&self, value: &Value) -> Result<Timestamp> {
        let local = |wall: LocalDateTime| resolve(wall.to_civil(), self.zone, |before, _| before);
        match value {
            Value::Date(instant) | Value::Instant(instant) => Ok(*instant),
            Value::LocalDate(date) => local(date.at_midnight()),
            Value::LocalDateTime(wall) => local(*wall),
            Value::Opaque(_) => Err(opaque()),
            _ => Err(not_a_time()),
        }
    }
}

/// The number after `R`.
fn count(cycle: &str) -> Result<Option<i32>> {
    match parts(cycle)[..] {
        [first, _, ..] if first.len() > 1 && first.starts_with('R') => {
            first[1..].parse().map(Some).map_err(|_| malformed(cycle))
        }
        _ => Ok(None),
    }
}

fn is_java_time(value: &Value) -> bool {
    matches!(value, Value::Instant(_) | Value::LocalDate(_) | Value::LocalDateTime(_))
}

fn not_a_time() -> Error {
    Error::Failed("Timer was not configured with a valid duration/time".to_owned())
}

/// It may be a Joda time or a `Duration`, which Flowable takes.
fn opaque() -> Error {
    Error::Unsupported("a serialized Java object as a date is not available natively".to_owned())
}
