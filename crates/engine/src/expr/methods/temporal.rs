//! `java.util.Date` and the types of `java.time`.

use jiff::civil::DateTime;
use jiff::{Span, Unit};

use super::unsupported;
use crate::expr::fault::{Fault, Result};
use crate::expr::operators::compare_to;
use crate::expr::overload::Parameter::{Date, Foreign, Long, Object};
use crate::expr::overload::{Invocation, Method, method, null_argument};
use crate::time::{FIRST_YEAR, LocalDate, LocalDateTime, Timestamp};
use crate::value::Value;

pub(super) const DATE: &[Method<Timestamp>] = &[
    method("getTime", &[], |this, _| Ok(this.millis().into())),
    method("toInstant", &[], |this, _| Ok(Value::Instant(*this))),
    method("before", &[Date], |this, call| Ok((compare_to(&Value::Date(*this), &call.value(0))? < 0).into())),
    method("after", &[Date], |this, call| Ok((compare_to(&Value::Date(*this), &call.value(0))? > 0).into())),
    method("getYear", &[], |this, call| Ok((i32::from(wall(*this, call)?.year()) - 1900).into())),
    method("getMonth", &[], |this, call| small(wall(*this, call)?.month() - 1)),
    method("getDate", &[], |this, call| small(wall(*this, call)?.day())),
    method("getDay", &[], |this, call| small(wall(*this, call)?.weekday().to_sunday_zero_offset())),
    method("getHours", &[], |this, call| small(wall(*this, call)?.hour())),
    method("getMinutes", &[], |this, call| small(wall(*this, call)?.minute())),
    method("getSeconds", &[], |this, call| small(wall(*this, call)?.second())),
];

/// What instants, local dates and local times have in common.
pub(super) const TEMPORAL: &[Method<Value>] = &[
    method("isBefore", &[Object], |this, call| Ok((compare_to(this, &call.value(0))? < 0).into())),
    method("isAfter", &[Object], |this, call| Ok((compare_to(this, &call.value(0))? > 0).into())),
    method("get", &[Foreign], |_, _| Err(null_argument())),
];

pub(super) const INSTANT: &[Method<Timestamp>] = &[
    method("toEpochMilli", &[], |this, _| Ok(this.millis().into())),
    method("getEpochSecond", &[], |this, _| Ok(this.millis().div_euclid(1000).into())),
    method("plusSeconds", &[Long], |this, call| shift_instant(*this, call, 1, Unit::Second)),
    method("minusSeconds", &[Long], |this, call| shift_instant(*this, call, -1, Unit::Second)),
    method("plusMillis", &[Long], |this, call| shift_instant(*this, call, 1, Unit::Millisecond)),
    method("minusMillis", &[Long], |this, call| shift_instant(*this, call, -1, Unit::Millisecond)),
];

pub(super) const LOCAL_DATE: &[Method<LocalDate>] = &[
    method("getYear", &[], |this, _| small(this.to_civil().year())),
    method("getMonthValue", &[], |this, _| small(this.to_civil().month())),
    method("getDayOfMonth", &[], |this, _| small(this.to_civil().day())),
    method("getDayOfYear", &[], |this, _| small(this.to_civil().day_of_year())),
    method("getMonth", &[], unsupported),
    method("toEpochDay", &[], |this, _| Ok(this.epoch_days().into())),
    method("atStartOfDay", &[], |this, _| Ok(Value::LocalDateTime(this.at_midnight()))),
    method("isEqual", &[Object], |this, call| Ok((compare_to(&Value::LocalDate(*this), &call.value(0))? == 0).into())),
    method("plusDays", &[Long], |this, call| shift_date(*this, call, 1, Unit::Day)),
    method("minusDays", &[Long], |this, call| shift_date(*this, call, -1, Unit::Day)),
    method("plusWeeks", &[Long], |this, call| shift_date(*this, call, 7, Unit::Day)),
    method("minusWeeks", &[Long], |this, call| shift_date(*this, call, -7, Unit::Day)),
    method("plusMonths", &[Long], |this, call| shift_date(*this, call, 1, Unit::Month)),
    method("minusMonths", &[Long], |this, call| shift_date(*this, call, -1, Unit::Month)),
    method("plusYears", &[Long], |this, call| shift_date(*this, call, 12, Unit::Month)),
    method("minusYears", &[Long], |this, call| shift_date(*this, call, -12, Unit::Month)),
];

