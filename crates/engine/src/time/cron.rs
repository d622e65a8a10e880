//! Quartz's cron expressions, as Flowable's `CronExpression`: second, minute, hour, day, month, weekday, [year].

use std::collections::BTreeSet;

use jiff::civil::{Date, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::{Result, Timestamp, unusual};
use crate::Error;

/// Where Flowable gives up.
const LAST_YEAR: i16 = 2999;

pub(super) struct Cron {
    seconds: BTreeSet<i16>,
    minutes: BTreeSet<i16>,
    hours: BTreeSet<i16>,
    days: Days,
    months: BTreeSet<i16>,
    years: BTreeSet<i16>,
}

/// Weekdays count from Sunday as 1.
enum Days {
    OfMonth(BTreeSet<i16>),
    /// `L`, or `L-2`.
    BeforeMonthEnd(i8),
    OfWeek(BTreeSet<i16>),
    /// `6L`.
    LastWeekday(i16),
    /// `6#3`.
    NthWeekday(i16, i8),
}

struct Field {
    first: i16,
    last: i16,
    names: &'static [&'static str],
}

const SIXTY: Field = Field { first: 0, last: 59, names: &[] };
const HOUR: Field = Field { first: 0, last: 23, names: &[] };
const DAY: Field = Field { first: 1, last: 31, names: &[] };
const MONTH: Field = Field {
    first: 1,
    last: 12,
    names: &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"],
};
const WEEKDAY: Field = Field { first: 1, last: 7, names: &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"] };
const YEAR: Field = Field { first: 1970, last: LAST_YEAR, names: &[] };

impl Cron {
    /// Flowable's parser lets much nonsense through, so a field that is not plainly well formed is unsupported.
    pub fn parse(text: &str) -> Result<Self> {
        let upper = text.to_ascii_uppercase();
        let fields: Vec<_> = upper.split([' ', '\t']).filter(|field| !field.is_empty()).collect();
        match fields[..] {
            [second, minute, hour, day, month, weekday, ref year @ ..] if (day == "?") != (weekday == "?") => {
                let cron = || {
                    Some(Self {
                        seconds: SIXTY.values(second)?,
                        minutes: SIXTY.values(minute)?,
                        hours: HOUR.values(hour)?,
                        days: if day == "?" { Days::by_week(weekday) } else { Days::by_month(day) }?,
                        months: MONTH.values(month)?,
                        years: YEAR.values(year.first().unwrap_or(&"*"))?,
                    })
                };
                cron().ok_or_else(|| unusual(text))
            }
            _ => Err(Error::Failed(format!(
                "Failed to parse cron expression: {text} (it needs six or seven fields, and ? as either day or weekday)"
            ))),
        }
    }

    /// The first match after `now`. A skipped wall time never matches, and a repeated one only in its second round.
    pub fn next(&self, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let from = now.plus_millis(1000 - now.millis().rem_euclid(1000)).in_zone(zone).datetime();
        let years = self.years.range(from.year()..);
        let months =
            years.flat_map(|&year| self.months.iter().filter_map(move |&month| Date::new(year, month as i8, 1).ok()));
        let dates = months
            .flat_map(|first| (1..=first.days_in_month()).filter_map(move |day| first.with().day(day).build().ok()));
        let dates = dates.filter(|date| *date >= from.date() && self.days.include(*date));
        let mut walls =
            dates.flat_map(|date| self.times().map(move |time| date.to_datetime(time))).filter(|wall| *wall >= from);
        walls.find_map(|wall| match zone.to_ambiguous_timestamp(wall).offset() {
            AmbiguousOffset::Gap { .. } => None,
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Fold { after: offset, .. } => {
                offset.to_timestamp(wall).ok().map(Timestamp::from)
            }
        })
    }

    fn times(&self) -> impl Iterator<Item = Time> {
        let minutes =
            self.hours.iter().flat_map(|&hour| self.minutes.iter().map(move |&minute| (hour as i8, minute as i8)));
        minutes.flat_map(|(hour, minute)| {
            self.seconds.iter().filter_map(move |&second| Time::new(hour, minute, second as i8, 0).ok())
        })
    }
}

impl Days {
    fn by_month(text: &str) -> Option<Self> {
        match text.strip_prefix('L') {
            Some("") => Some(Self::BeforeMonthEnd(0)),
            Some(offset) => {
                Some(Self::BeforeMonthEnd(number(offset.strip_prefix('-')?).filter(|days| *days < 28)? as i8))
            }
            None => DAY.values(text).map(Self::OfMonth),
        }
    }

    fn by_week(text: &str) -> Option<Self> {
        if let Some((weekday, nth)) = text.split_once('#') {
            return Some(Self::NthWeekday(
                WEEKDAY.value(weekday)?,
                number(nth).filter(|nth| (1..=5).contains(nth))? as i8,
            ));
        }
        match text.strip_suffix('L') {
            Some("") => WEEKDAY.values("SAT").map(Self::OfWeek),
            Some(weekday) => WEEKDAY.value(weekday).map(Self::LastWeekday),
            None => WEEKDAY.values(text).map(Self::OfWeek),
        }
    }

    fn include(&self, date: Date) -> bool {
        let weekday = i16::from(date.weekday().to_sunday_one_offset());
        let remaining = date.days_in_month() - date.day();
        match self {
            Self::OfMonth(days) => days.contains(&date.day().into()),
            Self::BeforeMonthEnd(days) => remaining == *days,
            Self::OfWeek(weekdays) => weekdays.contains(&weekday),
            Self::LastWeekday(wanted) => weekday == *wanted && remaining < 7,
            Self::NthWeekday(wanted, nth) => weekday == *wanted && (date.day() + 6) / 7 == *nth,
        }
    }
}

impl Field {
    /// A list of `*`, `a` or `a-b`, each with an optional `/step`. A range may wrap around.
    fn values(&self, text: &str) -> Option<BTreeSet<i16>> {
        let size = self.last - self.first + 1;
        let mut values = BTreeSet::new();
        for item in text.split(',') {
            let (range, step) = match item.split_once('/') {
                // Flowable ignores a step after a name.
                Some((range, _)) if range.starts_with(char::is_alphabetic) => return None,
                Some((range, step)) => (range, Some(number(step).filter(|step| (1..=self.last).contains(step))?)),
                None => (item, None),
            };
            let (from, to) = match range.split_once('-') {
                Some((from, to)) if number(from).is_some() == number(to).is_some() => {
                    (self.value(from)?, self.value(to)?)
                }
                None if range == "*" || range.is_empty() && step.is_some() => (self.first, self.last),
                None => (self.value(range)?, if step.is_some() { self.last } else { self.value(range)? }),
                Some(_) => return None,
            };
            if to < from && self.last == LAST_YEAR {
                return None;
            }
            let offsets = (0..=(to - from).rem_euclid(size)).step_by(step.unwrap_or(1) as usize);
            values.extend(offsets.map(|offset| (from - self.first + offset) % size + self.first));
        }
        Some(values)
    }

    fn value(&self, text: &str) -> Option<i16> {
        let named = self.names.iter().position(|name| *name == text).map(|index| index as i16 + 1);
        named.or_else(|| number(text)).filter(|value| (self.first..=self.last).contains(value))
    }
}

fn number(text: &str) -> Option<i16> {
    text.parse().ok().filter(|_| text.starts_with(|digit: char| digit.is_ascii_digit()))
}
