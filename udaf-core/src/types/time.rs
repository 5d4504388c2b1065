//! Dates and instants to and from Arrow's numbers.

use arrow_schema::TimeUnit;
use chrono::{DateTime, NaiveDate, Utc};

use crate::{Result, error};

const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;

fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => NANOSECONDS_PER_SECOND,
    }
}

#[inline]
pub(crate) fn instant_from_ticks(ticks: i64, unit: TimeUnit) -> Result<DateTime<Utc>> {
    let rate = ticks_per_second(unit);
    let nanoseconds = ticks.rem_euclid(rate) * (NANOSECONDS_PER_SECOND / rate);
    DateTime::from_timestamp(ticks.div_euclid(rate), nanoseconds as u32)
        .ok_or_else(|| error!(Data, "the timestamp {ticks} is out of range"))
}

pub(crate) fn ticks_from_instant(instant: DateTime<Utc>, unit: TimeUnit) -> Result<i64> {
    let nanoseconds = i128::from(instant.timestamp()) * i128::from(NANOSECONDS_PER_SECOND)
        + i128::from(instant.timestamp_subsec_nanos());
    let tick = i128::from(NANOSECONDS_PER_SECOND / ticks_per_second(unit));
    if nanoseconds % tick != 0 {
        return Err(error!(
            Data,
            "the timestamp {instant} is finer than its column's unit, the {unit:?}; round it first"
        ));
    }
    i64::try_from(nanoseconds / tick)
        .map_err(|_| error!(Data, "the timestamp {instant} is out of range"))
}

#[inline]
pub(crate) fn date_from_days(days: i32) -> Result<NaiveDate> {
    NaiveDate::from_epoch_days(days).ok_or_else(|| error!(Data, "the date {days} is out of range"))
}
