//! ISO dates in timers and due dates: Flowable's `DateUtil`, and before version 7 Joda's `dateTimeParser`.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, Offset};

use super::cursor::Cursor;
use super::{Calendar, Result, Timestamp, malformed, out_of_range, unusual};

/// A date without an offset is in the JVM's zone.
pub(super) fn parse(text: &str, calendar: &Calendar) -> Result<Timestamp> {
    let joda = calendar.dialect.reads_dates_with_joda();
    let Some((wall, offset)) = read(&mut Cursor(text), joda) else {
        // Joda also knows week dates, ordinal dates, bare times and fractions of any field.
        let is_iso_like = text.bytes().all(|byte| b"0123456789TtWwZz:.,+-".contains(&byte));
        let is_far = text.bytes().take(5).filter(u8::is_ascii_digit).count() == 5 || text.starts_with('-');
        let may_be_valid = is_iso_like && !text.is_empty() && (joda || is_far);
        return Err(if may_be_valid { unusual(text) } else { malformed(text) });
    };
    let wall = wall.ok_or_else(|| malformed(text))?;
    let offset = match (offset, calendar.zone.to_ambiguous_timestamp(wall).offset()) {
        (Some(offset), _) | (None, AmbiguousOffset::Unambiguous { offset }) => offset,
        (None, AmbiguousOffset::Gap { .. }) if joda => return Err(malformed(text)),
        (None, AmbiguousOffset::Gap { before, .. } | AmbiguousOffset::Fold { before, .. }) => before,
    };
    Ok(offset.to_timestamp(wall).map_err(out_of_range)?.into())
}

/// `None` for text of another shape. The wall time is `None` if a field is out of range.
fn read(cursor: &mut Cursor, joda: bool) -> Option<(Option<DateTime>, Option<Offset>)> {
    let year = cursor.number(1, 4)?;
    let mut fields = [1, 1, 0, 0, 0];
    let mut seen = 0;
    for (index, separator) in ["-", "-", "T", ":", ":"].into_iter().enumerate() {
        // The date may stop early and still have a time.
        if (index == 2 || index == seen) && cursor.eat(separator) {
            fields[index] = cursor.number(if index < 2 && !joda { 2 } else { 1 }, 2)?;
            seen = index + 1;
        }
    }
    let mut millis = 0;
    if seen == 5 && cursor.eat(".") {
        if !cursor.0.starts_with(|digit: char| digit.is_ascii_digit()) {
            return None;
        }
        millis = cursor.millis(9);
    }
    let offset = if cursor.is_done() { None } else { Some(read_offset(cursor, joda).filter(|_| !joda || seen > 2)?) };
    cursor.is_done().then(|| (wall(year, fields, millis, joda), offset))
}

fn read_offset(cursor: &mut Cursor, joda: bool) -> Option<Offset> {
    if cursor.eat("Z") {
        return Some(Offset::UTC);
    }
    let sign = if cursor.eat("-") { -1 } else { cursor.eat("+").then_some(1)? };
    let hours = cursor.number(2, 2).filter(|hours| *hours <= 18)?;
    let minutes = if cursor.eat(":") || joda && !cursor.is_done() { cursor.number(2, 2)? } else { 0 };
    Offset::from_seconds(sign * (hours * 3600 + minutes * 60)).ok().filter(|_| minutes < 60)
}

/// `java.time` reads 30 February as the month's last day, and 24:00 as the next midnight. Joda refuses both.
fn wall(year: i32, [month, day, hour, minute, second]: [i32; 5], millis: i64, joda: bool) -> Option<DateTime> {
    let first = Date::new(year as i16, month as i8, 1).ok()?;
    let day = if !joda && day <= 31 { day.min(first.days_in_month().into()) } else { day };
    let date = first.with().day(day as i8).build().ok()?;
    let is_next_midnight = !joda && (hour, minute, second, millis) == (24, 0, 0, 0);
    if !is_next_midnight && (hour > 23 || minute > 59 || second > 59) {
        return None;
    }
    let since_midnight = i64::from(hour * 3600 + minute * 60 + second) * 1000 + millis;
    date.at(0, 0, 0, 0).checked_add(SignedDuration::from_millis(since_midnight)).ok()
}
