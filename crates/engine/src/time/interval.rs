//! ISO intervals, repeating or not, as Flowable's `DurationHelper` reads them: `PT5M`, `R3/START/P1D`, `R/P1D/END`.

use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

use super::period::{Grammar, Period, resolve};
use super::{Calendar, Result, Timestamp, iso, malformed, unusual};
use crate::Error;
use crate::value::Value;

/// Days and months differ in length, so they are added one at a time. This is 136 years of days.
const MOST_STEPS: i64 = 50_000;

pub(super) struct Interval {
    repeats: Repeats,
    start: Timestamp,
    period: Period,
    pub end: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeats {
    No,
    Times(i32),
    Forever,
}

impl Interval {
    pub fn parse(text: &str, calendar: &Calendar) -> Result<Self> {
        let parts = parts(text);
        let (repeats, rest) = match &parts[..] {
            [_, _, _, _, ..] => return Err(malformed(text)),
            ["R", rest @ ..] => (Repeats::Forever, rest),
            [first, rest @ ..] if first.starts_with('R') => {
                (Repeats::Times(first[1..].parse().map_err(|_| malformed(text))?), rest)
            }
            rest => (Repeats::No, rest),
        };
        let period = |part| Period::parse(part, Grammar::Xml).ok_or_else(|| malformed(text));
        let (start, period, end) = match *rest {
            [first, ref end @ ..] if first.starts_with('P') => {
                (calendar.now, period(first)?, end.first().map(|end| date(end, calendar)).transpose()?)
            }
            [start, second, ..] if second.starts_with('P') => (date(start, calendar)?, period(second)?, None),
            [start, end, ..] => {
                let (start, end) = (date(start, calendar)?, date(end, calendar)?);
                (start, Period::between(start, end), Some(end))
            }
            _ => return Err(malformed(text)),
        };
        Ok(Self { repeats, start, period, end })
    }

    pub fn times(&self) -> i32 {
        match self.repeats {
            Repeats::No => 0,
            Repeats::Times(times) => times,
            Repeats::Forever => i32::MAX - 1,
        }
    }

    /// The next due date. `declared` is the count that the model began with, once the timer has fired: a late
    /// timer then advances by one period for each firing, and is due at once until it has caught up.
    pub fn due(&self, declared: Option<i32>, calendar: &Calendar) -> Result<Timestamp> {
        let steps = match (self.repeats, declared) {
            (Repeats::No, _) => {
                return self.end.map_or_else(|| self.period.after_by_gregorian(self.start, calendar.zone), Ok);
            }
            (Repeats::Times(times), Some(declared @ 1..)) => declared.wrapping_sub(times).wrapping_add(1).into(),
            (Repeats::Times(times), _) => times.wrapping_add(1).into(),
            (Repeats::Forever, _) => i64::MAX,
        };
        Ok(self.advance(steps, calendar.now, calendar.zone)?.max(calendar.now))
    }

    /// Adds the period to the start until it passes `now`, at most `steps` times.
    fn advance(&self, steps: i64, now: Timestamp, zone: &TimeZone) -> Result<Timestamp> {
        if let Some(length @ 1..) = self.period.fixed_millis() {
            let needed = (now.millis() - self.start.millis()).div_euclid(length) + 1;
            return self.start.plus_millis(length * needed.min(steps).max(0)).checked();
        }
        let mut current = self.start;
        for step in 0..steps {
            if current > now {
                break;
            }
            if step == MOST_STEPS {
                let cause = format!("a cycle that began over {MOST_STEPS} periods ago is not available natively");
                return Err(Error::Unsupported(cause));
            }
            match self.period.after_by_gregorian(current, zone)? {
                next if next > current => current = next,
                _ => break,
            }
        }
        Ok(current)
    }
}

/// `String.split("/")`, which drops empty parts at the end.
pub(super) fn parts(text: &str) -> Vec<&str> {
    text.trim_end_matches('/').split('/').collect()
}

/// An ISO date, or what `Date.toString` gave when a date variable was written into the text.
fn date(text: &str, calendar: &Calendar) -> Result<Timestamp> {
    let [_, month, day, time, name, year] = text.split(' ').collect::<Vec<_>>()[..] else {
        return iso::parse(text, calendar);
    };
    let wall =
        DateTime::strptime("%b %d %H:%M:%S %Y", format!("{month} {day} {time} {year}")).map_err(|_| unusual(text))?;
    let zone = if name == "UTC" { &TimeZone::UTC } else { calendar.zone };
    let choices: [fn(Offset, Offset) -> Offset; 2] = [|before, _| before, |_, after| after];
    let mut candidates = choices.into_iter().filter_map(|choice| resolve(wall, zone, choice).ok());
    candidates
        .find(|date| Value::Date(*date).java_string(zone).is_ok_and(|printed| printed == text))
        .ok_or_else(|| unusual(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Dialect;

    #[test]
    fn a_daily_cycle_from_antiquity_is_refused() {
        let calendar = &Calendar { now: Timestamp(1_900_000_000_000), zone: &TimeZone::UTC, dialect: Dialect::V7 };
        let due = |text| Interval::parse(text, calendar)?.due(None, calendar);
        assert_eq!(due("R/1970-01-01T00:00:00Z/P1D"), Ok(Timestamp(21_991 * 86_400_000)));
        assert!(matches!(due("R/425/P1D"), Err(Error::Unsupported(cause)) if cause.contains("periods ago")));
    }
}
