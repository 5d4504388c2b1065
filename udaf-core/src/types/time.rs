//! Dates and instants to and from Arrow's numbers.

use std::ops::Range;
use std::sync::LazyLock;

use arrow_array::Int64Array;
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveTime, Utc};

use crate::{Error, Result, error};

pub(crate) const NANOSECONDS_PER_SECOND: i64 = 1_000_000_000;
const SECONDS_PER_DAY: i64 = 86_400;
/// From 1950 to 2100, in days since 1970.
const USUAL_DAYS: Range<i32> = -7_305..47_482;
/// Looking a date up takes a fraction of the time of computing it.
static USUAL_DATES: LazyLock<Vec<NaiveDate>> =
    LazyLock::new(|| USUAL_DAYS.filter_map(NaiveDate::from_epoch_days).collect());

#[inline(always)]
fn date(days: i64) -> Option<NaiveDate> {
    #[cold]
    fn unusual(days: i64) -> Option<NaiveDate> {
        NaiveDate::from_epoch_days(days.try_into().ok()?)
    }
    let position = usize::try_from(days - i64::from(USUAL_DAYS.start)).ok();
    position.and_then(|at| USUAL_DATES.get(at).copied()).or_else(|| unusual(days))
}

#[inline]
pub(crate) fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => NANOSECONDS_PER_SECOND,
    }
}

#[cold]
fn out_of_range(kind: &str, number: i64) -> Error {
    error!(Data, "the {kind} {number} is out of range")
}

#[inline(always)]
pub(crate) fn instant_from_ticks(ticks: i64, unit: TimeUnit) -> Result<DateTime<Utc>> {
    #[inline(always)]
    fn split<const RATE: i64>(ticks: i64) -> (i64, i64) {
        (ticks.div_euclid(RATE), ticks.rem_euclid(RATE) * (NANOSECONDS_PER_SECOND / RATE))
    }
    // A division by a constant compiles to a multiplication.
    let (seconds, nanoseconds) = match unit {
        TimeUnit::Second => split::<1>(ticks),
        TimeUnit::Millisecond => split::<1_000>(ticks),
        TimeUnit::Microsecond => split::<1_000_000>(ticks),
        TimeUnit::Nanosecond => split::<NANOSECONDS_PER_SECOND>(ticks),
    };
    let (days, seconds) =
        (seconds.div_euclid(SECONDS_PER_DAY), seconds.rem_euclid(SECONDS_PER_DAY));
    let time = NaiveTime::from_num_seconds_from_midnight_opt(seconds as u32, nanoseconds as u32);
    let instant = date(days).zip(time).map(|(date, time)| date.and_time(time).and_utc());
    instant.ok_or_else(|| out_of_range("timestamp", ticks))
}

#[inline]
pub(crate) fn ticks_from_instant(instant: DateTime<Utc>, unit: TimeUnit) -> Result<i64> {
    let (nanoseconds, rate) = (i64::from(instant.timestamp_subsec_nanos()), ticks_per_second(unit));
    let tick = NANOSECONDS_PER_SECOND / rate;
    if nanoseconds % tick != 0 {
        return Err(error!(
            Data,
            "the timestamp {instant} is finer than its column's unit, the {unit:?}; round it first"
        ));
    }
    i64::try_from(
        i128::from(instant.timestamp()) * i128::from(rate) + i128::from(nanoseconds / tick),
    )
    .map_err(|_| error!(Data, "the timestamp {instant} is out of range"))
}

#[inline]
pub(crate) fn date_from_days(days: i32) -> Result<NaiveDate> {
    date(days.into()).ok_or_else(|| out_of_range("date", days.into()))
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
