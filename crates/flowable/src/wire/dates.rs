//! Dates as text. Flowable reads them with five parsers, each of which takes its own subset of ISO 8601.

use std::fmt;

use flowshift_engine::Dialect;
use flowshift_engine::time::{LocalDate, LocalDateTime, Timestamp};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::error::{Result, bad_request, internal};

const DAY_MILLIS: i64 = 86_400_000;

/// A query parameter (`RequestUtil`).
pub fn parameter(text: &str, dialect: Dialect) -> Result<Timestamp> {
    if dialect.reads_iso_date_parameters() {
        let takes = |iso: &Iso| {
            matches!(iso.fraction.len(), 0 | 3) && iso.offset != Offset::Compact && iso.separated && iso.is_time_valid()
        };
        // Java's smart resolver moves the 31st of a short month to its last day.
        let clamped = |iso: Iso| {
            let last = Date::new(iso.year, iso.month, 1).ok()?.days_in_month();
            (1..=31).contains(&iso.day).then(|| Iso { day: iso.day.min(last), ..iso }.instant())?
        };
        let time = Iso::read(text).filter(takes).and_then(clamped);
        return time.ok_or_else(|| internal(format!("Text '{text}' could not be parsed")));
    }
    let iso = Iso::read(text.trim()).filter(|iso| iso.separated && iso.fraction.is_empty());
    let time = iso.and_then(|iso| match (iso.offset, iso.second?) {
        (Offset::Utc | Offset::Extended, _) => iso.instant(),
        // Flowable 6 takes the last six characters for the offset, which here includes a digit of the seconds.
        (Offset::Compact, second) if second % 10 == 0 => {
            Iso { second: Some(second / 10), offset_minutes: 0, ..iso }.instant()
        }
        _ => None,
    });
    time.ok_or_else(|| bad_request(format!("Failed to parse date {text}")))
}

/// A date field of a body (Jackson's `StdDateFormat`).
pub fn field(text: &str) -> Option<Timestamp> {
    let iso = || Iso::read(text).filter(|iso| iso.separated)?.instant();
    let mail = || jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok().map(Timestamp::from);
    text.parse().ok().map(Timestamp).or_else(iso).or_else(mail)
}

/// A variable of type `date` (Jackson's `ISO8601Utils`).
pub fn variable(text: &str, zone: &TimeZone, dialect: Dialect) -> Option<Timestamp> {
    if dialect.prints_shortest_instants() {
        return parameter(text, dialect).ok();
    }
    let iso = Iso::read(text)?;
    match (iso.has_time, iso.offset) {
        (false, _) => {
            let midnight = LocalDateTime::from_wall_millis(iso.instant()?.0).to_civil();
            zone.to_ambiguous_timestamp(midnight).later().ok().map(Timestamp::from)
        }
        (true, Offset::Absent | Offset::Hours) => None,
        (true, _) => iso.strict(),
    }
}

/// `Instant.parse`, cut to milliseconds.
pub fn instant(text: &str) -> Option<Timestamp> {
    let text = text.to_ascii_uppercase();
    let iso = Iso::read(&text).filter(|iso| matches!(iso.offset, Offset::Utc | Offset::Extended))?;
    iso.strict().filter(|_| iso.separated && iso.second.is_some())
}

/// `LocalDate.parse`.
pub fn local_date(text: &str) -> Option<LocalDate> {
    let midnight = Iso::read(text).filter(|iso| iso.separated && !iso.has_time)?.strict()?;
    Some(LocalDate::from_epoch_days(midnight.0 / DAY_MILLIS))
}

/// `LocalDateTime.parse`, cut to milliseconds.
pub fn local_date_time(text: &str) -> Option<LocalDateTime> {
    let text = text.to_ascii_uppercase();
    let iso = Iso::read(&text).filter(|iso| iso.separated && iso.has_time && iso.offset == Offset::Absent)?;
    iso.strict().map(|wall| LocalDateTime::from_wall_millis(wall.0))
}

/// `Duration.parse`, in milliseconds.
pub fn duration(text: &str) -> Option<i64> {
    let span = jiff::fmt::temporal::SpanParser::new().parse_span(text).ok().filter(|span| span.get_weeks() == 0)?;
    span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.as_millis().try_into().ok()
}

#[derive(Clone, Copy, Default)]
struct Iso<'a> {
    year: i16,
    month: i8,
    day: i8,
    has_time: bool,
    hour: i8,
    minute: i8,
    second: Option<i8>,
    fraction: &'a str,
    offset: Offset,
    offset_minutes: i64,
    /// No dash or colon was left out.
    separated: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Offset {
    #[default]
    Absent,
    /// `Z`.
    Utc,
    /// `+08`.
    Hours,
    /// `+0800`.
    Compact,
    /// `+08:00`.
    Extended,
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, wanted: char) -> bool {
        self.0.strip_prefix(wanted).map(|rest| self.0 = rest).is_some()
    }

    fn digits(&mut self, most: usize) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take(most).take_while(u8::is_ascii_digit).count());
        digits
    }

    fn number<T: std::str::FromStr>(&mut self, width: usize) -> Option<T> {
        Some(self.digits(width)).filter(|digits| digits.len() == width)?.parse().ok()
    }
}

