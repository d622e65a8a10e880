//! Instants, local dates and the calendars behind due dates and timers.

mod calendar;
mod cron;
mod cursor;
mod interval;
mod iso;
mod local;
mod pattern;
mod period;
mod timestamp;

pub use jiff::tz::TimeZone;

pub use self::calendar::{Calendar, Firing, check_timer};
pub use self::local::{LocalDate, LocalDateTime};
pub use self::pattern::DatePattern;
pub use self::timestamp::Timestamp;
use crate::Error;

const DAY_MILLIS: i64 = 86_400_000;

/// Before it Java's `Date` differs from ours: it has no local mean time, and further back it is Julian.
pub(crate) const FIRST_YEAR: i16 = 1900;

type Result<T> = std::result::Result<T, Error>;

/// Flowable refuses this text too.
fn malformed(text: &str) -> Error {
    Error::Failed(format!("couldn't resolve duedate: '{text}' is not valid"))
}

/// Flowable may accept this text.
fn unusual(text: &str) -> Error {
    Error::Unsupported(format!("the date or schedule '{text}' has a form that is not available natively"))
}

fn out_of_range<E>(_: E) -> Error {
    Error::Unsupported("a date beyond the year 9999 is not available natively".to_owned())
}