pub(super) const LOCAL_DATE_TIME: &[Method<LocalDateTime>] = &[
    method("getYear", &[], |this, _| small(this.to_civil().year())),
    method("getMonthValue", &[], |this, _| small(this.to_civil().month())),
    method("getDayOfMonth", &[], |this, _| small(this.to_civil().day())),
    method("getDayOfYear", &[], |this, _| small(this.to_civil().day_of_year())),
    method("getMonth", &[], unsupported),
    method("getHour", &[], |this, _| small(this.to_civil().hour())),
    method("getMinute", &[], |this, _| small(this.to_civil().minute())),
    method("getSecond", &[], |this, _| small(this.to_civil().second())),
    method("toLocalDate", &[], |this, _| Ok(Value::LocalDate(this.date()))),
    method("isEqual", &[Object], |this, call| {
        Ok((compare_to(&Value::LocalDateTime(*this), &call.value(0))? == 0).into())
    }),
    method("plusSeconds", &[Long], |this, call| shift_time(*this, call, 1, Unit::Second)),
    method("minusSeconds", &[Long], |this, call| shift_time(*this, call, -1, Unit::Second)),
    method("plusMinutes", &[Long], |this, call| shift_time(*this, call, 60, Unit::Second)),
    method("minusMinutes", &[Long], |this, call| shift_time(*this, call, -60, Unit::Second)),
    method("plusHours", &[Long], |this, call| shift_time(*this, call, 3600, Unit::Second)),
    method("minusHours", &[Long], |this, call| shift_time(*this, call, -3600, Unit::Second)),
    method("plusDays", &[Long], |this, call| shift_time(*this, call, 1, Unit::Day)),
    method("minusDays", &[Long], |this, call| shift_time(*this, call, -1, Unit::Day)),
    method("plusWeeks", &[Long], |this, call| shift_time(*this, call, 7, Unit::Day)),
    method("minusWeeks", &[Long], |this, call| shift_time(*this, call, -7, Unit::Day)),
    method("plusMonths", &[Long], |this, call| shift_time(*this, call, 1, Unit::Month)),
    method("minusMonths", &[Long], |this, call| shift_time(*this, call, -1, Unit::Month)),
    method("plusYears", &[Long], |this, call| shift_time(*this, call, 12, Unit::Month)),
    method("minusYears", &[Long], |this, call| shift_time(*this, call, -12, Unit::Month)),
];

fn small(field: impl Into<i32>) -> Result<Value> {
    Ok(Value::Integer(field.into()))
}

fn wall(date: Timestamp, call: &Invocation) -> Result<DateTime> {
    let wall = date.in_zone(call.zone).datetime();
    if wall.year() < FIRST_YEAR { Err(Fault::unsupported("a date before 1900")) } else { Ok(wall) }
}

fn shift_instant(instant: Timestamp, call: &Invocation, factor: i64, unit: Unit) -> Result<Value> {
    let shifted = shift(LocalDateTime::from_wall_millis(instant.millis()), call, factor, unit)?;
    Ok(Value::Instant(Timestamp::from_millis(shifted.wall_millis())))
}

fn shift_date(date: LocalDate, call: &Invocation, factor: i64, unit: Unit) -> Result<Value> {
    Ok(Value::LocalDate(shift(date.at_midnight(), call, factor, unit)?.date()))
}

fn shift_time(wall: LocalDateTime, call: &Invocation, factor: i64, unit: Unit) -> Result<Value> {
    shift(wall, call, factor, unit).map(Value::LocalDateTime)
}

fn shift(wall: LocalDateTime, call: &Invocation, factor: i64, unit: Unit) -> Result<LocalDateTime> {
    let amount = call.long(0)?.saturating_mul(factor);
    let span = match unit {
        Unit::Month => Span::new().try_months(amount),
        Unit::Day => Span::new().try_days(amount),
        Unit::Second => Span::new().try_seconds(amount),
        _ => Span::new().try_milliseconds(amount),
    };
    let shifted = span.and_then(|span| wall.to_civil().checked_add(span));
    shifted.map(LocalDateTime::from).map_err(|_| Fault::unsupported("a date beyond the year 9999"))
}
