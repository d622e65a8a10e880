//! Instants, local dates and the calendars behind due dates and timers.

mod local;
mod timestamp;

pub use jiff::tz::TimeZone;

pub use self::{
    local::{LocalDate, LocalDateTime},
    timestamp::Timestamp,
};
