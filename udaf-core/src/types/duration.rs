//! Durations and times of day, to and from Arrow's numbers, SQL's intervals and text.

use arrow_array::types::IntervalMonthDayNano;
use arrow_cast::parse::parse_interval_month_day_nano;
use arrow_schema::TimeUnit;
use chrono::{NaiveTime, TimeDelta};

use super::parse_decimal;
use super::time::{NANOSECONDS_PER_SECOND, ticks_per_second};
use crate::names::quote;
use crate::{Result, error};

/// The unit is the microsecond or finer, so every number is in range.
#[inline]
pub(crate) fn duration_from_ticks(ticks: i64, unit: TimeUnit) -> TimeDelta {
    match unit {
        TimeUnit::Nanosecond => TimeDelta::nanoseconds(ticks),
        _ => TimeDelta::microseconds(ticks),
    }
}

pub(crate) fn ticks_from_duration(length: TimeDelta, unit: TimeUnit) -> Result<i64> {
    let nanoseconds = i128::from(length.num_seconds()) * i128::from(NANOSECONDS_PER_SECOND)
        + i128::from(length.subsec_nanos());
    let tick = i128::from(NANOSECONDS_PER_SECOND / ticks_per_second(unit));
    if nanoseconds % tick != 0 {
        return Err(error!(
            Data,
            "{length} is finer than its column's unit, the {unit:?}; round it first"
        ));
    }
    i64::try_from(nanoseconds / tick).map_err(|_| error!(Data, "{length} is out of range"))
}

#[inline]
pub(crate) fn time_from_ticks(ticks: i64, unit: TimeUnit) -> Result<NaiveTime> {
    match NaiveTime::MIN.overflowing_add_signed(duration_from_ticks(ticks, unit)) {
        (time, 0) => Ok(time),
        _ => Err(error!(Data, "a time of day is not from 00:00 to before 24:00")),
    }
}

pub(crate) fn ticks_from_time(time: NaiveTime, unit: TimeUnit) -> Result<i64> {
    ticks_from_duration(time - NaiveTime::MIN, unit)
}

/// The length of an SQL interval, in which a day has 24 hours. One that has months is an error.
pub fn interval_microseconds(months: i32, days: i32, microseconds: i64) -> Result<i64> {
    let days = of_interval(IntervalMonthDayNano::new(months, days, 0))?;
    ticks_from_duration(days + TimeDelta::microseconds(microseconds), TimeUnit::Microsecond)
}

pub(crate) fn of_interval(interval: IntervalMonthDayNano) -> Result<TimeDelta> {
    if interval.months != 0 {
        return Err(error!(Data, "an interval of months or years has no fixed length; use days"));
    }
    Ok(TimeDelta::days(interval.days.into()) + TimeDelta::nanoseconds(interval.nanoseconds))
}

/// SQL's words, such as `1 hour 30 minutes`; or ISO's seconds, such as `PT90.5S`, as results have.
pub fn of_text(text: &str) -> Result<TimeDelta> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let seconds = unsigned.strip_prefix("PT").and_then(|rest| rest.strip_suffix('S'));
    let seconds = seconds.or((text == "P0D").then_some("0"));
    match seconds.and_then(|seconds| parse_decimal(seconds, 18, 6)) {
        Some(microseconds) => Ok(TimeDelta::microseconds(sign * microseconds as i64)),
        None => parse_interval_month_day_nano(text)
            .map_err(|_| error!(Data, "{} is no duration, such as `5 minutes`", quote(text)))
            .and_then(of_interval),
    }
}
