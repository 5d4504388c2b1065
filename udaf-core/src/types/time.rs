//! Dates and instants to and from Arrow's numbers.

use arrow_array::Int64Array;
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, Utc};

use crate::{Result, error};

pub(crate) const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;

pub(crate) fn ticks_per_second(unit: TimeUnit) -> i64 {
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

/// Refuses the numbers that are no date or instant, if they stand for such a type.
pub(crate) fn check_calendar(numbers: &Int64Array, data_type: &DataType) -> Result<()> {
    let check = |number: i64| match data_type {
        DataType::Timestamp(unit, _) => instant_from_ticks(number, *unit).map(drop),
        _ => date_from_days(number as i32).map(drop),
    };
    if !data_type.is_temporal() {
        return Ok(());
    }
    // This has as many bits as the number that is furthest from zero, of either sign.
    let reach = numbers.values().iter().fold(0, |bits, number| bits | (number ^ (number >> 63)));
    check(reach).and(check(!reach)).or_else(|_| numbers.iter().flatten().try_for_each(check))
}
