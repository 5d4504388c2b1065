//! Dates, timestamps, durations and times of day. Any unit is read exactly, and microseconds are written.

use arrow_array::types::{
    Date32Type, DurationMicrosecondType, Time64MicrosecondType, TimestampMicrosecondType,
};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};

use super::Column;
use super::argument::Argument;
use super::primitive::{native_array, stored_as};
use crate::types::arrays::unexpected;
use crate::types::duration::{
    duration_from_ticks, ticks_from_duration, ticks_from_time, time_from_ticks,
};
use crate::types::time::{date_from_days, instant_from_ticks, ticks_from_instant};
use crate::types::{DURATION, INSTANT_ZONE, TIME, TIMESTAMP};
use crate::{Result, passed_by_value};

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

macro_rules! ticking {
    ($type:ty: $arrow:ty, $data_type:expr, $from_ticks:expr, $to_ticks:expr) => {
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
                let (DataType::Timestamp(unit, _)
                | DataType::Duration(unit)
                | DataType::Time64(unit)) = array.data_type()
                else {
                    return Err(unexpected(array.data_type()));
                };
                Ok((i64::reader(&arrow_cast::cast(array, &DataType::Int64)?)?, *unit))
            }

            #[inline(always)]
            fn read((ticks, unit): &Self::Reader, row: usize) -> Result<Self> {
                $from_ticks(ticks[row], *unit)
            }

            #[inline]
            fn write(value: &Self, writer: &mut Vec<i64>) -> Result<()> {
                writer.push($to_ticks(*value, TimeUnit::Microsecond)?);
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
                native_array::<$arrow>(writer, data_type, nulls)
            }
        }
    };
}
ticking!(
    NaiveDateTime: TimestampMicrosecondType,
    TIMESTAMP,
    |ticks, unit| instant_from_ticks(ticks, unit).map(|instant| instant.naive_utc()),
    |time: NaiveDateTime, unit| ticks_from_instant(time.and_utc(), unit)
);
ticking!(
    DateTime<Utc>: TimestampMicrosecondType,
    DataType::Timestamp(TimeUnit::Microsecond, Some(INSTANT_ZONE.into())),
    instant_from_ticks,
    ticks_from_instant
);
ticking!(
    TimeDelta: DurationMicrosecondType,
    DURATION,
    |ticks, unit| Ok(duration_from_ticks(ticks, unit)),
    ticks_from_duration
);
/// A duration that is stored in nanoseconds, where a `TimeDelta` is in microseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Nanoseconds(pub i64);

impl Argument for Nanoseconds {
    passed_by_value!();
}

impl Column for Nanoseconds {
    stored_as!(
        arrow_array::types::DurationNanosecondType,
        DataType::Duration(TimeUnit::Nanosecond)
    );

    #[inline]
    fn read(reader: &Self::Reader, row: usize) -> Result<Self> {
        Ok(Self(reader[row]))
    }

    fn write(value: &Self, writer: &mut Vec<i64>) -> Result<()> {
        writer.push(value.0);
        Ok(())
    }
}

ticking!(NaiveTime: Time64MicrosecondType, TIME, time_from_ticks, ticks_from_time);
