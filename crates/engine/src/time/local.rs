//! `java.time`'s zoneless types, held the way Flowable stores them.

use std::fmt;

use jiff::{civil, tz::Offset};
use serde::{Deserialize, Serialize};

use super::{DAY_MILLIS, Timestamp};

/// Days since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LocalDate(i64);

/// A wall time, as the milliseconds since 1970 that it would be in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LocalDateTime(i64);

impl LocalDate {
    pub const fn from_epoch_days(days: i64) -> Self {
        Self(days)
    }

    pub const fn epoch_days(self) -> i64 {
        self.0
    }

    pub const fn at_midnight(self) -> LocalDateTime {
        LocalDateTime(self.0.saturating_mul(DAY_MILLIS))
    }

    pub fn to_civil(self) -> civil::Date {
        self.at_midnight().to_civil().date()
    }
}

impl LocalDateTime {
    pub const fn from_wall_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn wall_millis(self) -> i64 {
        self.0
    }

    pub const fn date(self) -> LocalDate {
        LocalDate(self.0.div_euclid(DAY_MILLIS))
    }

    /// Clamped to the years -9999 to 9999.
    pub fn to_civil(self) -> civil::DateTime {
        let limit = if self.0 < 0 { civil::DateTime::MIN } else { civil::DateTime::MAX };
        epoch().checked_add(jiff::SignedDuration::from_millis(self.0)).unwrap_or(limit)
    }
}

fn epoch() -> civil::DateTime {
    Offset::UTC.to_datetime(Timestamp::default().to_jiff())
}

impl From<civil::Date> for LocalDate {
    fn from(date: civil::Date) -> Self {
        LocalDateTime::from(date.at(0, 0, 0, 0)).date()
    }
}

impl From<civil::DateTime> for LocalDateTime {
    fn from(wall: civil::DateTime) -> Self {
        let since = wall.duration_since(epoch());
        Self(since.as_secs() * 1000 + i64::from(since.subsec_nanos().div_euclid(1_000_000)))
    }
}

/// As `LocalDate.toString`.
impl fmt::Display for LocalDate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let date = self.to_civil();
        let sign = if date.year() < 0 { "-" } else { "" };
        write!(f, "{sign}{:04}-{:02}-{:02}", date.year().abs(), date.month(), date.day())
    }
}

/// As `LocalDateTime.toString`, which leaves out seconds and milliseconds that are zero.
impl fmt::Display for LocalDateTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wall = self.to_civil();
        write!(f, "{}T{:02}:{:02}", self.date(), wall.hour(), wall.minute())?;
        match (wall.second(), wall.millisecond()) {
            (0, 0) => Ok(()),
            (second, 0) => write!(f, ":{second:02}"),
            (second, millis) => write!(f, ":{second:02}.{millis:03}"),
        }
    }
}
