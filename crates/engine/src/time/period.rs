//! ISO periods such as `P1DT12H`. Flowable reads them with three libraries, each with its own grammar and sums.

use jiff::Span;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::cursor::Cursor;
use super::{DAY_MILLIS, LocalDateTime, Result, Timestamp, out_of_range};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Period {
    years: i64,
    months: i64,
    days: i64,
    millis: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grammar {
    /// `javax.xml.datatype.Duration`, for timers: no weeks, no signs, and fractions of a second are dropped.
    Xml,
    /// `java.time.Period` and `Duration`, for due dates.
    JavaTime,
    /// For due dates before version 7. It takes a bare `P` too.
    Joda,
}

impl Period {
    pub fn parse(text: &str, grammar: Grammar) -> Option<Self> {
        let text = text.strip_prefix('P')?;
        if grammar == Grammar::JavaTime && text.contains('t') {
            return None;
        }
        let text = if grammar == Grammar::Xml { text.to_owned() } else { text.to_ascii_uppercase() };
        let (date, time) = text.split_once('T').map_or((&*text, None), |(date, time)| (date, Some(time)));
        let [years, months, weeks, days] = amounts(date, ["Y", "M", "W", "D"], grammar)?;
        let [hours, minutes, millis] = amounts(time.unwrap_or(""), ["H", "M", "S"], grammar)?;
        let is_bare = time.map_or(date.is_empty() && grammar != Grammar::Joda, str::is_empty);
        if is_bare || date.contains('W') && grammar == Grammar::Xml {
            return None;
        }
        Some(Self { years, months, days: weeks * 7 + days, millis: hours * 3_600_000 + minutes * 60_000 + millis })
    }

    /// `DatatypeFactory.newDuration(long)`, which spells a length as a date after 1 January 1970.
    pub fn between(start: Timestamp, end: Timestamp) -> Self {
        let length = end.millis() - start.millis();
        let date = LocalDateTime::from_wall_millis(length.abs()).to_civil();
        let sign = length.signum();
        Self {
            years: sign * i64::from(date.year() - 1970),
            months: sign * i64::from(date.month() - 1),
            days: sign * i64::from(date.day() - 1),
            millis: length % DAY_MILLIS / 1000 * 1000,
        }
    }

    /// Its length, if that is the same wherever it starts.
    pub fn fixed_millis(self) -> Option<i64> {
        (self.years == 0 && self.months == 0 && self.days == 0).then_some(self.millis)
    }

    /// `DurationHelper.add`: the time first, then days, months and years on a `GregorianCalendar`.
    pub fn after_by_gregorian(self, start: Timestamp, zone: &TimeZone) -> Result<Timestamp> {
        let mut instant = start.plus_millis(self.millis);
        if self.days != 0 {
            // It adds whole days, then undoes any change of offset unless that would change the date.
            let moved = instant.plus_millis(self.days * DAY_MILLIS);
            let drift = zone.to_offset(instant.to_jiff()).seconds() - zone.to_offset(moved.to_jiff()).seconds();
            let corrected = moved.plus_millis(i64::from(drift) * 1000);
            let date = shifted(instant.in_zone(zone).datetime(), 0, self.days)?.date();
            instant = if corrected.in_zone(zone).date() == date { corrected } else { moved };
        }
        for months in [self.months, self.years * 12].into_iter().filter(|months| *months != 0) {
            instant = by_gregorian(shifted(instant.in_zone(zone).datetime(), months, 0)?, zone)?;
        }
        instant.checked()
    }

    /// `ZonedDateTime.plus` or Joda's `DateTime.plus`: the date first, on the wall clock, and then the time.
    pub fn after_by_wall_clock(self, start: Timestamp, zone: &TimeZone, grammar: Grammar) -> Result<Timestamp> {
        let steps = match grammar {
            Grammar::Joda => [(self.years * 12, 0), (self.months, 0), (0, self.days)],
            _ => [(self.years * 12 + self.months, self.days), (0, 0), (0, 0)],
        };
        let mut instant = start;
        for (months, days) in steps.into_iter().filter(|step| *step != (0, 0)) {
            let from = instant.in_zone(zone);
            let wall = shifted(from.datetime(), months, days)?;
            let keeps_offset = |after| grammar != Grammar::Joda && after == from.offset();
            instant = resolve(wall, zone, |before, after| if keeps_offset(after) { after } else { before })?;
        }
        instant.plus_millis(self.millis).checked()
    }
}

/// How a `GregorianCalendar` reads a wall time: a repeated hour as its second round.
pub(super) fn by_gregorian(wall: DateTime, zone: &TimeZone) -> Result<Timestamp> {
    resolve(wall, zone, |_, after| after)
}

/// A skipped wall time moves forward by the gap. `in_fold` picks the offset of a repeated one.
pub(super) fn resolve(
    wall: DateTime,
    zone: &TimeZone,
    in_fold: impl Fn(Offset, Offset) -> Offset,
) -> Result<Timestamp> {
    let offset = match zone.to_ambiguous_timestamp(wall).offset() {
        AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => offset,
        AmbiguousOffset::Fold { before, after } => in_fold(before, after),
    };
    Ok(offset.to_timestamp(wall).map_err(out_of_range)?.into())
}

pub(super) fn shifted(wall: DateTime, months: i64, days: i64) -> Result<DateTime> {
    let shift = || wall.checked_add(Span::new().try_months(months)?)?.checked_add(Span::new().try_days(days)?);
    shift().map_err(out_of_range)
}

/// The number before each unit, which must come in this order. Seconds are given in milliseconds.
fn amounts<const N: usize>(text: &str, units: [&str; N], grammar: Grammar) -> Option<[i64; N]> {
    let mut cursor = Cursor(text);
    let mut amounts = [0; N];
    let mut next = 0;
    while !cursor.is_done() {
        let negative = grammar != Grammar::Xml && !cursor.eat("+") && cursor.eat("-");
        let whole = i64::from(cursor.number(1, 10)?);
        let fraction = (cursor.eat(".") || grammar != Grammar::Xml && cursor.eat(",")).then(|| cursor.millis(9));
        let unit = (next..N).find(|&unit| cursor.eat(units[unit]))?;
        let amount = match (units[unit], fraction) {
            ("S", Some(millis)) if grammar != Grammar::Xml => whole * 1000 + millis,
            ("S", _) => whole * 1000,
            (_, Some(_)) => return None,
            (_, None) => whole,
        };
        amounts[unit] = if negative { -amount } else { amount };
        next = unit + 1;
    }
    Some(amounts)
}
