//! Dates and timestamps. Timestamps of any unit are read exactly, and written as microseconds.

use arrow_array::types::{Date32Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, Utc};

use super::argument::Argument;
use super::primitive::{native_array, stored_as};
use super::{Column, unexpected};
use crate::types::{INSTANT_ZONE, TIMESTAMP};
use crate::{Result, error, passed_by_value};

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

impl Argument for NaiveDate {
    passed_by_value!();
}

impl Column for NaiveDate {
    stored_as!(Date32Type, DataType::Date32);

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        date_from_days(reader[row])
    }

    fn write(value: &Self, writer: &mut Vec<i32>) -> Result<()> {
        writer.push(value.to_epoch_days());
        Ok(())
    }
}

macro_rules! timestamp {
    ($type:ty, $data_type:expr, $from_instant:expr, $to_instant:expr) => {
        impl Argument for $type {
            passed_by_value!();
        }

        impl Column for $type {
            type Reader = (ScalarBuffer<i64>, TimeUnit);
            type Writer = Vec<i64>;

            fn data_type() -> DataType {
                $data_type
            }

            fn reader(array: &ArrayRef) -> Result<Self::Reader> {
                let DataType::Timestamp(unit, _) = array.data_type() else {
                    return Err(unexpected(array.data_type()));
                };
                Ok((i64::reader(&arrow_cast::cast(array, &DataType::Int64)?)?, *unit))
            }

            #[inline]
            fn read((ticks, unit): &Self::Reader, row: usize) -> Result<Self> {
                instant_from_ticks(ticks[row], *unit).map($from_instant)
            }

            fn write(value: &Self, writer: &mut Vec<i64>) -> Result<()> {
                writer.push(ticks_from_instant($to_instant(value), TimeUnit::Microsecond)?);
                Ok(())
            }

            fn write_filler(writer: &mut Vec<i64>) {
                writer.push(0);
            }

            fn into_array(
                writer: Vec<i64>,
                data_type: &DataType,
                nulls: Option<NullBuffer>,
            ) -> Result<ArrayRef> {
                native_array::<TimestampMicrosecondType>(writer, data_type, nulls)
            }
        }
    };
}
timestamp!(NaiveDateTime, TIMESTAMP, |instant| instant.naive_utc(), NaiveDateTime::and_utc);
timestamp!(
    DateTime<Utc>,
    DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    std::convert::identity,
    Clone::clone
);
