use std::fmt;

use jiff::{ZonedDateTime, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::Dialect;
use crate::value::instant_text;

/// Milliseconds since 1970 in UTC, as in a `java.util.Date`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn plus_millis(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// The same instant for calendar work, clamped to the years -9999 to 9999.
    pub fn to_jiff(self) -> jiff::Timestamp {
        let limit = if self.0 < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        jiff::Timestamp::from_millisecond(self.0).unwrap_or(limit)
    }

    /// Refuses what [`Timestamp::to_jiff`] would clamp.
    pub(super) fn checked(self) -> super::Result<Self> {
        jiff::Timestamp::from_millisecond(self.0).map(|_| self).map_err(super::out_of_range)
    }

    /// As Flowable writes a date into text: by `Instant.toString`, or by Joda with the JVM's offset.
    pub(crate) fn iso_text(self, zone: &TimeZone, dialect: Dialect) -> String {
        let local = self.in_zone(zone);
        match dialect.reads_dates_with_joda() {
            false => instant_text(self),
            true if local.offset().is_zero() => self.to_string(),
            true => local.strftime("%Y-%m-%dT%H:%M:%S%.3f%:z").to_string(),
        }
    }

    pub fn in_zone(self, zone: &TimeZone) -> ZonedDateTime {
        ZonedDateTime::new(self.to_jiff(), zone.clone())
    }
}

impl From<jiff::Timestamp> for Timestamp {
    /// Drops what is finer than a millisecond, towards the past as Java does.
    fn from(instant: jiff::Timestamp) -> Self {
        Self(instant.as_second() * 1000 + i64::from(instant.subsec_nanosecond().div_euclid(1_000_000)))
    }
}

/// UTC with milliseconds: `2030-01-02T08:00:00.000Z`.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.to_jiff())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