impl<'a> Iso<'a> {
    fn read(text: &'a str) -> Option<Self> {
        let mut at = Cursor(text);
        let mut iso = Self { year: at.number(4)?, separated: at.eat('-'), month: at.number(2)?, ..Self::default() };
        iso.separated &= at.eat('-');
        iso.day = at.number(2)?;
        iso.has_time = at.eat('T');
        if iso.has_time {
            iso.hour = at.number(2)?;
            iso.separated &= at.eat(':');
            iso.minute = at.number(2)?;
            if at.eat(':') || !iso.separated && at.0.starts_with(|next: char| next.is_ascii_digit()) {
                iso.second = Some(at.number(2)?);
                if at.eat('.') {
                    iso.fraction = Some(at.digits(9)).filter(|digits| !digits.is_empty())?;
                }
            }
            (iso.offset, iso.offset_minutes) = Self::read_offset(&mut at)?;
        }
        at.0.is_empty().then_some(iso)
    }

    fn read_offset(at: &mut Cursor<'_>) -> Option<(Offset, i64)> {
        let sign = match () {
            () if at.eat('+') => 1,
            () if at.eat('-') => -1,
            () => return Some((if at.eat('Z') { Offset::Utc } else { Offset::Absent }, 0)),
        };
        let hours: i64 = at.number(2)?;
        let (offset, minutes) = match () {
            () if at.0.is_empty() => (Offset::Hours, 0),
            () if at.eat(':') => (Offset::Extended, at.number(2)?),
            () => (Offset::Compact, at.number(2)?),
        };
        (hours < 24 && minutes < 60).then_some((offset, sign * (hours * 60 + minutes)))
    }

    fn is_time_valid(&self) -> bool {
        self.hour < 24 && self.minute < 60 && self.second.is_none_or(|second| second < 60)
    }

    fn strict(self) -> Option<Timestamp> {
        self.instant().filter(|_| self.is_time_valid() && Date::new(self.year, self.month, self.day).is_ok())
    }

    /// As in a lenient `Calendar`, a field past its range carries over. With no offset the time is in UTC.
    fn instant(self) -> Option<Timestamp> {
        let months = i16::from(self.month) - 1;
        let first = Date::new(self.year + months.div_euclid(12), months.rem_euclid(12) as i8 + 1, 1).ok()?;
        let days = LocalDate::from(first).epoch_days() + i64::from(self.day) - 1;
        let minutes = i64::from(self.hour) * 60 + i64::from(self.minute) - self.offset_minutes;
        let millis =
            self.fraction.bytes().chain([b'0'; 3]).take(3).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
        Some(Timestamp(days * DAY_MILLIS + (minutes * 60 + i64::from(self.second.unwrap_or(0))) * 1000 + millis))
    }
}

/// An instant in one of the forms that Flowable prints.
pub enum Printed<'a> {
    /// In UTC, always with milliseconds.
    Millis(Timestamp),
    /// In UTC, never with milliseconds.
    Seconds(Timestamp),
    /// `Instant.toString`: in UTC, with milliseconds unless they are zero.
    Shortest(Timestamp),
    /// Jackson's default: with milliseconds and `+00:00`.
    Jackson(Timestamp),
    /// With milliseconds and the zone's offset.
    Zoned(Timestamp, &'a TimeZone),
}

impl<'a> Printed<'a> {
    /// A date field of an answer (`DateToStringSerializer`).
    pub fn field(time: Timestamp, zone: &'a TimeZone, dialect: Dialect) -> Self {
        match () {
            () if dialect.prints_times_in_the_jvm_zone() => Self::Zoned(time, zone),
            () if dialect.prints_shortest_instants() => Self::Shortest(time),
            () => Self::Millis(time),
        }
    }
}

impl fmt::Display for Printed<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Millis(time) => time.fmt(f),
            Self::Shortest(time) if time.0 % 1000 != 0 => time.fmt(f),
            Self::Shortest(time) | Self::Seconds(time) => write!(f, "{:.0}", time.to_jiff()),
            Self::Jackson(time) => write!(f, "{:.3}+00:00", LocalDateTime::from_wall_millis(time.0).to_civil()),
            Self::Zoned(time, zone) => match zone.to_offset(time.to_jiff()) {
                offset if offset.seconds() == 0 => time.fmt(f),
                offset => write!(f, "{:.3}", time.to_jiff().display_with_offset(offset)),
            },
        }
    }
}
