//! The `datePattern` of a form property, as Commons Lang's `FastDateFormat`.

use std::fmt::Write;

use jiff::SignedDuration;
use jiff::civil::Date;

use super::cursor::Cursor;
use super::period::{by_gregorian, shifted};
use super::{Calendar, FIRST_YEAR, Result, TimeZone, Timestamp, out_of_range, unusual};
use crate::Error;

/// Rust's formatting panics when it is asked to pad any wider.
const WIDEST_FIELD: usize = u16::MAX as usize;

/// A pattern of numeric fields. Names of months, days and zones depend on the JVM's locale, and are refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DatePattern(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part {
    Literal(char),
    /// A pattern letter, and how often it is repeated.
    Field(char, usize),
}

impl DatePattern {
    pub fn parse(pattern: &str) -> Result<Self> {
        let unsupported = || Error::Unsupported(format!("the date pattern '{pattern}' is not available natively"));
        let mut parts = Vec::new();
        let mut quoted = false;
        let mut characters = pattern.chars().peekable();
        while let Some(next) = characters.next() {
            match next {
                '\'' if characters.next_if_eq(&'\'').is_some() => parts.push(Part::Literal('\'')),
                '\'' => quoted = !quoted,
                _ if quoted || !next.is_ascii_alphabetic() => parts.push(Part::Literal(next)),
                _ => {
                    let width = 1 + std::iter::from_fn(|| characters.next_if_eq(&next)).count();
                    if !"yMdHhmsS".contains(next) || next == 'M' && width > 2 || width > WIDEST_FIELD {
                        return Err(unsupported());
                    }
                    parts.push(Part::Field(next, width));
                }
            }
        }
        if quoted { Err(unsupported()) } else { Ok(Self(parts)) }
    }

    pub fn format(&self, date: Timestamp, zone: &TimeZone) -> String {
        let wall = date.in_zone(zone).datetime();
        let mut text = String::new();
        for part in &self.0 {
            let (number, width): (i16, _) = match *part {
                Part::Literal(character) => {
                    text.push(character);
                    continue;
                }
                Part::Field('y', 2) => (wall.year() % 100, 2),
                Part::Field('y', width) => (wall.year(), width.max(4)),
                Part::Field('M', width) => (wall.month().into(), width),
                Part::Field('d', width) => (wall.day().into(), width),
                Part::Field('H', width) => (wall.hour().into(), width),
                Part::Field('h', width) => (((wall.hour() + 11) % 12 + 1).into(), width),
                Part::Field('m', width) => (wall.minute().into(), width),
                Part::Field('s', width) => (wall.second().into(), width),
                Part::Field(_, width) => (wall.millisecond(), width),
            };
            write!(text, "{number:0width$}").expect("a String takes any text");
        }
        text
    }

    /// Reading is lenient: 32 January is 1 February, and text after the last field is ignored. Text that stops
    /// matching gives no date, and is an error only if nothing of it matched.
    pub fn read(&self, text: &str, calendar: &Calendar) -> Result<Option<Timestamp>> {
        let mut cursor = Cursor(text);
        let Some((year, month, day, millis)) = self.fields(&mut cursor, calendar) else {
            let has_matched = cursor.0.len() < text.len();
            return if has_matched {
                Ok(None)
            } else {
                Err(Error::IllegalArgument(format!("invalid date value {text}")))
            };
        };
        let date = shifted(Date::default().into(), year * 12 + month - 1, day - 1)?;
        let wall = date.checked_add(SignedDuration::from_millis(millis)).map_err(out_of_range)?;
        if wall.year() < FIRST_YEAR { Err(unusual(text)) } else { by_gregorian(wall, calendar.zone).map(Some) }
    }

    /// The year, the month, the day and the milliseconds since midnight.
    fn fields(&self, cursor: &mut Cursor, calendar: &Calendar) -> Option<(i64, i64, i64, i64)> {
        let (mut year, mut month, mut day) = (1970, 1, 1);
        let mut time = [0; 4];
        for (index, part) in self.0.iter().enumerate() {
            let (letter, width) = match *part {
                Part::Literal(character) if cursor.eat(character.encode_utf8(&mut [0; 4])) => continue,
                Part::Literal(_) => return None,
                Part::Field(letter, width) => (letter, width),
            };
            // Only a field that touches the next one is limited to its width.
            let touches_next = matches!(self.0.get(index + 1), Some(Part::Field(..)));
            if !touches_next {
                cursor.0 = cursor.0.trim_start();
            }
            let number = i64::from(cursor.number(1, if touches_next { width } else { usize::MAX })?);
            match letter {
                'y' if width <= 2 && number < 100 => year = nearby_year(number, calendar),
                'y' => year = number,
                'M' => month = number,
                'd' => day = number,
                'h' if number == 12 => time[0] = 0,
                'H' | 'h' => time[0] = number * 3_600_000,
                'm' => time[1] = number * 60_000,
                's' => time[2] = number * 1000,
                _ => time[3] = number,
            }
        }
        Some((year, month, day, time.iter().sum()))
    }
}

/// Two digits mean a year of the century that began 80 years ago.
fn nearby_year(digits: i64, calendar: &Calendar) -> i64 {
    let earliest = i64::from(calendar.now.in_zone(calendar.zone).year()) - 80;
    earliest + (digits - earliest).rem_euclid(100)
}
